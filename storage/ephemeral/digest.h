// The digest of frame state in pieces, to tell where two worlds differ.
#pragma once

#include <cstdint>
#include <vector>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

/// One for each table that is not persistent, and then one for each domain's entities.
std::vector<std::uint64_t> digests_of(const EphemeralStore& store);

}  // namespace tidepool::detail
