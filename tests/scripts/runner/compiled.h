// What the generated form of a script offers the runner.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "src/compiler/driver/result_set.h"
#include "tidepool/database.h"
#include "tidepool/detail/results.h"

namespace tidepool::scripts {

struct CompiledScript {
  std::string_view name;
  Result<std::shared_ptr<Database>> (*open)(Options options);
  /// Runs a step through the generated API.
  Status (*run)(Database& database, std::size_t step, compiler::ResultSet& rows);
};

/// Defined by the generated batches.
std::vector<CompiledScript> compiled_scripts();

template <class Generated>
Result<std::shared_ptr<Database>> open_generated(Options options) {
  Result<Generated> opened = Generated::open(std::move(options));
  if (!opened) return opened.status();
  return std::shared_ptr<Database>(std::make_shared<Generated>(std::move(*opened)));
}

template <class T>
void put(std::byte* cell, const T& value) {
  detail::store(cell, detail::CellOfMember<decltype(detail::owned(value))>::cell(value));
}

template <class... Values>
void add_row(compiler::ResultSet& rows, const Values&... values) {
  std::vector<std::byte> record(rows.record().size);
  std::size_t column = 0;
  (put(&record[rows.record().offsets[column++]], values), ...);
  rows.add(record.data());
}

template <class Value>
Status add_result(compiler::ResultSet& rows, const Result<Value>& result) {
  if (result) add_row(rows, *result);
  return result.status();
}
inline Status add_result(compiler::ResultSet& /*rows*/, Status status) { return status; }

}  // namespace tidepool::scripts
