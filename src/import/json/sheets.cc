// The way into the loader that knows every format.
#include "tidepool/sheets.h"

#include "src/import/json/json_sheet.h"
#include "src/import/load.h"
#include "tidepool/database.h"

namespace tidepool {

Status load_sheets(Database& database, std::vector<SheetFile> files, const CsvOptions& options) {
  std::vector<sheets::Source> sources;
  sources.reserve(files.size());
  for (SheetFile& file : files)
    sources.push_back(
        {file.table, file.path, std::move(file.bytes), file.encoding, sheets::opener_for(file.path)});
  return sheets::load(database.world(), std::move(sources), options);
}

}  // namespace tidepool
