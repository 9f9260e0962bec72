// Expresses SQL's own functions in the operations of the bound tree.
#include "sql/bind/sql/functions.h"

#include <algorithm>
#include <limits>

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/inlining.h"

namespace tidepool::sql {

struct SqlFunction {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  Bound (*bind)(Binder&, const syntax::Expr&, const Hint&);
};

namespace {

Bound make_nullif(Binder& binder, Expr value, Expr unwanted, Span span) {
  if (value.type.kind == TypeKind::handle)
    return refuse_operand(binder, "`nullif`", value, "values that can be null");
  SharedValues shared(binder);
  const Expr subject = shared.share(std::move(value), "subject");
  Bound matches = make_comparison(binder, Operation::equal, operands_of(subject, std::move(unwanted)), span);
  if (!matches) return std::nullopt;
  const Type type = subject.type.with_null();
  return std::move(shared).wrap(Expr{
      Operation::conditional, type,
      operands_of(*std::move(matches), Expr{Literal{}, type, {}, span}, cast_exactly(subject, type)), span});
}

Bound bind_nullif(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  std::optional<std::vector<Expr>> operands = binder.bind_together(call.operands, hint);
  return operands ? make_nullif(binder, std::move((*operands)[0]), std::move((*operands)[1]), call.span)
                  : std::nullopt;
}

// `a IS b`: they are equal, or both null.
Bound bind_is(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  std::optional<std::vector<Expr>> sides = binder.bind_together(call.operands, {});
  if (!sides) return std::nullopt;
  SharedValues shared(binder);
  for (Expr& side : *sides) side = shared.share(std::move(side), "side");
  Bound equal = make_comparison(binder, Operation::equal, *sides, call.span);
  if (equal && equal->type.nullable) {
    Expr both_null =
        make_operation(Operation::logical_and, kBool,
                       operands_of(make_null_test((*sides)[0]), make_null_test((*sides)[1])), call.span);
    equal = Expr{Operation::coalesce, kBool, operands_of(*std::move(equal), std::move(both_null)), call.span};
  }
  return std::move(shared).wrap(std::move(equal));
}

Bound bind_case(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  Bound subject = binder.bind(call.operands[0]);
  if (!subject) return std::nullopt;
  SharedValues shared(binder);
  Scope arms(binder.scope);
  arms.add(Field{.name = std::string(syntax::kCaseSubject),
                 .value = shared.share(*std::move(subject), "subject")});
  const Override inside(binder.scope, &arms);
  return std::move(shared).wrap(binder.bind(call.operands[1], hint));
}

Bound bind_first_present(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  const Environment::Nested nested(binder.environment, call.span, call.operands.size() - 2);
  std::optional<std::vector<Expr>> operands = binder.bind_together(call.operands, hint);
  const std::optional<Type> type =
      operands ? find_common_type(binder, *operands, "`coalesce`", call.span) : std::nullopt;
  if (!type) return std::nullopt;
  widen_all(binder, *operands, *type);
  Expr result = std::move(operands->back());
  for (auto earlier = operands->rbegin() + 1; earlier != operands->rend(); ++earlier) {
    const Type chosen = result.type;
    result = earlier->type.nullable ? Expr{Operation::coalesce, chosen,
                                           operands_of(std::move(*earlier), std::move(result)), call.span}
                                    : std::move(*earlier);
  }
  return result;
}

// `min` or `max` of several values of any type that has an order. It is null if one of them is.
template <Operation kOperation>
Bound bind_extreme(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  const Environment::Nested nested(binder.environment, call.span, 2 * (call.operands.size() - 2));
  std::optional<std::vector<Expr>> operands = binder.bind_together(call.operands, hint);
  std::optional<Type> type =
      operands ? find_common_type(binder, *operands, "`min` or `max`", call.span) : std::nullopt;
  if (!type) return std::nullopt;
  widen_all(binder, *operands, *type);
  for (const Expr& operand : *operands) type->nullable |= operand.type.nullable;
  SharedValues shared(binder);
  Expr best = cast_exactly(std::move(operands->front()), *type);
  for (auto operand = operands->begin() + 1; operand != operands->end(); ++operand) {
    const Expr held = shared.share(std::move(best), "best");
    const Expr rival = shared.share(cast_exactly(std::move(*operand), *type), "rival");
    Bound wins = make_comparison(binder, kOperation, operands_of(rival, held), call.span);
    if (!wins) return std::nullopt;
    wins = make_operation(Operation::logical_or, kBool, operands_of(make_null_test(rival), *std::move(wins)),
                          call.span);
    best = {Operation::conditional, *type, operands_of(*std::move(wins), rival, held), call.span};
  }
  return std::move(shared).wrap(std::move(best));
}

Bound bind_iif(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  return binder.bind({Operation::conditional, call.operands, call.span}, hint);
}

Bound bind_substring(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  Bound text = binder.bind(call.operands[0], kString);
  if (text && !text->type.is_text()) text = refuse_operand(binder, "`substr`", *text, "text");
  const auto bind_number = [&](std::size_t position) -> Bound {
    if (position == call.operands.size())
      return make_integer({false, std::numeric_limits<std::int32_t>::max()}, kLong, call.span);
    Bound number = binder.bind(call.operands[position], kLong);
    return number ? convert_keeping_null(binder, *std::move(number), kLong) : std::nullopt;
  };
  Bound start = bind_number(1);
  Bound count = bind_number(2);
  if (!text || !start || !count) return std::nullopt;
  return make_operation(Operation::substring, kString,
                        operands_of(*std::move(text), *std::move(start), *std::move(count)), call.span);
}

Bound bind_round(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  Bound value = binder.bind(call.operands[0]);
  if (value && !value->type.is_number()) value = refuse_operand(binder, "`round`", *value, "numbers");
  if (!value) return std::nullopt;
  const Type type = value->type.is_scaled() ? value->type : kDouble;
  std::vector<Expr> operands = operands_of(cast_value(*std::move(value), type));
  if (call.operands.size() == 1)
    return make_operation(Operation::round, type, std::move(operands), call.span);
  Bound places = binder.bind_as(call.operands[1], kLong);
  if (!places) return std::nullopt;
  // SQLite takes a negative number of places for none.
  operands.push_back(make_operation(
      Operation::max, kLong, operands_of(*std::move(places), make_integer({}, kLong, call.span)), call.span));
  return make_operation(Operation::round_to, type, std::move(operands), call.span);
}

Bound bind_instr(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  OperationInfo instr = info_of(Operation::index_of);
  instr.name = "instr";
  return bind_built_in(binder, instr, call, hint);
}

Bound bind_ln(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  OperationInfo ln = info_of(Operation::log);
  ln.name = "ln";
  return bind_built_in(binder, ln, call, hint);
}

// Its base is 10 in SQLite and e in a pipeline, so either answer would be wrong for someone.
Bound refuse_log(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  return binder.environment.refuse(call.span, "`log`", "write `ln(x)`, or `ln(x) / ln(10)` for base 10");
}

Bound bind_without_case(Binder& binder, const syntax::Expr& call, const Hint& hint) {
  Bound value = binder.bind(call.operands[0], hint.value_or(kString));
  return value ? Bound(without_case(*std::move(value))) : std::nullopt;
}

Bound refuse_collation(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  return binder.environment.refuse(call.span, "COLLATE in this place",
                                   "put it on one side of a comparison, on a term of ORDER BY, GROUP BY or "
                                   "PARTITION BY, or after DISTINCT");
}

Bound refuse_row_value(Binder& binder, const syntax::Expr& call, const Hint& /*hint*/) {
  return binder.environment.fail(Problem::not_a_value, call.span, "this is a row, where one value is needed",
                                 "a row can be compared with another, or given to `SET (a, b) =`");
}

constexpr SqlFunction kSqlFunctions[] = {
    {syntax::kCollateBinary, 1, 1, refuse_collation},
    {syntax::kCollateNocase, 1, 1, refuse_collation},
    {syntax::kRowValue, 2, kColumns.most, refuse_row_value},
    {syntax::kWithoutCase, 1, 1, bind_without_case},
    {"case", 2, 2, bind_case},
    {"coalesce", 2, kParameters.most, bind_first_present},
    {"ifnull", 2, 2, bind_first_present},
    {"iif", 3, 3, bind_iif},
    {"instr", 2, 2, bind_instr},
    {"is", 2, 2, bind_is},
    {"ln", 1, 1, bind_ln},
    {"log", 1, 2, refuse_log},
    {"max", 2, kParameters.most, bind_extreme<Operation::greater>},
    {"min", 2, kParameters.most, bind_extreme<Operation::less>},
    {"nullif", 2, 2, bind_nullif},
    {"round", 1, 2, bind_round},
    {"substr", 2, 3, bind_substring},
    {"substring", 2, 3, bind_substring},
};

}  // namespace

bool has_sql_function(const Environment& environment, std::string_view name) {
  const Entity* entity = environment.is_sql ? environment.find(name) : nullptr;
  return environment.is_sql && (entity == nullptr || entity->kind != Entity::Kind::function);
}

const SqlFunction* find_sql_function(std::string_view name) {
  for (const SqlFunction& function : kSqlFunctions) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

Bound bind_sql_function(Binder& binder, const SqlFunction& function, const syntax::Expr& call,
                        const Hint& hint) {
  if (!check_argument_count(binder.environment, call, function.least, function.most)) return std::nullopt;
  return function.bind(binder, call, hint);
}

Expr without_case(Expr value) {
  const Span span = value.span;
  return value.type.is_text() ? make_operation(Operation::lower, kString, operands_of(std::move(value)), span)
                              : std::move(value);
}

Expr sql_text_of(Expr value) {
  const Span span = value.span;
  if (value.type.is_float())
    return make_operation(Operation::real_text, kString, operands_of(cast_value(std::move(value), kDouble)),
                          span);
  if (value.type.kind == TypeKind::boolean) value = cast_value(std::move(value), kLong);
  return value.type.is_number() ? text_of(std::move(value)) : std::move(value);
}

Bound bind_sql_shift(Binder& binder, Operation operation, const syntax::Expr& expr) {
  std::vector<Expr> operands;
  for (const syntax::Expr& written : expr.operands) {
    Bound operand = binder.bind(written, kLong);
    if (operand && !operand->type.is_integer() && operand->type.kind != TypeKind::boolean)
      operand = refuse_operand(binder, quote(info_of(operation).name), *operand, "integers");
    if (!operand) return std::nullopt;
    operands.push_back(cast_value(*std::move(operand), kLong));
  }
  SharedValues shared(binder);
  const auto number = [&](std::int64_t n) { return Expr{Literal{n}, kLong, {}, expr.span}; };
  const auto apply = [&](Operation how, Expr a, Expr b) {
    const Type type = a.type.without_null();
    return make_operation(how, type, operands_of(std::move(a), std::move(b)), expr.span);
  };
  // Bits that would leave are cleared first, so this never overflows.
  const auto shift = [&](Operation how, Expr bits, const Expr& places) {
    if (how == Operation::shift_right) return apply(how, std::move(bits), places);
    const Expr count = cast_value(places, kUlong);
    Expr kept = apply(Operation::shift_right, make_integer({false, UINT64_MAX}, kUlong, expr.span), count);
    return cast_value(
        apply(how, apply(Operation::bit_and, cast_value(std::move(bits), kUlong), std::move(kept)), count),
        kLong);
  };
  const std::optional<WholeNumber> known = integer_value(operands[1]);
  if (known && !known->negative && known->magnitude < 64)
    return shift(operation, std::move(operands[0]), operands[1]);
  // Two shifts of up to 32 places can move every bit out. One direction's count is 0.
  const Expr reach = shared.share(
      apply(Operation::min, apply(Operation::max, std::move(operands[1]), number(-64)), number(64)), "reach");
  const auto shift_twice = [&](Operation how, Expr bits, Expr signed_places) {
    const Expr places = shared.share(apply(Operation::max, std::move(signed_places), number(0)), "places");
    const Expr half = apply(Operation::shift_right, places, number(1));
    return shift(how, shift(how, std::move(bits), half), apply(Operation::subtract, places, half));
  };
  Expr forward = shift_twice(operation, std::move(operands[0]), reach);
  Expr result =
      shift_twice(operation == Operation::shift_left ? Operation::shift_right : Operation::shift_left,
                  std::move(forward), apply(Operation::subtract, number(0), reach));
  return std::move(shared).wrap(std::move(result));
}

Bound make_sql_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span) {
  bool drops_fractions = false;
  for (Expr& operand : operands) {
    if (operand.type.is_text()) return refuse_operand(binder, "arithmetic", operand, "numbers");
    const bool truncates = operation == Operation::remainder && operand.type.is_float();
    if (truncates || operand.type.kind == TypeKind::boolean) operand = cast_value(std::move(operand), kLong);
    drops_fractions |= truncates;
  }
  const bool divides = operation == Operation::divide || operation == Operation::remainder;
  if (divides && operands[1].type.is_number() &&
      integer_value(operands[1]).value_or(WholeNumber()).magnitude == 0) {
    Bound divisor =
        make_nullif(binder, std::move(operands[1]), make_integer({}, {.kind = TypeKind::uint8}, span), span);
    if (!divisor) return std::nullopt;
    operands[1] = *std::move(divisor);
  }
  Bound result = make_arithmetic(binder, operation, std::move(operands), span);
  return result && drops_fractions ? cast_value(*std::move(result), kDouble) : std::move(result);
}

}  // namespace tidepool::sql
