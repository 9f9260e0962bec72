// Builds loop expressions, folding as it goes.
#include "src/compiler/ir/loop_expr.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace tidepool::loop {
namespace {

Expr make(Node node) { return std::make_shared<const Node>(std::move(node)); }

// Whether a constant of this kind is in Node::number.
bool is_whole(Kind kind) { return kind == Kind::boolean || is_integer(kind); }

// Whether every value of `from` survives conversion to `to`.
bool widens(Kind from, Kind to) {
  return is_integer(from) && is_integer(to) && size_of(to) > size_of(from) &&
         (is_signed(to) || !is_signed(from));
}

// A 64-bit `value` as the 32-bit integer that it was widened from, or for a constant as that which `other`
// was.
Expr narrowed(const Expr& value, const Expr& other) {
  const auto source_of = [](const Expr& wide) {
    const bool was_widened =
        wide->op == Op::convert && size_of(wide->kind) == 8 && widens(wide->operands[0]->kind, wide->kind);
    return was_widened && fits_int32(wide->operands[0]->kind) ? convert(wide->operands[0], Kind::int32)
                                                              : nullptr;
  };
  if (!is_constant(value)) return source_of(value);
  const bool fits = source_of(other) &&
                    integer(Kind::int32, static_cast<std::int64_t>(value->number))->number == value->number &&
                    (is_signed(value->kind) || value->number <= INT32_MAX);
  return fits ? convert(value, Kind::int32) : nullptr;
}

bool is_same_test(const Expr& a, const Expr& b) {
  return a == b ||
         ((a->op == Op::variable || a->op == Op::found) && a->op == b->op && a->number == b->number);
}

}  // namespace

bool is_same(const Expr& a, const Expr& b) {
  if (a == b || !a || !b) return a == b;
  return a->op == b->op && a->kind == b->kind && a->number == b->number && a->text == b->text &&
         std::bit_cast<std::uint64_t>(a->real) == std::bit_cast<std::uint64_t>(b->real) &&
         is_same_cell(a->cell, b->cell) && is_same(a->cell.extra, b->cell.extra) &&
         std::ranges::equal(a->operands, b->operands, is_same);
}

Kind kind_of(const Type& type) {
  switch (detail::kind_info(type.kind).stored_as) {
    case TypeKind::boolean: return Kind::boolean;
    case TypeKind::int8: return Kind::int8;
    case TypeKind::uint8: return Kind::uint8;
    case TypeKind::int16: return Kind::int16;
    case TypeKind::uint16: return Kind::uint16;
    case TypeKind::int32: return Kind::int32;
    case TypeKind::uint32: return Kind::uint32;
    case TypeKind::int64: return Kind::int64;
    case TypeKind::uint64: return Kind::uint64;
    case TypeKind::float32: return Kind::float32;
    case TypeKind::float64: return Kind::float64;
    default: return Kind::text;
  }
}

Type type_of(Kind kind) {
  constexpr std::array kPlainest = {TypeKind::boolean, TypeKind::int8,    TypeKind::uint8,
                                    TypeKind::int16,   TypeKind::uint16,  TypeKind::int32,
                                    TypeKind::uint32,  TypeKind::int64,   TypeKind::uint64,
                                    TypeKind::float32, TypeKind::float64, TypeKind::string};
  return {.kind = kPlainest[static_cast<std::size_t>(kind)]};
}

std::uint32_t size_of(Kind kind) {
  constexpr std::array<std::uint32_t, 12> kSizes = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 16};
  return kSizes[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Op op) {
  switch (op) {
#define TIDEPOOL_LOOP_NAME(name, operands, kinds) \
  case Op::name: return #name;
    TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_LOOP_NAME)
#undef TIDEPOOL_LOOP_NAME
    case Op::select: return "select";
    case Op::logical_and: return "logical_and";
    case Op::logical_or: return "logical_or";
    case Op::logical_not: return "logical_not";
    default: return {};
  }
}

Expr integer(Kind kind, std::int64_t value) {
  const std::uint32_t spare = 64 - 8 * size_of(kind);
  const std::uint64_t top = static_cast<std::uint64_t>(value) << spare;
  const std::uint64_t wrapped = is_signed(kind) ? static_cast<std::int64_t>(top) >> spare : top >> spare;
  return make({.kind = kind, .number = kind == Kind::boolean ? std::uint64_t{value != 0} : wrapped});
}

Expr int64(std::int64_t value) { return integer(Kind::int64, value); }

Expr boolean(bool value) { return integer(Kind::boolean, value ? 1 : 0); }

Expr real(Kind kind, double value) {
  return make({.kind = kind, .real = kind == Kind::float32 ? static_cast<float>(value) : value});
}

