// A game that is saved or recorded, and goes on elsewhere, on either back end.
#include "camp.tide.h"
#include "src/compiler/driver/console.h"
#include "tests/persistent/child.h"
#include "tests/persistent/support.h"
#include "tests/support/schemas.h"
#include "tidepool/recording.h"

namespace tidepool::testing {
namespace {

const std::shared_ptr<const compiler::Compilation>& camp_schema() {
  static const auto kSchema = compile_file("tests/worlds/camp.tide");
  return kSchema;
}

Database open_camp(bool is_compiled, const Options& options = {}) {
  if (is_compiled) return must(camp::Database::open(options));
  return must(compiler::open_interpreted(camp_schema(), options));
}

Status run(Database& db, const char* statement) {
  return compiler::Console(*camp_schema(), db).run({statement}).status();
}

// What the host does follows from the frame's number alone.
Status play_until(Database& db, std::int64_t end) {
  for (std::int64_t frame; (frame = db.frame().time().frame) < end;) {
    const Scene scene{static_cast<std::uint32_t>(frame % 3)};
    if (frame % 2 == 0) TIDEPOOL_TRY(db.in_scene(scene, [&] { return run(db, "found(\"Ada\")"); }));
    if (frame % 17 == 16) TIDEPOOL_TRY(db.unload_scene({1}));
    if (frame % 9 == 8) TIDEPOOL_TRY(run(db, "from Diary d | filter d.id % 2 == 1 | disable d"));
    TIDEPOOL_TRY(db.frame().pump(0.02));
  }
  return {};
}

TEST_CASE("a world that is loaded in another process plays on as one that never stopped") {
  constexpr std::int64_t kStop = 23;
  Database straight = open_camp(true);
  REQUIRE_OK(play_until(straight, kStop));
  REQUIRE(straight.scenes().size() == 3);
  std::vector<std::uint64_t> digests;
  for (std::int64_t frame = kStop; frame < kStop + 20; ++frame) {
    REQUIRE_OK(play_until(straight, frame));
    digests.push_back(straight.digest());
  }
  for (const bool saves_compiled : {true, false}) {
    const Folder folder;
    const Durability durability = saves_compiled ? Durability::background : Durability::sync;
    const Options options{.path = folder / "save.db", .durability = durability};
    Child(folder, [saves_compiled, durability](const Folder& own, const Child::Line& /*parent*/) {
      Database db = open_camp(saves_compiled, {.path = own / "save.db", .durability = durability});
      // The second save is written over the first, and the frames after it are no part of it.
      for (const std::int64_t stop : {kStop - 10, kStop})
        or_exit(play_until(db, stop)), or_exit(db.save_world("autosave"));
      or_exit(play_until(db, kStop + 5));
    }).join();
    for (const bool loads_compiled : {true, false}) {
      Database db = open_camp(loads_compiled, options);
      REQUIRE_OK(db.load_world("autosave"));
      for (std::size_t i = 0; i < digests.size(); ++i) {
        REQUIRE_OK(play_until(db, kStop + static_cast<std::int64_t>(i)));
        REQUIRE(db.digest() == digests[i]);
      }
    }
  }
}

TEST_CASE("text and lists come through an encoded snapshot, and a scene's lists of handles are remapped") {
  camp::Database db = must(camp::Database::open());
  REQUIRE_OK(play_until(db, 23));
  Database other = open_camp(false);
  REQUIRE_OK(other.restore(must(other.decode(must(db.encode(must(db.snapshot())))))));
  CHECK(other.digest() == db.digest());

  const auto count_friends = [](Database& world, Scene scene) {
    int count = 0;
    world.each<const camp::Pawn>([&](Handle<camp::Folk> pawn, const auto& row) {
      for (const Handle<camp::Folk> other_pawn : row.friends)
        count += world.scene_of(pawn) == scene && world.scene_of(other_pawn) == scene ? 1 : 0;
    });
    return count;
  };
  REQUIRE_OK(db.decode_scene(must(db.encode_scene({2})), {9}));
  CHECK(count_friends(db, {2}) > 0);
  CHECK(count_friends(db, {9}) == count_friends(db, {2}));
}

TEST_CASE("a standalone recording brings its world and the host's commands to another database") {
  camp::Database db = must(camp::Database::open());
  REQUIRE_OK(play_until(db, 10));
  const Snapshot earlier = must(db.snapshot());
  Recording recording = must(Recording::start(db, {.standalone = true}));
  std::vector<std::uint64_t> digests;
  for (int frame = 0; frame < 24; ++frame) {
    if (frame % 5 == 1) REQUIRE_OK(db.decree(3 + frame % 4));
    if (frame % 7 == 2) REQUIRE_OK(run(db, "event Order { words = \"march\" }"));
    if (frame == 15) REQUIRE_OK(db.restore(earlier));
    REQUIRE_OK(play_until(db, db.frame().time().frame + 1));
    digests.push_back(db.digest());
  }
  const std::vector<std::uint8_t> bytes = must(recording.encode());
  CHECK_FAILS(corrupt, "damaged", Recording::decode(std::span(bytes).first(bytes.size() - 1)));

  const Recording report = must(Recording::decode(bytes));
  REQUIRE(report.size() == digests.size());
  Database again = open_camp(false, report.timing());
  CHECK_FAILS(incompatible, "in order", report.replay(again, 3));
  for (std::size_t position = 0; position < report.size(); ++position) {
    REQUIRE_OK(report.replay(again, position));
    CHECK(again.digest() == digests[position]);
  }

  Database unlike = open_camp(true);
  REQUIRE_OK(unlike.frame().set_enabled("walk", false));
  CHECK_FAILS(incompatible, "in frame 10: the digest of table Pawn differs", report.replay(unlike, 0));

  const Folder folder;
  Database saved = open_camp(true, {.path = folder / "save.db"});
  REQUIRE_OK(report.replay(saved, 0));
  CHECK_FAILS(refused, "would have to write Law", report.replay(saved, 1));
}

}  // namespace
}  // namespace tidepool::testing
