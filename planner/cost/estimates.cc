// Estimates from statistics where there are some, and otherwise from what the schema declares: ids,
// relations, unique keys and enums.
#include "planner/cost/estimates.h"

#include <algorithm>
#include <cmath>

#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

constexpr double kUnknownDistinct = 100;
constexpr double kRangeShare = 1.0 / 3;
// A range with two ends is usually asked for because it is narrow.
constexpr double kBetweenShare = 1.0 / 64;
constexpr double kNullShare = 0.1;
constexpr double kUnknownShare = 0.5;
// However many matches there are on average, skew leaves some rows with none.
constexpr double kLeastMissShare = 0.05;

const ColumnStatistics* statistics_of(const Context& context, const std::optional<Reference>& subject) {
  if (!context.statistics.column || !subject || subject->kind != Reference::Kind::column ||
      subject->column == kRowPosition) {
    return nullptr;
  }
  return context.statistics.column(context.symbols.aliases[subject->owner].table, subject->column);
}

const ColumnStatistics* statistics_of(const Context& context, const sql::Expr& expr) {
  return statistics_of(context, subject_of(expr, context.definitions));
}

double largest_table(const Context& context, DomainIndex domain) {
  double rows = 1;
  for (const TableIndex table : context.schema.catalog.domains[domain].tables) {
    rows = std::max(rows, context.statistics.rows[table]);
  }
  return rows;
}

const IndexInfo* index_on(const TableInfo& table, ColumnIndex column, IndexKind kind) {
  const auto found = std::find_if(table.indexes.begin(), table.indexes.end(), [&](const IndexInfo& index) {
    return index.kind == kind && index.columns.size() == 1 && index.columns[0] == column;
  });
  return found != table.indexes.end() ? &*found : nullptr;
}

bool is_unique(const Context& context, const std::optional<Reference>& subject) {
  if (!subject || subject->kind != Reference::Kind::column) return false;
  const TableInfo& table = context.table_of(subject->owner);
  return subject->column == table.id_column || subject->column == kRowPosition ||
         index_on(table, subject->column, IndexKind::unique) != nullptr;
}

// The number of values that the expression ranges over, where something tells.
std::optional<double> key_space(const Context& context, const sql::Expr& expr) {
  if (expr.type.kind == TypeKind::handle) return largest_table(context, expr.type.target);
  const std::optional<Reference> subject = subject_of(expr, context.definitions);
  if (is_unique(context, subject)) return table_rows(context, subject->owner);
  if (const ColumnStatistics* column = statistics_of(context, subject))
    return std::clamp(column->distinct, 1.0, table_rows(context, subject->owner));
  if (expr.type.kind == TypeKind::enumeration)
    return static_cast<double>(context.schema.catalog.enums[expr.type.target].members.size());
  const std::optional<ValueRange> range = value_range(context, expr);
  return range ? std::optional(range->greatest - range->least + 1) : std::nullopt;
}

double present_share(const Context& context, const sql::Expr& expr) {
  const ColumnStatistics* column = expr.type.nullable ? statistics_of(context, expr) : nullptr;
  return column != nullptr ? 1 - column->null_share : 1;
}

double share_of_value(const ColumnStatistics& column, double value) {
  double rest = 1 - column.null_share;
  for (const ColumnStatistics::Common& common : column.common) {
    if (common.value == value) return common.share;
    rest -= common.share;
  }
  if (!column.histogram.empty() && (value < column.histogram.front() || value > column.histogram.back()))
    return 0;
  return rest / std::max(1.0, column.distinct - static_cast<double>(column.common.size()));
}

// Rows may have come since the statistics were taken, so no test is trusted to pass none.
double at_least_a_row(const Context& context, const Reference& subject, double share) {
  return std::clamp(share, 0.5 / table_rows(context, subject.owner), 1.0);
}

double equality_share(const Context& context, const sql::Expr& a, const sql::Expr& b) {
  for (const auto& [side, other] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
    const std::optional<Reference> subject = subject_of(*side, context.definitions);
    const std::optional<double> value = constant_value(*other);
    const ColumnStatistics* column =
        value && !is_unique(context, subject) ? statistics_of(context, subject) : nullptr;
    if (column != nullptr) return at_least_a_row(context, *subject, share_of_value(*column, *value));
  }
  const double known = std::max(key_space(context, a).value_or(0), key_space(context, b).value_or(0));
  const double even =
      present_share(context, a) * present_share(context, b) / (known >= 1 ? known : kUnknownDistinct);
  // Values that are common on both sides can make most of the pairs.
  const ColumnStatistics* one = statistics_of(context, a);
  const ColumnStatistics* other = statistics_of(context, b);
  if (one == nullptr || other == nullptr) return even;
  double common = 0;
  double rest = 1;
  for (const ColumnStatistics::Common& value : one->common) {
    const auto same = std::ranges::find(other->common, value.value, &ColumnStatistics::Common::value);
    if (same == other->common.end()) continue;
    common += value.share * same->share;
    rest -= value.share;
  }
  return common + std::max(0.0, rest) * even;
}

