// Types the calls of the maths operations, and writes out the formulas.
#include "sql/bind/expression/maths.h"

#include <algorithm>

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/inlining.h"
#include "tidepool/maths.h"

namespace tidepool::sql {
namespace {

bool has_struct(std::span<const Expr> operands) {
  return std::ranges::any_of(operands,
                             [](const Expr& operand) { return operand.type.kind == TypeKind::structure; });
}

bool has_fixed_form(Operation operation) {
  return operation == Operation::sqrt || operation == Operation::sin || operation == Operation::cos ||
         operation == Operation::atan2;
}

// What an integer becomes where it must be a float.
Type float_for(const Binder& binder, const Hint& hint) {
  return hint && hint->kind == TypeKind::float32 && !binder.environment.is_sql ? kFloat : kDouble;
}

// Brings the operands to one type. Integers become floats where the function has no use for whole numbers.
std::optional<Type> unify_numbers(Binder& binder, std::string_view user, bool takes_integers,
                                  std::vector<Expr>& operands, const Hint& hint, Span span) {
  std::optional<Type> type = find_number_type(binder, operands, user, span);
  if (!type) return std::nullopt;
  if (!takes_integers && type->is_integer()) type = float_for(binder, hint);
  widen_all(binder, operands, *type);
  return type;
}

Bound make_maths(Binder& binder, const OperationInfo& function, std::vector<Expr> operands, const Hint& hint,
                 Span span) {
  const std::string user = quote(function.name);
  if (function.family != Family::floats && has_struct(operands)) {
    return field_by_field(binder, user, std::move(operands), span, [&](std::vector<Expr> parts) {
      return make_maths(binder, function, std::move(parts), {}, span);
    });
  }
  const std::optional<Type> type =
      unify_numbers(binder, user, function.family == Family::numbers, operands, hint, span);
  if (!type) return std::nullopt;
  const bool is_fixed = type->kind == TypeKind::fixed32 || type->kind == TypeKind::fixed64;
  if (function.family == Family::floats && !type->is_float() &&
      !(is_fixed && has_fixed_form(function.operation)))
    return refuse_operand(binder, user, operands.front(),
                          has_fixed_form(function.operation) ? "floats or fixed-point numbers" : "floats");
  if (function.most < kParameters.most)
    return make_operation(function.operation, *type, std::move(operands), span);
  return chain(function.operation, *type, std::move(operands), span);
}

Bound round_to_places(Binder& binder, std::vector<Expr> operands, Span span) {
  if (has_struct(operands)) {
    return field_by_field(binder, "`round`", std::move(operands), span, [&](std::vector<Expr> parts) {
      return round_to_places(binder, std::move(parts), span);
    });
  }
  if (!operands[0].type.is_number() || operands[0].type.kind == TypeKind::uint64)
    return refuse_operand(binder, "`round` to places", operands[0], "a number that is no `ulong`");
  const Type type = promoted(operands[0].type, binder.arithmetic());
  operands[0] = cast_value(std::move(operands[0]), type);
  return make_operation(Operation::round_to, type, std::move(operands), span);
}

}  // namespace

/// Builds the terms of one formula. After an error each gives a placeholder, and finish() gives nothing.
class Formula::Terms {
 public:
  Terms(Binder& binder, std::string_view name, const Hint& hint, Span span)
      : binder_(binder), user_(quote(name)), hint_(hint), span_(span), shared_(binder) {}

