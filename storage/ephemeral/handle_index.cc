// A B+tree over scrambled handles. No two scramble to the same, so it never has to read a row to compare.
#include "storage/ephemeral/handle_index.h"

#include "storage/table/btree.h"

namespace tidepool::detail {
namespace {

class HandleIndex final : public Index {
 public:
  HandleIndex(Memory& memory, const IndexInfo& info, const IndexedRows& rows,
              std::span<const HandlePlace> places)
      : Index(info, rows), places_(places), tree_(memory, BTree::Ordinals::hashes) {}

  std::size_t bytes() const override { return tree_.bytes(); }
  // There is room for every place, so that a store, and undoing one, needs no memory.
  bool reserve(std::size_t rows) override { return tree_.reserve(rows * places_.size()); }
  bool make_room(std::uint32_t /*row*/, std::size_t rows) override { return reserve(rows); }
  void clear() override { tree_.clear(); }
  void transfer(Image& image) override { tree_.transfer(image); }

  void link(std::uint32_t row) override {
    each_entry(row, [&](BTree::Position gap, std::uint64_t ordinal) { tree_.insert(gap, ordinal, row); });
  }
  void unlink(std::uint32_t row) override {
    each_entry(row, [&](BTree::Position gap, std::uint64_t /*ordinal*/) { tree_.erase(tree_.after(gap)); });
  }
  bool link_all(std::span<const std::uint32_t> rows) override {
    if (!reserve(rows.size())) return false;
    for (const std::uint32_t row : rows) link(row);
    return true;
  }

  void open(IndexCursor& cursor, const KeyRange& range) const override {
    const std::uint64_t ordinal = scramble(*range.equal[0].as_unsigned());
    tree_.open(cursor, ordinal, ordinal, range.descending);
  }
  void open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const override {
    // A handle's key is its bits with the highest one flipped.
    const KeyPart handle(keys[0].ordinal ^ std::uint64_t{1} << 63);
    open(cursor, {.equal = {&handle, 1}, .descending = descending});
  }
  void skip_group(IndexCursor& cursor, std::uint32_t /*row*/, std::size_t /*columns*/) const override {
    cursor.restart();
  }

 private:
  // Passes the ordinal of each of the row's handles, and the gap before where its entry belongs.
  template <class Visit>
  void each_entry(std::uint32_t row, Visit visit) {
    const std::byte* const cell = rows_.cell(row, info_.columns[0]);
    for (const HandlePlace& place : places_) {
      const RawHandle handle = handle_at(cell, place);
      if (!handle) continue;
      const std::uint64_t ordinal = scramble(index_key(handle));
      visit(tree_.seek(ordinal, [row](std::uint32_t other) { return other < row; }), ordinal);
    }
  }

  std::span<const HandlePlace> places_;
  BTree tree_;
};

}  // namespace

std::unique_ptr<Index> make_handle_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows,
                                         std::span<const HandlePlace> places) {
  return std::make_unique<HandleIndex>(memory, info, rows, places);
}

}  // namespace tidepool::detail
