// Binds a view, and gives its table a shape.
#pragma once

#include "sql/bind/environment.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// `entity` is pending, and ends resolved or failed.
void bind_view(Environment& environment, Entity& entity, Schema& schema);

}  // namespace tidepool::sql
