// Computes the memory layout of values, records and blocks.
#include "tidepool/detail/layout.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

template <class T>
T round_up(T value, std::uint32_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

void collect_leaves(const Catalog& catalog, const Type& type, std::uint32_t offset, const std::string& path,
                    std::vector<Leaf>& leaves) {
  if (type.nullable) {
    const std::size_t flag = leaves.size();
    leaves.push_back(
        {{.kind = TypeKind::boolean}, offset + presence_offset(catalog, type), 0, path + "?", 1});
    collect_leaves(catalog, type.without_null(), offset, path, leaves);
    leaves[flag].guards = static_cast<std::uint32_t>(leaves.size() - flag - 1);
  } else if (type.kind == TypeKind::structure) {
    const StructInfo& structure = catalog.structs[type.target];
    const StructLayout layout = lay_out_struct(catalog, structure);
    for (std::size_t i = 0; i < structure.fields.size(); ++i) {
      const StructInfo::Field& field = structure.fields[i];
      collect_leaves(catalog, field.type, offset + layout.offsets[i], concat(path, ".", field.name), leaves);
    }
  } else if (type.kind == TypeKind::array) {
    const std::uint32_t stride = extent_of(catalog, *type.element).size;
    for (std::uint32_t i = 0; i < type.length; ++i) {
      collect_leaves(catalog, *type.element, offset + i * stride, concat(path, "[", i, "]"), leaves);
    }
  } else if (type.kind == TypeKind::enumeration) {
    collect_leaves(catalog, {.kind = catalog.enums[type.target].underlying}, offset, path, leaves);
  } else {
    leaves.push_back({type, offset, 0, path, extent_of(catalog, type).size});
  }
}

bool is_stored(const TableInfo& table, ColumnIndex column) {
  return table.kind != TableKind::ephemeral || column != table.id_column;
}

StructLayout lay_out_columns(const Catalog& catalog, const TableInfo& table,
                             const std::vector<ColumnIndex>& columns) {
  std::vector<Type> members;
  members.reserve(columns.size());
  for (const ColumnIndex column : columns) members.push_back(table.columns[column].type);
  return lay_out_struct(catalog, members);
}

// The sets of columns that share one array in a block: each `@@group`, and each other column alone.
std::vector<std::vector<ColumnIndex>> arrays_of(const TableInfo& table) {
  std::vector<std::vector<ColumnIndex>> arrays = table.groups;
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    const bool grouped = std::any_of(table.groups.begin(), table.groups.end(), [&](const auto& group) {
      return std::find(group.begin(), group.end(), column) != group.end();
    });
    if (!grouped && is_stored(table, column)) arrays.push_back({column});
  }
  return arrays;
}

void lay_out_block(const Catalog& catalog, const TableInfo& table, TableLayout& layout) {
  const bool aligned = table.layout == Layout::aligned;
  const std::size_t rows = aligned ? kChunkRows : kPageRows;
  // Chunk arrays are multiples of 4 KiB. Without a gap, one row's cells would all share a cache set.
  const std::size_t gap = aligned ? kBlockAlignment : 0;
  std::size_t end = aligned ? kChunkHeaderBytes : 0;
  if (has_stamps(table)) end += rows * sizeof(Stamp) + gap;
  for (const std::vector<ColumnIndex>& array : arrays_of(table)) {
    const StructLayout element = lay_out_columns(catalog, table, array);
    for (std::size_t i = 0; i < array.size(); ++i) {
      layout.columns[array[i]].offset = static_cast<std::uint32_t>(end + element.offsets[i]);
      layout.columns[array[i]].stride = element.extent.size;
    }
    end = round_up(end + rows * element.extent.size + gap, kBlockAlignment);
  }
  layout.block_size = end;
}

}  // namespace

Extent extent_of(const Catalog& catalog, const Type& type) {
  if (type.nullable) {
    const Extent value = extent_of(catalog, type.without_null());
    return {round_up(value.size + 1, value.alignment), value.alignment};
  }
  switch (type.kind) {
    case TypeKind::inline_string: return {round_up(2 + type.length, 2), 2};
    case TypeKind::string:
    case TypeKind::binary:
    case TypeKind::list: return {sizeof(TextCell), alignof(TextCell)};
    case TypeKind::enumeration: return extent_of(catalog, {.kind = catalog.enums[type.target].underlying});
    case TypeKind::structure: return lay_out_struct(catalog, catalog.structs[type.target]).extent;
    case TypeKind::array: {
      const Extent element = extent_of(catalog, *type.element);
      return {element.size * type.length, element.alignment};
    }
    default: return {kind_info(type.kind).size, kind_info(type.kind).alignment};
  }
}

StructLayout lay_out_struct(const Catalog& catalog, const std::vector<Type>& members) {
  StructLayout layout;
  for (const Type& member : members) {
    const Extent extent = extent_of(catalog, member);
    layout.offsets.push_back(round_up(layout.extent.size, extent.alignment));
    layout.extent.size = layout.offsets.back() + extent.size;
    layout.extent.alignment = std::max(layout.extent.alignment, extent.alignment);
  }
  layout.extent.size = round_up(layout.extent.size, layout.extent.alignment);
  return layout;
}

