// The integer folder. A value is kept in 64 bits, extended from its type's width as its sign requires.
#include "sql/bind/expression/fold.h"

#include <map>

#include "sql/bind/expression/build.h"

namespace tidepool::sql {
namespace {

using Bits = std::uint64_t;

std::int64_t as_signed(Bits bits) { return static_cast<std::int64_t>(bits); }

Bits wrap(Bits bits, const Type& type) {
  const unsigned spare = 64 - width_of(type);
  return type.is_unsigned() ? bits << spare >> spare : static_cast<Bits>(as_signed(bits << spare) >> spare);
}

std::optional<Bits> divide(Bits a, Bits b, const Type& type) {
  if (b == 0) return std::nullopt;
  if (type.is_unsigned()) return a / b;
  return as_signed(b) == -1 ? 0 - a : static_cast<Bits>(as_signed(a) / as_signed(b));
}

// A unary operation has its operand as both `a` and `b`.
std::optional<Bits> apply(Operation operation, Bits a, Bits b, const Type& type) {
  const bool a_is_less = type.is_unsigned() ? a < b : as_signed(a) < as_signed(b);
  const Bits shift = b % width_of(type);
  switch (operation) {
    case Operation::add: return a + b;
    case Operation::subtract: return a - b;
    case Operation::multiply: return a * b;
    case Operation::divide: return divide(a, b, type);
    case Operation::remainder: return b == 0 ? std::nullopt : std::optional(a - *divide(a, b, type) * b);
    case Operation::negate: return 0 - a;
    case Operation::bit_and: return a & b;
    case Operation::bit_or: return a | b;
    case Operation::bit_xor: return a ^ b;
    case Operation::bit_not: return ~a;
    case Operation::shift_left: return a << shift;
    case Operation::shift_right:
      return type.is_unsigned() ? a >> shift : static_cast<Bits>(as_signed(a) >> shift);
    case Operation::abs: return !type.is_unsigned() && as_signed(a) < 0 ? 0 - a : a;
    case Operation::min: return a_is_less ? a : b;
    case Operation::max: return a_is_less ? b : a;
    default: return std::nullopt;
  }
}

class Folder {
 public:
  std::optional<Bits> fold(const Expr& expr) {
    if (expr.type.nullable || !(expr.type.is_integer() || expr.type.kind == TypeKind::enumeration))
      return std::nullopt;
    const std::optional<Bits> bits = fold_node(expr);
    return bits ? std::optional(wrap(*bits, expr.type)) : std::nullopt;
  }

 private:
  std::optional<Bits> fold_node(const Expr& expr) {
    if (const auto* literal = std::get_if<Literal>(&expr.node)) {
      const auto* count = std::get_if<std::int64_t>(&literal->value);
      return count != nullptr ? static_cast<Bits>(*count) : std::get<Bits>(literal->value);
    }
    if (const auto* read = std::get_if<VariableRead>(&expr.node)) {
      const auto found = variables_.find(read->variable);
      return found != variables_.end() ? std::optional(found->second) : std::nullopt;
    }
    if (expr.operands.empty() || expr.operands.size() > 2) return std::nullopt;
    const std::optional<Bits> first = fold(expr.operands.front());
    if (!first) return std::nullopt;
    if (std::holds_alternative<Cast>(expr.node)) return expr.type.is_integer() ? first : std::nullopt;
    if (const auto* let = std::get_if<Let>(&expr.node)) {
      variables_[let->variable] = *first;
      return fold(expr.operands.back());
    }
    const auto* operation = std::get_if<Operation>(&expr.node);
    const std::optional<Bits> second = expr.operands.size() == 2 ? fold(expr.operands.back()) : first;
    return operation != nullptr && second ? apply(*operation, *first, *second, expr.type) : std::nullopt;
  }

  std::map<VariableId, Bits> variables_;
};

}  // namespace

std::optional<WholeNumber> fold_integer(const Expr& expr) {
  const std::optional<Bits> bits = expr.type.is_integer() ? Folder().fold(expr) : std::nullopt;
  if (!bits) return std::nullopt;
  const bool negative = !expr.type.is_unsigned() && as_signed(*bits) < 0;
  return WholeNumber{negative, negative ? 0 - *bits : *bits};
}

}  // namespace tidepool::sql
