// Tables, `generate`, `items` and nested pipelines as sources.
#include "sql/bind/query/sources.h"

#include <memory>

#include "sql/bind/expression/arguments.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/expression/lists.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/query/loops.h"
#include "sql/bind/query/pipeline.h"
#include "sql/bind/schema/tracking.h"
#include "sql/bind/sql/terms.h"
#include "src/base/strings.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sql {
namespace {

constexpr Seal kKeptAlone{
    Problem::invalid_join,
    "belongs to the rows being joined to, which the source of a right or full join cannot read",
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
  const std::optional<TableIndex> table =
      source.is_removed ? find_removals(binder, name) : environment.find_table(name);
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

std::optional<Source> bind_generate(Binder& binder, const syntax::Source& source, const syntax::Expr& count,
                                    const Seal* seal) {
  Scope beside(binder.scope, seal);
  Bound bound = [&] {
    const Override inside(binder.scope, &beside);
    return binder.bind_as(count, kLong);
  }();
  const std::optional<VariableId> variable =
      source.alias ? declare_value(binder, *source.alias, kInt) : binder.add_variable("index", kInt);
  if (!bound || !variable) return std::nullopt;
  return GenerateSource{*std::move(bound), *variable};
}

std::optional<Source> bind_items(Binder& binder, const syntax::Source& source, const syntax::Expr& written,
                                 const Seal* seal) {
  Scope beside(binder.scope, seal);
  Bound list = [&] {
    const Override inside(binder.scope, &beside);
    return bind_list(binder, written, {}, "`items`");
  }();
  if (!list || (source.alias && !check_fresh(binder, *source.alias))) return declare_broken(binder, source);
  const std::string alias = source.alias ? source.alias->text : "";
  binder.scope->add(Row{.name = alias, .definition = source.alias ? source.alias->span : Span()});
  const auto declare = [&](const std::string& name, const Type& type) {
    const VariableId variable = binder.add_variable(name, type);
    binder.scope->add(Field{name, alias, binder.read(variable, source.span), true});
    return variable;
  };
  const VariableId index = declare("index", kInt);
  const VariableId element = declare("value", *list->type.element);
  return GenerateSource{*std::move(list), index, element};
}

std::optional<Source> declare_nested(Binder& binder, const syntax::Source& source,
                                     const std::optional<syntax::Name>& name,
                                     std::optional<Pipeline> pipeline, bool may_miss) {
  if (!pipeline || (name && !check_fresh(binder, *name))) return declare_broken(binder, source);
  const std::string alias = name ? name->text : "";
  binder.scope->add(Row{.name = alias, .definition = name ? name->span : Span()});
  NestedSource nested;
  for (const Output& output : pipeline->outputs) {
    nested.variables.push_back(binder.add_variable(output, nullable_if(may_miss, output.value.type)));
    binder.scope->add(Field{output.name, alias, binder.read(nested.variables.back(), source.span), true});
  }
  nested.pipeline = std::make_shared<const Pipeline>(*std::move(pipeline));
  return nested;
}

std::optional<Pipeline> bind_nested(Binder& binder, const syntax::Source& source, const Seal* seal) {
  // In SQL, a subquery in FROM does not see the sources beside it.
  Scope beside = binder.environment.is_sql ? Scope(binder.scope->outer()) : Scope(binder.scope, seal);
  const Override inside(binder.scope, &beside);
  const auto* steps = std::get_if<syntax::Steps>(&source.origin);
  return steps != nullptr ? bind_pipeline(binder, *steps, source.span, Outputs::all)
                          : expand_query(binder, source);
}

// A nested pipeline whose outputs keep the names that they have inside it.
std::optional<Source> bind_join_group(Binder& binder, const syntax::Source& source, bool may_miss) {
  std::vector<Field> fields;
  std::vector<Row> rows;
  std::optional<Pipeline> pipeline = [&]() -> std::optional<Pipeline> {
    const Environment::Nested nested(binder.environment, source.span);
    if (!nested) return std::nullopt;
    Scope beside(binder.scope->outer());
    const Override inside(binder.scope, &beside);
    PipelineBinder joins(binder);
    joins.bind_stages(std::get<syntax::Steps>(source.origin));
    fields = binder.scope->fields();
    rows = binder.scope->rows();
    return joins.take();
  }();
  if (!pipeline || !binder.environment.spend_on_columns(fields.size(), source.span))
    return declare_broken(binder, source);
  for (const Row& row : rows) {
    if (check_fresh(binder, {row.name, source.span}))
      binder.scope->add(Row{.name = row.name, .definition = row.definition});
  }
  NestedSource nested;
  for (Field& field : fields) {
    if (Bound value = read_field(binder, field, source.span)) {
      nested.variables.push_back(
          binder.add_variable(field.name, nullable_if(may_miss, value->type), binder.definition_of(*value)));
      pipeline->outputs.push_back({field.name, *std::move(value)});
      field.value = binder.read(nested.variables.back(), source.span);
    }
    binder.scope->add(std::move(field));
  }
  nested.pipeline = std::make_shared<const Pipeline>(*std::move(pipeline));
  return nested;
}

// Each use of an entry of a WITH is a query of its own. `earlier` is what the entry itself can name.
std::optional<Pipeline> bind_common_table(Binder& binder, const syntax::CommonTable& table,
                                          const CommonTables& earlier) {
  const Span span = table.query[0].span;
  if (!spend_on_repeat(binder.environment, span)) return std::nullopt;
  const Override where_defined(binder.scope, earlier.scope);
  const Override sees_earlier(binder.common_tables, &earlier);
  std::optional<Pipeline> pipeline = bind_pipeline(binder, table.query, span, Outputs::all);
  if (!pipeline || table.columns.empty()) return pipeline;
  if (table.columns.size() != pipeline->outputs.size()) {
    return binder.environment.fail(
        Problem::subquery_columns, table.name.span,
        concat(quote(table.name.text), " names ", count_of(table.columns.size(), "column"),
               ", but its query gives ", pipeline->outputs.size()));
  }
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    name_output(binder, pipeline->outputs[i], table.columns[i]);
  return pipeline;
}

std::optional<Source> bind_named(Binder& binder, const syntax::Source& source, const syntax::Name& name,
                                 bool may_miss) {
  for (const CommonTables* with = binder.common_tables; with != nullptr; with = with->outer) {
    if (with->recursion == &source) {
      if (with->recurring != nullptr) binder.environment.mention(name.span, with->recurring->name.span);
      return declare_newest_row(binder, source.alias.value_or(name), with->newest_row, source.span);
    }
    if (with->recurring != nullptr && equal_ignoring_case(with->recurring->name.text, name.text)) {
      binder.environment.fail(Problem::recursive_definition, name.span,
                              concat(quote(name.text), " cannot name itself here"),
                              "it may do so once in the FROM of each SELECT after a UNION, and not in a "
                              "subquery or on the side of a join that may miss");
      return declare_broken(binder, source);
    }
    for (std::size_t i = with->tables.size(); i-- > 0;) {
      if (!equal_ignoring_case(with->tables[i].name.text, name.text)) continue;
      binder.environment.mention(name.span, with->tables[i].name.span);
      return declare_nested(binder, source, source.alias.value_or(name),
                            bind_common_table(binder, with->tables[i],
                                              {with->tables.first(i), with->outer, with->scope,
                                               with->tables[i].may_recur ? &with->tables[i] : nullptr}),
                            may_miss);
    }
  }
  return bind_table(binder, source, name);
}

}  // namespace

bool unify_column(Binder& binder, const std::vector<Pipeline*>& inputs, std::size_t column, Span span) {
  std::vector<Expr> typed;
  bool nullable = false;
  for (const Pipeline* input : inputs) {
    const Expr& value = input->outputs[column].value;
    nullable |= value.type.nullable;
    if (!is_null_literal(value)) typed.push_back({Literal{}, value.type, {}, value.span});
  }
  const std::optional<Type> type =
      typed.empty() ? kInt : find_common_type(binder, typed, "a set operation", span);
  if (!type) return false;
  if (nullable && type->kind == TypeKind::handle) {
    binder.environment.fail(Problem::type_mismatch, span, "a handle is never null",
                            "an absent handle is `none`");
    return false;
  }
  for (Pipeline* input : inputs) {
    Expr& value = input->outputs[column].value;
    widen_all(binder, {&value, 1}, *type);
    value = cast_exactly(std::move(value), type->with_null(nullable));
  }
  return true;
}

void name_output(Binder& binder, Output& output, const syntax::Name& name) {
  output.name = name.text;
  if (const auto* read = std::get_if<VariableRead>(&output.value.node))
    binder.routine.symbols.variables[read->variable].definition = name.span;
}

bool is_pipeline(const Binder& binder, const syntax::Source& source) {
  const auto* name = std::get_if<syntax::Name>(&source.origin);
  if (name == nullptr || source.arguments)
    return source.arguments || std::holds_alternative<syntax::Steps>(source.origin);
  const Entity* routine = binder.environment.find(name->text) == nullptr && !source.is_removed
                              ? binder.environment.find_routine(name->text)
                              : nullptr;
  return routine != nullptr && routine->kind == Entity::Kind::query && parameters_of(*routine).empty();
}

std::optional<Pipeline> expand_query(Binder& binder, const syntax::Source& source) {
  Environment& environment = binder.environment;
  const auto& name = std::get<syntax::Name>(source.origin);
  const Entity* query = environment.find_routine(name.text);
  if (query == nullptr || (query->kind != Entity::Kind::query && query->kind != Entity::Kind::broken)) {
    return environment.fail(Problem::unknown_routine, name.span,
                            concat("there is no query ", quote(name.text)),
                            environment.suggest(name.text, {Entity::Kind::query})
                                .help("only a query takes arguments as a source"));
  }
  if (!environment.require(*query, name.span)) return std::nullopt;
  const syntax::Items none;
  const auto values =
      match_arguments(environment, *query, source.arguments ? *source.arguments : none, name.span);
  if (!values) return std::nullopt;
  std::vector<Argument> arguments;
  std::vector<Definition> computed;
  for (std::size_t i = 0; i < values->size(); ++i) {
    Bound value = binder.bind_as(*(*values)[i], query->parameters[i].type);
    if (!value) return std::nullopt;
    if (!is_cheap(*value)) {
      const VariableId variable = binder.add_variable(parameters_of(*query)[i].name.text, value->type);
      computed.push_back({variable, std::exchange(*value, binder.read(variable, name.span))});
    }
    arguments.push_back({{.value = std::move(value)}});
  }
  const Expansion inside(binder, *query, name.span);
  declare_arguments(binder, *query, std::move(arguments));
  std::optional<Pipeline> rows =
      bind_pipeline(binder, query->declaration->as<syntax::Query>()->steps, name.span, Outputs::all);
  if (rows) rows->arguments = std::move(computed);
  return rows;
}

std::optional<NestedSource> make_set_source(Binder& binder, Pipeline first,
                                            std::vector<std::pair<SetOperand, Pipeline>> operands,
                                            Span span) {
  std::vector<Pipeline*> inputs = {&first};
  for (auto& [operand, pipeline] : operands) {
    if (pipeline.outputs.size() != first.outputs.size()) {
      return binder.environment.fail(Problem::subquery_columns, span,
                                     concat("the sides of this set operation give ", first.outputs.size(),
                                            " and ", pipeline.outputs.size(), " columns"),
                                     "they are matched by position");
    }
    inputs.push_back(&pipeline);
  }
  NestedSource nested;
  for (std::size_t column = 0; column < first.outputs.size(); ++column) {
    if (!unify_column(binder, inputs, column, span)) return std::nullopt;
    nested.variables.push_back(binder.add_variable(first.outputs[column], first.outputs[column].value.type));
  }
  nested.pipeline = std::make_shared<const Pipeline>(std::move(first));
  for (auto& [operand, pipeline] : operands) {
    nested.operands.push_back(
        {operand.operation, operand.all, std::make_shared<const Pipeline>(std::move(pipeline))});
  }
  return nested;
}

std::optional<Source> bind_source(Binder& binder, const syntax::Source& source, bool may_miss,
                                  bool may_read_beside) {
  if (source.is_join_group) return bind_join_group(binder, source, may_miss);
  const Seal* seal = may_read_beside ? nullptr : &kKeptAlone;
  const auto* name = std::get_if<syntax::Name>(&source.origin);
  if (name != nullptr && (binder.environment.is_sql ? !source.arguments : !is_pipeline(binder, source)))
    return bind_named(binder, source, *name, may_miss);
  if (source.including_disabled)
    binder.environment.fail(Problem::misplaced_option, source.span,
                            "only an ephemeral table has disabled rows");
  if (const auto* count = std::get_if<syntax::Expr>(&source.origin))
    return (source.is_items ? bind_items : bind_generate)(binder, source, *count, seal);
  return declare_nested(binder, source, name != nullptr ? source.alias.value_or(*name) : source.alias,
                        bind_nested(binder, source, seal), may_miss);
}

AliasId add_alias(Binder& binder, std::string name, TableIndex table, bool including_disabled) {
  binder.routine.symbols.aliases.push_back({std::move(name), table, including_disabled});
  binder.row_states.emplace_back();
  return static_cast<AliasId>(binder.routine.symbols.aliases.size() - 1);
}

AliasId declare_alias(Binder& binder, const syntax::Name& name, TableIndex table, bool including_disabled) {
  const AliasId alias = add_alias(binder, name.text, table, including_disabled);
  declare_row(binder, name, alias, Columns::bare);
  return alias;
}

void declare_row(Binder& binder, const syntax::Name& name, AliasId alias, Columns naming) {
  binder.scope->add(Row{.name = name.text, .alias = alias, .definition = name.span});
  binder.mention(name.span, binder.scope->rows().back());
  const TableIndex table = binder.routine.symbols.aliases[alias].table;
  const TableInfo& info = binder.environment.table(table);
  const std::vector<ColumnInfo>& columns = info.columns;
  for (ColumnIndex column = 0; column < columns.size(); ++column) {
    Field field{.name = columns[column].name, .qualifier = name.text, .is_column = true};
    field.needs_qualifier = naming == Columns::qualified;
    field.is_implicit = info.backing == Backing::view && column == info.id_column;
    if (!binder.environment.is_broken(table, column))
      field.value = Expr{ColumnRead{alias, column}, columns[column].type, {}, name.span};
    binder.scope->add(std::move(field));
  }
}

Bound bind_join_key(Binder& binder, const syntax::Join& join) {
  Environment& environment = binder.environment;
  const auto* name = std::get_if<syntax::Name>(&join.source.origin);
  if (name == nullptr || join.source.is_removed || is_pipeline(binder, join.source))
    return environment.fail(Problem::invalid_join, join.source.span,
                            "only a table can be joined by a handle or an id");
  const Entity* entity = environment.find(name->text);
  if (entity == nullptr || entity->kind != Entity::Kind::table || !environment.require(*entity, name->span))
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
    binder.environment.fail(Problem::invalid_join, join.source.span,
                            concat(join.source.is_items ? "`items`" : "`generate`", " cannot be left-joined"),
                            "put it in a pipeline of its own, as in `left join (from ...) x`");
  }
}

}  // namespace tidepool::sql
