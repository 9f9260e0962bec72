// What the planner can know of a database's rows, and the file that carries it from a real run to a build.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/status.h"

namespace tidepool {

/// A value is kept as a double: a number as it is, any other scalar as its stored count, and text as a hash.
/// So statistics hold no text from the rows.
struct ColumnStatistics {
  struct Common {
    double value = 0;
    /// Of all the table's rows.
    double share = 0;
  };

  std::string name;
  /// As a schema spells it.
  std::string type;
  double null_share = 0;
  /// Null is not counted.
  double distinct = 0;
  /// The values that are much more frequent than the rest, most frequent first.
  std::vector<Common> common;
  /// From the least value to the greatest, with equally many rows between neighbours. Empty for text and for
  /// a column with no finite value.
  std::vector<double> histogram;

  /// The value that stands for a text.
  static double value_of(std::string_view text);
};

struct TableStatistics {
  std::string name;
  /// Enabled rows, or pending events.
  std::uint64_t rows = 0;
  /// Structs, arrays and handles are left out.
  std::vector<ColumnStatistics> columns;
};

/// Row counts are exact, and the rest are estimates. No query's answer depends on any of them. It is a plain
/// value, tied to no database or thread.
struct Statistics {
  std::vector<TableStatistics> tables;

  /// The contents of a file for `--stats`.
  std::string to_text() const;
  /// Fails with Code::corrupt for damaged text, and with Code::incompatible for that of a later version.
  static Result<Statistics> parse(std::string_view text);

  /// Replaces any file at `path`, and never leaves half of one.
  Status save(const std::string& path) const;
  /// Fails as parse() does, or because the file cannot be read.
  static Result<Statistics> load(const std::string& path);
};

}  // namespace tidepool
