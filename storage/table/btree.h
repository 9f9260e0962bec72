// A B+tree of row numbers, each beside a 64-bit ordinal that stands for its key.
#pragma once

#include <cstdint>
#include <span>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/index_cursor.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class Image;

/// Entries are in the order of their ordinals. The owner says where among equal ones each belongs.
///
/// Every node but the root is at least half full, so the number of entries bounds the number of nodes. After
/// reserve(n), no order of inserts and erasures that stays within n entries needs memory. Nodes refer to each
/// other by number, so a snapshot copies them as they are.
class BTree {
 public:
  static constexpr std::uint32_t kNoNode = ~std::uint32_t{0};

  /// An entry of a leaf, or the gap after its last. It lasts until the tree changes.
  struct Position {
    std::uint32_t leaf = kNoNode;
    std::uint32_t index = 0;

    explicit operator bool() const { return leaf != kNoNode; }
  };

  /// Where ordinals are hashes, a table by their top bits leads most searches straight to their leaf.
  enum class Ordinals : bool { any, hashes };

  BTree(Memory& memory, Ordinals ordinals);
  BTree(const BTree&) = delete;
  BTree& operator=(const BTree&) = delete;
  ~BTree();

  std::size_t bytes() const;
  [[nodiscard]] bool reserve(std::size_t entries) { return entries <= capacity_ || grow(entries); }
  /// Keeps the memory.
  void clear();
  void transfer(Image& image);

  /// The gap after all the entries with a lower ordinal, and after those with this one for which
  /// `is_before(row)` holds. Those must be the first of them.
  template <class IsBefore>
  Position seek(std::uint64_t ordinal, const IsBefore& is_before) const {
    if (state_.root == kNoNode) return {};
    std::uint32_t number = hints_.empty() ? state_.root : hinted_leaf(ordinal);
    const Node* at = &node(number);
    while (!at->is_leaf) {
      const std::uint32_t earlier = count_before(at->branch, at->count, ordinal, is_before);
      number = at->branch.children[earlier - (earlier != 0 ? 1 : 0)];
      at = &fetch(number);
    }
    return {number, count_before(at->leaf, at->count, ordinal, is_before)};
  }
  /// The gap before all the entries with this ordinal.
  Position seek(std::uint64_t ordinal) const {
    return seek(ordinal, [](std::uint32_t /*row*/) { return false; });
  }
  /// The gap after every entry.
  Position end() const {
    return {state_.last_leaf, state_.last_leaf != kNoNode ? node(state_.last_leaf).count : 0U};
  }
  /// The entry on either side of a gap, or none.
  Position after(Position gap) const {
    return !gap || gap.index < node(gap.leaf).count ? gap : Position{node(gap.leaf).next, 0};
  }
  Position before(Position gap) const {
    if (!gap || gap.index != 0) return {gap.leaf, gap.index - 1};
    const std::uint32_t previous = node(gap.leaf).previous;
    return {previous, previous != kNoNode ? node(previous).count - 1U : 0};
  }
  std::uint64_t ordinal(Position entry) const { return node(entry.leaf).leaf.ordinals[entry.index]; }
  std::uint32_t row(Position entry) const { return node(entry.leaf).leaf.rows[entry.index]; }

  /// `gap` is from seek() or end().
  void insert(Position gap, std::uint64_t ordinal, std::uint32_t row);
  void erase(Position entry);
  /// The new entry must belong in the same place.
  void replace(Position entry, std::uint64_t ordinal, std::uint32_t row);

  /// Has the cursor give the rows with the ordinals from `low` to `high`, or in reverse.
  void open(IndexCursor& cursor, std::uint64_t low, std::uint64_t high, bool descending) const;
  /// Has the cursor give the rows from `first` on, either way. They end at `last` if there is one, and
  /// otherwise with the ordinal `limit`, which that of `first` must not be past.
  void walk(IndexCursor& cursor, Position first, bool descending, std::uint64_t limit, Position last) const;

 private:
  static constexpr std::uint32_t kLeafEntries = 40;
  static constexpr std::uint32_t kBranchEntries = 30;
  static constexpr std::uint64_t kNoOrdinal = ~std::uint64_t{0};
  static constexpr std::uint32_t kPageNodes = 8;

  struct Leaf {
    std::uint64_t ordinals[kLeafEntries];
    std::uint32_t rows[kLeafEntries];
  };
  /// Each child's entry is the first that is under it. So it is always a row that can be read.
  struct Branch {
    std::uint64_t ordinals[kBranchEntries];
    std::uint32_t rows[kBranchEntries];
    std::uint32_t children[kBranchEntries];
  };
  /// The ordinals past `count` are the highest number, so a search need not know where they start.
  struct alignas(kBlockAlignment) Node {
    /// 0 in a free node.
    std::uint16_t count;
    bool is_leaf;
    std::uint32_t parent;
    /// A leaf's neighbours. The free nodes are listed through `next`.
    std::uint32_t previous;
    std::uint32_t next;
    union {
      Leaf leaf;
      Branch branch;
    };

