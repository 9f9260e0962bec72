// Orders the systems of one phase from their constraints, and finds the conflicts that no order settles.
// It is pure, so the compiler and the scheduler give the same answer.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// A position in the systems given to order_phase().
using SystemIndex = std::uint32_t;

struct OrderEdge {
  SystemIndex first = 0;
  SystemIndex second = 0;
  /// The constraint that made it, such as "bury has after: [wound]".
  std::string reason;
  /// What needs the two in an order, or empty.
  std::string conflict = {};
};

struct OrderProblem {
  enum class Kind : std::uint8_t {
    unknown_name,  ///< A constraint names no system or group. `systems` has its owner.
    other_phase,   ///< A constraint that the phases' own order contradicts. `systems` has its owner, then its
                   ///< target.
    cycle,         ///< `systems` is the path: each runs before the next, and the last before the first.
    conflict,      ///< `systems` has the two that need an order, in declaration order.
  };
  Kind kind = Kind::conflict;
  std::vector<SystemIndex> systems;
  /// For `unknown_name` and `other_phase`, the name as the constraint gives it.
  std::string name;
  /// The cause and the way out.
  std::string message;
};

struct PhaseOrder {
  /// Empty if there is a cycle.
  std::vector<SystemIndex> order;
  std::vector<OrderEdge> edges;
  /// The order may be run only if there are none.
  std::vector<OrderProblem> problems;
};

/// `systems` are those of every phase, in declaration order; the catalog is used for its tables. Of the
/// systems that are free to run next, the one declared first goes.
PhaseOrder order_phase(const Catalog& catalog, std::span<const SystemInfo> systems, Phase phase);

/// Whether the system is in `group`, or in a group inside it.
bool is_in_group(const SystemInfo& system, std::string_view group);

}  // namespace tidepool::detail
