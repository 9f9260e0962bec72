// Writes the inside of a vector loop: each value is a vector, and each branch a mask.
#pragma once

#include <map>
#include <set>

#include "src/compiler/emit/part_writer.h"

namespace tidepool::emit {

class LookupWriter;

/// One is made for each C++ lambda that takes a vector of rows. `L` must name the Lanes there.
class LaneWriter : PartWriter {
 public:
  /// A row whose cells were copied into arrays.
  struct CopiedRow {
    /// The masks of where it was found, and of where that is not known.
    std::string found;
    std::string unsure;
    /// The vector of each cell, by column and offset.
    std::map<std::pair<ColumnIndex, std::uint32_t>, std::string> cells;
    std::string ids;
    /// The start of the call that stores to each.
    std::map<std::pair<ColumnIndex, std::uint32_t>, std::string> stores;
  };
  using CopiedRows = std::map<loop::RowId, CopiedRow>;

  /// The caller declares each of `scanned` as a row of lanes.
  LaneWriter(const PartWriter& part, const std::vector<loop::RowId>& scanned, CopiedRows copied = {})
      : PartWriter(part), scanned_(scanned.begin(), scanned.end()), copied_(std::move(copied)) {}

  bool scans(loop::RowId row) const { return scanned_.contains(row); }
  CopiedRow& copied(loop::RowId row) { return copied_[row]; }
  /// For a body that has lookups or tails, in a lambda whose parameters are `index` and `live`.
  void use(LookupWriter& lookups, std::string index) {
    lookups_ = &lookups;
    index_ = std::move(index);
  }

  std::string text(const loop::Expr& expr) const;
  void declare(const loop::Declare& node);
  void declare(loop::VariableId variable, const std::string& lanes);

  /// Writes the declarations, and returns from the lambda the mask of the rows that may pass every test.
  void write_tests(const std::vector<loop::Declare>& declarations, const std::vector<loop::Expr>& tests);

  /// The vector that stands for each variable of a reduction, and the helper class for their width.
  struct Totals {
    std::string helper;
    std::map<loop::VariableId, std::string> vectors;
  };
  /// Writes a block of a loop whose form is `whole`, for the lanes in the mask `live`.
  void write(const loop::Block& block, const Totals& totals, const std::string& live);

 private:
  bool varies(const loop::Expr& expr) const;
  std::string load(loop::RowId row, const loop::Cell& cell) const;
  /// What follows `L::get` or `L::set` for a scanned row, up to the end of its first argument.
  std::string place(loop::RowId row, const loop::Cell& cell) const;
  std::string function(const loop::Node& node) const;
  void write(const loop::Statement& statement, const Totals& totals, const std::string& live);
  void write(const loop::Assign& node, const Totals& totals, const std::string& live);
  void write(const loop::If& node, const Totals& totals, const std::string& live);

  std::set<loop::RowId> scanned_;
  CopiedRows copied_;
  LookupWriter* lookups_ = nullptr;
  std::string index_;
  /// Those that hold vectors.
  std::set<loop::VariableId> variables_;
};

}  // namespace tidepool::emit
