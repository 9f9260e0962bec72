// Bound expressions: every name resolved, every node typed, and every conversion an explicit Cast.
//
// Later stages rely on these rules:
// - A node's type is nullable exactly when it can be null. Operands may differ in that and, for text,
//   in being `string` or `string(N)`; where an Operation says "one type" they differ in nothing else.
// - A value that is stored, passed, returned or composed already has its target's exact type.
// - Constants, functions, procedures and queries are inlined where they are used.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sql/operations.h"
#include "sql/span.h"
#include "tidepool/catalog.h"

namespace tidepool::sql {

struct Pipeline;

/// A named value: a parameter, `let`, derived column, group key or aggregate. Indexes Symbols::variables.
using VariableId = std::uint32_t;
/// One use of a table under an alias. Indexes Symbols::aliases.
using AliasId = std::uint32_t;

/// A scalar constant. Null is std::monostate. Unsigned integers, and `none` as 0, are uint64. Signed
/// integers, enums, fixed-point, decimal and time values are their stored count, as an int64. Both float
/// types are double. Text, binary and the 16 bytes of a guid are a string.
struct Literal {
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string> value;
};

/// A column of an alias's current row. Its type is nullable if the column is, or the row may be missing.
struct ColumnRead {
  AliasId alias = 0;
  ColumnIndex column = 0;
  bool old = false;
};

struct SingletonRead {
  TableIndex table = 0;
  ColumnIndex column = 0;
  bool old = false;
};

struct VariableRead {
  VariableId variable = 0;
};

enum class FrameValue : std::uint8_t { dt, fixed_dt, alpha, frame, fixed_tick };

/// `entity_handle(alias)`: `none` if the row is missing.
struct HandleOf {
  AliasId alias = 0;
};

/// Whether a join that may miss found a row. Never null.
struct RowFound {
  AliasId alias = 0;
};

/// A field of operand 0, a struct.
struct FieldRead {
  std::uint32_t field = 0;
};

/// Element number operand 1 (a long, not nullable) of operand 0, an array or a list. Past the end is a
/// fault. Where the list is a column, operand 2 is its row's id, for the fault to name.
struct ElementRead {};

/// A struct, array or list made of the operands, in order.
struct Compose {};

/// Converts operand 0 to the node's type: between numbers, between an integer and a bool, an enum or a
/// time value, between the kinds of text, from an array or a list to a list, or to the nullable form. Null
/// stays null. A text that does not fit a `string(N)` is a fault, and so is null where the node's type is not
/// nullable.
struct Cast {
  /// A value that does not fit is a fault, as in a command's store. Otherwise it wraps or saturates.
  bool checked = false;
};

/// Gives `variable` the value of operand 0, then is operand 1. It keeps an operand from being repeated.
struct Let {
  VariableId variable = 0;
};

struct Subquery {
  enum class Kind : std::uint8_t {
    exists,
    value,     ///< The only output of the first row, or null.
    contains,  ///< Operand 0 `in` the only output, of one type.
    record,    ///< As `exists`, and it gives `variables` the first row's outputs, or null.
    keys       ///< The only output of each row. Only the planner makes it, as the list of an access path.
  };
  Kind kind = Kind::exists;
  /// It may read the aliases and variables around it.
  std::shared_ptr<const Pipeline> pipeline;
  std::vector<VariableId> variables;
};

struct Expr {
  using Node = std::variant<Literal, Operation, ColumnRead, SingletonRead, VariableRead, FrameValue, HandleOf,
                            RowFound, FieldRead, ElementRead, Compose, Cast, Let, Subquery>;
  Node node;
  Type type;
  std::vector<Expr> operands;
  Span span;
};

struct Variable {
  std::string name;
  Type type;
  /// For editors: where it got its name, or empty.
  Span definition = {};
};

struct Alias {
  std::string name;
  TableIndex table = 0;
  bool including_disabled = false;
};

/// What the ids in one query, system, command or function stand for. Each is defined in one place.
struct Symbols {
  std::vector<Variable> variables;
  std::vector<Alias> aliases;
};

}  // namespace tidepool::sql
