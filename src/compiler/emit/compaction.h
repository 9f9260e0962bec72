// Writes the part of a scan that copies scattered rows to lanes, runs the body there, and copies them back.
#pragma once

#include "src/compiler/emit/lanes.h"

namespace tidepool::emit {

class CompactionWriter : PartWriter {
 public:
  /// Declares the collected rows and the lambda that runs them, ahead of the loop. `lanes` is the class for
  /// `L`.
  CompactionWriter(const PartWriter& part, const loop::Loop& node, const LaneWriter::Totals& totals,
                   const std::string& lanes);

  /// For the `rows` of the word whose first id is `first`.
  void add(const std::string& first, const std::string& rows) {
    out_.line(rows_, ".add(", first, ", ", rows, ", ", run_, ");");
  }
  /// After the loop.
  void finish() { out_.line(rows_, ".flush(", run_, ");"); }

 private:
  struct Copy {
    loop::RowId row = 0;
    loop::Cell cell;
    std::string array;
    bool is_stored = false;
  };

  void list_cells(const loop::Loop& node);
  /// Writes a loop over the collected rows that copies their cells in, or the stored ones back.
  void copy(const loop::Loop& node, bool is_back);

  std::string rows_ = locals_.fresh("compacted");
  std::string run_ = locals_.fresh("run_compacted");
  std::vector<Copy> copies_;
};

}  // namespace tidepool::emit
