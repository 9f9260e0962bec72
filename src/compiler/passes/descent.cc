// The pass `descent`: a walk down a hierarchy goes in id order whenever each parent's id is below its
// children's. One pass over the chunks then takes the place of a pass for each depth.
#include <algorithm>

#include "src/compiler/passes/each_pass.h"
#include "src/compiler/passes/summary.h"

namespace tidepool::loop {
namespace {

bool is_value_of(const Expr& expr, VariableId variable) {
  if (expr->op == Op::convert) return is_value_of(expr->operands[0], variable);
  return expr->op == Op::variable && static_cast<VariableId>(expr->number) == variable;
}

// The driver's loop over the rows of one depth, if `depths` runs it for every depth from the roots down.
const Loop* level_of(const Catalog& catalog, const Program& program, const Loop& depths) {
  const auto* counter = std::get_if<Counter>(&depths.source);
  const auto* level = depths.body.size() == 1 ? std::get_if<Loop>(&depths.body[0].node) : nullptr;
  const auto* rows = level != nullptr && level->drives ? std::get_if<IndexRows>(&level->source) : nullptr;
  if (counter == nullptr || rows == nullptr || program.rows[rows->row].including_disabled) return nullptr;
  const TableInfo& table = catalog.tables[program.rows[rows->row].source];
  if (!table.hierarchy || table.layout != Layout::aligned) return nullptr;
  const IndexInfo& index = table.indexes[rows->index];
  const bool walks_every_depth = index.columns[0] == table.hierarchy->depth && is_constant(counter->count) &&
                                 counter->count->number == index.buckets &&
                                 is_value_of(rows->equal[0], counter->variable);
  return walks_every_depth ? level : nullptr;
}

// In either order a node comes after its parent. So the order makes no difference if each writes only its own
// entity, and sees no stores but those and its parent's.
bool needs_only_parents_first(const Program& program, const Summary& level, VariableId depth) {
  const auto is_local = [&](const Action& action) {
    if (action.kind == Action::Kind::find) return program.rows[action.row].of == Row::Of::table;
    return level.is_plain_own_store(action);
  };
  const auto sees_another = [&](const CellAccess& load) {
    return load.owner == Owner::other && level.stored.contains(load.column());
  };
  // A label cannot be in both copies of the body.
  return level.labels.empty() && !level.variable_reads.contains(depth) &&
         std::all_of(level.actions.begin(), level.actions.end(), is_local) &&
         std::none_of(level.loads.begin(), level.loads.end(), sees_another);
}

void descend_within(const Catalog& catalog, const Program& program, Block& block) {
  for (Statement& statement : block) {
    const auto* depths = std::get_if<Loop>(&statement.node);
    const Loop* level = depths != nullptr ? level_of(catalog, program, *depths) : nullptr;
    if (level == nullptr) {
      edit_each_inner_block(statement, [&](Block& inner) { descend_within(catalog, program, inner); });
      continue;
    }
    const Summary summary = summarise(catalog, program, *level);
    if (!needs_only_parents_first(program, summary, std::get<Counter>(depths->source).variable)) continue;

    const RowId node = std::get<IndexRows>(level->source).row;
    const TableIndex table = program.rows[node].source;
    Loop by_id{Chunks{.rows = {node}, .in_runs = true}, level->body, true};
    edit_each_statement(by_id.body, [&](Statement& inner) {
      if (auto* find = std::get_if<Find>(&inner.node))
        find->only_none_misses =
            summary.parent_rows.contains(find->row) && program.rows[find->row].source == table;
    });
    If choice{leaf(Op::parents_first, Kind::boolean, table)};
    choice.then.push_back({std::move(by_id)});
    choice.otherwise.push_back(std::move(statement));
    statement = {std::move(choice)};
  }
}

}  // namespace

void descend_by_id(const Catalog& catalog, Program& program) {
  descend_within(catalog, program, program.body);
}

}  // namespace tidepool::loop
