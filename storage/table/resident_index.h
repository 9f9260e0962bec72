// An index over a resident table's slots.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "storage/table/table_shape.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

/// Search trees in the order of key and then id. A sorted index is one tree. A `lookup` or `unique` index
/// has a tree for each hash bucket, so a probe takes constant time, one key's rows come in id order, and a
/// key with a million rows is still quick to write. A `bucketed` one, which only views have, leaves its last
/// column out of the hash, and so has each group in order.
///
/// The trees are treaps with one node for each slot, which read their keys from the table. So linking a row
/// never allocates, and a rollback cannot fail. Each tree's slots are also chained in order, for quick walks.
class ResidentIndex {
 public:
  /// The first and last slots of a walk. With no first it is empty, and with no last it goes to the end of
  /// its chain.
  struct Ends {
    std::uint32_t first = kNoSlot;
    std::uint32_t last = kNoSlot;
  };

  ResidentIndex(Memory& memory, const TableShape& shape, const IndexInfo& info, const SavedView& rows);

  const IndexInfo& info() const { return info_; }
  std::size_t bytes() const {
    return nodes_.bytes() + covered_.bytes() + roots_.bytes() + chains_[0].bytes() + chains_[1].bytes();
  }

  [[nodiscard]] bool reserve(std::size_t slots) {
    return nodes_.resize(slots) && covered_.resize(slots, true) && chains_[0].resize(slots) &&
           chains_[1].resize(slots);
  }
  /// Links `slots`, which are in id order, afresh. Changes nothing when out of memory.
  [[nodiscard]] bool rebuild(std::span<const std::uint32_t> slots);
  /// Whether rebuild() would make probes quicker.
  bool is_crowded(std::size_t rows) const { return !is_sorted(info_) && rows > roots_.size(); }

  /// Whether the slot's row passes the index's filter. link() and unlink() ignore one that does not.
  bool& covers(std::uint32_t slot) const { return covered_[slot]; }
  void link(std::uint32_t slot);
  void unlink(std::uint32_t slot);

  bool same_key(std::uint32_t a, std::uint32_t b) const {
    return compare_keys(a, b, info_.columns.size()) == 0;
  }
  /// A slot whose key has no null and is also another's, or kNoSlot.
  std::uint32_t find_repeated_key() const;

  Ends find(const KeyRange& range) const;
  /// The first slot, or the last, whose first columns are `keys`, nulls included. kNoSlot if there is none.
  std::uint32_t find_end(std::span<const Key> keys, bool last = false) const;
  /// The next slot with the same key, or kNoSlot.
  std::uint32_t next_equal(std::uint32_t slot) const {
    const std::uint32_t next = chain(false)[slot];
    return next != kNoSlot && same_key(slot, next) ? next : kNoSlot;
  }
  /// For each linked slot, the next in its tree, or kNoSlot. Valid until reserve().
  const std::uint32_t* chain(bool descending) const { return chains_[descending ? 0 : 1].data(); }
  /// The first slot up to `last` that differs from `slot` in the first `columns` columns, or kNoSlot.
  std::uint32_t next_group(std::uint32_t slot, std::uint32_t last, std::size_t columns,
                           bool descending) const;

 private:
  struct Node {
    /// The earlier side, and then the later.
    std::uint32_t children[2] = {kNoSlot, kNoSlot};
    std::uint32_t parent = kNoSlot;
    /// A copy of the key, if it is one `int`, which saves a search a second cache line at each step.
    std::int32_t small_key = 0;
  };
  struct SortEntry;

  Key key(std::uint32_t slot, std::size_t position) const {
    return shape_.key(rows_.at(slot), info_.columns[position]);
  }
  int compare_keys(std::uint32_t a, std::uint32_t b, std::size_t columns) const;
  int compare_to(std::uint32_t slot, std::span<const KeyPart> equal, const KeyPart* bound) const;
  bool precedes(std::uint32_t a, std::uint32_t b) const;

  template <class KeyAt>
  std::size_t bucket_of(std::size_t buckets, KeyAt key_at) const;
  std::uint32_t& root_of(std::uint32_t slot) const;
  template <class Reached>
  std::uint32_t first_where(std::uint32_t root, bool descending, Reached reached) const;

  template <class AboveLower, class BelowUpper>
  Ends ends_of(std::uint32_t root, const KeyRange& range, AboveLower above_lower,
               BelowUpper below_upper) const;
  template <class KeyAt>
  std::optional<Ends> find_integers(std::uint32_t root, const KeyRange& range, KeyAt key_at) const;
  /// Whether the key is one column of this kind that is never null.
  bool has_plain_key(TypeKind kind) const;
  std::int32_t small_key(std::uint32_t slot) const;

  /// Either may be kNoSlot.
  void join(std::uint32_t earlier, std::uint32_t later);
  std::uint32_t& link_to(std::uint32_t slot, std::uint32_t& root);
  void rotate_up(std::uint32_t slot, std::uint32_t& root);
  void append(std::uint32_t slot, std::uint32_t last, std::uint32_t& root);
  void order_ties(std::span<SortEntry> entries) const;

  Memory& memory_;
  const TableShape& shape_;
  const IndexInfo& info_;
  const SavedView& rows_;
  Buffer<Node> nodes_;
  Buffer<bool> covered_;
  /// Each slot's earlier neighbour, and its later one.
  std::array<Buffer<std::uint32_t>, 2> chains_;
  /// A power of two of them.
  Buffer<std::uint32_t> roots_;
};

}  // namespace tidepool::detail
