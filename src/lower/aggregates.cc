// Lowers aggregation: into variables when there are no keys, and into a hash table when there are.
#include "src/lower/accumulator.h"
#include "src/lower/pipelines.h"

namespace tidepool::lower {

using planner::Reference;

void Pipelines::add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs,
                    const Body& consume) {
  Needs input_needs = with({}, node.keys);
  std::vector<Accumulator> accumulators;
  for (const sql::AggregateCall& call : node.calls) {
    if (!needs.contains(Reference::variable(call.variable))) continue;
    if (call.argument) plans_.definitions.collect(*call.argument, input_needs);
    accumulators.emplace_back(out_, expressions_, call);
  }
  const auto finish = [&](loop::RowId row) {
    for (Accumulator& accumulator : accumulators)
      expressions_.define(accumulator.variable(), accumulator.result(row));
    consume();
  };

  if (node.keys.empty()) {
    for (Accumulator& accumulator : accumulators) accumulator.keep_in_variables();
    produce(plan.children[0], input_needs, [&] {
      for (Accumulator& accumulator : accumulators) accumulator.add_row(0, {});
    });
    return finish(0);
  }

  Scratch groups(out_, "groups");
  out_.add(loop::Reset{groups.id()});
  produce(plan.children[0], input_needs, [&] {
    std::vector<Expr> key;
    planner::Names names;
    for (const sql::Definition& definition : node.keys) {
      expressions_.define(definition.variable, expressions_.value(definition.value));
      names.variables.insert(definition.variable);
      for (const Expr& part : out_.key_of(expressions_.read(Reference::variable(definition.variable)))) {
        key.push_back(part);
      }
    }
    const loop::RowId group = groups.find_or_append(key, [&](loop::RowId row) {
      groups.carry(expressions_, row, needs, names);
      for (Accumulator& accumulator : accumulators) accumulator.keep_in(groups, row);
    });
    for (Accumulator& accumulator : accumulators) accumulator.add_row(group, key);
  });
  const loop::RowId row = groups.new_row("group");
  out_.repeat(loop::AllRows{row}, [&] {
    groups.restore(row);
    finish(row);
  });
}

}  // namespace tidepool::lower
