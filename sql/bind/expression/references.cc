// Writes out the pipeline that looks the row up.
#include "sql/bind/expression/references.h"

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/query/sources.h"

namespace tidepool::sql {
namespace {

// The table whose ids it holds, if it is a column with a `@relation`, however that was reached.
std::optional<TableIndex> referred_table(const Binder& binder, const Expr& value) {
  const Environment& environment = binder.environment;
  if (const auto* read = std::get_if<ColumnRead>(&value.node))
    return environment.table(binder.routine.symbols.aliases[read->alias].table)
        .columns[read->column]
        .references;
  if (const auto* read = std::get_if<SingletonRead>(&value.node))
    return environment.table(read->table).columns[read->column].references;
  if (std::holds_alternative<Let>(value.node)) return referred_table(binder, value.operands[1]);
  const auto* subquery = std::get_if<Subquery>(&value.node);
  if (subquery == nullptr || subquery->kind != Subquery::Kind::value) return std::nullopt;
  return referred_table(binder, subquery->pipeline->outputs[0].value);
}

std::optional<TableIndex> table_with_column(Environment& environment, DomainIndex domain,
                                            const syntax::Name& column) {
  const DomainInfo& info = environment.catalog.domains[domain];
  std::vector<TableIndex> tables;
  Suggestion suggestion = environment.suggest(column.text);
  for (const TableIndex table : info.tables) {
    if (environment.table(table).find_column(column.text)) tables.push_back(table);
    suggestion.among(environment.table(table).columns);
  }
  if (tables.size() == 1) return tables[0];
  if (tables.empty())
    return environment.fail(Problem::unknown_member, column.span,
                            concat("an entity of ", quote(info.name), " has no column ", quote(column.text)),
                            suggestion.help());
  const std::string& first = environment.table(tables[0]).name;
  return environment.fail(Problem::ambiguous_name, column.span,
                          concat(quote(first), " and ", quote(environment.table(tables[1]).name),
                                 " both have ", quote(column.text)),
                          concat("name the table after the handle, as in `h.", first, '.', column.text, '`'));
}

}  // namespace

Bound follow_reference(Binder& binder, Expr reference, std::optional<TableIndex> table,
                       const syntax::Name& column, Span span) {
  Environment& environment = binder.environment;
  const bool is_handle = reference.type.kind == TypeKind::handle;
  if (!is_handle && !(table = referred_table(binder, reference))) {
    return environment.fail(
        Problem::unknown_member, column.span, concat(environment.spell(reference.type), " has no fields"),
        reference.type.is_integer()
            ? "only a table's own column with a `@relation` leads to a row; for a copy, use `lookup`"
            : "");
  }
  if (!reads_tables(binder.context))
    return environment.fail(Problem::not_constant, span, "no table can be read here");
  if (!table && !(table = table_with_column(environment, reference.type.target, column))) return std::nullopt;
  const TableInfo& info = environment.table(*table);
  if (is_handle && (info.kind != TableKind::ephemeral || info.domain != reference.type.target))
    return environment.fail(
        Problem::type_mismatch, span,
        concat(environment.describe(*table), " is not in the domain of ", environment.spell(reference.type)));

  Scope alone;
  const Override inside(binder.scope, &alone);
  const Override no_entries(binder.common_tables, nullptr);
  const std::optional<Source> source =
      bind_source(binder, {.origin = syntax::Name{info.name, span}, .span = span});
  const std::optional<ColumnIndex> wanted = source ? environment.find_column(*table, column) : std::nullopt;
  if (!wanted || !info.id_column) return std::nullopt;
  const AliasId alias = *alias_of(source);
  const auto read = [&](ColumnIndex position) {
    return Expr{ColumnRead{alias, position}, info.columns[position].type, {}, span};
  };
  SharedValues shared(binder);
  Expr own = is_handle ? Expr{HandleOf{alias}, reference.type, {}, span} : read(*info.id_column);
  Bound test = make_comparison(binder, Operation::equal,
                               operands_of(std::move(own), shared.share(std::move(reference), "key")), span);
  if (!test) return std::nullopt;
  const Pipeline lookup{source, {Filter{*std::move(test)}}, {{column.text, read(*wanted)}}};
  return std::move(shared).wrap(
      Expr{Subquery{Subquery::Kind::value, std::make_shared<const Pipeline>(lookup)},
           nullable_if(true, info.columns[*wanted].type),
           {},
           span});
}

}  // namespace tidepool::sql
