// What the verifiers of logical and physical plans share: a plan may read only the names that it can see.
#pragma once

#include <string>
#include <string_view>

#include "planner/context.h"
#include "planner/logical/logical.h"
#include "tidepool/status.h"

namespace tidepool::planner {

class ReadCheck {
 public:
  /// `outer` is what the plan may read wherever it is.
  ReadCheck(const Context& context, Names outer) : context_(context), outer_(std::move(outer)) {}
  /// For the plan of a pipeline, which may read around it whatever the pipeline does.
  ReadCheck(const Context& context, const sql::Pipeline& pipeline);

  /// Returns `holds`, and keeps the first rule that does not.
  bool require(bool holds, std::string_view rule, std::string_view subject = {});
  /// Fails with that rule. `what` is the kind of plan.
  Status verdict(std::string_view what) const;

  bool has_alias(sql::AliasId alias) {
    return require(alias < context_.symbols.aliases.size(), "there is no such alias");
  }

  void reads(const sql::Expr& expr, const Names& seen);
  void reads(const std::vector<sql::Expr>& exprs, const Names& seen);
  /// The same, and each must be a bool.
  void tests(const std::vector<sql::Expr>& predicates, const Names& seen);
  /// Checks their values, and then adds their variables to `seen`.
  void define(const std::vector<sql::Definition>& definitions, Names& seen);

  /// Checks a step over rows that give `seen`, and returns what its own rows give. `around` is what the rows
  /// of an enclosing plan give.
  Names step(const LogicalStep& step, Names seen, const Names& around);

 private:
  const Context& context_;
  Names outer_;
  std::string broken_rule_;
};

}  // namespace tidepool::planner
