// Follows the names in sight through a logical plan.
#include "planner/logical/verify.h"

#include "planner/logical/read_check.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

// Each check takes the names in sight ahead of its part, and returns those in sight after it.
class LogicalVerifier {
 public:
  explicit LogicalVerifier(ReadCheck& check) : check_(check) {}

  Names check(const LogicalPlan& plan, const Names& around) {
    Names seen = around;
    for (const Relation& relation : plan.relations) {
      seen = std::visit([&](const auto& source) { return this->check(source, seen); }, relation.source);
      check_.require(relation.left || relation.on.empty(), "an inner join keeps tests of its own");
      check_.tests(relation.on, seen);
    }
    check_.require(!plan.keeps_order || !plan.relations.empty(), "the order of no relation is kept");
    check_.tests(plan.conditions, seen);
    check_.tests(plan.filters, seen);
    if (plan.fault_check) check_.tests(plan.fault_check->tests, check(plan.fault_check->plan[0], around));
    for (const LogicalStep& step : plan.steps) seen = check_.step(step, std::move(seen), around);
    return seen;
  }

 private:
  Names check(const sql::TableSource& source, Names seen) {
    check_.has_alias(source.alias);
    check_.require(seen.aliases.insert(source.alias).second, "an alias is joined twice");
    return seen;
  }

  Names check(const sql::GenerateSource& source, Names seen) {
    check_.reads(source.count, seen);
    seen.variables.insert(source.variable);
    if (source.element) seen.variables.insert(*source.element);
    return seen;
  }

  Names check(const Subplan& subplan, const Names& around) {
    if (!check_.require(subplan.plan.size() == 1, "a subplan has other than one plan")) return around;
    Names seen = check(subplan.plan[0], around);
    check_.define(subplan.outputs, seen);
    return seen;
  }

  Names check(const Combination& combination, const Names& around) {
    const std::vector<Subplan>& inputs = combination.inputs;
    Names seen = around;
    if (const auto* pairing = std::get_if<OuterPairing>(&combination.how)) {
      check_.require(inputs.size() == 2, "an outer join has other than two inputs");
      for (const Subplan& input : inputs) seen.add(check(input, around));
      check_.tests(pairing->on, seen);
      return seen;
    }
    const auto& chain = std::get<SetChain>(combination.how);
    if (!check_.require(inputs.size() == chain.inputs.size(), "a set operation has no input")) return seen;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      check_.require(chain.inputs[i].values.size() == chain.variables.size(),
                     "the sides of a set operation differ in width");
      check_.reads(chain.inputs[i].values, check(inputs[i], chain.loops() ? seen : around));
      seen.variables.insert(chain.variables.begin(), chain.variables.end());
    }
    return seen;
  }

  ReadCheck& check_;
};

}  // namespace

Status verify(const Context& context, const sql::Pipeline& pipeline, const LogicalPlan& plan) {
  ReadCheck check(context, pipeline);
  const Names seen = LogicalVerifier(check).check(plan, {});
  for (const sql::Output& output : pipeline.outputs) check.reads(output.value, seen);
  return check.verdict("logical plan");
}

}  // namespace tidepool::planner
