// Chooses among the functions of one name by the types of a call's arguments.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// Nothing after an error. Null if none of them fits, which is no error where a built-in function has the
/// name too. It leaves the arguments that it had to bind in Binder::bound_early.
std::optional<const Entity*> choose_overload(Binder& binder, const Entity& functions,
                                             const syntax::Expr& call, bool has_built_in);

}  // namespace tidepool::sql
