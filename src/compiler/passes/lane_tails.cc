// Finds what a tail takes from the rest of the body: rows and variables.
#include "src/compiler/passes/lane_tails.h"

#include <algorithm>

#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

bool uses_undeclared(const Block& block, RowId row) {
  bool uses = false;
  bool declares = false;
  for_each_statement(block, [&](const Statement& statement) {
    match(
        statement.node, [&](const Find& node) { declares |= node.row == row; },
        [&](const Store& node) { uses |= node.row == row; },
        [&](const Touch& node) { uses |= node.row == row; }, [](const auto&) {});
  });
  for_each_node(block, [&](const Node& node) { uses |= reads_row(node) && node.number == row; });
  return uses && !declares;
}

std::vector<VariableId> variables_from_outside(const Loop& scan, const Block& tail) {
  std::set<VariableId> outside;
  for_each_statement(scan.body, [&](const Statement& statement) {
    if (const std::optional<VariableId> id = declared_variable(statement)) outside.insert(*id);
  });
  std::vector<VariableId> used;
  const auto note = [&](VariableId id) {
    if (outside.erase(id) != 0) used.push_back(id);
  };
  for_each_statement(tail, [&](const Statement& statement) {
    if (const std::optional<VariableId> id = declared_variable(statement)) outside.erase(*id);
    if (const auto* assign = std::get_if<Assign>(&statement.node)) note(assign->variable);
  });
  for_each_node(tail, [&](const Node& node) {
    if (node.op == Op::variable) note(static_cast<VariableId>(node.number));
  });
  return used;
}

}  // namespace

bool can_defer(const Summary& turn) {
  const auto can_wait = [&](const Action& action) {
    using enum Action::Kind;
    if (action.kind == store) return turn.is_plain_own_store(action) || turn.stores[action.number].adds;
    return action.kind == find || action.kind == record || action.kind == call || action.kind == fail ||
           action.kind == touch_grid || action.kind == mark_changed || action.kind == watch_changes;
  };
  return turn.labels.empty() && !turn.store_seen_by_others() && std::ranges::all_of(turn.actions, can_wait);
}

std::optional<ScalarTail> as_tail(const Program& program, const Loop& scan, const IdFunctions& ids,
                                  std::span<const Find> earlier, const Block& side) {
  ScalarTail tail{.body = side};
  // A shadow's key reads a row that was found before it.
  for (std::size_t i = earlier.size(); i-- > 0;) {
    const Find& find = earlier[i];
    if (!uses_undeclared(tail.body, find.row)) continue;
    const Expr key = program.rows[find.row].of == Row::Of::shadow ? find.key : ids.expand(find.key);
    if (!key) return std::nullopt;
    tail.body.insert(tail.body.begin(), {Find{find.row, Find::By::id, key}});
  }
  tail.inputs = variables_from_outside(scan, tail.body);
  return tail;
}

}  // namespace tidepool::loop
