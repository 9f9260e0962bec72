// What a Recording holds, free of any database, and its bytes. docs/file-format.md describes them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/runtime/scheduler/clock.h"
#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Each event is its TableIndex, and then its record as a RecordCodec writes it.
using RecordedEvents = std::string;

/// The events that one frame's calls sent. A replay runs no calls, so to it they are input.
struct Sending {
  std::int64_t frame = 0;
  RecordedEvents events;
};

/// A phase or a tick, and what came before it.
struct Advance {
  Phase phase = Phase::update;
  std::vector<Sending> before;
  RecordedEvents input;
};

/// The parts of encoded state that have changed, by name and number. One that is gone has no bytes.
using StatePatch = std::map<std::pair<std::string, std::uint32_t>, std::optional<std::string>>;

struct RecordedFrame {
  Clock clock;
  std::vector<Sending> before = {};
  std::vector<Advance> steps = {};
  std::vector<Sending> after = {};
  bool aborted = false;
  /// For a standalone recording: what the host changed before the frame, and the digests at its end.
  StatePatch patch = {};
  std::vector<std::uint64_t> digests = {};
};

struct RecordedFrames {
  /// The tables whose bytes it holds, which a replay must have too.
  std::string tables;
  double fixed_step = 0;
  std::uint32_t max_fixed_steps = 0;
  bool is_standalone = false;
  std::uint64_t first_digest = 0;
  std::vector<RecordedFrame> frames = {};
};

std::vector<std::uint8_t> encode_frames(const RecordedFrames& recorded);
/// The events and the patches are checked only as they are replayed.
Result<RecordedFrames> decode_frames(std::span<const std::uint8_t> bytes);

}  // namespace tidepool::detail
