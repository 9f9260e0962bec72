// Binds INSERT, UPDATE and DELETE as the effects that they stand for, on rows that are picked first.
#include <algorithm>
#include <set>

#include "sql/bind/query/sources.h"
#include "sql/bind/sql/statements.h"
#include "sql/bind/sql/terms.h"
#include "sql/bind/system/effects.h"
#include "sql/walk.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

using SqlVerb = syntax::SqlChange::Kind;

syntax::Expr name_of(const syntax::Name& name) { return {syntax::Identifier{name.text}, {}, name.span}; }

bool is_null(const syntax::Expr& value) {
  return value.as<syntax::Keyword>() != nullptr && *value.as<syntax::Keyword>() == syntax::Keyword::null;
}

const syntax::Name& name_of_target(const syntax::SqlChange& change) {
  const auto* from = change.kind != SqlVerb::insert ? change.rows[0].as<syntax::From>() : nullptr;
  return from != nullptr && from->source.alias ? *from->source.alias : change.table;
}

BoundClause bind_update(Binder& binder, const syntax::SqlChange& change, const syntax::Step& step) {
  syntax::Set set;
  for (std::size_t i = 0; i < change.columns.size(); ++i) {
    const syntax::Name& column = change.columns[i];
    set.assignments.push_back({read_qualified({column.text, name_of_target(change).text}, column.span),
                               std::nullopt, change.values[0][i]});
  }
  return bind_clause(binder, set, step);
}

BoundClause bind_delete(Binder& binder, const syntax::SqlChange& change, const syntax::Step& step) {
  return bind_clause(binder, syntax::Change{.target = name_of(name_of_target(change))}, step);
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

void compute_early(Binder& binder, Expr& value, Derive& early) {
  const VariableId variable = binder.add_variable("value", value.type);
  early.definitions.push_back({variable, std::exchange(value, binder.read(variable, value.span))});
}

// Moves into `early` what an earlier effect could change, and the stored values, which could fault half way.
void compute_early(Binder& binder, ClauseNode& effect, Derive& early) {
  if (auto* set = std::get_if<Set>(&effect)) {
    for (Assignment& assignment : set->assignments) compute_early(binder, assignment.value, early);
  }
  auto* insert = std::get_if<Insert>(&effect);
  auto* event = std::get_if<SendEvent>(&effect);
  if (insert == nullptr && event == nullptr) return;
  for (std::optional<Expr>& value : insert != nullptr ? insert->payload : event->payload) {
    if (value && has_subquery(*value)) compute_early(binder, *value, early);
  }
}

// The keys on which this row could meet a conflict that the clause covers: unique indexes, and nothing for
// the id.
std::optional<std::vector<std::optional<std::uint32_t>>> find_conflict_keys(
    Environment& environment, const Insert& insert, const syntax::SqlChange::Conflict& conflict) {
  const TableInfo& table = environment.table(insert.table);
  std::vector<ColumnIndex> named;
  for (const syntax::Name& name : conflict.key) {
    const std::optional<ColumnIndex> column = environment.find_column(insert.table, name);
    if (!column) return std::nullopt;
    named.push_back(*column);
  }
  std::vector<std::optional<std::uint32_t>> keys;
  const bool names_id = named == std::vector{*table.id_column};
  if ((named.empty() || names_id) && insert.payload[*table.id_column]) keys.emplace_back();
  if (names_id) return keys;
  for (std::uint32_t i = 0; i < table.indexes.size(); ++i) {
    const IndexInfo& index = table.indexes[i];
    if (index.kind != IndexKind::unique) continue;
    if (named.empty() && !index.filter.empty())
      return environment.refuse(conflict.span, "conflicts on a partial index",
                                "name another key, as in `ON CONFLICT (a, b)`");
    if (named.empty() ||
        (keys.empty() && index.filter.empty() && std::ranges::is_permutation(named, index.columns)))
      keys.emplace_back(i);
  }
  if (keys.size() > 1) {
    std::vector<std::string> names;
    for (const ColumnIndex column : table.indexes[*keys.back()].columns)
      names.push_back(table.columns[column].name);
    return environment.fail(
        Problem::no_upsert_key, conflict.span,
        concat("a row of ", quote(table.name), " could conflict on more than one key"),
        concat("name the one that is meant, as in `ON CONFLICT (", join_text(names, ", "), ") DO NOTHING`"));
  }
  if (named.empty() || !keys.empty()) return keys;
  return environment.fail(Problem::no_upsert_key, conflict.span,
                          concat("these columns are not a key of ", quote(table.name)),
                          "name its id, or the columns of a unique index");
}

// The subqueries in `value` that do not depend on the row `existing`, or on a name that `value` defines.
void compute_subqueries_early(Binder& binder, Expr& value, AliasId existing, std::set<VariableId>& inner,
                              Derive& early) {
  if (const auto* let = std::get_if<Let>(&value.node)) inner.insert(let->variable);
  bool moves = std::holds_alternative<Subquery>(value.node);
  if (moves) {
    for_each_node_within(value, [&](const Expr& node) {
      const auto* column = std::get_if<ColumnRead>(&node.node);
      const auto* variable = std::get_if<VariableRead>(&node.node);
      moves &= column != nullptr ? column->alias != existing
                                 : variable == nullptr || !inner.contains(variable->variable);
    });
  }
  if (moves) return compute_early(binder, value, early);
  for (Expr& operand : value.operands) compute_subqueries_early(binder, operand, existing, inner, early);
}

BoundClause bind_conflict(Binder& binder, const syntax::SqlChange& change, Insert insert, Derive& early) {
  Environment& environment = binder.environment;
  const syntax::SqlChange::Conflict& conflict = *change.conflict;
  const auto keys = find_conflict_keys(environment, insert, conflict);
  if (!keys || !spend_on_repeat(environment, conflict.span)) return std::nullopt;
  if (keys->empty()) return insert;
  Scope scope(binder.scope->outer());
  const Override inside(binder.scope, &scope);
  const AliasId existing = declare_alias(binder, change.table, insert.table);
  scope.add(Row{"excluded"});
  const std::vector<ColumnInfo>& columns = environment.table(insert.table).columns;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Bound& value = insert.payload[i];
    if (value && !is_cheap(*value)) compute_early(binder, *value, early);
    if (!value && (columns[i].has_default || !columns[i].type.nullable)) continue;
    scope.add(
        Field{.name = columns[i].name,
              .qualifier = "excluded",
              .value = value ? *value : Expr{Literal{}, columns[i].type, {}, conflict.span},
              .needs_qualifier = true,
              .definition = environment.definition_of_column(insert.table, static_cast<ColumnIndex>(i))});
  }
  std::optional<Set> set = bind_set(binder, conflict.set, existing);
  Bound updates = conflict.where ? binder.bind_predicate(*conflict.where) : std::nullopt;
  if (!set || (conflict.where && !updates)) return std::nullopt;
  std::set<VariableId> inner;
  for (Assignment& assignment : set->assignments)
    compute_subqueries_early(binder, assignment.value, existing, inner, early);
  if (updates) compute_subqueries_early(binder, *updates, existing, inner, early);
  return Upsert{.table = insert.table,
                .unique_index = keys->front(),
                .payload = std::move(insert.payload),
                .merge = Merge{existing, *std::move(set)},
                .updates = std::move(updates)};
}

