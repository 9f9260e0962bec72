// The trials that are also built as generated code.
#pragma once

#include <array>

#include "tests/differential/statements.h"

namespace tidepool::differential {

struct Sample {
  std::uint32_t seed = 0;
  Storage storage = Storage::mixed;
  int queries = 0;

  std::string name() const { return "sample_" + std::to_string(seed); }
};

inline constexpr std::array kSamples = {
    Sample{101, Storage::mixed, 14}, Sample{102, Storage::ephemeral, 10}, Sample{103, Storage::resident, 10},
    Sample{108, Storage::resident, 13}, Sample{116, Storage::ephemeral, 13}};

}  // namespace tidepool::differential
