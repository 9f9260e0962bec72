// A row for each operator and function.
#include "sql/operations.h"

#include <array>

#include "sql/compile_limits.h"

namespace tidepool::sql {
namespace {

constexpr OperationInfo infix(Operation operation, std::string_view symbol, Family family,
                              Precedence precedence, Expense expense = Expense::cheap) {
  return {operation, symbol, family, expense, Notation::infix, precedence};
}

constexpr OperationInfo prefix(Operation operation, std::string_view symbol, Family family) {
  return {operation, symbol, family, Expense::cheap, Notation::prefix, Precedence::unary};
}

constexpr OperationInfo callable(Operation operation, std::string_view name, Family family, std::size_t least,
                                 std::size_t most, Expense expense = Expense::dear) {
  return {.operation = operation,
          .name = name,
          .family = family,
          .expense = expense,
          .least = least,
          .most = most};
}

template <class... Kinds>
constexpr OperationInfo typed(OperationInfo info, Kinds... signature) {
  std::size_t position = 0;
  ((info.signature[position++] = signature), ...);
  return info;
}

constexpr auto make_operations() {
  using enum TypeKind;
  using Op = Operation;
  constexpr std::size_t kMany = kParameters.most;
#define TIDEPOOL_ROW(name, operands, kinds) callable(Op::name, #name, Family::floats, operands, operands),
  // clang-format off
  return std::to_array<OperationInfo>({
      infix(Op::add, "+", Family::arithmetic, Precedence::sum),
      infix(Op::subtract, "-", Family::arithmetic, Precedence::sum),
      infix(Op::multiply, "*", Family::arithmetic, Precedence::product),
      infix(Op::divide, "/", Family::arithmetic, Precedence::product),
      infix(Op::remainder, "%", Family::arithmetic, Precedence::product, Expense::dear),
      prefix(Op::negate, "-", Family::arithmetic),
      infix(Op::bit_and, "&", Family::bitwise, Precedence::bit_and),
      infix(Op::bit_or, "|", Family::bitwise, Precedence::bit_or),
      infix(Op::bit_xor, "^", Family::bitwise, Precedence::bit_xor),
      prefix(Op::bit_not, "~", Family::bitwise),
      infix(Op::shift_left, "<<", Family::bitwise, Precedence::shift),
      infix(Op::shift_right, ">>", Family::bitwise, Precedence::shift),
      infix(Op::equal, "==", Family::equality, Precedence::equality),
      infix(Op::not_equal, "!=", Family::equality, Precedence::equality),
      infix(Op::less, "<", Family::ordering, Precedence::relation),
      infix(Op::less_equal, "<=", Family::ordering, Precedence::relation),
      infix(Op::greater, ">", Family::ordering, Precedence::relation),
      infix(Op::greater_equal, ">=", Family::ordering, Precedence::relation),
      infix(Op::logical_and, "&&", Family::logic, Precedence::logical_and),
      infix(Op::logical_or, "||", Family::logic, Precedence::logical_or),
      prefix(Op::logical_not, "!", Family::logic),
      {Op::is_null, "== null", Family::choice, Expense::cheap, Notation::postfix, Precedence::equality},
      infix(Op::coalesce, "??", Family::choice, Precedence::coalesce),
      {Op::conditional, "?:", Family::choice, Expense::cheap, Notation::ternary, Precedence::conditional},
      infix(Op::in_list, "in", Family::equality, Precedence::relation),
      callable(Op::abs, "abs", Family::numbers, 1, 1, Expense::cheap),
      callable(Op::min, "min", Family::numbers, 2, kMany, Expense::cheap),
      callable(Op::max, "max", Family::numbers, 2, kMany, Expense::cheap),
      callable(Op::clamp, "clamp", Family::numbers, 3, 3, Expense::cheap),
      callable(Op::floor, "floor", Family::numbers, 1, 1, Expense::cheap),
      callable(Op::ceil, "ceil", Family::numbers, 1, 1, Expense::cheap),
      callable(Op::round, "round", Family::numbers, 1, 2, Expense::cheap),
      callable(Op::lerp, "lerp", Family::fractions, 3, 3, Expense::cheap),
      callable(Op::sqrt, "sqrt", Family::floats, 1, 1, Expense::cheap),
      TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ROW)
      infix(Op::like, "like", Family::pattern, Precedence::relation, Expense::dear),
      infix(Op::concatenate, "+", Family::joined_text, Precedence::sum, Expense::dear),
      callable(Op::concatenate, "concat", Family::joined_text, 2, kMany),
      callable(Op::length, "length", Family::length, 1, 1),
      typed(callable(Op::lower, "lower", Family::fixed, 1, 1), string, string),
      typed(callable(Op::upper, "upper", Family::fixed, 1, 1), string, string),
      typed(callable(Op::trim, "trim", Family::fixed, 1, 1), string, string),
      typed(callable(Op::substring, "substring", Family::fixed, 3, 3), string, string, int64, int64),
      typed(callable(Op::replace, "replace", Family::fixed, 3, 3), string, string, string, string),
      typed(callable(Op::contains, "contains", Family::fixed, 2, 2), boolean, string, string),
      typed(callable(Op::starts_with, "starts_with", Family::fixed, 2, 2), boolean, string, string),
      typed(callable(Op::ends_with, "ends_with", Family::fixed, 2, 2), boolean, string, string),
      typed(callable(Op::index_of, "index_of", Family::fixed, 2, 2), int32, string, string),
      typed(callable(Op::year, "year", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::month, "month", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::day, "day", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::hour, "hour", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::minute, "minute", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::second, "second", Family::fixed, 1, 1), int32, datetime),
      typed(callable(Op::weekday, "weekday", Family::fixed, 1, 1), int32, datetime),
      callable(Op::round_to, "round", Family::implied, 2, 2),
      callable(Op::to_text, "text of", Family::implied, 1, 1),
      callable(Op::real_text, "text of", Family::implied, 1, 1),
      callable(Op::leading_integer, "integer in", Family::implied, 1, 1),
      callable(Op::leading_real, "number in", Family::implied, 1, 1),
      callable(Op::host_function, "extern fn", Family::implied, 3, kMany),
      callable(Op::append, "append", Family::list, 2, 2),
      callable(Op::remove, "remove", Family::list, 2, 2),
      callable(Op::remove_at, "remove_at", Family::list, 2, 2),
      callable(Op::slice, "slice", Family::list, 3, 3),
      infix(Op::member_of, "in", Family::list, Precedence::relation, Expense::dear),
      typed(callable(Op::entity_id, "entity_id", Family::handle_part, 1, 1), int32),
      typed(callable(Op::entity_generation, "entity_generation", Family::handle_part, 1, 1), uint32),
      typed(callable(Op::rand_int, "rand_int", Family::fixed, 2, 2), int32, uint32, int32),
      typed(callable(Op::rand_float, "rand_float", Family::fixed, 1, 3), float32, uint32, float32, float32),
      callable(Op::rand_hash, "rand_hash", Family::hash, 1, kMany),
      callable(Op::changed, "changed", Family::tracking, 1, 1),
      callable(Op::added, "added", Family::tracking, 1, 1),
      callable(Op::quietly, "try", Family::implied, 1, 1),
  });
  // clang-format on
#undef TIDEPOOL_ROW
}

constexpr auto kOperations = make_operations();

// Each operation's first row.
constexpr auto kRowOf = [] {
  std::array<const OperationInfo*, 256> rows{};
  for (std::size_t row = kOperations.size(); row-- > 0;)
    rows[static_cast<std::uint8_t>(kOperations[row].operation)] = &kOperations[row];
  return rows;
}();

}  // namespace

std::span<const OperationInfo> all_operations() { return kOperations; }

const OperationInfo& info_of(Operation operation) { return *kRowOf[static_cast<std::uint8_t>(operation)]; }

}  // namespace tidepool::sql
