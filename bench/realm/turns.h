// Times contenders in turns.
#pragma once

#include <functional>
#include <vector>

#include "bench/measure.h"

namespace bench {

/// The median microseconds of one call of each. A turn repeats its call for about a millisecond, after one
/// that is not timed.
inline std::vector<double> time_in_turns(const std::vector<std::function<void()>>& contenders,
                                         int turns = 7) {
  std::vector<std::vector<double>> samples(contenders.size());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const double first = microseconds_of(contenders[i]);
      const int calls = static_cast<int>(1000 / std::max(first, 0.1));
      const double rest = microseconds_of([&] {
        for (int call = 0; call < calls; ++call) contenders[i]();
      });
      // A call of several milliseconds is its own warm-up.
      samples[i].push_back(calls > 0 ? rest / calls : first > 5000 ? first : microseconds_of(contenders[i]));
    }
  }
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const std::vector<double>& times : samples) medians.push_back(median(times));
  return medians;
}

}  // namespace bench
