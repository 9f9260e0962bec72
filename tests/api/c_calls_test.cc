// Routines, the catalog, transactions, snapshots and backups, from C.
#include <filesystem>
#include <map>
#include <random>

#include "tests/api/c_camp.h"

namespace tidepool::testing::c_api {
namespace {

TidepoolValue run_with(const Game& game, const Statement& statement, const Fields& arguments) {
  for (const TidepoolField& argument : arguments)
    game.must(tidepool_bind(statement.get(), argument.name, &argument.value));
  game.must(tidepool_run(statement.get()));
  TidepoolValue result{};
  if (tidepool_row_count(statement.get()) != 0) game.must(tidepool_get(statement.get(), 0, 0, &result));
  return result;
}

TEST_CASE("C calls queries, commands and systems with bound arguments") {
  const Game game;
  const TidepoolHandle first = game.spawn("Unit");
  const Statement recruit = game.prepare("recruit");
  game.fails(tidepool_run(recruit.get()), TIDEPOOL_INVALID_ARGUMENT, "`@label` has no value");
  const TidepoolValue made = run_with(
      game, recruit,
      {{"label", text("forward")}, {"at.x", real(1)}, {"@at.y", integer(2)}, {"friend", handle(first)}});
  REQUIRE(made.kind == TIDEPOOL_HANDLE);
  CHECK(game.read(made.handle, "Body", "at.y").real == 2);
  CHECK(is_same(game.read(made.handle, "Unit", "friend").handle, first));
  CHECK(bytes_of(game.read({}, "Camp", "motto")) == "forward");
  const Statement greet = game.prepare("greet");
  CHECK(bytes_of(run_with(game, greet, {{"name", text("Ann")}})) == "Ann");
  CHECK(game.ask("greet(\"Bob\")") == "Bob");
  CHECK(run_with(game, game.prepare("team_size"), {{"team", integer(1)}}).integer == 1);

  const Statement buy = game.prepare("buy");
  CHECK(run_with(game, buy, {{"item", text("axe")}, {"cost", integer(3)}}).integer == 1);
  game.must(tidepool_bind_integer(buy.get(), "cost", 0));
  CHECK(tidepool_run(buy.get()) == TIDEPOOL_REQUIREMENT_FAILED);
  CHECK(std::string(tidepool_failure_name(game.db)) == "Worthless");
  game.fails(tidepool_bind_text(buy.get(), "cost", "1", 1), TIDEPOOL_INVALID_ARGUMENT, "cannot bind `@cost`");
  game.fails(tidepool_bind_integer(buy.get(), "price", 1), TIDEPOOL_NOT_FOUND, "it has: item, cost");
  TidepoolValue value{77};
  game.fails(tidepool_bind(buy.get(), "cost", &value), TIDEPOOL_INVALID_ARGUMENT, "TidepoolValueKind");
  game.fails(tidepool_get(buy.get(), 0, 0, &value), TIDEPOOL_NOT_FOUND, "there is no row 0");

  TidepoolStatement* refused = nullptr;
  TidepoolPrepareOptions options{.size = sizeof(options), .allow_writes = true, .allow_systems = 1};
  game.fails(tidepool_prepare(game.db, "cool", &options, &refused), TIDEPOOL_REFUSED, "runs in frames");
  // A program that was built before `allow_systems` has other bytes there.
  options.size = offsetof(TidepoolPrepareOptions, allow_systems);
  game.fails(tidepool_prepare(game.db, "greet", &options, &refused), TIDEPOOL_REFUSED, "`allow_systems`");
  game.must(tidepool_prepare(game.db, "buy", &options, &refused));
  tidepool_finalize(refused);
}

TEST_CASE("C learns the id or the handle of an insert") {
  const Game game;
  const Statement saved = game.prepare("INSERT INTO Ledger (item, cost) VALUES (@item, 1) RETURNING id");
  CHECK(run_with(game, saved, {{"item", text("axe")}}).integer == 1);
  CHECK(run_with(game, saved, {{"item", text("saw")}}).integer == 2);
  TidepoolHandle entity{};
  game.fails(tidepool_spawned(saved.get(), &entity), TIDEPOOL_NOT_FOUND, "RETURNING id");

  for (const char* source : {"insert Unit { team = @team }", "INSERT INTO Unit (team) VALUES (@team)",
                             "from generate(100) i | insert Unit { team = i == 99 ? @team : 0 }",
                             "let u = insert Unit { team = @team } | upsert Asleep for u { }"}) {
    CAPTURE(source);
    const Statement insert = game.prepare(source);
    for (const int team : {2, 3}) {
      run_with(game, insert, {{"team", integer(team)}});
      game.must(tidepool_spawned(insert.get(), &entity));
      CHECK(game.read(entity, "Unit", "team").integer == team);
    }
    game.must(tidepool_bind_integer(insert.get(), "team", 9));
    CHECK(tidepool_run(insert.get()) == TIDEPOOL_CONSTRAINT);
    CHECK(tidepool_spawned(insert.get(), &entity) == TIDEPOOL_NOT_FOUND);
  }
  CHECK(game.ask("SELECT count(*) FROM Unit") == "206");
}

TEST_CASE("the catalog lists tables and routines to C") {
  const Game game;
  std::map<std::string, std::string> entries;
  auto note = [&](const TidepoolEntry* entry) {
    static constexpr const char* kKinds[] = {"persistent", "ephemeral", "event",  "singleton", "view",
                                             "query",      "command",   "called", "system"};
    std::string& line = entries[entry->name] = kKinds[entry->kind];
    if (entry->domain != nullptr) line.append(" in ") += entry->domain;
    if (entry->tracks_changes) line += " tracked";
    for (const TidepoolColumn& column : std::span(entry->columns, entry->column_count))
      line.append(", ").append(column.name).append(": ") += column.type;
    return true;
  };
  game.must(tidepool_catalog(game.db, relay<decltype(note)>, &note));
  CHECK(entries.size() == 19);
  CHECK(
      entries["Unit"].starts_with("ephemeral in Folk tracked, id: int, health: int, team: int, bunk: int?"));
  CHECK(entries["Body"] == "ephemeral in Folk, id: int, at.x: float, at.y: float");
  CHECK(entries["Ledger"] == "persistent, id: int, item: string, cost: int");
  CHECK(entries["Blink"] == "event, who: handle(Folk)");
  CHECK(entries["Camp"].starts_with("singleton, day: int"));
  CHECK(entries["Dear"].starts_with("view, item: string"));
  CHECK(entries["team_size"] == "query, team: int");
  CHECK(entries["buy"] == "command, item: string, cost: int");
  CHECK(entries["recruit"] == "called, label: string, at.x: float, at.y: float, friend: handle(Folk)");
  CHECK(entries["cool"] == "system");
  int visits = 0;
  auto stop = [&](const TidepoolEntry* /*entry*/) { return ++visits < 0; };
  game.must(tidepool_catalog(game.db, relay<decltype(stop)>, &stop));
  CHECK(visits == 1);
}

TEST_CASE("a transaction from C commits all or nothing, and nests") {
  const Game game;
  const auto transact = [&](auto body) {
    return tidepool_transaction(game.db, relay<decltype(body)>, &body);
  };
  game.must(transact([&] {
    game.must(tidepool_execute(game.db, "buy(\"axe\", 1)"));
    game.fails(transact([&] { return tidepool_execute(game.db, "buy(\"saw\", 1); buy(\"air\", 0)"); }),
               TIDEPOOL_REQUIREMENT_FAILED, "Worthless");
    game.fails(tidepool_step(game.db), TIDEPOOL_REFUSED, "transaction");
    return TIDEPOOL_OK;
  }));
  game.fails(transact([&] {
               game.must(tidepool_execute(game.db, "DELETE FROM Ledger"));
               return tidepool_fail(game.db, TIDEPOOL_REFUSED, "second thoughts");
             }),
             TIDEPOOL_REFUSED, "second thoughts");
  CHECK(game.ask("SELECT item FROM Ledger") == "axe");
}

TEST_CASE("C takes, restores, encodes and decodes snapshots") {
  const Game game;
  TidepoolDatabase* const db = game.db;
  const TidepoolHandle unit = game.spawn("Unit");
  TidepoolSnapshot* snapshot = nullptr;
  game.must(tidepool_snapshot(db, &snapshot));
  const TidepoolSnapshot* const first = snapshot;
  game.must(game.write(unit, "Unit", {{"health", integer(4)}}));
  game.must(tidepool_snapshot(db, &snapshot));
  CHECK(snapshot == first);
  const std::uint64_t taken = game.digest();
  const void* bytes = nullptr;
  std::size_t size = 0;
  game.must(tidepool_encode(db, snapshot, &bytes, &size));

  game.must(tidepool_destroy(db, unit, "Folk"));
  game.must(tidepool_restore(db, snapshot, false));
  CHECK(game.digest() == taken);
  game.must(tidepool_execute(db, "order()"));
  game.fails(tidepool_restore(db, snapshot, false), TIDEPOOL_REFUSED, "call");
  game.must(tidepool_restore(db, snapshot, true));

  TidepoolSnapshot* decoded = nullptr;
  CHECK(tidepool_decode(db, bytes, size - 1, &decoded) == TIDEPOOL_CORRUPT);
  CHECK(decoded == nullptr);
  game.must(tidepool_decode(db, bytes, size, &decoded));
  tidepool_free_snapshot(snapshot);
  game.must(tidepool_destroy(db, unit, "Folk"));
  game.must(tidepool_restore(db, decoded, false));
  CHECK(game.read(unit, "Unit", "health").integer == 4);

  TidepoolDatabase* other = nullptr;
  REQUIRE(tidepool_open("ephemeral table Rock { id: int @id }", nullptr, &other) == TIDEPOOL_OK);
  CHECK(tidepool_restore(other, decoded, false) != TIDEPOOL_OK);
  tidepool_close(other);
  tidepool_free_snapshot(decoded);
}

TEST_CASE("a backup from C opens as a save, with its worlds") {
  const Game game;
  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("tidepool-c-" + std::to_string(std::random_device()()));
  const std::string path = (folder / "camp.db").string();
  const TidepoolHandle unit = game.spawn("Unit", {{"health", integer(7)}});
  game.must(tidepool_execute(game.db, "buy(\"axe\", 1)"));
  game.must(tidepool_save_world(game.db, "dusk"));
  game.fails(tidepool_backup(game.db, path.c_str()), TIDEPOOL_IO, "camp.db");
  std::filesystem::create_directory(folder);
  game.must(tidepool_backup(game.db, path.c_str()));
  {
    camp::Database copy = *camp::Database::open({.path = path});
    REQUIRE(copy.load_world("dusk").ok());
    CHECK(copy.table<const camp::Ledger>().size() == 1);
    CHECK(copy.table<const camp::Unit>().find(Handle<camp::Folk>{unit.id, unit.generation})->health == 7);
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace tidepool::testing::c_api
