// The named rewrites of a logical plan, in the order that they run.
#include <algorithm>

#include "planner/logical.h"

namespace tidepool::planner {
namespace {

// Lets filters run as soon as their relations are joined, and moves them ahead of a sort.
void push_filters(LogicalPlan& plan) {
  auto* only = plan.relations.size() == 1 ? std::get_if<Subplan>(&plan.relations[0].source) : nullptr;
  const auto is_sort = [](const Step& step) { return std::holds_alternative<SortStep>(step); };
  const bool passes = only != nullptr && only->outputs.empty() &&
                      std::all_of(only->plan[0].steps.begin(), only->plan[0].steps.end(), is_sort);
  std::vector<sql::Expr>& target = passes ? only->plan[0].filters : plan.conditions;
  target.insert(target.end(), plan.filters.begin(), plan.filters.end());
  plan.filters.clear();
}

// Turns a sort and a `take` into a heap that keeps only the rows that can still win.
void fuse_top_n(LogicalPlan& plan) {
  for (std::size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    auto* sort = std::get_if<SortStep>(&plan.steps[i]);
    auto* slice = std::get_if<sql::Slice>(&plan.steps[i + 1]);
    if (sort == nullptr || slice == nullptr || !slice->take) continue;
    sort->slice = std::move(*slice);
    plan.steps.erase(plan.steps.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
}

struct Pass {
  Rule rule;
  void (*apply)(LogicalPlan&);
};

constexpr std::array<Pass, 2> kPasses = {{{Rule::push_filters, push_filters}, {Rule::top_n, fuse_top_n}}};

void apply_everywhere(const Pass& pass, LogicalPlan& plan) {
  pass.apply(plan);
  for (Relation& relation : plan.relations) {
    if (auto* subplan = std::get_if<Subplan>(&relation.source)) apply_everywhere(pass, subplan->plan[0]);
    if (auto* combination = std::get_if<Combination>(&relation.source)) {
      for (Subplan& input : combination->inputs) apply_everywhere(pass, input.plan[0]);
    }
  }
}

}  // namespace

void rewrite(LogicalPlan& plan, const Rules& rules) {
  for (const Pass& pass : kPasses) {
    if (rules.allow(pass.rule)) apply_everywhere(pass, plan);
  }
}

}  // namespace tidepool::planner
