// The plain structs that a game sees, and the traits that tie them to the stores' layout.
#include "src/compiler/emit/tables.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <set>

#include "src/base/strings.h"
#include "src/compiler/emit/names.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/program.h"
#include "tidepool/detail/table.h"

namespace tidepool::emit {
namespace {

using detail::concat;

struct Arithmetic {
  std::string_view symbol;
  std::string_view function;
};
constexpr std::array<Arithmetic, 4> kArithmetic = {
    {{"+", "add"}, {"-", "subtract"}, {"*", "multiply"}, {"/", "divide"}}};

// An ephemeral row's identity is its handle, so its struct has no id.
std::vector<ColumnIndex> struct_columns(const TableInfo& table) {
  std::vector<ColumnIndex> columns;
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (table.kind != TableKind::ephemeral || column != table.id_column) columns.push_back(column);
  }
  return columns;
}

// Adds the type of each scalar to `kinds`. Returns false if any is not a number.
bool collect_numbers(const Catalog& catalog, const StructInfo& structure, std::vector<TypeKind>& kinds) {
  return std::all_of(structure.fields.begin(), structure.fields.end(), [&](const StructInfo::Field& field) {
    if (field.type.nullable) return false;
    if (field.type.kind == TypeKind::structure)
      return collect_numbers(catalog, catalog.structs[field.type.target], kinds);
    kinds.push_back(field.type.kind);
    return field.type.is_number();
  });
}

// An index's name may be any text.
std::string probe_name(const std::string& index, std::set<std::string>& taken) {
  std::string name = "by_";
  for (const unsigned char letter : index)
    name += letter < 0x80 && std::isalnum(letter) != 0 ? static_cast<char>(letter) : '_';
  while (!taken.insert(name).second) name += '_';
  return name;
}

class TableWriter {
 public:
  TableWriter(CodeWriter& out, const loop::Module& unit, std::string_view cpp_namespace)
      : out_(out),
        catalog_(unit.catalog),
        comments_(unit.comments),
        namespace_(cpp_namespace),
        qualifier_(concat("::", cpp_namespace, "::")) {}