  Expr named(Expr value) { return shared_.share(std::move(value), "term"); }
  Expr number(int value, const Expr& like) const {
    return cast_value(make_integer({value < 0, static_cast<std::uint64_t>(std::abs(value))}, kInt, span_),
                      like.type);
  }
  Expr apply(Operation operation, const Expr& a, const Expr& b) {
    const bool compares = family_of(operation) != Family::arithmetic;
    return failed_
               ? a
               : checked((compares ? make_comparison : make_arithmetic)(binder_, operation, {a, b}, span_));
  }
  Expr apply(Operation operation, std::vector<Expr> values) {
    if (failed_ || values.size() < info_of(operation).least) return values[0];
    return checked(make_maths(binder_, info_of(operation), std::move(values), hint_, span_));
  }
  Expr apply(Operation operation, Expr value) { return apply(operation, operands_of(std::move(value))); }
  Type float_type() const { return float_for(binder_, hint_); }
  Expr choose(Expr condition, Expr then, Expr otherwise) const {
    const Type type = then.type.with_null(then.type.nullable || otherwise.type.nullable);
    return {Operation::conditional, type,
            operands_of(std::move(condition), cast_exactly(std::move(then), type),
                        cast_exactly(std::move(otherwise), type)),
            span_};
  }
  /// None after an error.
  std::vector<Expr> fields(const Expr& vector) {
    std::vector<Expr> parts;
    if (vector.type.kind == TypeKind::structure && !vector.type.nullable) {
      for (const StructInfo::Field& field : binder_.environment.catalog.structs[vector.type.target].fields)
        parts.push_back(
            {FieldRead{static_cast<std::uint32_t>(parts.size())}, field.type, {vector}, vector.span});
    }
    if (!parts.empty() && std::ranges::all_of(parts, [](const Expr& part) { return part.type.is_number(); }))
      return parts;
    return refuse(vector, "structs of numbers"), std::vector<Expr>();
  }
  Expr compose(const Type& type, std::vector<Expr> parts) {
    const std::vector<StructInfo::Field>& wanted = binder_.environment.catalog.structs[type.target].fields;
    for (std::size_t i = 0; i < parts.size() && !failed_; ++i)
      parts[i] = checked(convert_back(binder_, std::move(parts[i]), wanted[i].type));
    return {Compose{}, type, std::move(parts), span_};
  }
  Expr refuse(const Expr& operand, std::string_view wanted) {
    if (!std::exchange(failed_, true)) refuse_operand(binder_, user_, operand, wanted);
    return operand;
  }
  Bound finish(Bound result) && {
    return failed_ ? std::nullopt : std::move(shared_).wrap(std::move(result));
  }

 private:
  Expr checked(Bound value) {
    failed_ |= !value;
    return value ? *std::move(value) : Expr();
  }

