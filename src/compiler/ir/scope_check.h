// The verifier's record of what is in scope, and its checks of expressions.
#pragma once

#include <string>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

class ScopeCheck {
 public:
  ScopeCheck(const Catalog& catalog, const Program& program);

  /// Returns `holds`, and keeps the first rule that does not.
  bool require(bool holds, std::string_view rule, std::string_view subject = {});
  const std::string& broken_rule() const { return broken_rule_; }

  /// What `body` declares goes out of scope after it.
  void nested(const std::function<void()>& body);
  // These return false for something that does not exist, or is not in scope where it must be.
  bool declare_variable(VariableId id, Kind kind);
  bool declare_row(RowId id);
  bool use_variable(VariableId id);
  bool use_row(RowId id);
  bool use_table(TableIndex index);
  bool use_buffer(BufferId id, std::initializer_list<Buffer::Use> uses);

  bool check(const Expr& expr);
  bool check(const Expr& expr, Kind kind);
  bool check_cell(RowId id, const Cell& cell);

 private:
  bool check_leaf(const Node& node);
  bool check_operation(const Node& node);

  const Catalog& catalog_;
  const Program& program_;
  /// Whether each variable, and then each row, is in scope, and those that are in the order of declaration.
  std::vector<bool> in_scope_;
  std::vector<std::size_t> declared_;
  std::string broken_rule_;
};

}  // namespace tidepool::loop
