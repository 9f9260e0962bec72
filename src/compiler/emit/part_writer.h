// What the writers of each kind of statement share.
#pragma once

#include "src/compiler/emit/expressions.h"
#include "src/compiler/emit/failures.h"

namespace tidepool::emit {

/// How the writer of a statement gets the statements inside it written.
class BlockWriter {
 public:
  virtual void write(const loop::Block& block) = 0;
  virtual void write(const loop::Declare& node) = 0;
  /// Writes what a loop does for one row, and closes the C++ loop. `row` is its id or position.
  virtual void finish_loop(const loop::Loop& node, const loop::Block& body, const std::string& row) = 0;
  /// The failures that `body` writes name `row`, the id of the driver's row.
  virtual void naming_row(const std::string& row, const std::function<void()>& body) = 0;

 protected:
  ~BlockWriter() = default;
};

/// The base of each class that writes one part of a function.
class PartWriter {
 public:
  PartWriter(CodeWriter& out, Locals& locals, const FailureWriter& failures, BlockWriter& blocks)
      : out_(out), locals_(locals), exprs_(locals), failures_(failures), blocks_(blocks) {}

 protected:
  /// Adds to the rows that the report shows, if the loop is a driver.
  void count_rows(const loop::Loop& node, const std::string& rows) const {
    if (node.drives) out_.line("run.rows += ", rows, ";");
  }
  /// The same for all the rows of a table, which only the first slice counts.
  void count_table(loop::RowId row) const {
    out_.line("if (run.slice.begin == 0) run.rows += ", locals_.table_of(row).table,
              locals_.row_info(row).including_disabled ? ".size_including_disabled();" : ".size();");
  }
  /// What a failure calls a driver's persistent row.
  std::string saved_id(const loop::Loop& node, loop::RowId row) const {
    return node.drives ? exprs_.text(loop::saved_id(locals_.catalog(), locals_.program(), row)) : "";
  }

  CodeWriter& out_;
  Locals& locals_;
  ExprPrinter exprs_;
  const FailureWriter& failures_;
  BlockWriter& blocks_;
};

}  // namespace tidepool::emit
