// Opens views.tide on either back end, and reads rows as text.
#pragma once

#include <doctest/doctest.h>

#include "src/compiler/driver/console.h"
#include "tests/support/schemas.h"
#include "tidepool/detail/value_text.h"
#include "views.tide.h"

namespace tidepool::testing {

using Lines = std::vector<std::string>;

inline const std::shared_ptr<const compiler::Compilation>& views_schema() {
  static const std::shared_ptr<const compiler::Compilation> kSchema = compile_file("tests/views/views.tide");
  return kSchema;
}

template <class Test>
void on_both_back_ends(Test test, const Options& options = {}) {
  for (const bool is_compiled : {true, false}) {
    CAPTURE(is_compiled);
    Database database =
        is_compiled ? *views::Database::open(options) : *compiler::open_interpreted(views_schema(), options);
    test(database);
  }
}

inline Lines rows_of(Database& database, const std::string& statement) {
  const Result<compiler::ResultSet> result = compiler::Console(*views_schema(), database).run({statement});
  REQUIRE_MESSAGE(result.ok(), result.status().message());
  Lines rows(result->size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < result->columns().size(); ++column)
      rows[row] +=
          format_value(database.catalog(), result->columns()[column].type, result->cell(row, column)) + "; ";
  }
  return rows;
}

}  // namespace tidepool::testing
