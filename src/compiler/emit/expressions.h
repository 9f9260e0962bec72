// Spells scalar expressions, and reads and writes of cells, as C++.
#pragma once

#include "src/compiler/emit/locals.h"

namespace tidepool::emit {

class ExprPrinter {
 public:
  explicit ExprPrinter(const Locals& locals) : locals_(locals) {}

  std::string text(const loop::Expr& expr) const;
  /// With commas between them.
  std::string list(const std::vector<loop::Expr>& exprs) const;
  /// In brackets, unless it binds as tightly as a call.
  std::string operand(const loop::Expr& expr) const;
  std::string negated(const loop::Expr& expr) const;

  std::string load(loop::RowId row, const loop::Cell& cell) const;
  /// The separator and the cell's offset that is known only at run time, if it has one.
  std::string extra(const loop::Cell& cell, std::string_view separator) const;
  /// Reads or, given a value, writes a cell of a struct that has a member for each column of `record`.
  std::string member(const std::string& object, const loop::Record& record, const loop::Cell& cell,
                     const std::string& value = "") const;
  /// The same for a cell of the value that is `offset` into `bytes`.
  std::string in_bytes(const std::string& bytes, std::uint32_t offset, const loop::Cell& cell,
                       const std::string& value = "") const;

 private:
  const Locals& locals_;
};

}  // namespace tidepool::emit
