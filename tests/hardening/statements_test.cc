// A statement that fails leaves no trace. The oracle is a twin database, which runs only those that succeed.
#include <array>
#include <atomic>
#include <cstdlib>
#include <map>
#include <random>

#include "src/compiler/driver/console.h"
#include "storage/ephemeral/undo_log.h"
#include "tests/hardening/host.h"
#include "tidepool/binding.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace tidepool::testing {
namespace {

using detail::concat;
using Thing = Handle<host::Thing>;

// `$` stands for a small number, and `#` for an id.
constexpr auto kStatements = std::to_array<std::string_view>({
    "from generate($ * 9) i | insert Node { x = i, y = $, n = i, team = i % ($ + 3) }",
    "from generate($ * 40) i | let e = insert Motion { v = i } | filter i == # | insert Single { n = 0 }",
    "from generate($ * 5) i | let e = insert Node { n = i } | upsert Cargo for e { weight = i, owner = e }",
    "from generate($) i | insert Cargo { id = # + i * 4000, weight = i }",
    "from Node p | filter p.id % 9 == $ | insert Node { parent = entity_handle(p), team = p.team }",
    "from Node n | set { n.n += 1, n.x += 1.5, Tally.n += 1 } | event Ping { worth = 100 / (n.id - #) }",
    "from Node n | filter n.id % 3 == $ % 3 | set { n.team = (n.team + n.id) % ($ + 4) }",
    "from Node n | join Node p (p.id == n.id + $ - 4) | filter n.id % 4 == 0 | set { n.parent = "
    "entity_handle(p) }",
    "from Node n | join Node m on index (old(m.x) between n.x - 1 and n.x + 1 && old(m.y) between n.y - 1 "
    "and n.y + 1) "
    "| filter n.id < 30 | set { m.y += 5, Tally.n = 9 / (m.id - #) }",
    "from Node n | filter n.id % 5 == $ % 5 | delete entity n | filter n.id % 40 == $ | insert Single { n = "
    "1 }",
    "from Node n | filter n.id % 7 == $ | delete n | insert Node { team = n.id % 11 }",
    "from Motion m | delete entity m | filter m.id % 2 == 0 | insert Cargo { weight = $ }",
    "from Motion m | delete entity m",
    "from Cargo c | filter c.id % 2 == $ % 2 | delete c | filter c.id > # | insert Single { n = 2 }",
    "from Cargo c | filter c.id % 3 != $ % 3 | delete entity c",
    "from Node n | filter n.id % 6 == $ | disable n | filter n.id > # | insert Single { n = 3 }",
    "from Node n including disabled | enable n | filter n.id == # | insert Single { n = 4 }",
    "from Node n | filter n.id % 4 == $ % 4 | upsert Cargo for n { weight = $ } else set { weight += 9 / "
    "(weight - $) }",
    "from Node n | filter n.id % 8 == $ | upsert Node for n { team = n.id % 13, x = 3 }",
    "from Node n | upsert Motion for n { v = 1 } | filter n.id == # | insert Single { n = 5 }",
    "from Tile t | set { t.heat += 1 } | set { Tally.n = 7 / (t.id - $) }",
    "from Node n | filter n.id < 3 * $ | set { n.n += 2 } | delete Cargo for n | call pay(n.id)",
    "UPDATE Node SET team = id % ($ + 5), n = n + 1",
    "UPDATE Cargo SET weight = weight + $",
    "INSERT INTO Node (team) SELECT id % 12 FROM Node WHERE id < 2 * $",
    "DELETE FROM Node WHERE id % 4 = $",
    "DELETE FROM Single",
    "weigh($)",
    "hear($)",
});

constexpr auto kQueries = std::to_array<std::string_view>({
    "from Node n | filter n.team == 2 | select n.id",
    "from Cargo c | filter c.weight == 3 | select c.id",
    "from Node n | filter n.x between 2 and 9 && n.y between 0 and 6 | sort n.id | select n.id",
    "from Crew c | sort { c.team, c.n, c.depth } | select { c.team, c.n, c.depth }",
    "from Purse p | select { p.id, p.gold }",
});

struct Subject {
  explicit Subject(bool is_interpreted)
      : db(open_host(is_interpreted, {.allocator = {allocate, release, this},
                                      .effect_trace = [this](const TracedEffect& effect) {
                                        heard += concat(" e", effect.id, ".", effect.generation);
                                      }})) {
    const auto observe = [this](const Notice<host::Thing>& notice) {
      heard += concat(" n", static_cast<int>(notice.kind), ":", notice.entity.id);
    };
    REQUIRE(db.observe<host::Node>(observe));
    REQUIRE(db.observe<host::Cargo>(observe));
    REQUIRE(db.subscribe<host::Crew>([this](const Delta<host::Crew>& /*delta*/) { heard += " d"; }));
    REQUIRE(db.table<host::Tile>().lend(heat.size(), heat.data()));
    is_open = true;
  }
  ~Subject() { is_open = false; }

