// Takes predicates apart into the comparisons that access paths and estimates understand.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "planner/logical/references.h"

namespace tidepool::planner {

bool is_operation(const sql::Expr& expr, sql::Operation operation);

/// `expr` without the conversions around it that keep every value and their order.
const sql::Expr& without_widening(const sql::Expr& expr);

/// Whether `expr` is null whenever the row of `alias` is missing.
bool needs_row(const sql::Expr& expr, sql::AliasId alias);

/// `predicate`, with false for null.
sql::Expr or_false(const sql::Expr& predicate);

/// Whether they are the same computation. False when unsure.
bool is_same_expr(const sql::Expr& a, const sql::Expr& b);

/// The items of a longer `in` list are not compared one by one, if they are constants.
inline constexpr std::size_t kMostListedKeys = 64;
/// Null unless it is text, or is stored as an integer that a `long` holds.
const sql::Literal* listed_constant(const sql::Expr& item);
bool is_long_constant_list(std::span<const sql::Expr> items);
/// Whether it is `x in list`, for integers that a `long` holds, none of them null.
bool searches_integers(const sql::Expr& expr);

/// Whether it is a pipeline that gives the keys of an access path.
inline bool is_key_pipeline(const sql::Expr& expr) {
  const auto* subquery = std::get_if<sql::Subquery>(&expr.node);
  return subquery != nullptr && subquery->kind == sql::Subquery::Kind::keys;
}

/// Appends the parts of `a && b && c`, in order.
void split_conjunction(const sql::Expr& predicate, std::vector<sql::Expr>& conjuncts);

/// The same for the parts of `a && b && c` or `a || b || c`, as pointers into it.
void split(const sql::Expr& predicate, sql::Operation junction, std::vector<const sql::Expr*>& parts);

/// `column <operation> value`, whichever way round it was written.
struct Comparison {
  /// A column or the handle of an alias.
  Reference subject;
  /// `equal`, one of the four orderings, or `in_list`.
  sql::Operation operation = sql::Operation::equal;
  /// One value, the items of a list, or one list of integers. They may be of a wider type than the column.
  std::vector<const sql::Expr*> values;
};

/// Each way to read `conjunct` as a comparison: `a.id == b.owner` has two. They point into `conjunct`.
std::vector<Comparison> comparisons_in(const sql::Expr& conjunct, const Definitions& definitions);

/// The column or handle that `expr` is, apart from conversions that keep every value and their order.
std::optional<Reference> subject_of(const sql::Expr& expr, const Definitions& definitions);

/// Whether every row of `alias` that passes all of `conjuncts` passes a partial index's `filter`, which
/// is over alias 0. False when unsure.
bool implies(const std::vector<const sql::Expr*>& conjuncts, sql::AliasId alias, const sql::Expr& filter);

/// Whether a system can fault while it evaluates `expr`. True when unsure.
bool can_fault(const sql::Expr& expr);

/// The value of an integer literal.
std::optional<double> constant_count(const sql::Expr& expr);

/// A literal that is not null, as ColumnStatistics holds values.
std::optional<double> constant_value(const sql::Expr& expr);

/// Whether a predicate only compares and combines numbers, so that it can be tested on vectors.
bool is_simple_test(const sql::Expr& predicate, const Definitions& definitions);

}  // namespace tidepool::planner
