// The ways to reach the rows of one table, each with its cost.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "planner/context.h"
#include "planner/logical/predicates.h"
#include "planner/physical/physical.h"

namespace tidepool::planner {

/// A conjunct with what the planner asks of it again and again. It points into the logical plan.
struct Condition {
  const sql::Expr* expr = nullptr;
  References reads;
  double selectivity = 1;
  /// Whether it can be tested on vectors, and otherwise the cost of one test.
  bool is_simple = false;
  double cost = 0;
  struct Reading {
    Comparison comparison;
    /// What its values read.
    References reads;
  };
  std::vector<Reading> readings;
  /// For an `in` of a pipeline: the value of its reading.
  std::shared_ptr<const sql::Expr> keys = {};
  /// For an `||`: the conjuncts of each arm.
  std::vector<std::vector<Condition>> arms = {};
};

Condition analyse(const Context& context, const sql::Expr& conjunct);

/// Where `later` closes a range that `earlier` opens, makes their selectivities multiply to the range's
/// share.
void pair_bounds(const Context& context, const Condition& earlier, Condition& later);

/// The cost of testing `rows` rows by each condition in turn, with a branch for each.
double test_cost(double rows, std::span<const Condition* const> conditions);

/// The analysis of each of some conjuncts.
class Conditions {
 public:
  Conditions(const Context& context, const std::vector<sql::Expr>& conjuncts);
  std::vector<const Condition*> all() const;

 private:
  std::vector<Condition> items_;
};

struct AccessPath {
  enum class Kind : std::uint8_t { scan, lookup, box, index, id_list, id_range, any_arm };
  Kind kind = Kind::scan;
  std::uint32_t index = 0;
  /// The lookup's key, or the comparisons on the index's leading columns. Only the last may be a list.
  std::vector<const Comparison*> keys;
  const Comparison* lower = nullptr;
  const Comparison* upper = nullptr;
  /// For a grid, whose position `index` is.
  std::shared_ptr<const BoxAccess> box;
  /// For `any_arm`: an `||`, and a path for each of its arms.
  const Condition* united = nullptr;
  std::vector<AccessPath> arms;
  /// Whether it can find at most one row.
  bool is_unique = false;
  /// The conditions that still need a test.
  std::vector<const Condition*> residual;
  /// Those of them that SQLite can apply first, for a table on disk.
  std::vector<const Comparison*> pushed;
  /// For one run: the rows that pass every condition, and the cost of finding them.
  double rows = 0;
  double cost = 0;
  /// The rows that it reaches, ahead of the residual tests.
  double fetched = 0;
};

/// The scan first, then each lookup and index that fits. Everything that `conditions` read, apart from
/// `alias`, must be known before the path runs. A sorted index is offered even with no key, for its order.
std::vector<AccessPath> access_paths(const Context& context, sql::AliasId alias,
                                     const std::vector<const Condition*>& conditions);

/// Those of them that the rules allow, and the paths that only a query takes: lookups of a list or a range of
/// ids, and a union of probes.
std::vector<AccessPath> query_paths(const Context& context, sql::AliasId alias,
                                    const std::vector<const Condition*>& conditions);

/// Whether `path` goes to its rows by some key, and whether it has one from `condition`.
bool has_key(const AccessPath& path);
bool is_keyed_by(const AccessPath& path, const Condition& condition);

/// The cost of finding one row by its id.
double lookup_cost(const Context& context, sql::AliasId alias);

/// The cost of a scan of a table in memory that cannot use vectors, as one from the highest id down cannot.
double row_by_row_cost(const Context& context, sql::AliasId alias, const AccessPath& scan);

/// Whether the rules allow a query to use `path` for its keys.
bool is_allowed(const AccessPath& path, const Rules& rules);

/// Whether `path` gives rows in the order of `keys`, all taken in one direction, with ties in id order.
bool gives_order(const Context& context, sql::AliasId alias, const AccessPath& path,
                 const std::vector<const sql::Expr*>& keys);

/// The same for `key` alone, with ties in any order.
bool leads_with(const Context& context, sql::AliasId alias, const AccessPath& path, const sql::Expr& key);

Plan plan_access(sql::AliasId alias, const AccessPath& path);

/// The operator's name in a plan, such as "IndexProbe".
std::string_view operator_name(const TableInfo& table, const AccessPath& path);

}  // namespace tidepool::planner