    std::uint32_t capacity() const { return is_leaf ? kLeafEntries : kBranchEntries; }
    std::uint64_t* ordinals() { return is_leaf ? leaf.ordinals : branch.ordinals; }
    std::uint32_t* rows() { return is_leaf ? leaf.rows : branch.rows; }
  };
  static_assert(sizeof(Node) == 8 * kBlockAlignment);

  struct State {
    std::uint32_t root = kNoNode;
    std::uint32_t last_leaf = kNoNode;
    std::uint32_t first_free = kNoNode;
    /// The nodes from here on have never been used.
    std::uint32_t used = 0;
  };

  Node& node(std::uint32_t number) const { return pages_[number / kPageNodes][number % kPageNodes]; }
  /// Asks for all of a node at once, where a search would wait for one cache line after another.
  const Node& fetch(std::uint32_t number) const {
    const Node& found = node(number);
    for (std::size_t offset = kBlockAlignment; offset < sizeof(Node); offset += kBlockAlignment)
      prefetch(reinterpret_cast<const std::byte*>(&found) + offset);
    return found;
  }

  /// How many of a node's ordinals are below this one: first the group, and then the place in it. It has no
  /// branch to guess wrong, and only two loads wait for others.
  template <std::size_t kCount>
  TIDEPOOL_FORCE_INLINE static std::uint32_t count_below(const std::uint64_t (&ordinals)[kCount],
                                                         std::uint64_t ordinal) {
    constexpr std::size_t kGroup = 5;
    std::size_t groups = 0;
    for (std::size_t at = kGroup - 1; at < kCount - 1; at += kGroup) groups += ordinals[at] < ordinal ? 1 : 0;
    const std::uint64_t* const group = ordinals + groups * kGroup;
    std::size_t below = groups * kGroup;
    for (std::size_t at = 0; at < kGroup; ++at) below += group[at] < ordinal ? 1 : 0;
    return static_cast<std::uint32_t>(below);
  }
  template <class Entries, class IsBefore>
  static std::uint32_t count_before(const Entries& entries, std::uint32_t count, std::uint64_t ordinal,
                                    const IsBefore& is_before) {
    std::uint32_t low = count_below(entries.ordinals, ordinal);
    const auto is_passed = [&](std::uint32_t at) {
      return entries.ordinals[at] == ordinal && is_before(entries.rows[at]);
    };
    if (low == count || !is_passed(low)) return low;
    if (++low == count || entries.ordinals[low] != ordinal) return low;
    for (std::uint32_t high = count; low < high;) {
      const std::uint32_t middle = (low + high) / 2;
      is_passed(middle) ? low = middle + 1 : high = middle;
    }
    return low;
  }

  std::size_t hint_of(std::uint64_t ordinal) const {
    return static_cast<std::size_t>(ordinal >> hint_shift_);
  }
  std::uint32_t hinted_leaf(std::uint64_t ordinal) const;
  void open_descending(IndexCursor& cursor, std::uint64_t low, std::uint64_t high) const;
  void open_at(IndexCursor& cursor, const Node& leaf, std::uint32_t begin, std::uint64_t high) const;
  void point_hints_at(std::uint32_t leaf);
  bool grow_hints(std::size_t entries);
  bool grow_pages(std::size_t nodes);
  bool grow(std::size_t entries);

  std::uint32_t take_node(bool is_leaf, std::uint32_t parent);
  void free_node(std::uint32_t number);
  std::uint32_t place_in_parent(std::uint32_t number) const;
  static void shift(Node& at, std::uint32_t from, std::uint32_t to);
  void move_entries(std::uint32_t from, std::uint32_t first, std::uint32_t count, std::uint32_t to,
                    std::uint32_t place);
  void share(std::uint32_t left, std::uint32_t right, std::uint32_t left_count);
  void publish_first(std::uint32_t number);
  std::uint32_t split(std::uint32_t number);
  Position make_gap(Position gap);
  void insert_entry(Position gap, std::uint64_t ordinal, std::uint32_t row, std::uint32_t child);
  void refill(std::uint32_t number);
  static std::span<const std::uint32_t> advance(IndexCursor::Walk& walk);

  Memory& memory_;
  State state_;
  Buffer<Node*> pages_;
  /// What the pages were cut from.
  Buffer<std::span<Node>> slabs_;
  /// The entries that there is room for.
  std::size_t capacity_ = 0;
  /// A node's number for each value of an ordinal's top bits. One that is out of date only costs a descent.
  Buffer<std::uint32_t> hints_;
  int hint_shift_ = 0;
  Ordinals ordinals_;
};

}  // namespace tidepool::detail
