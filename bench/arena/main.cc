// The Arena in several arms. They take turns within one run, so that a change in the machine's speed reaches
// them all, and nothing is printed for a workload until they agree on its outcome and on the screen.
//
//   bench-arena [UNITS]
#include <array>
#include <cstdio>
#include <cstdlib>

#include "bench/arena/arm.h"
#include "bench/measure.h"
#include "tests/support/allocations.h"

namespace bench {
namespace {

constexpr int kFrames = 720;
constexpr int kUntimedFrames = 120;
constexpr int kFramesInTurn = 40;
// The first frames of a turn fetch the arm's data back from wherever the other arms pushed it.
constexpr int kUntimedInTurn = 4;
constexpr int kRounds = 3;

struct Contender {
  const char* name;
  std::unique_ptr<Arm> (*make)(const Workload&);
  std::unique_ptr<Arm> arm;
  std::vector<double> microseconds;
  std::uint64_t allocations = 0;
};

void take_turn(Contender& contender, int first_frame) {
  for (int frame = first_frame; frame < first_frame + kFramesInTurn; ++frame) {
    const std::uint64_t before = tidepool::testing::allocations();
    const double time = microseconds_of([&] { contender.arm->run_frame(); });
    if (frame < kUntimedFrames) continue;
    contender.allocations += tidepool::testing::allocations() - before;
    if (frame < first_frame + kUntimedInTurn) continue;
    contender.microseconds.push_back(time);
    contender.arm->note_frame();
  }
}

bool agree(Arm& a, Arm& b) {
  return a.outcome() == b.outcome() &&
         std::equal(a.screen().begin() + 1, a.screen().end(), b.screen().begin() + 1);
}

bool compare(const Workload& workload) {
  std::array<Contender, 7> all = {
      {{"Tidepool", [](const Workload& work) { return make_tidepool_arm(work, 1); }},
       {"with two workers", [](const Workload& work) { return make_tidepool_arm(work, 2); }},
       {"interpreted", [](const Workload& work) { return make_interpreted_arm(work, 1); }},
       {"interpreted on two", [](const Workload& work) { return make_interpreted_arm(work, 2); }},
       {"with procedures", make_reused_arm},
       {"struct of arrays", make_arrays_arm},
       {"EnTT", make_entt_arm}}};
  for (int round = 0; round < kRounds; ++round) {
    for (Contender& contender : all) contender.arm = contender.make(workload);
    for (int frame = 0; frame < kFrames; frame += kFramesInTurn) {
      for (Contender& contender : all) {
        if (contender.arm) take_turn(contender, frame);
      }
    }
    for (Contender& contender : all) {
      if (!contender.arm || agree(*contender.arm, *all[0].arm)) continue;
      std::fprintf(stderr, "error: %s and %s disagree at %d units\n", contender.name, all[0].name,
                   workload.units);
      return false;
    }
  }
  const Outcome outcome = all[0].arm->outcome();
  std::printf("Arena, %d units: all arms agree (%lld hits, %lld deaths, position %lld)\n", workload.units,
              static_cast<long long>(outcome.hits), static_cast<long long>(outcome.deaths),
              static_cast<long long>(outcome.position));
  std::printf("  %-18s %10s %10s %12s %16s\n", "arm", "median us", "p99 us", "allocations", "Tidepool / arm");
  for (const Contender& contender : all) {
    if (!contender.arm) {
      std::printf("  %-18s not built: see docs/performance.md\n", contender.name);
      continue;
    }
    const double middle = median(contender.microseconds);
    std::printf("  %-18s %10.1f %10.1f %12llu %16.2f\n", contender.name, middle,
                percentile(contender.microseconds, 0.99),
                static_cast<unsigned long long>(contender.allocations),
                median_ratio(all[0].microseconds, contender.microseconds));
  }
  std::printf("  An interpreted frame takes %.2f times as long as a generated one\n",
              median_ratio(all[2].microseconds, all[0].microseconds));
  for (const Contender& contender : all) {
    const std::string profile = contender.arm ? contender.arm->profile() : "";
    if (!profile.empty()) std::printf("  %s, median us by system: %s\n", contender.name, profile.c_str());
  }
  std::printf("\n");
  return true;
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  if (count > 1) return bench::compare({std::max(std::atoi(arguments[1]), 1), 256}) ? 0 : 1;
  return bench::compare({100'000, 256}) && bench::compare({1'000'000, 256}) ? 0 : 1;
}
