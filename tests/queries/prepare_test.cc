// Statements given as text at run time: their parameters, their rows and their limits.
#include <atomic>
#include <optional>

#include "tests/queries/guild.h"

namespace tidepool::testing {
namespace {

Status outcome(Guild& rows, const std::string& text, const PrepareOptions& options) {
  return required(prepare(rows.db, text, options)).run().status();
}

TEST_CASE("a prepared statement takes parameters and gives rows by name") {
  Guild rows;
  tidepool::Database& db = rows.db;
  auto query = tidepool::prepare(db, "SELECT name, gold FROM Player WHERE gold > @least ORDER BY gold");
  REQUIRE(query);
  std::int64_t total = 0;
  tidepool::Status status = query->bind("least", 398);
  if (status.ok())
    status = query->run([&](const tidepool::ResultRow& row) { total += *row.get<std::int64_t>("gold"); });
  CHECK(status.ok());
  CHECK(total == 399 + 400);

  CHECK(query->parameters()[0].name == "least");
  CHECK(query->parameters()[0].type.kind == TypeKind::int64);
  CHECK(query->columns()[0].name == "name");
  REQUIRE(query->bind("@least", 399).ok());
  const ResultRows kept = required(query->run());
  query = prepare(db, "SELECT 1");
  rows.change("DELETE FROM Player");
  REQUIRE(kept.size() == 1);
  CHECK(*kept[0].get<std::string_view>("NAME") == "p12");
  CHECK(*kept[0].format(1) == "400");
}

TEST_CASE("a parameter takes only values of its type") {
  Guild rows;
  PreparedStatement query = required(prepare(rows.db,
                                             "from Player p | filter p.role == @role && p.name == @name && "
                                             "p.mentor != null && p.level >= (@level ?? 0) | select p.id",
                                             {.parameters = "level: short?"}));
  CHECK(fails(query.run().status(), Code::invalid_argument, "has no value"));
  CHECK(fails(query.bind("rank", 1), Code::not_found, "no parameter `@rank`"));
  CHECK(fails(query.bind("level", 40000), Code::overflow, "40000 does not fit `short`"));
  CHECK(fails(query.bind("level", 1.5), Code::invalid_argument, "does not convert"));
  CHECK(fails(query.bind("name", 3), Code::invalid_argument, "does not convert"));
  CHECK(fails(query.bind("name", std::nullopt), Code::invalid_argument, "cannot be null"));
  CHECK(!query.bind("role", "Bard").ok());

  REQUIRE(query.bind("level", std::nullopt).ok());
  REQUIRE(query.bind("name", std::string("p4")).ok());
  REQUIRE(query.bind("role", guild::Role::Healer).ok());
  CHECK(*required(query.run())[0].get<int>("id") == 4);
  REQUIRE(query.bind("role", "Rogue").ok());
  CHECK(*required(query.run())[0].get<int>("id") == 392);
  REQUIRE(query.bind("level", 4).ok());
  CHECK(required(query.run()).empty());
  // Text stays text.
  REQUIRE(query.bind("name", "\" || true || \"").ok());
  CHECK(required(query.run()).empty());
}

TEST_CASE("a column reads as any type that keeps its value") {
  Guild rows;
  const ResultRows result =
      required(required(prepare(rows.db,
                                "from Unit u | join Player p (p.id == u.owner) | filter u.id == 301 | select "
                                "{ p.gold, p.mentor, p.role, u.at }"))
                   .run());
  const ResultRow& row = result[0];
  CHECK(*row.get<short>("gold") == 301);
  CHECK(*row.get<double>("gold") == 301);
  CHECK(*row.get<guild::Role>("role") == guild::Role::Healer);
  CHECK(*row.get<float>("at.y") == 0.5F);
  CHECK(*row.get<std::optional<int>>("mentor") == std::nullopt);
  CHECK(fails(row.get<int>("mentor").status(), Code::invalid_argument, "it is null"));
  CHECK(fails(row.get<std::uint8_t>("gold").status(), Code::overflow, "301 does not fit"));
  CHECK(fails(row.get<int>("at.x").status(), Code::invalid_argument, "does not convert"));
  CHECK(fails(row.get<std::string>("gold").status(), Code::invalid_argument, "does not convert"));
  CHECK(fails(row.get<int>("silver").status(), Code::not_found, "it has: gold, mentor, role, at.x, at.y"));
  CHECK(fails(row.get<int>(5).status(), Code::not_found, "no column 5"));
}

TEST_CASE("a statement writes only where that is allowed") {
  Guild rows;
  CHECK(fails(prepare(rows.db, "SELECT helth FROM Unit").status(), Code::compile, "health"));
  for (const char* text : {"DELETE FROM Player", "from Unit u | set { u.health = 0 }", "pay(1, 5)", "pay"})
    CHECK(fails(prepare(rows.db, text).status(), Code::refused, "allow_writes"));
  PreparedStatement pay = required(prepare(rows.db, "pay", {.allow_writes = true}));
  REQUIRE(pay.bind("player", 2).ok());
  REQUIRE(pay.bind("amount", 40).ok());
  REQUIRE(pay.run().ok());
  CHECK(rows.number("SELECT gold FROM Player WHERE id = 2") == 42);
}

TEST_CASE("a run stops at its limit on work, and changes nothing") {
  Guild rows;
  const PrepareOptions options{.allow_writes = true, .limits = {.work = 10'000}};
  for (const char* text :
       {"SELECT count(*) FROM Unit a, Unit b, Unit c, Unit d WHERE a.id + b.id + c.id + d.id < 0",
        "SELECT count(*) FROM Unit a WHERE EXISTS (SELECT 1 FROM Unit b WHERE b.health < -a.id)",
        "from generate(2000000000) i | aggregate sum(i)",
        "UPDATE Player SET gold = (SELECT count(*) FROM Unit u WHERE u.health < Player.id)"}) {
    CHECK(fails(outcome(rows, text, options), Code::limit_exceeded, "10000 steps"));
  }
  CHECK(rows.number("SELECT sum(gold) FROM Player") == 400 * 401 / 2);
  // The limit is for each run.
  PreparedStatement small = required(prepare(rows.db, "SELECT sum(health) FROM Unit", options));
  for (int run = 0; run < 40; ++run) CHECK(small.run().ok());
}

TEST_CASE("a run stops at its limit on memory, and changes nothing") {
  Guild rows;
  const PrepareOptions options{.allow_writes = true, .limits = {.memory = 100'000}};
  for (const char* text :
       {"from generate(100000) i | sort -i | aggregate max(i) | join (from generate(100000) j | sort -j | "
        "skip 99999) k (true)",
        "from generate(100000) i | select i * 7919 | distinct | aggregate count()", "from generate(100000) i",
        "from generate(100000) i | insert Player { name = \"x\", level = 1, gold = i, role = Role.Tank }"}) {
    CHECK(fails(outcome(rows, text, options), Code::limit_exceeded, "100000 bytes"));
  }
  CHECK(rows.db.table<guild::Player>().size() == 400);
  // Rows that a callback takes are not kept.
  int count = 0;
  CHECK(required(prepare(rows.db, "from generate(100000) i", options))
            .run([&](const ResultRow&) { ++count; })
            .ok());
  CHECK(count == 100000);
}

TEST_CASE("a run can be interrupted") {
  Guild rows(1, 1);
  std::atomic<bool> stop = false;
  PreparedStatement query =
      required(prepare(rows.db, "from generate(1000000) i", {.limits = {.interrupt = &stop}}));
  int count = 0;
  CHECK(query.run([&](const ResultRow&) { stop = ++count >= 10; }).code() == Code::interrupted);
  CHECK(count < 5000);
}

TEST_CASE("a statement is refused inside its own callback, and once its database is closed") {
  std::optional<Guild> rows(std::in_place, 1, 1);
  PreparedStatement query = required(prepare(rows->db, "from Unit"));
  Status inner;
  CHECK(query.run([&](const ResultRow&) { inner = query.run().status(); }).ok());
  CHECK(fails(inner, Code::refused, "its own callback"));
  rows.reset();
  CHECK(fails(query.run().status(), Code::refused, "closed"));
}

}  // namespace
}  // namespace tidepool::testing
