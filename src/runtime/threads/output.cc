// The triple buffer behind Output. The writer and the reader each own a page, and swap it for the third.
#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "src/runtime/threads/attachment.h"
#include "tidepool/detail/output_page.h"

namespace tidepool::detail {

class OutputState final : public FrameHook {
 public:
  explicit OutputState(OutputSpec spec) : spec_(std::move(spec)) {}

  bool allocate() {
    for (Slot& slot : slots_) {
      slot.rows = allocate_zeros<std::byte>(spec_.capacity, spec_.row_size);
      if (spec_.has_ordinals) slot.positions = allocate_zeros<std::uint32_t>(spec_.capacity);
      if (slot.rows == nullptr || (spec_.has_ordinals && slot.positions == nullptr)) return false;
      slot.page.rows = slot.rows.get();
      slot.page.positions = slot.positions.get();
      slot.page.capacity = spec_.capacity;
    }
    return true;
  }

  /// Runs the query into the writer's page.
  OutputDraft fill(World& world) {
    OutputDraft draft;
    draft.page = slots_[writing_].page;
    draft.page.size = 0;
    draft.page.time = world.runner().clock().time(Phase::frame_end);
    const QueryScope scope(world);
    spec_.fill(world, draft);
    if (!draft.query_status.ok()) draft.flaw = OutputFlaw::query_failed;
    return draft;
  }

  void on_frame_ended(World& world, FrameEnd end) override {
    // A system that faulted may have changed only some of its rows.
    if (end != FrameEnd::finished || world.runner().last_report().faults != 0) return;
    const OutputDraft draft = fill(world);
    const OutputFlaw before = std::exchange(last_flaw_, draft.flaw);
    if (draft.flaw == OutputFlaw::nothing) {
      slots_[writing_].page = draft.page;
      writing_ = spare_.exchange(writing_ | kFresh, std::memory_order_acq_rel) & ~kFresh;
      return;
    }
    ++skipped_;
    if (draft.flaw != before) {
      world.log(LogLevel::warning, concat("`", spec_.name, "` published nothing in frame ",
                                          draft.page.time.frame, ": ", reason(draft)));
    }
  }

  OutputPage newest() {
    if ((spare_.load(std::memory_order_relaxed) & kFresh) != 0)
      reading_ = spare_.exchange(reading_, std::memory_order_acq_rel) & ~kFresh;
    return slots_[reading_].page;
  }

  std::uint64_t skipped() const { return skipped_; }

 private:
  struct Slot {
    std::unique_ptr<std::byte[]> rows;
    std::unique_ptr<std::uint32_t[]> positions;
    OutputPage page;
  };

  /// Set in `spare_` while that page is one that the reader has not had.
  static constexpr std::uint32_t kFresh = 4;

  std::string reason(const OutputDraft& draft) const {
    switch (draft.flaw) {
      case OutputFlaw::overflow:
        return concat("its query gives more than ", spec_.capacity, " rows; give it a larger capacity");
      case OutputFlaw::ordinal_out_of_range:
        return concat("the ordinal ", draft.ordinal, " is not from 0 to ", spec_.capacity - 1);
      case OutputFlaw::ordinal_repeated: return concat("two rows have the ordinal ", draft.ordinal);
      case OutputFlaw::query_failed:
      case OutputFlaw::nothing: break;
    }
    return draft.query_status.message();
  }

  OutputSpec spec_;
  std::array<Slot, 3> slots_;
  std::uint32_t writing_ = 0;
  std::atomic<std::uint32_t> spare_ = 1;
  std::uint32_t reading_ = 2;
  /// A flaw is logged when it starts, and not again each frame.
  OutputFlaw last_flaw_ = OutputFlaw::nothing;
  std::atomic<std::uint64_t> skipped_ = 0;
};

Result<std::shared_ptr<OutputState>> open_output(World& world, OutputSpec spec) {
  TIDEPOOL_TRY(check_may_attach(world, "open an output"));
  const std::size_t capacity = spec.capacity;
  TIDEPOOL_TRY(check_capacity("an output", capacity));
  const auto state = std::make_shared<OutputState>(std::move(spec));
  if (!state->allocate()) {
    return Status(Code::out_of_memory,
                  concat("out of memory for an output of ", capacity, " rows; give it a smaller capacity"));
  }
  // A rehearsal that nobody sees, so that the query takes its scratch buffers now.
  state->fill(world);
  return attach_hook(world, state);
}

OutputPage newest_page(OutputState& output) { return output.newest(); }

std::uint64_t skipped_frames_of(const OutputState& output) { return output.skipped(); }

}  // namespace tidepool::detail
