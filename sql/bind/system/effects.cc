// The effects that wait: `event`, `insert`, `upsert`, `clone`, `delete`, `enable` and `disable`.
#include "sql/bind/system/effects.h"

#include <algorithm>

#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

using ChangeKind = syntax::Change::Kind;

enum class Structural : std::uint8_t { insert, upsert, remove, toggle };

// Whether rows of `index` can be added, removed or toggled from here.
bool check_structural(Binder& binder, TableIndex index, Structural change, Span span) {
  Environment& environment = binder.environment;
  const TableInfo& table = environment.table(index);
  const auto refuse = [&](Problem problem, std::string_view why, std::string help) {
    environment.fail(problem, span, concat(environment.describe(index), ' ', why), std::move(help));
    return false;
  };
  if (table.kind == TableKind::event)
    return refuse(Problem::invalid_target, "only takes new events",
                  concat("send one with `event ", table.name, " { ... }`"));
  if (table.kind == TableKind::singleton)
    return refuse(Problem::invalid_target, "always has its one row", "change it with `set`");
  if (!check_writable(binder, index, span)) return false;
  if (change == Structural::toggle)
    return table.kind == TableKind::ephemeral || refuse(Problem::invalid_target, "has no disabled rows", "");
  if (table.layout == Layout::external)
    return refuse(Problem::read_only_table,
                  "has `storage: external`, so only the host adds and removes its rows", "");
  if (table.dense_ids && change != Structural::insert) {
    return refuse(Problem::read_only_table, "has `ids: dense`, so it has no `delete` or `upsert`",
                  "remove `ids: dense`, or disable the row");
  }
  return true;
}

// A provisional handle is rewritten at the boundary, so nothing may be computed from it before.
void find_provisional_places(Environment& environment, const syntax::Expr& expr,
                             std::vector<const syntax::Expr*>& places) {
  if (expr.as<syntax::Identifier>() || expr.as<syntax::Parameter>()) places.push_back(&expr);
  const auto* call = expr.as<syntax::Call>();
  const auto* operation = expr.as<Operation>();
  const bool only_joins =
      (call != nullptr && call->function.text == "append" && environment.find("append") == nullptr) ||
      (operation != nullptr && *operation == Operation::add);
  if (!expr.as<syntax::StructLiteral>() && !expr.as<syntax::ArrayLiteral>() && !only_joins) return;
  for (const syntax::Expr& operand : expr.operands) find_provisional_places(environment, operand, places);
}

// As Binder::bind, but it also takes provisional handles: alone, as fields and elements of literals, or added
// to a list.
Bound bind_allowing_provisional(Binder& binder, const syntax::Expr& expr, const Hint& type) {
  std::vector<const syntax::Expr*> places;
  find_provisional_places(binder.environment, expr, places);
  const Override allowed(binder.provisional_places, std::move(places));
  return type ? binder.bind_as(expr, *type) : binder.bind(expr);
}

bool is_depth(const TableInfo& table, ColumnIndex column) {
  return table.hierarchy && table.hierarchy->depth == column;
}

Bound bind_payload_value(Binder& binder, const TableInfo& table, ColumnIndex column, const syntax::Item& item,
                         bool takes_id) {
  Environment& environment = binder.environment;
  if (is_depth(table, column))
    return environment.fail(Problem::read_only_column, item.name->span,
                            concat("the engine maintains ", quote(item.name->text)), "leave it out");
  if (column == table.id_column && !takes_id) {
    return environment.fail(Problem::read_only_column, item.name->span, "the engine chooses an entity's id",
                            "leave it out; `upsert T for e` adds a row to an entity");
  }
  const Type& type = table.columns[column].type;
  const bool is_read_at_once = table.kind == TableKind::event && table.lifetime == EventLifetime::frame;
  return is_read_at_once ? binder.bind_as(item.value, type)
                         : bind_allowing_provisional(binder, item.value, type);
}

void report_omissions(Environment& environment, TableIndex index, const std::vector<bool>& given, Span span) {
  const TableInfo& table = environment.table(index);
  std::vector<std::string> omitted;
  for (ColumnIndex column = 0; column < given.size(); ++column) {
    const ColumnInfo& info = table.columns[column];
    const bool may_omit = column == table.id_column || is_depth(table, column) || info.type.nullable ||
                          info.type.is_list() || info.has_default;
    if (!given[column] && !may_omit && !environment.is_broken(index, column))
      omitted.push_back(quote(info.name));
  }
  if (omitted.empty()) return;
  environment.fail(Problem::missing_value, span,
                   concat("this ", quote(table.name), " needs a value for ", join_text(omitted, ", ")),
                   "only nullable columns and those with a `@default` may be left out");
}

