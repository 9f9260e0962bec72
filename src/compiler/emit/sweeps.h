// Writes sweeps: their arrays, the vector form that goes ahead of a search, and a driver in cell order.
#pragma once

#include <map>

#include "src/compiler/emit/lanes.h"

namespace tidepool::emit {

class SweepWriter : PartWriter {
 public:
  explicit SweepWriter(const PartWriter& part) : PartWriter(part) {}

  /// At the start of the function: declares a detail::Sweep for each search that has one.
  void prepare();
  void drive_in_cell_order(const loop::Chunks& source, const loop::Loop& node);
  /// Returns the name of a bool that says whether it did the search's work. It gives up, with nothing
  /// changed, where the order of a sum could matter.
  std::string sweep(const loop::BoxRows& source, const std::string& box);

 private:
  /// What stands for a sum while the sweep runs.
  struct Total {
    std::string name;
    loop::Expr term;
  };
  using Totals = std::map<loop::VariableId, Total>;

  void prepare(const loop::BoxRows& source, const loop::Chunks& driver);
  LaneWriter::CopiedRows swept_rows(const loop::BoxRows& source, const std::string& entry) const;
  void write(const loop::Block& block, LaneWriter& lanes, const Totals& totals, const std::string& live);

  /// By the row of the search.
  std::map<loop::RowId, std::string> names_;
};

}  // namespace tidepool::emit
