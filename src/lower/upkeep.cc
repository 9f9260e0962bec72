// Finds the stores and the searches that concern a grid.
#include "src/lower/upkeep.h"

#include <algorithm>
#include <set>

#include "tidepool/detail/table.h"

namespace tidepool::loop {
namespace {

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
    for (const auto& [table, grid] : frozen_) program_.body.insert(program_.body.begin(), {RefreshGrid{table, grid}});
  }

 private:
  TableIndex table_of(RowId row) const { return program_.rows[row].source; }

  // The row whose watched column a statement stores to.
  std::optional<RowId> watched_row(const Statement& statement) const {
    const auto* store = std::get_if<Store>(&statement.node);
    if (store == nullptr || program_.rows[store->row].of != Row::Of::table) return std::nullopt;
    const bool is_watched = detail::is_watched(catalog_.tables[table_of(store->row)], store->cell.column);
    return is_watched ? std::optional(store->row) : std::nullopt;
  }

  // A search in the loop would catch up early, and so forget the rows that have yet to move.
  void touch_ahead(const Loop& loop, Block& block) {
    const auto* chunks = std::get_if<Chunks>(&loop.source);
    if (!loop.drives || chunks == nullptr || program_.rows[chunks->rows[0]].including_disabled) return;
    for_each_statement(loop.body, [&](const Statement& statement) {
      const std::optional<RowId> row = watched_row(statement);
      if (row && std::count(chunks->rows.begin(), chunks->rows.end(), *row) != 0 &&
          !searched_.contains(table_of(*row)) && touched_ahead_.insert(*row).second) {
        block.push_back({Touch{.table = table_of(*row), .driver = table_of(chunks->rows[0])}});
      }
    });
  }

  void add_touches(Block& block) {
    std::set<RowId> just_touched;
    for (Statement& statement : std::exchange(block, {})) {
      if (const auto* loop = std::get_if<Loop>(&statement.node)) touch_ahead(*loop, block);
      for_each_inner_block(statement, [&](Block& inner) { add_touches(inner); });
      const std::optional<RowId> row = watched_row(statement);
      if (row && !touched_ahead_.contains(*row) && just_touched.insert(*row).second)
        block.push_back({Touch{table_of(*row), row}});
      if (!std::holds_alternative<Store>(statement.node)) just_touched.clear();
      block.push_back(std::move(statement));
    }
  }

  const Catalog& catalog_;
  Program& program_;
  std::set<std::pair<TableIndex, std::uint32_t>> frozen_;
  std::set<TableIndex> searched_;
  std::set<RowId> touched_ahead_;
};

}  // namespace

void add_upkeep(const Catalog& catalog, Program& program) { Upkeep(catalog, program).add(); }

}  // namespace tidepool::loop