std::optional<Payload> bind_payload(Binder& binder, TableIndex index, const syntax::Name& name,
                                    const syntax::Items& items, bool takes_id) {
  Environment& environment = binder.environment;
  const TableInfo& table = environment.table(index);
  if (!environment.spend_on_columns(table.columns.size(), name.span)) return std::nullopt;
  Payload payload(table.columns.size());
  std::vector<bool> given(table.columns.size());
  std::size_t named = 0;
  std::size_t bound = 0;
  for (const syntax::Item& item : items) {
    const std::optional<ColumnIndex> column = environment.find_column(index, *item.name);
    if (!column) continue;
    ++named;
    if (given[*column])
      environment.fail(Problem::duplicate_name, item.name->span,
                       concat(quote(item.name->text), " is given twice"));
    given[*column] = true;
    payload[*column] = bind_payload_value(binder, table, *column, item, takes_id);
    bound += payload[*column].has_value();
  }
  if (named == items.size()) report_omissions(environment, index, given, name.span);
  if (bound != items.size()) return std::nullopt;
  return payload;
}

// The entity that an alias or a handle names, in `table`'s domain if one is given.
Bound bind_entity(Binder& binder, const syntax::Expr& expr, std::optional<TableIndex> table,
                  bool takes_provisional) {
  Environment& environment = binder.environment;
  if (peek_row(binder, expr) != nullptr) {
    const std::optional<AliasId> alias = bind_alias(binder, expr);
    Bound handle = alias && check_not_deleted(binder, *alias, false, expr.span)
                       ? read_handle(binder, *alias, expr.span)
                       : std::nullopt;
    return handle && table ? convert(binder, *std::move(handle), environment.handle_type(*table)) : handle;
  }
  if (table) {
    const Type type = environment.handle_type(*table);
    return takes_provisional ? bind_allowing_provisional(binder, expr, type) : binder.bind_as(expr, type);
  }
  Bound handle = takes_provisional ? bind_allowing_provisional(binder, expr, {}) : binder.bind(expr);
  if (!handle || handle->type.kind == TypeKind::handle) return handle;
  return environment.fail(
      Problem::type_mismatch, expr.span,
      concat("expected an alias or a handle, but this is ", environment.spell(handle->type)));
}

// The state of the alias that `target` is the handle of, if it is one and its row is in `table`.
RowState* own_row(Binder& binder, const Expr& target, std::optional<TableIndex> table) {
  const auto* handle = std::get_if<HandleOf>(&target.node);
  if (handle == nullptr || (table && binder.routine.symbols.aliases[handle->alias].table != *table))
    return nullptr;
  return &binder.row_states[handle->alias];
}

// Leaves `unique_index` empty if the payload has the id.
bool choose_upsert_key(Environment& environment, Upsert& upsert, Span span) {
  const TableInfo& table = environment.table(upsert.table);
  if (!table.id_column || upsert.payload[*table.id_column]) return true;
  for (std::uint32_t i = 0; i < table.indexes.size(); ++i) {
    const IndexInfo& index = table.indexes[i];
    const auto is_given = [&](ColumnIndex column) { return upsert.payload[column].has_value(); };
    if (index.kind == IndexKind::unique && index.filter.empty() &&
        std::all_of(index.columns.begin(), index.columns.end(), is_given)) {
      upsert.unique_index = i;
      return true;
    }
  }
  environment.fail(
      Problem::no_upsert_key, span, concat("this `upsert` has nothing to find a ", quote(table.name), " by"),
      table.kind == TableKind::persistent ? "give its id, or every column of a unique index"
                                          : "give every column of a unique index, or its entity after `for`");
  return false;
}

std::optional<Merge> bind_merge(Binder& binder, const syntax::Upsert& upsert, TableIndex table) {
  Scope scope(binder.scope);
  const Override inside(binder.scope, &scope);
  const AliasId existing = declare_alias(binder, upsert.table, table, binder.context == Context::system);
  std::optional<Set> set = bind_set(binder, *upsert.merge, existing);
  if (!set) return std::nullopt;
  for (const Assignment& assignment : set->assignments) {
    const auto check = [&](const Expr& node) {
      if (binder.context == Context::system && std::holds_alternative<Subquery>(node.node)) {
        binder.environment.fail(Problem::misplaced_step, node.span,
                                "`else set` runs at the boundary, so it cannot hold a pipeline",
                                "name the pipeline's value with a `let` before the `upsert`");
      }
      const auto* operation = std::get_if<Operation>(&node.node);
      if (operation != nullptr && (*operation == Operation::changed || *operation == Operation::added)) {
        binder.environment.fail(Problem::misplaced_step, node.span,
                                "`else set` runs at the boundary, so it cannot ask what changed",
                                "name the answer with a `let` before the `upsert`");
      }
      const auto* read = std::get_if<ColumnRead>(&node.node);
      if (read == nullptr || !read->old || read->alias != existing) return;
      binder.environment.fail(Problem::misplaced_function, node.span,
                              "`else set` runs at the boundary, when this row's old values are gone",
                              "join the row under an alias, and use `old` on that");
    };
    for_each_node(assignment.place, check);
    for_each_node(assignment.value, check);
  }
  return Merge{existing, *std::move(set)};
}

