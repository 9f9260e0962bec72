// The ordered and the hash family. Both are a B+tree, over packed keys or over their hashes.
#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

#include "storage/table/btree.h"
#include "storage/table/index.h"
#include "storage/table/key_packer.h"

namespace tidepool::detail {
namespace {

constexpr std::uint64_t kHighestOrdinal = ~std::uint64_t{0};

struct TreeEntry {
  std::uint64_t ordinal;
  std::uint32_t row;
};

// A stable radix sort, which passes over the digits that all entries share.
void sort_by_ordinal(Buffer<TreeEntry>& entries, Buffer<TreeEntry>& spare, std::uint64_t bits) {
  constexpr int kDigitBits = 11;
  constexpr std::uint64_t kDigitMask = (1 << kDigitBits) - 1;
  std::uint64_t varying = 0;
  for (const TreeEntry& entry : entries) varying |= entry.ordinal ^ entries[0].ordinal;
  for (varying &= bits; varying != 0;) {
    const int shift = std::countr_zero(varying);
    varying &= ~(kDigitMask << shift);
    std::array<std::uint32_t, kDigitMask + 1> starts{};
    for (const TreeEntry& entry : entries) ++starts[entry.ordinal >> shift & kDigitMask];
    std::uint32_t total = 0;
    for (std::uint32_t& start : starts) total += std::exchange(start, total);
    for (const TreeEntry& entry : entries) spare[starts[entry.ordinal >> shift & kDigitMask]++] = entry;
    entries.swap(spare);
  }
}

class TreeIndex final : public Index {
 public:
  TreeIndex(Memory& memory, const IndexInfo& info, const IndexedRows& rows)
      : Index(info, rows),
        memory_(memory),
        is_hashed_(!info.is_sorted()),
        rows_are_ids_(rows.numbering() != IndexedRows::Numbering::slots),
        packer_(formats_),
        is_exact_(packer_.is_exact()),
        is_one_integer_(formats_.size() == 1 && formats_[0].presence == CellFormat::kNeverNull &&
                        is_whole(kind_info(formats_[0].kind).stored_as) &&
                        formats_[0].kind != TypeKind::uint64),
        tree_(memory, is_hashed_ ? BTree::Ordinals::hashes : BTree::Ordinals::any) {}

  std::size_t bytes() const override { return tree_.bytes(); }
  bool reserve(std::size_t rows) override { return tree_.reserve(rows); }
  bool make_room(std::uint32_t /*row*/, std::size_t rows) override { return tree_.reserve(rows); }
  void clear() override { tree_.clear(); }
  void transfer(Image& image) override { tree_.transfer(image); }

  void link(std::uint32_t row) override {
    const std::uint64_t ordinal = ordinal_of(row);
    tree_.insert(tree_.seek(ordinal, [&](std::uint32_t other) { return precedes(other, row); }), ordinal,
                 row);
  }

  void unlink(std::uint32_t row) override {
    const auto is_before = [&](std::uint32_t other) { return other != row && precedes(other, row); };
    const BTree::Position entry = tree_.after(tree_.seek(ordinal_of(row), is_before));
    assert(entry && tree_.row(entry) == row);
    tree_.erase(entry);
  }

  bool link_all(std::span<const std::uint32_t> rows) override {
    Buffer<TreeEntry> entries(memory_);
    Buffer<TreeEntry> spare(memory_);
    if (!tree_.reserve(rows.size()) || !entries.reserve(rows.size()) || !spare.reserve(rows.size()))
      return false;
    for (const std::uint32_t row : rows) entries.push_reserved({ordinal_of(row), row});
    spare.truncate(entries.size());
    // The top bits of hashes tell nearly all of them apart.
    const std::uint64_t bits = is_hashed_ ? ~(kHighestOrdinal >> 22) : kHighestOrdinal;
    sort_by_ordinal(entries, spare, bits);
    if (is_hashed_ || !is_exact_) sort_ties(entries, bits);
    for (const TreeEntry& entry : entries) tree_.insert(tree_.end(), entry.ordinal, entry.row);
    return true;
  }

