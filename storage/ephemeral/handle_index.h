// Finds the rows whose struct, array or list holds a handle, for `@on_delete`.
#pragma once

#include <algorithm>
#include <span>

#include "storage/table/btree.h"
#include "storage/table/index.h"
#include "tidepool/detail/layout.h"

namespace tidepool::detail {

/// The handle at this place of a cell. One that is inside a null is `none`.
inline RawHandle handle_at(const std::byte* cell, const HandlePlace& place) {
  const auto is_null = [cell](std::uint32_t flag) { return cell[flag] == std::byte{0}; };
  return std::ranges::any_of(place.flags, is_null) ? RawHandle{} : load<RawHandle>(cell + place.offset);
}

/// An index on one column that has an entry for each handle at some places, unless it is `none`. It is probed
/// by index_key(), and gives a row once for each place that matches. There is room for every place, so that
/// undoing a store needs no memory.
class HandleIndex final : public Index {
 public:
  /// The arguments must outlive it. For a list, the places are in each element, whose size is `stride`.
  HandleIndex(Memory& memory, const IndexInfo& info, const IndexedRows& rows,
              std::span<const HandlePlace> places, std::uint32_t stride)
      : Index(info, rows), places_(places), stride_(stride), tree_(memory, BTree::Ordinals::hashes) {}

  /// A list's elements need room of their own, and may come and go apart from their row.
  [[nodiscard]] bool make_room_for_elements(std::size_t bytes) {
    return tree_.reserve((elements_ + bytes / stride_) * places_.size());
  }
  void link_elements(std::uint32_t row, std::string_view elements);
  void unlink_elements(std::uint32_t row, std::string_view elements);

  std::size_t bytes() const override { return tree_.bytes(); }
  bool reserve(std::size_t rows) override { return stride_ != 0 || tree_.reserve(rows * places_.size()); }
  bool make_room(std::uint32_t /*row*/, std::size_t rows) override { return reserve(rows); }
  void clear() override;
  void transfer(Image& image) override;
  void link(std::uint32_t row) override { link_elements(row, elements_of(row)); }
  void unlink(std::uint32_t row) override { unlink_elements(row, elements_of(row)); }
  bool link_all(std::span<const std::uint32_t> rows) override;
  void open(IndexCursor& cursor, const KeyRange& range) const override;
  void open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const override;
  void skip_group(IndexCursor& cursor, std::uint32_t /*row*/, std::size_t /*columns*/) const override {
    cursor.restart();
  }

 private:
  /// A struct or an array is its own one element.
  std::string_view elements_of(std::uint32_t row) const;
  std::size_t element_size() const { return stride_ != 0 ? stride_ : formats_[0].size; }
  template <class Visit>
  void each_entry(std::uint32_t row, std::string_view elements, Visit visit);

  std::span<const HandlePlace> places_;
  std::uint32_t stride_;
  std::size_t elements_ = 0;
  BTree tree_;
};

}  // namespace tidepool::detail
