// Runs a test of history.tide on generated code and then on the interpreter.
#pragma once

#include "history.tide.h"
#include "tests/support/schemas.h"

namespace tidepool::testing {

using Thing = Handle<history::Thing>;

inline const std::shared_ptr<const compiler::Compilation>& history_schema() {
  static const std::shared_ptr<const compiler::Compilation> kSchema =
      compile_file("tests/history/history.tide");
  return kSchema;
}

template <class Test>
void on_each_back_end(Test test, const Options& options = {}) {
  history::Database compiled = *history::Database::open(options);
  Database interpreted = *compiler::open_interpreted(history_schema(), options);
  test(compiled);
  test(interpreted);
  CHECK(compiled.digest() == interpreted.digest());
}

}  // namespace tidepool::testing