  void open(IndexCursor& cursor, const KeyRange& range) const override {
    if (is_one_integer_ && open_integers(cursor, range)) return;
    range.equal.size() == 1 && formats_.size() == 1 ? open_one(cursor, range) : open_any(cursor, range);
  }

  void open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const override {
    open_equal(cursor, Probe{keys.size(), true, [keys](std::size_t part) { return keys[part]; }}, descending);
  }

  void skip_group(IndexCursor& cursor, std::uint32_t row, std::size_t columns) const override {
    const IndexCursor::Walk& walk = cursor.restart();
    const BTree::Position last{walk.last_node, walk.last_position};
    if (last && compare_rows(row, tree_.row(last), columns) == 0) return;
    const Probe group{columns, false, [&](std::size_t part) { return key(row, part); }};
    const Edge edge = walk.descending ? upper_edge(group) : lower_edge(group);
    const BTree::Position next = edge.is_void      ? BTree::Position()
                                 : walk.descending ? last_within(group, edge)
                                                   : first_within(group, edge);
    if (next && (walk.descending ? tree_.ordinal(next) >= walk.limit : tree_.ordinal(next) <= walk.limit))
      tree_.walk(cursor, next, walk.descending, walk.limit, last);
  }

 private:
  // One end of a range: the values of the first `parts` columns.
  template <class KeyAt>
  struct Probe {
    std::size_t parts;
    bool inclusive;
    KeyAt key_at;
  };
  template <class KeyAt>
  Probe(std::size_t, bool, KeyAt) -> Probe<KeyAt>;

  // The same end in the tree: the farthest ordinal that is in the range.
  struct Edge {
    std::uint64_t ordinal = 0;
    // The rows with just that ordinal may lie on either side, and must be read.
    bool reads_rows = false;
    // No ordinal is in the range.
    bool is_void = false;
  };

  template <class KeyAt>
  std::uint64_t hash_of(const KeyAt& key_at) const {
    std::uint64_t hash = 0;
    for (std::size_t part = 0; part < formats_.size(); ++part) hash = scramble(hash + key_at(part).hash());
    return hash;
  }

  // No two numbers scramble to the same, so an exact ordinal stays exact.
  std::uint64_t ordinal_of(std::uint32_t row) const {
    const auto key_at = [&](std::size_t part) { return key(row, part); };
    if (is_hashed_ && !is_exact_) return hash_of(key_at);
    std::uint64_t packed = 0;
    if (is_one_integer_) {
      packer_.pack_integer(load_integer(formats_[0].kind, rows_.cell(row, info_.columns[0])), packed);
    } else {
      packed = packer_.pack(formats_.size(), key_at).low;
    }
    return is_hashed_ ? scramble(packed) : packed;
  }

  // For rows with one ordinal.
  bool precedes(std::uint32_t a, std::uint32_t b) const {
    if (const int order = is_exact_ ? 0 : compare_rows(a, b, formats_.size())) return order < 0;
    return rows_are_ids_ ? a < b : rows_.id(a) < rows_.id(b);
  }

  // The entries are in the order of these bits of their ordinals, and then in id order.
  void sort_ties(Buffer<TreeEntry>& entries, std::uint64_t bits) const {
    const auto in_order = [&](const TreeEntry& a, const TreeEntry& b) {
      return a.ordinal != b.ordinal ? a.ordinal < b.ordinal : precedes(a.row, b.row);
    };
    for (TreeEntry* begin = entries.begin(); begin != entries.end();) {
      TreeEntry* const end = std::find_if(begin, entries.end(), [&](const TreeEntry& entry) {
        return ((entry.ordinal ^ begin->ordinal) & bits) != 0;
      });
      if (!std::is_sorted(begin, end, in_order)) std::sort(begin, end, in_order);
      begin = end;
    }
  }

