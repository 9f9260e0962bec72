// Stops the program when a verifier finds that the compiler broke one of its own rules.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tidepool/status.h"

namespace tidepool::detail {

/// Like a failed `assert`, which no input should be able to cause. `step` is the one that came just before.
inline void require_verified(const Status& verdict, std::string_view step) {
  if (verdict.ok()) return;
  std::fprintf(stderr, "tidepool: internal error after %s: %s\n", std::string(step).c_str(),
               std::string(verdict.message()).c_str());
  std::abort();
}

}  // namespace tidepool::detail