Expr text(std::string value) { return make({.kind = Kind::text, .text = std::move(value)}); }

Expr zero(Kind kind) { return make({.kind = kind}); }

Expr lowest(Kind kind) {
  if (is_float(kind)) return real(kind, -HUGE_VAL);
  return integer(kind, is_signed(kind) ? INT64_MIN >> (64 - 8 * size_of(kind)) : 0);
}

Expr highest(Kind kind) {
  return is_float(kind) ? real(kind, HUGE_VAL)
                        : integer(kind, static_cast<std::int64_t>(~lowest(kind)->number));
}

Expr leaf(Op op, Kind kind, std::uint32_t number) { return make({.op = op, .kind = kind, .number = number}); }

Expr is_member(std::uint32_t buffer, Expr value) {
  const Kind kind = fits_int32(value->kind) ? Kind::int32 : Kind::int64;
  return make({.op = Op::is_member, .operands = {convert(std::move(value), kind)}, .number = buffer});
}

Expr load(RowId row, Cell cell) {
  const Kind kind = kind_of(cell.type);
  return make({.op = Op::load, .kind = kind, .number = row, .cell = std::move(cell)});
}

Expr apply(Op op, std::vector<Expr> operands) {
  const Kind kind = operands[0]->kind;
  return apply(op, kind, std::move(operands));
}

Expr apply(Op op, Kind result, std::vector<Expr> operands) {
  return make({.op = op, .kind = result, .operands = std::move(operands)});
}

Expr compare(Op op, Expr left, Expr right) {
  // Narrow values are compared as they are, which takes fewer vectors.
  if (const Expr narrow = narrowed(left, right)) {
    if (const Expr other = narrowed(right, left)) return compare(op, narrow, other);
  }
  const bool is_known = is_constant(left) && is_constant(right) && is_whole(left->kind);
  if (!is_known) return apply(op, Kind::boolean, {std::move(left), std::move(right)});
  const std::uint64_t flip = is_signed(left->kind) ? std::uint64_t{1} << 63 : 0;
  const auto order = (left->number ^ flip) <=> (right->number ^ flip);
  if (std::is_eq(order)) return boolean(op == Op::equal || op == Op::less_equal || op == Op::greater_equal);
  const bool wants_less = op == Op::less || op == Op::less_equal;
  return boolean(op == Op::not_equal || (op != Op::equal && wants_less == std::is_lt(order)));
}

Expr convert(Expr value, Kind kind) {
  if (value->kind == kind) return value;
  if (kind == Kind::boolean) return compare(Op::not_equal, value, zero(value->kind));
  if (is_constant(value) && is_whole(value->kind) && is_integer(kind)) {
    return integer(kind, static_cast<std::int64_t>(value->number));
  }
  if (value->op == Op::convert && is_integer(kind) && widens(value->operands[0]->kind, value->kind)) {
    return convert(value->operands[0], kind);
  }
  return apply(Op::convert, kind, {std::move(value)});
}

Expr select(Expr condition, Expr then, Expr otherwise) {
  if (is_constant(condition)) return is_true(condition) ? then : otherwise;
  if (then->op == Op::select && is_same_test(then->operands[0], condition)) then = Expr(then->operands[1]);
  if (is_zero(then) && is_zero(otherwise)) return then;
  const Kind kind = then->kind;
  if (kind == Kind::boolean && is_false(otherwise)) return both(std::move(condition), std::move(then));
  if (kind == Kind::boolean && is_true(then)) return either(std::move(condition), std::move(otherwise));
  return apply(Op::select, kind, {std::move(condition), std::move(then), std::move(otherwise)});
}

Expr both(Expr left, Expr right) {
  if (is_true(left) || is_false(right) || left == right) return right;
  if (is_true(right) || is_false(left)) return left;
  return apply(Op::logical_and, {std::move(left), std::move(right)});
}

Expr all_hold(const std::vector<Expr>& conditions) {
  return std::accumulate(conditions.begin(), conditions.end(), boolean(true), both);
}

Expr either(Expr left, Expr right) {
  if (is_false(left) || is_true(right)) return right;
  if (is_false(right) || is_true(left)) return left;
  return apply(Op::logical_or, {std::move(left), std::move(right)});
}

Expr negation(Expr value) {
  if (is_constant(value)) return boolean(is_false(value));
  return value->op == Op::logical_not ? value->operands[0] : apply(Op::logical_not, {std::move(value)});
}

bool is_zero(const Expr& expr) {
  return is_constant(expr) && expr->number == 0 && expr->real == 0 && !std::signbit(expr->real) &&
         expr->text.empty();
}

}  // namespace tidepool::loop