  template <class KeyAt>
  int compare_to(std::uint32_t row, const Probe<KeyAt>& probe) const {
    for (std::size_t part = 0; part < probe.parts; ++part) {
      if (const int order = compare(key(row, part), probe.key_at(part))) return order;
    }
    return 0;
  }

  template <class KeyAt>
  Edge lower_edge(const Probe<KeyAt>& probe) const {
    const KeyPacker::Packed packed = packer_.pack(probe.parts, probe.key_at);
    if (!packed.is_exact) return {packed.low, true};
    if (packed.offset < 0 || (packed.offset == 0 && probe.inclusive)) return {packed.low};
    return {packed.high + 1, false, packed.high == kHighestOrdinal};
  }

  template <class KeyAt>
  Edge upper_edge(const Probe<KeyAt>& probe) const {
    const KeyPacker::Packed packed = packer_.pack(probe.parts, probe.key_at);
    if (!packed.is_exact) return {packed.high, true};
    if (packed.offset > 0 || (packed.offset == 0 && probe.inclusive)) return {packed.high};
    return {packed.low - 1, false, packed.low == 0};
  }

  // These two are for a row with the edge's ordinal.
  template <class KeyAt>
  bool is_below(std::uint32_t row, const Probe<KeyAt>& lower, const Edge& edge) const {
    return edge.reads_rows && compare_to(row, lower) < (lower.inclusive ? 0 : 1);
  }
  template <class KeyAt>
  bool is_above(std::uint32_t row, const Probe<KeyAt>& upper, const Edge& edge) const {
    return edge.reads_rows && compare_to(row, upper) > (upper.inclusive ? 0 : -1);
  }

  template <class KeyAt>
  BTree::Position first_within(const Probe<KeyAt>& lower, const Edge& edge) const {
    if (!edge.reads_rows) return tree_.after(tree_.seek(edge.ordinal));
    return tree_.after(
        tree_.seek(edge.ordinal, [&](std::uint32_t row) { return is_below(row, lower, edge); }));
  }
  template <class KeyAt>
  BTree::Position last_within(const Probe<KeyAt>& upper, const Edge& edge) const {
    if (!edge.reads_rows)
      return tree_.before(edge.ordinal != kHighestOrdinal ? tree_.seek(edge.ordinal + 1) : tree_.end());
    return tree_.before(
        tree_.seek(edge.ordinal, [&](std::uint32_t row) { return !is_above(row, upper, edge); }));
  }

  // For the most common key, one integer or handle that is never null. False unless the range is in such
  // values too.
  bool open_integers(IndexCursor& cursor, const KeyRange& range) const {
    std::uint64_t low = 0;
    std::uint64_t high = kHighestOrdinal;
    if (!range.equal.empty()) {
      if (!pack_integer(range.equal[0], 0, low)) return false;
      high = low = is_hashed_ ? scramble(low) : low;
    } else if ((range.lower.value != nullptr &&
                !pack_integer(*range.lower.value, range.lower.inclusive ? 0 : 1, low)) ||
               (range.upper.value != nullptr &&
                !pack_integer(*range.upper.value, range.upper.inclusive ? 0 : -1, high))) {
      return false;
    }
    tree_.open(cursor, low, high, range.descending);
    return true;
  }

  bool pack_integer(const KeyPart& part, int step, std::uint64_t& ordinal) const {
    const std::int64_t* const number = part.as_signed();
    if (number != nullptr)
      return (step == 0 || (*number != INT64_MIN && *number != INT64_MAX)) &&
             packer_.pack_integer(*number + step, ordinal);
    return formats_[0].kind == TypeKind::handle && part.as_unsigned() != nullptr &&
           packer_.pack_integer(static_cast<std::int64_t>(*part.as_unsigned()), ordinal);
  }

  // A search asks for its key several times, so that of one column is converted ahead.
  TIDEPOOL_NO_INLINE void open_one(IndexCursor& cursor, const KeyRange& range) const {
    const Key key = formats_[0].key(range.equal[0]);
    open(cursor, {&key, 1}, range.descending);
  }