  Binder& binder_;
  std::string user_;
  const Hint& hint_;
  Span span_;
  SharedValues shared_;
  bool failed_ = false;
};

namespace {

using Terms = Formula::Terms;
using Given = std::span<const Expr>;

Bound write_sign(Terms& terms, Given given) {
  const Expr& x = given[0];
  const Expr zero = terms.number(0, x);
  Expr rest =
      x.type.is_unsigned() ? x : terms.choose(terms.apply(Operation::less, x, zero), terms.number(-1, x), x);
  return terms.choose(terms.apply(Operation::greater, x, zero), terms.number(1, x), std::move(rest));
}

Bound write_trunc(Terms& terms, Given given) {
  const Expr& x = given[0];
  return terms.choose(terms.apply(Operation::less, x, terms.number(0, x)), terms.apply(Operation::ceil, x),
                      terms.apply(Operation::floor, x));
}

Bound write_fract(Terms& terms, Given given) {
  return terms.apply(Operation::subtract, given[0], terms.apply(Operation::floor, given[0]));
}

// With equal edges it is a step.
Bound write_smoothstep(Terms& terms, Given given) {
  const Expr &from = given[0], &to = given[1], &x = given[2];
  Expr share = terms.apply(Operation::divide, terms.apply(Operation::subtract, x, from),
                           terms.apply(Operation::subtract, to, from));
  const bool may_be_null = share.type.nullable;
  const Expr is_null = make_null_test(terms.apply(Operation::equal, terms.apply(Operation::less, x, to),
                                                  terms.apply(Operation::less, from, x)));
  const Expr falls = terms.named(terms.apply(Operation::less, to, from));
  const auto is_before = [&](const Expr& a, const Expr& b) {
    return terms.choose(falls, terms.apply(Operation::less, b, a), terms.apply(Operation::less, a, b));
  };
  share = terms.choose(is_before(from, x), std::move(share), terms.number(0, x));
  share = terms.choose(is_before(x, to), std::move(share), terms.number(1, x));
  if (may_be_null) share = terms.choose(is_null, {Literal{}, share.type, {}, x.span}, share);
  const Expr t = terms.named(std::move(share));
  return terms.apply(Operation::multiply, terms.apply(Operation::multiply, t, t),
                     terms.apply(Operation::subtract, terms.number(3, x), terms.apply(Operation::add, t, t)));
}

Bound sum_of_products(Terms& terms, Given a, Given b) {
  Bound sum;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const Expr product = terms.apply(Operation::multiply, a[i], b[i]);
    sum = sum ? terms.apply(Operation::add, *sum, product) : product;
  }
  return sum;
}

Bound write_dot(Terms& terms, Given given) {
  const std::vector<Expr> first = terms.fields(given[0]);
  return sum_of_products(terms, first, terms.fields(given[1]));
}

Bound write_cross(Terms& terms, Given given) {
  const std::vector<Expr> a = terms.fields(given[0]);
  const std::vector<Expr> b = terms.fields(given[1]);
  if (a.size() != 2 && a.size() != 3) return terms.refuse(given[0], "structs of two or three numbers");
  const auto area = [&](std::size_t i, std::size_t j) {
    return terms.apply(Operation::subtract, terms.apply(Operation::multiply, a[i], b[j]),
                       terms.apply(Operation::multiply, a[j], b[i]));
  };
  return a.size() == 2 ? area(0, 1) : terms.compose(given[0].type, {area(1, 2), area(2, 0), area(0, 1)});
}

// In a type that has room for its square, and for a difference below zero.
Expr widened(Terms& terms, const Expr& field) {
  if (field.type.is_integer()) return cast_value(field, terms.float_type().with_null(field.type.nullable));
  if (field.type.kind != TypeKind::fixed32) return field;
  return cast_value(field, {.kind = TypeKind::fixed64, .nullable = field.type.nullable});
}

// The length of the first struct, or of its difference from a second.
Bound write_length(Terms& terms, Given given) {
  const std::vector<Expr> fields = terms.fields(given[0]);
  const std::vector<Expr> others = given.size() > 1 ? terms.fields(given[1]) : std::vector<Expr>();
  if (fields.empty()) return std::nullopt;
  std::vector<Expr> sides;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Expr side = widened(terms, fields[i]);
    sides.push_back(terms.named(
        i < others.size() ? terms.apply(Operation::subtract, side, widened(terms, others[i])) : side));
  }
  const auto all_are = [&](TypeKind kind) {
    return std::ranges::all_of(fields, [&](const Expr& field) { return field.type.kind == kind; });
  };
  Bound scale;
  if (all_are(TypeKind::fixed64)) {
    // No type is wider, so a long one is measured in larger units.
    std::vector<Expr> sizes;
    for (const Expr& side : sides) sizes.push_back(terms.apply(Operation::abs, side));
    const Expr is_long = terms.apply(Operation::greater, terms.apply(Operation::max, std::move(sizes)),
                                     terms.number(detail::kLongFixedSide, sides[0]));
    scale = terms.named(
        terms.choose(is_long, terms.number(detail::kLongFixedUnit, sides[0]), terms.number(1, sides[0])));
    for (Expr& side : sides) side = terms.named(terms.apply(Operation::divide, side, *scale));
  }
  Expr length = terms.apply(Operation::sqrt, *sum_of_products(terms, sides, sides));
  if (scale) return terms.apply(Operation::multiply, length, *scale);
  const Type narrow{.kind = TypeKind::fixed32, .nullable = length.type.nullable};
  return all_are(TypeKind::fixed32) ? cast_value(std::move(length), narrow) : length;
}

