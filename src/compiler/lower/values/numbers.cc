// Integer, float, fixed-point and decimal arithmetic as loop expressions.
#include "src/compiler/lower/values/numbers.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/text.h"

namespace tidepool::lower {
namespace {

using detail::concat;
using loop::apply;
using loop::compare;
using sql::Operation;

// A signed integer's magnitude is at most two to this power.
int magnitude_bits(const Expr& value) {
  const int own = 8 * static_cast<int>(loop::size_of(value->kind)) - (loop::is_signed(value->kind) ? 1 : 0);
  if (value->kind != Kind::int64) return own;
  const auto bits = [&](std::size_t operand) { return magnitude_bits(value->operands[operand]); };
  switch (value->op) {
    case Op::constant:
      return 64 - std::countl_zero(static_cast<std::int64_t>(value->number) < 0 ? 0 - value->number
                                                                                : value->number);
    case Op::convert: return loop::fits_32_bits(value->operands[0]->kind) ? bits(0) : own;
    case Op::add:
    case Op::subtract: return std::min(own, std::max(bits(0), bits(1)) + 1);
    case Op::multiply: return std::min(own, bits(0) + bits(1));
    default: return own;
  }
}

Expr wide(Expr value) { return loop::convert(std::move(value), Kind::int64); }

std::optional<Op> fixed_op(Operation operation) {
  switch (operation) {
    case Operation::sqrt: return Op::fixed_sqrt;
    case Operation::sin: return Op::fixed_sin;
    case Operation::cos: return Op::fixed_cos;
    case Operation::atan2: return Op::fixed_atan2;
    default: return std::nullopt;
  }
}

std::optional<Op> direct_op(Operation operation) {
  switch (operation) {
    case Operation::bit_and: return Op::bit_and;
    case Operation::bit_or: return Op::bit_or;
    case Operation::bit_xor: return Op::bit_xor;
    case Operation::bit_not: return Op::bit_not;
    case Operation::shift_left: return Op::shift_left;
    case Operation::shift_right: return Op::shift_right;
    case Operation::min: return Op::lesser;
    case Operation::max: return Op::greater_of;
    case Operation::sqrt: return Op::sqrt;
#define TIDEPOOL_CASE(name, operands, kinds) \
  case Operation::name: return Op::name;
      TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_CASE)
#undef TIDEPOOL_CASE
    default: return std::nullopt;
  }
}

}  // namespace

// Rounding moves a count only a little, unless it wraps.
Expr Numbers::round_count(const Expr& count, const Expr& places) {
  const Expr rounded =
      out_.bind(apply(Op::round_count_to, {count, type_.is_scaled() ? one() : loop::int64(1), places}));
  if (is_checked()) {
    overflow_if(compare(Op::not_equal, compare(Op::less, rounded, count),
                        compare(Op::less, apply(Op::subtract, {rounded, count}), loop::int64(0))));
  }
  return narrow(rounded);
}

Expr Numbers::compute(Operation operation, const std::vector<Expr>& operands) {
  if (operation == Operation::shift_left && is_checked()) {
    const Expr value = out_.bind(operands[0]);
    const Expr count = out_.bind(operands[1]);
    Expr shifted = out_.bind(apply(Op::shift_left, {value, count}));
    overflow_if(compare(Op::not_equal, apply(Op::shift_right, {shifted, count}), value),
                concat(slot(), " << {}"), {value, count});
    return shifted;
  }
  if (const std::optional<Op> op = type_.is_scaled() ? fixed_op(operation) : std::nullopt) {
    std::vector<Expr> counts;
    std::ranges::transform(operands, std::back_inserter(counts), wide);
    counts.push_back(one());
    return loop::convert(apply(*op, std::move(counts)), kind());
  }
  if (const std::optional<Op> op = direct_op(operation)) return apply(*op, operands);
  switch (operation) {
    case Operation::round_to:
      if (type_.is_float())
        return loop::convert(apply(Op::round_to, {loop::convert(operands[0], Kind::float64), operands[1]}),
                             kind());
      return round_count(out_.bind(wide(operands[0])), operands[1]);
    case Operation::add: return add(operands[0], operands[1]);
    case Operation::subtract: return subtract(operands[0], operands[1]);
    case Operation::multiply: return multiply(operands[0], operands[1]);
    case Operation::divide: return divide(Op::divide, operands[0], operands[1]);
    case Operation::remainder: return divide(Op::remainder, operands[0], operands[1]);
    case Operation::negate: return signed_unary(Op::negate, operands[0]);
    case Operation::abs: return signed_unary(Op::absolute, operands[0]);
    case Operation::clamp:
      return apply(Op::lesser, {apply(Op::greater_of, {operands[0], operands[1]}), operands[2]});
    case Operation::lerp: {
      const Expr from = out_.bind(operands[0]);
      return add(from, multiply(subtract(operands[1], from), operands[2]));
    }
    default: return to_whole(operation, operands[0]);
  }
}

