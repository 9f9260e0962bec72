// Binds a list of clauses: the body of a system or of a match arm, or a command's effects.
#pragma once

#include <span>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// The names that they define are added to the binder's scope. A clause with an error is left out.
std::vector<Clause> bind_clauses(Binder& binder, std::span<const syntax::Step> steps);

}  // namespace tidepool::sql
