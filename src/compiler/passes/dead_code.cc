// The pass `dead_code`: drops the variables that nothing reads, and the branches that this leaves empty.
#include "src/compiler/passes/each_pass.h"

namespace tidepool::loop {
namespace {

std::optional<VariableId> written_variable(const Statement& statement) {
  if (const auto* declare = std::get_if<Declare>(&statement.node)) return declare->variable;
  if (const auto* assign = std::get_if<Assign>(&statement.node)) return assign->variable;
  return std::nullopt;
}

bool does_nothing(const Statement& statement, const std::vector<bool>& live) {
  if (const std::optional<VariableId> variable = written_variable(statement)) return !live[*variable];
  const auto* branch = std::get_if<If>(&statement.node);
  return branch != nullptr && branch->then.empty() && branch->otherwise.empty();
}

bool drop_dead(Block& block, const std::vector<bool>& live) {
  bool changed = false;
  for (Statement& statement : block) {
    edit_each_inner_block(statement, [&](Block& inner) { changed |= drop_dead(inner, live); });
    auto* effect = std::get_if<Effect>(&statement.node);
    if (effect != nullptr && effect->result && !live[*effect->result]) effect->result.reset();
  }
  return std::erase_if(block, [&](const Statement& statement) { return does_nothing(statement, live); }) >
             0 ||
         changed;
}

// The variables that something other than a dead variable's value reads.
std::vector<bool> live_variables(const Program& program) {
  std::vector<std::vector<VariableId>> feeds(program.variables.size());
  std::vector<VariableId> pending;
  for_each_statement(program.body, [&](const Statement& statement) {
    const std::optional<VariableId> written = written_variable(statement);
    std::vector<VariableId>& reads = written ? feeds[*written] : pending;
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Node& node) {
        if (node.op == Op::variable) reads.push_back(static_cast<VariableId>(node.number));
      });
    });
  });
  std::vector<bool> live(program.variables.size());
  while (!pending.empty()) {
    const VariableId variable = pending.back();
    pending.pop_back();
    if (live[variable]) continue;
    live[variable] = true;
    pending.insert(pending.end(), feeds[variable].begin(), feeds[variable].end());
  }
  return live;
}

}  // namespace

void remove_dead_code(const Catalog& /*catalog*/, Program& program) {
  while (drop_dead(program.body, live_variables(program))) {
  }
}

}  // namespace tidepool::loop
