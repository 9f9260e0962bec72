// Binds a view, and gives its table a shape.
#pragma once

#include "sql/bind/environment.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// Adds it to `schema`, or returns false.
bool bind_view(Environment& environment, Declarations& declarations, const Entity& entity, Schema& schema);

class Binder;
/// A view can follow a join, so each `(pipeline)` of at most one row becomes one. In view_joins.cc.
Pipeline join_subqueries(Binder& binder, Pipeline pipeline);

}  // namespace tidepool::sql
