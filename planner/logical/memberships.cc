// Moves one equality out of a subquery, or into it.
#include "planner/logical/memberships.h"

#include <algorithm>

#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

using Kind = sql::Subquery::Kind;

bool only_joins_and_filters(const sql::Pipeline& pipeline) {
  return pipeline.source && std::ranges::all_of(pipeline.stages, [](const sql::Stage& stage) {
           const auto* join = std::get_if<sql::Join>(&stage);
           return (join != nullptr && !join->right) || std::holds_alternative<sql::Filter>(stage) ||
                  std::holds_alternative<sql::Derive>(stage);
         });
}

sql::Expr subquery_of(Kind kind, sql::Pipeline pipeline, bool nullable, std::vector<sql::Expr> operands,
                      sql::Span span) {
  return {sql::Subquery{kind, std::make_shared<const sql::Pipeline>(std::move(pipeline))},
          {TypeKind::boolean, nullable},
          std::move(operands),
          span};
}

sql::Expr as_exists(const sql::Expr& test, sql::Pipeline pipeline) {
  pipeline.stages.emplace_back(sql::Filter{
      {sql::Operation::equal, test.type, {pipeline.outputs[0].value, test.operands[0]}, test.span}});
  pipeline.outputs.clear();
  return subquery_of(Kind::exists, std::move(pipeline), false, {}, test.span);
}

std::optional<sql::Expr> as_contains(const sql::Expr& test, const sql::Pipeline& original,
                                     const Definitions& definitions,
                                     const std::function<bool(const Reference&)>& varies) {
  References outer;
  definitions.collect(original, outer);
  const auto is_outer = [&](const Reference& read) { return outer.contains(read); };
  const auto is_of_row = [&](const Reference& read) { return is_outer(read) && varies(read); };
  sql::Pipeline pipeline{.source = original.source, .arguments = original.arguments};
  std::optional<sql::Expr> subject;
  const auto take_key = [&](const sql::Expr& conjunct) {
    if (subject || !is_operation(conjunct, sql::Operation::equal) || !conjunct.operands[0].type.is_scalar())
      return false;
    for (const std::size_t side : {0, 1}) {
      const References outside = definitions.reads(conjunct.operands[side]);
      if (std::ranges::none_of(outside, is_of_row) || !std::ranges::all_of(outside, is_outer)) continue;
      subject = conjunct.operands[side];
      pipeline.outputs = {{"key", conjunct.operands[1 - side]}};
    }
    return subject.has_value();
  };
  for (sql::Stage stage : original.stages) {
    std::vector<sql::Expr> conjuncts;
    auto* join = std::get_if<sql::Join>(&stage);
    if (join != nullptr && !join->left && join->predicate)
      split_conjunction(*std::exchange(join->predicate, {}), conjuncts);
    if (const auto* filter = std::get_if<sql::Filter>(&stage)) {
      split_conjunction(filter->predicate, conjuncts);
    } else {
      pipeline.stages.push_back(std::move(stage));
    }
    for (sql::Expr& conjunct : conjuncts) {
      if (!take_key(conjunct)) pipeline.stages.emplace_back(sql::Filter{std::move(conjunct)});
    }
  }
  References still_read;
  definitions.collect(pipeline, still_read);
  if (!subject || std::ranges::any_of(still_read, varies)) return std::nullopt;
  const bool nullable = subject->type.nullable || pipeline.outputs[0].value.type.nullable;
  return subquery_of(Kind::contains, std::move(pipeline), nullable, {*std::move(subject)}, test.span);
}

}  // namespace

std::optional<sql::Expr> other_membership(const sql::Expr& test, const Definitions& definitions,
                                          const std::function<bool(const Reference&)>& varies) {
  const bool is_negated = is_operation(test, sql::Operation::logical_not);
  const sql::Expr& member = is_negated ? test.operands[0] : test;
  const auto* subquery = std::get_if<sql::Subquery>(&member.node);
  if (subquery == nullptr || !only_joins_and_filters(*subquery->pipeline) ||
      FaultFinder(definitions).in(test))
    return std::nullopt;
  // The two forms would share a subquery of the subject, which one of them then reads for another row.
  bool is_plain = true;
  for (const sql::Expr& subject : member.operands)
    for_each_node(subject, [&](const sql::Expr& node) {
      is_plain &= !std::holds_alternative<sql::Subquery>(node.node);
    });
  std::optional<sql::Expr> other;
  if (subquery->kind == Kind::exists) other = as_contains(member, *subquery->pipeline, definitions, varies);
  if (subquery->kind == Kind::contains && is_plain && !(is_negated && member.type.nullable))
    other = as_exists(member, *subquery->pipeline);
  if (!other || !is_negated) return other;
  return sql::Expr{sql::Operation::logical_not, {TypeKind::boolean}, {or_false(*other)}, test.span};
}

}  // namespace tidepool::planner
