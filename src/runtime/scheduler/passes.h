// Finds the neighbours in a phase's order that may run as one pass over each chunk, or at the same time. It
// is pure, so the compiler and the scheduler give the same answer.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tidepool/detail/sharing.h"

namespace tidepool::detail {

/// The most systems in one stage.
inline constexpr std::size_t kMostTogether = 16;

struct Neighbour {
  const SystemInfo* info = nullptr;
  const Sharing* sharing = nullptr;
};

/// A *pass* is a run of systems that each touch only their own entity's rows, so that some rows can go
/// through them all before the next. A *stage* is a run of passes that may overlap. Each ends at a position
/// in the order.
struct Placement {
  std::size_t pass_end = 0;
  std::size_t stage_end = 0;
};

/// One for each of `order`.
std::vector<Placement> place_systems(const Catalog& catalog, std::span<const Neighbour> order, bool fuse);

/// Such as "fused with drag, move" or "not fused: it can fault".
std::string describe_fusion(std::span<const Neighbour> order, std::span<const Placement> places,
                            std::size_t position);
/// Such as "may overlap fly", or empty.
std::string describe_overlap(std::span<const Neighbour> order, std::span<const Placement> places,
                             std::size_t position);

}  // namespace tidepool::detail
