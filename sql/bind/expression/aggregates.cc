// The aggregate functions and their types.
#include "sql/bind/expression/aggregates.h"

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/schema/types.h"

namespace tidepool::sql {
namespace {

constexpr AggregateInfo kAggregates[] = {
    {"count", AggregateFunction::count}, {"count_distinct", AggregateFunction::count_distinct},
    {"sum", AggregateFunction::sum},     {"avg", AggregateFunction::avg},
    {"min", AggregateFunction::min},     {"max", AggregateFunction::max},
    {"list", AggregateFunction::list},
};

Type sum_type(const Type& type) {
  if (type.is_float()) return kDouble;
  return type.kind == TypeKind::fixed32 ? Type{.kind = TypeKind::fixed64}
                                        : promoted(type, Arithmetic::checked);
}

// The argument at the type in which the function computes.
Bound prepare_argument(Binder& binder, const AggregateInfo& aggregate, Expr argument) {
  const bool adds =
      aggregate.function == AggregateFunction::sum || aggregate.function == AggregateFunction::avg;
  if (adds && binder.environment.in_sql() && argument.type.kind == TypeKind::boolean)
    argument = cast_value(std::move(argument), kLong);
  const Type type = argument.type;
  const std::string user = quote(aggregate.name);
  switch (aggregate.function) {
    case AggregateFunction::sum:
      if (!type.is_number() && type.kind != TypeKind::timespan)
        return refuse_operand(binder, user, argument, "numbers or timespans");
      return cast_value(std::move(argument), sum_type(type));
    case AggregateFunction::avg:
      if (!type.is_number()) return refuse_operand(binder, user, argument, "numbers");
      return cast_value(std::move(argument), kDouble);
    case AggregateFunction::min:
    case AggregateFunction::max:
      if (!is_ordered(type)) return refuse_operand(binder, user, argument, "values that have an order");
      return argument;
    case AggregateFunction::list:
      if (!check_fixed_size(binder.environment, type.without_null(), "a list", argument.span))
        return std::nullopt;
      return argument;
    default: return argument;
  }
}

}  // namespace

std::span<const AggregateInfo> all_aggregates() { return kAggregates; }

const AggregateInfo* find_aggregate(std::string_view name) {
  for (const AggregateInfo& aggregate : kAggregates) {
    if (aggregate.name == name) return &aggregate;
  }
  return nullptr;
}

Bound bind_aggregate_call(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call) {
  Aggregation* aggregation = binder.aggregation;
  if (aggregation == nullptr) {
    return binder.environment.fail(
        Problem::misplaced_function, call.span,
        concat("the aggregate ", quote(aggregate.name), " cannot be used here"),
        binder.environment.in_sql()
            ? "it belongs in the columns, HAVING or ORDER BY, and not inside another aggregate"
            : "it belongs in an `aggregate { ... }` stage, and not inside another aggregate");
  }
  const Override inside(binder.scope, aggregation->input);
  const Override no_aggregates(binder.aggregation, nullptr);
  std::optional<AggregateCall> bound = make_aggregate_call(binder, aggregate, call);
  if (!bound) return std::nullopt;
  aggregation->calls.push_back(*std::move(bound));
  return binder.read(aggregation->calls.back().variable, call.span);
}

std::optional<AggregateCall> make_aggregate_call(Binder& binder, const AggregateInfo& aggregate,
                                                 const syntax::Expr& call) {
  if (!check_argument_count(binder.environment, call, aggregate.function == AggregateFunction::count ? 0 : 1,
                            1))
    return std::nullopt;
  AggregateCall bound{.function = aggregate.function, .distinct = call.as<syntax::Call>()->distinct};
  if (!call.operands.empty()) {
    const Override no_windows(binder.windows, nullptr);
    if (Bound argument = binder.bind(call.operands[0]))
      bound.argument = prepare_argument(binder, aggregate, *std::move(argument));
    if (!bound.argument) return std::nullopt;
  }
  const bool counts = aggregate.function == AggregateFunction::count ||
                      aggregate.function == AggregateFunction::count_distinct;
  const Type type = counts ? kLong
                    : aggregate.function == AggregateFunction::list
                        ? Type::list_of(bound.argument->type.without_null())
                        : bound.argument->type.with_null();
  bound.variable = binder.add_variable(std::string(aggregate.name), type);
  return bound;
}

}  // namespace tidepool::sql