  // Trouble comes only in the midst of a statement.
  static void* allocate(void* context, std::size_t size, std::size_t alignment) {
    Subject& self = *static_cast<Subject*>(context);
    if (self.is_open && self.db.world().ephemeral().undo_log().is_open() && self.allocations_left-- == 0) {
      if (!self.interrupts) return nullptr;
      self.interrupt = true;
    }
    return ::operator new (size, std::align_val_t{alignment});
  }
  static void release(void* /*context*/, void* block, std::size_t /*size*/, std::size_t alignment) {
    ::operator delete (block, std::align_val_t{alignment});
  }

  Status run(const std::string& text, bool is_prepared, const RunLimits& limits) {
    if (is_prepared && !text.ends_with(')')) {
      TIDEPOOL_TRY_VALUE(statement, prepare(db, text, {.allow_writes = true, .limits = limits}));
      return statement.run().status();
    }
    compiler::Console console(*host_schema(), db);
    console.set_limits(limits);
    return console.run({text}).status();
  }

  std::string answers() {
    std::string text;
    for (const std::string_view query : kQueries) {
      REQUIRE(prepare(db, query)->run([&](const ResultRow& row) {
        for (std::size_t i = 0; i < row.columns().size(); ++i) text += *row.format(i) + " ";
      }));
    }
    return text;
  }

  bool is_open = false;
  std::int64_t allocations_left = -1;
  bool interrupts = false;
  std::atomic<bool> interrupt = false;
  std::string heard;
  std::array<std::int32_t, 6> heat{};
  Database db;
  Binding<int> bound{db};
};

// The host's own changes wait for a boundary, and must still be waiting after a failure.
void act_as_host(Subject& subject, std::uint32_t choice) {
  Database& db = subject.db;
  if (choice % 3 == 0) REQUIRE(db.frame().step());
  if (choice % 4 == 0) REQUIRE(db.table<host::Ping>().append({1}));
  if (choice % 2 != 0) return;
  REQUIRE(db.in_scene({choice / 2 % 2}, [&]() -> Status {
    TIDEPOOL_TRY_VALUE(thing, db.spawn(host::Node{}, host::Motion{}));
    return subject.bound.set(thing, 1);
  }));
}

void play_seed(std::uint32_t seed, std::map<Code, int>& outcomes) {
  std::mt19937 dice(seed);
  const bool is_interpreted = seed % 3 != 0;
  Subject subject(is_interpreted);
  Subject twin(is_interpreted);
  for (int turn = 0; turn < 120; ++turn) {
    std::string text;
    for (const char letter : kStatements[dice() % kStatements.size()])
      text += letter == '$' ? concat(dice() % 8) : letter == '#' ? concat(1 + dice() % 150) : concat(letter);
    // Generated code keeps no undo log.
    if (!is_interpreted && text.ends_with("(" + text.substr(text.size() - 2))) continue;
    INFO("seed ", seed, ", turn ", turn, ": ", text);
    const bool is_prepared = dice() % 2 == 0;
    const std::uint32_t trouble = dice() % 10;
    subject.interrupts = trouble == 2;
    subject.allocations_left = trouble <= 2 ? static_cast<std::int64_t>(dice() % 6) : -1;
    const Status status = subject.run(text, is_prepared,
                                      {.work = trouble == 3 ? 1 + dice() % 100 : 0,
                                       .memory = trouble == 4 ? std::size_t{2000} : 0,
                                       .interrupt = &subject.interrupt});
    subject.allocations_left = -1;
    subject.interrupt = false;
    ++outcomes[status.code()];
    INFO(status.message());
    REQUIRE(status.code() != Code::compile);
    if (status) {
      REQUIRE(twin.run(text, is_prepared, {}));
    } else {
      // Any statement starts by showing the views what the host has changed.
      twin.db.world().refresh_views();
    }
    REQUIRE(subject.db.digest() == twin.db.digest());
    REQUIRE(std::exchange(subject.heard, "") == std::exchange(twin.heard, ""));
    REQUIRE(subject.bound.size() == twin.bound.size());
    REQUIRE(subject.db.frame().waiting_calls() == 0);
    if (turn % 12 == 11) REQUIRE(subject.answers() == twin.answers());
    const std::uint32_t choice = dice();
    act_as_host(subject, choice);
    act_as_host(twin, choice);
  }
  REQUIRE(subject.db.restore(*subject.db.decode(*subject.db.encode(*subject.db.snapshot()))));
  REQUIRE(subject.db.digest() == twin.db.digest());
}

TEST_CASE("a database whose statements fail goes on as a twin that never ran them") {
  std::map<Code, int> outcomes;
  const std::uint32_t seeds = std::getenv("TIDEPOOL_LONG") != nullptr ? 400 : 12;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) play_seed(seed, outcomes);
  for (const Code code : {Code::ok, Code::constraint, Code::division_by_zero, Code::requirement_failed,
                          Code::limit_exceeded, Code::out_of_memory})
    CHECK_MESSAGE(outcomes[code] > 0, to_string(code));
}

