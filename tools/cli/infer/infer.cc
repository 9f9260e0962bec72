// `tidepool infer`: prints a schema, and tries it on the files that it is for.
#include "tools/cli/infer/infer.h"

#include "src/base/files.h"
#include "src/compiler/driver/interpreted.h"
#include "tools/cli/commands.h"
#include "tools/cli/session.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

// `database` is opened as a copy.
Status try_schema(std::string text, const std::string& database, std::vector<SheetFile> sheets,
                  const CsvOptions& options) {
  sql::Diagnostics diagnostics;
  const std::shared_ptr<const compiler::Compilation> compilation =
      compiler::compile("the schema", std::move(text), {}, diagnostics);
  if (!compilation) return compiler::compile_failure(diagnostics);
  TIDEPOOL_TRY_VALUE(
      opened, compiler::open_interpreted(
                  compilation, {.path = database, .durability = Durability::none, .write_content = true}));
  return load_sheets(opened, std::move(sheets), options);
}

}  // namespace

int infer(const Request& request) {
  NameSet names;
  std::string text;
  std::vector<SheetFile> sheets;
  Status tried;
  for (const std::string& path : request.files) {
    if (!is_save(path)) {
      sheets.push_back(sheet_file(request, "", path));
      continue;
    }
    const Result<std::string> tables = infer_database(path, names);
    if (!tables) return report(tables.status(), request);
    if (tried) tried = try_schema(*tables, path, {}, {});
    text += *tables;
  }
  const Result<std::string> content = infer_sheets(sheets, request.csv, names);
  if (!content) return report(content.status(), request);
  if (tried && !sheets.empty()) tried = try_schema(*content, "", std::move(sheets), request.csv);
  text += *content;
  print(std::string_view(text).substr(text.starts_with('\n') ? 1 : 0));
  return report(
      tried ? tried
            : Status(tried.code(), "the files do not load with this schema as it is:\n" + tried.message()),
      request);
}

}  // namespace tidepool::cli
