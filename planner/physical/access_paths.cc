// Matches a table's conditions to its id and its indexes.
#include "planner/physical/access_paths.h"

#include <algorithm>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/physical/boxes.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

// A partial index's filter usually keeps few rows, but the query's own conjuncts already count that.
constexpr double kPartialIndexShare = 0.5;
// Vector loops take this many rows at a time.
constexpr int kVectorRows = 64;

// A box is taken to be a neighbourhood of a few runs of cells, which does not grow with the world.
constexpr double kBoxShare = 0.1;
constexpr double kBoxRows = 20;
constexpr double kBoxRuns = 3;

// Each key of a list that is not constant is compared with those before it, so a long one is only a filter.
bool can_probe(const Comparison& comparison) {
  const auto is_constant = [](const sql::Expr* value) { return listed_constant(*value) != nullptr; };
  return !comparison.values.empty() &&
         (comparison.values.size() <= kMostListedKeys || std::ranges::all_of(comparison.values, is_constant));
}

double key_count(const Comparison& comparison) {
  return comparison.values[0]->type.is_list() ? kUnknownListLength
                                              : static_cast<double>(comparison.values.size());
}

class PathFinder {
 public:
  PathFinder(const Context& context, sql::AliasId alias, const std::vector<const Condition*>& conditions)
      : context_(context),
        alias_(alias),
        table_(context.table_of(alias)),
        rows_(table_rows(context, alias)),
        conditions_(conditions) {}

  std::vector<AccessPath> find() const {
    std::vector<AccessPath> paths;
    paths.push_back(scan());
    add_lookup({Reference::Kind::handle, alias_}, paths);
    if (table_.id_column) add_lookup(column(*table_.id_column), paths);
    for (std::uint32_t index = 0; index < table_.indexes.size(); ++index) add_index(index, paths);
    for (std::uint32_t grid = 0; grid < table_.grids.size(); ++grid) add_box(grid, paths);
    return paths;
  }

  std::optional<AccessPath> find_id_list() const {
    const Match match =
        table_.id_column ? find_comparison(column(*table_.id_column), {Operation::in_list}) : Match();
    if (!match) return std::nullopt;
    AccessPath path{.kind = AccessPath::Kind::id_list, .keys = {match.comparison}, .residual = conditions_};
    std::erase(path.residual, match.condition);
    path.rows = passing_rows();
    const double ids = key_count(*match.comparison);
    const double compared = ids <= kMostListedKeys ? ids : 1;
    path.cost =
        ids * (lookup_cost(context_, alias_) + compared * cost::kCompute) + test_cost(ids, path.residual);
    return path;
  }

 private:
  struct Match {
    const Condition* condition = nullptr;
    const Comparison* comparison = nullptr;
    explicit operator bool() const { return condition != nullptr; }
  };

  Reference column(ColumnIndex index) const { return {Reference::Kind::column, alias_, index}; }

  Match find_comparison(const Reference& subject, std::initializer_list<Operation> operations) const {
    const Names own{.aliases = {alias_}};
    for (const Operation operation : operations) {
      for (const Condition* condition : conditions_) {
        for (const auto& [comparison, reads] : condition->readings) {
          if (comparison.subject == subject && comparison.operation == operation && !own.provide_any(reads) &&
              can_probe(comparison)) {
            return {condition, &comparison};
          }
        }
      }
    }
    return {};
  }

  AccessPath finish(AccessPath path, double start_cost, double fetched, double row_cost) const {
    path.cost = start_cost + fetched * row_cost + test_cost(fetched, path.residual);
    path.rows = passing_rows();
    if (table_.residency == Residency::disk) push_down(path, fetched);
    return path;
  }

  double passing_rows() const {
    double rows = rows_;
    for (const Condition* condition : conditions_) rows *= condition->selectivity;
    return rows;
  }

  bool runs_on_vectors(const Condition& condition) const {
    return condition.is_simple &&
           std::none_of(condition.reads.begin(), condition.reads.end(),
                        [&](const Reference& read) { return read.is_of_alias() && read.owner != alias_; });
  }

