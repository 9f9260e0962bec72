// Binds `track: changes`, `removed`, `changed` and `added`.
#include "sql/bind/schema/tracking.h"

#include "sql/bind/expression/build.h"
#include "sql/bind/expression/names.h"

namespace tidepool::sql {
namespace {

bool check_tracked(Binder& binder, TableIndex table, std::string_view function, Span span) {
  Environment& environment = binder.environment;
  if (binder.context != Context::system || binder.is_console) {
    environment.fail(
        Problem::invalid_target, span,
        concat(quote(function),
               " counts from a system's last run, so only a declared system's clauses can use it"));
    return false;
  }
  const TableInfo& info = environment.table(table);
  if (info.removals) return true;
  environment.fail(Problem::invalid_target, span,
                   concat(environment.describe(table), " does not track its changes"),
                   info.kind == TableKind::ephemeral ? "give the table the option `track: changes`"
                                                     : "only an ephemeral table can");
  return false;
}

}  // namespace

void add_removal_tables(Environment& environment, Declarations& declarations, Catalog& catalog) {
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    if (!catalog.tables[index].removals) continue;
    const TableInfo& table = catalog.tables[index];
    const auto position = static_cast<TableIndex>(catalog.tables.size());
    TableInfo removals{.name = "removed_" + table.name, .kind = TableKind::event};
    while (declarations.names.contains(removals.name) || catalog.find_table(removals.name))
      removals.name += '_';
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
    catalog.tables.push_back(std::move(removals));
  }
}

std::optional<TableIndex> find_removals(Binder& binder, const syntax::Name& name) {
  const std::optional<TableIndex> table = binder.environment.find_table(name);
  if (!table || !check_tracked(binder, *table, "removed", name.span)) return std::nullopt;
  return binder.environment.table(*table).removals;
}

Bound bind_mark(Binder& binder, Operation mark, std::string_view function, const syntax::Expr& call) {
  const std::optional<AliasId> alias = bind_alias(binder, call.operands[0]);
  if (!alias) return std::nullopt;
  const TableIndex table = binder.routine.symbols.aliases[*alias].table;
  if (!check_tracked(binder, table, function, call.span)) return std::nullopt;
  const Expr entity{HandleOf{*alias}, binder.environment.handle_type(table), {}, call.span};
  return Expr{mark, kBool, {entity, {Literal{std::uint64_t{table}}, kUint, {}, call.span}}, call.span};
}

}  // namespace tidepool::sql