BoundClause bind_entity_change(Binder& binder, const syntax::Change& change, ChangeEntity::Kind kind,
                               Structural need) {
  Environment& environment = binder.environment;
  Bound target = bind_entity(binder, change.target, std::nullopt, need != Structural::remove);
  std::optional<VariableId> result;
  if (change.result)
    result = declare_value(binder, *change.result, target ? Hint(target->type) : std::nullopt, true);
  if (!target) return std::nullopt;
  const std::vector<TableIndex>& tables = environment.catalog.domains[target->type.target].tables;
  const auto* handle = std::get_if<HandleOf>(&target->node);
  if (tables.empty()) return std::nullopt;
  const TableIndex table =
      handle != nullptr ? binder.routine.symbols.aliases[handle->alias].table : tables.front();
  if (!check_structural(binder, table, need, target->span)) return std::nullopt;
  if (RowState* row = own_row(binder, *target, std::nullopt))
    row->entity_deleted = need == Structural::remove;
  return ChangeEntity{kind, table, *std::move(target), result};
}

// The table of `delete a`, `enable a` or `disable a`.
std::optional<TableIndex> table_of_alias(Binder& binder, const syntax::Change& change,
                                         const syntax::Step& step) {
  if (peek_row(binder, change.target) == nullptr) {
    if (!binder.bind(change.target)) return std::nullopt;
    return binder.environment.fail(Problem::invalid_target, change.target.span,
                                   concat(quote(step.keyword.text), " by itself takes an alias"),
                                   concat("for a handle, write `", step.keyword.text, " T for h`", " or `",
                                          step.keyword.text, " entity h`"));
  }
  const std::optional<AliasId> alias = bind_alias(binder, change.target);
  return alias ? std::optional(binder.routine.symbols.aliases[*alias].table) : std::nullopt;
}

BoundClause bind_erase(Binder& binder, const syntax::Change& change) {
  if (change.table) {
    return binder.environment.fail(Problem::invalid_target, change.table->span,
                                   "a persistent row belongs to no entity",
                                   "pick it with `from` and `filter`, then `delete` its alias");
  }
  const AliasId alias = *bind_alias(binder, change.target);
  if (!check_not_deleted(binder, alias, true, change.target.span) ||
      !check_not_missing(binder, alias, change.target.span))
    return std::nullopt;
  binder.row_states[alias].row_deleted = true;
  return EraseRow{alias};
}

}  // namespace

bool check_writable(Binder& binder, TableIndex index, Span span) {
  Environment& environment = binder.environment;
  const TableInfo& table = environment.table(index);
  const bool is_persistent = table.kind == TableKind::persistent;
  if (table.backing == Backing::view) {
    environment.fail(
        Problem::read_only_table, span,
        concat(environment.describe(index), " follows its sources, so nothing else can change it"),
        "change the tables that it reads");
  } else if (table.backing == Backing::content) {
    environment.fail(Problem::read_only_table, span,
                     concat(quote(table.name), " has `source: content`, so nothing can change it"));
  } else if (binder.context == Context::system && is_persistent) {
    environment.fail(Problem::read_only_table, span,
                     concat("a system cannot change ", environment.describe(index)),
                     "change it in a `command`");
  } else if (binder.context == Context::command && !is_persistent && !binder.is_console) {
    environment.fail(Problem::read_only_table, span,
                     concat("a command cannot change ", environment.describe(index)),
                     "send an `event`, and let a system make the change");
  } else {
    return true;
  }
  return false;
}

bool check_not_deleted(Binder& binder, AliasId alias, bool needs_row, Span span) {
  const RowState& row = binder.row_states[alias];
  if (!row.entity_deleted && !(needs_row && row.row_deleted)) return true;
  binder.environment.fail(Problem::deleted_alias, span,
                          concat(quote(binder.routine.symbols.aliases[alias].name),
                                 " has just been deleted, so this effect would be lost"),
                          "remove it, or put the two in different arms of a `match`");
  return false;
}

BoundClause bind_clause(Binder& binder, const syntax::Event& event, const syntax::Step&) {
  Environment& environment = binder.environment;
  const std::optional<TableIndex> table = environment.find_table(event.table, TableKind::event);
  if (!table) return std::nullopt;
  if (environment.table(*table).kind != TableKind::event) {
    return environment.fail(Problem::invalid_target, event.table.span,
                            concat(environment.describe(*table), " holds no events"),
                            "add a row with `insert`, or declare an `event table`");
  }
  std::optional<Payload> payload = bind_payload(binder, *table, event.table, event.payload, false);
  if (!payload) return std::nullopt;
  return SendEvent{*table, *std::move(payload)};
}

