// Writes the declarations for files that have no schema yet.
#pragma once

#include <span>

#include "tidepool/sheets.h"
#include "tools/cli/infer/names.h"

namespace tidepool::cli {

/// Content tables. It fills in each file's `table`.
Result<std::string> infer_sheets(std::span<SheetFile> files, const CsvOptions& options, NameSet& names);

/// Tables that adopt those of an SQLite file.
Result<std::string> infer_database(const std::string& path, NameSet& names);

}  // namespace tidepool::cli
