// Runs each case at two sizes, and prints what ten times the input costs. Each run has a process of its own,
// so that its peak memory can be told from the others'. An argument picks the cases whose names contain it.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "bench/growth/cases.h"
#include "bench/measure.h"

namespace bench {
namespace {

struct Cost {
  double seconds = 0;
  double megabytes = 0;
};

Cost measure(double (*run)(int size), int size) {
  std::array<int, 2> ends{};
  std::fflush(stdout);
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) require({tidepool::Code::io, "cannot start a process"});
  Cost cost;
  constexpr auto kBytes = static_cast<ssize_t>(sizeof(cost.seconds));
  if (child == 0) {
    cost.seconds = run(size);
    _exit(write(ends[1], &cost.seconds, kBytes) == kBytes ? 0 : 1);
  }
  close(ends[1]);
  const bool has_answer = read(ends[0], &cost.seconds, kBytes) == kBytes;
  close(ends[0]);
  rusage usage{};
  if (wait4(child, nullptr, 0, &usage) != child || !has_answer)
    require({tidepool::Code::io, "a case failed"});
  cost.megabytes = static_cast<double>(usage.ru_maxrss) / 1024;
  return cost;
}

void report(const GrowthCase& job, double idle_megabytes) {
  constexpr int kTurns = 3;
  std::array<Cost, 2> best;
  for (int turn = 0; turn < kTurns; ++turn) {
    for (std::size_t i = 0; i < best.size(); ++i) {
      const Cost cost = measure(job.run, i == 0 ? job.size : 10 * job.size);
      if (turn == 0 || cost.seconds < best[i].seconds)
        best[i] = {cost.seconds, cost.megabytes - idle_megabytes};
    }
  }
  std::printf("%-50s %7d %9.2f %9.2f %6.1f %8.1f %8.1f %6.1f\n", job.name, job.size, best[0].seconds * 1e3,
              best[1].seconds * 1e3, best[1].seconds / best[0].seconds, best[0].megabytes, best[1].megabytes,
              best[1].megabytes / best[0].megabytes);
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  const double idle_megabytes = bench::measure([](int /*size*/) { return 0.0; }, 0).megabytes;
  std::printf("Growth: processor time of the job, and peak memory with its setup\n");
  std::printf("%-50s %7s %9s %9s %6s %8s %8s %6s\n", "", "N", "ms at N", "at 10 N", "ratio", "MB at N",
              "at 10 N", "ratio");
  for (const bench::GrowthCase& job : bench::growth_cases()) {
    if (count < 2 || std::string_view(job.name).find(arguments[1]) != std::string_view::npos)
      bench::report(job, idle_megabytes);
  }
}
