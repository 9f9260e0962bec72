// Checks reads against the names in sight, and follows those names through each step.
#include "planner/logical/read_check.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {

ReadCheck::ReadCheck(const Context& context, const sql::Pipeline& pipeline) : context_(context) {
  References around;
  context.definitions.collect(pipeline, around);
  for (const Reference& read : around) {
    if (read.is_of_alias()) outer_.aliases.insert(read.owner);
    if (read.kind == Reference::Kind::variable) outer_.variables.insert(read.owner);
  }
}

bool ReadCheck::require(bool holds, std::string_view rule, std::string_view subject) {
  if (!holds && broken_rule_.empty())
    broken_rule_ = detail::concat(rule, subject.empty() ? "" : ": ", subject);
  return holds;
}

Status ReadCheck::verdict(std::string_view what) const {
  return broken_rule_.empty() ? Status()
                              : Status(Code::compile, detail::concat("in a ", what, ", ", broken_rule_));
}

void ReadCheck::reads(const sql::Expr& expr, const Names& seen) {
  const sql::Symbols& symbols = context_.symbols;
  for (const Reference& read : context_.definitions.reads(expr)) {
    const bool is_in_sight = seen.provide(read) || outer_.provide(read);
    if (read.is_of_alias() && has_alias(read.owner))
      require(is_in_sight, "a row is read where nothing gives it", symbols.aliases[read.owner].name);
    if (read.kind == Reference::Kind::variable &&
        require(read.owner < symbols.variables.size(), "there is no such variable"))
      require(is_in_sight, "a variable is read where nothing gives it", symbols.variables[read.owner].name);
  }
}

void ReadCheck::reads(const std::vector<sql::Expr>& exprs, const Names& seen) {
  for (const sql::Expr& expr : exprs) reads(expr, seen);
}

void ReadCheck::tests(const std::vector<sql::Expr>& predicates, const Names& seen) {
  for (const sql::Expr& predicate : predicates) {
    require(predicate.type.kind == TypeKind::boolean, "a test is no bool");
    reads(predicate, seen);
  }
}

void ReadCheck::define(const std::vector<sql::Definition>& definitions, Names& seen) {
  for (const sql::Definition& definition : definitions) reads(definition.value, seen);
  for (const sql::Definition& definition : definitions) seen.variables.insert(definition.variable);
}

Names ReadCheck::step(const LogicalStep& step, Names seen, const Names& around) {
  const auto stage = [&](const sql::Stage& node, const Names& names) {
    for_each_expr(node, [&](const sql::Expr& expr) { reads(expr, names); });
  };
  const auto order = [&](const Ordering& node) {
    stage(sql::Sort{node.keys}, seen);
    reads(node.ties, seen);
  };
  match(
      step,
      [&](const sql::Aggregate& node) {
        stage(node, seen);
        seen = around;
        for (const sql::Definition& key : node.keys) seen.variables.insert(key.variable);
        for (const sql::AggregateCall& call : node.calls) seen.variables.insert(call.variable);
      },
      [&](const SortStep& node) {
        order(node.order);
        if (node.slice && require(node.slice->take.has_value(), "a top-N has no `take`"))
          stage(*node.slice, around);
      },
      [&](const sql::Slice& node) { stage(node, around); },
      [&](const GroupSliceStep& node) {
        stage(sql::Derive{node.keys}, seen);
        order(node.order);
        stage(node.slice, around);
      },
      [&](const WindowStep& node) {
        stage(node.window, seen);
        reads(node.ties, seen);
        for (const sql::WindowCall& call : node.window.calls) seen.variables.insert(call.call.variable);
      },
      [&](const PickStep& node) {
        reads(node.pick.weight, seen);
        reads(node.pick.random, around);
        if (node.order) order(*node.order);
      });
  return seen;
}

}  // namespace tidepool::planner
