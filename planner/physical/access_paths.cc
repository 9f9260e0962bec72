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
// A key that reaches at most this share of the rows is taken before a scan that saves at most this much.
constexpr double kNarrowShare = 1.0 / 32;
constexpr double kNarrowAllowance = 400;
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

double key_count(const Context& context, const Comparison& comparison) {
  const sql::Expr& first = *comparison.values[0];
  if (!first.type.is_list()) return static_cast<double>(comparison.values.size());
  const SubqueryEstimate* rows = is_key_pipeline(first) ? context.estimate_of(first) : nullptr;
  return rows != nullptr ? rows->rows : kUnknownListLength;
}

// A pipeline of keys runs each time that its path does.
double listing_cost(const Context& context, const Comparison& comparison) {
  const sql::Expr& first = *comparison.values[0];
  const SubqueryEstimate* rows = is_key_pipeline(first) ? context.estimate_of(first) : nullptr;
  return rows != nullptr ? rows->costs.once + rows->rows * cost::kHashInsert : 0;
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
    const double ids = key_count(context_, *match.comparison);
    path.fetched = ids;
    const double compared = ids <= kMostListedKeys ? ids : 1;
    path.cost = listing_cost(context_, *match.comparison) +
                ids * (lookup_cost(context_, alias_) + compared * cost::kCompute) +
                test_cost(ids, path.residual);
    return path;
  }

  std::optional<AccessPath> find_id_range() const {
    if (!table_.id_column || table_.residency == Residency::disk) return std::nullopt;
    AccessPath path{.kind = AccessPath::Kind::id_range, .residual = conditions_};
    const double ids = rows_ * add_bounds(column(*table_.id_column), path);
    const auto fits_long = [](const Comparison* bound) {
      return bound == nullptr || bound->values[0]->type.kind != TypeKind::uint64;
    };
    // An entity's id is at least 1, but a persistent row may have any.
    if (path.lower == nullptr && table_.kind == TableKind::persistent) return std::nullopt;
    if (path.upper == nullptr || !fits_long(path.lower) || !fits_long(path.upper)) return std::nullopt;
    return finish(std::move(path), cost::kHashInsert, ids, 2 * (cost::kRow + cost::kLookup));
  }

  std::optional<AccessPath> find_union(const Condition& either) const {
    if (!table_.id_column) return std::nullopt;
    AccessPath path{.kind = AccessPath::Kind::any_arm, .united = &either};
    double found = 0;
    for (const std::vector<Condition>& arm : either.arms) {
      std::vector<const Condition*> tests;
      tests.reserve(arm.size());
      for (const Condition& test : arm) tests.push_back(&test);
      std::vector<AccessPath> paths = query_paths(context_, alias_, tests);
      std::erase_if(paths, std::not_fn(has_key));
      if (paths.empty()) return std::nullopt;
      path.arms.push_back(*std::ranges::min_element(paths, {}, &AccessPath::cost));
      found += path.arms.back().rows;
      path.cost += path.arms.back().cost;
    }
    std::ranges::remove_copy(conditions_, std::back_inserter(path.residual), &either);
    path.rows = passing_rows();
    path.fetched = found;
    path.cost +=
        cost::sort(found + 1) + found * lookup_cost(context_, alias_) + test_cost(found, path.residual);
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
    path.fetched = fetched;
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
    path.is_unique = true;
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
      probes = key_count(context_, *match.comparison);
      listed = match.comparison->operation == Operation::in_list;
      if (listed) break;
    }
    if (path.keys.size() < index.columns.size()) {
      if (!index.is_sorted()) return;
      if (!listed) fetched *= add_bounds(column(index.columns[path.keys.size()]), path);
    } else if (index.kind == IndexKind::unique) {
      fetched = std::min(fetched, probes);
      path.is_unique = !listed;
    }
    const bool is_saved = table_.kind == TableKind::persistent;
    const double search = index.is_sorted() ? cost::tree_search(rows_)
                          : is_saved        ? cost::kIndexProbe
                                            : cost::hash_probe(rows_) + cost::kWrongBranch;
    const double listing = listed ? listing_cost(context_, *path.keys.back()) : 0;
    paths.push_back(finish(std::move(path), listing + probes * search, fetched,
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

// `column in (pipeline)` is a list of keys, if the pipeline reads no row around it.
void add_pipeline_reading(const Context& context, Condition& condition) {
  const sql::Expr& test = *condition.expr;
  const SubqueryEstimate* rows = context.estimate_of(test);
  if (rows == nullptr || rows->is_correlated || test.operands.empty() ||
      !context.rules.allow(Rule::semi_join))
    return;
  const std::optional<Reference> subject = subject_of(test.operands[0], context.definitions);
  if (!subject || !test.operands[0].type.is_scalar()) return;
  const auto& pipeline = std::get<sql::Subquery>(test.node).pipeline;
  condition.keys =
      std::make_shared<const sql::Expr>(sql::Expr{sql::Subquery{sql::Subquery::Kind::keys, pipeline},
                                                  Type::list_of(pipeline->outputs[0].value.type),
                                                  {},
                                                  test.span});
  condition.readings.push_back({{*subject, Operation::in_list, {condition.keys.get()}}, {}});
}

void add_condition(const Context& context, const sql::Expr& conjunct, std::vector<Condition>& conditions) {
  Condition condition = analyse(context, conjunct);
  for (const Condition& earlier : conditions) pair_bounds(context, earlier, condition);
  conditions.push_back(std::move(condition));
}

sql::Expr as_long(const Comparison* bound, std::int64_t otherwise) {
  if (bound == nullptr) return {sql::Literal{otherwise}, {TypeKind::int64}};
  const sql::Expr& value = *bound->values[0];
  if (value.type.kind == TypeKind::int64) return value;
  return {sql::Cast{}, {TypeKind::int64, value.type.nullable}, {value}, value.span};
}

}  // namespace

Condition analyse(const Context& context, const sql::Expr& conjunct) {
  Condition condition{&conjunct, context.definitions.reads(conjunct), selectivity(context, conjunct),
                      is_simple_test(conjunct, context.definitions), cost::kCompute};
  for_each_node(conjunct, [&](const sql::Expr& node) {
    const bool searches =
        is_operation(node, Operation::member_of) || node.operands.size() > kMostListedKeys + 1;
    if (const SubqueryEstimate* inner = context.estimate_of(node)) {
      condition.cost += inner->costs.each;
    } else if (searches || std::holds_alternative<sql::Subquery>(node.node)) {
      condition.cost += cost::kIndexProbe;
    }
    if (!node.operands.empty() && node.operands[0].type.is_text() && !node.type.is_text())
      condition.cost += cost::kTextTest;
  });
  for (Comparison& comparison : comparisons_in(conjunct, context.definitions)) {
    References reads;
    for (const sql::Expr* value : comparison.values) context.definitions.collect(*value, reads);
    condition.readings.push_back({std::move(comparison), std::move(reads)});
  }
  add_pipeline_reading(context, condition);
  std::vector<const sql::Expr*> arms;
  if (context.subqueries != nullptr && context.rules.allow(Rule::probe_union))
    split(conjunct, Operation::logical_or, arms);
  for (std::size_t i = 0; arms.size() > 1 && arms.size() <= kMostListedKeys && i < arms.size(); ++i) {
    std::vector<const sql::Expr*> conjuncts;
    split(*arms[i], Operation::logical_and, conjuncts);
    std::vector<Condition>& arm = condition.arms.emplace_back();
    for (const sql::Expr* part : conjuncts) add_condition(context, *part, arm);
  }
  return condition;
}

void pair_bounds(const Context& context, const Condition& earlier, Condition& later) {
  if (earlier.readings.size() != 1 || later.readings.size() != 1 ||
      earlier.readings[0].comparison.subject != later.readings[0].comparison.subject)
    return;
  const std::optional<double> both =
      share_between(context, earlier.readings[0].comparison, earlier.selectivity,
                    later.readings[0].comparison, selectivity(context, *later.expr));
  if (both) later.selectivity = std::min(1.0, *both / earlier.selectivity);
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
  for (const sql::Expr& conjunct : conjuncts) add_condition(context, conjunct, items_);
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

std::vector<AccessPath> query_paths(const Context& context, sql::AliasId alias,
                                    const std::vector<const Condition*>& conditions) {
  const PathFinder finder(context, alias, conditions);
  std::vector<AccessPath> paths = finder.find();
  const auto add = [&](std::optional<AccessPath> path) {
    if (path) paths.push_back(*std::move(path));
  };
  add(finder.find_id_list());
  add(finder.find_id_range());
  for (const Condition* condition : conditions) {
    if (!condition->arms.empty()) add(finder.find_union(*condition));
  }
  std::erase_if(paths, [&](const AccessPath& path) { return !is_allowed(path, context.rules); });
  // The scan would lose by far once the table has grown.
  for (const AccessPath& path : paths) {
    if (has_key(path) && path.fetched <= kNarrowShare * table_rows(context, alias) &&
        path.cost <= paths[0].cost + kNarrowAllowance)
      paths[0].cost = std::max(paths[0].cost, 1.01 * path.cost);
  }
  return paths;
}

bool has_key(const AccessPath& path) {
  return path.kind == AccessPath::Kind::box || !path.keys.empty() || path.lower != nullptr ||
         path.upper != nullptr || path.united != nullptr;
}

bool is_keyed_by(const AccessPath& path, const Condition& condition) {
  return path.united == &condition ||
         std::ranges::any_of(condition.readings, [&](const Condition::Reading& reading) {
           const Comparison* own = &reading.comparison;
           return own == path.lower || own == path.upper || std::ranges::count(path.keys, own) != 0;
         });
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
    case AccessPath::Kind::any_arm: return rules.allow(Rule::probe_union);
    case AccessPath::Kind::id_range:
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

bool leads_with(const Context& context, sql::AliasId alias, const AccessPath& path, const sql::Expr& key) {
  if (path.kind != AccessPath::Kind::index) return gives_order(context, alias, path, {&key});
  const IndexInfo& index = context.table_of(alias).indexes[path.index];
  return index.is_sorted() && path.keys.size() < index.columns.size() &&
         (path.keys.empty() || path.keys.back()->operation != Operation::in_list) &&
         subject_of(key, context.definitions) ==
             Reference{Reference::Kind::column, alias, index.columns[path.keys.size()]};
}

Plan plan_access(sql::AliasId alias, const AccessPath& path) {
  std::vector<PushedTest> pushed;
  pushed.reserve(path.pushed.size());
  for (const Comparison* test : path.pushed)
    pushed.push_back({test->subject.column, test->operation, *test->values[0]});
  Plan plan{.node = Scan{alias, pushed}, .rows = path.rows, .cost = path.cost};
  if (path.kind == AccessPath::Kind::lookup) plan.node = DirectLookup{alias, *path.keys[0]->values[0]};
  if (path.kind == AccessPath::Kind::box) plan.node = *path.box;
  if (path.kind == AccessPath::Kind::id_range)
    plan.node = IdRange{alias, as_long(path.lower, 1), as_long(path.upper, 0)};
  if (path.kind == AccessPath::Kind::any_arm) plan.node = ProbeUnion{alias};
  for (const AccessPath& arm : path.arms) plan.children.push_back(plan_access(alias, arm));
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
  if (path.kind == AccessPath::Kind::any_arm) return "ProbeUnion";
  if (path.kind == AccessPath::Kind::id_range) return "DirectLookup";
  if (table.residency == Residency::disk)
    return path.kind == AccessPath::Kind::scan ? "SqliteScan" : "SqliteProbe";
  if (path.kind == AccessPath::Kind::lookup || path.kind == AccessPath::Kind::id_list) return "DirectLookup";
  if (path.kind == AccessPath::Kind::box) return "IndexRange";
  if (path.kind == AccessPath::Kind::scan)
    return table.kind == TableKind::ephemeral ? "ChunkScan" : "TableScan";
  return path.keys.size() == table.indexes[path.index].columns.size() ? "IndexProbe" : "IndexRange";
}

}  // namespace tidepool::planner
