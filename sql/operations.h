// The one table of the language's operators and functions. The parser, the binder, the planner and the
// printers all read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tidepool/detail/maths_table.h"
#include "tidepool/type.h"

namespace tidepool::sql {

/// Unless noted, the result is null when an operand is.
enum class Operation : std::uint8_t {
  // Operands and result of one number type, at least 32 bits wide. Arithmetic on structs arrives as a
  // Compose of these. `add` and `subtract` also take datetimes and timespans, and `multiply` and `divide`
  // a timespan and a long: all are int64 counts, so those operands need not have one type.
  add,
  subtract,
  multiply,
  divide,
  remainder,
  negate,
  // Integers of one type, at least 32 bits wide. A shift count is taken modulo the width.
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shift_left,
  shift_right,
  // Operands of one type. Structs, arrays, lists and handles allow only the first two.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  // Three-valued, and the second operand is evaluated only if needed.
  logical_and,
  logical_or,
  logical_not,
  is_null,      ///< Never null.
  coalesce,     ///< `a ?? b`, of one type. Null only if `b` is.
  conditional,  ///< `c ? a : b`, where a null `c` picks `b`. Both have the result's exact type.
  in_list,      ///< The first operand among the others, all of one type, by SQL's rule for nulls.
  // Operands and result of one number type, at least 32 bits wide.
  abs,
  min,
  max,
  clamp,
  floor,
  ceil,
  round,
  lerp,      ///< Not for integers.
  round_to,  ///< The second operand is a long: the number of places.
  // Operands and result of one float type. `sqrt`, `sin`, `cos` and `atan2` also take fixed point.
  sqrt,
#define TIDEPOOL_ENUMERATOR(name, operands, kinds) name,
  TIDEPOOL_MATHS_FUNCTIONS(TIDEPOOL_ENUMERATOR)
#undef TIDEPOOL_ENUMERATOR
  // Text. Results that are text have the type `string`.
  like,         ///< A third operand is the escape character.
  concatenate,  ///< Also of two lists of one type.
  length,       ///< In characters for text, bytes for binary and elements for a list, as an int.
  lower,
  upper,
  trim,
  substring,  ///< (text, long start from 1, long count), in characters.
  replace,
  contains,
  starts_with,
  ends_with,
  index_of,  ///< In characters from 1, or 0, as an int.
  to_text,   ///< Any scalar that is not text.
  // As SQLite converts: a double to text, and the start of a text to a long or a double.
  real_text,
  leading_integer,
  leading_real,
  // The parts of a datetime, as ints, in the order of DatePart.
  year,
  month,
  day,
  hour,
  minute,
  second,
  weekday,
  /// An `extern fn`: its position in Schema::externs, its name and its location, as literals, and then its
  /// arguments. No null
  /// argument makes the result null.
  host_function,
  // Lists. The first operand and the result have one type, and no other operand makes the result null.
  append,     ///< (list, element).
  remove,     ///< (list, element): without the first that equals it.
  remove_at,  ///< As the operands of ElementRead.
  slice,      ///< (list, long start from 0, long count), as far as the list reaches.
  member_of,  ///< (value, list), as `in_list`. The elements convert implicitly to the value's type.
  // Handles. The first gives an int and the second a uint.
  entity_id,
  entity_generation,
  // Randomness.
  rand_int,    ///< (uint, int) to int.
  rand_float,  ///< (uint) or (uint, float, float) to float.
  rand_hash,   ///< One or more ulongs to a uint.
  // Change tracking: an alias's handle, and its table's index as a literal, to a bool.
  changed,
  added,
  /// Its operand, or null if computing that would fault. Only the planner makes it, so even a handle may be
  /// null here. See planner/logical/faults.h.
  quietly,
};

/// Which operands an operation takes, and so how it is bound.
enum class Family : std::uint8_t {
  arithmetic,
  bitwise,
  equality,  ///< With `in`.
  ordering,
  logic,
  choice,     ///< It decides for itself what a null operand means.
  numbers,    ///< A function of any numbers.
  fractions,  ///< Its integer arguments become floats.
  floats,     ///< The same, and fixed-point numbers are refused.
  fixed,      ///< It has OperationInfo::signature.
  pattern,
  joined_text,
  length,
  list,
  handle_part,
  hash,
  tracking,
  implied,  ///< No text calls it by this name.
};

/// How tightly an operator binds. The order is the meaning, loosest first.
enum class Precedence : std::uint8_t {
  conditional,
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
  unary,
  atom
};

constexpr Precedence tighter_than(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

enum class Notation : std::uint8_t { call, prefix, infix, postfix, ternary };

/// Whether one instruction does it, on vectors too.
enum class Expense : bool { cheap, dear };

struct OperationInfo {
  Operation operation;
  /// An operator's symbol, or a function's name.
  std::string_view name;
  Family family;
  Expense expense;
  Notation notation = Notation::call;
  Precedence precedence = Precedence::atom;
  /// How many arguments a call takes.
  std::size_t least = 0;
  std::size_t most = 0;
  /// For the families `fixed` and `handle_part`: the result, then the parameters.
  TypeKind signature[4] = {};
};

/// Text has both `+` and `concat`, so that operation has two rows.
std::span<const OperationInfo> all_operations();
const OperationInfo& info_of(Operation operation);

inline Family family_of(Operation operation) { return info_of(operation).family; }
inline std::string_view spelling_of(Operation operation) { return info_of(operation).name; }

}  // namespace tidepool::sql
