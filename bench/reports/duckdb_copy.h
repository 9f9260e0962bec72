// DuckDB in memory and on one thread, holding the same rows as a Tidepool database.
#pragma once

#include <functional>
#include <string>

#include "bench/realm/checksum.h"
#include "tidepool/database.h"

namespace bench {

using PreparedQuery = std::function<void(Checksum& rows)>;
using Preparer = std::function<PreparedQuery(const std::string& sql)>;

/// Empty in a build without DuckDB.
Preparer copy_to_duckdb(tidepool::Database& source);

}  // namespace bench
