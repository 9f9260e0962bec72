// Notes each frame's clock, phases, input and the events of its calls, and puts another database through the
// same.
#include "tidepool/recording.h"

#include <cstdint>
#include <string>
#include <vector>

#include "src/runtime/threads/attachment.h"
#include "storage/ephemeral/packed_events.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace detail {
namespace {

// Records are replayed as bytes, by the table's position.
std::string describe_events(const World& world) {
  const Catalog& catalog = world.catalog();
  std::string text;
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const TableInfo& info = catalog.tables[table];
    if (info.kind != TableKind::event) continue;
    text += concat(table, " ", info.name, " ", world.events(table).record_size());
    for (const ColumnInfo& column : info.columns)
      text += concat(" ", column.name, ":", catalog.spell(column.type));
    text += '\n';
  }
  return text;
}

Status replay_mismatch(std::string_view reason) {
  return {Code::incompatible, concat("cannot replay the recording: ", reason)};
}

}  // namespace

class RecordingState final : public FrameHook {
 public:
  explicit RecordingState(const World& world)
      : events_(describe_events(world)),
        fixed_step_(world.options().fixed_step),
        max_fixed_steps_(world.options().max_fixed_steps) {}

  std::size_t size() const { return ended_; }

  void on_frame_opened(World& world) override {
    if (frames_.empty()) first_digest_ = world.ephemeral().digest();
    frames_.push_back({world.runner().clock(), steps_.size(), steps_.size(), take_sendings()});
  }

  void on_input(World& world, TableIndex table, const std::byte* record) override {
    if (frames_.empty()) return;
    inputs_.push_back({table, records_.size()});
    records_.resize(records_.size() + packed_size_of(world.events(table), record));
    pack_event(&records_[inputs_.back().offset], world.events(table), table, record);
  }

  // Opening a frame runs the first two phases.
  void on_phase(Phase phase) override {
    if (frames_.empty() || phase == Phase::startup || phase == Phase::frame_start) return;
    const std::size_t first_input = steps_.empty() ? 0 : steps_.back().end_input;
    steps_.push_back({phase, first_input, inputs_.size(), take_sendings()});
    frames_.back().end_step = steps_.size();
  }

  void on_call_events(std::int64_t frame, PackedEvents events) override {
    if (!frames_.empty()) sendings_.push_back({frame, {events.begin(), events.end()}});
  }

  void on_frame_ended(World& /*world*/, FrameEnd end) override {
    if (frames_.empty()) return;
    frames_.back().aborted = end == FrameEnd::aborted;
    frames_.back().after = take_sendings();
    ended_ = frames_.size();
  }

  Status replay(World& world, std::size_t position) const {
    TIDEPOOL_TRY(world.check_thread("replay a frame"));
    TIDEPOOL_TRY(world.runner().check_between_frames("replay a frame"));
    if (position >= ended_) {
      return {Code::out_of_range,
              concat("cannot replay frame ", position, " of a recording that has ", ended_, " frames")};
    }
    TIDEPOOL_TRY(world.runner().seal());
    TIDEPOOL_TRY(check_fit(world, position));
    // A copy, and the rest is reached by position, since the database may be the one that is recorded.
    const RecordedFrame frame = frames_[position];
    TIDEPOOL_TRY(resend(world, frame.before));
    world.runner().hooks().set_replaying(true);
    Status status = run_frame(world, frame);
    world.runner().hooks().set_replaying(false);
    TIDEPOOL_TRY(resend(world, frame.after));
    return status;
  }

 private:
  struct Input {
    TableIndex table;
    std::size_t offset;
  };
  /// The events that one frame's calls sent. A replay runs no calls, so to it they are input.
  struct Sending {
    std::int64_t frame;
    std::vector<std::byte> events;
  };
  /// Positions in `sendings_`.
  struct Sendings {
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  /// A phase or a tick, and the input that came before it.
  struct Advance {
    Phase phase;
    std::size_t first_input;
    std::size_t end_input;
    Sendings before;
  };
  struct RecordedFrame {
    Clock clock;
    std::size_t first_step;
    std::size_t end_step;
    Sendings before;
    Sendings after = {};
    bool aborted = false;
  };

