// Chooses an index's family, and does what is the same in all.
#include "storage/table/index.h"

#include "src/base/strings.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/handle.h"

namespace tidepool::detail {

Status repeated_key(const Catalog& catalog, const TableInfo& table, const IndexInfo& index,
                    std::int64_t holder, CellOf cell_of) {
  constexpr std::size_t kLongestShown = 60;
  const std::string key = join_text(index.columns, " and ", [&](ColumnIndex column) {
    const std::string value = format_value(catalog, table.columns[column].type, cell_of(column));
    return concat(table.columns[column].name, " = ", value.size() > kLongestShown ? "the same" : value);
  });
  return {Code::already_exists,
          concat(table.name, " ", holder, " already has ", key, ", which must be unique")};
}

std::unique_ptr<Index> Index::make(Memory& memory, const IndexInfo& info, const IndexedRows& rows) {
  // Up to here a bit in each bucket costs a row no more than its entry in a tree would.
  constexpr std::uint32_t kMostBitmaps = 256;
  const bool suits_bitmaps = info.kind == IndexKind::bucketed && info.buckets <= kMostBitmaps &&
                             rows.numbering() == IndexedRows::Numbering::dense_ids;
  return suits_bitmaps ? make_bitmap_index(memory, info, rows) : make_tree_index(memory, info, rows);
}

Index::Index(const IndexInfo& info, const IndexedRows& rows)
    : info_(info), rows_(rows), keys_(info.columns.size()) {
  for (const ColumnIndex column : info.columns) formats_.push_back(rows.format(column));
}

int Index::compare_rows(std::uint32_t a, std::uint32_t b, std::size_t parts) const {
  for (std::size_t part = 0; part < parts; ++part) {
    if (const int order = compare(key(a, part), key(b, part))) return order;
  }
  return 0;
}

std::size_t Index::count(const KeyRange& range) const {
  IndexCursor cursor(*this, range);
  std::size_t rows = 0;
  while (const std::size_t run = cursor.next_run().size()) rows += run;
  return rows;
}

std::uint32_t Index::find_end(std::span<const Key> keys, bool last) const {
  IndexCursor cursor;
  open(cursor, keys, last);
  return cursor.next();
}

std::uint32_t Index::find_holder(CellOf cell_of, std::uint32_t row) const {
  for (std::size_t part = 0; part < keys_.size(); ++part) {
    const std::byte* const cell = cell_of(info_.columns[part]);
    keys_[part] = formats_[part].key(cell);
    if (!keys_[part].present || (formats_[part].kind == TypeKind::handle && !load<RawHandle>(cell)))
      return kNoSlot;
  }
  IndexCursor cursor;
  open(cursor, keys_, false);
  const std::uint32_t first = cursor.next();
  return first != row || first == kNoSlot ? first : cursor.next();
}

void IndexCursor::open(const Index& index, const KeyRange& range) { index.open(*this, range); }

void IndexCursor::skip_group(const Index& index, std::uint32_t row, std::uint32_t columns) {
  index.skip_group(*this, row, columns);
}

}  // namespace tidepool::detail
