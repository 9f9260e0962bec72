// Records and joined pipelines. Each output becomes a variable, which the row's name qualifies.
#include "sql/bind/system/sub_pipelines.h"

#include <algorithm>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/pipeline.h"
#include "sql/bind/query/sources.h"

namespace tidepool::sql {
namespace {

// An output with no name is the engine's own.
std::vector<VariableId> declare_outputs(Binder& binder, const syntax::Name& row, const Pipeline& pipeline,
                                        bool may_miss, bool needs_qualifier) {
  std::vector<VariableId> variables;
  for (const Output& output : pipeline.outputs) {
    const Type type = nullable_if(may_miss, output.value.type);
    variables.push_back(binder.add_variable(output.name.empty() ? row.text : output.name, type,
                                            binder.definition_of(output.value)));
    if (output.name.empty()) continue;
    binder.scope->add(Field{.name = output.name,
                            .qualifier = row.text,
                            .value = binder.read(variables.back(), row.span),
                            .is_column = !needs_qualifier,
                            .needs_qualifier = needs_qualifier,
                            .is_null_if_missed = type != output.value.type});
  }
  return variables;
}

// The table that the stages so far started from, if each of their rows still has one of its rows.
std::optional<AliasId> leading_row(const Binder& binder) {
  const Scope& scope = *binder.scope;
  const Row* row = scope.rows().empty() ? nullptr : &scope.rows().front();
  if (row == nullptr || !row->alias || scope.find_row(row->name, false) != row) return std::nullopt;
  const TableInfo& table = binder.environment.table(binder.routine.symbols.aliases[*row->alias].table);
  const bool is_there = binder.row_states[*row->alias].presence == RowState::Presence::found;
  return table.id_column && is_there ? row->alias : std::nullopt;
}

// The values beside a leading row that have a name to themselves, and last its id.
std::vector<Output> outputs_beside(Binder& binder, AliasId leader, Span span) {
  const Alias alias = binder.routine.symbols.aliases[leader];
  const TableInfo& table = binder.environment.table(alias.table);
  std::vector<Output> outputs;
  for (const Field* field : binder.scope->visible_fields()) {
    if ((field->is_column && field->qualifier == alias.name) ||
        binder.scope->find({}, field->name, false) != std::vector{field})
      continue;
    if (Bound value = read_field(binder, *field, span)) outputs.push_back({field->name, *std::move(value)});
  }
  outputs.push_back(
      {"", {ColumnRead{leader, *table.id_column}, table.columns[*table.id_column].type, {}, span}});
  return outputs;
}

struct JoinedRows {
  std::optional<Pipeline> pipeline;
  std::optional<AliasId> leader;
};

// The last output has no name, and is never null.
JoinedRows bind_joined_rows(Binder& binder, const syntax::Source& source) {
  const Span span = source.span;
  const Environment::Nested nested(binder.environment, span);
  if (!nested) return {};
  const Output marker{"", {Literal{true}, kBool, {}, span}};
  if (std::holds_alternative<syntax::Name>(source.origin)) {
    std::optional<Pipeline> rows = expand_query(binder, source);
    if (rows) rows->outputs.push_back(marker);
    return {std::move(rows)};
  }
  const auto& steps = std::get<syntax::Steps>(source.origin);
  if (steps.empty()) return {bind_pipeline(binder, steps, span, Outputs::all)};
  PipelineBinder stages(binder);
  stages.bind_stages(steps);
  const std::optional<AliasId> leader = leading_row(binder);
  if (!leader) stages.bind_outputs(span);
  const std::vector<Output> more = leader ? outputs_beside(binder, *leader, span) : std::vector{marker};
  std::optional<Pipeline> pipeline = stages.take();
  if (pipeline) pipeline->outputs.insert(pipeline->outputs.end(), more.begin(), more.end());
  return {std::move(pipeline), leader};
}

void check_pipeline_join(Environment& environment, const syntax::Join& join, bool keeps_misses, Span span) {
  using Method = syntax::Join::Method;
  if (join.method != Method::plain && join.method != Method::scan) {
    environment.fail(Problem::invalid_join, span, "the planner chooses how a pipeline finds its rows",
                     "put the test in a `filter` inside the pipeline");
  } else if (join.condition && keeps_misses) {
    environment.fail(Problem::invalid_join, join.condition->span,
                     "a pipeline that may miss takes no predicate",
                     "put the test in a `filter` inside the pipeline");
  }
  if (join.source.including_disabled) {
    environment.fail(Problem::misplaced_option, join.source.span, "only an ephemeral table has disabled rows",
                     "put `including disabled` after the table inside the pipeline");
  }
}

}  // namespace

BoundClause bind_record(Binder& binder, const syntax::Name& name, const syntax::Expr& pipeline) {
  std::optional<Pipeline> bound =
      bind_pipeline(binder, *pipeline.as<syntax::Subquery>()->steps, pipeline.span, Outputs::all);
  if (!bound) {
    declare_value(binder, name, std::nullopt);
    return std::nullopt;
  }
  if (!check_fresh(binder, name)) return std::nullopt;
  binder.scope->add(Row{.name = name.text, .definition = name.span});
  const std::vector<VariableId> variables =
      declare_outputs(binder, name, *bound, !gives_one_row(*bound), true);
  if (variables.size() == 1)
    binder.scope->add(
        Field{.name = name.text, .value = binder.read(variables[0], name.span), .definition = name.span});
  const Subquery first{Subquery::Kind::record, std::make_shared<const Pipeline>(*std::move(bound)),
                       variables};
  return Derive{{{binder.add_variable(name.text, kBool), {first, kBool, {}, pipeline.span}}}};
}

std::vector<Clause> bind_pipeline_join(Binder& binder, const syntax::Join& join, bool keeps_misses,
                                       Span span) {
  check_pipeline_join(binder.environment, join, keeps_misses, span);
  const syntax::Name name = join.source.alias.value_or(syntax::Name{"", span});
  JoinedRows rows = bind_joined_rows(binder, join.source);
  if (!rows.pipeline || (join.source.alias && !check_fresh(binder, name))) {
    binder.scope->add(Row{.name = name.text, .is_broken = true});
    return {};
  }
  const std::vector<VariableId> variables =
      declare_outputs(binder, name, *rows.pipeline, keeps_misses, rows.leader && join.source.alias);
  const Expr marker = binder.read(variables.back(), span);
  const NestedSource source{std::make_shared<const Pipeline>(*std::move(rows.pipeline)), variables};
  std::vector<Clause> clauses = {
      {SystemJoin{.source = source, .keeps_misses = keeps_misses, .span = span}, span}};
  if (rows.leader) {
    const Alias inner = binder.routine.symbols.aliases[*rows.leader];
    const AliasId alias = declare_alias(binder, name, inner.table, inner.including_disabled);
    binder.row_states[alias] = {
        .presence = keeps_misses ? RowState::Presence::may_miss : RowState::Presence::found,
        .is_joined = true};
    clauses.push_back({SystemJoin{.method = SystemJoin::Method::id,
                                  .source = TableSource{alias},
                                  .keeps_misses = keeps_misses,
                                  .key = cast_value(marker, kLong),
                                  .span = span,
                                  .finds_leader = true},
                       span});
  } else {
    binder.scope->add(Row{
        .name = name.text, .marker = keeps_misses ? Bound(marker) : std::nullopt, .definition = name.span});
  }
  if (Bound predicate = join.condition ? binder.bind_predicate(*join.condition) : std::nullopt)
    clauses.push_back({Filter{*std::move(predicate)}, span});
  return clauses;
}

void declare_found(const Binder& binder, std::string_view name, Scope& scope) {
  const Scope* owner = binder.scope;
  while (owner != nullptr && owner->find_row(name, false) == nullptr) owner = owner->outer();
  if (owner == nullptr || owner == &scope) return;
  const auto is_narrowed = [&](const Field& field) {
    return field.qualifier == name && field.is_null_if_missed;
  };
  if (std::none_of(owner->fields().begin(), owner->fields().end(), is_narrowed)) return;
  scope.add(*owner->find_row(name, false));
  for (Field field : owner->fields()) {
    if (field.qualifier != name) continue;
    if (std::exchange(field.is_null_if_missed, false))
      field.value = Expr{Cast{}, field.value->type.without_null(), {*field.value}, field.value->span};
    scope.add(std::move(field));
  }
}

}  // namespace tidepool::sql
