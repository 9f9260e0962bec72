// Binds the functions and operators that take lists.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// A list, or an array as one. `user` names what wants it, for the error.
Bound bind_list(Binder& binder, const syntax::Expr& expr, const Hint& hint, std::string_view user);

/// `append`, `remove`, `remove_at` and `slice`.
Bound bind_list_function(Binder& binder, const OperationInfo& function, const syntax::Expr& call,
                         const Hint& hint);
/// `x in l`, for a list or an array.
Bound bind_membership(Binder& binder, const syntax::Expr& expr);
/// `l + m`, where at least one is a list.
Bound join_lists(Binder& binder, std::vector<Expr> operands, Span span);

/// The operands of an ElementRead.
std::vector<Expr> indexing_operands(const Binder& binder, Expr whole, Expr position);

}  // namespace tidepool::sql
