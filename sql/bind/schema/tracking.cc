// Binds `track: changes`, `removed`, `changed` and `added`.
#include "sql/bind/schema/tracking.h"

#include "sql/bind/expression/build.h"
#include "sql/bind/expression/names.h"
#include "src/base/removals.h"

namespace tidepool::sql {
namespace {

bool check_tracked(Binder& binder, TableIndex table, std::string_view function, Span span) {
  Environment& environment = binder.environment;
  const bool is_singleton = environment.table(table).kind == TableKind::singleton;
  if ((binder.context != Context::system && !(is_singleton && binder.context == Context::when)) ||
      binder.is_console) {
    environment.fail(
        Problem::invalid_target, span,
        concat(quote(function),
               " counts from a system's last run, so only a declared system's clauses can use it"));
    return false;
  }
  const TableInfo& info = environment.table(table);
  if (info.removals || (function == "changed" && environment.declarations.tracked_singletons.contains(table)))
    return true;
  environment.fail(Problem::invalid_target, span,
                   concat(environment.describe(table), " does not track its changes"),
                   info.kind == TableKind::ephemeral || (is_singleton && function == "changed")
                       ? "give the table the option `track: changes`"
                       : "only an ephemeral table can, or for `changed` a singleton");
  return false;
}

// Unlike `==`, it is never null.
Expr is_same(const Expr& a, const Expr& b) {
  Expr equal = make_operation(Operation::equal, kBool, {a, b}, a.span);
  if (!equal.type.nullable) return equal;
  return {Operation::coalesce, kBool,
          operands_of(std::move(equal), *all_of({make_null_test(a), make_null_test(b)})), a.span};
}

// The position for one of the engine's own tables, where it has a free name and as yet no column. The binder
// may have kept the place already.
TableIndex reserve_table(const Declarations& declarations, Catalog& catalog, std::string name) {
  for (;; name += '_') {
    if (declarations.names.contains(name)) continue;
    const std::optional<TableIndex> found = catalog.find_table(name);
    if (found && catalog.tables[*found].columns.empty()) return *found;
    if (!found) break;
  }
  catalog.tables.push_back({std::move(name)});
  return static_cast<TableIndex>(catalog.tables.size() - 1);
}

// Adds the copy, and gives the clauses that define `answer` and then bring the copy up to date.
std::vector<Clause> watch_singleton(const System& system, TableIndex watched, VariableId answer,
                                    const Declarations& declarations, Catalog& catalog) {
  const Span span = system.span;
  const TableInfo source = catalog.tables[watched];
  const TableIndex position =
      reserve_table(declarations, catalog, concat(detail::kSeenPrefix, system.name, '_', source.name));
  TableInfo copy{
      .name = catalog.tables[position].name, .kind = TableKind::singleton, .backing = source.backing};
  std::vector<Expr> tests;
  Set update;
  const auto add = [&](ColumnInfo column, const Expr& value) {
    const Expr seen{
        SingletonRead{position, static_cast<ColumnIndex>(copy.columns.size())}, column.type, {}, span};
    tests.push_back(is_same(seen, value));
    update.assignments.push_back({seen, cast_exactly(value, column.type)});
    copy.columns.push_back(std::move(column));
  };
  for (ColumnIndex column = 0; column < source.columns.size(); ++column) {
    const ColumnInfo& kept = source.columns[column];
    add({.name = kept.name, .type = nullable_if(true, kept.type)},
        {SingletonRead{watched, column}, kept.type, {}, span});
  }
  add({.name = concat(detail::kSeenPrefix, "any"), .type = kBool}, {Literal{true}, kBool, {}, span});
  catalog.tables[position] = std::move(copy);
  const Expr differs = make_operation(Operation::logical_not, kBool, {*all_of(std::move(tests))}, span);
  const Match if_changed{{{Expr{VariableRead{answer}, kBool, {}, span}, {{std::move(update), span}}}}};
  return {{Derive{{{answer, differs}}}, span}, {if_changed, span}};
}

}  // namespace

void watch_singletons(Binder& binder, System& system, Catalog& catalog) {
  std::vector<Clause> first;
  for (const auto& [table, answer] : binder.watched_singletons)
    std::ranges::move(watch_singleton(system, table, answer, binder.environment.declarations, catalog),
                      std::back_inserter(first));
  bool is_in_condition = false;
  if (system.when) {
    for_each_node(*system.when, [&](const Expr& node) {
      const auto* read = std::get_if<VariableRead>(&node.node);
      for (const auto& [table, answer] : binder.watched_singletons)
        is_in_condition |= read != nullptr && read->variable == answer;
    });
  }
  // The copy must follow the singleton while the condition fails too, and a `when` can store nothing.
  if (is_in_condition) first.push_back({Filter{*std::exchange(system.when, std::nullopt)}, system.span});
  system.clauses.insert(system.clauses.begin(), first.begin(), first.end());
}

void add_removal_tables(Environment& environment, Declarations& declarations, Catalog& catalog) {
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    if (!catalog.tables[index].removals) continue;
    const TableIndex position = reserve_table(declarations, catalog, "removed_" + catalog.tables[index].name);
    const TableInfo& table = catalog.tables[index];
    TableInfo removals{.name = catalog.tables[position].name, .kind = TableKind::event};
    removals.backing = table.backing;
    for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
      if (column == table.id_column) continue;
      if (environment.is_broken(index, column))
        declarations.broken_columns.emplace(position, removals.columns.size());
      const ColumnInfo& kept = table.columns[column];
      removals.columns.push_back({.name = kept.name,
                                  .type = kept.type,
                                  .renamed_from = kept.renamed_from,
                                  .earlier_names = kept.earlier_names});
    }
    removals.columns.push_back({table.id_column ? table.columns[*table.id_column].name : "id", kInt});
    std::string handle = "entity";
    while (table.find_column(handle)) handle += '_';
    removals.columns.push_back({handle, environment.handle_type(index)});
    catalog.tables[index].removals = position;
    catalog.tables[position] = std::move(removals);
  }
}

