// The interpreter's vector primitives: which of 64 neighbouring numbers lie in a range.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/compiler/ir/loop_expr.h"

namespace tidepool::interpret {

/// Both ends are included. They are the bits of two integers of the cells' kind, or of two doubles.
using RangeTest = std::uint64_t (*)(const std::byte* cells, std::uint64_t low, std::uint64_t high);

/// For bools and integers. With `as_doubles`, for floats and int32.
RangeTest find_range_test(loop::Kind cells, bool as_doubles, bool force_scalar);

}  // namespace tidepool::interpret
