// Opens a schema file on the interpreter, for tests that compare it with generated code.
#pragma once

#include <doctest/doctest.h>

#include <string>

#include "src/compiler/driver/interpreted.h"

namespace tidepool::testing {

/// `path` is from the project's root.
inline std::shared_ptr<const compiler::Compilation> compile_file(const std::string& path) {
  const std::string file = TIDEPOOL_SOURCE_DIR "/" + path;
  sql::Diagnostics diagnostics;
  auto compilation = compiler::compile(file, *compiler::read_source(file), {}, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  return compilation;
}

}  // namespace tidepool::testing
