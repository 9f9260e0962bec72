// Builds a content file as a tool would, and opens a game on it with either back end.
#pragma once

#include <filesystem>

#include "armoury.tide.h"
#include "tests/persistent/process.h"
#include "tests/persistent/support.h"
#include "tests/support/schemas.h"
#include "tidepool/prepare.h"
#include "tidepool/sheets.h"

namespace tidepool::testing {

enum class BackEnd : bool { generated, interpreter };

inline Result<Database> open_armoury(BackEnd back_end, const Options& options) {
  static const auto kSchema = compile_file("tests/content/armoury.tide");
  if (back_end == BackEnd::interpreter) return compiler::open_interpreted(kSchema, options);
  TIDEPOOL_TRY_VALUE(generated, armoury::Database::open(options));
  return Database(std::move(generated));
}

inline SheetFile sheet(std::string table, std::string text) {
  return {std::move(table), "sheet.csv", std::move(text)};
}

/// From nothing.
inline void build_content(const std::string& path, std::vector<SheetFile> sheets) {
  std::filesystem::remove(detail::path_of(path));
  Database tool = must(open_armoury(BackEnd::generated, {.content = path, .write_content = true}));
  must(load_sheets(tool, std::move(sheets)));
}

/// Cells are separated by commas and rows by semicolons.
inline std::string ask(Database& db, const std::string& statement) {
  CAPTURE(statement);
  std::string text;
  PreparedStatement prepared = must(prepare(db, statement, {.allow_writes = true}));
  must(prepared.run([&](const ResultRow& row) {
    for (std::size_t i = 0; i < prepared.columns().size(); ++i)
      text += (i != 0 ? "," : text.empty() ? "" : ";") + must(row.format(i));
  }));
  return text;
}

inline std::string id_of(const std::string& code) {
  return "((from Item i | filter i.code == \"" + code + "\" | select i.id) ?? 0)";
}

/// The key behind each row's id, in the order of the rows.
inline std::string keys_in(Database& db, const std::string& table, const std::string& column = "item") {
  return ask(db, "from " + table + " t | left join Item i (i.id == t." + column + ") | select { i.code }");
}

}  // namespace tidepool::testing
