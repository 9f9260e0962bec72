// Spells kinds, codecs and cells.
#include "src/compiler/emit/cells.h"

#include <set>

#include "src/compiler/emit/names.h"

namespace tidepool::emit {

using detail::concat;
using loop::Kind;

std::string_view cpp_kind(Kind kind) {
  return kind == Kind::text ? "std::string_view" : detail::kind_info(loop::type_of(kind).kind).cpp_name;
}

std::string codec_of(const Type& type) {
  if (type.kind == TypeKind::inline_string) return concat("InlineText<", type.length, ">");
  if (type.kind == TypeKind::guid) return "GuidText";
  return std::string(type.is_unbounded() ? "TextCell" : cpp_kind(loop::kind_of(type)));
}

std::vector<std::string> member_names(const loop::Record& record) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const loop::Column& column : record.columns) {
    // A column that a console query left unnamed, or named `alias.column`, is no identifier yet.
    const bool is_word =
        column.name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
        std::string::npos;
    std::string name =
        is_word && column.name[0] > '9' ? cpp_name(column.name) : Identifiers().any(column.name);
    while (!taken.insert(name).second) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

const detail::TableLayout& CellNames::layout(TableIndex table) {
  const auto [entry, is_new] = layouts_.try_emplace(table);
  if (is_new) entry->second = detail::lay_out_table(catalog_, catalog_.tables[table]);
  return entry->second;
}

std::string CellNames::name(TableIndex table, const loop::Cell& cell) {
  const auto [entry, is_new] =
      entries_.try_emplace({table, cell.column, cell.offset, loop::kind_of(cell.type)});
  if (is_new) {
    const TableInfo& info = catalog_.tables[table];
    const detail::ColumnLayout& column = layout(table).columns[cell.column];
    entry->second = {identifiers_.any(concat(info.name, "_", info.columns[cell.column].name, cell.path)),
                     concat("Cell<", codec_of(cell.type), ", ", column.record_offset + cell.offset, ", ",
                            column.offset + cell.offset, ", ", column.stride,
                            loop::has_column_arrays(info) ? concat(", ", cell.column) : "", ">")};
  }
  return "cell::" + entry->second.name;
}

std::string CellNames::row_type(TableIndex table, std::string_view reference) const {
  return concat("detail::RowOf<", qualifier_, table_name(catalog_, table), ", detail::", reference, ">");
}

void CellNames::write(CodeWriter& out) const {
  out.comment("Each cell's type, its offset in a record, and its offset and stride in a block of rows.");
  out.line("namespace cell {");
  for (const auto& [key, entry] : entries_) out.line("using ", entry.name, " = ", entry.type, ";");
  out.line("}  // namespace cell");
}

}  // namespace tidepool::emit