BoundClause bind_clause(Binder& binder, const syntax::Insert& insert, const syntax::Step&) {
  Environment& environment = binder.environment;
  const std::optional<TableIndex> index = environment.find_table(insert.table);
  if (!index || !check_structural(binder, *index, Structural::insert, insert.table.span)) {
    if (insert.result) declare_value(binder, *insert.result, std::nullopt);
    return std::nullopt;
  }
  const TableInfo& table = environment.table(*index);
  const bool is_persistent = table.kind == TableKind::persistent;
  std::optional<Payload> payload =
      bind_payload(binder, *index, insert.table, insert.payload, is_persistent || binder.is_console);
  std::optional<VariableId> result;
  if (insert.result) {
    Hint type;
    if (!is_persistent) type = environment.handle_type(*index);
    if (is_persistent && table.id_column) type = table.columns[*table.id_column].type;
    result = declare_value(binder, *insert.result, type, !is_persistent);
  }
  if (!payload) return std::nullopt;
  return Insert{*index, *std::move(payload), result};
}

BoundClause bind_clause(Binder& binder, const syntax::Upsert& upsert, const syntax::Step& step) {
  Environment& environment = binder.environment;
  const std::optional<TableIndex> table = environment.find_table(upsert.table);
  if (!table || !check_structural(binder, *table, Structural::upsert, upsert.table.span)) return std::nullopt;
  const bool is_persistent = environment.table(*table).kind == TableKind::persistent;
  if (is_persistent && upsert.target) {
    return environment.fail(Problem::invalid_target, upsert.target->span,
                            "a persistent row belongs to no entity",
                            "remove `for`, and give its id or a unique key");
  }
  const auto is_unique = [](const IndexInfo& index) { return index.kind == IndexKind::unique; };
  if (!is_persistent && !upsert.target &&
      std::ranges::none_of(environment.table(*table).indexes, is_unique)) {
    return environment.fail(
        Problem::invalid_target, upsert.table.span, "this `upsert` needs the entity that the row is for",
        concat("write `upsert ", upsert.table.text, " for e { ... }`, or give the table a `@@unique` key"));
  }
  Bound target = upsert.target ? bind_entity(binder, *upsert.target, table, true) : std::nullopt;
  std::optional<Payload> payload = bind_payload(binder, *table, upsert.table, upsert.payload, is_persistent);
  std::optional<Merge> merge = upsert.merge ? bind_merge(binder, upsert, *table) : std::nullopt;
  if (!payload || (upsert.target && !target) || (upsert.merge && !merge)) return std::nullopt;
  if (RowState* row = target ? own_row(binder, *target, table) : nullptr) row->row_deleted = false;
  Upsert bound{.table = *table,
               .target = std::move(target),
               .payload = *std::move(payload),
               .merge = std::move(merge)};
  if (!upsert.target && !choose_upsert_key(environment, bound, step.span)) return std::nullopt;
  return bound;
}

BoundClause bind_clause(Binder& binder, const syntax::Change& change, const syntax::Step& step) {
  Environment& environment = binder.environment;
  using Kind = ChangeEntity::Kind;
  switch (change.kind) {
    case ChangeKind::delete_entity:
      return bind_entity_change(binder, change, Kind::delete_entity, Structural::remove);
    case ChangeKind::enable_entity:
      return bind_entity_change(binder, change, Kind::enable_entity, Structural::toggle);
    case ChangeKind::disable_entity:
      return bind_entity_change(binder, change, Kind::disable_entity, Structural::toggle);
    case ChangeKind::clone: return bind_entity_change(binder, change, Kind::clone, Structural::insert);
    default: break;
  }
  const bool deletes = change.kind == ChangeKind::delete_row;
  const std::optional<TableIndex> table =
      change.table ? environment.find_table(*change.table) : table_of_alias(binder, change, step);
  if (!table ||
      !check_structural(binder, *table, deletes ? Structural::remove : Structural::toggle, step.span))
    return std::nullopt;
  if (environment.table(*table).kind == TableKind::persistent) return bind_erase(binder, change);

  Bound target = bind_entity(binder, change.target, table, false);
  if (!target) return std::nullopt;
  if (RowState* row = own_row(binder, *target, table)) {
    if (!check_not_deleted(binder, std::get<HandleOf>(target->node).alias, true, target->span))
      return std::nullopt;
    row->row_deleted = deletes;
    row->entity_deleted = deletes && environment.catalog.domains[target->type.target].tables.size() == 1;
  }
  return ChangeEntity{deletes                             ? Kind::delete_row
                      : change.kind == ChangeKind::enable ? Kind::enable
                                                          : Kind::disable,
                      *table, *std::move(target)};
}

}  // namespace tidepool::sql
