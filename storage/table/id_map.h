// Finds a resident row's slot by its id.
#pragma once

#include "storage/table/slot_arrays.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

/// An array for the ids from 0 up to a few times the number of rows, and a hash table for all others. Both
/// grow in small steps. Neither shrinks, so putting back an id that was removed needs no memory.
class IdMap {
 public:
  /// It keeps the id members of `view` current.
  IdMap(Memory& memory, SavedView& view);
  IdMap(const IdMap&) = delete;
  IdMap& operator=(const IdMap&) = delete;
  ~IdMap();

  /// Makes room for `id` in a table of about `rows` rows.
  [[nodiscard]] bool make_room(std::int64_t id, std::size_t rows) {
    return is_direct(id) || grow_for(id, rows);
  }
  /// Room for the ids up to this one, at once.
  [[nodiscard]] bool reserve(std::size_t ids);
  void add(std::int64_t id, std::uint32_t slot);
  void remove(std::int64_t id);

  std::size_t bytes() const;

 private:
  using Entry = SavedView::HashedId;

  bool is_direct(std::int64_t id) const { return static_cast<std::uint64_t>(id) < view_.direct_size; }
  bool grow_for(std::int64_t id, std::size_t rows);
  bool extend_direct(std::size_t count);
  void set_direct(std::int64_t id, std::uint32_t slot);
  void remove_hashed(std::int64_t id);
  bool start_rehash();
  void rehash(std::size_t steps);

  Memory& memory_;
  SavedView& view_;
  SlotArrays direct_;
  std::size_t hashed_count_ = 0;
  /// The hash table that is to follow. It is emptied first, and then gets the entries before `rehashed_`.
  SavedView next_;
  std::size_t emptied_ = 0;
  std::size_t rehashed_ = 0;
  RetiredBlock retired_;
};

}  // namespace tidepool::detail
