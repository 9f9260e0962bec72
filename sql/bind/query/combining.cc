// What set operations, and right and full joins, do to the names of a pipeline.
#include "sql/bind/query/pipeline.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/sql/terms.h"
#include "src/base/strings.h"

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

Bound PipelineBinder::bind_shared_columns(const syntax::Join& join, std::size_t first, Span span,
                                          SharedColumns& shared) {
  const std::span<const Field> fields = scope_.fields();
  const auto find = [](std::span<const Field> side, const std::string& name) {
    const auto found = std::ranges::find_if(side, [&](const Field& field) {
      return !field.needs_qualifier && !field.is_implicit && equal_ignoring_case(field.name, name);
    });
    return found != side.end() ? &*found : nullptr;
  };
  std::vector<syntax::Name> names = join.shared_columns;
  for (const Field& field : join.is_natural ? fields.subspan(first) : fields.first(0)) {
    if (!field.is_implicit && find(fields.first(first), field.name) != nullptr)
      names.push_back({field.name, span});
  }
  std::vector<Expr> tests;
  for (const syntax::Name& name : names) {
    const Field* const left = find(fields.first(first), name.text);
    const Field* const right = find(fields.subspan(first), name.text);
    if (left == nullptr || right == nullptr) {
      return environment_.fail(Problem::unknown_member, name.span,
                               concat("the ", left == nullptr ? "left" : "right",
                                      " side of this join has no column ", quote(name.text)));
    }
    Bound test = binder_.bind_predicate(
        {Operation::equal, {read_qualified(*left, name.span), read_qualified(*right, name.span)}, name.span});
    if (!succeeded(test)) return std::nullopt;
    tests.push_back(*std::move(test));
    shared.emplace(left - fields.data(), right - fields.data());
  }
  for (const auto& [left, right] : shared) scope_.require_qualifier(right);
  return all_of(std::move(tests));
}

void PipelineBinder::merge_shared_columns(const syntax::Join& join, const SharedColumns& shared, Span span) {
  Derive merged;
  std::vector<std::pair<std::size_t, Field>> fields;
  for (const auto& [left, right] : shared) {
    const syntax::Expr kept = read_qualified(scope_.fields()[right], span);
    Bound value = binder_.bind(
        join.left
            ? syntax::Expr{Operation::coalesce, {read_qualified(scope_.fields()[left], span), kept}, span}
            : kept);
    if (!succeeded(value)) return;
    const std::string& name = scope_.fields()[left].name;
    const VariableId variable = binder_.add_variable(name, value->type, binder_.definition_of(*value));
    merged.definitions.push_back({variable, *std::move(value)});
    fields.emplace_back(left + fields.size(),
                        Field{name, concat("join ", span.begin), binder_.read(variable, span), true});
  }
  for (auto& [left, field] : fields) scope_.merge_into(left, std::move(field));
  pipeline_.stages.emplace_back(std::move(merged));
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
    copies.push_back({binder_.add_variable(field.name, type, binder_.definition_of(*field.value)),
                      cast_exactly(*field.value, type)});
    scope_.replace_value(i, binder_.read(copies.back().variable, span));
  }
  failed_ |= !environment_.spend(copies.size(), span);
  return copies;
}

}  // namespace tidepool::sql
