// Finds what the host has changed between two frames, and makes the same change in another database.
//
// It compares the encoded state after one frame with that before the next. So a command, an `on call` system,
// a spawn and a plain store are all recorded alike, on both back ends, and none of them pays for it.
#pragma once

#include "src/runtime/threads/recorded_frames.h"
#include "tidepool/database.h"

namespace tidepool::detail {

/// All that a patch's bytes depend on.
std::string describe_patched_tables(World& world);

class PatchFinder {
 public:
  /// At a frame's end.
  Status remember(World& world);
  /// At the start of the next. The first patch has everything.
  Result<StatePatch> find(World& world);

 private:
  std::map<StatePatch::key_type, std::uint64_t> hashes_;
};

/// Between frames. With `is_first`, the patch is the whole state.
Status apply_patch(Database& database, const StatePatch& patch, bool is_first);

}  // namespace tidepool::detail
