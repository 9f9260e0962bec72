// Follows each entity id from its column, through the names that it is copied to, to where it is compared.
#include "sql/bind/id_domains.h"

#include <algorithm>
#include <map>
#include <set>

#include "sql/walk.h"
#include "sql/wording.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::sql {
namespace {

/// The domain whose ids a value holds. Absent for any other value.
using IdDomain = std::optional<DomainIndex>;

// The host chooses these ids, so it can make them agree with another domain's.
bool has_host_ids(const TableInfo& table) { return table.dense_ids || table.layout == Layout::external; }

class IdTracer {
 public:
  IdTracer(const Schema& schema, const Routine& routine, Diagnostics& diagnostics)
      : schema_(schema), catalog_(schema.catalog), symbols_(routine.symbols), diagnostics_(diagnostics) {}

  /// Returns the domain of each output.
  std::vector<IdDomain> trace(const Pipeline& pipeline) {
    define(pipeline.arguments);
    if (pipeline.source) trace(*pipeline.source);
    for (const Stage& stage : pipeline.stages) trace(stage);
    std::vector<IdDomain> outputs;
    outputs.reserve(pipeline.outputs.size());
    for (const Output& output : pipeline.outputs) outputs.push_back(trace(output.value));
    return outputs;
  }

  void trace(const System& system) {
    if (system.driver) trace(*system.driver);
    trace(system.clauses);
    if (system.statement) trace(*system.statement);
  }

  void trace(const CommandBody& command) {
    for (const auto& statement : command.statements)
      match(
          statement, [&](const Require& node) { trace(node.condition); },
          [&](const Apply& node) { trace(node); });
    if (command.result) trace(*command.result);
  }

 private:
  void trace(const Apply& apply) {
    if (apply.rows) trace(*apply.rows);
    trace(apply.effects);
  }

  void trace(const Source& source) {
    if (const auto* numbers = std::get_if<GenerateSource>(&source)) trace(numbers->count);
    const auto* nested = std::get_if<NestedSource>(&source);
    if (nested == nullptr) return;
    std::vector<IdDomain> outputs = trace(*nested->pipeline);
    for (const SetOperand& operand : nested->operands) {
      define(nested->variables, outputs);
      const std::vector<IdDomain> others = trace(*operand.pipeline);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (operand.operation == SetOperator::intersect || operand.operation == SetOperator::except) {
          compare(outputs[i], others[i], operand.pipeline->outputs[i].value.span);
        } else if (outputs[i] != others[i]) {
          outputs[i].reset();
        }
      }
    }
    define(nested->variables, outputs);
  }

  void trace(const Stage& stage) {
    match(
        stage, [&](const Derive& node) { define(node.definitions); },
        [&](const Join& node) {
          trace(node.source);
          if (node.predicate) trace(*node.predicate);
          define(node.nullable_copies);
        },
        [&](const Aggregate& node) {
          define(node.keys);
          for (const AggregateCall& call : node.calls) define(call, picks_a_value(call));
        },
        [&](const SlicePerGroup& node) {
          define(node.keys);
          trace_values(Stage(SlicePerGroup{.order = node.order, .slice = node.slice}));
        },
        [&](const Window& node) {
          trace_values(Stage(Window{node.keys, node.order}));
          for (const WindowCall& call : node.calls) {
            define(call.call, call.function != WindowFunction::aggregate || picks_a_value(call.call));
            if (call.offset) trace(*call.offset);
            if (call.fallback) trace(*call.fallback);
          }
        },
        [&](const auto&) { trace_values(stage); });
  }

  void trace(const std::vector<Clause>& clauses) {
    for (const Clause& clause : clauses) {
      match(
          clause.node, [&](const Derive& node) { define(node.definitions); },
          [&](const SystemJoin& node) { trace(node); },
          [&](const InnerCommand& node) {
            define(node.arguments);
            trace(*node.body);
          },
          [&](const Match& node) {
            for (const Match::Arm& arm : node.arms) {
              if (arm.guard) trace(*arm.guard);
              trace(arm.body);
            }
          },
          [&](const auto&) { trace_values(clause); });
    }
  }

  void trace(const SystemJoin& join) {
    trace(join.source);
    const IdDomain key = join.key ? trace(*join.key) : std::nullopt;
    if (join.method == SystemJoin::Method::id) {
      const TableIndex table = symbols_.aliases[std::get<TableSource>(join.source).alias].table;
      compare(of_column(table, *catalog_.tables[table].id_column), key, join.span);
    }
    if (join.predicate) trace(*join.predicate);
    if (join.take) trace(*join.take);
  }

  template <class Node>
  void trace_values(const Node& node) {
    for_each_expr(node, [&](const Expr& expr) { trace(expr); });
  }

  IdDomain trace(const Expr& expr) {
    if (const auto* let = std::get_if<Let>(&expr.node)) {
      variables_[let->variable] = trace(expr.operands[0]);
      return trace(expr.operands[1]);
    }
    std::vector<IdDomain> operands;
    operands.reserve(expr.operands.size());
    for (const Expr& operand : expr.operands) operands.push_back(trace(operand));
    return match(
        expr.node,
        [&](const ColumnRead& read) { return of_column(symbols_.aliases[read.alias].table, read.column); },
        [&](const VariableRead& read) { return variables_[read.variable]; },
        [&](const Cast&) { return expr.type.is_integer() ? operands[0] : std::nullopt; },
        [&](const Subquery& subquery) { return trace(subquery, expr, operands); },
        [&](const Operation& operation) { return trace(operation, expr, operands); },
        [](const auto&) { return IdDomain(); });
  }

