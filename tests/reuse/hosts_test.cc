// What a C++ host has beside the language: its own functions, results, tokens, conditions and calls.
#include <stdexcept>
#include <thread>

#include "tavern.tide.h"
#include "tests/support/checks.h"
#include "tests/support/schemas.h"
#include "tidepool/inbox.h"
#include "tidepool/maths.h"

std::string tavern::nickname(std::string_view name, std::int32_t thirst) {
  if (thirst < 0) throw std::runtime_error("nobody is that sober");
  return std::string(name) + " the Dry";
}

namespace tidepool::testing {
namespace {

using tavern::Guest;

TEST_CASE("an `on call` system gives a real handle, and prints") {
  std::string log;
  auto db = must(tavern::Database::open({.log = [&](LogLevel level, std::string_view line) {
    if (level == LogLevel::print) log += std::string(line) + "\n";
  }}));
  const Handle<Guest> ada = must(db.admit("Ada"));
  CHECK(db.table<Guest>().find(must(db.admit("Bo")))->name == "Bo");
  CHECK(db.table<Guest>().find(ada)->name == "Ada");
  CHECK(log == "welcome Ada guests = 0\nwelcome Bo guests = 1\n");
}

TEST_CASE("an `extern fn` runs the host's code, and its failures are faults") {
  auto generated = must(tavern::Database::open());
  const auto schema = compile_file("tests/reuse/tavern.tide");
  Database lent = must(compiler::open_interpreted(schema, {}, nullptr, generated.world().program().externs));
  for (Database* db : {static_cast<Database*>(&generated), &lent}) {
    const Handle<Guest> ada = must(db->spawn(Guest{"Ada", 1}));
    must(db->frame().step());
    CHECK(db->table<Guest>().find(ada)->name == "Ada the Dry");
    db->table<Guest>().find(ada)->thirst = -1;
    CHECK(db->frame().step().message().find("`nickname` failed: ") != std::string::npos);
  }
  Database alone = must(compiler::open_interpreted(schema, {}));
  must(alone.spawn(Guest{"Ada", 1}));
  const std::string missing(alone.frame().step().message());
  CHECK_MESSAGE(
      (missing.find("nickname") != std::string::npos && missing.find("tavern.tide:12") != std::string::npos),
      missing);
}

TEST_CASE("a subscription ends") {
  auto db = must(tavern::Database::open());
  int notices = 0;
  const tidepool::Subscription watching =
      db.observe<tavern::Guest>([&](const auto& /*notice*/) { ++notices; });
  must(watching);
  int deltas = 0;
  Subscription once;
  once = db.subscribe<tavern::Owed>([&](const Delta<tavern::Owed>& /*delta*/) {
    ++deltas;
    once.end();
  });
  for (int round = 0; round < 3; ++round) {
    must(db.spawn(Guest{"Ada"}));
    must(db.order("Ada", 2));
    must(db.frame().step());
    if (round == 1) watching.end();
  }
  CHECK(notices == 2);
  CHECK(deltas == 1);
}

TEST_CASE("a hand-written system has a condition, calls and the unscaled time") {
  auto db = must(tavern::Database::open({.clock = [] { return DateTime{1234}; }}));
  const auto is_playing = [](tidepool::Read<tavern::Game> game) {
    return game->screen == tavern::Screen::Playing;
  };
  const auto serve = [](tidepool::Read<tavern::Guest> guests,
                        tidepool::Call<&tavern::Database::order> order) {
    guests.each([&](auto guest) { order(guest.name, 3); });
  };
  tidepool::Status added = db.frame().add_system(
      {.name = "serve", .phase = tidepool::Phase::late_update, .when = is_playing}, serve);
  must(added);
  std::vector<float> times;
  must(db.frame().add_system({.name = "menu", .phase = Phase::frame_end}, [&](const Frame& frame) {
    times = {frame.dt, frame.unscaled_dt};
  }));
  must(db.spawn(Guest{"Ada"}));
  must(db.frame().step());
  CHECK(db.table<tavern::Tab>().size() == 0);
  db.singleton<tavern::Game>().screen = tavern::Screen::Playing;
  must(db.frame().set_time_scale(0.5));
  must(db.frame().pump(0.03125));
  CHECK(times == std::vector{0.015625F, 0.03125F});
  REQUIRE(db.table<tavern::Tab>().size() == 1);
  CHECK(db.table<tavern::Tab>().find(1)->guest == "Ada");
  CHECK(db.table<tavern::Tab>().find(1)->since == DateTime{1234});
}

TEST_CASE("an inbox runs commands for other threads") {
  std::optional<Result<tavern::Database>> db(tavern::Database::open());
  const Inbox inbox = must(Inbox::open(**db, {.capacity = 2}));
  std::future<Result<std::int32_t>> first;
  std::future<Result<std::int32_t>> refused;
  std::thread([&] {
    const std::string name = "A name that is too long to be kept inside its string";
    std::future<tidepool::Result<std::int32_t>> tab = inbox.run<&tavern::Database::order>(name, 5);
    first = std::move(tab);
    refused = inbox.run<&tavern::Database::order>(name, 0);
    CHECK(inbox.run<&tavern::Database::order>(name, 1).get().status().code() == Code::busy);
  }).join();
  must((*db)->frame().pump(0));
  CHECK((*db)->table<tavern::Tab>().find(must(first.get()))->guest.ends_with("its string"));
  CHECK(refused.get().status().name() == "OnTheHouse");
  first = inbox.run<&tavern::Database::order>("Bo", 1);
  db.reset();
  CHECK(first.get().status().code() == Code::refused);
}

TEST_CASE("the header's maths has the bits of the language's") {
  for (int i = 1; i < 200; ++i) {
    const float t = static_cast<float>(i) * 0.37F;
    const tavern::Vec3 v{t * 0.01F, 1 - t * 0.1F, 0.3F};
    const tavern::Vec3 squares{v.x * v.x, v.y * v.y, v.z * v.z};
    CHECK(tavern::wave(v, t) ==
          maths::smoothstep(0.0F, 9.0F, maths::length(maths::cross(maths::normalize(v), squares))) +
              maths::fract(maths::dot(v, v)) + maths::tan(t) + maths::round(t, 2));
    const Fixed32 angle = Fixed32::from_raw(i * 9001);
    CHECK(tavern::turn(angle) == maths::atan2(maths::sin(angle), maths::cos(angle)) + maths::sqrt(angle));
    const tavern::Near near{angle * Fixed32(100), angle};
    const tavern::Far far{Fixed64(i * i * 7), Fixed64::from_raw(std::int64_t{i} * 987654321)};
    CHECK(must(tavern::reach(near, far)) ==
          detail::rescaled<Fixed64>(maths::length(near)) +
              maths::distance(far, {far.x * Fixed64(-2), far.y * Fixed64(-2)}) +
              maths::smoothstep(Fixed64(900), Fixed64(1), far.x));
  }
}

TEST_CASE("the catalog describes the schema") {
  auto db = must(tavern::Database::open());
  std::string listing;
  const tidepool::Catalog& catalog = db.catalog();
  for (const tidepool::ColumnInfo& column : catalog.tables[*catalog.find_table("Guest")].columns)
    listing += column.name + ": " + catalog.spell(column.type) + "\n";
  CHECK(listing == "id: int\nname: string\nthirst: int\n");
}

}  // namespace
}  // namespace tidepool::testing
