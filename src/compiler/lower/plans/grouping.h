// The state of one aggregate while its rows arrive: in variables when there are no keys, and in a hash table
// or a dense array when there are.
#pragma once

#include <deque>

#include "src/compiler/lower/plans/accumulator.h"
#include "src/compiler/lower/plans/pipelines.h"

namespace tidepool::lower {

/// Groups that are still to be merged with others.
struct PartialGroups {
  const Scratch* rows = nullptr;
  /// For each call that is needed.
  std::vector<Accumulator::Stored> states;
  /// In a part: the field that holds the stripe of each group's first row.
  std::uint32_t stripe_field = 0;
};

class Grouping : OperatorLowering {
 public:
  /// With no finders, groups are hashed by their keys. Of the calls it computes only those in `needs`.
  Grouping(Pipelines& pipelines, const sql::Aggregate& aggregate,
           std::vector<planner::DenseAggregate::Finder> finders, Needs needs, bool has_few_rows);

  /// One of these fills it.
  void add_rows(const planner::Plan& input,
                const std::map<sql::VariableId, planner::DenseAggregate::Span>& distinct_spans);
  void merge(const PartialGroups& partial);

  /// And one of these reads it. The second needs all of the keys to have been among the needs.
  void each_group(const Body& consume);
  PartialGroups as_partial();

 private:
  /// Declares the row of the group that `values` find. They are those of the finders, or else of the keys.
  loop::RowId find_group(const std::vector<Value>& values, const Body& define_keys, std::vector<Expr>& key);

  const sql::Aggregate& aggregate_;
  std::vector<planner::DenseAggregate::Finder> finders_;
  Needs needs_;
  std::deque<Accumulator> accumulators_;
  std::optional<Scratch> groups_;
  std::uint32_t places_ = 0;
  std::uint32_t stripe_field_ = 0;
};

}  // namespace tidepool::lower
