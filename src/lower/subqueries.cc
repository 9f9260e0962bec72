// Lowers pipelines inside expressions. One that reads nothing of the current row runs at most once in a
// statement, when it is first needed.
#include <algorithm>
#include <utility>

#include "src/lower/pipelines.h"

namespace tidepool::lower {

void Pipelines::statement(const Body& body) {
  fixed_.clear();
  for (const auto& [reference, value] : out_.scope().values) fixed_.insert(reference);
  // What the statement defines stays in scope after it.
  Scope after = out_.scope();
  loop::Block steps = out_.capture([&] {
    body();
    after = out_.scope();
  });
  out_.splice(std::exchange(hoisted_, {}));
  out_.splice(std::move(steps));
  out_.scope() = std::move(after);
}

bool Pipelines::is_uncorrelated(const sql::Pipeline& pipeline) const {
  Needs reads;
  plans_.definitions.collect(pipeline, reads);
  return std::all_of(reads.begin(), reads.end(), [&](const planner::Reference& reference) {
    return fixed_.contains(reference) || reference.kind == planner::Reference::Kind::singleton;
  });
}

// A variable that lasts as long as the subquery's answer does.
Expr Pipelines::state(const sql::Pipeline& pipeline, const std::string& name, const Expr& initial) {
  return is_uncorrelated(pipeline) ? hoisted_variable(name, initial) : out_.mutable_variable(name, initial);
}

Expr Pipelines::hoisted_variable(const std::string& name, const Expr& initial) {
  const loop::VariableId variable = out_.new_variable(name, initial->kind, true);
  hoisted_.push_back({loop::Declare{variable, initial}});
  return out_.read(variable);
}

void Pipelines::evaluate(const sql::Pipeline& pipeline, const Body& body) {
  if (!is_uncorrelated(pipeline)) return body();
  const Expr known = state(pipeline, "known", loop::boolean(false));
  out_.when(loop::negation(known), [&] {
    out_.assign(known, loop::boolean(true));
    body();
  });
}

void Pipelines::add(const planner::HashedLookup& node, const planner::Plan& plan, const Needs& needs,
                    const Body& consume) {
  const planner::Plan& build = plan.children[0];
  Scratch table(out_, "hashed");
  const Expr is_built = hoisted_variable("is_built", loop::boolean(false));
  out_.when(loop::negation(is_built), [&] {
    out_.assign(is_built, loop::boolean(true));
    hash_rows(table, build, node.build_keys, needs);
  });
  const JoinKey key = join_key(node.probe_keys);
  out_.when(key.usable, [&] {
    table.each_match(key.parts, [&](loop::RowId row) {
      table.restore(row);
      consume();
    });
  });
}

Value Pipelines::subquery(const sql::Expr& expr) {
  const auto& node = std::get<sql::Subquery>(expr.node);
  const sql::Pipeline& pipeline = *node.pipeline;
  if (node.kind == sql::Subquery::Kind::contains) return contains(expr, pipeline);
  const bool exists = node.kind == sql::Subquery::Kind::exists;

  Value result = out_.zero(expr.type);
  for (Expr& leaf : result.leaves) leaf = state(pipeline, exists ? "exists" : "answer", leaf);
  evaluate(pipeline, [&] {
    out_.section([&](loop::LabelId done) {
      produce(plans_.pipelines.at(&pipeline),
              exists ? Needs() : plans_.definitions.reads(pipeline.outputs[0].value), [&] {
                const std::vector<Expr> leaves =
                    exists ? std::vector{loop::boolean(true)}
                           : expressions_.value(pipeline.outputs[0].value).as(expr.type.nullable).leaves;
                for (std::size_t i = 0; i < leaves.size(); ++i)
                  out_.assign(result.leaves[i], out_.lasting(leaves[i]));
                out_.add(loop::Leave{done});
              });
    });
  });
  return result;
}

// `x in (pipeline)` is true on a match, false for no rows, and otherwise null if either side has a null.
Value Pipelines::contains(const sql::Expr& expr, const sql::Pipeline& pipeline) {
  const std::vector<sql::Expr> item = {pipeline.outputs[0].value};
  Scratch members(out_, "members");
  const Expr any_row = state(pipeline, "any_row", loop::boolean(false));
  const Expr any_null = state(pipeline, "any_null", loop::boolean(false));
  evaluate(pipeline, [&] {
    out_.add(loop::Reset{members.id()});
    produce(plans_.pipelines.at(&pipeline), with({}, item), [&] {
      const JoinKey key = join_key(item);
      out_.assign(any_row, loop::boolean(true));
      out_.assign(any_null, loop::either(any_null, loop::negation(key.present)));
      out_.when(key.usable, [&] { members.find_or_append(key.parts, [](loop::RowId /*row*/) {}); });
    });
  });
  const JoinKey key = join_key({expr.operands[0]});
  const Expr listed = out_.mutable_variable("listed", loop::boolean(false));
  out_.when(key.usable, [&] {
    members.each_match(key.parts, [&](loop::RowId /*row*/) { out_.assign(listed, loop::boolean(true)); });
  });
  const Expr known = loop::either(loop::either(listed, loop::negation(any_row)),
                                  loop::both(key.present, loop::negation(any_null)));
  return Value::scalar({.kind = TypeKind::boolean}, listed).as(expr.type.nullable, known);
}

}  // namespace tidepool::lower
