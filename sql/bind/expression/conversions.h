// Brings values to the types that their places need, or says why it cannot.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// `value` with exactly the type `target`, by the conversions that need no `as`.
Bound convert(Binder& binder, Expr value, const Type& target);
/// The same, but a value that may be null stays so.
Bound convert_keeping_null(Binder& binder, Expr value, const Type& target);
/// As `convert`, for the result of arithmetic on a `target`: it also undoes the promotion.
Bound convert_back(Binder& binder, Expr value, const Type& target);

/// The common type of `values`. `user` names what needs it, such as "`+`".
std::optional<Type> find_common_type(Binder& binder, std::span<const Expr> values, std::string_view user,
                                     Span span);
/// Converts each of `values` to `type`, which all convert to implicitly. Those that may be null stay so.
void widen_all(const Binder& binder, std::span<Expr> values, const Type& type);

}  // namespace tidepool::sql
