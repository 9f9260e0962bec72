// For benchmarks of declared queries: their text, their rows on the interpreter, and their statistics.
#pragma once

#include <cmath>
#include <string>

#include "bench/measure.h"
#include "bench/realm/checksum.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace bench {

/// What is between the query's braces.
inline std::string text_of(const tidepool::Catalog& catalog, const std::string& name) {
  const std::size_t head = catalog.source.find(tidepool::detail::concat("query ", name, "("));
  const std::size_t begin = catalog.source.find('{', head) + 1;
  return catalog.source.substr(begin, catalog.source.find('}', begin) - begin);
}

inline void read_rows(tidepool::PreparedStatement& statement, Checksum& rows) {
  const std::span<const tidepool::ValueInfo> columns = statement.columns();
  require(statement.run([&](const tidepool::ResultRow& row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].type.is_text()    ? rows.add(*row.get<tidepool::Nullable<std::string_view>>(i))
      : columns[i].type.is_float() ? rows.add(*row.get<tidepool::Nullable<double>>(i))
                                   : rows.add(*row.get<tidepool::Nullable<std::int64_t>>(i));
    }
    rows.end_row();
  }));
}

/// Exits unless the file describes the database. With TIDEPOOL_RECORD=1, it writes the file instead.
inline void check_statistics(const tidepool::Database& database, const std::string& path) {
  const auto live = database.statistics();
  require(live.status());
  if (std::getenv("TIDEPOOL_RECORD") != nullptr) {
    require(live->save(path));
    std::exit(0);
  }
  const auto recorded = tidepool::Statistics::load(path);
  require(recorded.status());
  if (recorded->to_text() == live->to_text()) return;
  require({tidepool::Code::incompatible,
           path + " is out of date; run this with TIDEPOOL_RECORD=1, and build again"});
}

/// Prints how many times as fast as `baseline` the queries were.
inline void summarise(const char* label, const char* baseline, const std::vector<double>& speedups) {
  double logs = 0;
  for (const double speedup : speedups) logs += std::log(speedup);
  std::printf("%s: a geometric mean of %.1f times as fast as %s over %zu queries, and at least %.1f\n", label,
              std::exp(logs / static_cast<double>(speedups.size())), baseline, speedups.size(),
              *std::min_element(speedups.begin(), speedups.end()));
}

}  // namespace bench
