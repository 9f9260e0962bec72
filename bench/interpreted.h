// Opens a benchmark's schema on the interpreter.
#pragma once

#include "bench/measure.h"
#include "src/compiler/driver/interpreted.h"

namespace bench {

/// `path` is from the project's root.
inline tidepool::Database open_interpreted(const std::string& path, const tidepool::Options& options) {
  const std::string file = TIDEPOOL_SOURCE_DIR "/" + path;
  tidepool::sql::Diagnostics diagnostics;
  auto compilation =
      tidepool::compiler::compile(file, *tidepool::compiler::read_source(file), {}, diagnostics);
  if (!compilation) require({tidepool::Code::compile, diagnostics.render()});
  return *tidepool::compiler::open_interpreted(std::move(compilation), options);
}

}  // namespace bench
