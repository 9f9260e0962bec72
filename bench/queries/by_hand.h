// The loop that a compiled filter and count is held to. It is built for this very processor.
#pragma once

#include <cstdint>
#include <span>

namespace bench {

std::int64_t count_below(std::span<const std::int32_t> values, std::int32_t limit);

}  // namespace bench