  // The leading simple tests run on vectors, and only the rows that pass them are visited.
  AccessPath scan() const {
    const double row_cost = table_.kind == TableKind::ephemeral ? cost::kChunkRow : cost::kRow;
    AccessPath path = finish({.residual = conditions_}, cost::kLoopStart, rows_, row_cost);
    const bool has_vectors = table_.kind == TableKind::ephemeral ? table_.layout == Layout::aligned
                                                                 : table_.kind == TableKind::persistent;
    if (!has_vectors || table_.residency == Residency::disk) return path;
    std::span<const Condition* const> rest = conditions_;
    double visited = rows_;
    path.cost = cost::kLoopStart;
    for (; !rest.empty() && runs_on_vectors(*rest.front()); rest = rest.subspan(1)) {
      visited *= rest.front()->selectivity;
      path.cost += std::max<double>(rows_, kVectorRows) * cost::kVectorTest;
    }
    // Each word of a bitmap that has only some rows ends its loop on a wrong guess.
    if (visited < rows_) path.cost += std::min(visited, rows_ / kVectorRows) * cost::kWrongBranch;
    path.cost += visited * row_cost + test_cost(visited, rest);
    return path;
  }

  void push_down(AccessPath& path, double passed) const {
    const Names own{.aliases = {alias_}};
    double fetched = passed;
    for (const Condition* condition : path.residual) {
      for (const auto& [comparison, reads] : condition->readings) {
        if (path.kind == AccessPath::Kind::lookup || comparison.subject.owner != alias_ ||
            own.provide_any(reads) || comparison.operation == Operation::in_list ||
            !comparison.values[0]->type.is_scalar()) {
          continue;
        }
        path.pushed.push_back(&comparison);
        if (&comparison != path.lower && &comparison != path.upper) fetched *= condition->selectivity;
      }
    }
    // Each row that an index finds takes a second search, in the table itself.
    const double passing = path.kind == AccessPath::Kind::index ? cost::kSqliteStart / 2 : cost::kSqliteRow;
    path.cost += cost::kSqliteStart + passed * passing + fetched * cost::kSqliteFetch;
  }

  void add_lookup(const Reference& subject, std::vector<AccessPath>& paths) const {
    const Match match = find_comparison(subject, {Operation::equal});
    if (!match) return;
    AccessPath path{.kind = AccessPath::Kind::lookup, .keys = {match.comparison}, .residual = conditions_};
    std::erase(path.residual, match.condition);
    paths.push_back(finish(std::move(path), 0, 1, cost::random_row(rows_)));
  }

  // A grid scans by itself when the box turns out to be large, so it never loses to a scan.
  void add_box(std::uint32_t grid, std::vector<AccessPath>& paths) const {
    std::optional<BoxAccess> box = find_box(context_, alias_, grid, conditions_);
    if (!box) return;
    AccessPath path{.kind = AccessPath::Kind::box,
                    .index = grid,
                    .box = std::make_shared<const BoxAccess>(*std::move(box)),
                    .residual = conditions_};
    const double fetched = std::min(rows_ * kBoxShare, kBoxRows);
    path = finish(std::move(path), kBoxRuns * cost::hash_probe(rows_), fetched, cost::random_row(rows_));
    path.rows = std::min(path.rows, fetched);
    path.cost = std::min(path.cost, paths.front().cost / 2);
    paths.push_back(std::move(path));
  }

  bool covers_the_rows(std::uint32_t index) const {
    for (const sql::IndexFilter& filter : context_.schema.index_filters) {
      if (filter.table != context_.symbols.aliases[alias_].table || filter.index != index) continue;
      std::vector<const sql::Expr*> conjuncts;
      conjuncts.reserve(conditions_.size());
      for (const Condition* condition : conditions_) conjuncts.push_back(condition->expr);
      return implies(conjuncts, alias_, filter.function.value);
    }
    return true;
  }

  void add_index(std::uint32_t position, std::vector<AccessPath>& paths) const {
    const IndexInfo& index = table_.indexes[position];
    if (!covers_the_rows(position)) return;
    AccessPath path{.kind = AccessPath::Kind::index, .index = position, .residual = conditions_};
    double fetched = index.filter.empty() ? rows_ : rows_ * kPartialIndexShare;
    double probes = 1;
    bool listed = false;
    for (const ColumnIndex key : index.columns) {
      const Match match = find_comparison(column(key), {Operation::equal, Operation::in_list});
      if (!match) break;
      path.keys.push_back(match.comparison);
      fetched *= match.condition->selectivity;
      // An index finds NaN by NaN, which `==` does not.
      if (!table_.columns[key].type.is_float()) std::erase(path.residual, match.condition);
      probes = key_count(*match.comparison);
      listed = match.comparison->operation == Operation::in_list;
      if (listed) break;
    }
    if (path.keys.size() < index.columns.size()) {
      if (!index.is_sorted()) return;
      if (!listed) fetched *= add_bounds(column(index.columns[path.keys.size()]), path);
    } else if (index.kind == IndexKind::unique) {
      fetched = std::min(fetched, probes);
    }
    const bool is_saved = table_.kind == TableKind::persistent;
    const double search = index.is_sorted() ? cost::tree_search(rows_)
                          : is_saved        ? cost::kIndexProbe
                                            : cost::hash_probe(rows_) + cost::kWrongBranch;
    paths.push_back(finish(std::move(path), probes * search, fetched,
                           cost::random_row(rows_) + (is_saved ? cost::kIndexRow : cost::kRow)));
  }

