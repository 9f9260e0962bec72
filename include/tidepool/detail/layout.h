// Where each byte of a value, a record and a chunk lives. The compiler and the stores both ask here,
// so generated code can bake the answers in as constants.
//
// A value has the layout of its C++ type under the usual C rules. `T?` is a T and then a bool that is
// true when there is a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/cells.h"
#include "tidepool/status.h"

namespace tidepool::detail {

struct Extent {
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
};

Extent extent_of(const Catalog& catalog, const Type& type);

/// The layout of a C struct with these members.
struct StructLayout {
  Extent extent;
  std::vector<std::uint32_t> offsets;
};

StructLayout lay_out_struct(const Catalog& catalog, const std::vector<Type>& members);
StructLayout lay_out_struct(const Catalog& catalog, const StructInfo& structure);

/// The offset of the bool in a value of the nullable `type`.
std::uint32_t presence_offset(const Catalog& catalog, const Type& type);

/// One scalar inside a value.
struct Leaf {
  /// Never nullable, a struct, an array or an enum: an enum appears as its underlying integer. A list is one.
  Type type;
  std::uint32_t offset = 0;
  /// Set for the bool of a nullable: the number of leaves that follow and mean nothing when it is false.
  std::uint32_t guards = 0;
  /// The way to it from the value, such as ".at.x" or "[2]". The bool of a nullable ends in "?".
  std::string path;
  std::uint32_t size = 0;
};

/// Every scalar of `type`, depth first. The bool of a nullable comes before its value.
std::vector<Leaf> leaves_of(const Catalog& catalog, const Type& type);

/// The elements of a list.
struct ListFormat {
  ListFormat(const Catalog& catalog, const Type& list);

  /// Whether bytes from outside are whole elements, each a value of its type.
  bool holds(std::string_view bytes) const;
  /// Copies the elements, with zeros in padding and under each null.
  void copy_clean(std::string_view bytes, char* to) const;

  std::uint32_t stride;
  std::vector<Leaf> leaves;
  /// Whether every byte counts and may be anything, so that the two calls above have nothing to do.
  bool is_dense;
};

/// One handle inside a value.
struct HandlePlace {
  std::uint32_t offset = 0;
  DomainIndex domain = 0;
  /// The offsets of the bools of the nullable values that it is in.
  std::vector<std::uint32_t> flags;
};

/// Every handle of `type`, in the order of their offsets. For a list, those of one element.
std::vector<HandlePlace> handles_in(const Catalog& catalog, const Type& type);

/// Finds the handles in a table's records, or those to one domain.
class RecordHandles {
 public:
  RecordHandles(const Catalog& catalog, const TableInfo& table, std::optional<DomainIndex> domain = {});

  bool empty() const { return offsets_.empty() && in_lists_.empty(); }
  /// Passes `visit` the cell of each, which it may rewrite. So the record must own the bytes of its lists.
  template <class Visit>
  void each(std::byte* record, Visit visit) const {
    for (const std::uint32_t offset : offsets_) visit(record + offset);
    for (const InList& handle : in_lists_) {
      const auto list = load<TextCell>(record + handle.list);
      for (std::size_t at = handle.offset; at < list.size; at += handle.stride)
        visit(reinterpret_cast<std::byte*>(const_cast<char*>(list.data)) + at);
    }
  }

 private:
  struct InList {
    /// The list's place in the record, the handle's in an element, and an element's size.
    std::uint32_t list = 0;
    std::uint32_t offset = 0;
    std::uint32_t stride = 0;
  };

  std::vector<std::uint32_t> offsets_;
  std::vector<InList> in_lists_;
};

struct ColumnLayout {
  /// The bytes of one value. 0 for an ephemeral table's id, which is not stored.
  std::uint32_t size = 0;
  /// Its place in the table's record.
  std::uint32_t record_offset = 0;
  /// Row i of a block has this column at `block + offset + i * stride`. In a table that keeps one array
  /// for each column (persistent or external), the array is the block and the offset is 0.
  std::uint32_t offset = 0;
  std::uint32_t stride = 0;
};

/// A table's rows come in two forms. A *record* is one row as a C struct of its stored columns; writes,
/// events and singletons use it. A *block* holds many rows column by column: a chunk of an aligned
/// table, header included, or a page of a packed one. For events and singletons a block is a record.
struct TableLayout {
  Extent record;
  std::size_t block_size = 0;
  std::vector<ColumnLayout> columns;
  /// The columns whose cells are TextCells, and their places in the record.
  std::vector<ColumnIndex> text_columns;
  std::vector<std::uint32_t> text_offsets;
};

// A record that waits in a queue is followed by its text, each value padded to kTextAlignment. `offsets` are
// those of its TextCells.

std::size_t text_bytes(const std::byte* record, std::span<const std::uint32_t> offsets);
/// Returns the end of what it wrote.
std::byte* copy_text(const std::byte* record, std::span<const std::uint32_t> offsets, std::byte* to);
/// Points the cells at that copy, wherever it has moved to, and returns its end.
const std::byte* point_at_text(std::byte* record, std::span<const std::uint32_t> offsets,
                               const std::byte* text);

/// Refuses a value that is too large for a column. `row` is an id, or 0 where there is none.
Status check_text_size(const TableInfo& table, ColumnIndex column, std::int64_t row, std::size_t size);
/// The same for each text of a record.
Status check_text_sizes(const TableInfo& table, const TableLayout& layout, const std::byte* record);

/// Whether the table's chunks repeat each visible row's generation, which costs two bytes a row and saves a
/// handle lookup its bitmap test and its visit to the domain.
inline bool has_stamps(const TableInfo& table) {
  return table.is_handle_target && table.layout == Layout::aligned;
}

TableLayout lay_out_table(const Catalog& catalog, const TableInfo& table);

/// Fills a cell from bytes in the form of ColumnInfo::default_value. Text points into `bytes`.
void store_value(std::byte* cell, const Type& type, const std::vector<std::uint8_t>& bytes);

/// A record with each column at its default, or zero. Its text points into `table`.
std::vector<std::byte> default_record(const Catalog& catalog, const TableInfo& table);

/// The enum, if there is one, that would hold no member in a zeroed value of this type.
const EnumInfo* enum_without_zero(const Catalog& catalog, const Type& type);

}  // namespace tidepool::detail
