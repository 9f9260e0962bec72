// The colony's frames in generated code, on the interpreter, as C++ lambdas and on EnTT. They take turns
// within one run, and nothing is printed unless they end the same.
//
//   bench-colony [CREATURES]
#include <array>
#include <map>

#include "bench/colony/by_hand.h"
#include "bench/interpreted.h"
#include "tests/support/allocations.h"

namespace bench {
namespace {

constexpr int kUntimedFrames = 120;
constexpr int kFramesInTurn = 40;
// The first frames of a turn fetch the arm's data back from wherever the other arms pushed it.
constexpr int kUntimedInTurn = 4;

struct Contender {
  const char* name;
  tidepool::Database database;
  std::vector<double> microseconds{};
  std::map<std::string, std::vector<double>> systems{};
  std::uint64_t allocations = 0;
};

void take_turn(Contender& contender, int first_frame) {
  tidepool::Scheduler& frames = contender.database.frame();
  for (int frame = first_frame; frame < first_frame + kFramesInTurn; ++frame) {
    const std::uint64_t before = tidepool::testing::allocations();
    const double time = microseconds_of([&] { require(frames.step()); });
    if (frame < kUntimedFrames) continue;
    contender.allocations += tidepool::testing::allocations() - before;
    if (frame < first_frame + kUntimedInTurn) continue;
    contender.microseconds.push_back(time);
    for (const tidepool::SystemReport& system : frames.last_report().systems) {
      if (system.runs > 0)
        contender.systems[std::string(system.name)].push_back(static_cast<double>(system.nanoseconds) / 1000);
    }
  }
}

struct ByHand {
  const char* name;
  std::unique_ptr<HandWrittenArm> arm;
  std::vector<double> microseconds{};
};

void take_turn(ByHand& contender, int first_frame) {
  for (int frame = first_frame; frame < first_frame + kFramesInTurn; ++frame) {
    const double time = microseconds_of([&] { contender.arm->run_frame(frame); });
    if (frame >= kUntimedFrames && frame >= first_frame + kUntimedInTurn)
      contender.microseconds.push_back(time);
  }
}

// The creatures as they are before the first frame's systems.
tidepool::Database hatched(int creatures) {
  tidepool::Database database = *colony::Database::open({});
  database.singleton<colony::Setting>().creatures = creatures;
  for (const char* system : {"grow", "decide", "steer", "walk", "work", "sting", "fester", "heal"})
    require(database.frame().set_enabled(system, false));
  require(database.frame().step());
  return database;
}

void compare(int creatures, int frames) {
  const std::string schema = "bench/colony/colony.tide";
  std::array<Contender, 5> all = {{{"generated", *colony::Database::open({})},
                                   {"interpreted", open_interpreted(schema, {})},
                                   {"generated, not fused", *colony::Database::open({.fuse_systems = false})},
                                   {"generated, two workers", *colony::Database::open({.workers = 2})},
                                   {"interpreted, two workers", open_interpreted(schema, {.workers = 2})}}};
  for (Contender& contender : all) contender.database.singleton<colony::Setting>().creatures = creatures;
  std::vector<ByHand> by_hand;
  tidepool::Database start = hatched(creatures);
  if (auto entt = make_entt_arm(start)) by_hand.push_back({"EnTT", std::move(entt)});
  by_hand.push_back({"C++ lambdas", make_lambdas_arm(std::move(start))});
  for (int frame = 0; frame < frames; frame += kFramesInTurn) {
    for (Contender& contender : all) take_turn(contender, frame);
    for (ByHand& contender : by_hand) take_turn(contender, frame);
  }
  for (const Contender& contender : all) {
    if (contender.database.digest() != all[0].database.digest())
      require({tidepool::Code::corrupt, std::string(contender.name) + " disagrees with generated code"});
  }
  const auto& ledger = all[0].database.singleton<const colony::Ledger>();
  const std::int64_t outcome = outcome_of(all[0].database);
  for (const ByHand& contender : by_hand) {
    if (contender.arm->outcome() != outcome || contender.arm->ledger != ledger)
      require({tidepool::Code::corrupt, std::string(contender.name) + " disagrees with generated code"});
  }
  std::printf("Colony, %d creatures: all arms agree (%lld meals, %lld stings, %lld cured)\n", creatures,
              static_cast<long long>(ledger.meals), static_cast<long long>(ledger.stings),
              static_cast<long long>(ledger.cured));
  std::printf("  %-26s %10s %10s %12s %16s\n", "arm", "median us", "p99 us", "allocations",
              "arm / generated");
  for (const Contender& contender : all) {
    std::printf("  %-26s %10.1f %10.1f %12llu %16.2f\n", contender.name, median(contender.microseconds),
                percentile(contender.microseconds, 0.99),
                static_cast<unsigned long long>(contender.allocations),
                median_ratio(contender.microseconds, all[0].microseconds));
  }
  for (const ByHand& contender : by_hand) {
    std::printf("  %-26s %10.1f %10.1f %12s %16.2f\n", contender.name, median(contender.microseconds),
                percentile(contender.microseconds, 0.99), "",
                median_ratio(contender.microseconds, all[0].microseconds));
  }
  std::printf("  Median us by system, generated and interpreted:");
  for (const auto& [name, samples] : all[0].systems)
    std::printf(" %s %.1f %.1f;", name.c_str(), median(samples), median(all[1].systems[name]));
  std::printf("\n\n");
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  bench::compare(count > 1 ? std::max(std::atoi(arguments[1]), 1) : 100'000, count > 1 ? 240 : 720);
  if (count == 1) bench::compare(1'000'000, 240);
}
