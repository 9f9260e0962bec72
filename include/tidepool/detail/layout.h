// Where each byte of a value, a record and a chunk lives. The compiler and the stores both ask here,
// so generated code can bake the answers in as constants.
//
// A value has the layout of its C++ type under the usual C rules. `T?` is a T and then a bool that is
// true when there is a value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/cells.h"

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
  /// Never nullable, a struct, an array or an enum: an enum appears as its underlying integer.
  Type type;
  std::uint32_t offset = 0;
  /// Set for the bool of a nullable: the number of leaves that follow and mean nothing when it is false.
  std::uint32_t guards = 0;
  /// The way to it from the value, such as ".at.x" or "[2]". The bool of a nullable ends in "?".
  std::string path;
};

/// Every scalar of `type`, depth first. The bool of a nullable comes before its value.
std::vector<Leaf> leaves_of(const Catalog& catalog, const Type& type);

/// One handle inside a value.
struct HandlePlace {
  std::uint32_t offset = 0;
  DomainIndex domain = 0;
  /// The offsets of the bools of the nullable values that it is in.
  std::vector<std::uint32_t> flags;
};

/// Every handle of `type`, in the order of their offsets.
std::vector<HandlePlace> handles_in(const Catalog& catalog, const Type& type);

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
};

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
