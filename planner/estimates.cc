// Estimates from row counts and from what the schema declares: ids, relations, unique keys and enums.
#include "planner/estimates.h"

#include <algorithm>

#include "planner/predicates.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

constexpr double kUnknownRows = 1000;
constexpr double kUnknownDistinct = 100;
constexpr double kRangeShare = 1.0 / 3;
constexpr double kNullShare = 0.1;
constexpr double kUnknownShare = 0.5;

double largest_table(const Context& context, DomainIndex domain) {
  double rows = 1;
  for (const TableIndex table : context.schema.catalog.domains[domain].tables) {
    rows = std::max(rows, context.statistics.rows[table]);
  }
  return rows;
}

// The number of values that the column ranges over, where the schema tells.
std::optional<double> key_space(const Context& context, const sql::Expr& expr) {
  if (expr.type.kind == TypeKind::boolean) return 2;
  if (expr.type.kind == TypeKind::handle) return largest_table(context, expr.type.target);
  if (expr.type.kind == TypeKind::enumeration) {
    return static_cast<double>(context.schema.catalog.enums[expr.type.target].members.size());
  }
  const std::optional<Reference> subject = subject_of(expr, context.definitions);
  if (!subject) return std::nullopt;
  const TableInfo& table = context.table_of(subject->owner);
  if (subject->column == table.id_column || subject->column == kRowPosition) {
    return table_rows(context, subject->owner);
  }
  for (const IndexInfo& index : table.indexes) {
    if (index.columns != std::vector{subject->column}) continue;
    if (index.kind == IndexKind::unique) return table_rows(context, subject->owner);
    if (index.kind == IndexKind::bucketed) return index.buckets;
  }
  if (const std::optional<TableIndex> parent = table.columns[subject->column].references) {
    return context.statistics.rows[*parent];
  }
  return std::nullopt;
}

double equality_share(const Context& context, const sql::Expr& a, const sql::Expr& b) {
  const double known = std::max(key_space(context, a).value_or(0), key_space(context, b).value_or(0));
  return 1 / (known >= 1 ? known : kUnknownDistinct);
}

}  // namespace

Statistics Statistics::from_hints(const Catalog& catalog) {
  Statistics statistics;
  for (const TableInfo& table : catalog.tables) {
    const std::uint64_t hint = table.capacity != 0 ? table.capacity : table.max_capacity;
    const double rows = hint != 0 ? static_cast<double>(hint) : kUnknownRows;
    statistics.rows.push_back(table.kind == TableKind::singleton ? 1 : rows);
  }
  return statistics;
}

double table_rows(const Context& context, sql::AliasId alias) {
  return std::max(1.0, context.statistics.rows[context.symbols.aliases[alias].table]);
}

double selectivity(const Context& context, const sql::Expr& predicate) {
  const std::vector<sql::Expr>& operands = predicate.operands;
  const auto share = [&](std::size_t operand) { return selectivity(context, operands[operand]); };
  if (std::holds_alternative<sql::Let>(predicate.node)) return share(1);
  const auto* operation = std::get_if<Operation>(&predicate.node);
  if (operation == nullptr) return kUnknownShare;
  switch (*operation) {
    case Operation::logical_and: return share(0) * share(1);
    case Operation::logical_or: return 1 - (1 - share(0)) * (1 - share(1));
    case Operation::logical_not: return 1 - share(0);
    case Operation::equal: return equality_share(context, operands[0], operands[1]);
    case Operation::not_equal: return 1 - equality_share(context, operands[0], operands[1]) * 0.99;
    case Operation::in_list: {
      const auto keys = static_cast<double>(operands.size() - 1);
      return std::min(1.0, keys * equality_share(context, operands[0], operands.back()));
    }
    case Operation::less:
    case Operation::less_equal:
    case Operation::greater:
    case Operation::greater_equal: return kRangeShare;
    case Operation::is_null:
    case Operation::like: return kNullShare;
    default: return kUnknownShare;
  }
}

double distinct_values(const Context& context, const sql::Expr& expr) {
  return std::max(1.0, key_space(context, expr).value_or(kUnknownDistinct));
}

double count_estimate(const sql::Expr& count, double otherwise) {
  return std::max(0.0, constant_count(count).value_or(otherwise));
}

}  // namespace tidepool::planner