Expr id_of_target(const Binder& binder, const Pipeline& rows, Span span) {
  const AliasId alias = std::get<TableSource>(*rows.source).alias;
  const TableInfo& table = binder.environment.table(binder.routine.symbols.aliases[alias].table);
  // A singleton has one row.
  if (!table.id_column) return make_integer({}, kLong, span);
  return {ColumnRead{alias, *table.id_column}, table.columns[*table.id_column].type, {}, span};
}

std::optional<Returning> bind_returning(Binder& binder, const syntax::SqlChange& change, TableIndex table,
                                        Apply& apply, Span span) {
  Environment& environment = binder.environment;
  Scope scope(binder.scope->outer());
  const Override inside(binder.scope, &scope);
  Returning returning{declare_alias(binder, name_of_target(change), table)};
  for (Clause& effect : apply.effects) {
    auto* const insert = std::get_if<Insert>(&effect.node);
    auto* const upsert = std::get_if<Upsert>(&effect.node);
    if (insert == nullptr && upsert == nullptr) {
      returning.ids.push_back(id_of_target(binder, *apply.rows, span));
      continue;
    }
    const TableInfo& info = environment.table(table);
    const VariableId id =
        binder.add_variable("id", insert != nullptr ? info.columns[*info.id_column].type : kLong.with_null());
    (insert != nullptr ? insert->result : upsert->result) = id;
    returning.ids.push_back(binder.read(id, span));
  }
  const std::optional<syntax::Items> items = expand_stars(binder, change.returning, span);
  if (!items) return std::nullopt;
  std::set<std::string> names;
  for (const syntax::Item& item : *items) {
    Bound value = binder.bind(item.value);
    if (!value) return std::nullopt;
    if (has_subquery(*value))
      return environment.refuse(value->span, "subqueries in RETURNING", "return the id, and query with it");
    returning.outputs.push_back({name_column(binder, item, names), *std::move(value)});
  }
  if (binder.infers_parameters) return returning;
  if (returning.outputs.size() != 1) {
    return environment.fail(Problem::subquery_columns, span,
                            concat("a command returns one value, but this RETURNING has ",
                                   count_of(returning.outputs.size(), "column")),
                            "return the id, and query with it");
  }
  returning.result = binder.add_variable("result", nullable_if(true, returning.outputs[0].value.type));
  return returning;
}

}  // namespace

Apply bind_sql_change(Binder& binder, const syntax::Step& step) {
  const syntax::SqlChange& change = *step.as<syntax::SqlChange>();
  const SqlStatementScope sql(binder, change.with);
  PipelineBinder rows(binder);
  rows.bind_stages(change.rows);
  Apply apply{rows.take()};
  if (!apply.rows) return apply;
  const std::optional<TableIndex> table = binder.environment.find_table(change.table);
  if (!table) return apply;
  if ((change.conflict || !change.returning.empty()) &&
      binder.environment.table(*table).kind != TableKind::persistent) {
    binder.environment.refuse(step.span, "RETURNING and conflict clauses on a table that is not persistent",
                              "use a pipeline, with `upsert` or `let e = insert`");
    return apply;
  }
  if (std::ranges::any_of(change.rows, [](const syntax::Step& stage) { return stage.as<syntax::Join>(); })) {
    // A row that has several partners in FROM changes once.
    Expr id = id_of_target(binder, *apply.rows, step.span);
    const VariableId key = binder.add_variable("id", id.type);
    apply.rows->stages.emplace_back(
        SlicePerGroup{{{key, std::move(id)}}, {}, {.take = make_integer({false, 1}, kLong, step.span)}});
  }
  Derive early;
  const auto add = [&](BoundClause effect) {
    if (effect && change.conflict)
      effect = bind_conflict(binder, change, std::get<Insert>(*std::move(effect)), early);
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
  if (!change.returning.empty()) apply.returning = bind_returning(binder, change, *table, apply, step.span);
  return apply;
}

}  // namespace tidepool::sql
