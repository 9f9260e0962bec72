// Shapes that no view can keep current are compile errors.
#include <doctest/doctest.h>

#include "src/compiler/driver/compilation.h"

namespace tidepool::testing {
namespace {

constexpr const char* kTables = R"(
table Player { id: int @id; name: string; team: int?; kills: int }
ephemeral table Unit(track: changes) { id: int @id; owner: int }
ephemeral table Spark { id: int @id; heat: int }
event table Hit { damage: int }
singleton table Rules { least: int }
)";

constexpr std::pair<const char*, const char*> kRefusals[] = {
    {"from Spark", "does not track its changes"},
    {"from Hit", "whose rows have no ids"},
    {"from Player p | filter p.kills > Rules.least", "a singleton"},
    {"from Player p | sort p.kills", "no `take`"},
    {"from Player p | take 3", "has no order"},
    {"from Player p | sort p.kills | take Rules.least", "not a constant"},
    {"from Player p | join Unit u (u.owner < p.id) | select p.name", "a join that has no key"},
    {"from Player p | full join Unit u (u.owner == p.id) | select p.name", "right or full join"},
    {"from Player p | filter exists(from Unit)", "shares no key"},
    {"from Player p | filter p.kills > 0 || exists(from Unit u | filter u.owner == p.id)", "this subquery"},
    {"from Player p | select { unit = (from Unit u | filter u.owner == p.id | select u.id) }",
     "this subquery"},
    {"from Unit u | filter !(u.owner in (from Player p | select p.team))", "may be null"},
    {"from Player p | aggregate { teams = count_distinct(p.team) }", "distinct values"},
    {"from Player p | group p.team (take 1)", "without the other"},
    {"from Player p | select p.id | except (from Unit u | select u.owner)", "other than `union all`"},
    {"from Player p | select { n = p.id } | loop (select { n = n / 2 })", "a recursion"},
    {"from Player p | join (from Unit u | filter u.owner == p.id | sort u.id | take 1) f (true) | select "
     "p.name",
     "reads an outer row"},
    {"from Player p | left join (from Unit u | select { u.owner, k = p.kills }) f (f.owner == p.id) | select "
     "f.k",
     "computes with an outer row"},
    {"from generate(3) i", "`generate`"},
    {"select { one = 1 }", "has no table"},
};

TEST_CASE("a shape that cannot be maintained is refused by name, though it is a fine query") {
  for (const auto& refusal : kRefusals) {
    const std::string pipeline = refusal.first;
    CAPTURE(pipeline);
    sql::Diagnostics as_query;
    CHECK(compiler::compile("game.tide", kTables + ("query q { " + pipeline + " }"), {}, as_query) !=
          nullptr);
    sql::Diagnostics as_view;
    CHECK(compiler::compile("game.tide", kTables + ("view V { " + pipeline + " }"), {}, as_view) == nullptr);
    const std::string text = as_view.render();
    CAPTURE(text);
    REQUIRE(as_view.items().size() == 1);
    CHECK(as_view.items()[0].code() == "T0507");
    CHECK(text.find(refusal.second) != std::string::npos);
  }
}

TEST_CASE("a view has a limit on its steps") {
  std::string view = "view V { from Player";
  for (int step = 0; step < 128; ++step) view += " | distinct";
  sql::Diagnostics diagnostics;
  CHECK(compiler::compile("game.tide", kTables + view + " }", {}, diagnostics) == nullptr);
  CHECK(diagnostics.render().find("sorts in one view") != std::string::npos);
  CHECK(compiler::compile("game.tide", "table T { id: int @id; a: int[3000] } view V { from T | distinct }",
                          {}, diagnostics) == nullptr);
  CHECK(diagnostics.render().find("scalars in the keys") != std::string::npos);
}

}  // namespace
}  // namespace tidepool::testing
