// A distance is made of terms that are never negative, and rounding never makes a sum less than one of those.
// So a row's key bounds how far it is along each axis that has a term.
#include "planner/physical/nearest.h"

#include <algorithm>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"
#include "planner/physical/boxes.h"
#include "planner/physical/early_stops.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

// Writes out a key without its variables, or the structs that are made only to be taken apart.
class Inliner {
 public:
  explicit Inliner(const Definitions& definitions) : definitions_(definitions) {}

  bool is_too_large() const { return nodes_ > kMostNodes; }

  sql::Expr expand(const sql::Expr& written) {
    const sql::Expr& expr = definitions_.resolve(written);
    if (++nodes_ > kMostNodes) return {};
    if (const auto* let = std::get_if<sql::Let>(&expr.node)) {
      values_[let->variable] = &expr.operands[0];
      return expand(expr.operands[1]);
    }
    const auto* read = std::get_if<sql::VariableRead>(&expr.node);
    if (read != nullptr && values_.contains(read->variable)) return expand(*values_[read->variable]);
    sql::Expr copy{expr.node, expr.type, {}, expr.span};
    for (const sql::Expr& operand : expr.operands) copy.operands.push_back(expand(operand));
    const auto* field = std::get_if<sql::FieldRead>(&expr.node);
    const bool undoes = field != nullptr && std::holds_alternative<sql::Compose>(copy.operands[0].node);
    return undoes ? copy.operands[0].operands[field->field] : copy;
  }

 private:
  static constexpr std::size_t kMostNodes = 1000;

  const Definitions& definitions_;
  std::map<sql::VariableId, const sql::Expr*> values_;
  std::size_t nodes_ = 0;
};

class DistanceMatcher {
 public:
  DistanceMatcher(const Context& context, const Names& own, sql::AliasId alias, std::uint32_t grid)
      : context_(context), own_(own), grid_(context.table_of(alias).grids[grid]), access_{alias, grid} {
    access_.centre.resize(grid_.axes.size());
  }

  const NearbyAccess& access() const { return access_; }

  /// The power of `key` that bounds the distance along two axes or more.
  std::optional<double> match(const sql::Expr& key) {
    const bool fits = add_terms(key, 1) && std::ranges::count_if(access_.centre, [](const auto& place) {
                                             return place.has_value();
                                           }) >= 2;
    return fits ? power_ : std::nullopt;
  }

 private:
  // `power` of the whole key is at least `term`. False if the term may be negative.
  bool add_terms(const sql::Expr& written, double power) {
    const sql::Expr& term = without_widening(written);
    const std::vector<sql::Expr>& parts = term.operands;
    if (!term.type.is_float()) return false;
    if (is_operation(term, Operation::sqrt)) return add_terms(parts[0], 2 * power);
    if (is_operation(term, Operation::add))
      return std::ranges::all_of(parts, [&](const sql::Expr& part) { return add_terms(part, power); });
    const bool squares = is_operation(term, Operation::multiply) && is_same_expr(parts[0], parts[1]);
    if (!squares && !is_operation(term, Operation::abs)) return false;
    add_difference(without_widening(parts[0]), squares ? power / 2 : power);
    return true;
  }

  void add_difference(const sql::Expr& difference, double power) {
    if (!is_operation(difference, Operation::subtract) || !difference.type.is_float() ||
        power_.value_or(power) != power)
      return;
    for (std::size_t axis = 0; axis < grid_.axes.size(); ++axis) {
      const Reference column{Reference::Kind::column, access_.alias, grid_.axes[axis].column};
      for (const std::size_t side : {0, 1}) {
        const sql::Expr& centre = difference.operands[1 - side];
        if (!is_axis(context_, difference.operands[side], column, grid_.axes[axis].path) ||
            own_.provide_any(context_.definitions.reads(centre)))
          continue;
        access_.centre[axis] = centre;
        power_ = power;
      }
    }
  }

