// The operators: their spelling, meaning and precedence.
#pragma once

#include <cstdint>
#include <string_view>

#include "sql/bound_expr.h"

namespace tidepool::sql {

/// Loosest first.
enum class Precedence : std::uint8_t {
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equality,
  relation,
  coalesce,
  shift,
  sum,
  product,
  unary
};

struct OperatorInfo {
  std::string_view spelling;
  Operation operation;
  Precedence precedence = Precedence::unary;
};

inline constexpr OperatorInfo kBinaryOperators[] = {
    {"||", Operation::logical_or, Precedence::logical_or},
    {"&&", Operation::logical_and, Precedence::logical_and},
    {"|", Operation::bit_or, Precedence::bit_or},
    {"^", Operation::bit_xor, Precedence::bit_xor},
    {"&", Operation::bit_and, Precedence::bit_and},
    {"==", Operation::equal, Precedence::equality},
    {"!=", Operation::not_equal, Precedence::equality},
    {"<", Operation::less, Precedence::relation},
    {"<=", Operation::less_equal, Precedence::relation},
    {">", Operation::greater, Precedence::relation},
    {">=", Operation::greater_equal, Precedence::relation},
    {"in", Operation::in_list, Precedence::relation},
    {"like", Operation::like, Precedence::relation},
    {"??", Operation::coalesce, Precedence::coalesce},
    {"<<", Operation::shift_left, Precedence::shift},
    {">>", Operation::shift_right, Precedence::shift},
    {"+", Operation::add, Precedence::sum},
    {"-", Operation::subtract, Precedence::sum},
    {"*", Operation::multiply, Precedence::product},
    {"/", Operation::divide, Precedence::product},
    {"%", Operation::remainder, Precedence::product},
};

inline constexpr OperatorInfo kUnaryOperators[] = {
    {"-", Operation::negate},
    {"!", Operation::logical_not},
    {"~", Operation::bit_not},
};

/// Of an operation that an operator stands for.
constexpr std::string_view spelling_of(Operation operation) {
  for (const OperatorInfo& info : kBinaryOperators) {
    if (info.operation == operation) return info.spelling;
  }
  for (const OperatorInfo& info : kUnaryOperators) {
    if (info.operation == operation) return info.spelling;
  }
  return "?:";
}

}  // namespace tidepool::sql
