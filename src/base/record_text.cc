// The parts of a record that have no fixed size: its text, its lists, and the handles in those.
#include <algorithm>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"

namespace tidepool::detail {
namespace {

std::size_t padded_text(std::size_t size) {
  return (size + kTextAlignment - 1) / kTextAlignment * kTextAlignment;
}

bool takes_any_bytes(const Leaf& leaf) {
  return leaf.type.kind != TypeKind::boolean && leaf.type.kind != TypeKind::inline_string;
}

}  // namespace

ListFormat::ListFormat(const Catalog& catalog, const Type& list)
    : stride(extent_of(catalog, *list.element).size), leaves(leaves_of(catalog, *list.element)) {
  std::uint32_t counted = 0;
  for (const Leaf& leaf : leaves) counted += takes_any_bytes(leaf) ? leaf.size : 0;
  is_dense = counted == stride;
}

bool ListFormat::holds(std::string_view bytes) const {
  if (bytes.size() % stride != 0) return false;
  for (std::size_t start = 0; !is_dense && start < bytes.size(); start += stride) {
    const auto is_valid = [element = reinterpret_cast<const std::byte*>(&bytes[start])](const Leaf& leaf) {
      if (leaf.type.kind == TypeKind::boolean) return element[leaf.offset] <= std::byte{1};
      return takes_any_bytes(leaf) || load<std::uint16_t>(element + leaf.offset) <= leaf.type.length;
    };
    if (!std::ranges::all_of(leaves, is_valid)) return false;
  }
  return true;
}

void ListFormat::copy_clean(std::string_view bytes, char* to) const {
  std::fill_n(to, bytes.size(), 0);
  for (std::size_t start = 0; start < bytes.size(); start += stride) {
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const Leaf& leaf = leaves[i];
      const auto* const from = reinterpret_cast<const std::byte*>(&bytes[start + leaf.offset]);
      auto* const cell = reinterpret_cast<std::byte*>(to + start + leaf.offset);
      if (leaf.type.kind == TypeKind::boolean) {
        store(cell, *from != std::byte{0});
        if (*from == std::byte{0}) i += leaf.guards;
      } else if (leaf.type.kind == TypeKind::inline_string) {
        store_inline_text(cell, leaf.type.length, load_inline_text(from));
      } else {
        std::copy_n(from, leaf.size, cell);
      }
    }
  }
}

RecordHandles::RecordHandles(const Catalog& catalog, const TableInfo& table,
                             std::optional<DomainIndex> domain) {
  const TableLayout layout = lay_out_table(catalog, table);
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    const Type& type = table.columns[column].type;
    const std::uint32_t start = layout.columns[column].record_offset;
    for (const HandlePlace& place : handles_in(catalog, type)) {
      if (domain && place.domain != *domain) continue;
      type.is_list() ? in_lists_.push_back({start, place.offset, extent_of(catalog, *type.element).size})
                     : offsets_.push_back(start + place.offset);
    }
  }
}

std::size_t text_bytes(const std::byte* record, std::span<const std::uint32_t> offsets) {
  std::size_t bytes = 0;
  for (const std::uint32_t offset : offsets) bytes += padded_text(load<TextCell>(record + offset).size);
  return bytes;
}

std::byte* copy_text(const std::byte* record, std::span<const std::uint32_t> offsets, std::byte* to) {
  for (const std::uint32_t offset : offsets) {
    const auto text = load<TextCell>(record + offset);
    to = std::copy_n(reinterpret_cast<const std::byte*>(text.data), text.size, to);
    to = std::fill_n(to, padded_text(text.size) - text.size, std::byte{0});
  }
  return to;
}

const std::byte* point_at_text(std::byte* record, std::span<const std::uint32_t> offsets,
                               const std::byte* text) {
  for (const std::uint32_t offset : offsets) {
    const std::size_t size = load<TextCell>(record + offset).size;
    store(record + offset, TextCell::of({reinterpret_cast<const char*>(text), size}));
    text += padded_text(size);
  }
  return text;
}

Status check_text_size(const TableInfo& table, ColumnIndex column, std::int64_t row, std::size_t size) {
  if (size <= kMostValueBytes) [[likely]]
    return {};
  return {Code::overflow,
          concat(table.name, ".", table.columns[column].name, row != 0 ? concat(" of row ", row) : "",
                 " would hold ", size, " bytes, past the limit of 64 MiB in one value; split it")};
}

Status check_text_sizes(const TableInfo& table, const TableLayout& layout, const std::byte* record) {
  for (const ColumnIndex column : layout.text_columns)
    TIDEPOOL_TRY(check_text_size(table, column, 0,
                                 load<TextCell>(record + layout.columns[column].record_offset).size));
  return {};
}

}  // namespace tidepool::detail