  IdDomain trace(const Subquery& subquery, const Expr& expr, const std::vector<IdDomain>& operands) {
    const std::vector<IdDomain> outputs = trace(*subquery.pipeline);
    if (subquery.kind == Subquery::Kind::contains) compare(operands[0], outputs[0], expr.span);
    define(subquery.variables, outputs);
    return subquery.kind == Subquery::Kind::value ? outputs[0] : std::nullopt;
  }

  IdDomain trace(Operation operation, const Expr& expr, const std::vector<IdDomain>& operands) {
    switch (operation) {
      case Operation::equal:
      case Operation::not_equal:
      case Operation::in_list:
        for (std::size_t i = 1; i < operands.size(); ++i) compare(operands[0], operands[i], expr.span);
        return std::nullopt;
      case Operation::coalesce: return either(operands[0], operands[1]);
      case Operation::conditional: return either(operands[1], operands[2]);
      case Operation::entity_id: return of_handle(expr.operands[0].type.target);
      default: return std::nullopt;
    }
  }

  // An id with a plain number to fall back on is still an id.
  static IdDomain either(IdDomain a, IdDomain b) { return !a ? b : !b || a == b ? a : std::nullopt; }

  static bool picks_a_value(const AggregateCall& call) {
    return call.function == AggregateFunction::min || call.function == AggregateFunction::max;
  }

  void define(const std::vector<Definition>& definitions) {
    for (const Definition& definition : definitions)
      variables_[definition.variable] = trace(definition.value);
  }
  void define(const std::vector<VariableId>& variables, const std::vector<IdDomain>& domains) {
    for (std::size_t i = 0; i < variables.size(); ++i) variables_[variables[i]] = domains[i];
  }
  void define(const AggregateCall& call, bool gives_its_argument) {
    const IdDomain argument = call.argument ? trace(*call.argument) : std::nullopt;
    if (gives_its_argument) variables_[call.variable] = argument;
  }

  IdDomain of_handle(DomainIndex domain) const {
    const std::vector<TableIndex>& tables = catalog_.domains[domain].tables;
    const auto is_hosts = [&](TableIndex table) { return has_host_ids(catalog_.tables[table]); };
    return std::any_of(tables.begin(), tables.end(), is_hosts) ? std::nullopt : IdDomain(domain);
  }

  IdDomain of_column(TableIndex index, ColumnIndex column) const {
    const TableInfo& table = catalog_.tables[index];
    if (table.kind == TableKind::ephemeral)
      return column == table.id_column && !has_host_ids(table) ? IdDomain(table.domain) : std::nullopt;
    if (table.backing == Backing::view && column != table.id_column) {
      const auto is_it = [&](const View& view) { return view.table == index; };
      return std::find_if(schema_.views.begin(), schema_.views.end(), is_it)->id_domains[column];
    }
    // The table behind `removed(T)` ends in the row's id and its handle.
    if (table.kind != TableKind::event || column + 2 != table.columns.size()) return std::nullopt;
    const auto tracked = std::find_if(catalog_.tables.begin(), catalog_.tables.end(),
                                      [&](const TableInfo& other) { return other.removals == index; });
    return tracked != catalog_.tables.end() && !has_host_ids(*tracked) ? IdDomain(tracked->domain)
                                                                       : std::nullopt;
  }

  void compare(IdDomain a, IdDomain b, Span span) {
    if (!a || !b || a == b || !reported_.emplace(span.file, span.begin).second) return;
    diagnostics_.report(Problem::unrelated_ids, span,
                        concat("this matches ids of the domain ", quote(catalog_.domains[*a].name),
                               " with ids of the domain ", quote(catalog_.domains[*b].name),
                               ", and equal ids in two domains are unrelated entities"),
                        "put both tables in one `entity domain`, or keep a handle and join `on ref`; to "
                        "compare the bare numbers, add `+ 0` to one");
  }

  const Schema& schema_;
  const Catalog& catalog_;
  const Symbols& symbols_;
  Diagnostics& diagnostics_;
  std::map<VariableId, IdDomain> variables_;
  /// One piece of text can be bound to several comparisons.
  std::set<std::pair<std::uint32_t, std::uint32_t>> reported_;
};

}  // namespace

void check_id_domains(Schema& schema, Diagnostics& diagnostics) {
  for (View& view : schema.views) view.id_domains = IdTracer(schema, view, diagnostics).trace(view.pipeline);
  for (const Query& query : schema.queries) IdTracer(schema, query, diagnostics).trace(query.pipeline);
  for (const Command& command : schema.commands) IdTracer(schema, command, diagnostics).trace(command);
  for (const System& system : schema.systems) IdTracer(schema, system, diagnostics).trace(system);
}

void check_id_domains(const Schema& schema, const Statement& statement, Diagnostics& diagnostics) {
  match(
      statement, [&](const Query& query) { IdTracer(schema, query, diagnostics).trace(query.pipeline); },
      [&](const AdHocSystem& once) { IdTracer(schema, once.system, diagnostics).trace(once.system); },
      [&](const Command& command) { IdTracer(schema, command, diagnostics).trace(command); },
      [](const Invocation&) {});
}

}  // namespace tidepool::sql
