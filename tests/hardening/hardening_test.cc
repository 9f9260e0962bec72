// A long game does not grow, and a failed allocation anywhere leaves a database that works.
#include <malloc.h>

#include <filesystem>

#include "arena.tide.h"
#include "src/base/files.h"
#include "src/compiler/driver/console.h"
#include "tests/ephemeral/support.h"
#include "tests/support/folder.h"
#include "tests/support/schemas.h"
#include "tidepool/prepare.h"

namespace tidepool::test {
namespace {

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST_CASE("a long Arena with commits grows neither its memory nor its save") {
  const int frames = std::getenv("TIDEPOOL_LONG") != nullptr ? 1'000'000 : 5000;
  const tidepool::testing::Folder folder;
  const std::string path = folder / "save.db";
  {
    arena::Database db = *arena::Database::open({.path = path, .durability = Durability::background});
    REQUIRE_OK(load_csv(db, "Player", TIDEPOOL_SOURCE_DIR "/examples/arena/players.csv"));
    db.singleton<arena::Setting>() = {.units = 1000, .shots_per_tick = 16};
    const auto play = [&](int count) {
      for (int frame = 0; frame < count; ++frame) {
        REQUIRE_OK(db.frame().step());
        const std::string name(20 + frame % 40, 'a');
        REQUIRE_OK(db.table<arena::Player>().update(
            {.id = frame % 1000 + 1, .name = name, .level = frame % 50 + 1}));
        if (frame % 100 != 99) continue;
        REQUIRE_OK(db.wounded_veterans(1, 10));
        REQUIRE_OK(db.flush());
      }
    };
    play(5000);
    const std::size_t own = db.memory_report().bytes;
    const std::size_t heap = heap_bytes();
    play(frames);
    MESSAGE("over ", frames, " frames the database went from ", own, " to ", db.memory_report().bytes,
            " bytes, and the heap from ", heap, " to ", heap_bytes());
    // A buffer may double once for a rare busy frame. The smallest leak of each frame would be past this.
    constexpr std::size_t kSlack = 64 << 10;
    CHECK(db.memory_report().bytes <= own + kSlack);
    CHECK(heap_bytes() <= heap + kSlack);
    CHECK(std::filesystem::file_size(detail::path_of(path + "-wal")) < 8 << 20);
  }
  CHECK(std::filesystem::file_size(detail::path_of(path)) < 256 << 10);
}

// Every kind of table and index, each operator that keeps rows, a load and a rollback.
Status use_everything(const compiler::Compilation& compilation, Database& db) {
  const std::string inputs = TIDEPOOL_SOURCE_DIR "/tests/fuzz/inputs/";
  compiler::Console console(compilation, db);
  TIDEPOOL_TRY(console.run({"enlist()"}).status());
  TIDEPOOL_TRY(console.step(2));
  const Result<Snapshot> snapshot = db.snapshot();
  TIDEPOOL_TRY(snapshot.status());
  TIDEPOOL_TRY(load_csv(db, "Item", inputs + "csv/items.csv"));
  for (const char* name : {"joins", "subqueries", "sets", "windows", "changes", "pipelines", "effects"}) {
    for (const sql::ScriptStatement& statement :
         sql::split_script(*read_file(inputs + "sql/" + name + ".sql")))
      TIDEPOOL_TRY(console.run({statement.text}).status());
  }
  Result<PreparedStatement> prepared = prepare(db, "SELECT name FROM Hero ORDER BY upper(name)");
  TIDEPOOL_TRY(prepared ? prepared->run().status() : prepared.status());
  const Result<std::vector<std::uint8_t>> bytes = db.encode(*snapshot);
  const Result<Snapshot> decoded = bytes ? db.decode(*bytes) : bytes.status();
  TIDEPOOL_TRY(decoded.status());
  return db.restore(*decoded);
}

TEST_CASE("failing the Nth allocation of both stores, for every N, gives an error and a usable database") {
  const auto compilation = testing::compile_file("tests/fuzz/world.tide");
  FlakyAllocator allocator;
  for (long n = 0; allocator.refusals == n; ++n) {
    CAPTURE(n);
    allocator.countdown = n;
    if (Result<Database> db = compiler::open_interpreted(compilation, {.allocator = allocator.hook()})) {
      const Status used = use_everything(*compilation, *db);
      CAPTURE(used.message());
      CHECK((used.ok() || (allocator.refusals > n && used.code() == Code::out_of_memory)));
      allocator.countdown = -1;
      compiler::Console console(*compilation, *db);
      REQUIRE_OK(console.step(2));
      // The command is all or nothing, and the index agrees with the rows.
      const auto rows_of = [&](const char* text) { return console.run({text})->size(); };
      const std::size_t heroes = rows_of("from Hero");
      CHECK((heroes == 0 || heroes == 3));
      CHECK(rows_of("from Hero h | filter h.name in (\"Ada\", \"Bo\", \"\")") == heroes);
      if (heroes == 0) REQUIRE_OK(console.run({"enlist()"}));
      REQUIRE_OK(console.run({"armies(1)"}));
    } else {
      CHECK(db.status().code() == Code::out_of_memory);
    }
    REQUIRE(allocator.bytes == 0);
  }
  CHECK(allocator.refusals > 100);
}

}  // namespace
}  // namespace tidepool::test
