// Writes look-ups, and the loops that go one row at a time.
#pragma once

#include <map>

#include "src/compiler/emit/part_writer.h"

namespace tidepool::emit {

/// The names for one search of a grid.
struct GridSearch {
  std::string grid;
  std::string box;
};

class LoopWriter : PartWriter {
 public:
  explicit LoopWriter(const PartWriter& part) : PartWriter(part) {}

  void write(const loop::Find& node);
  void write(const loop::SkipGroup& node);

  void repeat(const loop::AllRows& source, const loop::Loop& node);
  void repeat(const loop::Counter& source, const loop::Loop& node);
  void repeat(const loop::IndexRows& source, const loop::Loop& node);
  void repeat(const loop::HashedRows& source, const loop::Loop& node);
  GridSearch declare_box(const loop::BoxRows& source);
  void repeat(const loop::BoxRows& source, const GridSearch& search, const loop::Loop& node);

 private:
  std::string find_call(loop::RowId row, const std::string& key) const;
  /// Opens a loop over the positions below `count`, or over a driver's share of them.
  void count_to(const loop::Loop& node, std::string_view type, const std::string& position,
                const std::string& count);
  /// An index or a grid gives row numbers: slots, or ids of which some may have no row that is to be seen.
  std::string name_number(loop::RowId row);
  /// Finishes the open loop over them.
  void visit_numbered(loop::RowId row, const std::string& number, const loop::Loop& node);
  /// Declares the row's cursor, and returns its name. `where` is what follows the table among its arguments.
  std::string open_cursor(loop::RowId row, std::string where, const std::vector<loop::Hint>& hints,
                          bool descending = false);
  std::string declare_pushdown(loop::RowId row, const std::vector<loop::Hint>& hints, bool descending);
  void walk_cursor(loop::RowId row, const std::string& cursor, const loop::Loop& node);

  /// The call that skips a group of each open cursor's rows, up to its last argument.
  std::map<loop::RowId, std::string> group_skips_;
};

}  // namespace tidepool::emit
