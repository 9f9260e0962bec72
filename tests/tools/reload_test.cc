// Hot reload.
#include <chrono>
#include <random>
#include <thread>

#include "tests/tools/forge.h"
#include "tidepool/prepare.h"

namespace tidepool::testing {
namespace {

using forge::Furnace;

bool is_interpreted(Database& db, const std::string& system) {
  const std::string text = db.frame().explain();
  const std::size_t start = text.find("\n  " + system);
  return text.find("on the interpreter", start) < text.find("System " + system, start);
}

TEST_CASE("a reload takes an edited constant, and leaves the other systems compiled") {
  forge::Database db = must(forge::Database::open());
  const auto ore = must(db.spawn(forge::Ore{}));
  play(db, 2);
  Draft draft;
  CHECK(draft.edit("// A small", "\n\n// A little").load(db) == "nothing changed");
  CHECK(draft.edit("kHeating = 1", "kHeating = 10").load(db) == "changed warm");
  play(db, 1);
  CHECK(db.table<forge::Ore>().find(ore)->heat == 12);
  CHECK(is_interpreted(db, "warm"));
  CHECK_FALSE(is_interpreted(db, "share"));
  CHECK(draft.edit("kHeating = 10", "kHeating = 1").load(db) == "changed warm");
  CHECK_FALSE(is_interpreted(db, "warm"));
}

TEST_CASE("systems come and go, and the others keep their cursors, switches and snapshots") {
  on_both_back_ends({}, [](Database& db) {
    int seen = 0;
    must(db.frame().add_system({.name = "listen"},
                               [&](Read<forge::Blow> blows) { seen += static_cast<int>(blows.size()); }));
    must(db.spawn(forge::Ore{}));
    must(db.frame().set_enabled("warm", false));
    play(db, 1);
    ask(db, "event Blow { force = 5 }");
    play(db, 1);
    const Snapshot before = must(db.snapshot());
    Draft draft;
    draft.add("system stoke(phase: startup) { set { Furnace.stoked = 99 } }")
        .edit("system fade(", "system vanish(");
    CHECK(draft.load(db) == "added stoke, vanish; removed fade");
    must(db.restore(before));
    CHECK(draft.add("system echo(phase: frame_end) { from Blow b | set { Furnace.melted += b.force } }")
              .load(db) == "added echo");
    CHECK_FAILS(incompatible, "other systems", db.restore(before));
    ask(db, "event Blow { force = 2 }");
    play(db, 4);
    CHECK(ask(db, "select { Furnace.blows, Furnace.touched, Furnace.stoked }") == "7;1;0;");
    CHECK(seen == 2);
    CHECK_FALSE(db.frame().is_enabled("warm"));
    must(db.save_world("after"));
    const std::uint64_t digest = db.digest();
    play(db, 1);
    must(db.load_world("after"));
    CHECK(db.digest() == digest);
    // A reader that is gone holds back no event.
    CHECK(
        draft.edit("from Blow b | set { Furnace.blows += b.force }", "set { Furnace.blows = 0 }").load(db) ==
        "changed count_blows");
    ask(db, "event Blow { force = 1 }");
    play(db, 2);
    CHECK(ask(db, "from Blow b | aggregate count()") == "0;");
  });
}

TEST_CASE("generated calls reach reloaded queries, commands and systems") {
  forge::Database db = must(forge::Database::open());
  must(db.table<forge::Smith>().insert({.id = 1, .name = "smith"}));
  const std::vector<std::int32_t> marks = {4, 5, 6};
  CHECK(must(db.pour("first", marks)) == 24);
  PreparedStatement prepared = must(prepare(db, "select hotter(@heat)"));
  must(prepared.bind("heat", 1));
  Draft draft;
  draft.add("command levy() { from Smith s | set { s.coins = 0 } }\nsystem idle() on call { call levy() }")
      .edit("o.heat >= @least", "o.heat > @least")
      .edit("s.coins += @coins", "s.coins += 2 * @coins")
      .edit("text = @text,", "text = upper(@text),")
      .edit("kHeating = 1", "kHeating = 3");
  CHECK(draft.load(db) == "changed hot, pay, pour, warm; added idle, levy");
  CHECK(must(db.pour("second", std::vector<std::int32_t>{1, 2, 3, 4})) == 24);
  CHECK(must(db.hot(3)) == std::vector<forge::hot::Row>{{4, "SECOND"}});
  std::size_t pairs = 0;
  must(db.hot(0, [&](const auto& /*row*/) { pairs += must(db.hot(0)).size(); }));
  CHECK(pairs == 4);
  CHECK(must(db.pay(1, 1)) == 1);
  must(db.tip());
  CHECK(must(db.purse(1))->coins == 12);
  ask(db, "idle()");
  CHECK(must(db.purse(1))->coins == 0);
  CHECK(*must(prepared.run())[0].get<int>(0) == 4);

  draft.edit("query purse(", "query wallet(").edit("system tip()", "system thank()");
  CHECK(draft.load(db) == "added thank, wallet; removed purse, tip");
  CHECK_FAILS(not_found, "a reload has removed `purse`", db.purse(1));
  CHECK_FAILS(not_found, "a reload has removed `tip`", db.tip());
}

TEST_CASE("a call that waits is committed even if a reload removes its command") {
  on_both_back_ends({}, [](Database& db) {
    must(db.table<forge::Smith>().insert({.id = 1, .name = "smith"}));
    must(db.frame().hold_calls(true));
    Draft draft;
    draft
        .add(
            "command bonus() { from Smith s | set { s.coins += 7 } }\nsystem grant(phase: update) { call "
            "bonus() }")
        .load(db);
    play(db, 1);
    Draft().load(db);
    must(db.frame().hold_calls(false));
    CHECK(ask(db, "purse(1)") == "7;");
  });
}

TEST_CASE("a reload that cannot be taken says why, and changes nothing") {
  forge::Database db = must(forge::Database::open());
  forge::Database twin = must(forge::Database::open());
  for (Database* each : {static_cast<Database*>(&db), static_cast<Database*>(&twin)}) {
    must(each->spawn(forge::Ore{}));
    must(each->frame().add_system({.name = "cool", .phase = Phase::frame_end},
                                  [](Write<forge::Ore> /*ores*/) {}));
    play(*each, 1);
  }
  const auto edited = [&](const std::string& from, const std::string& to) {
    return reload(db, Draft().edit("kHeating = 1", "kHeating = 2").edit(from, to).path());
  };
  CHECK_FAILS(compile, "forge.tide:41:15: error", edited("o.heat = hotter", "o.heet = hotter"));
  CHECK_FAILS(incompatible, "the column `Spark.life` has changed", edited("life: int", "life: long"));
  CHECK_FAILS(incompatible, "the column `Spark.age` is new", edited("life: int", "life: int; age: int"));
  CHECK_FAILS(incompatible, "the table `Ash` is new",
              edited("event table", "table Ash { id: int @id }\nevent table"));
  CHECK_FAILS(incompatible, "the table `Hottest` is gone", edited("view Hottest", "query hottest()"));
  CHECK_FAILS(incompatible, "options, indexes or domain of `Spark`", edited("life: int", "life: int @index"));
  CHECK_FAILS(incompatible, "the enum `Metal` has changed", edited("    iron", "    iron\n    tin"));
  CHECK_FAILS(incompatible, "the view `Hottest` has changed", edited("max(o.heat)", "min(o.heat)"));
  CHECK_FAILS(incompatible, "the game calls `query hot(least: int)", edited("least: int", "least: long"));
  CHECK_FAILS(incompatible, "now a system of a phase", edited("tip() on call", "tip(phase: update)"));
  CHECK_FAILS(incompatible, "without `extern fn luck() -> int`",
              edited("fn hotter", "extern fn luck() -> int\nfn hotter"));
  CHECK_FAILS(incompatible, "ask `changed` of a singleton",
              edited("filter s.life < 0", "filter changed(Furnace)"));
  CHECK_FAILS(already_exists, "`cool`", edited("system fade(", "system cool("));
  CHECK_FAILS(schedule, "cool",
              edited("from Spark s | filter s.life < 0 | delete s", "from Ore o | set { o.heat = 0 }"));
  CHECK_FAILS(not_found, "missing.tide", reload(db, "missing.tide"));
  const Draft same;
  db.each<forge::Ore>([&](auto /*ore*/) { CHECK_FAILS(refused, "cannot reload", reload(db, same.path())); });
  play(db, 3);
  play(twin, 3);
  CHECK(db.digest() == twin.digest());
}

TEST_CASE("a reload gives a system that faulted another chance, and a substitute stays") {
  on_both_back_ends(
      {.on_fault = OnFault::disable_system, .log = [](LogLevel, std::string_view) {}}, [](Database& db) {
        int runs = 0;
        must(db.frame().substitute("count_blows",
                                   [&](Write<Furnace, &Furnace::blows> /*furnace*/) { ++runs; }));
        must(db.spawn(forge::Spark{}));
        db.singleton<Furnace>().fuel = 0;
        play(db, 1);
        CHECK_FALSE(db.frame().is_enabled("share"));
        Draft().edit("/ Furnace.fuel", "/ max(Furnace.fuel, 7)").edit("every: 4", "every: 1").load(db);
        play(db, 2);
        CHECK(ask(db, "from Spark s | select s.life") == "100;");
        CHECK(runs == 3);
      });
}

TEST_CASE("a fault names its line in the edited file, in a system that has not changed") {
  on_both_back_ends({}, [](Database& db) {
    must(db.spawn(forge::Spark{}));
    db.singleton<Furnace>().fuel = 0;
    CHECK_FAILS(division_by_zero, "forge.tide:46:22: division", db.frame().step());
    Draft draft;
    CHECK(draft.edit("// A small", "\n\n// A small").edit("s.life = 700", "s.life =  700").load(db) ==
          "nothing changed");
    CHECK_FAILS(division_by_zero, "forge.tide:48:23: division", db.frame().step());
  });
}

// The oracle is a database that is built from each new text, and given the world as an encoded snapshot.
TEST_CASE("after random edits, a reloaded game plays as one that was started again") {
  const std::pair<std::string, std::string> edits[] = {
      {"kHeating = 1", "kHeating = 4"},
      {"700 / Furnace.fuel", "s.life - 300"},
      {"filter s.life < 0 |", "filter s.life == 700 |"},
      {"Furnace.blows += b.force", "Furnace.blows -= b.force"},
      {"fn hotter",
       "system snuff(phase: late_update) { from Ore o | lookup Spark s on id (o.heat * 7) | set { s.life = "
       "-1 } }\nfn hotter"},
      {"system note_touches(phase: late_update)",
       "system note_touches(phase: frame_start, after: [count_blows])"}};
  std::mt19937 random(5);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  forge::Database db = must(forge::Database::open({.workers = 2, .min_rows_per_worker = 64}));
  for (int round = 0; round < 12; ++round) {
    must(db.spawn_many(150, forge::Spark{.life = 400}));
    must(db.spawn_many(20, forge::Ore{.heat = round}));
    Draft draft;
    for (const auto& [from, to] : edits) {
      if (random() % 2 == 0) draft.edit(from, to);
    }
    sql::Diagnostics diagnostics;
    Database fresh = must(compiler::open_interpreted(
        compiler::compile("draft", must(read_file(draft.path())), {}, diagnostics), {}));
    must(fresh.restore(must(fresh.decode(must(db.encode(must(db.snapshot())))))));
    draft.load(db);
    for (Database* each : {static_cast<Database*>(&db), &fresh}) {
      ask(*each, "event Blow { force = 3 }");
      play(*each, 1 + round % 3);
    }
    REQUIRE_MESSAGE(db.digest() == fresh.digest(), round);
  }
}

TEST_CASE("a reloader follows a file while the game is paused, and after it has moved") {
  forge::Database first = must(forge::Database::open());
  Draft draft;
  std::vector<std::string> outcomes;
  const auto listen = [&](const Result<ReloadReport>& outcome) {
    outcomes.push_back(outcome ? outcome->summary() : std::string(outcome.status().name()));
  };
  std::optional<Reloader> reloader = must(Reloader::start(first, draft.path(), listen));
  forge::Database db = std::move(first);
  db.frame().pause();
  const auto next_outcome = [&] {
    for (const std::size_t count = outcomes.size(); outcomes.size() == count;
         std::this_thread::sleep_for(std::chrono::milliseconds(5)))
      must(db.frame().pump(0));
    return outcomes.back();
  };
  CHECK(next_outcome() == "nothing changed");
  draft.edit("kHeating = 1", "kHeating = (1");
  CHECK(next_outcome().starts_with('T'));
  draft.edit("kHeating = (1", "kHeating = 250");
  CHECK(next_outcome() == "changed warm");
  // As an editor leaves it while it saves.
  must(write_file(draft.path(), ""));
  for (int look = 0; look < 4; ++look, std::this_thread::sleep_for(std::chrono::milliseconds(110)))
    must(db.frame().pump(0));
  CHECK(outcomes.size() == 3);
  draft.edit("kHeating = 250", "kHeating = 250");
  CHECK(next_outcome() == "nothing changed");
  CHECK_FAILS(not_found, "missing.tide", Reloader::start(db, "missing.tide"));
}

}  // namespace
}  // namespace tidepool::testing
