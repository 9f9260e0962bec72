// What a render thread sees: whole frames, or the last one that was whole.
#include "tidepool/output.h"

#include <optional>
#include <thread>

#include "tests/bridge/harbour.h"
#include "tests/support/waiting.h"

namespace tidepool::test {
namespace {

using harbour::Ship;
using Sprites = Output<harbour::sprites>;
using Seats = Output<harbour::sprites, &harbour::sprites::Row::seat>;

TEST_CASE("an output has the newest frame's rows, with their handles") {
  harbour::Database db = open_harbour(3);
  auto sprites = Output<harbour::sprites>::open(db, {.name = "sprites", .capacity = 1000});
  auto leaders = Output<harbour::leaders>::open(db, {.capacity = 2}, 2);  // the query's arguments come last
  REQUIRE_OK(sprites);
  REQUIRE_OK(leaders);
  CHECK(sprites->read().time().frame == -1);
  CHECK(sprites->read().rows().empty());

  REQUIRE_OK(db.table<harbour::Steer>().append({1, 5}));
  for (int i = 0; i < 3; ++i) REQUIRE_OK(db.frame().step());
  std::vector<harbour::sprites::Row> drawn;
  const auto draw = [&](const harbour::sprites::Row& row) { drawn.push_back(row); };
  const auto frame = sprites->read();  // on the render thread
  for (const harbour::sprites::Row& row : frame.rows()) draw(row);
  CHECK(frame.time().frame == 2);
  CHECK(frame.time().fixed_tick == 3);
  REQUIRE(drawn.size() == 3U);
  CHECK((drawn == *db.sprites()));
  for (const harbour::sprites::Row& row : drawn) CHECK(db.is_alive(row.ship));
  REQUIRE(leaders->read().rows().size() == 2U);
  CHECK(leaders->read().rows()[0].x == 15);

  // What was read stays as it is, however many frames pass.
  for (int i = 0; i < 5; ++i) REQUIRE_OK(db.frame().step());
  CHECK(frame.rows()[0].x == 3);
  CHECK(sprites->read().rows()[0].x == 8);
}

TEST_CASE("an output sees the frame's own events") {
  harbour::Database db = open_harbour(0);
  auto horns = *Output<harbour::horns>::open(db, {.capacity = 1});
  REQUIRE_OK(db.table<harbour::Horn>().append({440, 2}));
  REQUIRE_OK(db.frame().step());
  REQUIRE(horns.read().rows().size() == 1U);
  CHECK(horns.read().rows()[0].pitch == 440);
  REQUIRE_OK(db.frame().step());
  CHECK(horns.read().rows().empty());
}

TEST_CASE("a frame with a fault is not published") {
  for (const OnFault on_fault : {OnFault::abort_frame, OnFault::disable_system}) {
    std::vector<std::string> lines;
    Options options = logging_to(lines);
    options.on_fault = on_fault;
    harbour::Database db = open_harbour(1, options);
    fail_in_frame(db, 1);
    Sprites sprites = *Sprites::open(db, {.capacity = 1});
    REQUIRE_OK(db.frame().step());
    CHECK(db.frame().step().ok() == (on_fault == OnFault::disable_system));
    CHECK(sprites.read().time().frame == 0);
    REQUIRE_OK(db.frame().step());
    CHECK(sprites.read().time().frame == 2);
  }
}

TEST_CASE("too many rows, a bad ordinal or a failed query publishes nothing") {
  std::vector<std::string> lines;
  harbour::Database db = open_harbour(2, logging_to(lines));
  const auto expect_skip = [&](auto& output, const std::vector<Ship>& intruders, std::string_view reason) {
    REQUIRE_OK(db.frame().step());
    const std::int64_t last_whole = db.frame().last_report().frame;
    const std::uint64_t skipped = output.skipped_frames();
    lines.clear();
    std::vector<decltype(harbour::sprites::Row::ship)> ships;
    for (const Ship& ship : intruders) ships.push_back(*db.spawn(ship));
    for (int i = 0; i < 2; ++i) REQUIRE_OK(db.frame().step());
    CHECK(output.read().time().frame == last_whole);
    CHECK(output.read().rows().size() == 2U);
    CHECK(output.skipped_frames() == skipped + 2);
    REQUIRE(lines.size() == 1U);
    CHECK(has(lines[0], reason));
    REQUIRE_OK(db.destroy_many(ships));
    REQUIRE_OK(db.frame().step());
    CHECK(output.read().time().frame == last_whole + 3);
  };
  {
    Sprites sprites = *Sprites::open(db, {.capacity = 3});
    expect_skip(sprites, {Ship{2, 0, 1}, Ship{3, 0, 1}}, "more than 3 rows");
  }
  {
    Seats seats = *Seats::open(db, {.capacity = 3});
    expect_skip(seats, {Ship{3, 0, 1}}, "ordinal 3 is not from 0 to 2");
    expect_skip(seats, {Ship{-1, 0, 1}}, "ordinal -1 is not from 0 to 2");
    expect_skip(seats, {Ship{1, 0, 1}}, "two rows have the ordinal 1");
  }
  auto arrivals = *Output<harbour::arrivals>::open(db, {.name = "arrivals", .capacity = 3});
  expect_skip(arrivals, {Ship{2, 0, 0}}, "`arrivals` published nothing");
}

TEST_CASE("rows are found by ordinal, and never those of an earlier frame") {
  harbour::Database db = open_harbour(0);
  auto seats = *Output<harbour::sprites, &harbour::sprites::Row::seat>::open(db, {.capacity = 8});
  CHECK((seats.read().find(0) == nullptr));
  REQUIRE_OK(db.spawn(Ship{7, 70, 0}));
  for (int seat = 0; seat < 7; ++seat) {
    const auto ship = *db.spawn(Ship{seat, 10 * seat, 0});
    REQUIRE_OK(db.frame().step());
    const auto frame = seats.read();
    for (int ordinal = -1; ordinal <= 8; ++ordinal) {
      const harbour::sprites::Row* row = frame.find(ordinal);
      REQUIRE((row != nullptr) == (ordinal == seat || ordinal == 7));
      if (row != nullptr) CHECK(row->x == 10 * ordinal);
    }
    REQUIRE_OK(db.destroy(ship));
  }
}

TEST_CASE("a reader on another thread sees only whole frames, in order") {
  static constexpr int kFrames = 2000;
  harbour::Database db = open_harbour(50);
  Sprites sprites = *Sprites::open(db, {.capacity = 50});
  int mistakes = 0;
  std::thread reader([&] {
    std::int64_t last = -1;
    tidepool::testing::wait_until([&] {
      const auto frame = sprites.read();
      if (frame.time().frame < last || (frame.time().frame >= 0 && frame.rows().size() != 50)) ++mistakes;
      for (const harbour::sprites::Row& row : frame.rows())
        mistakes += row.x == frame.time().fixed_tick ? 0 : 1;
      last = frame.time().frame;
      return last == kFrames - 1;
    });
  });
  for (int i = 0; i < kFrames; ++i) REQUIRE_OK(db.frame().step());
  reader.join();
  CHECK(mistakes == 0);
}

TEST_CASE("an output outlasts its database") {
  std::optional<harbour::Database> db(open_harbour(1));
  CHECK_FAILS(invalid_argument, "capacity", Sprites::open(*db, {}));
  Sprites sprites = *Sprites::open(*db, {.capacity = 1});
  REQUIRE_OK(db->frame().step());
  db.reset();
  REQUIRE(sprites.read().rows().size() == 1U);
  CHECK(sprites.read().rows()[0].x == 1);
}

}  // namespace
}  // namespace tidepool::test
