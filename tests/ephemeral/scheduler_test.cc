// The frame loop: time, groups, sealing, faults, reports and hooks.
#include <limits>

#include "tests/ephemeral/game.h"

namespace tidepool::test {
namespace {

// Adds a system that appends its name to `trace`.
void add_tracer(game::Database& db, const SystemOptions& options, std::string& trace) {
  REQUIRE_OK(db.frame().add_system(options, [&trace, name = options.name] { trace += name; }));
}

int ticks_in(game::Database& db, double seconds) {
  REQUIRE_OK(db.frame().pump(seconds));
  return static_cast<int>(db.frame().last_report().fixed_ticks);
}

void add_phase_tracers(game::Database& db, std::string& trace) {
  for (int phase = static_cast<int>(kPhaseCount) - 1; phase >= 0; --phase) {
    add_tracer(db, {.name = std::to_string(phase), .phase = static_cast<Phase>(phase)}, trace);
  }
}

TEST_CASE("phases run in order, and startup once") {
  game::Database db = open_game({.fixed_step = 1});
  std::string trace;
  add_phase_tracers(db, trace);
  REQUIRE_OK(db.frame().pump(2));
  REQUIRE_OK(db.frame().pump(0));
  CHECK(trace == "01223451345");
}

TEST_CASE("a host can run the phases itself") {
  game::Database db = open_game({.fixed_step = 1});
  std::string trace;
  add_phase_tracers(db, trace);
  const auto run_frame = [&](double seconds) -> Status {
    TIDEPOOL_TRY(db.frame().frame_start(seconds));
    while (db.frame().ticks_due() > 0) TIDEPOOL_TRY(db.frame().fixed_update());
    TIDEPOOL_TRY(db.frame().update());
    TIDEPOOL_TRY(db.frame().late_update());
    return db.frame().frame_end();
  };
  REQUIRE_OK(run_frame(2));
  CHECK(trace == "0122345");

  CHECK_FAILS(refused, "call frame_start() first", db.frame().update());
  REQUIRE_OK(db.frame().frame_start(0));
  REQUIRE_OK(db.spawn(game::Unit{}));
  REQUIRE_OK(db.frame().late_update());
  CHECK_FAILS(refused, "update after late_update", db.frame().update());
  CHECK_FAILS(refused, "while a frame is open", db.frame().pump(1));
  CHECK(db.frame().last_report().frame == 0);
  REQUIRE_OK(db.frame().frame_end());
  CHECK(db.frame().last_report().frame == 1);
}

TEST_CASE("ticks follow time, up to the cap") {
  game::Database db = open_game({.fixed_step = 0.010, .max_fixed_steps = 5});
  Ints ticks;
  for (const double seconds : {0.004, 0.004, 0.004, 0.025, 0.003, 3600.0})
    ticks.push_back(ticks_in(db, seconds));
  CHECK(db.frame().last_report().dropped_seconds == doctest::Approx(3599.95));
  CHECK(db.frame().time().dt == doctest::Approx(0.05));
  ticks.push_back(ticks_in(db, 0.010));
  CHECK(ticks == Ints{0, 0, 1, 2, 1, 5, 1});
  CHECK(db.frame().last_report().dropped_seconds == 0);

  using Limits = std::numeric_limits<double>;
  for (const double bad : {-0.001, Limits::quiet_NaN(), Limits::infinity()}) {
    CHECK_FAILS(invalid_argument, "finite and not negative", db.frame().pump(bad));
    CHECK_FAILS(invalid_argument, "finite and not negative", db.frame().set_time_scale(bad));
  }
  CHECK(ticks_in(db, Limits::max()) == 5);
  CHECK(ticks_in(db, 0.010) == 1);
}

TEST_CASE("slow motion runs fewer ticks of the same length") {
  game::Database db = open_game({.fixed_step = 0.25});
  Frame in_tick;
  Frame in_update;
  REQUIRE_OK(db.frame().add_system({.name = "tick", .phase = Phase::fixed_update},
                                   [&](Frame frame) { in_tick = frame; }));
  REQUIRE_OK(db.frame().add_system({.name = "update"}, [&](Frame frame) { in_update = frame; }));
  REQUIRE_OK(db.frame().set_time_scale(0.5));
  CHECK(ticks_in(db, 1.25) == 2);
  CHECK(in_tick.dt == 0.25);
  CHECK(in_tick.fixed_tick == 1);
  CHECK(in_update.dt == 0.625);
  CHECK(in_update.alpha == 0.5);
}

TEST_CASE("while paused, pump runs nothing and step runs one tick") {
  game::Database db = open_game({.fixed_step = 1});
  std::string trace;
  add_tracer(db, {.name = "t", .phase = Phase::fixed_update}, trace);
  add_tracer(db, {.name = "u"}, trace);
  db.frame().pause();
  REQUIRE_OK(db.frame().pump(10));
  CHECK(trace.empty());
  REQUIRE_OK(db.frame().step());
  db.frame().resume();
  REQUIRE_OK(db.frame().pump(0.5));
  CHECK(trace == "tuu");
}

TEST_CASE("groups nest, and the order holds across a disabled system") {
  game::Database db = open_game();
  std::string trace;
  add_tracer(db, {.name = "c", .after = {"ai"}}, trace);
  add_tracer(db, {.name = "b", .after = {"a"}, .group = "ai.combat"}, trace);
  add_tracer(db, {.name = "a"}, trace);
  const auto run_with = [&](std::string_view name, bool enabled) {
    trace.clear();
    REQUIRE_OK(db.frame().set_enabled(name, enabled));
    REQUIRE_OK(db.frame().step());
    return trace;
  };
  CHECK(run_with("ai", false) == "ac");
  CHECK(run_with("ai.combat", true) == "ac");
  CHECK(!db.frame().is_enabled("b"));
  CHECK(has(db.frame().explain(), "  b  group ai.combat  [disabled]\n    after a: b has after: [a]\n"));
  CHECK(run_with("ai", true) == "abc");
  CHECK(run_with("a", false) == "bc");
  CHECK_FAILS(not_found, "`combat`", db.frame().set_enabled("combat", false));
}

TEST_CASE("a bad system or schedule is refused with its cause") {
  game::Database db = open_game();
  REQUIRE_OK(db.frame().add_system({.name = "move", .group = "physics"}, [](Write<game::Body>) {}));
  REQUIRE_OK(db.frame().add_system({.name = "draw"}, [](Read<game::Body, &game::Body::y>) {}));
  CHECK_FAILS(invalid_argument, "needs a name", db.frame().add_system({}, [] {}));
  CHECK_FAILS(invalid_argument, "every = 0", db.frame().add_system({.name = "never", .every = 0}, [] {}));
  CHECK_FAILS(already_exists, "`move`", db.frame().add_system({.name = "move"}, [] {}));
  CHECK_FAILS(already_exists, "`physics`", db.frame().add_system({.name = "physics"}, [] {}));
  CHECK_FAILS(schedule, "`move` writes Body.y, which `draw` reads", db.frame().step());

  REQUIRE_OK(db.frame().add_system({.name = "between", .before = {"draw"}, .after = {"move"}}, [] {}));
  REQUIRE_OK(db.frame().step());
  CHECK_FAILS(refused, "sealed", db.frame().add_system({.name = "late"}, [] {}));
  CHECK_FAILS(refused, "sealed", db.frame().substitute("between", [] {}));
}

// `sabotage` records a spawn and sends a Flash, then fails at row 2 of the first frame.
void add_faulty_systems(game::Database& db, std::string& trace) {
  REQUIRE_OK(db.spawn_many(3, game::Unit{}));
  REQUIRE_OK(db.frame().add_system({.name = "build", .phase = Phase::fixed_update},
                                   [](Commands<game::Actor> commands) { commands.spawn(game::Body{}); }));
  REQUIRE_OK(db.frame().add_system(
      {.name = "sabotage", .phase = Phase::fixed_update},
      [](Write<game::Unit> units, Commands<game::Actor> commands, Emit<game::Flash> flashes, Frame frame) {
        commands.spawn(game::Shield{});
        flashes.append({});
        units.each([&](auto unit) { unit.team = frame.frame == 0 ? unit.id + 2 : 0; });
      }));
  REQUIRE_OK(db.frame().add_system(
      {.name = "watch"}, [&](Read<game::Flash> flashes) { trace += std::to_string(flashes.size()); }));
}

TEST_CASE("by default a fault aborts the frame, and the next one runs") {
  game::Database db = open_game();
  std::string trace;
  add_faulty_systems(db, trace);
  CHECK_FAILS(constraint, "system `sabotage` failed at row 2: Unit.team cannot be 4", db.frame().step());
  CHECK(db.table<game::Body>().size() + db.table<game::Shield>().size() + db.table<game::Flash>().size() ==
        0);
  CHECK(db.frame().last_report().frame == -1);

  REQUIRE_OK(db.frame().step());
  CHECK(trace == "1");
  CHECK(db.table<game::Shield>().size() == 1);
  CHECK(db.frame().time().fixed_tick == 2);
}

TEST_CASE("a faulting system can be disabled while the game goes on") {
  std::string logged;
  game::Database db = open_game({.on_fault = OnFault::disable_system,
                                 .log = [&](LogLevel, std::string_view message) { logged = message; }});
  std::string trace;
  add_faulty_systems(db, trace);
  REQUIRE_OK(db.frame().step());
  CHECK(has(logged, "system `sabotage` failed at row 2"));
  CHECK(db.frame().last_report().faults == 1);
  CHECK(db.frame().last_report().systems[1].fault.code() == Code::constraint);

  REQUIRE_OK(db.frame().step());
  CHECK(db.frame().last_report().faults == 0);
  CHECK(!db.frame().is_enabled("sabotage"));
  CHECK(trace == "00");
  CHECK(db.table<game::Body>().size() == 2);
  CHECK(db.table<game::Shield>().empty());
}

TEST_CASE("an effect that fails is its system's fault, and leaves no half-made entity") {
  for (const OnFault on_fault : {OnFault::abort_frame, OnFault::disable_system}) {
    game::Database db = open_game({.on_fault = on_fault, .log = [](LogLevel, std::string_view) {}});
    REQUIRE_OK(db.frame().add_system({.name = "recruit"}, [](Commands<game::Actor> commands) {
      for (const int team : {3, 4, 0}) commands.spawn(game::Body{}, game::Unit{.team = team});
    }));
    REQUIRE_OK(db.frame().add_system({.name = "fire"},
                                     [](Commands<game::Bolt> commands) { commands.spawn(game::Bolt{}); }));

    const Status stepped = db.frame().step();
    const bool goes_on = on_fault == OnFault::disable_system;
    CHECK_FAILS(constraint, "an effect of system `recruit` failed",
                goes_on ? db.frame().last_report().systems[0].fault : stepped);
    CHECK(db.table<game::Body>().size() == 1);
    CHECK(db.table<game::Unit>().size() == 1);
    CHECK(db.table<game::Bolt>().size() == (goes_on ? 1 : 0));
  }
}

TEST_CASE("a system fails by returning a Status") {
  game::Database db = open_game();
  REQUIRE_OK(db.frame().add_system({.name = "nest"}, [&] { return db.frame().step(); }));
  CHECK_FAILS(refused, "system `nest` failed: cannot run a frame inside system `nest`", db.frame().step());
}

TEST_CASE("the report and the profiler cover each system and boundary") {
  std::string zones;
  game::Database db =
      open_game({.fixed_step = 1,
                 .profiler = {.begin = [&](std::string_view name) { zones.append(name) += '('; },
                              .end = [&](std::string_view) { zones += ')'; }}});
  REQUIRE_OK(db.spawn_many(10, game::Unit{}));
  REQUIRE_OK(db.frame().add_system({.name = "look", .phase = Phase::fixed_update},
                                   [](Read<game::Unit> units) { units.each([](auto) {}); }));
  REQUIRE_OK(db.frame().add_system({.name = "fire"},
                                   [](Commands<game::Bolt> commands) { commands.spawn(game::Bolt{}); }));
  REQUIRE_OK(db.frame().pump(2));

  CHECK(zones == "look()look()fire()boundary()");
  const FrameReport& report = db.frame().last_report();
  REQUIRE(report.systems.size() == 2);
  CHECK(report.systems[0].name == "look");
  CHECK(report.systems[0].runs == 2);
  CHECK(report.systems[0].rows == 20);
  CHECK(report.systems[0].allocated_bytes == 0);
  const BoundaryReport& boundary = report.boundaries[static_cast<std::size_t>(Phase::update)];
  CHECK(boundary.effects == 1);
  CHECK(boundary.allocated_bytes > 0);
  CHECK(report.allocated_bytes == report.systems[1].allocated_bytes + boundary.allocated_bytes);
  CHECK(report.nanoseconds ==
        report.systems[0].nanoseconds + report.systems[1].nanoseconds + boundary.nanoseconds);
}

}  // namespace
}  // namespace tidepool::test
