// Times contenders in turns.
#pragma once

#include <functional>
#include <vector>

#include "bench/measure.h"

namespace bench {

/// The median microseconds of one call of each. A turn repeats its call for some milliseconds to fill the
/// caches, and then for as long again on the clock.
inline std::vector<double> time_in_turns(const std::vector<std::function<void()>>& contenders,
                                         int turns = 7) {
  constexpr double kHalfTurn = 5'000;
  // A call so long that cold caches are lost in it is its own warm-up.
  constexpr double kLongCall = 50'000;
  std::vector<std::vector<double>> samples(contenders.size());
  for (int turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      int calls = 0;
      double warming = 0;
      for (; warming < kHalfTurn || (calls < 3 && warming < kLongCall); ++calls)
        warming += microseconds_of(contenders[i]);
      const auto repeat = [&] {
        for (int call = 0; call < calls; ++call) contenders[i]();
      };
      samples[i].push_back((calls == 1 ? warming : microseconds_of(repeat)) / calls);
    }
  }
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const std::vector<double>& times : samples) medians.push_back(median(times));
  return medians;
}

}  // namespace bench