  // Returns the share of rows within the bounds. They stay among the residual tests, which drop the
  // nulls and NaNs at either end of the index.
  double add_bounds(const Reference& subject, AccessPath& path) const {
    const Match lower = find_comparison(subject, {Operation::greater, Operation::greater_equal});
    const Match upper = find_comparison(subject, {Operation::less, Operation::less_equal});
    path.lower = lower.comparison;
    path.upper = upper.comparison;
    return (lower ? lower.condition->selectivity : 1) * (upper ? upper.condition->selectivity : 1);
  }

  const Context& context_;
  sql::AliasId alias_;
  const TableInfo& table_;
  double rows_;
  const std::vector<const Condition*>& conditions_;
};

std::optional<RangeBound> bound_of(const Comparison* comparison) {
  if (comparison == nullptr) return std::nullopt;
  return RangeBound{*comparison->values[0], comparison->operation == Operation::less_equal ||
                                                comparison->operation == Operation::greater_equal};
}

}  // namespace

Condition analyse(const Context& context, const sql::Expr& conjunct) {
  Condition condition{&conjunct, context.definitions.reads(conjunct), selectivity(context, conjunct),
                      is_simple_test(conjunct, context.definitions), cost::kCompute};
  for_each_node(conjunct, [&](const sql::Expr& node) {
    const bool searches =
        is_operation(node, Operation::member_of) || node.operands.size() > kMostListedKeys + 1;
    if (searches || std::holds_alternative<sql::Subquery>(node.node)) condition.cost += cost::kIndexProbe;
    if (!node.operands.empty() && node.operands[0].type.is_text() && !node.type.is_text())
      condition.cost += cost::kTextTest;
  });
  for (Comparison& comparison : comparisons_in(conjunct, context.definitions)) {
    References reads;
    for (const sql::Expr* value : comparison.values) context.definitions.collect(*value, reads);
    condition.readings.push_back({std::move(comparison), std::move(reads)});
  }
  return condition;
}

void pair_bounds(const Context& context, const Condition& earlier, Condition& later) {
  if (earlier.readings.size() != 1 || later.readings.size() != 1) return;
  const Comparison& first = earlier.readings[0].comparison;
  const Comparison& second = later.readings[0].comparison;
  const auto side = [](Operation operation) {
    return operation == Operation::less || operation == Operation::less_equal         ? 1
           : operation == Operation::greater || operation == Operation::greater_equal ? -1
                                                                                      : 0;
  };
  if (first.subject != second.subject || side(first.operation) * side(second.operation) >= 0) return;
  const bool are_known = constant_value(*first.values[0]) && constant_value(*second.values[0]);
  const double both = share_between(context, first.subject, earlier.selectivity,
                                    selectivity(context, *later.expr), are_known);
  later.selectivity = std::min(1.0, both / earlier.selectivity);
}

double test_cost(double rows, std::span<const Condition* const> conditions) {
  double total = 0;
  for (const Condition* condition : conditions) {
    total += rows * (condition->cost + cost::branch(condition->selectivity));
    rows *= condition->selectivity;
  }
  return total;
}

Conditions::Conditions(const Context& context, const std::vector<sql::Expr>& conjuncts) {
  for (const sql::Expr& conjunct : conjuncts) {
    Condition condition = analyse(context, conjunct);
    for (const Condition& earlier : items_) pair_bounds(context, earlier, condition);
    items_.push_back(std::move(condition));
  }
}

std::vector<const Condition*> Conditions::all() const {
  std::vector<const Condition*> pointers;
  pointers.reserve(items_.size());
  for (const Condition& condition : items_) pointers.push_back(&condition);
  return pointers;
}

std::vector<AccessPath> access_paths(const Context& context, sql::AliasId alias,
                                     const std::vector<const Condition*>& conditions) {
  return PathFinder(context, alias, conditions).find();
}

