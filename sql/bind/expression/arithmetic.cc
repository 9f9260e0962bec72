// The typing rules of arithmetic and comparison.
#include "sql/bind/expression/arithmetic.h"

#include <algorithm>

#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/lists.h"
#include "sql/bind/schema/types.h"

namespace tidepool::sql {
namespace {

struct TimeRule {
  Operation operation;
  TypeKind left;
  /// `int64` stands for any integer.
  TypeKind right;
  TypeKind result;
  bool commutes = false;
};

constexpr TimeRule kTimeRules[] = {
    {Operation::add, TypeKind::datetime, TypeKind::timespan, TypeKind::datetime, true},
    {Operation::add, TypeKind::timespan, TypeKind::timespan, TypeKind::timespan},
    {Operation::subtract, TypeKind::datetime, TypeKind::timespan, TypeKind::datetime},
    {Operation::subtract, TypeKind::datetime, TypeKind::datetime, TypeKind::timespan},
    {Operation::subtract, TypeKind::timespan, TypeKind::timespan, TypeKind::timespan},
    {Operation::multiply, TypeKind::timespan, TypeKind::int64, TypeKind::timespan, true},
    {Operation::divide, TypeKind::timespan, TypeKind::int64, TypeKind::timespan},
};

bool is_time(const Expr& value) {
  return value.type.kind == TypeKind::datetime || value.type.kind == TypeKind::timespan;
}
bool is_struct(const Expr& value) { return value.type.kind == TypeKind::structure; }
bool is_text(const Expr& value) { return value.type.is_text(); }
bool is_bitwise(Operation operation) { return family_of(operation) == Family::bitwise; }

Bound make_time_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span) {
  if (operation == Operation::negate && operands[0].type.kind == TypeKind::timespan) {
    return make_operation(Operation::subtract, kTimespan,
                          operands_of(make_integer({}, kTimespan, span), std::move(operands[0])), span);
  }
  const auto kind_of = [](const Expr& value) {
    return value.type.is_integer() ? TypeKind::int64 : value.type.kind;
  };
  for (const TimeRule& rule : kTimeRules) {
    if (rule.operation != operation) continue;
    if (rule.commutes && kind_of(operands[0]) == rule.right && kind_of(operands[1]) == rule.left)
      std::swap(operands[0], operands[1]);
    if (kind_of(operands[0]) != rule.left || kind_of(operands[1]) != rule.right) continue;
    Bound right = convert_keeping_null(binder, std::move(operands[1]), {.kind = rule.right});
    if (!right) return std::nullopt;
    return make_operation(operation, {.kind = rule.result},
                          operands_of(std::move(operands[0]), *std::move(right)), span);
  }
  Environment& environment = binder.environment;
  return environment.fail(
      Problem::invalid_operands, span,
      concat(quote(spelling_of(operation)), " does not apply to ", environment.spell(operands[0].type),
             operands.size() > 1 ? concat(" and ", environment.spell(operands[1].type)) : ""),
      "a timespan can be added to a datetime, and scaled by an integer");
}

Bound make_bitwise(Binder& binder, Operation operation, std::vector<Expr> operands, Span span) {
  const std::string user = quote(spelling_of(operation));
  for (const Expr& operand : operands) {
    if (!operand.type.is_integer()) return refuse_operand(binder, user, operand, "integers");
  }
  // A shift has the type of its left side, whatever that of the count.
  const bool is_shift = operation == Operation::shift_left || operation == Operation::shift_right;
  const std::optional<Type> type = is_shift ? promoted(operands[0].type, binder.arithmetic())
                                            : find_number_type(binder, operands, user, span);
  if (!type) return std::nullopt;
  for (Expr& operand : operands) operand = cast_value(std::move(operand), *type);
  return make_operation(operation, *type, std::move(operands), span);
}

}  // namespace

