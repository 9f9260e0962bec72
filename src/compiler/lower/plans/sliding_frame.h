// A window function over a frame whose start moves, or whose end is some way from the current row.
#pragma once

#include "src/compiler/lower/plans/accumulator.h"

namespace tidepool::lower {

class SlidingFrame {
 public:
  /// `rows` is to hold the sorted rows, whose positions count from 1.
  SlidingFrame(Builder& out, Expressions& expressions, Scratch& rows, const sql::Window& window,
               const sql::WindowCall& call);

  /// Where a row is: its position, that of its group's first row, and the number of its run of peers.
  struct Place {
    Expr position;
    Expr group_start;
    Expr peer_run;
  };
  /// The first pass, for the row that has just been added.
  void store(loop::RowId row, const Place& place);
  /// The second pass, for each row in turn.
  Value value(loop::RowId row);

 private:
  Expr range_key(const Place& place);
  loop::RowId row_at(const Expr& position) const;
  /// Whether `other` is on that side of the start or the end of the frame of `row`.
  Expr is_outside(loop::RowId other, loop::RowId row, bool is_end) const;
  /// Runs `body` for the rows from `position` on, which it must raise, for as long as they pass.
  void advance(const Expr& position, const std::function<Expr(loop::RowId)>& passes,
               const std::function<void(loop::RowId)>& body);
  Value aggregate();
  Value value_at(const Expr& position);

  Builder& out_;
  Expressions& expressions_;
  Scratch& rows_;
  const sql::Window& window_;
  const sql::WindowCall& call_;
  /// The fields of a row's group, of its stretch of that in which keys are numbers or are not, and of how
  /// far along it is in the frame's unit.
  std::uint32_t group_ = 0;
  std::uint32_t stretch_ = 0;
  std::uint32_t measure_ = 0;
  Expr stretch_start_;
  Expr last_class_;
  /// The fields of its value, or of the aggregate's state for it alone.
  std::vector<std::uint32_t> fields_;
  Type type_;
  /// The frame is from `first_` up to `end_`. The rows before `middle_` hold the state from themselves up to
  /// there, and `back_` has that of the rest. So each row is merged only a few times, whatever the width.
  Expr first_;
  Expr middle_;
  Expr end_;
  std::optional<Accumulator> back_;
  std::optional<Accumulator> whole_;
};

}  // namespace tidepool::lower
