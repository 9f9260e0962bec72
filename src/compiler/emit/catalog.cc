// Spells each part of a catalog as a designated initialiser, leaving out what is at its default.
#include "src/compiler/emit/catalog.h"

#include <algorithm>

#include "src/compiler/emit/initialisers.h"

namespace tidepool::emit {
namespace {

using detail::concat;

std::string spell_column(const ColumnInfo& column) {
  const std::vector<std::uint8_t> bytes = column.default_value.value_or(std::vector<std::uint8_t>());
  return Fields()
      .text("name", column.name)
      .add("type", spell_type(column.type))
      .flag("has_default", column.has_default)
      .add("default_value", "std::vector<std::uint8_t>" + braced(bytes, number),
           column.default_value.has_value())
      .position("references", column.references)
      .choice("on_delete", column.on_delete)
      .text("heading", column.heading)
      .text("renamed_from", column.renamed_from)
      .names("earlier_names", column.earlier_names)
      .done();
}

std::string spell_index(const IndexInfo& index) {
  return Fields()
      .text("name", index.name)
      .choice("kind", index.kind)
      .add("columns", numbers(index.columns))
      .count("buckets", index.buckets)
      .text("filter", index.filter)
      .add("filter_columns", numbers(index.filter_columns), !index.filter_columns.empty())
      .done();
}

std::string spell_grid(const GridInfo& grid) {
  const auto spell_axis = [](const GridInfo::Axis& axis) {
    return concat("{", axis.column, ", ", axis.offset, ", ", string_literal(axis.path), ", ",
                  cpp_enum(axis.kind), "}");
  };
  return Fields()
      .text("name", grid.name)
      .add("axes", braced(grid.axes, spell_axis))
      .add("cell",
           cpp_value({}, {.kind = TypeKind::float64}, reinterpret_cast<const std::uint8_t*>(&grid.cell)))
      .done();
}

std::string spell_table_options(const TableInfo& table) {
  const HierarchyInfo hierarchy = table.hierarchy.value_or(HierarchyInfo());
  const auto spell_group = [](const std::vector<ColumnIndex>& group) {
    return "std::vector<tidepool::ColumnIndex>" + numbers(group);
  };
  return Fields()
      .text("name", table.name)
      .add("kind", cpp_enum(table.kind))
      .position("id_column", table.id_column)
      .count("capacity", table.capacity)
      .count("max_capacity", table.max_capacity)
      .count("domain", table.domain)
      .choice("layout", table.layout)
      .flag("dense_ids", table.dense_ids)
      .flag("is_handle_target", table.is_handle_target)
      .add("groups", braced(table.groups, spell_group), !table.groups.empty())
      .add("hierarchy",
           "tidepool::HierarchyInfo" + numbers({hierarchy.parent, hierarchy.depth, hierarchy.max_depth}),
           table.hierarchy.has_value())
      .position("removals", table.removals)
      .choice("lifetime", table.lifetime)
      .position("key_column", table.key_column)
      .choice("residency", table.residency)
      .choice("backing", table.backing)
      .text("renamed_from", table.renamed_from)
      .names("earlier_names", table.earlier_names)
      .done();
}

std::string spell_system_options(const SystemInfo& system) {
  return Fields()
      .text("name", system.name)
      .add("phase", cpp_enum(system.phase.value_or(Phase())), system.phase.has_value())
      .names("before", system.before)
      .names("after", system.after)
      .names("prefer_before", system.prefer_before)
      .text("group", system.group)
      .add("every", number(system.every), system.every != 1)
      .done();
}

std::string spell_access(const Access& access) {
  return concat("{", access.table, ", ", access.column ? number(*access.column) : "std::nullopt", ", ",
                cpp_enum(access.mode), "}");
}

std::string spell_member(const EnumInfo::Member& member) {
  const std::string value =
      cpp_value({}, {.kind = TypeKind::int64}, reinterpret_cast<const std::uint8_t*>(&member.value));
  return Fields()
      .text("name", member.name)
      .add("value", value)
      .text("renamed_from", member.renamed_from)
      .names("earlier_names", member.earlier_names)
      .done();
}

std::string spell_field(const StructInfo::Field& field) {
  return Fields()
      .text("name", field.name)
      .add("type", spell_type(field.type))
      .text("renamed_from", field.renamed_from)
      .names("earlier_names", field.earlier_names)
      .done();
}

// Writes `target = {` and one item a line.
template <class Item, class Spell>
void write_list(CodeWriter& out, std::string_view target, const std::vector<Item>& items, Spell spell) {
  if (items.empty()) return;
  out.open(target, " =");
  for (const Item& item : items) out.line(spell(item), ",");
  out.close(";");
}

// Compilers limit the length of one literal, so a long text goes in pieces.
void write_long_text(CodeWriter& out, std::string_view target, std::string_view source) {
  constexpr std::size_t kPieceBytes = 8000;
  for (std::size_t begin = 0; begin < source.size(); begin += kPieceBytes) {
    std::string_view piece = source.substr(begin, kPieceBytes);
    const std::size_t size = piece.size();
    out.line(target, ".append(");
    while (!piece.empty()) {
      const std::size_t end = std::min(piece.find('\n'), piece.size() - 1) + 1;
      out.line("    ", string_literal(piece.substr(0, end)),
               end == piece.size() ? concat(", ", size, ");") : "");
      piece.remove_prefix(end);
    }
  }
}

// A function for each table and system keeps the compiler's time linear in the schema.
void write_parts(CodeWriter& out, const Catalog& catalog, std::string_view prefix) {
  for (std::size_t i = 0; i < catalog.tables.size(); ++i) {
    out.blank();
    out.open("TIDEPOOL_COLD tidepool::TableInfo ", prefix, "_table_", i, "()");
    out.line("tidepool::TableInfo table", spell_table_options(catalog.tables[i]), ";");
    write_list(out, "table.columns", catalog.tables[i].columns, spell_column);
    write_list(out, "table.indexes", catalog.tables[i].indexes, spell_index);
    write_list(out, "table.grids", catalog.tables[i].grids, spell_grid);
    out.line("return table;");
    out.close();
  }
  for (std::size_t i = 0; i < catalog.systems.size(); ++i) {
    out.blank();
    out.open("TIDEPOOL_COLD tidepool::SystemInfo ", prefix, "_system_", i, "()");
    out.line("tidepool::SystemInfo system", spell_system_options(catalog.systems[i]), ";");
    write_list(out, "system.access", catalog.systems[i].access, spell_access);
    out.line("return system;");
    out.close();
  }
}

}  // namespace

void write_catalog(CodeWriter& out, const Catalog& catalog, std::string_view function_name) {
  out.blank();
  write_parts(out, catalog, function_name);
  out.blank();
  out.open("TIDEPOOL_COLD tidepool::Catalog ", function_name, "()");
  out.line("tidepool::Catalog catalog;");
  write_list(out, "catalog.enums", catalog.enums, [](const EnumInfo& info) {
    return Fields()
        .text("name", info.name)
        .add("underlying", cpp_enum(info.underlying))
        .add("members", braced(info.members, spell_member))
        .done();
  });
  write_list(out, "catalog.structs", catalog.structs, [](const StructInfo& info) {
    return Fields().text("name", info.name).add("fields", braced(info.fields, spell_field)).done();
  });
  write_list(out, "catalog.domains", catalog.domains, [](const DomainInfo& info) {
    return Fields()
        .text("name", info.name)
        .add("tables", numbers(info.tables))
        .flag("implicit", info.implicit)
        .text("renamed_from", info.renamed_from)
        .names("earlier_names", info.earlier_names)
        .done();
  });
  for (std::size_t i = 0; i < catalog.tables.size(); ++i)
    out.line("catalog.tables.push_back(", function_name, "_table_", i, "());");
  for (std::size_t i = 0; i < catalog.systems.size(); ++i)
    out.line("catalog.systems.push_back(", function_name, "_system_", i, "());");
  write_long_text(out, "catalog.source", catalog.source);
  write_long_text(out, "catalog.origins", catalog.origins);
  for (const SourceRun& run : catalog.source_runs)
    out.line("catalog.source_runs.push_back({", run.first_line, ", ", string_literal(run.file), ", ",
             run.line, "});");
  out.line("return catalog;");
  out.close();
  out.blank();
}

}  // namespace tidepool::emit
