// What another program's SQLite file holds, for a tool that writes a schema to adopt it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tidepool/status.h"

namespace tidepool::detail {

struct ForeignColumn {
  std::string name;
  std::string declared_type;
  bool is_generated = false;
  /// The storage classes of its values, and the range of its integers.
  bool has_null = false;
  bool has_integer = false;
  bool has_real = false;
  bool has_text = false;
  bool has_blob = false;
  std::int64_t least = 0;
  std::int64_t most = 0;
  /// The table whose primary key it refers to, if no value is left dangling, and what a delete there does.
  std::string references = {};
  std::string on_delete = {};
};

struct ForeignTable {
  std::string name;
  std::vector<ForeignColumn> columns = {};
  /// Positions among the columns. Indexes that are partial, or are on an expression, are left out.
  std::vector<std::size_t> primary_key = {};
  std::vector<std::vector<std::size_t>> unique_keys = {};
  std::vector<std::vector<std::size_t>> indexes = {};
};

/// Its ordinary tables. It leaves the file as it is.
Result<std::vector<ForeignTable>> read_foreign_tables(const std::string& path);

}  // namespace tidepool::detail
