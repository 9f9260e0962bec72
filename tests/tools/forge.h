// The forge on either back end, with a copy of its schema to edit.
#pragma once

#include "forge.tide.h"
#include "src/base/files.h"
#include "src/compiler/driver/console.h"
#include "tests/support/checks.h"
#include "tests/support/folder.h"
#include "tests/support/schemas.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/reload.h"

namespace tidepool::testing {

inline Database interpret_forge(const Options& options = {}) {
  const std::vector<detail::ExternCode> externs = must(forge::Database::open()).world().program().externs;
  return must(compiler::open_interpreted(compile_file("tests/tools/forge.tide"), options, nullptr, externs));
}

template <class Test>
void on_both_back_ends(const Options& options, const Test& test) {
  {
    INFO("generated");
    forge::Database database = must(forge::Database::open(options));
    test(database);
  }
  INFO("interpreted");
  Database database = interpret_forge(options);
  test(database);
}

inline Result<compiler::ResultSet> attempt(Database& database, const std::string& statement) {
  return compiler::Console(*must(compiler::opened_compilation(database)), database).run({statement});
}

/// Each cell ends with a semicolon.
inline std::string ask(Database& database, const std::string& statement) {
  const compiler::ResultSet rows = must(attempt(database, statement));
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows.columns().size(); ++column)
      text += format_value(database.catalog(), rows.columns()[column].type, rows.cell(row, column)) + ";";
  }
  return text;
}

inline void play(Database& database, int frames) {
  for (int frame = 0; frame < frames; ++frame) REQUIRE_OK(database.frame().step());
}

class Draft {
 public:
  Draft() { save(); }

  const std::string& path() const { return path_; }
  Draft& edit(const std::string& from, const std::string& to) {
    const std::size_t at = text_.find(from);
    REQUIRE_MESSAGE(at != std::string::npos, from);
    text_.replace(at, from.size(), to);
    return save();
  }
  /// Ahead of every other routine, so that all of those move.
  Draft& add(const std::string& declaration) {
    return edit("extern fn purity", declaration + "\nextern fn purity");
  }
  /// The summary of a reload that must succeed.
  std::string load(Database& database) const { return must(reload(database, path_)).summary(); }

 private:
  Draft& save() {
    must(write_file(path_, text_));
    return *this;
  }

  Folder folder_;
  std::string path_ = folder_ / "forge.tide";
  std::string text_ = must(read_file(TIDEPOOL_SOURCE_DIR "/tests/tools/forge.tide"));
};

}  // namespace tidepool::testing
