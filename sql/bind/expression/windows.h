// Binds the calls of window functions and running aggregates, in pipelines and in SQL.
#pragma once

#include <string_view>

#include "sql/bind/expression/aggregates.h"

namespace tidepool::sql {

struct WindowInfo {
  std::string_view name;
  WindowFunction function;
  std::size_t least;
  std::size_t most;
};

/// Only SQL has it, and only with OVER.
inline constexpr WindowInfo kNtile{"ntile", WindowFunction::ntile, 1, 1};

const WindowInfo* find_window_function(std::string_view name);
/// Whether this call of an aggregate is over a window, and does not gather rows.
bool is_running(const Binder& binder, const syntax::Call& call);

/// Each adds the call to Binder::windows, and gives the read of its result.
Bound bind_window_call(Binder& binder, const WindowInfo& function, const syntax::Expr& call);
Bound bind_running_aggregate(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call);

}  // namespace tidepool::sql
