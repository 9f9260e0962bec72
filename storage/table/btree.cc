// Keeps a B+tree's nodes at least half full through inserts and erasures, and walks its leaves.
#include "storage/table/btree.h"

#include <algorithm>
#include <bit>
#include <cassert>

#include "storage/table/image.h"

namespace tidepool::detail {

BTree::BTree(Memory& memory, Ordinals ordinals)
    : memory_(memory), pages_(memory), slabs_(memory), hints_(memory), ordinals_(ordinals) {}

BTree::~BTree() {
  for (const std::span<Node> slab : slabs_) memory_.release(slab.data(), slab.size_bytes(), kBlockAlignment);
}

std::size_t BTree::bytes() const {
  return pages_.size() * kPageNodes * sizeof(Node) + pages_.bytes() + slabs_.bytes() + hints_.bytes();
}

bool BTree::grow(std::size_t entries) {
  // Half-full leaves, with half-full branches on every level above them, and a root.
  constexpr std::size_t kEntries = std::size_t{kLeafEntries / 2} * (kBranchEntries / 2 - 1);
  constexpr std::size_t kNodes = kBranchEntries / 2;
  if (entries >= kNoNode || !grow_pages(entries * kNodes / kEntries + 2)) return false;
  const std::size_t capacity = std::max(entries, (pages_.size() * kPageNodes - 2) * kEntries / kNodes);
  if (ordinals_ == Ordinals::hashes && !grow_hints(capacity)) return false;
  capacity_ = capacity;
  return true;
}

// Slabs double up to a size that is still quick to get, so no node ever moves.
bool BTree::grow_pages(std::size_t nodes) {
  constexpr std::size_t kMostSlabPages = 64;
  const std::size_t wanted = (nodes + kPageNodes - 1) / kPageNodes;
  if (wanted <= pages_.size()) return true;
  const std::size_t count = std::max(wanted - pages_.size(), std::min(pages_.size(), kMostSlabPages));
  if (!pages_.reserve(pages_.size() + count) || !slabs_.reserve(slabs_.size() + 1)) return false;
  auto* const slab = static_cast<Node*>(memory_.allocate(count * kPageNodes * sizeof(Node), kBlockAlignment));
  if (slab == nullptr) return false;
  slabs_.push_reserved({slab, count * kPageNodes});
  for (std::size_t page = 0; page < count; ++page) pages_.push_reserved(slab + page * kPageNodes);
  return true;
}

bool BTree::grow_hints(std::size_t entries) {
  constexpr std::size_t kEntriesForHint = 16;
  const std::size_t before = hints_.size();
  const std::size_t count = std::bit_ceil(entries / kEntriesForHint + 2);
  if (count <= before) return true;
  if (!hints_.resize(count)) return false;
  const int finer = before != 0 ? std::countr_zero(count / before) : 0;
  for (std::size_t hint = count; hint-- > 0;) hints_[hint] = hints_[hint >> finer];
  hint_shift_ = 64 - std::countr_zero(count);
  return true;
}

void BTree::clear() { state_ = {}; }

void BTree::transfer(Image& image) {
  const std::size_t capacity = image.number(capacity_);
  const std::uint32_t used = image.number(state_.used);
  if (image.is_preparing()) image.need(reserve(capacity) && grow_pages(used));
  image.values(state_);
  image.align();
  std::size_t left = used;
  for (std::size_t slab = 0; left != 0 && slab < slabs_.size(); ++slab) {
    const std::size_t count = std::min(left, slabs_[slab].size());
    image.bytes(slabs_[slab].data(), count * sizeof(Node));
    left -= count;
  }
  image.skip(left * sizeof(Node));
  // The image may have fewer hints than this tree has by now. Each then stands for several.
  const std::size_t hints = image.number(hints_.size());
  if (image.is_preparing() && hints > hints_.size()) image.need(grow_hints(capacity));
  image.bytes(hints_.data(), hints * sizeof(std::uint32_t));
  if (!image.is_loading() || hints == 0 || hints == hints_.size()) return;
  const int finer = std::countr_zero(hints_.size() / hints);
  for (std::size_t hint = hints_.size(); hint-- > 0;) hints_[hint] = hints_[hint >> finer];
}

// Gives the root unless a leaf is certain to hold every entry with this ordinal, and the gaps around them.
std::uint32_t BTree::hinted_leaf(std::uint64_t ordinal) const {
  std::uint32_t number = hints_[hint_of(ordinal)];
  if (number >= state_.used) return state_.root;
  const Node* at = &fetch(number);
  if (!at->is_leaf || at->count == 0) return state_.root;
  if (ordinal <= at->leaf.ordinals[0] && at->previous != kNoNode) {
    // The gap before the first entry with the ordinal may as well be in the leaf that has that entry.
    const Node& previous = fetch(at->previous);
    if (previous.leaf.ordinals[previous.count - 1] < ordinal && ordinal == at->leaf.ordinals[0])
      return ordinal < at->leaf.ordinals[at->count - 1] ? number : state_.root;
    return previous.leaf.ordinals[0] < ordinal && ordinal < at->leaf.ordinals[0] ? at->previous : state_.root;
  }
  for (int steps = 0; steps < 2; ++steps) {
    if (at->next == kNoNode || ordinal < at->leaf.ordinals[at->count - 1]) return number;
    const Node& next = fetch(at->next);
    if (ordinal < next.leaf.ordinals[0]) return number;
    if (ordinal == at->leaf.ordinals[at->count - 1]) break;
    number = at->next;
    at = &next;
  }
  return state_.root;
}

// A leaf that spans many hints has few distinct keys around it, and then the tree is quick to descend anyway.
void BTree::point_hints_at(std::uint32_t leaf) {
  constexpr std::size_t kMostHints = 32;
  const Node& at = node(leaf);
  if (hints_.empty() || !at.is_leaf || at.count == 0) return;
  // Each hint goes to the leaf that has the middle of its range.
  const auto first_hint_from = [&](std::uint64_t ordinal) {
    return hint_of(ordinal) + (ordinal >> (hint_shift_ - 1) & 1);
  };
  const std::size_t first = at.previous != kNoNode ? first_hint_from(at.leaf.ordinals[0]) : 0;
  const std::size_t end =
      at.next != kNoNode ? first_hint_from(node(at.next).leaf.ordinals[0]) : hints_.size();
  for (std::size_t hint = first; hint < std::min(end, first + kMostHints); ++hint) hints_[hint] = leaf;
}

std::uint32_t BTree::take_node(bool is_leaf, std::uint32_t parent) {
  const std::uint32_t number = state_.first_free != kNoNode
                                   ? std::exchange(state_.first_free, node(state_.first_free).next)
                                   : state_.used++;
  assert(number < pages_.size() * kPageNodes);
  Node& taken = node(number);
  taken.count = 0;
  taken.is_leaf = is_leaf;
  taken.parent = parent;
  taken.previous = taken.next = kNoNode;
  std::fill_n(taken.ordinals(), taken.capacity(), kNoOrdinal);
  return number;
}

void BTree::free_node(std::uint32_t number) {
  node(number).count = 0;
  node(number).next = std::exchange(state_.first_free, number);
}

std::uint32_t BTree::place_in_parent(std::uint32_t number) const {
  const Node& parent = node(node(number).parent);
  const std::uint32_t* const children = parent.branch.children;
  return static_cast<std::uint32_t>(std::find(children, children + parent.count, number) - children);
}

// Slides the entries from `from` on so that they start at `to`, which opens a gap or closes one.
void BTree::shift(Node& at, std::uint32_t from, std::uint32_t to) {
  const std::uint32_t count = at.count - from;
  at.count = static_cast<std::uint16_t>(to + count);
  assert(at.count <= at.capacity());
  if (count != 0) std::memmove(at.ordinals() + to, at.ordinals() + from, count * sizeof(std::uint64_t));
  if (to < from) std::fill_n(at.ordinals() + at.count, from - to, kNoOrdinal);
  if (count == 0) return;
  std::memmove(at.rows() + to, at.rows() + from, count * sizeof(std::uint32_t));
  if (!at.is_leaf)
    std::memmove(at.branch.children + to, at.branch.children + from, count * sizeof(std::uint32_t));
}

void BTree::move_entries(std::uint32_t from, std::uint32_t first, std::uint32_t count, std::uint32_t to,
                         std::uint32_t place) {
  Node& source = node(from);
  Node& target = node(to);
  shift(target, place, place + count);
  std::copy_n(source.ordinals() + first, count, target.ordinals() + place);
  std::copy_n(source.rows() + first, count, target.rows() + place);
  for (std::uint32_t i = 0; !source.is_leaf && i < count; ++i) {
    const std::uint32_t child = target.branch.children[place + i] = source.branch.children[first + i];
    node(child).parent = to;
  }
  shift(source, first + count, first);
}

// Moves entries between two neighbours until the left one has this many.
void BTree::share(std::uint32_t left, std::uint32_t right, std::uint32_t left_count) {
  const std::uint32_t count = node(left).count;
  if (left_count < count) {
    move_entries(left, left_count, count - left_count, right, 0);
  } else {
    move_entries(right, 0, left_count - count, left, count);
  }
  if (node(right).count == 0) return;
  point_hints_at(left);
  point_hints_at(right);
}

// Tells the ancestors of a new first entry.
void BTree::publish_first(std::uint32_t number) {
  for (std::uint32_t place = 0; place == 0 && number != state_.root; number = node(number).parent) {
    Node& child = node(number);
    place = place_in_parent(number);
    node(child.parent).branch.ordinals[place] = child.ordinals()[0];
    node(child.parent).branch.rows[place] = child.rows()[0];
  }
}

// Returns the new right half.
std::uint32_t BTree::split(std::uint32_t number) {
  Node& left = node(number);
  if (number == state_.root) {
    state_.root = left.parent = take_node(false, kNoNode);
    insert_entry({state_.root, 0}, left.ordinals()[0], left.rows()[0], number);
  }
  const std::uint32_t right = take_node(left.is_leaf, kNoNode);
  if (left.is_leaf) {
    node(right).previous = number;
    node(right).next = left.next;
    (left.next != kNoNode ? node(left.next).previous : state_.last_leaf) = right;
    left.next = right;
  }
  share(number, right, left.count / 2U);
  insert_entry({left.parent, place_in_parent(number) + 1}, node(right).ordinals()[0], node(right).rows()[0],
               right);
  return right;
}

// A full node first gives entries to a neighbour. So keys that come in order leave full nodes behind them,
// and random ones fill five sixths. The gap may end up in the other node.
BTree::Position BTree::make_gap(Position gap) {
  constexpr std::uint32_t kLeastRoom = 4;
  const Node& full = node(gap.leaf);
  std::uint32_t left = gap.leaf;
  std::uint32_t right = kNoNode;
  if (gap.leaf != state_.root) {
    const Node& parent = node(full.parent);
    const std::uint32_t place = place_in_parent(gap.leaf);
    const auto room_at = [&](std::uint32_t at) {
      return at < parent.count ? full.capacity() - node(parent.branch.children[at]).count : 0;
    };
    if (const std::uint32_t room = room_at(place - 1); room >= kLeastRoom) {
      right = std::exchange(left, parent.branch.children[place - 1]);
      const bool is_appending = gap.index == full.count;
      gap.index += node(left).count;
      share(left, right, node(left).count + (is_appending ? room : room / 2));
    } else if (const std::uint32_t later_room = room_at(place + 1); later_room >= kLeastRoom) {
      right = parent.branch.children[place + 1];
      share(left, right, full.count - later_room / 2);
    }
    if (right != kNoNode) publish_first(right);
  }
  if (right == kNoNode) right = split(left);
  const std::uint32_t count = node(left).count;
  return gap.index <= count ? Position{left, gap.index} : Position{right, gap.index - count};
}

void BTree::insert_entry(Position gap, std::uint64_t ordinal, std::uint32_t row, std::uint32_t child) {
  if (node(gap.leaf).count == node(gap.leaf).capacity()) gap = make_gap(gap);
  Node& at = node(gap.leaf);
  shift(at, gap.index, gap.index + 1);
  at.ordinals()[gap.index] = ordinal;
  at.rows()[gap.index] = row;
  if (!at.is_leaf) {
    at.branch.children[gap.index] = child;
    node(child).parent = gap.leaf;
  }
  if (gap.index == 0) publish_first(gap.leaf);
}

void BTree::insert(Position gap, std::uint64_t ordinal, std::uint32_t row) {
  if (state_.root == kNoNode) gap = {state_.root = state_.last_leaf = take_node(true, kNoNode), 0};
  insert_entry(gap, ordinal, row, kNoNode);
}

void BTree::replace(Position entry, std::uint64_t ordinal, std::uint32_t row) {
  node(entry.leaf).leaf.ordinals[entry.index] = ordinal;
  node(entry.leaf).leaf.rows[entry.index] = row;
  if (entry.index == 0) publish_first(entry.leaf);
}

// It serves for a branch's entry too.
void BTree::erase(Position entry) {
  Node& at = node(entry.leaf);
  shift(at, entry.index + 1, entry.index);
  if (entry.leaf != state_.root) {
    if (entry.index == 0) publish_first(entry.leaf);
    if (at.count < at.capacity() / 2) refill(entry.leaf);
  } else if (at.count == 0) {
    clear();
  } else if (!at.is_leaf && at.count == 1) {
    free_node(std::exchange(state_.root, at.branch.children[0]));
  }
}

// Takes entries from a neighbour, or joins it.
void BTree::refill(std::uint32_t number) {
  const std::uint32_t parent = node(number).parent;
  const std::uint32_t place = std::max(place_in_parent(number), 1U);
  const std::uint32_t left = node(parent).branch.children[place - 1];
  const std::uint32_t right = node(parent).branch.children[place];
  const std::uint32_t total = node(left).count + node(right).count;
  if (total > node(left).capacity()) {
    share(left, right, total / 2);
    return publish_first(right);
  }
  share(left, right, total);
  if (node(left).is_leaf) {
    const std::uint32_t next = node(left).next = node(right).next;
    (next != kNoNode ? node(next).previous : state_.last_leaf) = left;
    point_hints_at(left);
  }
  free_node(right);
  erase({parent, place});
}

// Every probe comes through here. A search that has no branch to guess wrong lets the processor start on the
// caller's next one while this one waits for memory.
void BTree::open(IndexCursor& cursor, std::uint64_t low, std::uint64_t high, bool descending) const {
  if (state_.root == kNoNode || low > high) [[unlikely]]
    return static_cast<void>(cursor.restart());
  if (descending) return open_descending(cursor, low, high);
  std::uint32_t number = state_.root;
  if (!hints_.empty()) {
    if (number = hints_[hint_of(low)]; number < state_.used && node(number).is_leaf) [[likely]] {
      const Node& leaf = fetch(number);
      const std::uint32_t begin = count_below(leaf.leaf.ordinals, low);
      // With an entry on each side, the gap is certainly in this leaf.
      if (begin != 0 && begin < leaf.count) [[likely]]
        return open_at(cursor, leaf, begin, high);
    }
    number = hinted_leaf(low);
  }
  const Node* at = &node(number);
  while (!at->is_leaf) {
    // The last child that starts below it, or else the first. Testing the count for 0 would become a branch.
    const Branch& branch = at->branch;
    at = &fetch(branch.children[count_below(branch.ordinals, low) - (branch.ordinals[0] < low ? 1 : 0)]);
  }
  open_at(cursor, *at, count_below(at->leaf.ordinals, low), high);
}

// The first run is empty where the gap is at the leaf's end.
TIDEPOOL_FORCE_INLINE void BTree::open_at(IndexCursor& cursor, const Node& leaf, std::uint32_t begin,
                                          std::uint64_t high) const {
  const std::uint32_t end = high != kNoOrdinal ? count_below(leaf.leaf.ordinals, high + 1) : leaf.count;
  IndexCursor::Walk& walk = cursor.restart();
  if (end == leaf.count && leaf.next != kNoNode) walk.advance = advance;
  walk.source = this;
  walk.limit = high;
  walk.node = leaf.next;
  walk.position = 0;
  walk.last_node = kNoNode;
  walk.last_position = 0;
  walk.descending = false;
  cursor.serve({leaf.leaf.rows + begin, end - begin});
}

void BTree::open_descending(IndexCursor& cursor, std::uint64_t low, std::uint64_t high) const {
  const Position first = before(high != kNoOrdinal ? seek(high + 1) : end());
  if (!first || ordinal(first) < low) return static_cast<void>(cursor.restart());
  walk(cursor, first, true, low, {});
}

void BTree::walk(IndexCursor& cursor, Position first, bool descending, std::uint64_t limit,
                 Position last) const {
  IndexCursor::Walk& walk = cursor.restart();
  walk.advance = advance;
  walk.source = this;
  walk.limit = limit;
  walk.node = first.leaf;
  walk.position = first.index;
  walk.last_node = last.leaf;
  walk.last_position = last.index;
  walk.descending = descending;
  cursor.serve(advance(walk));
}

// Gives what is in range of one leaf. After the first, `position` is past the end to mean the whole leaf.
std::span<const std::uint32_t> BTree::advance(IndexCursor::Walk& walk) {
  const auto& tree = *static_cast<const BTree*>(walk.source);
  const Node& at = tree.node(walk.node);
  const std::uint64_t* const ordinals = at.leaf.ordinals;
  const bool is_last = walk.node == walk.last_node;
  std::uint32_t begin = 0;
  std::uint32_t end = at.count;
  if (walk.descending) {
    end = std::min(end, walk.position + 1);
    if (is_last || ordinals[0] < walk.limit)
      begin = is_last ? walk.last_position : count_below(at.leaf.ordinals, walk.limit);
    walk.node = begin == 0 && !is_last ? at.previous : kNoNode;
    walk.position = kLeafEntries;
  } else {
    begin = std::exchange(walk.position, 0);
    if (is_last) {
      end = walk.last_position + 1;
    } else if (walk.limit != kNoOrdinal && ordinals[end - 1] > walk.limit) {
      end = count_below(at.leaf.ordinals, walk.limit + 1);
    }
    walk.node = end == at.count && !is_last ? at.next : kNoNode;
  }
  if (walk.node != kNoNode) {
    // The next run needs the far ordinal of its leaf, and the rows.
    const Node& next = tree.node(walk.node);
    prefetch(&next);
    for (const std::uint32_t row : {0U, kLeafEntries / 3, 2 * kLeafEntries / 3, kLeafEntries - 1})
      prefetch(&next.leaf.rows[row]);
  } else {
    walk.advance = nullptr;
  }
  if (!walk.descending) return {at.leaf.rows + begin, end - begin};
  std::reverse_copy(at.leaf.rows + begin, at.leaf.rows + end, walk.buffer);
  return {walk.buffer, end - begin};
}

}  // namespace tidepool::detail
