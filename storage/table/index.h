// The one interface of the index families, for frame tables, resident tables and views.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "storage/table/keys.h"
#include "tidepool/detail/index_cursor.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class Image;

/// Gives the cells of a row or a record.
using CellOf = absl::FunctionRef<const std::byte*(ColumnIndex)>;

/// The failure for a key that the row with the id `holder` has already.
Status repeated_key(const Catalog& catalog, const TableInfo& table, const IndexInfo& index,
                    std::int64_t holder, CellOf cell_of);

/// How an index reads the table that it is over.
class IndexedRows {
 public:
  enum class Numbering : std::uint8_t {
    slots,       ///< The rows of one key are in the order of id().
    dense_ids,   ///< A row's number is its id, and most ids near it have rows too.
    sparse_ids,  ///< A row's number is its id.
  };

  virtual Numbering numbering() const = 0;
  virtual CellFormat format(ColumnIndex column) const = 0;
  virtual const std::byte* cell(std::uint32_t row, ColumnIndex column) const = 0;
  virtual std::int64_t id(std::uint32_t row) const = 0;

 protected:
  ~IndexedRows() = default;
};

/// A set of rows, in the order of their keys and then their ids. It reads keys from the table, so a linked
/// row's must not change. Only make_room() and reserve() allocate, so a change can always be taken back. It
/// refuses nothing: a unique key and a bucket's range are for the table to check.
class Index {
 public:
  /// The three must outlive it.
  static std::unique_ptr<Index> make(Memory& memory, const IndexInfo& info, const IndexedRows& rows);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  virtual ~Index() = default;

  const IndexInfo& info() const { return info_; }
  virtual std::size_t bytes() const = 0;

  /// Room for this many rows, whatever their keys.
  [[nodiscard]] virtual bool reserve(std::size_t rows) = 0;
  /// The same, one of them being `row`.
  [[nodiscard]] virtual bool make_room(std::uint32_t row, std::size_t rows) = 0;
  virtual void link(std::uint32_t row) = 0;
  virtual void unlink(std::uint32_t row) = 0;
  /// Keeps the memory.
  virtual void clear() = 0;
  /// Links rows that are in id order to an empty index. Changes nothing when out of memory.
  [[nodiscard]] virtual bool link_all(std::span<const std::uint32_t> rows) = 0;
  virtual void transfer(Image& image) = 0;

  virtual void open(IndexCursor& cursor, const KeyRange& range) const = 0;
  /// The rows whose first columns are `keys`, nulls included.
  virtual void open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const = 0;
  /// How many rows open() would give.
  virtual std::size_t count(const KeyRange& range) const;
  /// For an ordered index: moves a cursor that has just given `row`.
  virtual void skip_group(IndexCursor& cursor, std::uint32_t row, std::size_t columns) const = 0;

  /// The first row, or the last, whose first columns are `keys`. kNoSlot if there is none.
  std::uint32_t find_end(std::span<const Key> keys, bool last = false) const;
  /// A row besides `row` that has the key in these cells, or kNoSlot. As in SQL, a key with a null in it
  /// repeats no other, and nor does one with the handle `none`.
  std::uint32_t find_holder(CellOf cell_of, std::uint32_t row = kNoSlot) const;
  /// The same for the row's own key.
  std::uint32_t find_twin(std::uint32_t row) const {
    return find_holder([&](ColumnIndex column) { return rows_.cell(row, column); }, row);
  }
  bool same_key(std::uint32_t a, std::uint32_t b) const { return compare_rows(a, b, formats_.size()) == 0; }

 protected:
  Index(const IndexInfo& info, const IndexedRows& rows);

  /// `part` is a position among the index's columns.
  Key key(std::uint32_t row, std::size_t part) const {
    return formats_[part].key(rows_.cell(row, info_.columns[part]));
  }
  int compare_rows(std::uint32_t a, std::uint32_t b, std::size_t parts) const;

  const IndexInfo& info_;
  const IndexedRows& rows_;
  std::vector<CellFormat> formats_;

 private:
  /// For find_holder(), which only writers call.
  mutable std::vector<Key> keys_;
};

std::unique_ptr<Index> make_tree_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows);
std::unique_ptr<Index> make_bitmap_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows);

}  // namespace tidepool::detail
