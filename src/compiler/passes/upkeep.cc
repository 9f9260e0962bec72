// Finds the stores and the searches that concern a grid or change tracking.
#include "src/compiler/passes/upkeep.h"

#include <algorithm>
#include <set>

#include "tidepool/detail/table.h"

namespace tidepool::loop {
namespace {

// Finds a test of a mark among the filters that a scan starts with.
Expr leading_mark(const Block& block, const Chunks& scan) {
  const auto is_harmless = [](const Statement& statement) {
    return std::holds_alternative<Declare>(statement.node) || std::holds_alternative<Find>(statement.node);
  };
  const auto* branch = block.empty() ? nullptr : std::get_if<If>(&block.back().node);
  if (branch == nullptr || !branch->otherwise.empty() ||
      !std::all_of(block.begin(), block.end() - 1, is_harmless))
    return nullptr;
  Expr test = branch->condition;
  while (test->op == Op::logical_and) test = test->operands[0];
  const bool is_own = (test->op == Op::changed || test->op == Op::added) &&
                      test->operands[0]->op == Op::row_handle &&
                      std::count(scan.rows.begin(), scan.rows.end(), test->operands[0]->number) != 0;
  return is_own ? test : leading_mark(branch->then, scan);
}

class Upkeep {
 public:
  Upkeep(const Catalog& catalog, Program& program) : catalog_(catalog), program_(program) {
    for_each_statement(program.body, [&](const Statement& statement) {
      const auto* loop = std::get_if<Loop>(&statement.node);
      const auto* box = loop != nullptr ? std::get_if<BoxRows>(&loop->source) : nullptr;
      if (box != nullptr && box->is_frozen) frozen_.emplace(table_of(box->row), box->grid);
      if (box != nullptr && !box->is_frozen) searched_.insert(table_of(box->row));
    });
  }

  void add() {
    add_touches(program_.body);
    for (const auto& [table, grid] : frozen_)
      program_.body.insert(program_.body.begin(), {RefreshGrid{table, grid}});
  }

 private:
  /// A row, and whether it is change tracking that must hear of it.
  using Telling = std::pair<RowId, bool>;

  TableIndex table_of(RowId row) const { return program_.rows[row].source; }

  std::vector<Telling> tellings_of(const Statement& statement) const {
    std::vector<Telling> tellings;
    const auto* store = std::get_if<Store>(&statement.node);
    if (store == nullptr || program_.rows[store->row].of != Row::Of::table) return tellings;
    const TableInfo& table = catalog_.tables[table_of(store->row)];
    if (detail::is_coordinate(table, store->cell.column)) tellings.emplace_back(store->row, false);
    if (table.removals) tellings.emplace_back(store->row, true);
    return tellings;
  }

  // A grid may hear of rows that then do not move, unless a search in the loop would catch up early. A mark
  // must be exact, so it goes ahead only of a store that every row makes.
  void touch_ahead(const Loop& loop, const Chunks& scan, Block& block) {
    const auto sees_disabled = [&](RowId row) { return program_.rows[row].including_disabled; };
    if (!loop.drives || std::any_of(scan.rows.begin(), scan.rows.end(), sees_disabled)) return;
    std::vector<TableIndex> drivers;
    for (const RowId row : scan.rows) drivers.push_back(table_of(row));
    const auto tell = [&](const Statement& statement, bool marks) {
      for (const Telling& telling : tellings_of(statement)) {
        const TableIndex table = table_of(telling.first);
        if (telling.second == marks && std::count(scan.rows.begin(), scan.rows.end(), telling.first) != 0 &&
            (marks || !searched_.contains(table)) && told_ahead_.insert(telling).second) {
          block.push_back({Touch{.table = table, .marks = marks, .drivers = drivers}});
        }
      }
    };
    for_each_statement(loop.body, [&](const Statement& statement) { tell(statement, false); });
    bool may_leave = false;
    for_each_statement(loop.body, [&](const Statement& statement) {
      may_leave |= std::holds_alternative<Leave>(statement.node);
    });
    for (const Statement& statement : may_leave ? std::span<const Statement>() : loop.body)
      tell(statement, true);
  }

  void add_touches(Block& block) {
    std::set<Telling> just_told;
    for (Statement& statement : std::exchange(block, {})) {
      auto* loop = std::get_if<Loop>(&statement.node);
      if (auto* scan = loop != nullptr ? std::get_if<Chunks>(&loop->source) : nullptr) {
        scan->mark = leading_mark(loop->body, *scan);
        touch_ahead(*loop, *scan, block);
      }
      for_each_inner_block(statement, [&](Block& inner) { add_touches(inner); });
      for (const Telling& telling : tellings_of(statement)) {
        if (!told_ahead_.contains(telling) && just_told.insert(telling).second)
          block.push_back({Touch{table_of(telling.first), telling.second, telling.first}});
      }
      if (!std::holds_alternative<Store>(statement.node)) just_told.clear();
      block.push_back(std::move(statement));
    }
  }

  const Catalog& catalog_;
  Program& program_;
  std::set<std::pair<TableIndex, std::uint32_t>> frozen_;
  std::set<TableIndex> searched_;
  std::set<Telling> told_ahead_;
};

}  // namespace

void add_upkeep(const Catalog& catalog, Program& program) { Upkeep(catalog, program).add(); }

}  // namespace tidepool::loop
