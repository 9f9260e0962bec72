// Binds the calls of aggregate functions.
#pragma once

#include <span>
#include <string_view>

#include "sql/bind/binder.h"

namespace tidepool::sql {

struct AggregateInfo {
  std::string_view name;
  AggregateFunction function;
};

std::span<const AggregateInfo> all_aggregates();
const AggregateInfo* find_aggregate(std::string_view name);
/// Also those that only SQL has.
const AggregateInfo* find_aggregate(const Environment& environment, std::string_view name);

/// The result of a call, given that of the AggregateFunction that computes it.
Bound finish_call(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call, Expr value);
/// The call, with its arguments bound in the binder's scope and a new variable for its result.
std::optional<AggregateCall> make_aggregate_call(Binder& binder, const AggregateInfo& aggregate,
                                                 const syntax::Expr& call);
/// Adds the call to Binder::aggregation, and gives the read of its result.
Bound bind_aggregate_call(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call);

}  // namespace tidepool::sql