// The share of a histogram's rows that are below `value`, or with `inclusive` not above it.
double share_below(const std::vector<double>& bounds, double value, bool inclusive) {
  const auto next = inclusive ? std::upper_bound(bounds.begin(), bounds.end(), value)
                              : std::lower_bound(bounds.begin(), bounds.end(), value);
  if (next == bounds.begin() || next == bounds.end()) return next == bounds.begin() ? 0 : 1;
  const double within = (value / 2 - next[-1] / 2) / (*next / 2 - next[-1] / 2);
  return (static_cast<double>(next - bounds.begin() - 1) + (std::isnan(within) ? 0 : within)) /
         static_cast<double>(bounds.size() - 1);
}

double range_share(const Context& context, const sql::Expr& predicate) {
  for (const Comparison& test : comparisons_in(predicate, context.definitions)) {
    const std::optional<double> value = constant_value(*test.values[0]);
    const ColumnStatistics* column = value ? statistics_of(context, test.subject) : nullptr;
    if (column == nullptr || column->histogram.empty()) continue;
    const bool wants_less = test.operation == Operation::less || test.operation == Operation::less_equal;
    const bool splits_after = test.operation == Operation::less_equal || test.operation == Operation::greater;
    // A whole number stands for the stretch around it.
    const double edge = *value + (test.values[0]->type.is_float() ? 0 : splits_after ? 0.5 : -0.5);
    const double below = share_below(column->histogram, edge, splits_after);
    return at_least_a_row(context, test.subject, (1 - column->null_share) * (wants_less ? below : 1 - below));
  }
  return kRangeShare;
}

// Two bounds on one column are not independent.
double conjunction_share(const Context& context, const sql::Expr& a, const sql::Expr& b) {
  const double first = selectivity(context, a);
  const double second = selectivity(context, b);
  const std::vector<Comparison> earlier = comparisons_in(a, context.definitions);
  const std::vector<Comparison> later = comparisons_in(b, context.definitions);
  if (earlier.size() != 1 || later.size() != 1) return first * second;
  return share_between(context, earlier[0], first, later[0], second).value_or(first * second);
}

// A column that cannot hold null is null only where an outer join missed, which statistics do not tell.
double null_share(const Context& context, const sql::Expr& value) {
  const ColumnStatistics* column = statistics_of(context, value);
  return column != nullptr && column->type.ends_with('?') ? std::max(column->null_share, 1e-6) : kNullShare;
}

std::optional<ValueRange> column_range(const Context& context, const Reference& subject) {
  if (subject.kind != Reference::Kind::column || subject.column == kRowPosition) return std::nullopt;
  const ColumnStatistics* column = statistics_of(context, subject);
  if (column != nullptr && !column->histogram.empty())
    return ValueRange{column->histogram.front(), column->histogram.back()};
  const TableInfo& table = context.table_of(subject.owner);
  if (const IndexInfo* index = index_on(table, subject.column, IndexKind::bucketed))
    return ValueRange{0, index->buckets - 1.0};
  if (subject.column == table.id_column) return ValueRange{1, table_rows(context, subject.owner)};
  const ColumnInfo& info = table.columns[subject.column];
  if (info.references) return ValueRange{1, std::max(1.0, context.statistics.rows[*info.references])};
  if (info.type.kind == TypeKind::uint8) return ValueRange{0, UINT8_MAX};
  if (info.type.kind == TypeKind::int8) return ValueRange{INT8_MIN, INT8_MAX};
  return std::nullopt;
}

// For arithmetic with a positive constant, which is how values are put into bands.
std::optional<ValueRange> band_range(const Context& context, const sql::Expr& expr, int depth);

std::optional<ValueRange> range_within(const Context& context, const sql::Expr& written, int depth) {
  const sql::Expr& expr = context.definitions.resolve(written);
  if (expr.type.kind == TypeKind::boolean) return ValueRange{0, 1};
  if (expr.type.kind == TypeKind::enumeration) {
    std::optional<ValueRange> range;
    for (const EnumInfo::Member& member : context.schema.catalog.enums[expr.type.target].members) {
      const auto value = static_cast<double>(member.value);
      range = range ? ValueRange{std::min(range->least, value), std::max(range->greatest, value)}
                    : ValueRange{value, value};
    }
    return range;
  }
  if (!expr.type.is_integer() || depth == 0) return std::nullopt;
  if (const std::optional<Reference> subject = subject_of(expr, context.definitions))
    return column_range(context, *subject);
  if (std::holds_alternative<sql::Cast>(expr.node)) return range_within(context, expr.operands[0], depth - 1);
  return band_range(context, expr, depth - 1);
}

