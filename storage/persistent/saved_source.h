// The schema that a save carries, for tools that have no other.
#pragma once

#include <cstdint>
#include <string>

#include "tidepool/status.h"

namespace tidepool::detail {

struct SavedSource {
  std::string text;
  std::uint32_t schema_version = 0;
  /// Whether it has ever had a world or a scene.
  bool may_have_worlds = false;
};

/// Leaves the file as it is.
Result<SavedSource> read_saved_source(const std::string& path);

}  // namespace tidepool::detail
