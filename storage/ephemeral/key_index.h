// A lookup or bucketed index of an ephemeral table: for each key, its rows' ids.
//
// Writes are lazy. A row that joins a key is appended to the key's segment of one shared array, and a row
// that leaves is only counted out; a probe tidies the segment first. When the array fills up, the next probe
// rebuilds it from the table. The array is sized by the row count, so moving a row never allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/memory.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

/// An integer cell, widened by its own signedness, or a handle's index_key().
std::uint64_t load_key(TypeKind kind, const std::byte* cell);

class KeyIndex {
 public:
  KeyIndex(Memory& memory, const Catalog& catalog, const Table& table, const IndexInfo& info);

  ColumnIndex column() const { return column_; }
  std::uint64_t key_of(const std::byte* cell) const { return load_key(key_kind_, cell); }
  std::size_t bytes() const { return buckets_.bytes() + ids_.bytes(); }

  /// Makes room for this many rows, or distinct keys.
  [[nodiscard]] bool reserve_rows(std::size_t rows);
  [[nodiscard]] bool reserve_keys(std::size_t keys);
  /// Checks the key's range and makes room for it. Key 0 always has room.
  Status admit(std::uint64_t key);

  /// The key has been admitted. The table's cell must agree by the next probe.
  void add(std::uint64_t key, std::uint32_t id);
  void remove(std::uint64_t key);
  void clear();
  void transfer(Image& image);

  /// Ascending. remove(), and add() with another key, leave the ids in place until the next probe.
  std::span<const std::uint32_t> probe(std::uint64_t key);
  /// Does ahead what probes would, so that until the next change they write nothing.
  void tidy();
  /// Rises with each change.
  std::uint64_t revision() const { return revision_; }

 private:
  struct Bucket {
    /// In the hash table of a lookup index, 0 marks an empty place.
    std::uint64_t key = 0;
    std::size_t offset = 0;
    std::uint32_t capacity = 0;
    /// The segment's entries, of which the first `sorted` ascend. Some may be rows that left, or repeats.
    std::uint32_t size = 0;
    std::uint32_t sorted = 0;
    /// The rows that have the key.
    std::uint32_t rows = 0;
  };

  bool is_bucketed() const { return info_.kind == IndexKind::bucketed; }
  std::size_t home_of(std::uint64_t key) const;
  /// The key's bucket, or the empty place where it would go.
  Bucket& place_of(std::uint64_t key);
  void erase(Bucket& bucket);
  bool widen(Bucket& bucket);
  void tidy(Bucket& bucket, std::uint64_t key);
  void drop_departed(Bucket& bucket, std::uint64_t key);
  void sort(Bucket& bucket);
  void rebuild();

  Memory& memory_;
  const Table& table_;
  const IndexInfo& info_;
  ColumnIndex column_;
  TypeKind key_kind_;
  Bucket zero_;
  /// By key for a bucketed index. For a lookup, open addressing at no more than half load.
  Buffer<Bucket> buckets_;
  std::size_t hashed_keys_ = 0;
  Buffer<std::uint32_t> ids_;
  /// Only the buckets' keys and row counts are right.
  bool needs_rebuild_ = false;
  bool is_tidy_ = true;
  std::uint64_t revision_ = 0;
};

}  // namespace tidepool::detail