Bound field_by_field(Binder& binder, std::string_view user, std::vector<Expr> operands, Span span,
                     const ForField& compute) {
  Environment& environment = binder.environment;
  if (std::all_of(operands.begin(), operands.end(), is_struct) &&
      !find_common_type(binder, operands, user, span))
    return std::nullopt;
  const Type type = std::find_if(operands.begin(), operands.end(), is_struct)->type;
  const std::vector<StructInfo::Field>& fields = environment.catalog.structs[type.target].fields;
  const Environment::Nested nested(environment, span);
  const std::size_t depth = footprint_of(environment.declarations, type).depth;
  if (!nested || !environment.spend(fields.size() * (operands.size() + depth), span)) return std::nullopt;

  SharedValues shared(binder);
  for (Expr& operand : operands) {
    if (is_struct(operand) && operand.type.nullable) {
      return environment.fail(Problem::nullable_value, operand.span,
                              concat(user, " does not take a struct that may be null"),
                              "give a value for null with `??`");
    }
    operand = shared.share(std::move(operand), "operand");
  }
  Expr result{Compose{}, type, {}, span};
  for (std::uint32_t i = 0; i < fields.size(); ++i) {
    std::vector<Expr> parts;
    for (const Expr& operand : operands) {
      parts.push_back(is_struct(operand) ? Expr{FieldRead{i}, fields[i].type, {operand}, operand.span}
                                         : operand);
    }
    Bound part = compute(std::move(parts));
    if (part) part = convert_back(binder, *std::move(part), fields[i].type);
    if (!part) return std::nullopt;
    result.operands.push_back(*std::move(part));
  }
  return std::move(shared).wrap(std::move(result));
}

std::nullopt_t refuse_operand(Binder& binder, std::string_view user, const Expr& operand,
                              std::string_view wanted) {
  return binder.environment.fail(
      Problem::invalid_operands, operand.span,
      concat(user, " takes ", wanted, ", but this is ", binder.environment.spell(operand.type)),
      operand.type.kind == TypeKind::enumeration ? "convert it with `as int`" : "");
}

std::optional<Type> find_number_type(Binder& binder, const std::vector<Expr>& operands, std::string_view user,
                                     Span span) {
  for (const Expr& operand : operands) {
    if (!operand.type.is_number()) return refuse_operand(binder, user, operand, "numbers");
  }
  const std::optional<Type> type = find_common_type(binder, operands, user, span);
  return type ? std::optional(promoted(*type, binder.arithmetic())) : std::nullopt;
}

Bound make_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span) {
  if (is_bitwise(operation)) return make_bitwise(binder, operation, std::move(operands), span);
  if (operation == Operation::add && (operands[0].type.is_list() || operands[1].type.is_list()))
    return join_lists(binder, std::move(operands), span);
  if (std::any_of(operands.begin(), operands.end(), is_struct))
    return field_by_field(
        binder, quote(spelling_of(operation)), std::move(operands), span,
        [&](std::vector<Expr> parts) { return make_arithmetic(binder, operation, std::move(parts), span); });
  if (std::any_of(operands.begin(), operands.end(), is_time))
    return make_time_arithmetic(binder, operation, std::move(operands), span);
  if (operation == Operation::add && std::all_of(operands.begin(), operands.end(), is_text)) {
    return make_operation(Operation::concatenate, kString, std::move(operands), span);
  }
  if (operation == Operation::add && std::any_of(operands.begin(), operands.end(), is_text)) {
    const Expr& other = operands[is_text(operands[0]) ? 1 : 0];
    return binder.environment.fail(
        Problem::invalid_operands, other.span,
        concat("`+` joins text only to text, but this is ", binder.environment.spell(other.type)),
        "convert it with `as string`, or write `concat(a, b)`");
  }
  const std::optional<Type> type = find_number_type(binder, operands, quote(spelling_of(operation)), span);
  if (!type) return std::nullopt;
  widen_all(binder, operands, *type);
  return make_operation(operation, *type, std::move(operands), span);
}

Bound make_comparison(Binder& binder, Operation operation, std::vector<Expr> operands, Span span) {
  const std::string user = quote(spelling_of(operation));
  const std::optional<Type> type = find_common_type(binder, operands, user, span);
  if (!type) return std::nullopt;
  const bool needs_order = family_of(operation) == Family::ordering;
  if (needs_order && !is_ordered(*type)) {
    return binder.environment.fail(Problem::invalid_operands, span,
                                   concat(binder.environment.spell(*type), " has no order"),
                                   "it can be compared only with `==` and `!=`");
  }
  if (!type->is_text()) widen_all(binder, operands, *type);
  return make_operation(operation, kBool, std::move(operands), span);
}

}  // namespace tidepool::sql