std::optional<ValueRange> band_range(const Context& context, const sql::Expr& expr, int depth) {
  const double constant = expr.operands.size() == 2 ? constant_count(expr.operands[1]).value_or(0) : 0;
  if (constant <= 0) return std::nullopt;
  if (is_operation(expr, Operation::remainder)) return ValueRange{0, constant - 1};
  if (is_operation(expr, Operation::bit_and)) return ValueRange{0, constant};
  const std::optional<ValueRange> whole =
      is_operation(expr, Operation::divide) ? range_within(context, expr.operands[0], depth) : std::nullopt;
  if (!whole) return std::nullopt;
  return ValueRange{std::trunc(whole->least / constant), std::trunc(whole->greatest / constant)};
}

}  // namespace

double table_rows(const Context& context, sql::AliasId alias) {
  return std::max(1.0, context.statistics.rows[context.symbols.aliases[alias].table]);
}

double selectivity(const Context& context, const sql::Expr& predicate) {
  const std::vector<sql::Expr>& operands = predicate.operands;
  const auto share = [&](std::size_t operand) { return selectivity(context, operands[operand]); };
  if (std::holds_alternative<sql::Let>(predicate.node)) return share(1);
  if (const SubqueryEstimate* inner = context.estimate_of(predicate)) {
    // The matches that a row can expect, which are taken to fall at random.
    const double matches =
        operands.empty() ? inner->rows : inner->rows / distinct_values(context, operands[0]);
    return std::clamp(1 - std::exp(-matches), 1e-6, 1 - kLeastMissShare);
  }
  const auto* operation = std::get_if<Operation>(&predicate.node);
  if (operation == nullptr) {
    const ColumnStatistics* flag = statistics_of(context, predicate);
    return flag != nullptr ? std::max(share_of_value(*flag, 1), 1e-6) : kUnknownShare;
  }
  switch (*operation) {
    case Operation::quietly:
    case Operation::coalesce: return share(0);
    case Operation::logical_and: return conjunction_share(context, operands[0], operands[1]);
    case Operation::logical_or: return 1 - (1 - share(0)) * (1 - share(1));
    case Operation::logical_not: return std::max(1 - share(0), 1e-6);
    case Operation::equal: return equality_share(context, operands[0], operands[1]);
    case Operation::not_equal: return 1 - equality_share(context, operands[0], operands[1]) * 0.99;
    case Operation::in_list: {
      double any = 0;
      for (std::size_t i = 1; i < operands.size(); ++i)
        any += equality_share(context, operands[0], operands[i]);
      return std::min(1.0, any);
    }
    case Operation::member_of:
      return std::min(1.0, kUnknownListLength / distinct_values(context, operands[0]));
    case Operation::less:
    case Operation::less_equal:
    case Operation::greater:
    case Operation::greater_equal: return range_share(context, predicate);
    case Operation::is_null: return null_share(context, operands[0]);
    case Operation::like: return kNullShare;
    default: return kUnknownShare;
  }
}

std::optional<double> share_between(const Context& context, const Comparison& first, double first_share,
                                    const Comparison& second, double second_share) {
  const auto side = [](Operation operation) {
    return operation == Operation::less || operation == Operation::less_equal         ? 1
           : operation == Operation::greater || operation == Operation::greater_equal ? -1
                                                                                      : 0;
  };
  if (first.subject != second.subject || side(first.operation) * side(second.operation) >= 0)
    return std::nullopt;
  const bool are_known = constant_value(*first.values[0]) && constant_value(*second.values[0]);
  const ColumnStatistics* known = are_known ? statistics_of(context, first.subject) : nullptr;
  if (known == nullptr || known->histogram.empty())
    return std::min(kBetweenShare, first_share * second_share);
  return at_least_a_row(context, first.subject, first_share + second_share - (1 - known->null_share));
}

double distinct_values(const Context& context, const sql::Expr& expr) {
  return std::max(1.0, key_space(context, expr).value_or(kUnknownDistinct));
}

std::optional<ValueRange> value_range(const Context& context, const sql::Expr& expr) {
  constexpr int kDeepest = 8;
  return range_within(context, expr, kDeepest);
}

double rows_of(const sql::GenerateSource& source) {
  constexpr double kUnknownCount = 1000;
  return source.element ? kUnknownListLength : count_estimate(source.count, kUnknownCount);
}

double count_estimate(const sql::Expr& count, double otherwise) {
  return std::max(0.0, constant_count(count).value_or(otherwise));
}

}  // namespace tidepool::planner
