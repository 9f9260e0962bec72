// Fills a table from a CSV file, in whatever form a spreadsheet saved it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tidepool/callback.h"
#include "tidepool/status.h"

namespace tidepool {

class Database;

/// Where a choice is `detect`, the file's other cells settle a value such as 1,234 or 1/2/2026. If they do
/// not, the load fails.
struct CsvOptions {
  enum class Decimal : std::uint8_t { detect, point, comma };
  enum class Dates : std::uint8_t { detect, day_first, month_first };
  /// For a row such as `#OldLamp,9`, which may be a comment or may start with a colour.
  enum class Comments : std::uint8_t { detect, skip, data };

  Decimal decimal = Decimal::detect;
  Dates dates = Dates::detect;
  /// Called now and then with the share of the file that has been read, from 0 to 1. It must not use the
  /// database.
  Callback<void(double share)> progress = {};
  Comments comments = Comments::detect;
  /// Such as "windows-1251", for a file with no byte order mark. Empty is UTF-8.
  std::string encoding = {};
};

/// Adds the file's rows to the table with this name, or sets a singleton's one row, or replaces a content
/// table's rows. A failure lists up to 100 errors, each with its line and cause, and changes nothing. Call it
/// on the database's thread; like a spawn, it is refused inside a system or an `each`. An unknown table or a
/// missing file is Code::not_found.
Status load_csv(Database& database, std::string_view table, const std::string& path,
                const CsvOptions& options = {});

/// The same for a file's bytes, as from an archive of assets. `name` stands for the file in messages.
Status load_csv_bytes(Database& database, std::string_view table, std::string bytes, const std::string& name,
                      const CsvOptions& options = {});

}  // namespace tidepool
