// The aggregate functions and their types.
#include "sql/bind/expression/aggregates.h"

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/sql/functions.h"

namespace tidepool::sql {
namespace {

constexpr AggregateInfo kAggregates[] = {
    {"count", AggregateFunction::count}, {"count_distinct", AggregateFunction::count_distinct},
    {"sum", AggregateFunction::sum},     {"avg", AggregateFunction::avg},
    {"min", AggregateFunction::min},     {"max", AggregateFunction::max},
    {"list", AggregateFunction::list},
};

constexpr AggregateInfo kTotal{"total", AggregateFunction::sum};
constexpr AggregateInfo kGroupConcat{"group_concat", AggregateFunction::concatenate};

// What `group_concat` puts between values. It is the same for every row, and may be copied.
Bound bind_separator(Binder& binder, const syntax::Expr& call) {
  if (call.operands.size() == 1) return Expr{Literal{std::string(",")}, kString, {}, call.span};
  Environment& environment = binder.environment;
  const syntax::Expr& written = call.operands[1];
  if (call.as<syntax::Call>()->distinct)
    return environment.fail(Problem::wrong_arguments, written.span,
                            "with DISTINCT, `group_concat` takes no separator", "`replace` its commas");
  Bound separator = binder.bind_as(written, kString);
  if (!separator || written.as<syntax::Parameter>() || std::holds_alternative<Literal>(separator->node))
    return separator;
  return environment.refuse(written.span, "separators that are computed", "write text or a parameter");
}

Type sum_type(const Type& type) {
  if (type.is_float()) return kDouble;
  return type.kind == TypeKind::fixed32 ? Type{.kind = TypeKind::fixed64}
                                        : promoted(type, Arithmetic::checked);
}

// The argument at the type in which the function computes.
Bound prepare_argument(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call,
                       Expr argument) {
  const bool adds =
      aggregate.function == AggregateFunction::sum || aggregate.function == AggregateFunction::avg;
  if (adds && binder.environment.is_sql && argument.type.kind == TypeKind::boolean)
    argument = cast_value(std::move(argument), kLong);
  const Type type = argument.type;
  const std::string user = quote(aggregate.name);
  switch (&aggregate == &kTotal ? AggregateFunction::avg : aggregate.function) {
    case AggregateFunction::concatenate: {
      argument = sql_text_of(std::move(argument));
      if (!argument.type.is_text()) return refuse_operand(binder, user, argument, "text or numbers");
      Bound separator = bind_separator(binder, call);
      if (!separator) return std::nullopt;
      return make_operation(Operation::concatenate, kString,
                            operands_of(*std::move(separator), std::move(argument)), call.span);
    }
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

bool check_aggregate_arguments(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call) {
  return check_argument_count(binder.environment, call,
                              aggregate.function == AggregateFunction::count ? 0 : 1,
                              &aggregate == &kGroupConcat ? 2 : 1);
}

std::optional<AggregateCall> call_of(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call,
                                     Bound argument) {
  AggregateCall bound{.function = aggregate.function, .distinct = call.as<syntax::Call>()->distinct};
  if (argument && !(bound.argument = prepare_argument(binder, aggregate, call, *std::move(argument))))
    return std::nullopt;
  const bool counts = aggregate.function == AggregateFunction::count ||
                      aggregate.function == AggregateFunction::count_distinct;
  const Type type = counts ? kLong
                    : aggregate.function == AggregateFunction::list
                        ? Type::list_of(bound.argument->type.without_null())
                        : bound.argument->type.with_null();
  bound.variable = binder.add_variable(std::string(aggregate.name), type);
  return bound;
}

// A struct's fields are aggregated one by one, and keep their types. `path` leads to one of them. The
// argument is bound for each, so that no name in it is defined twice.
Bound aggregate_part(Binder& binder, Aggregation& aggregation, const AggregateInfo& aggregate,
                     const syntax::Expr& call, std::vector<std::uint32_t> path) {
  Environment& environment = binder.environment;
  const Override no_windows(binder.windows, nullptr);
  if (!check_aggregate_arguments(binder, aggregate, call) ||
      !environment.spend(path.empty() ? 0 : call.span.end - call.span.begin, call.span))
    return std::nullopt;
  Bound argument = call.operands.empty() ? std::nullopt : binder.bind(call.operands[0]);
  if (!argument && !call.operands.empty()) return std::nullopt;
  for (const std::uint32_t field : path) {
    const Type type = nullable_if(argument->type.nullable,
                                  environment.catalog.structs[argument->type.target].fields[field].type);
    argument = Expr{FieldRead{field}, type, operands_of(*std::move(argument)), call.span};
  }
  const bool computes = &aggregate != &kTotal && aggregate.function >= AggregateFunction::sum &&
                        aggregate.function <= AggregateFunction::max;
  if (!computes || argument->type.kind != TypeKind::structure) {
    std::optional<AggregateCall> bound = call_of(binder, aggregate, call, std::move(argument));
    if (!bound) return std::nullopt;
    aggregation.calls.push_back(*std::move(bound));
    return finish_call(binder, aggregate, call, binder.read(aggregation.calls.back().variable, call.span));
  }
  Expr whole{Compose{}, argument->type.without_null(), {}, call.span};
  const std::size_t first = aggregation.calls.size();
  path.push_back(0);
  for (const StructInfo::Field& field : environment.catalog.structs[whole.type.target].fields) {
    Bound part = aggregate_part(binder, aggregation, aggregate, call, path);
    if (!part) return std::nullopt;
    const bool is_checked = binder.arithmetic() == Arithmetic::checked && part->type.is_integer();
    whole.operands.push_back(cast_exactly(*std::move(part), field.type, is_checked));
    ++path.back();
  }
  if (path.size() > 1) return whole;
  const Type type = whole.type.with_null();
  return Expr{Operation::conditional, type,
              operands_of(make_null_test(binder.read(aggregation.calls[first].variable, call.span)),
                          Expr{Literal{}, type, {}, call.span}, cast_exactly(std::move(whole), type)),
              call.span};
}

}  // namespace

Bound finish_call(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call, Expr value) {
  const Span span = call.span;
  if (&aggregate == &kTotal)
    return Expr{Operation::coalesce, kDouble,
                operands_of(std::move(value), Expr{Literal{0.0}, kDouble, {}, span}), span};
  if (&aggregate != &kGroupConcat) return value;
  // Each value has a separator before it.
  Bound separator = bind_separator(binder, call);
  if (!separator) return std::nullopt;
  Expr length =
      cast_value(make_operation(Operation::length, kInt, operands_of(*std::move(separator)), span), kLong);
  return make_operation(
      Operation::substring, kString,
      operands_of(std::move(value),
                  make_operation(Operation::add, kLong,
                                 operands_of(std::move(length), make_integer({false, 1}, kLong, span)), span),
                  make_integer({false, INT64_MAX}, kLong, span)),
      span);
}

std::span<const AggregateInfo> all_aggregates() { return kAggregates; }

const AggregateInfo* find_aggregate(std::string_view name) {
  for (const AggregateInfo& aggregate : kAggregates) {
    if (aggregate.name == name) return &aggregate;
  }
  return nullptr;
}

const AggregateInfo* find_aggregate(const Environment& environment, std::string_view name) {
  if (!has_sql_function(environment, name)) return find_aggregate(name);
  return name == kTotal.name ? &kTotal : name == kGroupConcat.name ? &kGroupConcat : find_aggregate(name);
}

Bound bind_aggregate_call(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call) {
  Aggregation* aggregation = binder.aggregation;
  if (aggregation == nullptr) {
    return binder.environment.fail(
        Problem::misplaced_function, call.span,
        concat("the aggregate ", quote(aggregate.name), " cannot be used here"),
        binder.environment.is_sql
            ? "it belongs in the columns, HAVING or ORDER BY, and not inside another aggregate"
            : "it belongs in an `aggregate { ... }` stage, and not inside another aggregate");
  }
  const Override inside(binder.scope, aggregation->input);
  const Override no_aggregates(binder.aggregation, nullptr);
  return aggregate_part(binder, *aggregation, aggregate, call, {});
}

std::optional<AggregateCall> make_aggregate_call(Binder& binder, const AggregateInfo& aggregate,
                                                 const syntax::Expr& call) {
  if (!check_aggregate_arguments(binder, aggregate, call)) return std::nullopt;
  const Override no_windows(binder.windows, nullptr);
  Bound argument = call.operands.empty() ? std::nullopt : binder.bind(call.operands[0]);
  if (!argument && !call.operands.empty()) return std::nullopt;
  return call_of(binder, aggregate, call, std::move(argument));
}

}  // namespace tidepool::sql
