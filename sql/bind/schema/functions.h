// Resolves functions, each on its first use. These return false after an error.
#pragma once

#include "sql/bind/environment.h"

namespace tidepool::sql {

/// For all the functions of one name.
bool resolve_signatures(Environment& environment, Entity& functions);

/// For one of them. It is added to `schema` if it is the host's, or if the host can call it.
bool check_function(Environment& environment, Entity& function, Schema& schema);

}  // namespace tidepool::sql
