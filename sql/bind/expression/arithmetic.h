// Types the arithmetic and comparisons of operands that are already bound.
#pragma once

#include <string_view>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// An arithmetic or bitwise operator, on numbers, structs, times or (for `+`) text.
Bound make_arithmetic(Binder& binder, Operation operation, std::vector<Expr> operands, Span span);

/// Makes a struct of what `compute` gives for each field. An operand that is not a struct is used for every
/// field.
using ForField = std::function<Bound(std::vector<Expr> operands)>;
Bound field_by_field(Binder& binder, std::string_view user, std::vector<Expr> operands, Span span,
                     const ForField& compute);

/// A comparison, or an `in` list.
Bound make_comparison(Binder& binder, Operation operation, std::vector<Expr> operands, Span span);

/// The type at which these numbers are computed together. `user` names the operator or function.
std::optional<Type> find_number_type(Binder& binder, const std::vector<Expr>& operands, std::string_view user,
                                     Span span);

/// Reports that `user` does not take `operand`, and what it does take.
std::nullopt_t refuse_operand(Binder& binder, std::string_view user, const Expr& operand,
                              std::string_view wanted);

}  // namespace tidepool::sql
