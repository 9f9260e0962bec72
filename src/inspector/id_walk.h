// Gives a table's ids a slice at a time, over as many frames as that takes.
#pragma once

#include <cstdint>
#include <vector>

#include "tidepool/detail/world.h"

namespace tidepool::inspector {

/// For an ephemeral table, with its disabled rows, or a persistent one. It keeps no reference into the table,
/// so the game may go on meanwhile. A row that comes or goes then may be missed.
class IdWalk {
 public:
  /// It gives those from `first` on, ascending.
  IdWalk(TableIndex table, std::int64_t first) : table_(table), next_(first) {}

  bool is_done() const { return is_done_; }
  /// Appends the next slice, which may be empty.
  Status advance(detail::World& world, std::vector<std::int64_t>& ids);

 private:
  void take_chunk(const detail::Table& table, std::vector<std::int64_t>& ids);
  void take_slots(detail::World& world, std::vector<std::int64_t>& ids);
  Status take_from_disk(detail::World& world, std::vector<std::int64_t>& ids);
  void take(std::int64_t id, std::vector<std::int64_t>& ids);

  TableIndex table_;
  std::int64_t next_;
  /// Of a resident table, the rows passed.
  std::uint32_t position_ = 0;
  bool is_done_ = false;
};

}  // namespace tidepool::inspector