  const Context& context_;
  const Names& own_;
  const GridInfo& grid_;
  NearbyAccess access_;
  std::optional<double> power_;
};

// The rows that a search passes over would not get to fault.
bool any_can_fault(const Context& context, const Plan& plan) {
  bool faults = false;
  FaultFinder checked(context.definitions);
  for_each_expr(plan, [&](const sql::Expr& expr) {
    Inliner inliner(context.definitions);
    faults |= can_fault(inliner.expand(expr)) || inliner.is_too_large() ||
              (context.subqueries != nullptr && checked.in(expr));
  });
  return faults;
}

// The other tables of an aligned join are looked up for each row that the search finds.
Plan search_instead(const Context& context, NearbyAccess access, const Plan& scans, double rows) {
  const sql::AliasId alias = access.alias;
  const TableInfo& table = context.table_of(alias);
  const double share = std::min(1.0, rows / std::max(scans.rows, 1e-9));
  Plan plan{.rows = rows, .cost = rows * cost::kIndexRow + cost::kIndexProbe};
  std::vector<Plan> lookups;
  for (const Plan& scan : scans.children) {
    const sql::AliasId other = std::get<Scan>(scan.node).alias;
    if (other == alias) {
      plan.filters = scan.filters;
      continue;
    }
    if (!access.partner || table_rows(context, other) < table_rows(context, *access.partner))
      access.partner = other;
    const sql::Expr id{sql::ColumnRead{alias, *table.id_column}, table.columns[*table.id_column].type};
    lookups.push_back({.node = DirectLookup{other, id}, .filters = scan.filters, .cost = cost::kLookup});
  }
  plan.node = std::move(access);
  for (Plan& lookup : lookups) {
    plan = above(std::move(plan), LoopJoin{}, scans.rows * share, rows * cost::kLookup);
    plan.children.push_back(std::move(lookup));
  }
  plan.filters.insert(plan.filters.end(), scans.filters.begin(), scans.filters.end());
  return plan;
}

}  // namespace

void consider_nearest(const Context& context, const LogicalPlan& logical, Plan& plan) {
  // A search finds about this many rows for each that it keeps.
  constexpr double kRowsForEach = 10;
  auto* sort = std::get_if<SortStep>(&plan.node);
  if (sort == nullptr || !sort->slice || sort->is_presorted || sort->order.keys.empty() ||
      logical.fault_check || !context.rules.allow(Rule::nearest))
    return;
  const sql::SortKey& key = sort->order.keys[0];
  std::vector<Plan*> path = {plan.children.data()};
  while (std::holds_alternative<LoopJoin>(path.back()->node)) path.push_back(path.back()->children.data());
  Plan& driver = *path.back();
  if (key.descending || key.value.type.nullable || !key.value.type.is_float() ||
      (!std::holds_alternative<Scan>(driver.node) && !std::holds_alternative<AlignedJoin>(driver.node)) ||
      any_can_fault(context, plan))
    return;
  const sql::Expr distance = Inliner(context.definitions).expand(key.value);
  const Names own = names_provided_by(plan);
  for (const sql::AliasId alias : names_provided_by(driver).aliases) {
    for (std::uint32_t grid = 0; grid < context.table_of(alias).grids.size(); ++grid) {
      DistanceMatcher matcher(context, own, alias, grid);
      if (!(sort->reach_power = matcher.match(distance))) continue;
      const double rows = std::min(driver.rows, kRowsForEach * rows_read(*sort->slice, driver.rows));
      const double share = rows / std::max(driver.rows, 1e-9);
      Plan every_row = plan.children[0];
      plan.cost *= share;
      for (Plan* join : path) join->cost *= share;
      for (Plan* join : std::span(path).first(path.size() - 1)) join->rows *= share;
      driver = search_instead(context, matcher.access(), driver, rows);
      plan.children.push_back(std::move(every_row));
      return;
    }
  }
}

}  // namespace tidepool::planner
