// Finds each sheet's columns, its id or key, and the columns that name rows of any sheet.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "src/base/platform/system.h"
#include "src/base/strings.h"
#include "src/base/utf8.h"
#include "src/import/csv_format.h"
#include "src/import/json/json_sheet.h"
#include "src/import/load.h"
#include "tools/cli/infer/guess.h"
#include "tools/cli/infer/infer.h"

namespace tidepool::cli {
namespace {

using detail::concat;

struct SheetColumn {
  std::string heading;
  TypeGuess type = {};
  std::size_t filled = 0;
  absl::flat_hash_set<std::string> values = {};
  /// Whether each row has the same text here as in its first cell.
  bool repeats_first = true;
};

struct SheetTable {
  std::string name;
  std::size_t rows = 0;
  std::deque<SheetColumn> columns = {};
  const SheetColumn* id = nullptr;
  const SheetColumn* key = nullptr;
  std::string id_name = {};

  bool is_unique(const SheetColumn& column) const {
    return rows > 0 && column.filled == rows && column.values.size() == rows;
  }
};

bool is_ignored(const SheetTable& table, const SheetColumn& column) {
  return column.heading.starts_with('#') || (sheets::heads_row_names(column.heading) && &column != table.key);
}

void see_cell(const sheets::Cell& cell, const sheets::Row& row, bool has_decimal_comma, SheetColumn& column) {
  const std::string_view text = sheets::trimmed(cell.text);
  if (cell.form == sheets::Cell::Form::null || text.empty() ||
      (cell.form == sheets::Cell::Form::bare && text == sheets::kNullRow))
    return;
  ++column.filled;
  column.type.see(cell, has_decimal_comma);
  column.repeats_first &= cell.text == row.cells[0].text;
  if (cell.form != sheets::Cell::Form::nested) column.values.insert(cell.text);
}

void choose_identity(SheetTable& table) {
  const auto is_called = [](const SheetColumn& column, std::string_view name) {
    return letters_and_digits(column.heading) == name;
  };
  for (const SheetColumn& column : table.columns) {
    if (is_called(column, "id") && column.type.is_whole() && table.is_unique(column)) table.id = &column;
  }
  const auto offer = [&](const SheetColumn& column) {
    if (table.key == nullptr && column.type.is_text() && table.is_unique(column) &&
        !column.heading.starts_with('#'))
      table.key = &column;
  };
  if (!table.columns.empty() && table.id == nullptr) offer(table.columns[0]);
  // Rows that have ids keep those, since a name may be reworded.
  for (const std::string_view name : {"id", "key", "code", "identifier", "name"}) {
    for (const SheetColumn& column : table.columns) {
      if (is_called(column, name) && (table.id == nullptr || name != "name")) offer(column);
    }
  }
}

Status read_table(const SheetFile& file, const CsvOptions& options, SheetTable& table) {
  TIDEPOOL_TRY_VALUE(sheet, sheets::open_sheet({file.table, file.path, std::nullopt, file.encoding,
                                                sheets::opener_for(file.path)},
                                               {}, options));
  const auto add_columns = [&, &sheet = sheet] {
    while (table.columns.size() < sheet->headings().size())
      table.columns.push_back({sheet->headings()[table.columns.size()]});
  };
  const bool has_decimal_comma = options.decimal == CsvOptions::Decimal::detect
                                     ? sheet->has_semicolons()
                                     : options.decimal == CsvOptions::Decimal::comma;
  TIDEPOOL_TRY(sheet->each_row([&](const sheets::Row& row) {
    add_columns();
    const bool is_taken =
        row.doubt != sheets::Row::Doubt::type_names && options.comments == CsvOptions::Comments::data;
    if (row.doubt != sheets::Row::Doubt::none && !is_taken) return true;
    ++table.rows;
    for (const sheets::Cell& cell : row.cells)
      see_cell(cell, row, has_decimal_comma, table.columns[cell.heading]);
    return true;
  }));
  add_columns();
  choose_identity(table);
  return {};
}

// The one table whose keys include every value.
const SheetTable* referred_table(const std::deque<SheetTable>& tables, const SheetTable& owner,
                                 const SheetColumn& column) {
  if (!column.type.is_text() || &column == owner.key || column.values.empty()) return nullptr;
  const SheetTable* found = nullptr;
  for (const SheetTable& table : tables) {
    const auto is_key = [&](const std::string& value) { return table.key->values.contains(value); };
    const bool is_own_name = &table == &owner && (column.repeats_first || table.is_unique(column));
    if (table.key == nullptr || is_own_name || !std::ranges::all_of(column.values, is_key)) continue;
    if (std::exchange(found, &table) != nullptr) return nullptr;
  }
  return found;
}

std::vector<std::string> name_columns(SheetTable& table) {
  NameSet names;
  std::vector<std::string> chosen;
  for (const SheetColumn& column : table.columns) {
    const bool is_row_name = sheets::heads_row_names(column.heading);
    chosen.push_back(
        is_ignored(table, column) || is_row_name ? "" : names.claim(snake_case(column.heading), "column"));
    if (&column == table.id) table.id_name = chosen.back();
  }
  if (table.key != nullptr && chosen[0].empty() && table.key == &table.columns[0])
    chosen[0] = names.claim("code", "column");
  if (table.id == nullptr)
    table.id_name = names.claim(std::ranges::count(chosen, "id") == 0 ? "id" : "row_id", "column");
  return chosen;
}

std::string spell_table(const std::deque<SheetTable>& tables, const SheetTable& table,
                        const std::vector<std::string>& names, InferredStructs& structs) {
  std::map<std::string, int> alike;
  for (const SheetColumn& column : table.columns) ++alike[letters_and_digits(column.heading)];
  std::string text = concat("table ", table.name, "(source: content) {\n",
                            table.id == nullptr ? concat("    ", table.id_name, ": int @id\n") : "");
  for (std::size_t i = 0; i < names.size(); ++i) {
    const SheetColumn& column = table.columns[i];
    if (names[i].empty()) continue;
    const SheetTable* const referred = referred_table(tables, table, column);
    const std::optional<std::string> type =
        referred != nullptr ? "int" : column.type.spell(column.heading, structs);
    if (!type) {
      text += concat("    // No one type holds the values of ", tide_string(column.heading), ".\n");
      continue;
    }
    const bool may_be_empty = *type == "string" || type->ends_with("[]");
    const std::string letters = letters_and_digits(column.heading);
    const bool needs_heading = !sheets::heads_row_names(column.heading) && names[i] != column.heading &&
                               (letters != letters_and_digits(names[i]) || alike[letters] > 1);
    text += concat("    ", names[i], ": ", *type, column.filled < table.rows && !may_be_empty ? "?" : "",
                   &column == table.id ? " @id" : "", &column == table.key ? " @key" : "",
                   referred != nullptr
                       ? concat(" @relation(references: ", referred->name, ".", referred->id_name, ")")
                       : "",
                   needs_heading ? concat(" @heading(", tide_string(column.heading), ")") : "", "\n");
  }
  return text + "}\n";
}

}  // namespace

Result<std::string> infer_sheets(std::span<SheetFile> files, const CsvOptions& options, NameSet& names) {
  std::deque<SheetTable> tables;
  std::vector<std::vector<std::string>> column_names;
  for (SheetFile& file : files) {
    file.table = names.claim(pascal_case(detail::text_of(detail::path_of(file.path).stem())), "Sheet");
    TIDEPOOL_TRY(read_table(file, options, tables.emplace_back(SheetTable{file.table})));
    column_names.push_back(name_columns(tables.back()));
  }
  InferredStructs structs(names);
  std::string text;
  for (std::size_t i = 0; i < tables.size(); ++i)
    text += concat("\n// --load ", files[i].table, "=", tide_string(files[i].path), "\n",
                   spell_table(tables, tables[i], column_names[i], structs));
  return structs.text() + text;
}

}  // namespace tidepool::cli
