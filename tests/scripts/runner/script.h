// A script test: a schema, a line of `---`, then statements with what each should give.
//
//   > from Unit u | select { u.id, u.health }     a statement; indented lines continue it
//   1, 30                                         a row; their order matters only if the statement sorts
//   error: overflow does not fit                  or a failure's name, then part of its message
//
// After `.explain`, each line is a piece that the plan must have, or with a leading `!`, must not have.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/compiler/driver/compilation.h"
#include "src/compiler/driver/console.h"

namespace tidepool::scripts {

struct Step {
  compiler::StatementText statement;
  std::vector<std::string> expected;

  bool is_dot_line() const { return statement.text.starts_with('.'); }
};

struct Script {
  /// The file's name without its folder or ending.
  std::string name;
  std::string path;
  std::string schema;
  std::vector<Step> steps;
};

/// The usual ones, with the verifiers on in any build.
compiler::Settings verifying_settings();

Result<Script> read_script(const std::string& path);

/// A script made ready for code generation: its schema, with a routine added for each statement.
struct Prepared {
  struct Call {
    sql::Invocation routine;
    std::vector<compiler::Constant> arguments;
  };
  std::shared_ptr<compiler::Compilation> compilation;
  /// For each step. Absent for a dot line, a RETURNING and a statement that does not compile.
  std::vector<std::optional<Call>> calls;
};

Result<Prepared> prepare(const Script& script);

}  // namespace tidepool::scripts
