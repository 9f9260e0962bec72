// The expressions of a loop program: scalars only, with no effects and no faults.
//
// Lowering has already split structs, arrays and nulls into scalars. A handle is a uint64, a guid is 16
// bytes of text, a list is the text of its elements' bytes, and every other type is the integer or float that
// stores it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/maths_table.h"

namespace tidepool::loop {

enum class Kind : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  text
};

/// The kind that holds a scalar type.
Kind kind_of(const Type& type);
/// The plainest type of this kind.
Type type_of(Kind kind);
std::uint32_t size_of(Kind kind);
constexpr bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_integer(Kind kind) {
  return kind != Kind::boolean && kind != Kind::text && !is_float(kind);
}
/// Whether it is an integer with a sign.
constexpr bool is_signed(Kind kind) {
  return kind == Kind::int8 || kind == Kind::int16 || kind == Kind::int32 || kind == Kind::int64;
}
/// Whether an int32 holds each of its values. A bool's are 0 and 1.
constexpr bool fits_int32(Kind kind) {
  return kind == Kind::boolean || kind == Kind::int8 || kind == Kind::uint8 || kind == Kind::int16 ||
         kind == Kind::uint16 || kind == Kind::int32;
}
constexpr bool fits_32_bits(Kind kind) { return fits_int32(kind) || kind == Kind::uint32; }

/// Each function: its name in `detail::op`, its operand count, and the operand kinds that it takes.
#define TIDEPOOL_LOOP_FUNCTIONS(X)       \
  X(add, 2, Numbers)                     \
  X(subtract, 2, Numbers)                \
  X(multiply, 2, Numbers)                \
  X(divide, 2, Numbers)                  \
  X(remainder, 2, Numbers)               \
  X(negate, 1, Numbers)                  \
  X(bit_and, 2, Integers)                \
  X(bit_or, 2, Integers)                 \
  X(bit_xor, 2, Integers)                \
  X(bit_not, 1, Integers)                \
  X(shift_left, 2, Integers)             \
  X(shift_right, 2, Integers)            \
  X(equal, 2, Everything)                \
  X(not_equal, 2, Everything)            \
  X(less, 2, Everything)                 \
  X(less_equal, 2, Everything)           \
  X(greater, 2, Everything)              \
  X(greater_equal, 2, Everything)        \
  X(lesser, 2, Numbers)                  \
  X(greater_of, 2, Numbers)              \
  X(absolute, 1, Numbers)                \
  X(floor, 1, Floats)                    \
  X(ceil, 1, Floats)                     \
  X(round, 1, Floats)                    \
  X(sqrt, 1, Floats)                     \
  TIDEPOOL_MATHS_FUNCTIONS(X)            \
  X(order_key, 1, Floats)                \
  X(add_overflows, 2, Integers)          \
  X(subtract_overflows, 2, Integers)     \
  X(multiply_overflows, 2, Integers)     \
  X(rescale, 3, Fixed)                   \
  X(rescale_rounded, 3, Fixed)           \
  X(rescale_overflows, 3, Fixed)         \
  X(rescale_rounded_overflows, 3, Fixed) \
  X(nearest_count, 2, Fixed)             \
  X(scaled_to_double, 2, Fixed)          \
  X(hash_mix, 2, Fixed)                  \
  X(hash_text, 1, Fixed)                 \
  X(like, 2, Fixed)                      \
  X(like_escaped, 3, Fixed)              \
  X(leading_integer, 1, Fixed)           \
  X(leading_real, 1, Fixed)              \
  X(character_count, 1, Fixed)           \
  X(byte_count, 1, Fixed)                \
  X(trim, 1, Fixed)                      \
  X(substring, 3, Fixed)                 \
  X(bytes_at, 3, Fixed)                  \
  X(find_bytes, 2, Fixed)                \
  X(round_to, 2, Fixed)                  \
  X(round_count_to, 3, Fixed)            \
  X(fixed_sqrt, 2, Fixed)                \
  X(fixed_sin, 2, Fixed)                 \
  X(fixed_cos, 2, Fixed)                 \
  X(fixed_atan2, 3, Fixed)               \
  X(date_part, 2, Fixed)                 \
  X(bits_at, 3, Fixed)                   \
  X(float_at, 2, Fixed)                  \
  X(double_at, 2, Fixed)                 \
  X(next_random, 1, Fixed)               \
  X(random_int, 2, Fixed)                \
  X(random_float, 1, Fixed)              \
  X(random_mix, 2, Fixed)

