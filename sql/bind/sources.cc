// Tables, `generate` and nested pipelines as sources.
#include "sql/bind/sources.h"

#include <memory>

#include "sql/bind/names.h"
#include "sql/bind/pipeline.h"

namespace tidepool::sql {
namespace {

constexpr Seal kLateral{
    Problem::not_supported,
    "belongs to the rows being joined to, and a source that reads them is not supported yet",
    "compare with it in the join's predicate"};

// Keeps the uses of a source that had an error from adding more.
std::nullopt_t declare_broken(Binder& binder, const syntax::Source& source) {
  const auto* table = std::get_if<syntax::Name>(&source.origin);
  binder.scope->add(Row{.name = source.alias       ? source.alias->text
                                : table != nullptr ? table->text
                                                   : "",
                        .is_broken = true});
  return std::nullopt;
}

std::optional<Source> bind_table(Binder& binder, const syntax::Source& source, const syntax::Name& name) {
  Environment& environment = binder.environment;
  const std::optional<TableIndex> table = environment.find_table(name);
  const syntax::Name& alias = source.alias ? *source.alias : name;
  if (!table || !check_fresh(binder, alias)) return declare_broken(binder, source);
  const TableInfo& info = environment.table(*table);
  if (!environment.spend_on_columns(info.columns.size(), source.span)) return declare_broken(binder, source);
  if (source.including_disabled && info.kind != TableKind::ephemeral) {
    environment.fail(Problem::misplaced_option, source.span,
                     concat(environment.describe(*table), " has no disabled rows"),
                     "remove `including disabled`");
  }
  if (binder.context == Context::system && info.residency == Residency::disk) {
    environment.fail(Problem::disk_table_in_system, name.span,
                     concat("a system cannot read ", quote(info.name), ", which has `residency: disk`"),
                     "keep the table in memory, or read it with a query");
  }
  return TableSource{declare_alias(binder, alias, *table, source.including_disabled)};
}

std::optional<Source> bind_generate(Binder& binder, const syntax::Source& source, const syntax::Expr& count) {
  Scope beside(binder.scope, binder.context == Context::system ? nullptr : &kLateral);
  Bound bound = [&] {
    const Override inside(binder.scope, &beside);
    return binder.bind_as(count, kLong);
  }();
  const std::optional<VariableId> variable =
      source.alias ? declare_value(binder, *source.alias, kInt) : binder.add_variable("index", kInt);
  if (!bound || !variable) return std::nullopt;
  return GenerateSource{*std::move(bound), *variable};
}

std::optional<Source> bind_nested(Binder& binder, const syntax::Source& source, const syntax::Steps& steps,
                                  bool may_miss) {
  if (binder.context == Context::system) {
    binder.environment.refuse(source.span, "sub-pipelines inside systems");
    return declare_broken(binder, source);
  }
  Scope beside(binder.scope, &kLateral);
  std::optional<Pipeline> pipeline = [&] {
    const Override inside(binder.scope, &beside);
    return bind_pipeline(binder, steps, source.span, Outputs::all);
  }();
  if (!pipeline || (source.alias && !check_fresh(binder, *source.alias)))
    return declare_broken(binder, source);
  const std::string alias = source.alias ? source.alias->text : "";
  binder.scope->add(Row{alias});
  NestedSource nested;
  for (const Output& output : pipeline->outputs) {
    nested.variables.push_back(binder.add_variable(output.name, nullable_if(may_miss, output.value.type)));
    binder.scope->add(Field{output.name, alias, binder.read(nested.variables.back(), source.span), true});
  }
  nested.pipeline = std::make_shared<const Pipeline>(*std::move(pipeline));
  return nested;
}

}  // namespace

std::optional<Source> bind_source(Binder& binder, const syntax::Source& source, bool may_miss) {
  if (const auto* name = std::get_if<syntax::Name>(&source.origin)) return bind_table(binder, source, *name);
  if (source.including_disabled)
    binder.environment.fail(Problem::misplaced_option, source.span,
                            "only an ephemeral table has disabled rows");
  if (const auto* count = std::get_if<syntax::Expr>(&source.origin))
    return bind_generate(binder, source, *count);
  return bind_nested(binder, source, std::get<syntax::Steps>(source.origin), may_miss);
}

AliasId declare_alias(Binder& binder, const syntax::Name& name, TableIndex table, bool including_disabled) {
  const auto alias = static_cast<AliasId>(binder.routine.symbols.aliases.size());
  binder.routine.symbols.aliases.push_back({name.text, table, including_disabled});
  binder.row_states.emplace_back();
  binder.scope->add(Row{name.text, alias});
  const std::vector<ColumnInfo>& columns = binder.environment.table(table).columns;
  for (ColumnIndex column = 0; column < columns.size(); ++column) {
    Field field{.name = columns[column].name, .qualifier = name.text, .is_column = true};
    if (!binder.environment.is_broken(table, column))
      field.value = Expr{ColumnRead{alias, column}, columns[column].type, {}, name.span};
    binder.scope->add(std::move(field));
  }
  return alias;
}

Bound bind_join_key(Binder& binder, const syntax::Join& join) {
  Environment& environment = binder.environment;
  const auto* name = std::get_if<syntax::Name>(&join.source.origin);
  if (name == nullptr)
    return environment.fail(Problem::invalid_join, join.source.span,
                            "only a table can be joined by a handle or an id");
  const Entity* entity = environment.find(name->text);
  if (entity == nullptr || entity->kind != Entity::Kind::table || entity->state == Entity::State::failed)
    return std::nullopt;
  const TableInfo& table = environment.table(entity->index);
  if (join.method == syntax::Join::Method::ref) {
    if (table.kind == TableKind::ephemeral)
      return binder.bind_as(*join.condition, environment.handle_type(entity->index));
    return environment.fail(Problem::invalid_join, name->span,
                            concat("there are no handles to ", environment.describe(entity->index)),
                            table.id_column ? "use `lookup ... on id (...)`" : "");
  }
  if (table.kind == TableKind::event || table.kind == TableKind::singleton) {
    return environment.fail(Problem::invalid_join, name->span,
                            concat(environment.describe(entity->index), " has no id"));
  }
  Bound key =
      table.id_column ? binder.bind(*join.condition, table.columns[*table.id_column].type) : std::nullopt;
  if (!key || key->type.is_integer()) return key;
  return environment.fail(Problem::type_mismatch, key->span,
                          concat("an id is an integer, but this is ", environment.spell(key->type)),
                          key->type.kind == TypeKind::handle ? "join by a handle with `on ref (...)`" : "");
}

std::optional<AliasId> alias_of(const std::optional<Source>& source) {
  const auto* table = source ? std::get_if<TableSource>(&*source) : nullptr;
  return table != nullptr ? std::optional(table->alias) : std::nullopt;
}

void check_join_form(Binder& binder, const syntax::Join& join) {
  if (join.pin && join.method != syntax::Join::Method::index) {
    binder.environment.fail(Problem::invalid_join, join.pin->span,
                            "`pin` applies only to a join `on index (...)`");
  }
  if (join.left && std::holds_alternative<syntax::Expr>(join.source.origin)) {
    binder.environment.fail(Problem::invalid_join, join.source.span, "`generate` cannot be left-joined");
  }
}

}  // namespace tidepool::sql
