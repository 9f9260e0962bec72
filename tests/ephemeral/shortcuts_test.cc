// Quiet words, compacted rows and external columns on vectors, against the same systems as plain scans.
#include "shortcuts.tide.h"
#include "src/compiler/driver/interpreted.h"
#include "src/runtime/scheduler/worker_governor.h"
#include "tests/ephemeral/support.h"
#include "tests/support/teams.h"
#include "tidepool/prepare.h"

namespace tidepool::test {
namespace {

using namespace shortcuts;

Options quietly(Options options) {
  options.log = [](LogLevel /*level*/, std::string_view /*message*/) {};
  return options;
}

tidepool::Database open_interpreted(bool skips_words, Options options) {
  const std::string path = TIDEPOOL_SOURCE_DIR "/tests/ephemeral/shortcuts.tide";
  compiler::Settings settings;
  if (!skips_words) REQUIRE(settings.passes.disable("quiet_words"));
  sql::Diagnostics diagnostics;
  return *compiler::open_interpreted(
      compiler::compile(path, *compiler::read_source(path), settings, diagnostics),
      quietly(std::move(options)));
}

// Changes the rows in every way that there is. Returns the digest after each frame, and then the motes' sum.
std::vector<std::uint64_t> play(tidepool::Database db) {
  std::uint32_t dice = 12345;
  const auto roll = [&](std::size_t sides) { return rand_int(draw(dice), static_cast<int>(sides)); };
  const auto run = [&](const char* statement) {
    return prepare(db, statement, {.allow_writes = true})->run().status();
  };
  // No array has room to spare, and the last word is not whole.
  std::vector<Point> places(333, Point{1, 2});
  std::vector<std::int16_t> ages(places.size());
  std::vector<double> weights(places.size(), 1);
  REQUIRE_OK(db.table<Mote>().lend(places.size(), places.data(), ages.data(), weights.data()));
  REQUIRE_OK(db.table<Mote>().set_enabled(db.table<Mote>().handle_of(100), false));

  std::vector<Handle<Actor>> all;
  for (int i = 0; i < 9000; ++i)
    all.push_back(
        *db.spawn(Unit{.health = 5 + roll(9), .morale = 5}, Body{.is_awake = roll(i < 4500 ? 9 : 2) == 0}));
  const auto plague = std::ranges::find(db.catalog().systems, "plague", &SystemInfo::name);
  Snapshot snapshot;
  std::vector<std::uint64_t> digests;
  for (int frame = 0; frame < 90; ++frame) {
    const Handle<Actor> chosen = all[roll(all.size())];
    if (frame % 5 == 1) all.push_back(*db.spawn(Unit{.health = 0, .morale = -2}, Body{}));
    if (frame == 8) REQUIRE_OK(db.spawn_many(70, Unit{.health = 0, .morale = 1}, Body{}));
    if (frame == 10) REQUIRE_OK(db.snapshot(snapshot));
    if (frame == 15) REQUIRE_OK(run("from Unit u | filter u.id % 700 == 0 | set { u.health = 0 }"));
    if (frame == 21)
      REQUIRE_OK(db.world().call(static_cast<std::uint32_t>(plague - db.catalog().systems.begin())));
    if (frame == 27 || frame == 33) REQUIRE_OK(db.restore(snapshot));
    // A fallen unit that no scan reaches, first for want of a body and then as it is disabled.
    if (frame == 40) all.push_back(*db.spawn(Unit{.health = 0, .morale = 1}));
    if (frame == 45) REQUIRE_OK(db.table<Body>().attach(all[all.size() - 2], {}));
    if (frame == 51) REQUIRE_OK(db.set_enabled(all.back(), false));
    if (frame == 55) REQUIRE_OK(db.set_enabled(all.back(), true));
    if (frame == 61) REQUIRE_OK(run("from Unit u | filter u.id % 900 == 1 | set { u.health = 0 }"));
    db.singleton<Tally>().divisor = frame >= 61 && frame < 64 ? 0 : 1;
    if (frame >= 80) {
      if (const auto unit = db.table<Unit>().find(chosen)) unit->health = 0;
    }
    const Status status = db.frame().step();
    CHECK((status.ok() || db.singleton<Tally>().divisor == 0));
    digests.push_back(db.digest());
  }
  CHECK(db.singleton<Tally>().deaths > 0);
  CHECK(db.singleton<Tally>().routed > 0);
  double sum = *(*prepare(db, "motes")->run())[0].get<std::int64_t>(1);
  for (std::size_t i = 0; i < places.size(); ++i) sum += places[i].y + weights[i];
  digests.push_back(std::bit_cast<std::uint64_t>(sum));
  return digests;
}

TEST_CASE("systems that take shortcuts do what plain scans do") {
  const std::vector<std::uint64_t> expected = play(open_interpreted(false, {.force_scalar = true}));
  CHECK(play(*shortcuts::Database::open(quietly({}))) == expected);
  CHECK(play(*shortcuts::Database::open(quietly({.force_scalar = true}))) == expected);
  CHECK(play(open_interpreted(true, {})) == expected);
  CHECK(play(open_interpreted(true, {.force_scalar = true})) == expected);
  testing::with_each_team([&](const std::string& team, const Options& options) {
    CAPTURE(team);
    CHECK(play(*shortcuts::Database::open(quietly(options))) == expected);
  });
}

TEST_CASE("each system takes its shortcut") {
  shortcuts::Database db = *shortcuts::Database::open();
  const std::string schedule = db.frame().explain();
  for (const char* title :
       {"bury (frame_start; filter vectorised where rows have changed",
        "rally (update; filter vectorised where rows have changed", "turn (late_update; vectorised",
        "shine (late_update; vectorised", "drift (fixed_update; vectorised"})
    CHECK_MESSAGE(schedule.find(title) != std::string::npos, title, schedule);

  REQUIRE_OK(db.spawn_many(1000, Unit{.health = 1000, .morale = 1000}, Body{}));
  REQUIRE_OK(db.frame().set_enabled("swing", false));
  REQUIRE_OK(db.frame().step());
  const detail::Chunk& chunk = db.world().table(detail::TraitsOf<Unit>::kIndex).chunk(0);
  CHECK(static_cast<int>(chunk.quiet[3]) == 0b11);
}

TEST_CASE("short frames go on with whichever of one worker and many is quicker") {
  const auto frames_alone = [](std::uint64_t alone, std::uint64_t shared) {
    detail::WorkerGovernor governor;
    int count = 0;
    for (int frame = 0; frame < 1000; ++frame) {
      count += governor.works_alone() ? 1 : 0;
      governor.note({.nanoseconds = governor.works_alone() ? alone : shared}, 2);
    }
    return count;
  };
  CHECK(frames_alone(300'000, 400'000) > 900);
  CHECK(frames_alone(400'000, 300'000) < 100);
  CHECK(frames_alone(4'000'000, 3'000'000) == 0);
}

}  // namespace
}  // namespace tidepool::test
