// Lowers the operators that order rows, or choose among them by their order.
#pragma once

#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

class Sorts : OperatorLowering {
 public:
  using OperatorLowering::OperatorLowering;

  void add(const planner::SortStep& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const sql::Slice& node, const planner::Plan& plan, const Needs& needs, const Body& consume);
  void add(const planner::GroupSliceStep& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const planner::IndexGroupSlice& node, const planner::Plan& plan, const Needs& needs,
           const Body& consume);
  void add(const sql::Pick& node, const planner::Plan& plan, const Needs& needs, const Body& consume);

  void sort(const planner::Plan& input, const planner::Ordering& order, const Expr& keep, const Needs& needs,
            const Body& consume, const planner::Plan* top = nullptr);

 private:
  struct Window {
    Expr skip;
    /// The position after the last row wanted, or null for no end.
    Expr end;
  };
  Window window_of(const sql::Slice& slice);
  void slice_groups(const std::vector<sql::Definition>& keys, const sql::Slice& slice,
                    const std::function<void(const Body&)>& rows, const Body& on_full, const Body& consume);
};

}  // namespace tidepool::lower
