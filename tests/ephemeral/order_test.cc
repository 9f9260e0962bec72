// The order of a phase's systems, and the problems that prevent one.
#include "src/runtime/scheduler/order.h"

#include <random>
#include <set>
#include "tests/ephemeral/catalogs.h"

namespace tidepool::test {
namespace {

using detail::OrderProblem;
using Order = std::vector<detail::SystemIndex>;

constexpr Access kReadX{0, 1, AccessMode::read};
constexpr Access kWriteX{0, 1, AccessMode::write};
constexpr Access kWriteY{0, 2, AccessMode::write};
constexpr TableIndex kNow = 1;
constexpr TableIndex kLater = 2;

detail::PhaseOrder order_of(std::vector<SystemInfo> systems) {
  Catalog catalog;
  add_table(catalog, "Body", 0, {column("x"), column("y")});
  catalog.tables.push_back({.name = "Now", .kind = TableKind::event, .lifetime = EventLifetime::frame});
  catalog.tables.push_back({.name = "Later", .kind = TableKind::event});
  for (SystemInfo& system : systems) system.phase = system.phase.value_or(Phase::update);
  return detail::order_phase(catalog, systems, Phase::update);
}

TEST_CASE("declaration order decides where constraints do not") {
  const auto result = order_of({{.name = "a", .after = {"c"}}, {.name = "b"}, {.name = "c"}, {.name = "d"}});
  CHECK(result.order == Order{1, 2, 0, 3});
  REQUIRE(result.edges.size() == 1);
  CHECK(result.edges[0].reason == "a has after: [c]");
}

TEST_CASE("a group stands for its systems and those of the groups inside it") {
  const auto result = order_of({{.name = "a", .after = {"ai"}, .group = "ai"},
                                {.name = "b", .group = "ai.combat"},
                                {.name = "c", .group = "aim"}});
  CHECK(result.problems.empty());
  CHECK(result.order == Order{1, 0, 2});
}

TEST_CASE("a preference is dropped only if it would close a cycle") {
  CHECK(order_of({{.name = "a"}, {.name = "b", .prefer_before = {"a"}}}).order == Order{1, 0});
  CHECK(order_of({{.name = "a"}, {.name = "b", .after = {"a"}, .prefer_before = {"a"}}}).order ==
        Order{0, 1});
}

TEST_CASE("a conflict names both systems, the column and the edge to add") {
  const auto result = order_of({{.name = "look", .access = {kReadX}}, {.name = "move", .access = {kWriteX}}});
  REQUIRE(result.problems.size() == 1);
  CHECK(result.problems[0].systems == Order{0, 1});
  CHECK(result.problems[0].message ==
        "system `move` writes Body.x, which `look` reads, and nothing orders them in update; "
        "add `after: [look]` or `before: [look]` to `move`");
}

TEST_CASE("what does and does not conflict") {
  const auto conflicts = [](Access first, Access second) {
    return order_of({{.name = "a", .access = {first}}, {.name = "b", .access = {second}}}).problems.size();
  };
  CHECK(conflicts(kWriteX, kWriteX) == 1);
  CHECK(conflicts({kNow, {}, AccessMode::append}, {kNow}) == 1);
  CHECK(conflicts(kWriteX, kWriteY) == 0);
  CHECK(conflicts(kReadX, kReadX) == 0);
  CHECK(conflicts(kWriteX, {0}) == 0);
  CHECK(conflicts(kWriteX, {0, {}, AccessMode::record}) == 0);
  CHECK(conflicts({kNow, {}, AccessMode::append}, {kNow, {}, AccessMode::append}) == 0);
  CHECK(conflicts({kLater, {}, AccessMode::append}, {kLater}) == 0);
}

TEST_CASE("an order through a third system settles a conflict") {
  CHECK(order_of({{.name = "a", .access = {kWriteX}},
                  {.name = "b", .before = {"c"}, .after = {"a"}},
                  {.name = "c", .access = {kReadX}}})
            .problems.empty());
}

TEST_CASE("a cycle is reported as its path, without the systems that only wait on it") {
  const auto result = order_of({{.name = "late", .after = {"c"}},
                                {.name = "a", .before = {"b"}},
                                {.name = "b", .before = {"c"}},
                                {.name = "c", .before = {"a"}}});
  REQUIRE(result.problems.size() == 1);
  CHECK(result.problems[0].kind == OrderProblem::Kind::cycle);
  CHECK(result.problems[0].systems == Order{1, 2, 3});
  CHECK(has(result.problems[0].message, "a -> b -> c -> a"));
  CHECK(order_of({{.name = "a", .before = {"a"}}}).problems.at(0).kind == OrderProblem::Kind::cycle);
}

TEST_CASE("a constraint must name something, and agree with the phases") {
  CHECK(order_of({{.name = "a", .after = {"nobody"}}}).problems.at(0).name == "nobody");
  const SystemInfo early{.name = "early", .phase = Phase::frame_start};
  CHECK(order_of({early, {.name = "a", .after = {"early"}}}).problems.empty());
  CHECK(order_of({early, {.name = "a", .before = {"early"}}}).problems.at(0).kind ==
        OrderProblem::Kind::other_phase);
}

TEST_CASE("the conflicts are the unordered pairs that a search of every path finds") {
  constexpr std::uint32_t kSystems = 70;
  std::mt19937 random(3);
  for (int round = 0; round < 10; ++round) {
    std::vector<SystemInfo> systems(kSystems);
    std::vector<std::set<std::uint32_t>> earlier(kSystems);
    std::set<Order> expected;
    for (std::uint32_t i = 0; i < kSystems; ++i) {
      systems[i].name = "s" + std::to_string(i);
      if (random() % 5 == 0) systems[i].access = {random() % 2 == 0 ? kReadX : kWriteX};
      for (std::uint32_t j = 0; j < i; ++j) {
        if (random() % 12 != 0) continue;
        systems[i].after.push_back(systems[j].name);
        earlier[i].insert(j);
        earlier[i].insert(earlier[j].begin(), earlier[j].end());
      }
      for (std::uint32_t j = 0; j < i; ++j) {
        if (systems[i].access.empty() || systems[j].access.empty() || earlier[i].contains(j)) continue;
        if (systems[i].access[0] == kWriteX || systems[j].access[0] == kWriteX) expected.insert({j, i});
      }
    }
    std::set<Order> found;
    for (const OrderProblem& problem : order_of(systems).problems) found.insert(problem.systems);
    CHECK((found == expected));
  }
  std::vector<SystemInfo> crowd(kSystems, {.access = {kWriteX}});
  CHECK(order_of(crowd).problems.size() == 100);
}

}  // namespace
}  // namespace tidepool::test