  Sendings take_sendings() { return {std::exchange(placed_sendings_, sendings_.size()), sendings_.size()}; }

  Status resend(World& world, Sendings range) const {
    for (std::size_t index = range.begin; index < range.end; ++index) {
      const Sending sending = sendings_[index];
      if (world.runner().waiting_calls().has_resent(sending.frame)) continue;
      TIDEPOOL_TRY(send_events(world.ephemeral(), sending.events));
      world.runner().hooks().on_call_events(sending.frame, sending.events);
    }
    return {};
  }

  Status check_fit(World& world, std::size_t position) const {
    if (describe_events(world) != events_) return replay_mismatch("this database has other event tables");
    if (world.options().fixed_step != fixed_step_ || world.options().max_fixed_steps != max_fixed_steps_)
      return replay_mismatch("open this database with the recorded one's fixed_step and max_fixed_steps");
    const Frame then = frames_[position].clock.time(Phase::update);
    const Frame now = world.runner().clock().time(Phase::update);
    if (now.frame != then.frame || now.fixed_tick != then.fixed_tick) {
      return replay_mismatch(concat("position ", position, " starts at frame ", then.frame, " and tick ",
                                    then.fixed_tick, ", and this database is at frame ", now.frame,
                                    " and tick ", now.fixed_tick, "; replay the frames in order"));
    }
    if (position == 0 && world.ephemeral().digest() != first_digest_)
      return replay_mismatch("this database's digest differs; set it up as the recorded one was");
    return {};
  }

  Status run_frame(World& world, const RecordedFrame& frame) const {
    FrameRunner& runner = world.runner();
    TIDEPOOL_TRY(runner.start_frame_at(frame.clock));
    Phase last = Phase::frame_start;
    Status status;
    for (std::size_t index = frame.first_step; index < frame.end_step; ++index) {
      const Advance step = steps_[index];
      status = resend(world, step.before);
      if (status) status = send_inputs(world, step);
      if (!status) break;
      TIDEPOOL_TRY(runner.continue_frame(step.phase));
      last = step.phase;
    }
    if (last != Phase::frame_end) TIDEPOOL_TRY(runner.continue_frame(Phase::frame_end));
    if (!status || !frame.aborted) return status;
    return {Code::incompatible,
            "the replay has gone its own way: a frame that failed when recorded did not fail now"};
  }

  Status send_inputs(World& world, const Advance& step) const {
    if (step.first_input == step.end_input) return {};
    std::vector<std::byte> record;
    for (std::size_t index = step.first_input; index < step.end_input; ++index) {
      const Input input = inputs_[index];
      const EventLog& log = world.events(input.table);
      const std::byte* const first = records_.data() + input.offset + sizeof(TableIndex);
      record.assign(first, first - sizeof(TableIndex) + packed_size_of(log, first));
      point_at_text(record.data(), log.layout().text_offsets, record.data() + log.record_size());
      if (!append_input(world, input.table, record.data())) return world.events(input.table).out_of_memory();
    }
    finish_boundary(world.ephemeral());
    return {};
  }

  std::string events_;
  double fixed_step_;
  std::uint32_t max_fixed_steps_;
  std::uint64_t first_digest_ = 0;
  std::vector<RecordedFrame> frames_;
  std::vector<Advance> steps_;
  std::vector<Input> inputs_;
  std::vector<std::byte> records_;
  std::vector<Sending> sendings_;
  /// How many of those belong to a frame or a step so far.
  std::size_t placed_sendings_ = 0;
  std::size_t ended_ = 0;
};

}  // namespace detail

Result<Recording> Recording::start(Database& database) {
  detail::World& world = database.world();
  TIDEPOOL_TRY(detail::check_may_attach(world, "start a recording"));
  return Recording(detail::attach_hook(world, std::make_shared<detail::RecordingState>(world)));
}

void Recording::stop() { state_->retire(); }

std::size_t Recording::size() const { return state_->size(); }

Status Recording::replay(Database& database, std::size_t position) const {
  const detail::DefaultFloatMode float_mode;
  return state_->replay(database.world(), position);
}

}  // namespace tidepool
