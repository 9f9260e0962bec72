// Timing and percentiles for the benchmarks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "tidepool/status.h"

namespace bench {

template <class Work>
double microseconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// `share` is from 0 to just under 1.
inline double percentile(std::vector<double> samples, double share) {
  const auto rank =
      samples.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(samples.size()));
  std::nth_element(samples.begin(), rank, samples.end());
  return *rank;
}

inline double median(const std::vector<double>& samples) { return percentile(samples, 0.5); }

/// The median ratio of samples that were taken at about the same moment, which a change in the machine's
/// speed hardly moves.
inline double median_ratio(std::vector<double> over, const std::vector<double>& under) {
  for (std::size_t i = 0; i < over.size(); ++i) over[i] /= under[i];
  return median(over);
}

/// A benchmark has nothing to report once a step has failed.
inline void require(const tidepool::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "error: %s\n", status.message().c_str());
  std::exit(1);
}

}  // namespace bench
