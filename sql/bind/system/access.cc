// Walks a system or a query and notes each table and column that it touches.
#include "sql/bind/system/access.h"

#include <set>
#include <tuple>

#include "sql/bind/expression/build.h"
#include "sql/walk.h"
#include "src/base/hierarchy.h"

namespace tidepool::sql {
namespace {

class AccessCollector {
 public:
  AccessCollector(const Catalog& catalog, const Symbols& symbols) : catalog_(catalog), symbols_(symbols) {}

  void visit(const System& system) {
    for_each_expr(system.clauses, [this](const Expr& expr) {
      for_each_node_within(expr, [this](const Expr& node) {
        if (const auto* read = std::get_if<VariableRead>(&node.node)) variables_read_.insert(read->variable);
      });
    });
    visit(system.when);
    visit(system.driver);
    if (system.order) {
      const TableIndex table = table_of(std::get<TableSource>(*system.driver).alias);
      note(table, catalog_.tables[table].indexes[system.order->index].columns[0], AccessMode::read);
    }
    visit(system.clauses);
    if (!system.statement) return;
    visit(system.statement->effects);
    // Its pipelines run between frames, where a wider claim holds up nothing.
    for (const Alias& alias : symbols_.aliases) {
      note(alias.table, std::nullopt, AccessMode::read);
      for (ColumnIndex column = 0; column < catalog_.tables[alias.table].columns.size(); ++column)
        note(alias.table, column, AccessMode::read);
    }
  }

  void visit(const Pipeline& pipeline) {
    for_each_table(pipeline, [this](AliasId alias) { visit(TableSource{alias}); });
    for_each_expr(pipeline, [this](const Expr& expr) { visit(expr); });
  }

  std::vector<Access> manifest() const {
    std::vector<Access> list;
    for (const auto& [table, column, mode] : touched_) {
      if (mode != AccessMode::read || !touched_.contains({table, column, AccessMode::write}))
        list.push_back({table, column, mode});
    }
    return list;
  }

 private:
  TableIndex table_of(AliasId alias) const { return symbols_.aliases[alias].table; }
  void note(TableIndex table, std::optional<ColumnIndex> column, AccessMode mode) {
    touched_.emplace(table, column, mode);
  }

  void note_column(const Expr& node, AccessMode mode) {
    if (const auto* singleton = std::get_if<SingletonRead>(&node.node))
      note(singleton->table, singleton->column, mode);
    const auto* read = std::get_if<ColumnRead>(&node.node);
    if (read == nullptr || read->alias == merged_) return;
    const TableIndex table = table_of(read->alias);
    note(table, read->column, mode);
    const std::optional<ColumnIndex> derived =
        detail::column_stored_with(catalog_.tables[table], read->column);
    if (mode == AccessMode::write && derived) note(table, *derived, mode);
  }

  // A store to any column marks a row, so each writer needs an order.
  void watch(TableIndex table, Operation mark) {
    note(table, std::nullopt, AccessMode::watch);
    for (ColumnIndex column = 0; mark == Operation::changed && column < catalog_.tables[table].columns.size();
         ++column)
      note(table, column, AccessMode::read);
  }

  void store(const Expr& place) {
    visit(place);
    note_column(root_of(place), AccessMode::write);
  }

  template <class T>
  void visit(const std::optional<T>& part) {
    if (part) visit(*part);
  }
  template <class T>
  void visit(const std::vector<T>& parts) {
    for (const T& part : parts) visit(part);
  }
  template <class... Kinds>
  void visit(const std::variant<Kinds...>& node) {
    std::visit([this](const auto& part) { this->visit(part); }, node);
  }

  void visit(const Expr& expr) {
    for_each_node(expr, [this](const Expr& node) {
      note_column(node, AccessMode::read);
      const auto* operation = std::get_if<Operation>(&node.node);
      if (operation != nullptr && (*operation == Operation::changed || *operation == Operation::added))
        watch(table_of(std::get<HandleOf>(node.operands[0].node).alias), *operation);
      const auto* subquery = std::get_if<Subquery>(&node.node);
      if (subquery != nullptr) visit_named(*subquery->pipeline, subquery->variables);
    });
  }
  void visit(const TableSource& source) { note(table_of(source.alias), std::nullopt, AccessMode::read); }
  void visit(const GenerateSource& source) { visit(source.count); }
  void visit(const NestedSource& source) { visit_named(*source.pipeline, source.variables); }
  // An output whose variable is never read is never computed.
  void visit_named(Pipeline pipeline, const std::vector<VariableId>& variables) {
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (!variables_read_.contains(variables[i])) pipeline.outputs[i].value = {};
    }
    visit(pipeline);
  }
  // The binder refuses these two in a system.
  void visit(const EraseRow&) {}
  void visit(const InnerCommand&) {}
  void visit(const Print& print) { visit(print.line); }
  void visit(const Return& result) { visit(result.value); }

  void visit(const CallCommand& call) { visit(call.arguments); }
  void visit(const Clause& clause) { visit(clause.node); }
  void visit(const Filter& filter) { visit(filter.predicate); }
  void visit(const Definition& definition) { visit(definition.value); }
  void visit(const Derive& derive) { visit(derive.definitions); }
  void visit(const SortKey& key) { visit(key.value); }
  void visit(const Draw& draw) { store(draw.state); }
  void visit(const Match& match) { visit(match.arms); }
  void visit(const Set& set) { visit(set.assignments); }

  void visit(const SystemJoin& join) {
    visit(join.source);
    visit(join.key);
    visit(join.predicate);
    visit(join.order);
    visit(join.take);
  }
  void visit(const Match::Arm& arm) {
    visit(arm.guard);
    visit(arm.body);
  }
  void visit(const Assignment& assignment) {
    store(assignment.place);
    visit(assignment.value);
  }
  void visit(const SendEvent& event) {
    note(event.table, std::nullopt, AccessMode::append);
    visit(event.payload);
  }
  void visit(const Insert& insert) {
    note(insert.table, std::nullopt, AccessMode::record);
    visit(insert.payload);
  }
  void visit(const Upsert& upsert) {
    note(upsert.table, std::nullopt, AccessMode::record);
    visit(upsert.target);
    visit(upsert.payload);
    if (!upsert.merge) return;
    merged_ = upsert.merge->existing;
    visit(upsert.merge->set);
  }
  void visit(const ChangeEntity& change) {
    visit(change.target);
    note(change.table, std::nullopt, AccessMode::record);
    if (!change.is_of_entity()) return;
    for (const TableIndex table : catalog_.domains[change.target.type.target].tables)
      note(table, std::nullopt, AccessMode::record);
  }

  const Catalog& catalog_;
  const Symbols& symbols_;
  /// The row of the latest `else set`. It is touched at the boundary, not while the system runs.
  std::optional<AliasId> merged_;
  std::set<VariableId> variables_read_;
  std::set<std::tuple<TableIndex, std::optional<ColumnIndex>, AccessMode>> touched_;
};

}  // namespace

std::vector<Access> derive_access(const Catalog& catalog, const System& system) {
  AccessCollector collector(catalog, system.symbols);
  collector.visit(system);
  return collector.manifest();
}

std::vector<Access> derive_access(const Catalog& catalog, const Query& query) {
  AccessCollector collector(catalog, query.symbols);
  collector.visit(query.pipeline);
  return collector.manifest();
}

}  // namespace tidepool::sql
