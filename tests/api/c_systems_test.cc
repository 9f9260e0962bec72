// Hand-written systems, events, observers and subscribers, from C.
#include "tests/api/c_camp.h"
#include "tests/support/allocations.h"

namespace tidepool::testing::c_api {
namespace {

constexpr TidepoolSystem kScript{.name = "script", .phase = TIDEPOOL_PHASE_LATE_UPDATE};

// The words of the shouts that can be read now.
std::string shouts(const Game& game, TidepoolHandle* last_speaker = nullptr) {
  std::string all;
  auto add = [&](const TidepoolRow* event) {
    CHECK(std::string(event->table) + event->fields[1].name == "Shoutwords");
    if (last_speaker != nullptr) *last_speaker = event->fields[0].value.handle;
    all += bytes_of(event->fields[1].value);
    return true;
  };
  game.must(tidepool_each_event(game.db, "Shout", relay<decltype(add)>, &add));
  return all;
}

TEST_CASE("a C system records changes, sends events and writes columns") {
  Game game;
  const TidepoolHandle old = game.spawn("Unit");
  const TidepoolHandle sleeper = game.spawn("Asleep");
  TidepoolHandle made{};
  const auto script = [&](const TidepoolTime* time) {
    if (time->frame != 0) return TIDEPOOL_OK;
    const TidepoolField pack[] = {{"trade", integer(1)}, {"label", text("kept")}};
    const TidepoolRow rows[] = {{"Unit"}, {"Pack", pack, 2}};
    game.must(tidepool_spawn(game.db, rows, 2, &made));
    game.must(game.attach(made, "Body", {{"at.x", real(time->fixed_dt * 60)}}));
    game.must(game.attach(sleeper, "Unit", {{"friend", handle(made)}}));
    game.must(tidepool_detach(game.db, sleeper, "Asleep"));
    game.must(tidepool_destroy(game.db, old, "Unit"));
    game.must(game.send("Shout", {{"who", handle(made)}, {"words", text("hello")}}));
    game.must(game.write({}, "Camp", {{"day", game.read(old, "Unit", "health")}}));
    CHECK((game.is_alive(old) && !game.is_alive(made)));

    game.fails(tidepool_resolve(game.db, &made), TIDEPOOL_STALE_HANDLE, "provisional");
    game.fails(game.send("Blink", {{"who", handle(made)}}), TIDEPOOL_STALE_HANDLE, "provisional");
    game.fails(game.write(old, "Unit", {{"friend", handle(made)}}), TIDEPOOL_STALE_HANDLE, "provisional");
    game.fails(tidepool_destroy(game.db, {77, 1}, "Folk"), TIDEPOOL_STALE_HANDLE, "is gone");
    game.fails(tidepool_step(game.db), TIDEPOOL_REFUSED, "inside system `script`");
    return TIDEPOOL_OK;
  };
  game.must(game.add_system(kScript,
                            {{TIDEPOOL_ACCESS_RECORD, "Folk"},
                             {TIDEPOOL_ACCESS_WRITE, "Unit"},
                             {TIDEPOOL_ACCESS_SEND, "Shout"},
                             {TIDEPOOL_ACCESS_SEND, "Blink"},
                             {TIDEPOOL_ACCESS_WRITE, "Camp", "day"}},
                            script));
  std::string heard;
  TidepoolHandle speaker{};
  game.must(game.add_system({.name = "listen", .phase = TIDEPOOL_PHASE_UPDATE},
                            {{TIDEPOOL_ACCESS_READ, "Shout"}}, [&](const TidepoolTime* /*time*/) {
                              heard += shouts(game, &speaker) + ";";
                              return TIDEPOOL_OK;
                            }));
  game.must(tidepool_step(game.db));
  TidepoolHandle entity = made;
  game.must(tidepool_resolve(game.db, &entity));
  CHECK((game.is_alive(entity) && game.is_alive(made) && !game.is_alive(old)));
  CHECK(bytes_of(game.read(entity, "Pack", "label")) == "kept");
  CHECK(game.read(made, "Body", "at.x").real == doctest::Approx(1));
  CHECK(is_same(game.read(sleeper, "Unit", "friend").handle, entity));
  CHECK(game.ask("SELECT count(*) FROM Asleep") == "0");
  CHECK(game.read({}, "Camp", "day").integer == 10);

  game.must(game.send("Shout", {{"who", handle(made)}, {"words", text("!")}}));
  game.must(tidepool_execute(game.db, ".frames 3"));
  CHECK(heard == ";hello!;;;");
  CHECK(is_same(speaker, entity));
  game.fails(tidepool_resolve(game.db, &made), TIDEPOOL_STALE_HANDLE, "provisional");
}

TEST_CASE("reaching beyond the manifest faults a C system, whatever it returns") {
  Game game;
  const TidepoolHandle unit = game.spawn("Unit");
  std::function<TidepoolCode()> reach;
  game.must(
      game.add_system(kScript, {{TIDEPOOL_ACCESS_READ, "Unit", "health"}}, [&](const TidepoolTime* /*time*/) {
        CHECK(game.read(unit, "Unit", "health").integer == 10);
        CHECK(reach() == TIDEPOOL_REFUSED);
        return TIDEPOOL_OK;
      }));
  const auto faults = [&](const char* piece, std::function<TidepoolCode()> call) {
    reach = std::move(call);
    game.fails(tidepool_step(game.db), TIDEPOOL_REFUSED,
               std::string("`script` did not declare that it ") + piece);
  };
  TidepoolValue value{};
  const TidepoolColumn health{"health", "int"};
  const auto never = [](void* /*context*/, const auto* /*rows*/) {
    FAIL_CHECK("it was shown rows");
    return false;
  };
  faults("reads Unit.team", [&] { return tidepool_read(game.db, unit, "Unit", "team", &value); });
  faults("reads Camp.day", [&] { return tidepool_read(game.db, {}, "Camp", "day", &value); });
  faults("writes Unit.health", [&] { return game.write(unit, "Unit", {{"health", integer(1)}}); });
  faults("writes Unit.health",
         [&] { return tidepool_write_chunks(game.db, "Unit", &health, 1, 1, never, nullptr); });
  faults("reads Body", [&] { return tidepool_each_chunk(game.db, "Body", nullptr, 0, never, nullptr); });
  faults("reads Shout", [&] { return tidepool_each_event(game.db, "Shout", never, nullptr); });
  faults("sends Shout", [&] { return game.send("Shout", {}); });
  faults("records changes to Ember", [&] { return game.try_spawn("Ember", {}); });
  faults("records changes to Asleep", [&] { return game.attach(unit, "Asleep"); });
  faults("records changes to Unit", [&] { return tidepool_detach(game.db, unit, "Unit"); });
  faults("records changes to Unit", [&] { return tidepool_destroy(game.db, unit, "Folk"); });
  CHECK(game.read(unit, "Unit", "health").integer == 10);
}

TEST_CASE("a C system's failure is a fault with its message, and drops what it recorded") {
  Game game;
  game.must(game.add_system(kScript, {{TIDEPOOL_ACCESS_RECORD, "Ember"}}, [&](const TidepoolTime* time) {
    game.spawn("Ember");
    if (time->frame == 0) return tidepool_fail(game.db, TIDEPOOL_EXCEPTION, "the tent fell");
    return time->frame == 1 ? game.try_spawn("Ember", {{"heat", text("hot")}}) : TIDEPOOL_INVALID_ARGUMENT;
  }));
  game.fails(tidepool_step(game.db), TIDEPOOL_EXCEPTION, "the tent fell");
  game.fails(tidepool_step(game.db), TIDEPOOL_INVALID_ARGUMENT, "cannot set Ember.heat");
  game.fails(tidepool_step(game.db), TIDEPOOL_INVALID_ARGUMENT, "returned the code 1");
  CHECK(game.ask("SELECT count(*) FROM Ember") == "0");
}

TEST_CASE("C systems are ordered by their options, and wrong ones are refused") {
  Game game;
  std::string order;
  const auto note = [&](char letter) {
    return [&order, letter](const TidepoolTime* /*time*/) {
      order += letter;
      return TIDEPOOL_OK;
    };
  };
  const auto refuses = [&](TidepoolAccess line, TidepoolCode code, const char* piece) {
    game.fails(game.add_system(kScript, {line}, note('x')), code, piece);
  };
  refuses({9, "Unit"}, TIDEPOOL_INVALID_ARGUMENT, "give a TidepoolAccessMode");
  refuses({TIDEPOOL_ACCESS_READ, nullptr}, TIDEPOOL_INVALID_ARGUMENT, "`table` must not be null");
  refuses({TIDEPOOL_ACCESS_READ, "Ledger"}, TIDEPOOL_INVALID_ARGUMENT, "but persistent");
  refuses({TIDEPOOL_ACCESS_READ, "Body", "at.x"}, TIDEPOOL_NOT_FOUND, "whole ones: id, at");
  refuses({TIDEPOOL_ACCESS_READ, "Shout", "who"}, TIDEPOOL_INVALID_ARGUMENT, "give no column");
  refuses({TIDEPOOL_ACCESS_WRITE, "Shout"}, TIDEPOOL_INVALID_ARGUMENT, "but an event table");
  refuses({TIDEPOOL_ACCESS_SEND, "Unit"}, TIDEPOOL_INVALID_ARGUMENT, "but ephemeral");
  refuses({TIDEPOOL_ACCESS_RECORD, "Camp"}, TIDEPOOL_NOT_FOUND, "no domain");
  game.fails(game.add_system({.name = "x", .phase = 6}, {}, note('x')), TIDEPOOL_INVALID_ARGUMENT,
             "TidepoolPhase");
  game.fails(game.add_system({}, {}, note('x')), TIDEPOOL_INVALID_ARGUMENT, "needs a name");
  game.fails(game.add_system({.name = "cool"}, {}, note('x')), TIDEPOOL_ALREADY_EXISTS, "`cool`");
  game.fails(tidepool_add_system(game.db, &kScript, relay<Game::SystemBody>, nullptr),
             TIDEPOOL_INVALID_ARGUMENT, "`size`");

  game.must(game.add_system({.name = "a", .phase = TIDEPOOL_PHASE_UPDATE, .after = "cool, ai"},
                            {{TIDEPOOL_ACCESS_WRITE, "Ember"}}, note('a')));
  game.must(game.add_system({.name = "b", .phase = TIDEPOOL_PHASE_UPDATE, .group = "ai"}, {}, note('b')));
  game.must(game.add_system({.name = "c", .phase = TIDEPOOL_PHASE_UPDATE, .before = "b", .every = 2}, {},
                            note('c')));
  game.must(tidepool_execute(game.db, ".frames 2"));
  CHECK(order == "cbaba");
  game.fails(game.add_system(kScript, {}, note('x')), TIDEPOOL_REFUSED, "sealed");
}

TEST_CASE("a C system that conflicts with a declared one needs an order") {
  Game game;
  game.must(game.add_system({.name = "fan", .phase = TIDEPOOL_PHASE_UPDATE},
                            {{TIDEPOOL_ACCESS_WRITE, "Ember", "heat"}},
                            [](const TidepoolTime* /*time*/) { return TIDEPOOL_OK; }));
  game.fails(tidepool_step(game.db), TIDEPOOL_SCHEDULE, "writes Ember.heat");
}

TEST_CASE("a warm frame with a C system allocates nothing") {
  Game game;
  TidepoolDatabase* const db = game.db;
  const TidepoolHandle unit = game.spawn("Unit");
  const TidepoolField heat{"heat", integer(-1)};
  const TidepoolField words{"words", text("longer than a string keeps inside itself")};
  const TidepoolField health[] = {{"health", integer(3)}, {"team", integer(2)}};
  const TidepoolRow rows[] = {{"Ember", &heat, 1}, {"Shout", &words, 1}, {"Unit", health, 2}};
  const TidepoolColumn column{"health", "int"};
  const auto go_on = [](void* /*context*/, const auto* /*rows*/) { return true; };
  const auto script = [&](const TidepoolTime* /*time*/) {
    TidepoolValue value{};
    for (const TidepoolCode code :
         {tidepool_spawn(db, &rows[0], 1, nullptr), tidepool_send(db, &rows[1]),
          tidepool_write(db, unit, &rows[2]), tidepool_read(db, unit, "Unit", "team", &value),
          tidepool_each_event(db, "Shout", go_on, nullptr),
          tidepool_write_chunks(db, "Unit", &column, 1, 1, go_on, nullptr)}) {
      if (code != TIDEPOOL_OK) return code;
    }
    return TIDEPOOL_OK;
  };
  game.must(game.add_system(kScript,
                            {{TIDEPOOL_ACCESS_RECORD, "Ember"},
                             {TIDEPOOL_ACCESS_SEND, "Shout"},
                             {TIDEPOOL_ACCESS_READ, "Shout"},
                             {TIDEPOOL_ACCESS_WRITE, "Unit"}},
                            script));
  game.must(tidepool_execute(db, ".frames 400"));
  const std::uint64_t before = allocations();
  const TidepoolCode code = tidepool_step(db);
  CHECK(allocations() == before);
  game.must(code);
}

TEST_CASE("between frames, C visits events and consumes none") {
  const Game game;
  const TidepoolHandle unit = game.spawn("Unit");
  for (int i = 0; i < 2; ++i) game.must(game.send("Shout", {{"who", handle(unit)}, {"words", text("ho")}}));
  game.must(tidepool_execute(game.db, "greet(\"a boundary\")"));
  CHECK(shouts(game) + shouts(game) == "hohohoho");
  int visits = 0;
  auto stop = [&](const TidepoolRow* /*event*/) { return ++visits < 0; };
  game.must(tidepool_each_event(game.db, "Shout", relay<decltype(stop)>, &stop));
  CHECK(visits == 1);
  game.fails(game.send("Unit", {}), TIDEPOOL_INVALID_ARGUMENT, "is not an event table");
  game.fails(game.send("Shout", {{"who", integer(1)}}), TIDEPOOL_INVALID_ARGUMENT, "a handle");
}

TEST_CASE("a C observer hears of a tracked table until it is ended") {
  const Game game;
  std::vector<TidepoolNotice> notices;
  TidepoolHandle last{};
  std::uint32_t subscription = 0;
  auto hear = [&](TidepoolNotice notice, const TidepoolHandle* entity) {
    notices.push_back(notice);
    last = *entity;
    if (notice == TIDEPOOL_NOTICE_DETACH) game.must(tidepool_unsubscribe(game.db, subscription));
  };
  const TidepoolNoticeFunction function = relay<decltype(hear)>;
  game.fails(tidepool_observe(game.db, "Body", function, &hear, nullptr), TIDEPOOL_INVALID_ARGUMENT,
             "`track: changes`");
  game.must(tidepool_observe(game.db, "Unit", function, &hear, &subscription));
  const TidepoolHandle unit = game.spawn("Unit");
  game.must(tidepool_step(game.db));
  game.must(game.write(unit, "Unit", {{"health", integer(3)}}));
  game.must(tidepool_step(game.db));
  game.must(tidepool_destroy(game.db, unit, "Folk"));
  game.spawn("Unit");
  game.must(tidepool_step(game.db));
  CHECK(notices == std::vector{TIDEPOOL_NOTICE_ATTACH, TIDEPOOL_NOTICE_CHANGE, TIDEPOOL_NOTICE_DETACH});
  CHECK(is_same(last, unit));
  game.fails(tidepool_unsubscribe(game.db, subscription), TIDEPOOL_NOT_FOUND, "no subscription");
}

TEST_CASE("a C subscriber gets a view's rows before and after") {
  const Game game;
  std::string heard;
  const auto spell = [](const TidepoolRow* row) {
    return row == nullptr ? "-"
                          : bytes_of(row->fields[0].value) + std::to_string(row->fields[1].value.integer);
  };
  auto hear = [&](const TidepoolRow* before, const TidepoolRow* after) {
    heard += spell(before) + ">" + spell(after) + " ";
  };
  const TidepoolDeltaFunction function = relay<decltype(hear)>;
  std::uint32_t subscription = 0;
  game.fails(tidepool_subscribe(game.db, "Ledger", function, &hear, nullptr), TIDEPOOL_INVALID_ARGUMENT,
             "declare a `view`");
  game.must(tidepool_subscribe(game.db, "Dear", function, &hear, &subscription));
  game.must(tidepool_execute(
      game.db, "buy(\"axe\", 9); buy(\"pin\", 1); UPDATE Ledger SET cost = cost - 1; DELETE FROM Ledger"));
  game.must(tidepool_unsubscribe(game.db, subscription));
  game.must(tidepool_execute(game.db, "buy(\"saw\", 9)"));
  CHECK(heard == "->axe9 axe9>axe8 axe8>- ");
}

}  // namespace
}  // namespace tidepool::testing::c_api