Expr Numbers::convert(const Expr& value, const Type& from) {
  const bool from_float = loop::is_float(value->kind);
  if (type_.kind == TypeKind::boolean || (!from.is_scaled() && !type_.is_scaled())) {
    return from_float || type_.is_float() ? loop::convert(value, kind()) : narrow(value);
  }
  if (from_float) {
    Expr count = apply(Op::nearest_count, Kind::int64, {loop::convert(value, Kind::float64), one()});
    if (kind() == Kind::int32 && !checked_) {
      count =
          apply(Op::lesser, {apply(Op::greater_of, {count, loop::int64(INT32_MIN)}), loop::int64(INT32_MAX)});
    }
    return narrow(count);
  }
  const Expr from_one = loop::int64(from.is_scaled() ? scale_of(from.kind) : 1);
  if (type_.is_float()) {
    return loop::convert(apply(Op::scaled_to_double, Kind::float64, {wide(value), from_one}), kind());
  }
  if (!type_.is_scaled()) return narrow(apply(Op::divide, {wide(value), from_one}));
  if (from.kind == type_.kind) return value;
  const Expr count = Numbers(out_, {.kind = TypeKind::int64}, checked_, active_).narrow(value);
  return rescale(count, one(), from_one);
}

Expr Numbers::exact(Op op, Op overflows, Expr left, Expr right) {
  // Arithmetic on narrow columns has room to spare in 64 bits. With no check, it can run on vectors.
  if (is_checked() && (left->kind != Kind::int64 || magnitude_bits(apply(op, {left, right})) >= 63)) {
    left = out_.bind(left);
    right = out_.bind(right);
    const Expr fails = apply(overflows, Kind::boolean, {left, right});
    // A timespan's factor and a datetime's terms are not of the result's type.
    const std::string each = type_.is_number() ? slot() : "{}";
    const std::string_view symbol = op == Op::add ? " + " : op == Op::subtract ? " - " : " * ";
    names_operands_ ? overflow_if(fails, concat(each, symbol, each), {left, right})
                    : overflow_if(fails, "a sum");
  }
  return apply(op, {left, right});
}

Expr Numbers::add(Expr left, Expr right) {
  return exact(Op::add, Op::add_overflows, std::move(left), std::move(right));
}

Expr Numbers::accumulate(const Expr& total, const Expr& term) {
  names_operands_ = false;
  return add(total, term);
}

Expr Numbers::subtract(Expr left, Expr right) {
  return exact(Op::subtract, Op::subtract_overflows, std::move(left), std::move(right));
}

Expr Numbers::multiply(Expr left, Expr right) {
  if (type_.is_scaled()) return rescale(wide(std::move(left)), wide(std::move(right)), one(), '*');
  return exact(Op::multiply, Op::multiply_overflows, std::move(left), std::move(right));
}

Expr Numbers::divide(Op op, Expr left, Expr right) {
  if (type_.is_float()) return apply(op, {left, right});
  right = out_.bind(right, "divisor");
  if (const Expr fails = loop::both(active_, compare(Op::equal, right, loop::zero(kind())));
      !loop::is_false(fails)) {
    left = out_.bind(left, "dividend");
    out_.fail_with(fails, Code::division_by_zero,
                   concat("division by zero in ", slot(), op == Op::divide ? " / 0" : " % 0",
                          "; test the divisor first"),
                   {wide(left)});
  }
  if (op == Op::divide && type_.is_scaled()) return rescale(wide(left), one(), wide(right), '/');
  if (op == Op::divide && is_checked() && loop::is_signed(kind())) {
    left = out_.bind(left);
    overflow_if(loop::both(compare(Op::equal, right, loop::integer(kind(), -1)),
                           compare(Op::equal, left, lowest(kind()))),
                concat(slot(), " / -1"), {left});
  }
  return apply(op, {left, right});
}

