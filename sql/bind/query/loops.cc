// A step may give wider types than it was given, so it is bound again until they settle.
#include "sql/bind/query/loops.h"

#include "sql/bind/query/pipeline.h"
#include "sql/bind/query/sources.h"

namespace tidepool::sql {
namespace {

// A step takes one row at a time, so it could not do what these do with a set of them.
bool check_row_by_row(Environment& environment, const Pipeline& step, Span span) {
  for (const Stage& stage : step.stages) {
    const auto* join = std::get_if<Join>(&stage);
    const auto* distinct = std::get_if<Aggregate>(&stage);
    if (std::holds_alternative<Filter>(stage) || std::holds_alternative<Derive>(stage) ||
        (join != nullptr && !join->right) || (distinct != nullptr && distinct->calls.empty()))
      continue;
    environment.fail(Problem::misplaced_step, span,
                     "a recursive step cannot aggregate, sort, take or have a right join",
                     "do that after the recursion, or in a pipeline that the step joins");
    return false;
  }
  return true;
}

}  // namespace

std::optional<NestedSource> make_loop_source(Binder& binder, Pipeline seed, std::size_t steps,
                                             bool keeps_repeats, const BindStep& bind_step, Span span) {
  while (binder.count_step(span)) {
    NestedSource nested;
    for (const Output& output : seed.outputs)
      nested.variables.push_back(binder.add_variable(output, output.value.type));
    std::vector<Pipeline> bound;
    for (std::size_t position = 0; position < steps; ++position) {
      std::optional<Pipeline> step = bind_step(position, nested.variables);
      if (!step || !check_row_by_row(binder.environment, *step, span)) return std::nullopt;
      if (step->outputs.size() != seed.outputs.size()) {
        return binder.environment.fail(
            Problem::subquery_columns, span,
            concat("this recursion starts with ", count_of(seed.outputs.size(), "column"),
                   ", but its step gives ", step->outputs.size()),
            "end the step with a `select` of the same columns, which are matched by position");
      }
      bound.push_back(*std::move(step));
    }
    std::vector<Pipeline*> inputs = {&seed};
    for (Pipeline& step : bound) inputs.push_back(&step);
    bool is_settled = true;
    for (std::size_t column = 0; column < seed.outputs.size(); ++column) {
      if (!unify_column(binder, inputs, column, span)) return std::nullopt;
      is_settled &=
          seed.outputs[column].value.type == binder.routine.symbols.variables[nested.variables[column]].type;
    }
    if (!is_settled) continue;
    nested.pipeline = std::make_shared<const Pipeline>(std::move(seed));
    for (Pipeline& step : bound)
      nested.operands.push_back(
          {SetOperator::loop, keeps_repeats, std::make_shared<const Pipeline>(std::move(step))});
    return nested;
  }
  return std::nullopt;
}

Source declare_newest_row(Binder& binder, const syntax::Name& alias, std::span<const VariableId> newest,
                          Span span) {
  const std::string& name = alias.text;
  if (!name.empty()) binder.scope->add(Row{.name = name, .definition = alias.span});
  for (const VariableId variable : newest)
    binder.scope->add(Field{binder.routine.symbols.variables[variable].name, name,
                            binder.read(variable, span), !name.empty()});
  return GenerateSource{make_integer({false, 1}, kLong, span), binder.add_variable("newest", kInt)};
}

void PipelineBinder::bind_stage(const syntax::Loop& loop, const syntax::Step& step) {
  if (!group_keys_.empty()) return bind_stage(syntax::Combine(), step);
  const Environment::Nested nested(environment_, step.span);
  bind_outputs(step.span);
  replace_scope({});
  const auto bind_step = [&](std::size_t /*position*/, std::span<const VariableId> newest) {
    PipelineBinder stages(binder_);
    stages.pipeline_.source = declare_newest_row(binder_, {}, newest, step.span);
    stages.stages_seen_ = stages.sources_ = 1;
    stages.bind_stages(loop.body);
    stages.bind_outputs(step.span);
    return stages.take();
  };
  std::optional<Pipeline> seed = take();
  restart_from(seed && nested ? make_loop_source(binder_, *std::move(seed), 1, false, bind_step, step.span)
                              : std::nullopt,
               step.span);
}

}  // namespace tidepool::sql