  void write() {
    out_.line("namespace ", namespace_, " {");
    for (const EnumInfo& enumeration : catalog_.enums) write_enum(enumeration);
    out_.blank();
    for (DomainIndex domain = 0; domain < catalog_.domains.size(); ++domain) {
      if (!catalog_.domains[domain].implicit) write_comment(catalog_.domains[domain].name);
      out_.line("struct ", domain_name(catalog_, domain), catalog_.domains[domain].implicit ? ";" : " {};");
    }
    for (const StructInfo& structure : catalog_.structs) write_struct(structure);
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table) write_row(table);
    out_.blank();
    out_.line("}  // namespace ", namespace_);
    out_.blank();
    out_.line("namespace tidepool::detail {");
    for (DomainIndex domain = 0; domain < catalog_.domains.size(); ++domain) write_domain_traits(domain);
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table) write_table_traits(table);
    out_.blank();
    out_.line("}  // namespace tidepool::detail");
  }

 private:
  std::string type_of(const Type& type) const { return cpp_type(catalog_, type, qualifier_); }
  std::string row_of(TableIndex table) const { return qualifier_ + table_name(catalog_, table); }
  std::string member_of(TableIndex table, ColumnIndex column) const {
    return concat("&", row_of(table), "::", cpp_name(catalog_.tables[table].columns[column].name));
  }

  void write_comment(const std::string& name, const std::string& member = "") {
    const auto found = comments_.find(member.empty() ? name : concat(name, '.', member));
    if (found != comments_.end()) out_.comment(found->second, "///");
  }

  void write_enum(const EnumInfo& enumeration) {
    const Type underlying{.kind = enumeration.underlying};
    out_.blank();
    write_comment(enumeration.name);
    out_.open("enum class ", cpp_name(enumeration.name, NameScope::global), " : ", type_of(underlying));
    for (const EnumInfo::Member& member : enumeration.members) {
      const Type wide{.kind =
                          enumeration.underlying == TypeKind::uint64 ? TypeKind::uint64 : TypeKind::int64};
      write_comment(enumeration.name, member.name);
      out_.line(cpp_name(member.name), " = ",
                cpp_value(catalog_, wide, reinterpret_cast<const std::uint8_t*>(&member.value)), ",");
    }
    write_macro_aliases(enumeration);
    out_.close(";");
  }

  // Where `EPIPE` is a macro, a game cannot write the member's own name, so it also gets `EPIPE_`. Whether it
  // is one depends on the file, and the enum must be the same in all, so this goes by how macros are spelled.
  void write_macro_aliases(const EnumInfo& enumeration) {
    std::set<std::string> taken;
    for (const EnumInfo::Member& member : enumeration.members) taken.insert(cpp_name(member.name));
    for (const EnumInfo::Member& member : enumeration.members) {
      const std::string& name = member.name;
      const bool has_small_letter =
          std::any_of(name.begin(), name.end(), [](char letter) { return letter >= 'a'; });
      if (!has_small_letter && cpp_name(name) == name && taken.insert(name + "_").second)
        out_.line(name, "_ = ", name, ",");
    }
  }

  void close_with_equality(const std::string& type) {
    out_.blank();
    out_.line("friend bool operator==(const ", type, "&, const ", type, "&) = default;");
    out_.close(";");
  }

  void write_struct(const StructInfo& structure) {
    const std::string name = cpp_name(structure.name, NameScope::global);
    out_.blank();
    write_comment(structure.name);
    out_.open("struct ", name);
    for (const StructInfo::Field& field : structure.fields) {
      write_comment(structure.name, field.name);
      out_.line(type_of(field.type), " ", cpp_name(field.name), " = {};");
    }
    close_with_equality(qualifier_ + name);
    if (!structure.fields.empty())
      out_.line("static_assert(sizeof(", name,
                ") == ", detail::lay_out_struct(catalog_, structure).extent.size, ");");

    std::vector<TypeKind> kinds;
    if (!collect_numbers(catalog_, structure, kinds) || kinds.empty()) return;
    const bool uniform =
        std::all_of(kinds.begin(), kinds.end(), [&](TypeKind kind) { return kind == kinds.front(); });
    write_operators(structure, qualifier_ + name,
                    uniform ? std::optional(type_of({.kind = kinds.front()})) : std::nullopt);
  }

  // Field by field. A struct whose numbers share one type also combines with a `scalar` of that type.
  void write_operators(const StructInfo& structure, const std::string& type,
                       const std::optional<std::string>& scalar) {
    const auto define = [&](std::string_view symbol, const std::string& parameters, const auto& field_value) {
      const std::string values = join_text(structure.fields, ", ", [&](const StructInfo::Field& field) {
        return field_value(field, cpp_name(field.name));
      });
      out_.open("constexpr ", type, " operator", symbol, "(", parameters, ")");
      out_.line("return {", values, "};");
      out_.close();
    };
    const std::string whole = concat("const ", type, "&");
    out_.blank();
    define("-", whole + " a", [](const auto&, const std::string& name) {
      return concat("tidepool::detail::op::negate(a.", name, ")");
    });
    for (const Arithmetic& operation : kArithmetic) {
      const auto combine = [&](std::string_view left, std::string_view right) {
        return [=](const StructInfo::Field& field, const std::string& name) {
          const std::string a = concat(left, left.ends_with('.') ? name : "");
          const std::string b = concat(right, right.ends_with('.') ? name : "");
          return field.type.kind == TypeKind::structure
                     ? concat(a, " ", operation.symbol, " ", b)
                     : concat("tidepool::detail::op::", operation.function, "(", a, ", ", b, ")");
        };
      };
      const auto define_assignment = [&](const std::string& right) {
        out_.line("constexpr ", type, "& operator", operation.symbol, "=(", type, "& a, ", right,
                  " b) { return a = a ", operation.symbol, " b; }");
      };
      define(operation.symbol, concat(whole, " a, ", whole, " b"), combine("a.", "b."));
      define_assignment(whole);
      if (!scalar) continue;
      define(operation.symbol, concat(whole, " a, ", *scalar, " b"), combine("a.", "b"));
      define(operation.symbol, concat(*scalar, " a, ", whole, " b"), combine("a", "b."));
      define_assignment(*scalar);
    }
  }

  std::string default_of(const ColumnInfo& column) const {
    if (!column.default_value) return "{}";
    const std::vector<std::uint8_t>& bytes = *column.default_value;
    if (column.type.kind == TypeKind::string) {
      return concat("std::string(",
                    string_literal({reinterpret_cast<const char*>(bytes.data()), bytes.size()}), ", ",
                    bytes.size(), ")");
    }
    if (!column.type.is_unbounded()) return cpp_value(catalog_, column.type, bytes.data(), qualifier_);
    return concat(type_of(column.type.without_null()), "{",
                  cpp_elements(catalog_, column.type, bytes, qualifier_), "}");
  }

  void write_row(TableIndex index) {
    const TableInfo& table = catalog_.tables[index];
    out_.blank();
    write_comment(table.name);
    out_.open("struct ", table_name(catalog_, index));
    for (const ColumnIndex position : struct_columns(table)) {
      const ColumnInfo& column = table.columns[position];
      write_comment(table.name, column.name);
      out_.line(type_of(column.type), " ", cpp_name(column.name), " = ", default_of(column), ";");
    }
    close_with_equality(row_of(index));
  }

  void write_domain_traits(DomainIndex domain) {
    out_.blank();
    out_.line("template <>");
    out_.open("struct DomainTraits<", qualifier_, domain_name(catalog_, domain), ">");
    out_.line("static constexpr DomainIndex kIndex = ", domain, ";");
    out_.close(";");
  }

  void write_table_traits(TableIndex index) {
    const TableInfo& table = catalog_.tables[index];
    out_.blank();
    out_.line("template <>");
    out_.open("struct TableTraits<", row_of(index), ">");
    out_.line("static constexpr TableIndex kIndex = ", index, ";");
    out_.line("static constexpr TableKind kKind = ", cpp_enum(table.kind), ";");
    if (table.kind == TableKind::ephemeral)
      out_.line("using Domain = ", qualifier_, domain_name(catalog_, table.domain), ";");
    if (table.removals) out_.line("using Removed = ", row_of(*table.removals), ";");
    if (table.kind == TableKind::persistent) {
      out_.line("static constexpr Residency kResidency = ", cpp_enum(table.residency), ";");
      if (table.backing == Backing::view) out_.line("static constexpr bool kIsView = true;");
    } else {
      out_.line("static constexpr Layout kLayout = ", cpp_enum(table.layout), ";");
    }
    write_columns(index);
    write_ref(index);
    if (table.kind == TableKind::persistent) write_probes(index);
    if (table.kind == TableKind::ephemeral) write_probes(index);
    out_.close(";");
  }

  void write_columns(TableIndex index) {
    const TableInfo& table = catalog_.tables[index];
    const detail::TableLayout layout = detail::lay_out_table(catalog_, table);
    const bool is_saved = table.kind == TableKind::persistent;
    std::vector<std::string> names;
    for (const ColumnIndex column : struct_columns(table)) {
      const bool is_depth = table.hierarchy && table.hierarchy->depth == column;
      const std::string_view guard = is_saved   ? ""
                                     : is_depth ? ", Guard::engine"
                                     : detail::is_guarded(table, column) ||
                                             detail::is_coordinate(table, column) || table.removals ||
                                             table.columns[column].type.is_unbounded()
                                         ? ", Guard::stored"
                                         : "";
      out_.line("using Column", column, " = Column<", member_of(index, column), ", ", column, ", ",
                layout.columns[column].record_offset, ", ", layout.columns[column].offset, ", ",
                layout.columns[column].stride, guard, ">;");
      names.push_back(concat("Column", column));
    }
    out_.line("using Columns = ColumnList<", join_text(names, ", "), ">;");
    out_.line("static constexpr std::size_t kRecordBytes = ", layout.record.size, ";");
    if (is_saved) return out_.line("using Id = Column", *table.id_column, ";");
    // A struct with no text is copied as its own record.
    if (!layout.text_columns.empty() || names.empty()) return;
    out_.line("static_assert(sizeof(", row_of(index), ") == kRecordBytes);");
    for (const ColumnIndex column : struct_columns(table)) {
      out_.line("static_assert(offsetof(", row_of(index), ", ", cpp_name(table.columns[column].name),
                ") == ", layout.columns[column].record_offset, ");");
    }
  }

  // Any name may be a column's, so everything in here is spelled in full.
  void write_ref(TableIndex index) {
    const TableInfo& table = catalog_.tables[index];
    out_.blank();
    out_.line("template <class TidepoolCells>");
    out_.open("struct Ref");
    if (table.kind == TableKind::ephemeral) {
      out_.line("const std::int32_t ", cpp_name(table.columns[*table.id_column].name), ";");
    }
    std::vector<std::string> members;
    for (const ColumnIndex column : struct_columns(table)) {
      const std::string name = cpp_name(table.columns[column].name);
      out_.line("tidepool::detail::RefMember<TidepoolCells, tidepool::detail::TableTraits<", row_of(index),
                ">::Column", column, "> ", name, ";");
      members.push_back(
          table.columns[column].type.is_unbounded() ? concat("tidepool::detail::owned(", name, ")") : name);
    }
    out_.blank();
    out_.line("operator ", row_of(index), "() const { return {", join_text(members, ", "), "}; }");
    out_.close(";");
  }

  // A narrow integer is taken wide, so that one out of its column's range misses and does not wrap.
  std::string key_type(const Type& type) const {
    if (type.is_text()) return "std::string_view";
    if (type.kind == TypeKind::binary) return "std::span<const std::uint8_t>";
    return type.is_integer() && type.kind != TypeKind::uint64 ? "std::int64_t" : type_of(type.without_null());
  }

  void write_probes(TableIndex index) {
    const TableInfo& table = catalog_.tables[index];
    out_.blank();
    out_.line("template <class TidepoolView>");
    out_.open("struct Probes");
    std::set<std::string> taken;
    // A frame table's indexes also go by their columns, and those names come first.
    for (std::uint32_t position = 0; table.kind == TableKind::ephemeral && position < table.indexes.size();
         ++position) {
      const std::vector<ColumnIndex>& columns = table.indexes[position].columns;
      const std::string name = "by_" + table.columns[columns[0]].name;
      if (columns.size() == 1 && taken.insert(name).second) write_probe(index, position, name);
    }
    const std::set<std::string> by_column = taken;
    std::set<std::string> passed;
    for (std::uint32_t position = 0; position < table.indexes.size(); ++position) {
      const IndexInfo& info = table.indexes[position];
      const bool is_first_on_column =
          info.columns.size() == 1 && passed.insert(table.columns[info.columns[0]].name).second;
      if (!is_first_on_column || by_column.empty() || info.name != table.columns[info.columns[0]].name)
        write_probe(index, position, probe_name(info.name, taken));
    }
    out_.close(";");
  }

  // A sorted index has one for each number of its first keys.
  void write_probe(TableIndex index, std::uint32_t position, const std::string& name) {
    const TableInfo& table = catalog_.tables[index];
    const IndexInfo& info = table.indexes[position];
    std::string members;
    for (const ColumnIndex column : info.columns)
      members += table.kind == TableKind::ephemeral ? ", " + member_of(index, column) : "";
    std::string parameters;
    std::string arguments;
    for (std::size_t keys = 0; keys <= info.columns.size(); ++keys) {
      const bool is_whole = keys == info.columns.size();
      const std::string next = is_whole ? "NoBound" : key_type(table.columns[info.columns[keys]].type);
      if (info.is_sorted() || is_whole) {
        out_.open("auto ", name, "(", parameters, ") const");
        out_.line("return static_cast<const TidepoolView&>(*this).template probe<", next, members, ">(",
                  position, arguments, ");");
        out_.close();
      }
      parameters += concat(keys == 0 ? "" : ", ", "const ", next, "& key", keys);
      arguments += concat(", key", keys);
    }
  }

  CodeWriter& out_;
  const Catalog& catalog_;
  const std::map<std::string, std::string>& comments_;
  std::string_view namespace_;
  std::string qualifier_;
};

}  // namespace

void write_table_includes(CodeWriter& out) {
  for (const std::string_view header : {"array", "bit", "cstddef", "cstdint", "string", "vector"})
    out.line("#include <", header, ">");
  out.blank();
  out.line("#include \"tidepool/tidepool.h\"");
  out.blank();
  out.line("static_assert(tidepool::detail::kFormatVersion == ", detail::kFormatVersion, ",");
  out.line("              \"this file is from another version of Tidepool: run `tidepool compile` again\");");
  out.blank();
}

void write_tables(CodeWriter& out, const loop::Module& unit, std::string_view cpp_namespace) {
  TableWriter(out, unit, cpp_namespace).write();
}

}  // namespace tidepool::emit
