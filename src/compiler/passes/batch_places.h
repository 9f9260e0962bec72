// Says which part of a batched loop may use each variable, row, column and buffer.
#pragma once

#include <map>
#include <set>

#include "src/compiler/passes/summary.h"

namespace tidepool::loop {

struct Place {
  enum class Of : std::uint8_t { variable, row, column, buffer };

  static Place variable(std::uint64_t id) { return {Of::variable, static_cast<VariableId>(id)}; }
  static Place row(std::uint64_t id) { return {Of::row, static_cast<RowId>(id)}; }
  static Place buffer(std::uint64_t id) { return {Of::buffer, static_cast<BufferId>(id)}; }
  static Place of_column(TableColumn column) { return {Of::column, column.table, column.column}; }
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)

  Of of = Of::variable;
  /// An id, or a column's table.
  std::uint32_t number = 0;
  ColumnIndex column = 0;
};

/// Whatever a statement that goes row by row changes, or reads while others change it, must be left to such
/// statements altogether. That is found out by trying: an attempt claims places for the batch as it goes,
/// and stands if none of them turned out to belong to the rows.
class BatchPlaces {
 public:
  /// All three must outlive it.
  BatchPlaces(const Catalog& catalog, const Program& program, const Summary& summary);

  /// The column or buffer that holds the cell. The arguments count as a row.
  Place place_of(RowId row, const Cell& cell) const;
  bool is_written(Place place) const;
  /// Whether each turn of the loop reaches only cells of its own there.
  bool is_private(Place place) const;

  bool is_by_row(Place place) const { return by_row_.contains(place); }
  void keep_by_row(Place place) { by_row_.insert(place); }
  /// For a statement that goes row by row, with all that is inside it. `is_stale` says of a cell whether the
  /// batch has a store to it that has not been made yet.
  void keep_by_row(const Block& block, const std::function<bool(const Node& load)>& is_stale);

  /// False if it belongs to the rows.
  bool claim(Place place);
  /// Whether the claims since the last call stand.
  bool settle();

 private:
  void keep_written(Place place);
  void keep_targets(const Statement& statement);

  const Program& program_;
  const Summary& summary_;
  std::set<Place> by_row_;
  std::set<Place> claimed_;
};

}  // namespace tidepool::loop
