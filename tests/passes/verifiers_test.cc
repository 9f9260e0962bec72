// Each verifier takes what the compiler makes, and refuses it once it is broken in any of several ways.
#include "planner/logical/verify.h"
#include "planner/physical/verify.h"
#include "src/compiler/driver/statements.h"
#include "src/compiler/ir/verify.h"
#include "tests/passes/support.h"
#include "tests/support/checks.h"

namespace tidepool {
namespace {

// Checks that `verify` takes `sound`, and returns what checks that it refuses each changed copy.
template <class Checked, class Verify>
auto refusals_of(const Checked& sound, Verify verify) {
  REQUIRE_OK(verify(sound));
  return [sound, verify](std::string_view rule, const std::function<void(Checked&)>& change) {
    Checked broken = sound;
    change(broken);
    CHECK_FAILS(compile, rule, verify(broken));
  };
}

TEST_CASE("the verifier of loop programs refuses broken ones") {
  using namespace loop;
  const auto compilation = testing::compile_passes();
  const auto refusals = [&](std::string_view name) {
    return refusals_of(testing::program_named(*compilation, name),
                       [&](const Program& program) { return verify(compilation->catalog(), program); });
  };
  const auto body = [](Program& program) -> Block& { return driver_of(program)->body; };
  const auto twice = [&](Program& program) -> Declare& { return std::get<Declare>(body(program)[0].node); };

  // Its body is `let twice = u.health * 2` and a store of that, all on vectors.
  const auto refuses = refusals("used_value");
  refuses("a variable is out of scope: twice",
          [&](Program& program) { std::swap(body(program)[0], body(program)[1]); });
  refuses("a variable is declared twice",
          [&](Program& program) { body(program).push_back({twice(program)}); });
  refuses("a row is out of scope: u", [&](Program& program) { program.body.push_back({twice(program)}); });
  refuses("there is no such variable", [&](Program& program) { twice(program).variable = 99; });
  refuses("a value of another kind", [&](Program& program) { twice(program).value = int64(2); });
  refuses("an expression is missing", [&](Program& program) { twice(program).value = nullptr; });
  refuses("wrong number of operands",
          [&](Program& program) { twice(program).value = apply(Op::add, {zero(Kind::int32)}); });
  refuses("operands of the wrong kinds", [&](Program& program) {
    twice(program).value = apply(Op::add, {zero(Kind::int32), int64(1)});
  });
  refuses("a constant variable is assigned", [&](Program& program) {
    body(program).push_back({Assign{twice(program).variable, zero(Kind::int32)}});
  });
  refuses("a section is left from outside it",
          [&](Program& program) { body(program).push_back({Leave{0}}); });
  refuses("there is no such buffer", [&](Program& program) { body(program).push_back({Reset{0}}); });
  refuses("no vector form",
          [&](Program& program) { driver_of(program)->vectors->body.push_back({Fail{Code::overflow}}); });
  refuses("a system with no driver is sliced", [&](Program& program) { driver_of(program)->drives = false; });

  refusals("wounded")("a branch of masked sums does something else", [](Program& program) {
    edit_each_statement(program.body, [](Statement& statement) {
      if (auto* branch = std::get_if<If>(&statement.node)) branch->is_branch_free = true;
    });
  });
  refusals("strike")("a row is out of scope: t",
                     [](Program& program) { driver_of(program)->vectors->pre_filters[0].gathers.clear(); });
  refusals("weigh")("a box does not fit its grid", [](Program& program) {
    edit_each_loop(program.body, [](Loop& loop) {
      if (auto* search = std::get_if<BoxRows>(&loop.source)) search->low.pop_back();
    });
  });
}

TEST_CASE("the verifiers of plans refuse broken ones") {
  using namespace planner;
  const auto compilation = testing::compile_passes();
  sql::Diagnostics diagnostics;
  const sql::Query query = std::get<sql::Query>(
      testing::must(compiler::bind_or_name(compilation->schema,
                                           {"from Unit u | join Door d (d.angle == u.health) | filter "
                                            "d.creaks > 0 | sort u.x | take 3 | select u.y"},
                                           diagnostics)));
  const planner::Statistics statistics = planner::Statistics::from_hints(compilation->catalog());
  LogicalPlan logical;
  Environment environment{compilation->schema, statistics};
  environment.watch_logical = [&](const auto&, const auto&, const LogicalPlan& plan, const auto&) {
    logical = plan;
  };
  const RoutinePlan plans = plan_query(environment, query);
  const Context context{compilation->schema, query.symbols, statistics, environment.rules, plans.definitions};
  const auto verify_plan = [&](const auto& plan) { return verify(context, query.pipeline, plan); };

  const auto refuses_logical = refusals_of(logical, verify_plan);
  refuses_logical("a row is read where nothing gives it: d",
                  [](LogicalPlan& plan) { plan.relations.pop_back(); });
  refuses_logical("an alias is joined twice",
                  [](LogicalPlan& plan) { plan.relations[1] = plan.relations[0]; });
  refuses_logical("an inner join keeps tests",
                  [](LogicalPlan& plan) { plan.relations[1].on = plan.conditions; });
  refuses_logical("a test is no bool",
                  [&](LogicalPlan& plan) { plan.filters.push_back(query.pipeline.outputs[0].value); });
  refuses_logical("a top-N has no `take`",
                  [](LogicalPlan& plan) { std::get<SortStep>(plan.steps[0]).slice->take.reset(); });
  refuses_logical("where nothing gives it: u",
                  [](LogicalPlan& plan) { plan.steps.emplace_back(sql::Aggregate()); });
  refuses_logical("other than one plan", [](LogicalPlan& plan) { plan.relations[0].source = Subplan(); });

  // A top-N over a hash join of two scans.
  const auto refuses = refusals_of(plans.pipelines.at(&query.pipeline), verify_plan);
  const auto join = [](Plan& plan) -> Plan& { return plan.children[0]; };
  refuses("wrong number of children", [&](Plan& plan) { join(plan).children.pop_back(); });
  refuses("where nothing gives it",
          [&](Plan& plan) { std::swap(join(plan).children[0], join(plan).children[1]); });
  refuses("differ in width", [&](Plan& plan) { std::get<HashJoin>(join(plan).node).build_keys.clear(); });
  refuses("not of scans of one domain", [&](Plan& plan) { join(plan).node = AlignedJoin(); });
  refuses("a key does not fit its index", [&](Plan& plan) { join(plan).children[0].node = IndexAccess(); });
  refuses("there is no such alias", [&](Plan& plan) { join(plan).children[0].node = Scan{9}; });
  refuses("scanned backwards",
          [&](Plan& plan) { std::get<Scan>(join(plan).children[0].node).descending = true; });
  refuses("an estimate is negative", [](Plan& plan) { plan.rows = -1; });
}

}  // namespace
}  // namespace tidepool