Bound write_normalize(Terms& terms, Given given) {
  const auto is_whole = [](const Expr& field) { return field.type.is_integer(); };
  if (std::ranges::any_of(terms.fields(given[0]), is_whole))
    return terms.refuse(given[0], "structs of floats or fixed-point numbers");
  const Bound length = write_length(terms, given);
  if (!length) return std::nullopt;
  const Expr size = terms.named(*length);
  return terms.choose(terms.apply(Operation::equal, size, terms.number(0, size)), given[0],
                      terms.apply(Operation::divide, given[0], size));
}

constexpr Formula kFormulas[] = {
    {"sign", 1, false, write_sign},      {"trunc", 1, false, write_trunc},
    {"fract", 1, false, write_fract},    {"smoothstep", 3, false, write_smoothstep},
    {"dot", 2, true, write_dot},         {"cross", 2, true, write_cross},
    {"distance", 2, true, write_length}, {"normalize", 1, true, write_normalize}};
constexpr Formula kLength = {"length", 1, true, write_length};

Bound make_formula(Binder& binder, const Formula& formula, std::vector<Expr> operands, const Hint& hint,
                   Span span) {
  const std::string user = quote(formula.name);
  if (formula.is_of_vectors) {
    if (!find_common_type(binder, operands, user, span)) return std::nullopt;
  } else if (has_struct(operands)) {
    return field_by_field(binder, user, std::move(operands), span, [&](std::vector<Expr> parts) {
      return make_formula(binder, formula, std::move(parts), {}, span);
    });
  } else if (!unify_numbers(binder, user, formula.write != write_smoothstep, operands, hint, span)) {
    return std::nullopt;
  }
  // A sum over the fields is a chain as long as they are many.
  const std::size_t fields = operands[0].type.kind == TypeKind::structure
                                 ? binder.environment.catalog.structs[operands[0].type.target].fields.size()
                                 : 1;
  const Environment::Nested nested(binder.environment, span, fields);
  if (!nested || !binder.environment.spend(fields, span)) return std::nullopt;
  Terms terms(binder, formula.name, hint, span);
  for (Expr& operand : operands) operand = terms.named(std::move(operand));
  Bound result = formula.write(terms, operands);
  return std::move(terms).finish(std::move(result));
}

}  // namespace

Bound bind_maths(Binder& binder, const OperationInfo& function, const syntax::Expr& call, const Hint& hint) {
  if (function.operation == Operation::round && call.operands.size() == 2) {
    Bound value = binder.bind(call.operands[0], hint);
    Bound places = binder.bind_as(call.operands[1], kLong);
    return value && places
               ? round_to_places(binder, operands_of(*std::move(value), *std::move(places)), call.span)
               : std::nullopt;
  }
  const bool hint_suits = hint && (function.family != Family::floats || hint->is_float() ||
                                   (hint->is_scaled() && has_fixed_form(function.operation)));
  std::optional<std::vector<Expr>> operands = binder.bind_together(call.operands, hint_suits ? hint : Hint());
  return operands ? make_maths(binder, function, *std::move(operands), hint, call.span) : std::nullopt;
}

std::span<const Formula> all_formulas() { return kFormulas; }

const Formula* find_formula(std::string_view name) {
  const auto* found = std::ranges::find(kFormulas, name, &Formula::name);
  return found != std::end(kFormulas) ? found : nullptr;
}

Bound bind_formula(Binder& binder, const Formula& formula, const syntax::Expr& call, const Hint& hint) {
  if (!check_argument_count(binder.environment, call, formula.arguments, formula.arguments))
    return std::nullopt;
  std::optional<std::vector<Expr>> operands =
      binder.bind_together(call.operands, formula.is_of_vectors ? Hint() : hint);
  return operands ? make_formula(binder, formula, *std::move(operands), hint, call.span) : std::nullopt;
}

Bound vector_length(Binder& binder, Expr vector, const Hint& hint) {
  const Span span = vector.span;
  return make_formula(binder, kLength, operands_of(std::move(vector)), hint, span);
}

}  // namespace tidepool::sql