std::optional<TableIndex> find_removals(Binder& binder, const syntax::Name& name) {
  const std::optional<TableIndex> table = binder.environment.find_table(name);
  if (!table || !check_tracked(binder, *table, "removed", name.span)) return std::nullopt;
  return binder.environment.table(*table).removals;
}

Bound bind_mark(Binder& binder, Operation mark, std::string_view function, const syntax::Expr& call) {
  const Entity* named = peek_row(binder, call.operands[0]) == nullptr
                            ? binder.environment.find(path_of(call.operands[0]))
                            : nullptr;
  if (named != nullptr && named->kind == Entity::Kind::table && named->state == Entity::State::resolved &&
      binder.environment.table(named->index).kind == TableKind::singleton) {
    if (!check_tracked(binder, named->index, function, call.span)) return std::nullopt;
    binder.environment.mention(call.operands[0].span, *named);
    const auto [entry, is_new] = binder.watched_singletons.try_emplace(named->index);
    if (is_new) entry->second = binder.add_variable("changed", kBool);
    return binder.read(entry->second, call.span);
  }
  const std::optional<AliasId> alias = bind_alias(binder, call.operands[0]);
  if (!alias) return std::nullopt;
  const TableIndex table = binder.routine.symbols.aliases[*alias].table;
  if (binder.environment.table(table).kind == TableKind::singleton)
    return binder.environment.fail(
        Problem::invalid_target, call.span,
        concat(quote(function), " takes a singleton by its name, and not by an alias"));
  if (!check_tracked(binder, table, function, call.span)) return std::nullopt;
  const Expr entity{HandleOf{*alias}, binder.environment.handle_type(table), {}, call.span};
  return Expr{mark, kBool, {entity, {Literal{std::uint64_t{table}}, kUint, {}, call.span}}, call.span};
}

}  // namespace tidepool::sql
