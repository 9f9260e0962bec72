// Walks bound trees to find what they read and define.
#include "planner/logical/references.h"

#include <algorithm>

#include "src/base/hierarchy.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

void add_definitions(const std::vector<sql::Definition>& definitions, Names& names) {
  for (const sql::Definition& definition : definitions) names.variables.insert(definition.variable);
}

void add_defined_in(const sql::Pipeline& pipeline, Names& names) {
  const auto add_source = [&](const sql::Source& source) {
    names.add(source);
    const auto* nested = std::get_if<sql::NestedSource>(&source);
    if (nested == nullptr) return;
    add_defined_in(*nested->pipeline, names);
    for (const sql::SetOperand& operand : nested->operands) add_defined_in(*operand.pipeline, names);
  };
  add_definitions(pipeline.arguments, names);
  if (pipeline.source) add_source(*pipeline.source);
  for (const sql::Stage& stage : pipeline.stages) {
    match(
        stage,
        [&](const sql::Join& join) {
          add_source(join.source);
          add_definitions(join.nullable_copies, names);
        },
        [&](const sql::Window& window) {
          for (const sql::WindowCall& call : window.calls) names.variables.insert(call.call.variable);
        },
        [&](const sql::Derive& derive) { add_definitions(derive.definitions, names); },
        [&](const sql::SlicePerGroup& slice) { add_definitions(slice.keys, names); },
        [&](const sql::Aggregate& aggregate) {
          add_definitions(aggregate.keys, names);
          for (const sql::AggregateCall& call : aggregate.calls) names.variables.insert(call.variable);
        },
        [](const auto&) {});
  }
}

}  // namespace

std::optional<Reference> reference_of(const sql::Expr& expr) {
  using Kind = Reference::Kind;
  using Answer = std::optional<Reference>;
  return match(
      expr.node,
      [](const sql::ColumnRead& read) {
        return Answer({Kind::column, read.alias, read.column, read.old});
      },
      [](const sql::SingletonRead& read) {
        return Answer({Kind::singleton, read.table, read.column, read.old});
      },
      [](const sql::VariableRead& read) { return Answer(Reference::variable(read.variable)); },
      [](const sql::HandleOf& read) {
        return Answer({Kind::handle, read.alias});
      },
      [](const sql::RowFound& read) { return Answer(Reference::found(read.alias)); },
      [](const sql::FrameValue& value) {
        return Answer({Kind::frame, static_cast<std::uint32_t>(value)});
      },
      [](const auto&) { return Answer(); });
}

void Names::add(const Names& other) {
  aliases.insert(other.aliases.begin(), other.aliases.end());
  variables.insert(other.variables.begin(), other.variables.end());
}

void Names::add(const sql::Source& source) {
  match(
      source, [&](const sql::TableSource& table) { aliases.insert(table.alias); },
      [&](const sql::GenerateSource& generate) {
        variables.insert(generate.variable);
        if (generate.element) variables.insert(*generate.element);
      },
      [&](const sql::NestedSource& nested) {
        variables.insert(nested.variables.begin(), nested.variables.end());
      });
}

bool Names::provide(const Reference& reference) const {
  if (reference.is_of_alias()) return aliases.contains(reference.owner);
  return reference.kind == Reference::Kind::variable && variables.contains(reference.owner);
}

bool Names::provide_any(const References& references) const {
  return std::any_of(references.begin(), references.end(), [&](const Reference& r) { return provide(r); });
}

void Definitions::add(const sql::Definition& definition) {
  entries_.insert_or_assign(definition.variable, Entry{definition.value, reads(definition.value)});
}

const sql::Expr* Definitions::find(sql::VariableId variable) const {
  const auto entry = entries_.find(variable);
  return entry == entries_.end() ? nullptr : &entry->second.value;
}

void Definitions::collect(const sql::Expr& expr, References& references) const {
  if (const std::optional<Reference> reference = reference_of(expr)) {
    const auto entry =
        reference->kind == Reference::Kind::variable ? entries_.find(reference->owner) : entries_.end();
    if (entry == entries_.end()) {
      references.insert(*reference);
    } else {
      references.insert(entry->second.reads.begin(), entry->second.reads.end());
    }
  }
  for (const sql::Expr& operand : expr.operands) collect(operand, references);
  if (const auto* let = std::get_if<sql::Let>(&expr.node))
    references.erase(Reference::variable(let->variable));
  if (const auto* subquery = std::get_if<sql::Subquery>(&expr.node)) collect(*subquery->pipeline, references);
}

void Definitions::collect(const sql::Pipeline& pipeline, References& references) const {
  References inside;
  for_each_expr(pipeline, [&](const sql::Expr& expr) { collect(expr, inside); });
  Names own;
  add_defined_in(pipeline, own);
  for (const Reference& reference : inside) {
    if (!own.provide(reference)) references.insert(reference);
  }
}

References Definitions::reads(const sql::Expr& expr) const {
  References references;
  collect(expr, references);
  return references;
}

const sql::Expr& Definitions::resolve(const sql::Expr& expr) const {
  const sql::Expr* current = &expr;
  while (const auto* read = std::get_if<sql::VariableRead>(&current->node)) {
    const sql::Expr* value = find(read->variable);
    if (value == nullptr) break;
    current = value;
  }
  return *current;
}

TableColumn table_column_of(const sql::Symbols& symbols, const Reference& reference) {
  return {reference.is_of_alias() ? symbols.aliases[reference.owner].table : reference.owner,
          reference.column};
}

std::set<TableColumn> stored_columns(const Catalog& catalog, const sql::System& system) {
  std::set<TableColumn> stored;
  const auto note = [&](const sql::Expr& place) {
    const TableColumn column = table_column_of(system.symbols, *reference_of(root_of(place)));
    stored.insert(column);
    if (const std::optional<ColumnIndex> derived =
            detail::column_stored_with(catalog.tables[column.table], column.column))
      stored.insert({column.table, *derived});
  };
  for_each_clause(system.clauses, [&](const sql::Clause& clause) {
    if (const auto* draw = std::get_if<sql::Draw>(&clause.node)) note(draw->state);
    if (const auto* set = std::get_if<sql::Set>(&clause.node)) {
      for (const sql::Assignment& assignment : set->assignments) note(assignment.place);
    }
  });
  return stored;
}

void for_each_node(const sql::Expr& expr, const ExprVisitor& visit) {
  visit(expr);
  for (const sql::Expr& operand : expr.operands) for_each_node(operand, visit);
}

const sql::Expr& root_of(const sql::Expr& place) {
  const bool is_part = std::holds_alternative<sql::FieldRead>(place.node) ||
                       std::holds_alternative<sql::ElementRead>(place.node);
  return is_part ? root_of(place.operands[0]) : place;
}

}  // namespace tidepool::planner
