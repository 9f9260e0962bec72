// Loads several CSV and JSON files as one. It is in the `tidepool-compiler` library. See docs/content.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tidepool/csv.h"

namespace tidepool {

/// A file, and the table that it fills.
struct SheetFile {
  std::string table;
  /// One that ends in `.json` or `.jsonl` is JSON, and any other is CSV.
  std::string path;
  /// If they are given, the path only names them.
  std::optional<std::string> bytes = {};
  /// In place of that of the options.
  std::string encoding = {};
};

/// As load_csv(), but rows may refer to those of any of the files, and all of them are loaded or none.
/// Several for one content table are layers: a later row replaces an earlier one with its key.
Status load_sheets(Database& database, std::vector<SheetFile> files, const CsvOptions& options = {});

}  // namespace tidepool
