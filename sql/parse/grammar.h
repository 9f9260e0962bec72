// The rules of the grammar that its three parts (expressions, steps and declarations) share.
#pragma once

#include <cstdint>
#include <string_view>

#include "sql/parse/cursor.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// Where an expression stands decides which tokens end it.
enum class Place : std::uint8_t {
  enclosed,   ///< Within brackets of its own.
  step,       ///< A `|` may open the next step.
  group_key,  ///< As `step`, and a `(` may open the group's pipeline.
  ordering,   ///< As `enclosed`, in a system's options, where a `?` may end a name.
  target,     ///< As `step`, and a `{` opens a payload.
};

/// A node whose text runs from `first` to the last token taken. `height_below` is that of a subquery in it.
syntax::Expr make_node(Cursor& cursor, Span first, syntax::Expr::Node node,
                       std::vector<syntax::Expr> operands = {}, std::uint32_t height_below = 0);
/// A node for the steps that `parse` finds in parentheses.
syntax::Expr parse_subquery(Cursor& cursor, Span first, Subquery::Kind kind,
                            std::vector<syntax::Expr> operands, syntax::Steps (*parse)(Cursor&));

/// A vector of moved expressions, which a braced list would copy.
template <class... Operands>
std::vector<syntax::Expr> list_of(Operands... operands) {
  std::vector<syntax::Expr> list;
  (list.push_back(std::move(operands)), ...);
  return list;
}

syntax::Expr parse_expression(Cursor& cursor, Place place = Place::enclosed);
syntax::TypeName parse_type(Cursor& cursor);

/// An expression, perhaps after a name and `sign`.
syntax::Item parse_item(Cursor& cursor, std::string_view sign, Place place = Place::enclosed);
/// `{ name = value, ... }`, with every name given.
syntax::Items parse_payload(Cursor& cursor);

/// `(value, name = value, ...)`.
syntax::Items parse_arguments(Cursor& cursor);
/// `name(arguments)`.
syntax::Invocation parse_invocation(Cursor& cursor);

/// Steps up to a closing bracket or the end of the text.
syntax::Steps parse_steps(Cursor& cursor);
/// Whether the token `ahead` is the keyword of a step, and not a name with the same spelling.
bool at_step(const Cursor& cursor, std::size_t ahead);
/// Whether the cursor is at a `|` that opens a step, and not at a bitwise or.
bool at_pipe(const Cursor& cursor);

/// Whether the cursor is at the first word of a declaration that starts a line.
bool at_declaration(const Cursor& cursor);

}  // namespace tidepool::sql