std::optional<AccessPath> id_list_path(const Context& context, sql::AliasId alias,
                                       const std::vector<const Condition*>& conditions) {
  return PathFinder(context, alias, conditions).find_id_list();
}

double lookup_cost(const Context& context, sql::AliasId alias) {
  return context.table_of(alias).residency == Residency::disk ? cost::kSqliteStart + cost::kSqliteFetch
                                                              : cost::random_row(table_rows(context, alias));
}

double row_by_row_cost(const Context& context, sql::AliasId alias, const AccessPath& scan) {
  const double rows = table_rows(context, alias);
  return cost::kLoopStart + rows * (cost::kRow + cost::kLookup) + test_cost(rows, scan.residual);
}

bool is_allowed(const AccessPath& path, const Rules& rules) {
  switch (path.kind) {
    case AccessPath::Kind::scan: return true;
    case AccessPath::Kind::id_list: return rules.allow(Rule::listed_lookup);
    case AccessPath::Kind::lookup: return rules.allow(Rule::direct_lookup);
    case AccessPath::Kind::box:
    case AccessPath::Kind::index: return rules.allow(Rule::index_probe);
  }
  return false;
}

bool gives_order(const Context& context, sql::AliasId alias, const AccessPath& path,
                 const std::vector<const sql::Expr*>& keys) {
  const TableInfo& table = context.table_of(alias);
  if (path.kind == AccessPath::Kind::scan && table.id_column && !keys.empty()) {
    return subject_of(*keys[0], context.definitions) ==
           Reference{Reference::Kind::column, alias, *table.id_column};
  }
  if (path.kind != AccessPath::Kind::index) return false;
  const IndexInfo& index = table.indexes[path.index];
  if (!index.is_sorted() || (!path.keys.empty() && path.keys.back()->operation == Operation::in_list)) {
    return false;
  }
  const auto fixed_end = index.columns.begin() + std::ssize(path.keys);
  auto next = fixed_end;
  for (const sql::Expr* key : keys) {
    const std::optional<Reference> subject = subject_of(*key, context.definitions);
    if (!subject || subject->owner != alias || subject->kind != Reference::Kind::column) return false;
    if (next != index.columns.end() && subject->column == *next) {
      ++next;
    } else if (subject->column == table.id_column) {
      break;
    } else if (std::find(index.columns.begin(), fixed_end, subject->column) == fixed_end) {
      return false;
    }
  }
  return next == index.columns.end();
}

Plan plan_access(sql::AliasId alias, const AccessPath& path) {
  std::vector<PushedTest> pushed;
  pushed.reserve(path.pushed.size());
  for (const Comparison* test : path.pushed)
    pushed.push_back({test->subject.column, test->operation, *test->values[0]});
  Plan plan{.node = Scan{alias, pushed}, .rows = path.rows, .cost = path.cost};
  if (path.kind == AccessPath::Kind::lookup) plan.node = DirectLookup{alias, *path.keys[0]->values[0]};
  if (path.kind == AccessPath::Kind::box) plan.node = *path.box;
  if (path.kind == AccessPath::Kind::id_list) {
    auto& lookup = plan.node.emplace<ListedLookup>(ListedLookup{alias});
    for (const sql::Expr* id : path.keys[0]->values) lookup.ids.push_back(*id);
  }
  if (path.kind == AccessPath::Kind::index) {
    IndexAccess access{.alias = alias,
                       .index = path.index,
                       .lower = bound_of(path.lower),
                       .upper = bound_of(path.upper),
                       .pushed = pushed};
    for (const Comparison* key : path.keys) {
      std::vector<sql::Expr>& values = key->operation == Operation::in_list ? access.any_of : access.equal;
      for (const sql::Expr* value : key->values) values.push_back(*value);
    }
    plan.node = std::move(access);
  }
  for (const Condition* condition : path.residual) plan.filters.push_back(*condition->expr);
  return plan;
}

std::string_view operator_name(const TableInfo& table, const AccessPath& path) {
  if (table.residency == Residency::disk)
    return path.kind == AccessPath::Kind::scan ? "SqliteScan" : "SqliteProbe";
  if (path.kind == AccessPath::Kind::lookup || path.kind == AccessPath::Kind::id_list) return "DirectLookup";
  if (path.kind == AccessPath::Kind::box) return "IndexRange";
  if (path.kind == AccessPath::Kind::scan)
    return table.kind == TableKind::ephemeral ? "ChunkScan" : "TableScan";
  return path.keys.size() == table.indexes[path.index].columns.size() ? "IndexProbe" : "IndexRange";
}

}  // namespace tidepool::planner
