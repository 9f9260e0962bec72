// What set operations, and right and full joins, do to the names of a pipeline.
#include "sql/bind/query/pipeline.h"
#include "sql/bind/query/sources.h"

namespace tidepool::sql {

void PipelineBinder::bind_stage(const syntax::Combine&, const syntax::Step& step) {
  environment_.fail(Problem::misplaced_step, step.keyword.span,
                    concat(quote(step.keyword.text), " cannot stand in a group"),
                    "move it after the closing parenthesis");
}

void PipelineBinder::bind_set_operations(std::span<const syntax::Step> steps) {
  const Span span = steps.front().span;
  bind_outputs(span);
  replace_scope({});
  std::vector<std::pair<SetOperand, Pipeline>> operands;
  for (const syntax::Step& step : steps) {
    const syntax::Combine& combine = *step.as<syntax::Combine>();
    std::optional<Pipeline> operand = bind_pipeline(binder_, combine.operand, step.span, Outputs::all);
    if (succeeded(operand))
      operands.emplace_back(SetOperand{combine.operation, combine.all}, *std::move(operand));
  }
  std::optional<Pipeline> first = take();
  restart_from(first ? make_set_source(binder_, *std::move(first), std::move(operands), span) : std::nullopt,
               span);
}

void PipelineBinder::restart_from(std::optional<NestedSource> source, Span span) {
  pipeline_ = {};
  if (!succeeded(source)) return scope_.add(Row{.is_broken = true});
  for (const VariableId variable : source->variables) {
    scope_.add(Field{.name = binder_.routine.symbols.variables[variable].name,
                     .value = binder_.read(variable, span)});
  }
  pipeline_.source = *std::move(source);
}

std::vector<Definition> PipelineBinder::allow_missing(std::size_t fields, std::size_t rows, Span span) {
  order_.clear();
  for (std::size_t i = 0; i < rows; ++i) {
    if (const std::optional<AliasId> alias = scope_.rows()[i].alias)
      binder_.row_states[*alias].presence = RowState::Presence::may_miss;
  }
  std::vector<Definition> copies;
  for (std::size_t i = 0; i < fields; ++i) {
    const Field& field = scope_.fields()[i];
    if (!field.value || (field.is_column && std::holds_alternative<ColumnRead>(field.value->node))) continue;
    const Type type = nullable_if(true, field.value->type);
    copies.push_back({binder_.add_variable(field.name, type), cast_exactly(*field.value, type)});
    scope_.replace_value(i, binder_.read(copies.back().variable, span));
  }
  failed_ |= !environment_.spend(copies.size(), span);
  return copies;
}

}  // namespace tidepool::sql
