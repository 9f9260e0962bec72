// Declares another program's tables so that adopting them loses nothing.
#include <algorithm>
#include <limits>

#include "src/base/strings.h"
#include "storage/persistent/foreign_tables.h"
#include "storage/persistent/saved_source.h"
#include "tools/cli/infer/infer.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using detail::ForeignColumn;
using detail::ForeignTable;

// By its values, or if it has none by the rules of SQLite's affinities.
std::string type_of(const ForeignColumn& column) {
  const std::string declared = fold_case(column.declared_type);
  const auto says = [&](std::string_view word) { return declared.find(word) != std::string::npos; };
  const bool is_empty = !column.has_text && !column.has_blob && !column.has_real && !column.has_integer;
  if (column.has_text ||
      (is_empty && !says("int") && (says("char") || says("clob") || says("text") || says("date"))))
    return "string";
  if (column.has_blob || (is_empty && says("blob"))) return "binary";
  if (says("bool") && !column.has_real && column.least == 0 && column.most <= 1) return "bool";
  if (column.has_real || (!says("int") && (is_empty || says("real") || says("num") || says("dec"))))
    return "double";
  using Int = std::numeric_limits<std::int32_t>;
  return says("big") || column.least < Int::min() || column.most > Int::max() ? "long" : "int";
}

bool is_integer_type(const std::string& type) { return type == "int" || type == "long"; }

struct AdoptedTable {
  const ForeignTable* source = nullptr;
  std::string name;
  std::vector<std::string> columns = {};
  /// Its primary key, if that is one integer.
  std::optional<std::size_t> id = {};
  std::string id_name = {};
};

AdoptedTable name_table(const ForeignTable& source, NameSet& tables) {
  AdoptedTable table{&source, tables.claim(source.name, "Table")};
  NameSet names;
  for (const ForeignColumn& column : source.columns)
    table.columns.push_back(names.claim(column.name, "column"));
  const std::vector<std::size_t>& key = source.primary_key;
  if (key.size() == 1 && is_integer_type(type_of(source.columns[key[0]])) && !source.columns[key[0]].has_null)
    table.id = key[0];
  const bool has_id = std::ranges::any_of(
      table.columns, [](const std::string& name) { return equal_ignoring_case(name, "id"); });
  table.id_name = table.id ? table.columns[*table.id] : names.claim(has_id ? "row_id" : "id", "column");
  return table;
}

std::string spell_adopted_column(const std::vector<AdoptedTable>& tables, const AdoptedTable& table,
                                 std::size_t position) {
  const ForeignColumn& column = table.source->columns[position];
  const std::string type = type_of(column);
  const auto referred = std::ranges::find(tables, column.references,
                                          [](const AdoptedTable& other) { return other.source->name; });
  const bool is_relation = referred != tables.end() && referred->id && is_integer_type(type);
  const bool sets_null = is_relation && column.on_delete == "SET NULL" && position != table.id;
  const bool is_key =
      !table.id && !is_relation && !column.has_null && table.source->primary_key == std::vector{position};
  const bool is_mixed = static_cast<int>(column.has_text) + static_cast<int>(column.has_blob) +
                            static_cast<int>(column.has_real || column.has_integer) >
                        1;
  return concat(
      "    ", table.columns[position], ": ", type, column.has_null || sets_null ? "?" : "",
      position == table.id ? " @id" : "", is_key ? " @key" : "",
      is_relation ? concat(" @relation(references: ", referred->name, ".", referred->id_name,
                           sets_null                       ? ", on_delete: set_null"
                           : column.on_delete == "CASCADE" ? ", on_delete: cascade"
                                                           : "",
                           ")")
                  : "",
      table.columns[position] != column.name ? concat(" @renamed_from(", tide_string(column.name), ")") : "",
      is_mixed ? "  // Its values are of several kinds: CAST them to one first." : "", "\n");
}

std::string spell_adopted(const std::vector<AdoptedTable>& tables, const AdoptedTable& table) {
  const ForeignTable& source = *table.source;
  std::string text =
      concat("\ntable ", table.name,
             table.name != source.name ? concat("(renamed_from: ", tide_string(source.name), ")") : "",
             " {\n", table.id ? "" : concat("    ", table.id_name, ": int @id\n"));
  for (std::size_t column = 0; column < source.columns.size(); ++column)
    text += spell_adopted_column(tables, table, column);
  std::set<std::vector<std::size_t>> declared = {{}};
  if (table.id || text.find(" @key") != std::string::npos) declared.insert(source.primary_key);
  const auto add_index = [&](const std::vector<std::size_t>& columns, std::string_view attribute,
                             std::string_view options) {
    if (!declared.insert(columns).second) return;
    text += concat("    ", attribute, "(fields: [",
                   join_text(columns, ", ", [&](std::size_t column) { return table.columns[column]; }), "]",
                   options, ")\n");
  };
  add_index(source.primary_key, "@@unique", "");
  for (const std::vector<std::size_t>& key : source.unique_keys) add_index(key, "@@unique", "");
  for (const std::vector<std::size_t>& key : source.indexes) add_index(key, "@@index", ", kind: sorted_set");
  return text + "}\n";
}

}  // namespace

Result<std::string> infer_database(const std::string& path, NameSet& names) {
  if (Result<detail::SavedSource> own = detail::read_saved_source(path)) return std::move(own->text);
  TIDEPOOL_TRY_VALUE(sources, detail::read_foreign_tables(path));
  std::string text;
  std::vector<AdoptedTable> tables;
  for (const ForeignTable& source : sources) {
    if (std::ranges::none_of(source.columns, &ForeignColumn::is_generated)) {
      tables.push_back(name_table(source, names));
    } else {
      text +=
          concat("\n// ", tide_string(source.name), " is left as it is, since it has a generated column.\n");
    }
  }
  if (tables.empty())
    return Status(Code::not_found, concat("`", path, "` has no table that a schema could adopt"));
  for (const AdoptedTable& table : tables) text += spell_adopted(tables, table);
  return text;
}

}  // namespace tidepool::cli
