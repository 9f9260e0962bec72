// Implicit conversions and `as`.
#include "sql/bind/expression/conversions.h"

#include <algorithm>

#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/fold.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/sql/functions.h"

namespace tidepool::sql {
namespace {

// An integer can overflow a fixed-point type or a decimal, though it needs no `as` to become one.
bool may_overflow(const Binder& binder, const Type& from, const Type& to) {
  if (has_elements_for(from, to)) return may_overflow(binder, *from.element, *to.element);
  if (binder.arithmetic() != Arithmetic::checked || !from.is_integer()) return false;
  return to.is_scaled() || (to.is_integer() && !converts_implicitly(from, to));
}

bool check_text_fits(Environment& environment, const Expr& value, const Type& target) {
  const auto* literal = std::get_if<Literal>(&value.node);
  const auto* text = literal != nullptr ? std::get_if<std::string>(&literal->value) : nullptr;
  if (text == nullptr || target.kind != TypeKind::inline_string || text->size() <= target.length) return true;
  environment.fail(
      Problem::invalid_literal, value.span,
      concat("this text has ", text->size(), " bytes, too many for ", environment.spell(target)));
  return false;
}

// What SQL stores with no CAST, beyond the implicit conversions.
bool sql_converts(const Type& from, const Type& to) {
  if (from.kind == TypeKind::boolean) return to.is_integer();
  return (from.is_float() && to.is_float()) || (from.is_integer() && to.kind == TypeKind::boolean);
}

// SQL computes floats in double, and takes a bool or an enum beside a number as an integer.
Type sql_operand_type(const Type& type, bool is_beside_number) {
  if (type.is_float()) return kDouble;
  const bool counts = type.kind == TypeKind::boolean || type.kind == TypeKind::enumeration;
  return counts && is_beside_number ? kLong : type.without_null();
}

// `[1, 2]`, whose elements can take their type from a hint as each would alone.
bool is_plain_literal(const syntax::Expr& expr) {
  const auto takes_hint = [](const syntax::Expr& element) {
    const auto* number = element.as<syntax::Number>();
    return number != nullptr ? !number->is_real : element.as<syntax::Text>() || element.as<syntax::Keyword>();
  };
  return expr.as<syntax::ArrayLiteral>() && std::ranges::all_of(expr.operands, takes_hint);
}

std::nullopt_t refuse_conversion(Environment& environment, const Expr& value, const Type& target) {
  const std::string from = environment.spell(value.type);
  if (!converts_explicitly(value.type, target)) {
    return environment.fail(Problem::type_mismatch, value.span,
                            concat("expected ", environment.spell(target), ", but this is ", from));
  }
  const std::string to = environment.catalog.spell(target.without_null());
  if (integer_value(value) && target.is_integer()) {
    return environment.fail(Problem::invalid_literal, value.span,
                            concat("this number does not fit ", quote(to)),
                            concat("write `as ", to, "` to wrap it"));
  }
  return environment.fail(
      Problem::needs_cast, value.span, concat(from, " does not become ", quote(to), " by itself"),
      environment.is_sql ? concat("write `CAST(... AS ", to, ")`") : concat("write `(...) as ", to, '`'));
}

}  // namespace

Bound convert_keeping_null(Binder& binder, Expr value, const Type& target) {
  if (binder.environment.is_sql && sql_converts(value.type, target))
    return cast_value(std::move(value), target);
  const bool checked = may_overflow(binder, value.type, target);
  if (converts_implicitly(value.type, target)) {
    if (!check_text_fits(binder.environment, value, target)) return std::nullopt;
    return cast_value(std::move(value), target, checked);
  }
  if (checked && target.is_list()) return cast_value(std::move(value), target, true);
  if (value.type.is_integer() && target.is_integer()) {
    if (checked && !integer_value(value)) return cast_value(std::move(value), target, true);
    const std::optional<WholeNumber> constant = fold_integer(value);
    if (constant && fits(*constant, target)) return make_integer(*constant, target, value.span);
  }
  return refuse_conversion(binder.environment, value, target);
}

Bound convert(Binder& binder, Expr value, const Type& target) {
  Bound converted = convert_keeping_null(binder, std::move(value), target);
  if (!converted) return std::nullopt;
  if (!converted->type.nullable || target.nullable) return cast_exactly(*std::move(converted), target);
  const std::string wanted = binder.environment.spell(target);
  // SQL tests for null when it runs.
  if (binder.environment.is_sql && !is_null_literal(*converted))
    return cast_exactly(*std::move(converted), target);
  if (is_null_literal(*converted)) {
    return binder.environment.fail(Problem::nullable_value, converted->span,
                                   concat(wanted, " cannot be null"),
                                   concat("declare it as ", binder.environment.spell(target.with_null())));
  }
  return binder.environment.fail(Problem::nullable_value, converted->span,
                                 concat("this may be null, and ", wanted, " cannot be"),
                                 "give a value for null with `??`, as in `x ?? 0`");
}

Bound convert_back(Binder& binder, Expr value, const Type& target) {
  const bool was_promoted = binder.arithmetic() == Arithmetic::wrapping && target.is_integer() &&
                            width_of(target) < 32 && value.type.is_integer() && width_of(value.type) == 32;
  return convert(binder, was_promoted ? cast_value(std::move(value), target) : std::move(value), target);
}

std::optional<Type> find_common_type(Binder& binder, std::span<const Expr> values, std::string_view user,
                                     Span span) {
  Environment& environment = binder.environment;
  const bool has_number =
      std::any_of(values.begin(), values.end(), [](const Expr& value) { return value.type.is_number(); });
  const auto type_of = [&](const Expr& value) {
    return environment.is_sql ? sql_operand_type(value.type, has_number) : value.type.without_null();
  };
  Type type = type_of(values.front());
  for (const Expr& value : values.subspan(1)) {
    if (std::optional<Type> common = common_type(type, type_of(value), binder.arithmetic())) {
      type = *std::move(common);
      continue;
    }
    std::string message = concat(user, " cannot combine ", environment.spell(type), " and ",
                                 environment.spell(value.type.without_null()));
    if (converts_explicitly(value.type, type))
      return environment.fail(Problem::needs_cast, span, std::move(message), "convert one side with `as`");
    const bool are_handles = type.kind == TypeKind::handle && value.type.kind == TypeKind::handle;
    return environment.fail(Problem::type_mismatch, span, std::move(message),
                            are_handles ? "handles of different domains never name the same entity" : "");
  }
  return type;
}

void widen_all(const Binder& binder, std::span<Expr> values, const Type& type) {
  for (Expr& value : values) {
    const bool checked = may_overflow(binder, value.type, type);
    value = cast_value(std::move(value), type, checked);
  }
}

Bound bind_node(Binder& binder, const syntax::Conversion& conversion, const syntax::Expr& expr, const Hint&) {
  Environment& environment = binder.environment;
  const std::optional<Type> target = resolve_type(environment, conversion.type);
  if (!target) return std::nullopt;
  // `0.1 as decimal` is exact, but the `as` of `(1 << 40) as long` comes too late to widen the shift.
  const syntax::Expr& operand = expr.operands[0];
  Bound value = binder.bind(
      operand,
      operand.operands.empty() || (target->is_list() && is_plain_literal(operand)) ? target : Hint());
  if (!value || !check_text_fits(environment, *value, *target)) return std::nullopt;
  if (environment.is_sql && target->is_text()) value = sql_text_of(*std::move(value));
  if (environment.is_sql && target->is_number() && value->type.is_text()) {
    value = target->is_integer()
                ? make_operation(Operation::leading_integer, kLong, operands_of(*std::move(value)), expr.span)
                : make_operation(Operation::leading_real, kDouble, operands_of(*std::move(value)), expr.span);
  }
  if (target->is_text() && value->type.is_scalar() && !converts_explicitly(value->type, *target))
    value = text_of(*std::move(value));
  if (!converts_explicitly(value->type, *target)) {
    return environment.fail(
        Problem::invalid_cast, expr.span,
        concat(environment.spell(value->type), " cannot be converted to ", environment.spell(*target)),
        value->type.kind == TypeKind::handle ? "`entity_id(h)` gives a handle's id" : "");
  }
  Expr result = cast_value(*std::move(value), *target);
  result.span = expr.span;
  return result;
}

}  // namespace tidepool::sql
