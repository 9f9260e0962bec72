// Resolves enums, structs and constants, each on its first use.
#pragma once

#include "sql/bind/environment.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// Adds what it declares to `schema`, or returns false.
bool resolve_definition(Environment& environment, Declarations& declarations, Entity& entity, Schema& schema);

}  // namespace tidepool::sql
