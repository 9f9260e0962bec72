// Decides whether a system may run on a worker, in slices, or fused with its neighbours, with the same result
// to the bit.
#pragma once

#include <string>

#include "src/compiler/ir/loop.h"
#include "tidepool/detail/sharing.h"

namespace tidepool::loop {

struct ThreadPlan {
  detail::Sharing sharing;
  /// For `explain`: "parallel", or why it is not.
  std::string verdict;
};

/// It goes by lists of what is known to be safe, so any other statement, source or operation keeps the system
/// on the owner's thread.
ThreadPlan plan_threads(const Catalog& catalog, const Program& system);

}  // namespace tidepool::loop
