// Finds a resident row's slot by its id.
#pragma once

#include "tidepool/detail/memory.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

/// An array for the ids from 0 up to a few times the number of rows, and a hash table for all others.
/// Neither shrinks, so putting back an id that was removed needs no memory.
class IdMap {
 public:
  /// It keeps the id members of `view` current.
  IdMap(Memory& memory, SavedView& view) : memory_(memory), view_(view), direct_(memory), hashed_(memory) {}

  /// Makes room for `id` in a table of about `rows` rows.
  [[nodiscard]] bool reserve(std::int64_t id, std::size_t rows) {
    return is_direct(id) || make_room(id, rows);
  }
  void add(std::int64_t id, std::uint32_t slot);
  void remove(std::int64_t id);

  std::size_t bytes() const { return direct_.bytes() + hashed_.bytes(); }

 private:
  bool is_direct(std::int64_t id) const { return static_cast<std::uint64_t>(id) < direct_.size(); }
  bool make_room(std::int64_t id, std::size_t rows);
  bool rebuild(std::size_t direct_size, std::size_t hashed_size);

  Memory& memory_;
  SavedView& view_;
  Buffer<std::uint32_t> direct_;
  Buffer<SavedView::HashedId> hashed_;
  std::size_t hashed_count_ = 0;
};

}  // namespace tidepool::detail
