// Writes the ways in which a generated function returns a failure.
#pragma once

#include <string>
#include <utility>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/emit/names.h"
#include "src/compiler/ir/loop.h"

namespace tidepool::emit {

class FailureWriter {
 public:
  FailureWriter(CodeWriter& out, const loop::Program& program)
      : out_(out),
        is_scheduled_(loop::is_scheduled(program)),
        has_world_(program.role == loop::Program::Role::query ||
                   program.role == loop::Program::Role::command) {}

  void fail(const std::string& status) const { out_.line(leave_with(status)); }
  void fail_unless(const std::string& succeeded, const std::string& status) const {
    out_.line("if (!", succeeded, ") [[unlikely]] ", leave_with(status));
  }
  /// Evaluates `status`, and fails unless it is ok.
  void pass_on(const std::string& status) const {
    out_.line("if (Status status = ", status, "; !status.ok()) ", leave_with("status"));
  }

  /// The failures that `body` writes name `row`, the id or position of the driver's row.
  template <class Body>
  void naming_row(std::string row, const Body& body) {
    const std::string outer = std::exchange(row_, std::move(row));
    body();
    row_ = outer;
  }

  /// Those that `body` writes say where the statement is, if it is of a kind that does.
  template <class Body>
  void naming_location(const loop::Statement& statement, const Body& body) {
    location_ = loop::locates_failure(statement) ? string_literal(statement.location.text()) : "";
    body();
    location_.clear();
  }

 private:
  std::string leave_with(const std::string& status) const {
    using detail::concat;
    if (!is_scheduled_)
      return concat("return ",
                    location_.empty() ? status
                                      : concat(has_world_ ? "world.locate(" : "detail::located(", status,
                                               ", ", location_, ")"),
                    ";");
    if (location_.empty()) return concat("return run.fail(", status, row_.empty() ? "" : ", " + row_, ");");
    return concat("return run.fail(", status, ", ", row_.empty() ? "Run::kNoRow" : row_, ", ", location_,
                  ");");
  }

  CodeWriter& out_;
  bool is_scheduled_;
  bool has_world_;
  std::string row_;
  std::string location_;
};

}  // namespace tidepool::emit
