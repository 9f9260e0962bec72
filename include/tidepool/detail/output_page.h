// The untyped side of Output: one frame's rows, and the three pages that a writer and a reader pass around.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "tidepool/callback.h"
#include "tidepool/frame.h"
#include "tidepool/status.h"

namespace tidepool::detail {

class OutputState;
class World;

struct OutputPage {
  std::byte* rows = nullptr;
  /// For each ordinal, if there are any. It is never cleared: an entry counts if its row has that ordinal.
  std::uint32_t* positions = nullptr;
  std::size_t capacity = 0;
  std::size_t size = 0;
  Frame time = {.frame = -1};
};

/// Why a frame's rows cannot be published.
enum class OutputFlaw : std::uint8_t {
  nothing,
  query_failed,
  overflow,
  ordinal_out_of_range,
  ordinal_repeated
};

/// A page while a query fills it.
struct OutputDraft {
  OutputPage page;
  OutputFlaw flaw = OutputFlaw::nothing;
  /// The ordinal at fault.
  std::int64_t ordinal = 0;
  Status query_status;
};

using OutputFill = Callback<void(World& world, OutputDraft& draft)>;

struct OutputSpec {
  std::string name;
  std::size_t capacity = 0;
  std::size_t row_size = 0;
  bool has_ordinals = false;
  OutputFill fill;
};

Result<std::shared_ptr<OutputState>> open_output(World& world, OutputSpec spec);
OutputPage newest_page(OutputState& output);
std::uint64_t skipped_frames_of(const OutputState& output);

}  // namespace tidepool::detail
