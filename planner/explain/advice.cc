// The candidates are indexes on the columns that a plan compares or sorts by, and holding a table in memory.
#include "planner/explain/advice.h"

#include <algorithm>
#include <map>
#include <set>

#include "planner/logical/predicates.h"
#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

constexpr std::size_t kMostAdvice = 3;
constexpr std::size_t kMostCandidates = 48;
// A change is worth making if it divides the cost by this, and saves this much.
constexpr double kWorthwhileRatio = 1.5;
constexpr double kWorthwhileSaving = 500;

struct KeyColumns {
  std::set<ColumnIndex> equal;
  std::set<ColumnIndex> ordered;
};

class KeyFinder {
 public:
  explicit KeyFinder(const RoutinePlan& plans) : definitions_(plans.definitions) {
    for (const auto& [pipeline, plan] : plans.pipelines) visit(plan);
  }

  const std::map<sql::AliasId, KeyColumns>& keys() const { return keys_; }

 private:
  void note(const std::optional<Reference>& subject, bool is_equality) {
    if (!subject || subject->kind != Reference::Kind::column || subject->column == kRowPosition) return;
    (is_equality ? keys_[subject->owner].equal : keys_[subject->owner].ordered).insert(subject->column);
  }
  void note_keys(const std::vector<sql::Expr>& keys) {
    for (const sql::Expr& key : keys) note(subject_of(key, definitions_), true);
  }
  void note_order(const Ordering& order) {
    if (!order.keys.empty()) note(subject_of(order.keys[0].value, definitions_), false);
  }

  void visit(const Plan& plan) {
    for (const sql::Expr& filter : plan.filters) {
      for (const Comparison& test : comparisons_in(filter, definitions_))
        note(test.subject,
             test.operation == sql::Operation::equal || test.operation == sql::Operation::in_list);
    }
    match(
        plan.node, [&](const HashJoin& node) { note_keys(node.probe_keys), note_keys(node.build_keys); },
        [&](const HashedLookup& node) { note_keys(node.build_keys); },
        [&](const BitmapJoin& node) { note_keys({node.key}); },
        [&](const DirectLookup& node) { note_keys({node.key}); },
        [&](const SortStep& node) { note_order(node.order); },
        [&](const GroupSliceStep& node) {
          for (const sql::Definition& key : node.keys) note_keys({key.value});
          note_order(node.order);
        },
        [](const auto&) {});
    for (const Plan& child : plan.children) visit(child);
  }

  const Definitions& definitions_;
  std::map<sql::AliasId, KeyColumns> keys_;
};

// With no columns, the table moves into memory.
struct Change {
  TableIndex table = 0;
  IndexKind kind = IndexKind::lookup;
  std::vector<ColumnIndex> columns = {};
};

bool can_index(const TableInfo& table, const Change& change) {
  return std::all_of(change.columns.begin(), change.columns.end(), [&](ColumnIndex column) {
    const Type& type = table.columns[column].type;
    if (column == table.id_column || !type.is_scalar()) return false;
    if (table.kind != TableKind::ephemeral)
      return table.kind == TableKind::persistent && table.backing != Backing::view;
    const auto holds_it = [&](const std::vector<ColumnIndex>& group) {
      return std::count(group.begin(), group.end(), column) != 0;
    };
    return change.kind == IndexKind::lookup && change.columns.size() == 1 &&
           table.layout != Layout::external && !type.nullable &&
           (type.is_integer() || type.kind == TypeKind::enumeration || type.kind == TypeKind::handle) &&
           std::none_of(table.groups.begin(), table.groups.end(), holds_it);
  });
}

// The simplest come first, and win a tie.
std::vector<Change> candidate_changes(const Catalog& catalog, const sql::Symbols& symbols,
                                      const RoutinePlan& plans) {
  std::vector<Change> changes;
  const KeyFinder finder(plans);
  for (const auto& [alias, keys] : finder.keys()) {
    const TableIndex table = symbols.aliases[alias].table;
    for (const ColumnIndex column : keys.equal) changes.push_back({table, IndexKind::lookup, {column}});
    for (const ColumnIndex column : keys.ordered) changes.push_back({table, IndexKind::sorted_set, {column}});
    std::vector<ColumnIndex> equal(keys.equal.begin(), keys.equal.end());
    std::erase(equal, catalog.tables[table].id_column);
    if (equal.size() > 1) changes.push_back({table, IndexKind::lookup, equal});
    for (const ColumnIndex column : keys.ordered) {
      if (equal.empty() || keys.equal.contains(column)) continue;
      changes.push_back({table, IndexKind::grouped_sorted, equal});
      changes.back().columns.push_back(column);
    }
  }
  std::erase_if(changes,
                [&](const Change& change) { return !can_index(catalog.tables[change.table], change); });
  changes.resize(std::min(changes.size(), kMostCandidates));
  for (const sql::Alias& alias : symbols.aliases) {
    if (catalog.tables[alias.table].residency == Residency::disk) changes.push_back({alias.table});
  }
  return changes;
}

void make_change(const Change& change, TableInfo& table) {
  if (change.columns.empty()) {
    table.residency = Residency::memory;
  } else {
    table.indexes.push_back({.kind = change.kind, .columns = change.columns});
  }
}

Advice advice_for(const Catalog& catalog, const Change& change) {
  const TableInfo& table = catalog.tables[change.table];
  if (change.columns.empty())
    return {table.name, "set", "residency: memory", "all of its rows are then loaded at open"};
  const bool has_range = change.kind == IndexKind::grouped_sorted;
  const std::string fields = join_first(change.columns.size() - (has_range ? 1 : 0), ", ",
                                        [&](std::size_t i) { return table.columns[change.columns[i]].name; });
  const std::string kind = has_range ? "grouped_sorted, range: " + table.columns[change.columns.back()].name
                           : change.kind == IndexKind::lookup ? "lookup"
                                                              : "sorted_set";
  std::string writers;
  for (const SystemInfo& system : catalog.systems) {
    if (std::count(system.access.begin(), system.access.end(),
                   Access{change.table, change.columns[0], AccessMode::write}) != 0)
      writers += detail::concat(writers.empty() ? "stores to it are then slower, in " : ", ", system.name);
  }
  return {table.name, "add", detail::concat("@@index(fields: [", fields, "], kind: ", kind, ")"), writers};
}

}  // namespace

std::vector<Advice> advise(const Environment& environment, const sql::Symbols& symbols,
                           const std::function<RoutinePlan(const Environment&)>& plan) {
  sql::Schema schema{.catalog = environment.schema.catalog,
                     .index_filters = environment.schema.index_filters};
  Environment supposed{schema, environment.statistics, environment.rules, environment.evaluate};
  supposed.rules.disable(Rule::choose_at_call);
  std::vector<Advice> advice;
  while (advice.size() < kMostAdvice) {
    const RoutinePlan current = plan(supposed);
    double least = std::min(current.cost / kWorthwhileRatio, current.cost - kWorthwhileSaving);
    std::optional<Change> best;
    for (const Change& change : candidate_changes(schema.catalog, symbols, current)) {
      TableInfo& table = schema.catalog.tables[change.table];
      const TableInfo original = table;
      make_change(change, table);
      const double cost = plan(supposed).cost;
      table = original;
      if (cost >= least) continue;
      least = cost;
      best = change;
    }
    if (!best) break;
    advice.push_back(advice_for(schema.catalog, *best));
    advice.back().cost_before = current.cost;
    advice.back().cost_after = least;
    make_change(*best, schema.catalog.tables[best->table]);
  }
  return advice;
}

}  // namespace tidepool::planner