Expr Numbers::signed_unary(Op op, Expr value) {
  if (is_checked() && (loop::is_signed(kind()) || op == Op::negate)) {
    value = out_.bind(value);
    overflow_if(loop::is_signed(kind()) ? compare(Op::equal, value, lowest(kind()))
                                        : compare(Op::not_equal, value, loop::zero(kind())),
                concat(op == Op::negate ? "-(" : "abs(", slot(), ")"), {value});
  }
  return apply(op, {value});
}

// `floor`, `ceil` and `round`.
Expr Numbers::to_whole(Operation operation, Expr value) {
  if (type_.is_float()) {
    return apply(operation == Operation::floor  ? Op::floor
                 : operation == Operation::ceil ? Op::ceil
                                                : Op::round,
                 {value});
  }
  if (!type_.is_scaled()) return value;
  const std::int64_t unit = scale_of(type_.kind);
  const auto count = [&](std::int64_t number) { return loop::integer(kind(), number); };
  value = out_.bind(value);
  const Expr fraction = out_.bind(apply(Op::remainder, {value, count(unit)}), "fraction");
  // The least fraction that rounds away from zero, on each side.
  const std::int64_t up = operation == Operation::round ? unit / 2 : operation == Operation::ceil ? 1 : unit;
  const std::int64_t down = operation == Operation::round   ? unit / 2
                            : operation == Operation::floor ? 1
                                                            : unit;
  const Expr step =
      loop::select(compare(Op::greater_equal, fraction, count(up)), count(unit),
                   loop::select(compare(Op::less_equal, fraction, count(-down)), count(-unit), count(0)));
  return add(apply(Op::subtract, {value, fraction}), step);
}

Expr Numbers::rescale(Expr value, Expr times, Expr over, char symbol) {
  const bool rounded = type_.kind == TypeKind::decimal;
  std::vector<Expr> operands = {std::move(value), std::move(times), std::move(over)};
  if (checked_) {
    for (Expr& operand : operands) operand = out_.bind(operand);
    const Expr fails =
        apply(rounded ? Op::rescale_rounded_overflows : Op::rescale_overflows, Kind::boolean, operands);
    symbol == 0 ? overflow_if(fails)
                : overflow_if(fails, concat(slot(), ' ', symbol, ' ', slot()),
                              {operands[0], operands[symbol == '*' ? 1 : 2]});
  }
  return narrow(apply(rounded ? Op::rescale_rounded : Op::rescale, operands));
}

// From an integer kind to this type's.
Expr Numbers::narrow(Expr value) {
  const Kind from = value->kind;
  if (!checked_ || from == kind() || !loop::is_integer(from) || !loop::is_integer(kind())) {
    return loop::convert(value, kind());
  }
  value = out_.bind(value);
  Expr result = out_.bind(loop::convert(value, kind()));
  Expr lost = compare(Op::not_equal, loop::convert(result, from), value);
  if (loop::is_signed(from) != loop::is_signed(kind())) {
    const Expr& signed_side = loop::is_signed(from) ? value : result;
    lost = loop::either(lost, compare(Op::less, signed_side, loop::zero(signed_side->kind)));
  }
  overflow_if(lost, type_.is_scaled() ? slot() : detail::slot_for(loop::type_of(from).kind), {value});
  return result;
}

void Numbers::overflow_if(const Expr& condition, const std::string& what, std::vector<Expr> values) {
  for (Expr& value : values) value = wide(value);
  out_.fail_with(loop::both(active_, condition), Code::overflow,
                 concat("overflow: ", what, " does not fit `", out_.catalog().spell(type_),
                        "`; use a wider type, or check the value first"),
                 std::move(values));
}

std::string Numbers::slot() const { return detail::slot_for(type_.kind); }

Kind Numbers::kind() const { return loop::kind_of(out_.leaves(type_).front().type); }

Expr Numbers::one() const { return loop::int64(scale_of(type_.kind)); }

}  // namespace tidepool::lower
