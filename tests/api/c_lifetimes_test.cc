// Null pointers, wrapped databases that close or move, and handles that are freed at awkward times.
#include "tests/api/c_camp.h"

namespace tidepool::testing::c_api {
namespace {

// Each call that takes a database, with null for every other pointer.
std::vector<std::function<TidepoolCode(TidepoolDatabase*)>> calls_with_nulls() {
  return {
      [](TidepoolDatabase* db) { return tidepool_execute(db, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_transaction(db, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_backup(db, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_snapshot(db, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_restore(db, nullptr, false); },
      [](TidepoolDatabase* db) { return tidepool_encode(db, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_decode(db, nullptr, 1, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_prepare(db, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_spawn(db, nullptr, 1, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_attach(db, {}, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_detach(db, {}, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_destroy(db, {}, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_is_alive(db, {}, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_resolve(db, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_read(db, {}, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_write(db, {}, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_send(db, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_each_event(db, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) {
        return tidepool_write_chunks(db, nullptr, nullptr, 1, 1, nullptr, nullptr);
      },
      [](TidepoolDatabase* db) { return tidepool_add_system(db, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_observe(db, nullptr, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_subscribe(db, nullptr, nullptr, nullptr, nullptr); },
      [](TidepoolDatabase* db) { return tidepool_catalog(db, nullptr, nullptr); },
  };
}

bool has(const char* message, const char* piece) { return std::strstr(message, piece) != nullptr; }

TEST_CASE("a null pointer from C gives a code and a message") {
  const Game game;
  const auto is_refused = [&](TidepoolCode code) {
    game.fails(code, TIDEPOOL_INVALID_ARGUMENT, "must not be null");
    tidepool_fail(game.db, TIDEPOOL_BUSY, "the next check must not find the last one's message");
  };
  for (const auto& call : calls_with_nulls()) {
    is_refused(call(game.db));
    CHECK(call(nullptr) == TIDEPOOL_INVALID_ARGUMENT);
  }
  CHECK(has(tidepool_failure_message(nullptr), "is null"));
  const TidepoolRow no_fields{"Unit", nullptr, 1};
  TidepoolValue value{};
  is_refused(tidepool_spawn(game.db, &no_fields, 1, nullptr));
  is_refused(tidepool_write(game.db, {}, &no_fields));
  is_refused(game.try_spawn(nullptr, {}));
  is_refused(game.try_spawn("Unit", {{nullptr}}));
  is_refused(tidepool_read(game.db, {}, "Unit", nullptr, &value));
  is_refused(tidepool_decode(game.db, "", 0, nullptr));
  is_refused(tidepool_fail(game.db, TIDEPOOL_BUSY, nullptr));
  CHECK(tidepool_fail(game.db, TIDEPOOL_OK, "no failure") == TIDEPOOL_INVALID_ARGUMENT);

  const Statement statement = game.prepare("team_size");
  for (TidepoolStatement* target : {statement.get(), static_cast<TidepoolStatement*>(nullptr)}) {
    CHECK(tidepool_bind(target, "team", nullptr) == TIDEPOOL_INVALID_ARGUMENT);
    CHECK(tidepool_bind(target, nullptr, &value) == TIDEPOOL_INVALID_ARGUMENT);
    CHECK(tidepool_get(target, 0, 0, nullptr) == TIDEPOOL_INVALID_ARGUMENT);
    CHECK(tidepool_spawned(target, nullptr) == TIDEPOOL_INVALID_ARGUMENT);
    CHECK(has(tidepool_statement_message(target), "null"));
  }
  tidepool_free_snapshot(nullptr);
}

TEST_CASE("a handle over a C++ database shares its state, and refuses once that closes or moves") {
  std::optional<camp::Database> database(*camp::Database::open());
  TidepoolDatabase* db = nullptr;
  REQUIRE(tidepool_wrap(&*database, &db) == TIDEPOOL_OK);
  std::vector<float> heights(70, 1.5F);
  REQUIRE(database->table<camp::Tile>().lend(heights.size(), heights.data()).ok());
  const TidepoolColumn height{"height", "float"};
  auto raise = [&](const TidepoolChunk* chunk) {
    static_cast<float*>(chunk->writable[0])[chunk->size - 1] += 1;
    return true;
  };
  REQUIRE(tidepool_write_chunks(db, "Tile", &height, 1, 1, relay<decltype(raise)>, &raise) == TIDEPOOL_OK);
  CHECK(heights.back() == 2.5F);
  TidepoolStatement* statement = nullptr;
  TidepoolSnapshot* snapshot = nullptr;
  REQUIRE(tidepool_prepare(db, "SELECT count(*) FROM Tile", nullptr, &statement) == TIDEPOOL_OK);
  REQUIRE(tidepool_snapshot(db, &snapshot) == TIDEPOOL_OK);
  REQUIRE(tidepool_execute(db, ".snapshot\n.record") == TIDEPOOL_OK);

  {
    const camp::Database moved = std::move(*database);
    CHECK(tidepool_step(db) == TIDEPOOL_REFUSED);
    CHECK(has(tidepool_failure_message(db), "was moved"));
    for (Database* vacant : {static_cast<Database*>(&*database), static_cast<Database*>(nullptr)}) {
      TidepoolDatabase* refused = nullptr;
      CHECK(tidepool_wrap(vacant, &refused) != TIDEPOOL_OK);
      CHECK(has(tidepool_failure_message(refused), vacant != nullptr ? "moved from" : "null"));
      tidepool_close(refused);
    }
  }
  database.reset();
  for (const auto& call : calls_with_nulls()) CHECK(call(db) == TIDEPOOL_REFUSED);
  CHECK(has(tidepool_failure_message(db), "has closed"));
  CHECK(tidepool_run(statement) == TIDEPOOL_REFUSED);
  tidepool_close(db);
  CHECK(tidepool_run(statement) == TIDEPOOL_REFUSED);
  CHECK(has(tidepool_statement_message(statement), "database is closed"));
  tidepool_finalize(statement);
  tidepool_free_snapshot(snapshot);
}

TEST_CASE("closing a handle, even from its own system, ends its callbacks") {
  Game game;
  int calls = 0;
  auto hear = [&](TidepoolNotice /*notice*/, const TidepoolHandle* /*entity*/) { ++calls; };
  game.must(tidepool_observe(game.db, "Unit", relay<decltype(hear)>, &hear, nullptr));
  for (const char* name : {"first", "second"}) {
    game.must(game.add_system({.name = name, .phase = TIDEPOOL_PHASE_UPDATE},
                              {{TIDEPOOL_ACCESS_RECORD, "Folk"}}, [&](const TidepoolTime* /*time*/) {
                                ++calls;
                                game.spawn("Unit");
                                tidepool_close(std::exchange(game.db, nullptr));
                                return TIDEPOOL_OK;
                              }));
  }
  CHECK(tidepool_step(game.db) == TIDEPOOL_OK);
  if (game.generated) {
    CHECK(game.generated->frame().step().ok());
    CHECK(game.generated->table<const camp::Unit>().size() == 1);
  }
  CHECK(calls == 1);
}

TEST_CASE("a subscriber may free the statement that is running, and the database") {
  Game game;
  TidepoolStatement* const buy = game.prepare("buy(\"axe\", 9)").release();
  std::string item;
  auto hear = [&](const TidepoolRow* /*before*/, const TidepoolRow* after) {
    tidepool_finalize(buy);
    tidepool_close(std::exchange(game.db, nullptr));
    item = bytes_of(after->fields[0].value);
  };
  game.must(tidepool_subscribe(game.db, "Dear", relay<decltype(hear)>, &hear, nullptr));
  CHECK(tidepool_run(buy) == TIDEPOOL_OK);
  CHECK(item == "axe");
}

}  // namespace
}  // namespace tidepool::testing::c_api
