// The tests' files, connections and interpreted databases.
#include "tests/persistent/support.h"

#include <sqlite3.h>

#include <fstream>
#include <sstream>

#include "src/compiler/driver/console.h"
#include "src/compiler/driver/interpreted.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::testing {
namespace {

std::shared_ptr<const compiler::Compilation> compile_text(const std::string& schema) {
  sql::Diagnostics diagnostics;
  auto compilation = compiler::compile("test.tide", schema, {}, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  return compilation;
}

}  // namespace

std::string bytes_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(detail::path_of(path), std::ios::binary).rdbuf()).str();
}

void write_bytes(const std::string& path, const std::string& bytes) {
  std::ofstream(detail::path_of(path), std::ios::binary) << bytes;
}

OtherProgram::OtherProgram(const std::string& path) {
  REQUIRE(sqlite3_open(path.c_str(), &connection_) == SQLITE_OK);
}

OtherProgram::~OtherProgram() { sqlite3_close(connection_); }

std::string OtherProgram::run(const std::string& sql) const {
  std::string rows;
  const auto add_row = [](void* context, int count, char** cells, char**) {
    std::string& text = *static_cast<std::string*>(context);
    for (int i = 0; i < count; ++i)
      text.append(i != 0 ? "," : text.empty() ? "" : ";") += cells[i] != nullptr ? cells[i] : "null";
    return 0;
  };
  const int code = sqlite3_exec(connection_, sql.c_str(), add_row, &rows, nullptr);
  REQUIRE_MESSAGE(code == SQLITE_OK, std::string(sqlite3_errmsg(connection_)));
  return rows;
}

Interpreted::Interpreted(const std::string& schema, Options options)
    : compilation_(compile_text(schema)),
      database_(compiler::open_interpreted(compilation_, std::move(options))) {}

Status Interpreted::attempt(const std::string& statement) {
  must(opened());
  return compiler::Console(*compilation_, *database_).run({statement}).status();
}

std::string Interpreted::run(const std::string& script) {
  must(opened());
  std::string text;
  for (const sql::ScriptStatement& statement : sql::split_script(script)) {
    const compiler::ResultSet rows = must(compiler::Console(*compilation_, *database_).run({statement.text}));
    text.clear();
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t column = 0; column < rows.columns().size(); ++column) {
        text.append(column != 0 ? ","
                    : row != 0  ? ";"
                                : "") +=
            format_value(compilation_->catalog(), rows.columns()[column].type, rows.cell(row, column));
      }
    }
  }
  return text;
}

}  // namespace tidepool::testing
