// What must be the same on every platform: the Arena's bits on both back ends, and the files.
#include <cstdlib>
#include <filesystem>

#include "arena.tide.h"
#include "tests/persistent/support.h"
#include "tests/support/schemas.h"
#include "tests/support/targets.h"
#include "tidepool/recovery.h"
#include "tidepool/runner.h"

namespace tidepool::testing {
namespace {

constexpr std::uint64_t kDigestAfter200 = 0x766630abd77f7830U;

Database open_arena(bool is_interpreted, Options options) {
  static const auto kSchema = compile_file("examples/arena/arena.tide");
  if (is_interpreted) return must(compiler::open_interpreted(kSchema, std::move(options)));
  return must(arena::Database::open(std::move(options)));
}

void begin_match(Database& db) {
  db.singleton<arena::Setting>() = {.units = 1000, .shots_per_tick = 64};
  must(db.transaction([&]() -> Status {
    for (int id = 1; id <= 1000; ++id)
      TIDEPOOL_TRY(
          db.table<arena::Player>().insert({.id = id, .name = "Zo\xC3\xAB", .level = id % 50 + 1}).status());
    return {};
  }));
}

void play(Database& db, int frames) {
  while (frames-- > 0) must(db.frame().step());
}

// The file has the players, and the world halfway through the match.
void check_plays_on(const std::string& path) {
  CAPTURE(path);
  const Folder folder;
  write_bytes(folder / "save.db", bytes_of(path));
  must(verify(folder / "save.db"));
  for (const bool is_interpreted : {false, true}) {
    Database db = open_arena(is_interpreted, {.path = folder / "save.db"});
    CHECK(db.table<arena::Player>().find(1000)->name == "Zo\xC3\xAB");
    must(db.load_world("half time"));
    play(db, 100);
    CHECK(db.digest() == kDigestAfter200);
    must(db.save_world("full time"));
  }
}

TEST_CASE("the Arena ends on one digest") {
  on_each_target([](const std::string& target, bool force_scalar) {
    for (const bool is_interpreted : {false, true}) {
      Database db = open_arena(is_interpreted, {.force_scalar = force_scalar});
      begin_match(db);
      play(db, 200);
      CHECK_MESSAGE(db.digest() == kDigestAfter200, target, is_interpreted ? ", interpreted" : "");
    }
  });
}

// TIDEPOOL_EXCHANGE names this platform's file, in a folder that the others leave theirs in.
TEST_CASE("a save and its world open here, as do those of the other platforms") {
  const Folder folder;
  {
    Database db = open_arena(false, {.path = folder / "save.db",
                                     .durability = Durability::background,
                                     .workers = 2,
                                     .min_rows_per_worker = 64});
    CHECK(arena::Database::open({.path = folder / "save.db"}).status().code() == Code::busy);
    begin_match(db);
    play(db, 100);
    must(db.save_world("half time"));
    must(db.flush());
    CHECK(open_arena(false, {.path = folder / "save.db", .read_only = true}).table<arena::Player>().size() ==
          1000);
    for (int round = 0; round < 2; ++round) must(db.backup(folder / "slot.db"));
    CHECK(Runner::start(db).ok() == detail::has_threads());
  }
  CHECK(folder.list() == "save.db slot.db");
  check_plays_on(folder / "save.db");
  check_plays_on(folder / "slot.db");
  const char* own = std::getenv("TIDEPOOL_EXCHANGE");
  if (own == nullptr) return;
  write_bytes(own, bytes_of(folder / "save.db"));
  for (const auto& file : std::filesystem::directory_iterator(detail::path_of(own).parent_path())) {
    MESSAGE("opening ", detail::text_of(file.path().filename()));
    check_plays_on(detail::text_of(file.path()));
  }
}

}  // namespace
}  // namespace tidepool::testing
