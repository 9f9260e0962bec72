// Runs a test of the cookbook's schema on generated code and then on the interpreter.
#pragma once

#include <doctest/doctest.h>

#include "cookbook.tide.h"
#include "tests/support/schemas.h"

namespace tidepool::testing {

inline const std::shared_ptr<const compiler::Compilation>& cookbook_schema() {
  static const std::shared_ptr<const compiler::Compilation> kSchema =
      compile_file("examples/cookbook/cookbook.tide");
  return kSchema;
}

template <class Test>
void on_both_back_ends(Test test) {
  const Options options{.write_content = true};
  cookbook::Database compiled = *cookbook::Database::open(options);
  Database interpreted = *compiler::open_interpreted(cookbook_schema(), options);
  test(compiled);
  test(interpreted);
  CHECK(compiled.digest() == interpreted.digest());
}

template <class Row>
std::vector<Row> rows_of(Database& db) {
  std::vector<Row> rows;
  db.table<Row>().each([&](auto row) { rows.push_back(row); });
  return rows;
}

}  // namespace tidepool::testing
