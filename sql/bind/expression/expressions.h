// One binding function for each kind of expression. Binder::bind chooses among them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

// literals.cc
Bound bind_node(Binder& binder, const syntax::Number& number, const syntax::Expr& expr, const Hint& hint);
Bound bind_node(Binder& binder, const syntax::Text& text, const syntax::Expr& expr, const Hint& hint);
Bound bind_node(Binder& binder, syntax::Keyword keyword, const syntax::Expr& expr, const Hint& hint);
Bound bind_node(Binder& binder, const syntax::ArrayLiteral&, const syntax::Expr& expr, const Hint& hint);
Bound bind_node(Binder& binder, const syntax::StructLiteral& literal, const syntax::Expr& expr, const Hint&);

// names.cc
Bound bind_node(Binder& binder, const syntax::Identifier& identifier, const syntax::Expr& expr, const Hint&);
Bound bind_node(Binder& binder, const syntax::Parameter& parameter, const syntax::Expr& expr,
                const Hint& hint);
Bound bind_node(Binder& binder, const syntax::Member& member, const syntax::Expr& expr, const Hint&);
Bound bind_node(Binder& binder, const syntax::Element&, const syntax::Expr& expr, const Hint&);

// operators.cc
Bound bind_node(Binder& binder, Operation operation, const syntax::Expr& expr, const Hint& hint);
Bound bind_node(Binder& binder, const syntax::Between&, const syntax::Expr& expr, const Hint&);

// conversions.cc
Bound bind_node(Binder& binder, const syntax::Conversion& conversion, const syntax::Expr& expr, const Hint&);

// calls.cc
Bound bind_node(Binder& binder, const syntax::Call& call, const syntax::Expr& expr, const Hint& hint);

// subqueries.cc
Bound bind_node(Binder& binder, const syntax::Subquery& subquery, const syntax::Expr& expr, const Hint&);

/// How freely an expression takes its type from its surroundings, least free first.
enum class Freedom : std::uint8_t {
  typed,
  real,     ///< Made of numeric literals, and not whole.
  literal,  ///< Made of any other literals.
  open,     ///< `null`, `none`, or a parameter whose type is yet to be inferred.
};

Freedom freedom_of(const Binder& binder, const syntax::Expr& expr);

bool is_built_in_function(std::string_view name);
/// Whether this built-in function gives a number of the type of its arguments.
bool is_maths_function(std::string_view name);
/// `expr` is a call, under any name.
Bound bind_built_in(Binder& binder, const OperationInfo& function, const syntax::Expr& expr,
                    const Hint& hint);

}  // namespace tidepool::sql
