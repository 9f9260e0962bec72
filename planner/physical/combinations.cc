// Estimates set operations, and finds the hash keys of right and full joins.
#include "planner/physical/combinations.h"

#include <algorithm>
#include <utility>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"

namespace tidepool::planner {
namespace {

// Adds `conjunct` to the join's keys, if it equates a value of one input with a value of the other.
bool add_key(const Context& context, const sql::Expr& conjunct, const Names& probed, const Names& built,
             HashJoin& join) {
  if (!is_operation(conjunct, sql::Operation::equal) || !conjunct.operands[0].type.is_scalar()) return false;
  for (const std::size_t side : {0, 1}) {
    const sql::Expr& probe = conjunct.operands[side];
    const sql::Expr& build = conjunct.operands[1 - side];
    if (built.provide_any(context.definitions.reads(probe)) ||
        probed.provide_any(context.definitions.reads(build)))
      continue;
    join.probe_keys.push_back(probe);
    join.build_keys.push_back(build);
    return true;
  }
  return false;
}

// Whether the chain is unions and then tests, of distinct integers whose bitmap is not much larger than their
// rows.
bool fits_bitmaps(const Context& context, const SetChain& chain, double rows) {
  constexpr double kMostBitsForEachRow = 1024;
  constexpr double kMostBits = 1 << 22;
  if (chain.variables.size() != 1 || !context.rules.allow(Rule::bitmap_join)) return false;
  const Type& type = context.symbols.variables[chain.variables[0]].type;
  const auto unites = [](const SetChain::Input& input) { return input.operation == sql::SetOperator::unite; };
  const auto fits = [&](const SetChain::Input& input) {
    const std::optional<ValueRange> range = value_range(context, input.values[0]);
    return (!input.all || &input == &chain.inputs.front()) && range && range->least >= 0 &&
           range->greatest < std::min(kMostBits, rows * kMostBitsForEachRow);
  };
  return type.is_integer() && !type.nullable && !chain.only_appends() &&
         std::is_partitioned(chain.inputs.begin(), chain.inputs.end(), unites) &&
         std::all_of(chain.inputs.begin(), chain.inputs.end(), fits);
}

Plan plan_loop(const SetChain& chain, std::vector<Plan> inputs) {
  Plan plan{.node = chain, .rows = rows_of_loop(inputs[0]), .cost = inputs[0].cost};
  for (const Plan& step : std::span(inputs).subspan(1))
    plan.cost += plan.rows * (step.cost + step.rows * cost::kHashInsert);
  plan.children = std::move(inputs);
  return plan;
}

}  // namespace

// Nothing says how far it goes, so this is a guess.
double rows_of_loop(const Plan& seed) { return 32 * std::max(seed.rows, 1.0); }

Plan plan_combination(const Context& context, const SetChain& chain, std::vector<Plan> inputs) {
  if (chain.loops()) return plan_loop(chain, std::move(inputs));
  Plan plan{.node = chain, .rows = 0};
  double incoming = 0;
  for (const Plan& input : inputs) incoming += input.rows;
  const bool uses_bitmaps = std::get<SetChain>(plan.node).uses_bitmaps =
      fits_bitmaps(context, chain, incoming);
  const double row_cost = chain.only_appends() ? cost::kRow
                          : uses_bitmaps       ? 2 * cost::kBitmap + cost::kRow
                                               : cost::kHashInsert;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    plan.cost += inputs[i].cost + inputs[i].rows * row_cost;
    if (chain.inputs[i].operation == sql::SetOperator::unite) plan.rows += inputs[i].rows;
    if (chain.inputs[i].operation == sql::SetOperator::intersect)
      plan.rows = std::min(plan.rows, inputs[i].rows);
  }
  plan.children = std::move(inputs);
  return plan;
}

Plan plan_combination(const Context& context, const OuterPairing& pairing, std::vector<Plan> inputs) {
  const Plan& probe = inputs[0];
  const Plan& build = inputs[1];
  const Names probed = names_provided_by(probe);
  const Names built = names_provided_by(build);
  HashJoin join{.left = pairing.full};
  double compared = probe.rows * build.rows;
  double matches = compared;
  FaultFinder faults(context.definitions);
  for (const sql::Expr& conjunct : pairing.on) {
    const double share = selectivity(context, conjunct);
    matches *= share;
    // A key is computed for every row, so one that can fault must have no test before it to guard it.
    const bool may_be_key =
        faults.in(conjunct) ? &conjunct == pairing.on.data() : context.rules.allow(Rule::hash_join);
    if (may_be_key && add_key(context, conjunct, probed, built, join)) {
      compared *= share;
    } else {
      join.conditions.push_back(conjunct);
    }
  }
  std::stable_partition(join.conditions.begin(), join.conditions.end(),
                        [&](const sql::Expr& test) { return !faults.in(test); });
  const double rows = std::max({matches, build.rows, pairing.full ? probe.rows : 0.0});
  const double own = build.rows * cost::kHashInsert + probe.rows * cost::hash_probe(build.rows) +
                     (compared + rows) * cost::kRow;
  Plan plan{.node = OuterJoin{std::move(join)}, .rows = rows, .cost = probe.cost + build.cost + own};
  plan.children = std::move(inputs);
  return plan;
}

}  // namespace tidepool::planner
