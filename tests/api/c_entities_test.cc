// Entities, their columns and singletons, from C.
#include "tests/api/c_camp.h"

namespace tidepool::testing::c_api {
namespace {

TEST_CASE("C spawns, attaches, detaches and destroys") {
  const Game game;
  TidepoolDatabase* const db = game.db;
  const TidepoolField place[] = {{"at.x", {.kind = TIDEPOOL_DOUBLE, .real = 2.5}}};
  const TidepoolRow rows[] = {{"Unit", nullptr, 0}, {"Body", place, 1}};
  TidepoolHandle unit{};
  game.must(tidepool_spawn(db, rows, 2, &unit));
  CHECK(game.is_alive(unit));
  CHECK(game.is_alive(unit, "Body"));
  CHECK(game.read(unit, "Unit", "health").integer == 10);
  CHECK(game.ask("from Body b | select b.at.x") == "2.5");

  game.must(game.attach(unit, "Asleep"));
  CHECK(game.read(unit, "Asleep", "id").integer == unit.id);
  game.fails(game.attach(unit, "Asleep"), TIDEPOOL_ALREADY_EXISTS, "already has a row");
  game.must(tidepool_detach(db, unit, "Asleep"));
  game.fails(tidepool_detach(db, unit, "Asleep"), TIDEPOOL_NOT_FOUND, "has none");
  TidepoolValue value{};
  game.fails(tidepool_read(db, unit, "Asleep", "id", &value), TIDEPOOL_NOT_FOUND, "has no row of Asleep");
  game.must(tidepool_execute(db, "from Body b | disable b"));
  game.fails(tidepool_read(db, unit, "Body", "at.x", &value), TIDEPOOL_NOT_FOUND, "disabled");

  game.must(tidepool_destroy(db, unit, "Folk"));
  const TidepoolHandle heir = game.spawn("Unit");
  CHECK_FALSE(game.is_alive(unit));
  for (const TidepoolHandle stale :
       {unit, TidepoolHandle{}, TidepoolHandle{999999, 1}, TidepoolHandle{~0U, ~0U}}) {
    const char* const why = stale.id == 0 ? "is none" : stale.id == ~0U ? "provisional" : "is gone";
    CHECK_FALSE(game.is_alive(stale));
    game.fails(tidepool_destroy(db, stale, "Folk"), TIDEPOOL_STALE_HANDLE, why);
    game.fails(tidepool_detach(db, stale, "Unit"), TIDEPOOL_STALE_HANDLE, why);
    game.fails(game.attach(stale, "Asleep"), TIDEPOOL_STALE_HANDLE, why);
    game.fails(tidepool_read(db, stale, "Unit", "health", &value), TIDEPOOL_STALE_HANDLE, why);
    game.fails(game.write(stale, "Unit", {{"health", integer(1)}}), TIDEPOOL_STALE_HANDLE, why);
  }
  CHECK(game.read(heir, "Unit", "health").integer == 10);
}

TEST_CASE("a spawn from C that is wrong makes nothing") {
  const Game game;
  const TidepoolRow apart[] = {{"Unit"}, {"Ember"}};
  const TidepoolRow twice[] = {{"Unit"}, {"Unit"}};
  game.fails(tidepool_spawn(game.db, apart, 2, nullptr), TIDEPOOL_INVALID_ARGUMENT, "different domains");
  game.fails(tidepool_spawn(game.db, twice, 2, nullptr), TIDEPOOL_INVALID_ARGUMENT, "give it once");
  game.fails(tidepool_spawn(game.db, twice, 0, nullptr), TIDEPOOL_INVALID_ARGUMENT, "at least one row");
  game.fails(game.try_spawn("Ghost", {}), TIDEPOOL_NOT_FOUND, "the schema has: Unit, Body");
  game.fails(game.try_spawn("Ledger", {}), TIDEPOOL_INVALID_ARGUMENT, "use a statement");
  game.fails(game.try_spawn("Tile", {}), TIDEPOOL_CONSTRAINT, "external");
  game.fails(game.try_spawn("Pack", {}), TIDEPOOL_INVALID_ARGUMENT, "Pack.trade has no default");
  game.fails(game.try_spawn("Unit", {{"helth", integer(1)}}), TIDEPOOL_NOT_FOUND, "it has: health, team");
  game.fails(game.try_spawn("Unit", {{"team", integer(4)}}), TIDEPOOL_CONSTRAINT, "buckets");
  game.fails(tidepool_destroy(game.db, {1, 1}, "Camp"), TIDEPOOL_NOT_FOUND, "the domains are: ");
  CHECK(game.ask("SELECT count(*) FROM Unit") == "0");
}

TEST_CASE("each kind of value that C reads can be written back") {
  const Game game;
  const TidepoolHandle first = game.spawn("Pack", {{"trade", text("Guard")},
                                                   {"label", text({"a\0b", 3})},
                                                   {"motto", text("onward")},
                                                   {"seal", text("\xff", TIDEPOOL_BINARY)},
                                                   {"key", text("01020304-0506-0708-090a-0b0c0d0e0f10")},
                                                   {"since", text("1970-01-01T00:00:01Z")},
                                                   {"pay", real(2.5)},
                                                   {"big", {TIDEPOOL_UNSIGNED, -1}},
                                                   {"full", {TIDEPOOL_BOOL, 1}},
                                                   {"coins", text("[1, 2]")},
                                                   {"goal.y", integer(3)}});
  // The values are all held at once, and so must not share memory with a later read.
  Fields fields;
  std::vector<std::uint32_t> kinds;
  for (const char* name :
       {"trade", "label", "motto", "seal", "key", "since", "pay", "big", "full", "coins", "goal.y"}) {
    fields.push_back({name, game.read(first, "Pack", name)});
    kinds.push_back(fields.back().value.kind);
  }
  CHECK(kinds == std::vector<std::uint32_t>{TIDEPOOL_ENUM, TIDEPOOL_TEXT, TIDEPOOL_TEXT, TIDEPOOL_BINARY,
                                            TIDEPOOL_BINARY, TIDEPOOL_INTEGER, TIDEPOOL_DOUBLE,
                                            TIDEPOOL_UNSIGNED, TIDEPOOL_BOOL, TIDEPOOL_BINARY,
                                            TIDEPOOL_DOUBLE});
  CHECK(bytes_of(fields[0].value) == "Guard");
  CHECK(bytes_of(fields[1].value) == std::string("a\0b", 3));
  CHECK(fields[5].value.integer == 1'000'000);
  CHECK(fields[6].value.real == 2.5);
  game.spawn("Pack", fields);
  CHECK(game.ask("from Pack p | select p.motto") == "onward onward");
  CHECK(game.ask("from Pack p | select p.coins") == "[1, 2] [1, 2]");
  CHECK(game.ask(
            "SELECT count(*) FROM (SELECT DISTINCT trade, label, seal, key, since, pay, big FROM Pack) p") ==
        "1");

  game.must(game.write(first, "Pack", {{"goal.x", {TIDEPOOL_NULL}}}));
  CHECK(game.read(first, "Pack", "goal.y").kind == TIDEPOOL_NULL);
  game.must(game.write(first, "Pack", {{"goal.x", real(1)}}));
  CHECK(game.read(first, "Pack", "goal.y").real == 0);

  const std::uint64_t before = game.digest();
  const auto refuses = [&](const char* name, TidepoolValue value, TidepoolCode code, const char* piece) {
    game.fails(game.write(first, "Pack", {{"label", text("lost")}, {name, value}}), code, piece);
  };
  refuses("big", integer(-1), TIDEPOOL_OVERFLOW, "cannot set Pack.big: -1 does not fit");
  refuses("big", real(1.5), TIDEPOOL_INVALID_ARGUMENT, "does not convert");
  refuses("full", text("yes"), TIDEPOOL_INVALID_ARGUMENT, "does not convert");
  refuses("pay", {TIDEPOOL_NULL}, TIDEPOOL_INVALID_ARGUMENT, "`decimal` cannot be null");
  refuses("key", text("short", TIDEPOOL_BINARY), TIDEPOOL_INVALID_ARGUMENT, "16 bytes");
  refuses("coins", text("odd", TIDEPOOL_BINARY), TIDEPOOL_INVALID_ARGUMENT, "not the elements");
  refuses("seal", {.kind = TIDEPOOL_BINARY, .size = 1}, TIDEPOOL_INVALID_ARGUMENT, "must not be null");
  refuses("seal", {77}, TIDEPOOL_INVALID_ARGUMENT, "give a TidepoolValueKind");
  refuses("id", integer(1), TIDEPOOL_NOT_FOUND, "stores no `id`");
  CHECK(game.write(first, "Pack", {{"motto", text("far too long")}}) != TIDEPOOL_OK);
  CHECK(game.write(first, "Pack", {{"trade", text("Thief")}}) != TIDEPOOL_OK);
  CHECK(game.digest() == before);
}

TEST_CASE("writes from C reach indexes, grids, hierarchies and quiet words") {
  const Game game;
  const TidepoolHandle ann = game.spawn("Unit", {{"tent", integer(1)}, {"bunk", integer(1)}});
  const TidepoolHandle bob = game.spawn("Unit", {{"tent", integer(1)}, {"bunk", integer(2)}});
  game.must(game.write(bob, "Unit", {{"team", integer(3)}, {"friend", handle(ann)}}));
  CHECK(game.ask("team_size(3)") == "1");
  CHECK(is_same(game.read(bob, "Unit", "friend").handle, ann));
  game.fails(game.write(bob, "Unit", {{"health", integer(1)}, {"bunk", integer(1)}}), TIDEPOOL_ALREADY_EXISTS,
             "bunk");
  CHECK(game.read(bob, "Unit", "health").integer == 10);
  // One column at a time, this would pass through Ann's key.
  game.must(game.write(bob, "Unit", {{"bunk", integer(1)}, {"tent", integer(2)}}));

  const char* const near =
      "from Body b | filter b.at.x > 90 && b.at.x < 110 && b.at.y > 0 && b.at.y < 9 | select b.at.y";
  game.must(game.attach(ann, "Body", {{"at.y", real(5)}}));
  CHECK(game.ask(near).empty());
  game.must(game.write(ann, "Body", {{"at.x", real(100)}}));
  CHECK(game.ask(near) == "5");

  const TidepoolHandle base = game.spawn("Pole");
  const TidepoolHandle top = game.spawn("Pole");
  game.must(game.write(top, "Pole", {{"parent", handle(base)}, {"height", integer(2)}}));
  CHECK(game.read(top, "Pole", "depth").integer == 1);
  game.fails(game.write(top, "Pole", {{"height", integer(3)}, {"depth", integer(0)}}), TIDEPOOL_CONSTRAINT,
             "kept by the engine");
  CHECK(game.write(base, "Pole", {{"parent", handle(top)}}) == TIDEPOOL_CONSTRAINT);

  const TidepoolHandle ember = game.spawn("Ember");
  for (int frame = 0; frame < 2; ++frame) game.must(tidepool_step(game.db));
  game.must(game.write(ember, "Ember", {{"heat", integer(-1)}, {"size", integer(1)}}));
  game.must(tidepool_step(game.db));
  CHECK_FALSE(game.is_alive(ember, "Ember"));
}

TEST_CASE("C reads and writes a singleton") {
  const Game game;
  game.must(game.write({}, "Camp", {{"name", text("Riverside")}, {"day", integer(2)}}));
  game.must(game.write({}, "Camp", {{"day", integer(3)}}));
  game.must(game.write({}, "Camp", {{"motto", game.read({}, "Camp", "name")}}));
  CHECK(game.ask("from Camp c | filter c.name == c.motto | select c.day") == "3");
  CHECK(bytes_of(game.read({}, "Camp", "name")) == "Riverside");
  game.fails(game.write({1, 1}, "Camp", {{"day", integer(4)}}), TIDEPOOL_INVALID_ARGUMENT, "is a singleton");
  game.fails(game.write({}, "Shout", {}), TIDEPOOL_INVALID_ARGUMENT, "but an event table");
}

TEST_CASE("stores to chunks from C reach grids, views and quiet words") {
  const Game game;
  const auto fill = [&](const char* table, TidepoolColumn column, auto value) {
    auto store = [&](const TidepoolChunk* chunk) {
      CHECK(chunk->writable[0] == chunk->columns[0].first);
      for (std::size_t slot = 0; slot < chunk->size; ++slot) {
        if ((chunk->mask[slot / 64] >> slot % 64 & 1) != 0)
          std::memcpy(static_cast<char*>(chunk->writable[0]) + slot * chunk->columns[0].stride, &value,
                      sizeof(value));
      }
      return true;
    };
    return tidepool_write_chunks(game.db, table, &column, 1, 1, relay<decltype(store)>, &store);
  };
  game.must(tidepool_execute(game.db,
                             "from generate(200) i | let u = insert Unit { team = 0 } | upsert Body for u { "
                             "at = Vec { x = 0, y = 1 } } "
                             "| insert Ember { heat = 1, size = 1 };\n.frames 2"));
  const char* const near =
      "from Body b | filter b.at.x > 90 && b.at.x < 110 && b.at.y > 0 && b.at.y < 9 | aggregate count()";
  CHECK(game.ask(near) == "0");
  game.must(fill("Body", {"at.x", "float"}, 100.0F));
  CHECK(game.ask(near) == "200");
  game.must(fill("Unit", {"health", "int"}, 1));
  game.must(fill("Ember", {"heat", "int"}, -1));
  game.must(tidepool_step(game.db));
  CHECK(game.ask("SELECT count(*) FROM Wounded") == "200");
  CHECK(game.ask("SELECT count(*) FROM Ember") == "0");

  game.spawn("Pack", {{"trade", integer(1)}});
  game.must(fill("Pack", {"big", "ulong"}, std::uint64_t{7}));
  CHECK(game.ask("from Pack p | select p.big") == "7");
  game.fails(fill("Unit", {"team", "int"}, 1), TIDEPOOL_INVALID_ARGUMENT, "use tidepool_write()");
  auto spawn = [&](const TidepoolChunk* /*chunk*/) {
    game.fails(game.try_spawn("Unit", {}), TIDEPOOL_REFUSED, "inside a loop");
    return false;
  };
  game.must(tidepool_each_chunk(game.db, "Unit", nullptr, 0, relay<decltype(spawn)>, &spawn));
  game.fails(tidepool_write_chunks(game.db, "Unit", nullptr, 0, 1, relay<decltype(spawn)>, &spawn),
             TIDEPOOL_INVALID_ARGUMENT, "`writable_count`");
}

}  // namespace
}  // namespace tidepool::testing::c_api
