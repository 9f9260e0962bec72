// Relations, their delete actions and chained effects, on both residencies.
#include "tests/persistent/support.h"
#include "tidepool/detail/concat.h"

namespace tidepool::testing {
namespace {

std::string residency() {
  std::string option;
  SUBCASE("in memory") { option = "(residency: memory)"; }
  SUBCASE("on disk") { option = "(residency: disk)"; }
  return option;
}

TEST_CASE("each delete action applies, and a restriction takes the whole erase back") {
  const std::string where = residency();
  const std::string schema = detail::concat(
      "table Player", where, "{ id: int @id }\n", "table Item", where,
      "{ id: int @id; owner: int @relation(references: Player.id, on_delete: cascade) }\n", "table Profile",
      where, "{ id: int @id @relation(references: Player.id, on_delete: cascade) }\n",
      "table Pet { id: int @id; name: string; owner: int? @relation(references: Player.id, on_delete: "
      "set_null) }\n",
      "table Loan", where, "{ id: int @id; item: int @relation(references: Item.id)\n",
      "  by: int @relation(references: Player.id, on_delete: cascade) }");
  const Folder folder;
  {
    Interpreted game(schema, {.path = folder / "save.db"});
    game.run(
        R"(insert Player { id = 1 }; insert Player { id = 2 }; insert Profile { id = 1 }; insert Item { owner = 1 };
                insert Item { owner = 1 }; insert Item { owner = 2 }; insert Pet { name = "Rex", owner = 1 };
                insert Loan { item = 1, by = 1 }; insert Loan { item = 2, by = 2 })");
    check_failure(game.attempt("insert Item { owner = 3 }"), Code::constraint, "refers to Player 3");
    check_failure(game.attempt("from Item i | set { i.owner += 1 }"), Code::constraint, "refers to Player 3");
    check_failure(game.attempt("from Player p | filter p.id == 1 | delete p"), Code::constraint,
                  "cannot erase Item 2: Loan 2 refers to it");
    CHECK(game.run("from Item") == "1,1;2,1;3,2");
    CHECK(game.run("from Pet") == "1,Rex,1");
    game.run("from Loan l | filter l.id == 2 | delete l; from Player p | filter p.id == 1 | delete p");
    CHECK(game.run("from Pet") == "1,Rex,null");
  }
  CHECK(run_sql(folder / "save.db",
                "SELECT * FROM Item; SELECT * FROM Pet; SELECT * FROM Loan; SELECT * FROM Profile") ==
        "3,2;1,Rex,null");
}

TEST_CASE("each effect on a row sees the ones before it") {
  Interpreted game(detail::concat("table P", residency(), "{ id: int @id; gold: int; name: string }\n",
                                  "table Log { id: int @id; gold: int; name: string }"));
  game.run(R"(insert P { gold = 1, name = "old" };
              from P p | set { p.gold += 1, p.name = "new" } | insert Log { gold = p.gold, name = p.name }
              | set { p.gold += 10 })");
  CHECK(game.run("from P") == "1,12,new");
  CHECK(game.run("from Log") == "1,2,new");
}

TEST_CASE("a cascade runs round a cycle of any length") {
  const std::string where = residency();
  Interpreted game(detail::concat(
      "table Link", where, "{ id: int @id; last: int @relation(references: Link.id, on_delete: cascade) }"));
  game.run("from generate(20000) i | insert Link { id = i + 1, last = max(i, 1) }");
  game.run("from Link l | filter l.id == 1 | set { l.last = 20000 }");
  CHECK(game.database().world().saved(0).size() == 20000);
  game.run("from Link l | filter l.id == 500 | delete l");
  CHECK(game.run("from Link").empty());
}

}  // namespace
}  // namespace tidepool::testing
