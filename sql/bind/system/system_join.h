// Binds the joins of a system.
#pragma once

#include <optional>
#include <span>

#include "sql/bind/system/effects.h"

namespace tidepool::sql {

/// `later` is the steps after the join. A `sort` and a `take` that belong to it are removed from its front.
std::vector<Clause> bind_system_join(Binder& binder, const syntax::Step& step,
                                     std::span<const syntax::Step>& later);

/// The only key of `sort`, which must be a column of `alias`.
std::optional<SortKey> bind_walk_key(Binder& binder, const syntax::Step& sort, AliasId alias);

}  // namespace tidepool::sql