  TIDEPOOL_NO_INLINE void open_any(IndexCursor& cursor, const KeyRange& range) const {
    const auto up_to = [&](const KeyRange::Bound& bound) {
      return Probe{range.equal.size() + (bound.value != nullptr ? 1 : 0),
                   bound.inclusive || bound.value == nullptr,
                   [this, equal = range.equal, last = bound.value](std::size_t part) {
                     return formats_[part].key(part < equal.size() ? equal[part] : *last);
                   }};
    };
    if (range.lower.value == nullptr && range.upper.value == nullptr)
      return open_equal(cursor, up_to({}), range.descending);
    const auto lower = up_to(range.lower);
    const auto upper = up_to(range.upper);
    open_between(cursor, lower, lower_edge(lower), upper, upper_edge(upper), range.descending);
  }

  // Most hashes are those of one row or none, and then one comparison decides. False if there may be more.
  template <class KeyAt>
  bool open_lone_hash(IndexCursor& cursor, const Probe<KeyAt>& probe, std::uint64_t hash) const {
    tree_.open(cursor, hash, hash, false);
    const std::span<const std::uint32_t> rows = cursor.next_run();
    if (rows.size() > 1 || cursor.may_have_more()) return false;
    if (!rows.empty() && compare_to(rows[0], probe) == 0) cursor.serve(rows);
    return true;
  }

  template <class KeyAt>
  void open_equal(IndexCursor& cursor, const Probe<KeyAt>& probe, bool descending) const {
    assert(!is_hashed_ || probe.parts == formats_.size());
    Edge lower;
    Edge upper;
    if (is_hashed_ && !is_exact_) {
      lower = upper = {hash_of(probe.key_at), true};
      if (open_lone_hash(cursor, probe, lower.ordinal)) return;
    } else {
      const KeyPacker::Packed packed = packer_.pack(probe.parts, probe.key_at);
      lower = {is_hashed_ ? scramble(packed.low) : packed.low, !packed.is_exact, packed.offset != 0};
      upper = {is_hashed_ ? lower.ordinal : packed.high, !packed.is_exact};
    }
    open_between(cursor, probe, lower, probe, upper, descending);
  }

  template <class KeyAt>
  void open_between(IndexCursor& cursor, const Probe<KeyAt>& lower, const Edge& low,
                    const Probe<KeyAt>& upper, const Edge& high, bool descending) const {
    cursor.restart();
    if (low.is_void || high.is_void) return;
    if (!low.reads_rows && !high.reads_rows) return tree_.open(cursor, low.ordinal, high.ordinal, descending);
    const BTree::Position first = descending ? last_within(upper, high) : first_within(lower, low);
    if (!first || tree_.ordinal(first) < low.ordinal || tree_.ordinal(first) > high.ordinal) return;
    const Edge& far = descending ? low : high;
    BTree::Position last;
    if (far.reads_rows) {
      const std::uint32_t row = tree_.row(first);
      if (tree_.ordinal(first) == far.ordinal &&
          (descending ? is_below(row, lower, low) : is_above(row, upper, high)))
        return;
      // Where the next ordinal is already out of range, as it is for most hashes, there is no end to look
      // for.
      const BTree::Position second =
          descending ? tree_.before(first) : tree_.after({first.leaf, first.index + 1});
      if (!second || tree_.ordinal(second) < low.ordinal || tree_.ordinal(second) > high.ordinal) {
        last = first;
      } else {
        last = descending ? first_within(lower, low) : last_within(upper, high);
      }
    }
    tree_.walk(cursor, first, descending, far.ordinal, last);
  }

  Memory& memory_;
  bool is_hashed_;
  bool rows_are_ids_;
  KeyPacker packer_;
  bool is_exact_;
  bool is_one_integer_;
  BTree tree_;
};

}  // namespace

std::unique_ptr<Index> make_tree_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows) {
  return std::make_unique<TreeIndex>(memory, info, rows);
}

}  // namespace tidepool::detail
