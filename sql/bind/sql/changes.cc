// Binds INSERT, UPDATE and DELETE as the effects that they stand for, on rows that are picked first.
#include "sql/bind/sql/statements.h"
#include "sql/bind/system/effects.h"

namespace tidepool::sql {
namespace {

using SqlVerb = syntax::SqlChange::Kind;

syntax::Expr name_of(const syntax::Name& name) { return {syntax::Identifier{name.text}, {}, name.span}; }

bool is_null(const syntax::Expr& value) {
  return value.as<syntax::Keyword>() != nullptr && *value.as<syntax::Keyword>() == syntax::Keyword::null;
}

BoundClause bind_update(Binder& binder, const syntax::SqlChange& change, const syntax::Step& step) {
  syntax::Set set;
  for (std::size_t i = 0; i < change.columns.size(); ++i)
    set.assignments.push_back({name_of(change.columns[i]), std::nullopt, change.values[0][i]});
  return bind_clause(binder, set, step);
}

BoundClause bind_delete(Binder& binder, const syntax::SqlChange& change, const syntax::Step& step) {
  const syntax::Source& source = change.rows[0].as<syntax::From>()->source;
  return bind_clause(binder, syntax::Change{.target = name_of(source.alias.value_or(change.table))}, step);
}

// An id of NULL asks for a new one, as leaving it out does.
BoundClause bind_insert(Binder& binder, const syntax::SqlChange& change,
                        const std::vector<syntax::Expr>& values, const syntax::Step& step) {
  Environment& environment = binder.environment;
  const std::optional<TableIndex> index = environment.find_table(change.table);
  if (!index) return std::nullopt;
  const TableInfo& table = environment.table(*index);
  const std::size_t expected = change.columns.empty() ? table.columns.size() : change.columns.size();
  if (values.size() != expected) {
    return environment.fail(
        Problem::missing_value, values[0].span,
        concat("this gives ", count_of(values.size(), "value"), " for ", count_of(expected, "column")));
  }
  syntax::Items payload;
  for (std::size_t i = 0; i < expected; ++i) {
    const syntax::Name name =
        change.columns.empty() ? syntax::Name{table.columns[i].name, values[i].span} : change.columns[i];
    const std::optional<ColumnIndex> column = environment.find_column(*index, name);
    if (!column) return std::nullopt;
    if (column != table.id_column || !is_null(values[i])) payload.push_back({name, values[i]});
  }
  if (table.kind == TableKind::event)
    return bind_clause(binder, syntax::Event{change.table, std::move(payload)}, step);
  return bind_clause(binder, syntax::Insert{change.table, std::move(payload)}, step);
}

// The row of VALUES that reads each column of an INSERT's query.
std::vector<syntax::Expr> values_from(const Pipeline& rows) {
  std::vector<syntax::Expr> values;
  for (const Output& output : std::get<NestedSource>(*rows.source).pipeline->outputs) {
    values.push_back(name_of({output.name, output.value.span}));
    if (is_null_literal(output.value)) values.back().node = syntax::Keyword::null;
  }
  return values;
}

bool has_subquery(const Expr& value) {
  bool found = false;
  for_each_node(value, [&](const Expr& node) { found |= std::holds_alternative<Subquery>(node.node); });
  return found;
}

// Moves into `early` what an earlier effect could change, and the stored values, which could fault half way.
void compute_early(Binder& binder, ClauseNode& effect, Derive& early) {
  const auto hoist = [&](Expr& value) {
    const VariableId variable = binder.add_variable("value", value.type);
    early.definitions.push_back({variable, std::exchange(value, binder.read(variable, value.span))});
  };
  if (auto* set = std::get_if<Set>(&effect)) {
    for (Assignment& assignment : set->assignments) hoist(assignment.value);
  }
  auto* insert = std::get_if<Insert>(&effect);
  auto* event = std::get_if<SendEvent>(&effect);
  if (insert == nullptr && event == nullptr) return;
  for (std::optional<Expr>& value : insert != nullptr ? insert->payload : event->payload) {
    if (value && has_subquery(*value)) hoist(*value);
  }
}

}  // namespace

Apply bind_sql_change(Binder& binder, const syntax::Step& step) {
  const syntax::SqlChange& change = *step.as<syntax::SqlChange>();
  const SqlStatementScope sql(binder, change.with);
  PipelineBinder rows(binder);
  rows.bind_stages(change.rows);
  Apply apply{rows.take()};
  if (!apply.rows) return apply;
  Derive early;
  const auto add = [&](BoundClause effect) {
    if (!effect) return false;
    compute_early(binder, *effect, early);
    apply.effects.push_back({*std::move(effect), step.span});
    return true;
  };
  if (change.kind != SqlVerb::insert) {
    add(change.kind == SqlVerb::update ? bind_update(binder, change, step)
                                       : bind_delete(binder, change, step));
  } else if (change.values.empty()) {
    add(bind_insert(binder, change, values_from(*apply.rows), step));
  } else {
    for (const std::vector<syntax::Expr>& values : change.values) {
      if (!add(bind_insert(binder, change, values, step))) break;
    }
  }
  apply.rows->stages.emplace_back(std::move(early));
  return apply;
}

}  // namespace tidepool::sql
