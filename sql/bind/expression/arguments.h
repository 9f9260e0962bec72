// Matches the arguments of a call, by position or by name, to a routine's parameters.
#pragma once

#include <optional>
#include <vector>

#include "sql/bind/environment.h"

namespace tidepool::sql {

/// The argument for each of the callee's parameters, in their order.
std::optional<std::vector<const syntax::Expr*>> match_arguments(Environment& environment,
                                                                const Routine& callee,
                                                                const syntax::Invocation& call);

inline const Variable& parameter_of(const Routine& routine, std::size_t position) {
  return routine.symbols.variables[routine.parameters[position]];
}

}  // namespace tidepool::sql
