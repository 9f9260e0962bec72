// Prints loop programs, for `explain --stage loops` and for tests.
#pragma once

#include <map>
#include <string>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// The program with its buffers and merges. Annotations are in square brackets.
std::string to_text(const Catalog& catalog, const Program& program);

/// Spells the names and expressions of one program. Where two things have one name, the one that is asked for
/// later gets a number.
class ExprText {
 public:
  ExprText(const Catalog& catalog, const Program& program) : catalog_(catalog), program_(program) {}

  const Catalog& catalog() const { return catalog_; }
  const Program& program() const { return program_; }

  std::string variable(VariableId id) { return unique(variables_, id, program_.variables[id].name); }
  std::string row(RowId id) { return unique(rows_, id, program_.rows[id].name); }
  std::string buffer(BufferId id) { return unique(buffers_, id, program_.buffers[id].name); }
  /// The table or buffer that the row is of.
  std::string source(RowId id);
  std::string cell(RowId id, const Cell& part);
  /// The way to a cell from the start of its column's value.
  std::string path(const Cell& part);

  std::string text(const Expr& expr);
  std::string list(const std::vector<Expr>& exprs);

 private:
  using Names = std::map<std::uint32_t, std::string>;
  std::string unique(Names& names, std::uint32_t id, const std::string& hint);
  std::string operand(const Expr& expr);

  const Catalog& catalog_;
  const Program& program_;
  Names variables_;
  Names rows_;
  Names buffers_;
  std::map<std::string, int> uses_;
};

/// One line for each statement, each after `indent` spaces or more.
std::string to_text(ExprText& names, const Block& block, std::size_t indent);

std::string_view name_of(Kind kind);
/// In double quotes, with any byte that could be misread escaped.
std::string quoted_text(std::string_view text);

}  // namespace tidepool::loop
