// Recognises a box on the axes of a grid index among a table's conditions.
#pragma once

#include <optional>
#include <vector>

#include "planner/physical/access_paths.h"

namespace tidepool::planner {

/// Whether `written` is the field at `path` of `column`, rounded at most as a grid rounds it.
bool is_axis(const Context& context, const sql::Expr& written, const Reference& column,
             std::string_view path);

/// Absent unless at least two axes are bounded on both sides.
std::optional<BoxAccess> find_box(const Context& context, sql::AliasId alias, std::uint32_t grid,
                                  const std::vector<const Condition*>& conditions);

}  // namespace tidepool::planner
