// Expands the uses of constants and functions.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

Bound inline_constant(Binder& binder, const Entity& constant, Span use);
Bound inline_function(Binder& binder, const Entity& function, const syntax::Expr& call);

/// Reports a call that does not have from `least` to `most` arguments.
bool check_argument_count(Environment& environment, const syntax::Expr& call, std::size_t least,
                          std::size_t most);

}  // namespace tidepool::sql
