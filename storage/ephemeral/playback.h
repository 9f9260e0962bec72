// The boundary: recorded effects are played in order, and then events move on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

/// The effects that one run of one system recorded, as positions in the command buffer.
struct EffectRange {
  std::string_view system;
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct PlaybackCounts {
  std::uint64_t played = 0;
  std::uint64_t dropped = 0;
};

using EffectTrace = Callback<void(const TracedEffect&)>;

/// Stops at the first effect that fails. Those before it stand, except that an entity whose upserts were not
/// all played is destroyed again, so none is left half made.
Status play_effects(EphemeralStore& store, const EffectRange& range, const EffectTrace& trace,
                    PlaybackCounts& counts);

/// The same under an open UndoLog, which the caller must roll back after a failure. Nobody may hear of an
/// effect before that is settled, so they are added to `trace`, unless it is null.
Status play_statement(EphemeralStore& store, const EffectRange& range, std::vector<TracedEffect>* trace);

/// Discards whatever was not played, rewrites provisional handles in events, and publishes events.
void finish_boundary(EphemeralStore& store);

}  // namespace tidepool::detail
