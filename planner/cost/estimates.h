// How many rows to expect. Costs, in costs.h, are kept apart from these.
#pragma once

#include "planner/context.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {

inline constexpr double kUnknownListLength = 10;

double table_rows(const Context& context, sql::AliasId alias);

/// The share of rows for which `predicate` holds.
double selectivity(const Context& context, const sql::Expr& predicate);

/// If the two are a lower and an upper bound on one column: the share of rows that lie between them, from
/// the share that passes each.
std::optional<double> share_between(const Context& context, const Comparison& first, double first_share,
                                    const Comparison& second, double second_share);

/// The number of different values that `expr` takes.
double distinct_values(const Context& context, const sql::Expr& expr);

struct ValueRange {
  double least = 0;
  double greatest = 0;
};

/// Where the stored counts of an integer, bool or enum are likely to lie.
std::optional<ValueRange> value_range(const Context& context, const sql::Expr& expr);

/// The value of a `generate` or `take` count, or `otherwise` if it is not known before the run.
double count_estimate(const sql::Expr& count, double otherwise);

/// Guesses for counts that are parameters.
inline constexpr double kUnknownTake = 10;
/// Of a `generate` or an `items`.
double rows_of(const sql::GenerateSource& source);

}  // namespace tidepool::planner
