// Binds pipelines that stand in an expression.
#include <memory>

#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/query/pipeline.h"
#include "sql/bind/sql/functions.h"

namespace tidepool::sql {
namespace {

Expr make_subquery(Subquery::Kind kind, Pipeline pipeline, Type type, std::vector<Expr> operands, Span span) {
  return {Subquery{kind, std::make_shared<const Pipeline>(std::move(pipeline))}, std::move(type),
          std::move(operands), span};
}

Bound bind_contains(Binder& binder, Pipeline pipeline, const syntax::Expr& expr) {
  Expr& output = pipeline.outputs[0].value;
  if (is_call(expr.operands[0], syntax::kWithoutCase)) output = without_case(std::move(output));
  Bound subject = binder.bind_beside(output.type, expr.operands[0]);
  if (!subject) return std::nullopt;
  std::vector<Expr> sides = operands_of(*std::move(subject), std::move(output));
  const std::optional<Type> type = find_common_type(binder, sides, "`in`", expr.span);
  if (!type) return std::nullopt;
  widen_all(binder, sides, *type);
  const bool nullable = sides[0].type.nullable || sides[1].type.nullable;
  output = std::move(sides[1]);
  return make_subquery(Subquery::Kind::contains, std::move(pipeline), kBool.with_null(nullable),
                       operands_of(std::move(sides[0])), expr.span);
}

}  // namespace

Bound bind_node(Binder& binder, const syntax::Subquery& subquery, const syntax::Expr& expr, const Hint&) {
  Environment& environment = binder.environment;
  if (!reads_tables(binder.context)) {
    return environment.fail(
        Problem::not_constant, expr.span, "a pipeline cannot be used here",
        binder.context == Context::when
            ? "`when` reads only singletons"
            : "constants, defaults and index filters read no tables, nor do the functions that they use");
  }
  const bool is_exists = subquery.kind == Subquery::Kind::exists;
  std::optional<Pipeline> pipeline =
      bind_pipeline(binder, *subquery.steps, expr.span, is_exists ? Outputs::none : Outputs::all);
  if (!pipeline) return std::nullopt;
  if (is_exists) return make_subquery(subquery.kind, *std::move(pipeline), kBool, {}, expr.span);
  if (pipeline->outputs.size() != subquery.columns) {
    return environment.fail(
        Problem::subquery_columns, expr.span,
        concat("this pipeline gives ", count_of(pipeline->outputs.size(), "column"), " where ",
               subquery.columns == 1 ? "one is" : concat(subquery.columns, " are"), " needed"),
        subquery.columns == 1 ? "end it with a `select` of one value" : "");
  }
  pipeline->outputs = {Output(std::move(pipeline->outputs[subquery.column]))};
  if (subquery.kind == Subquery::Kind::contains) return bind_contains(binder, *std::move(pipeline), expr);
  Type type = nullable_if(true, pipeline->outputs[0].value.type);
  return make_subquery(subquery.kind, *std::move(pipeline), std::move(type), {}, expr.span);
}

}  // namespace tidepool::sql