TEST_CASE("a statement that is interrupted half way changes nothing") {
  Subject subject(true);
  REQUIRE(subject.db.spawn_many(5000, host::Node{}));
  const std::uint64_t digest = subject.db.digest();
  subject.interrupts = true;
  subject.allocations_left = 4;
  const Status status =
      subject.run("from Node n | set { n.n += 1 }", true, {.interrupt = &subject.interrupt});
  CHECK(status.code() == Code::interrupted);
  CHECK(says(status, "at row 102"));
  CHECK(subject.db.digest() == digest);
}

TEST_CASE("a failed statement names its row") {
  Subject subject(true);
  REQUIRE(subject.db.spawn_many(5, host::Node{}));
  const auto run = [&](const std::string& text) { return subject.run(text, false, {}); };
  CHECK(says(run("UPDATE Node SET team = id * 3"), "(in row 3 of Node)"));
  CHECK(says(run("from Node n | set { n.team = n.id * 3 }"), "at row 3"));
  CHECK(says(run("from Node n | upsert Node for n { team = n.id * 3 }"), "(at effect 3, for row 3 of Node)"));
  CHECK(says(run("INSERT INTO Node (team) VALUES (1), (9)"), "(at effect 2, for a new row of Node)"));
}

TEST_CASE("a failed statement leaves the last frames' provisional handles as they were") {
  Database db = open_host(false);
  Thing promised;
  REQUIRE(db.frame().add_system({.name = "maker"}, [&](Commands<host::Thing> commands) {
    if (!promised) promised = commands.spawn(host::Motion{});
  }));
  REQUIRE(db.frame().step());
  REQUIRE(db.frame().step());
  const Thing made = db.resolve(promised);
  REQUIRE(db.is_alive(made));
  CHECK_FALSE(prepare(db, "from generate(2) i | insert Single { n = i }", {.allow_writes = true})->run());
  CHECK(db.resolve(promised) == made);
}

TEST_CASE("undoing costs memory for what a statement touches, and is outside its limit unless it runs away") {
  Database db = open_host(false);
  REQUIRE(db.spawn_many(100000, host::Motion{}));
  const PrepareOptions options{.allow_writes = true, .limits = {.memory = 100000}};
  PreparedStatement one = *prepare(db, "from Motion m | filter m.id == 7 | set { m.v += 1 }", options);
  const std::size_t bytes = db.memory_report().bytes;
  REQUIRE(one.run());
  CHECK(db.memory_report().bytes - bytes < 1000);
  const std::uint64_t allocations = db.memory_report().allocations;
  REQUIRE(one.run());
  CHECK(db.memory_report().allocations == allocations);

  CHECK(prepare(db, "from Motion m | set { m.v += 1 }", options)->run());
  const std::uint64_t digest = db.digest();
  const std::string_view endless = "from generate(1000) i | join Motion m on scan (true) | set { m.v += 1 }";
  CHECK(says(prepare(db, endless, options)->run().status(), "bytes of memory"));
  CHECK(db.digest() == digest);
}

}  // namespace
}  // namespace tidepool::testing
