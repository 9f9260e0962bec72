// A B+tree over scrambled handles. No two scramble to the same, so it never has to read a row to compare.
#include "storage/ephemeral/handle_index.h"

#include "storage/table/image.h"

namespace tidepool::detail {

std::string_view HandleIndex::elements_of(std::uint32_t row) const {
  const std::byte* const cell = rows_.cell(row, info_.columns[0]);
  return stride_ != 0 ? load<TextCell>(cell).view()
                      : std::string_view(reinterpret_cast<const char*>(cell), element_size());
}

// Passes the ordinal of each handle, and the gap before where its entry belongs.
template <class Visit>
void HandleIndex::each_entry(std::uint32_t row, std::string_view elements, Visit visit) {
  for (std::size_t start = 0; start < elements.size(); start += element_size()) {
    for (const HandlePlace& place : places_) {
      const RawHandle handle = handle_at(reinterpret_cast<const std::byte*>(&elements[start]), place);
      if (!handle) continue;
      const std::uint64_t ordinal = scramble(index_key(handle));
      visit(tree_.seek(ordinal, [row](std::uint32_t other) { return other < row; }), ordinal);
    }
  }
}

void HandleIndex::link_elements(std::uint32_t row, std::string_view elements) {
  elements_ += elements.size() / element_size();
  each_entry(row, elements,
             [&](BTree::Position gap, std::uint64_t ordinal) { tree_.insert(gap, ordinal, row); });
}

void HandleIndex::unlink_elements(std::uint32_t row, std::string_view elements) {
  elements_ -= elements.size() / element_size();
  each_entry(row, elements,
             [&](BTree::Position gap, std::uint64_t /*ordinal*/) { tree_.erase(tree_.after(gap)); });
}

bool HandleIndex::link_all(std::span<const std::uint32_t> rows) {
  std::size_t bytes = 0;
  for (const std::uint32_t row : rows) bytes += elements_of(row).size();
  if (!tree_.reserve(bytes / element_size() * places_.size())) return false;
  for (const std::uint32_t row : rows) link(row);
  return true;
}

void HandleIndex::clear() {
  tree_.clear();
  elements_ = 0;
}

void HandleIndex::transfer(Image& image) {
  tree_.transfer(image);
  image.values(elements_);
}

void HandleIndex::open(IndexCursor& cursor, const KeyRange& range) const {
  const std::uint64_t ordinal = scramble(*range.equal[0].as_unsigned());
  tree_.open(cursor, ordinal, ordinal, range.descending);
}

void HandleIndex::open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const {
  // A handle's key is its bits with the highest one flipped.
  const KeyPart handle(keys[0].ordinal ^ std::uint64_t{1} << 63);
  open(cursor, {.equal = {&handle, 1}, .descending = descending});
}

}  // namespace tidepool::detail