enum class Op : std::uint8_t {
  constant,
  variable,
  load,
  /// Whether a Find gave its row.
  found,
  /// An ephemeral row's id as an int32, or an event's position as an int64.
  row_id,
  row_handle,
  /// A sql::FrameValue.
  frame,
  /// The time of day, as an int64 of microseconds. It may differ each time, so a command reads it once.
  clock,
  /// How many rows a scan for this row would visit, as an int64. The row need not be declared.
  table_size,
  /// Whether a fault has emptied the view that is the table `number`.
  view_failed,
  /// Whether each row of the hierarchy that is the table `number` has a higher id than its parent.
  parents_first,

  /// Whether the row of the table `number`, for the handle that is the operand, has this detail::Mark.
  changed,
  added,
  convert,
  /// Whether its operand, an int32 or an int64, is in the set of the buffer `number`.
  is_member,
  // These evaluate an operand only if it decides the result.
  select,
  logical_and,
  logical_or,
  logical_not,
#define TIDEPOOL_LOOP_ENUMERATOR(name, operands, kinds) name,
  TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_LOOP_ENUMERATOR)
#undef TIDEPOOL_LOOP_ENUMERATOR
};

/// For a function, `select` or a logical operation. Empty for any other.
std::string_view name_of(Op op);

using VariableId = std::uint32_t;
using RowId = std::uint32_t;

struct Node;
using Expr = std::shared_ptr<const Node>;

/// One scalar of a row.
struct Cell {
  /// A table's column, a buffer's field, or a position among the arguments or outputs.
  std::uint32_t column = 0;
  /// The scalar's type, its offset in the column's value, and the way to it, as in detail::Leaf.
  Type type;
  std::uint32_t offset = 0;
  std::string path;
  /// An int64 to add to the offset, for an array element that is chosen at run time. Or null.
  Expr extra;
};

/// Of two cells of one row, ignoring `extra`.
inline bool is_same_cell(const Cell& a, const Cell& b) {
  return a.column == b.column && a.offset == b.offset && kind_of(a.type) == kind_of(b.type);
}

struct Node {
  Op op = Op::constant;
  Kind kind = Kind::boolean;
  std::vector<Expr> operands;
  /// A VariableId, RowId or FrameValue. For an integer or bool constant, its value widened by its sign.
  std::uint64_t number = 0;
  double real = 0;
  std::string text;
  Cell cell;
};

// These build expressions, and fold those with a plain answer.

Expr integer(Kind kind, std::int64_t value);
Expr int64(std::int64_t value);
Expr boolean(bool value);
Expr real(Kind kind, double value);
Expr text(std::string value);
Expr zero(Kind kind);
/// The ends of a number's range. A float's are the infinities.
Expr lowest(Kind kind);
Expr highest(Kind kind);
/// For `variable`, `found`, `row_id`, `row_handle`, `frame`, `clock`, `table_size`, `view_failed` and
/// `parents_first`.
Expr leaf(Op op, Kind kind, std::uint32_t number);
Expr is_member(std::uint32_t buffer, Expr value);
Expr load(RowId row, Cell cell);
/// A function whose result has the kind of its first operand.
Expr apply(Op op, std::vector<Expr> operands);
Expr apply(Op op, Kind result, std::vector<Expr> operands);
Expr compare(Op op, Expr left, Expr right);
Expr convert(Expr value, Kind kind);
Expr select(Expr condition, Expr then, Expr otherwise);
Expr both(Expr left, Expr right);
Expr all_hold(const std::vector<Expr>& conditions);
Expr either(Expr left, Expr right);
Expr negation(Expr value);

/// Whether the two are written alike.
bool is_same(const Expr& a, const Expr& b);
/// Whether its `number` is a row that must be in scope.
inline bool reads_row(const Node& node) {
  return node.op == Op::load || node.op == Op::found || node.op == Op::row_id || node.op == Op::row_handle;
}
inline bool is_constant(const Expr& expr) { return expr->op == Op::constant; }
inline bool is_true(const Expr& expr) { return is_constant(expr) && expr->number != 0; }
inline bool is_false(const Expr& expr) { return is_constant(expr) && expr->number == 0; }
/// Whether it is a constant whose stored bytes are all zero.
bool is_zero(const Expr& expr);

}  // namespace tidepool::loop