StructLayout lay_out_struct(const Catalog& catalog, const StructInfo& structure) {
  std::vector<Type> members;
  members.reserve(structure.fields.size());
  for (const StructInfo::Field& field : structure.fields) members.push_back(field.type);
  return lay_out_struct(catalog, members);
}

std::uint32_t presence_offset(const Catalog& catalog, const Type& type) {
  return extent_of(catalog, type.without_null()).size;
}

std::vector<Leaf> leaves_of(const Catalog& catalog, const Type& type) {
  std::vector<Leaf> leaves;
  collect_leaves(catalog, type, 0, "", leaves);
  return leaves;
}

std::vector<HandlePlace> handles_in(const Catalog& catalog, const Type& type) {
  if (type.kind == TypeKind::handle) return {{0, type.target, {}}};
  if (type.is_list()) return handles_in(catalog, *type.element);
  std::vector<HandlePlace> places;
  const auto add = [&](std::vector<HandlePlace> inner, std::uint32_t offset) {
    for (HandlePlace& place : inner) {
      place.offset += offset;
      for (std::uint32_t& flag : place.flags) flag += offset;
      if (type.nullable) place.flags.push_back(presence_offset(catalog, type));
      places.push_back(std::move(place));
    }
  };
  if (type.kind == TypeKind::array) {
    const std::vector<HandlePlace> element = handles_in(catalog, *type.element);
    const std::uint32_t stride = extent_of(catalog, *type.element).size;
    for (std::uint32_t i = 0; i < type.length && !element.empty(); ++i) add(element, i * stride);
  } else if (type.kind == TypeKind::structure) {
    const StructInfo& structure = catalog.structs[type.target];
    const StructLayout layout = lay_out_struct(catalog, structure);
    for (std::size_t i = 0; i < structure.fields.size(); ++i)
      add(handles_in(catalog, structure.fields[i].type), layout.offsets[i]);
  }
  return places;
}

TableLayout lay_out_table(const Catalog& catalog, const TableInfo& table) {
  std::vector<ColumnIndex> stored;
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (is_stored(table, column)) stored.push_back(column);
  }
  const StructLayout record = lay_out_columns(catalog, table, stored);
  const bool block_is_record = table.kind == TableKind::event || table.kind == TableKind::singleton;

  TableLayout layout{.record = record.extent, .columns = std::vector<ColumnLayout>(table.columns.size())};
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const std::uint32_t size = extent_of(catalog, table.columns[stored[i]].type).size;
    layout.columns[stored[i]] = {.size = size,
                                 .record_offset = record.offsets[i],
                                 .offset = block_is_record ? record.offsets[i] : 0,
                                 .stride = block_is_record ? record.extent.size : size};
    if (!table.columns[stored[i]].type.is_unbounded()) continue;
    layout.text_columns.push_back(stored[i]);
    layout.text_offsets.push_back(record.offsets[i]);
  }
  if (block_is_record) layout.block_size = record.extent.size;
  if (table.kind == TableKind::ephemeral && table.layout != Layout::external) {
    lay_out_block(catalog, table, layout);
  }
  return layout;
}

void store_value(std::byte* cell, const Type& type, const std::vector<std::uint8_t>& bytes) {
  if (type.is_unbounded()) {
    store(cell, TextCell::of({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    if (type.nullable) store(cell + sizeof(TextCell), true);
  } else {
    std::memcpy(cell, bytes.data(), bytes.size());
  }
}

std::vector<std::byte> default_record(const Catalog& catalog, const TableInfo& table) {
  const TableLayout layout = lay_out_table(catalog, table);
  std::vector<std::byte> record(layout.record.size);
  for (ColumnIndex i = 0; i < table.columns.size(); ++i) {
    const ColumnInfo& column = table.columns[i];
    if (!column.default_value || !is_stored(table, i)) continue;
    store_value(record.data() + layout.columns[i].record_offset, column.type, *column.default_value);
  }
  return record;
}

const EnumInfo* enum_without_zero(const Catalog& catalog, const Type& type) {
  if (type.nullable) return nullptr;
  if (type.kind == TypeKind::array) return enum_without_zero(catalog, *type.element);
  if (type.kind == TypeKind::structure) {
    for (const StructInfo::Field& field : catalog.structs[type.target].fields) {
      if (const EnumInfo* found = enum_without_zero(catalog, field.type)) return found;
    }
  }
  if (type.kind != TypeKind::enumeration) return nullptr;
  const EnumInfo& info = catalog.enums[type.target];
  return std::ranges::any_of(info.members, [](const auto& member) { return member.value == 0; }) ? nullptr
                                                                                                 : &info;
}

}  // namespace tidepool::detail
