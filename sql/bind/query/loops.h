// Recursion: the stage `loop`, and WITH RECURSIVE.
#pragma once

#include <functional>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// Binds the step at this position, in which `newest` is the row that it starts from.
using BindStep =
    std::function<std::optional<Pipeline>(std::size_t position, std::span<const VariableId> newest)>;

/// The rows of `seed`, and what `steps` make of each. Their columns are as wide as the steps need.
std::optional<NestedSource> make_loop_source(Binder& binder, Pipeline seed, std::size_t steps,
                                             bool keeps_repeats, const BindStep& bind_step, Span span);

/// A source of one row, whose columns are these variables. It is in scope under `name`, which may be empty.
Source declare_newest_row(Binder& binder, const syntax::Name& alias, std::span<const VariableId> newest,
                          Span span);

}  // namespace tidepool::sql
