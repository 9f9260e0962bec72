// Resolves enums, structs, constants and functions, each on its first use.
#pragma once

#include "sql/bind/environment.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// `entity` is pending, and ends resolved or failed. What it declares is added to `schema`.
void resolve_definition(Environment& environment, Declarations& declarations, Entity& entity, Schema& schema);

}  // namespace tidepool::sql
