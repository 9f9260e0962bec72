// Notes each frame's clock, phases, input and the events of its calls, and puts another database through the
// same.
#include "tidepool/recording.h"

#include <algorithm>

#include "src/runtime/snapshot/cell_codec.h"
#include "src/runtime/snapshot/snapshot_format.h"
#include "src/runtime/threads/attachment.h"
#include "src/runtime/threads/state_patch.h"
#include "storage/ephemeral/digest.h"
#include "storage/ephemeral/packed_events.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace detail {
namespace {

// Events are replayed by the table's position.
std::string describe_recorded_tables(World& world, bool is_standalone) {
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
  return is_standalone ? text + describe_patched_tables(world) : text;
}

Status replay_mismatch(std::string_view reason) {
  return {Code::incompatible, concat("cannot replay the recording: ", reason)};
}

}  // namespace

/// Writes and reads RecordedEvents. The catalog must outlive it.
class EventCodecs {
 public:
  explicit EventCodecs(const Catalog& catalog) : catalog_(catalog) {}

  void write(TableIndex table, const std::byte* record, RecordedEvents& out) {
    put_values(out, table);
    codec(table).write(record, out);
  }

  /// Passes each event's table and record to `visit`, until that fails.
  template <class Visit>
  Status read(std::string_view events, Visit visit) {
    for (ByteReader reader(events); reader.has_more();) {
      const auto table = reader.take<TableIndex>();
      const bool is_event = table < catalog_.tables.size() && catalog_.tables[table].kind == TableKind::event;
      const std::byte* const record = reader.expect(is_event) ? codec(table).read(reader) : nullptr;
      TIDEPOOL_TRY(reader.is_sound() ? visit(table, record) : damaged_state("the recording"));
    }
    return {};
  }

 private:
  RecordCodec& codec(TableIndex table) {
    return codecs_.try_emplace(table, catalog_, catalog_.tables[table]).first->second;
  }

  const Catalog& catalog_;
  std::map<TableIndex, RecordCodec> codecs_;
};

/// The replay of one frame. It is a hook, so that it acts at the frame's end just where the recording did.
class FrameReplay final : public FrameHook {
 public:
  FrameReplay(World& world, RecordedFrame frame)
      : world_(world), frame_(std::move(frame)), codecs_(world.catalog()) {}

  Status run() {
    TIDEPOOL_TRY(resend(frame_.before));
    world_.runner().hooks().set_replaying(true);
    Status status = run_phases();
    world_.runner().hooks().set_replaying(false);
    if (status.ok() != frame_.aborted || (!status && frame_.digests.empty()))
      return ending_ ? status : ending_;
    return diverged(status ? "it failed when recorded, and did not fail now"
                           : "it did not fail when recorded, and now " + status.message());
  }

  void on_frame_ended(World& /*world*/, FrameEnd /*end*/) override {
    // As when the calls really run, what they send to a `frame` table belongs to the next frame.
    for (EventLog* log : world_.ephemeral().event_logs()) {
      if (!frame_.after.empty() && log->info().lifetime == EventLifetime::frame) log->close_frame();
    }
    ending_ = resend(frame_.after);
    if (ending_ && !frame_.digests.empty()) ending_ = compare_digests();
  }

 private:
  Status diverged(std::string_view how) const {
    return {Code::incompatible,
            concat("the replay has gone its own way in frame ", frame_.clock.position().frames, ": ", how)};
  }

  // An entity that differs shows in a table too, which says more.
  Status compare_digests() const {
    const Catalog& catalog = world_.catalog();
    const std::vector<std::uint64_t> digests = digests_of(world_.ephemeral());
    const auto position =
        static_cast<std::size_t>(std::ranges::mismatch(digests, frame_.digests).in1 - digests.begin());
    if (position == digests.size()) return {};
    std::size_t passed = 0;
    for (const TableInfo& table : catalog.tables) {
      if (table.kind != TableKind::persistent && passed++ == position)
        return diverged(concat("the digest of table ", table.name, " differs"));
    }
    return diverged(concat("the entities of ", catalog.domains[position - passed].name, " differ"));
  }

  Status resend(const std::vector<Sending>& sendings) {
    for (const Sending& sending : sendings) {
      if (world_.runner().waiting_calls().has_resent(sending.frame)) continue;
      Buffer<std::byte> packed(world_.memory());
      TIDEPOOL_TRY(codecs_.read(sending.events, [&](TableIndex table, const std::byte* record) {
        return pack_event(packed, world_.ephemeral(), table, record);
      }));
      TIDEPOOL_TRY(send_events(world_.ephemeral(), {packed.data(), packed.size()}));
      world_.runner().hooks().on_call_events(sending.frame, {packed.data(), packed.size()});
    }
    return {};
  }

  Status send_input(const RecordedEvents& input) {
    if (input.empty()) return {};
    TIDEPOOL_TRY(codecs_.read(input, [&](TableIndex table, const std::byte* record) {
      return append_input(world_, table, record) ? Status() : world_.events(table).out_of_memory();
    }));
    finish_boundary(world_.ephemeral());
    return {};
  }

  Status run_phases() {
    FrameRunner& runner = world_.runner();
    TIDEPOOL_TRY(runner.start_frame_at(frame_.clock));
    Phase last = Phase::frame_start;
    Status status;
    for (const Advance& step : frame_.steps) {
      status = resend(step.before);
      if (status) status = send_input(step.input);
      if (!status) break;
      TIDEPOOL_TRY(runner.continue_frame(step.phase));
      last = step.phase;
    }
    if (last != Phase::frame_end) TIDEPOOL_TRY(runner.continue_frame(Phase::frame_end));
    return status;
  }

  World& world_;
  /// A copy, since the database may be the one that is being recorded.
  const RecordedFrame frame_;
  EventCodecs codecs_;
  Status ending_;
};

class RecordingState final : public FrameHook {
 public:
  explicit RecordingState(RecordedFrames recorded) : recorded_(std::move(recorded)) {}
  RecordingState(World& world, const RecordingOptions& options)
      : recorded_{{}, world.options().fixed_step, world.options().max_fixed_steps, options.standalone},
        world_(&world),
        codecs_(std::in_place, world.catalog()) {}

  const RecordedFrames& recorded() const { return recorded_; }
  /// Why some frame was not recorded in full.
  const Status& failure() const { return failure_; }

  void on_frame_opened(World& world) override {
    if (recorded_.frames.empty()) {
      recorded_.tables = describe_recorded_tables(world, recorded_.is_standalone);
      recorded_.first_digest = world.ephemeral().digest();
    }
    open_ = {world.runner().clock(), std::exchange(sendings_, {})};
    if (!recorded_.is_standalone) return;
    open_->before.clear();
    Result<StatePatch> patch = patches_.find(world);
    note(patch.status());
    if (patch) open_->patch = *std::move(patch);
  }

  void on_input(World& /*world*/, TableIndex table, const std::byte* record) override {
    if (open_) codecs_->write(table, record, input_);
  }

  // Opening a frame runs the first two phases.
  void on_phase(Phase phase) override {
    if (!open_ || phase == Phase::startup || phase == Phase::frame_start) return;
    open_->steps.push_back({phase, std::exchange(sendings_, {}), std::exchange(input_, {})});
  }

  void on_call_events(std::int64_t frame, PackedEvents events) override {
    if (!open_ && recorded_.frames.empty()) return;
    RecordedEvents& sent = sendings_.emplace_back(Sending{frame}).events;
    each_event(world_->ephemeral(), events,
               [&](TableIndex table, const std::byte* record) { codecs_->write(table, record, sent); });
  }

  void on_frame_ended(World& world, FrameEnd end) override {
    if (!open_) return;
    open_->aborted = end == FrameEnd::aborted;
    open_->after = std::exchange(sendings_, {});
    if (recorded_.is_standalone) {
      open_->digests = digests_of(world.ephemeral());
      note(patches_.remember(world));
    }
    recorded_.frames.push_back(*std::exchange(open_, std::nullopt));
  }

  Status replay(Database& database, std::size_t position) const {
    World& world = database.world();
    TIDEPOOL_TRY(world.check_thread("replay a frame"));
    TIDEPOOL_TRY(world.runner().check_between_frames("replay a frame"));
    TIDEPOOL_TRY(failure_);
    if (position >= recorded_.frames.size()) {
      return {Code::out_of_range, concat("cannot replay frame ", position, " of a recording that has ",
                                         recorded_.frames.size(), " frames")};
    }
    TIDEPOOL_TRY(world.runner().seal());
    TIDEPOOL_TRY(check_fit(world, position));
    TIDEPOOL_TRY(apply_patch(database, recorded_.frames[position].patch, position == 0));
    return attach_hook(world, std::make_shared<FrameReplay>(world, recorded_.frames[position]))->run();
  }

 private:
  void note(const Status& status) {
    if (failure_.ok()) failure_ = status;
  }

  Status check_fit(World& world, std::size_t position) const {
    const bool is_standalone = recorded_.is_standalone;
    if (describe_recorded_tables(world, is_standalone) != recorded_.tables)
      return replay_mismatch(concat("this database has other ", is_standalone ? "tables" : "event tables"));
    if (world.options().fixed_step != recorded_.fixed_step ||
        world.options().max_fixed_steps != recorded_.max_fixed_steps)
      return replay_mismatch("open this database with the recorded one's fixed_step and max_fixed_steps");
    const Clock::Position now = world.runner().clock().position();
    if (is_standalone) {
      // The host may have moved the clock between two frames, as a restore does.
      if (position == 0 || now.frames == recorded_.frames[position - 1].clock.position().frames + 1)
        return {};
      return replay_mismatch(
          concat("this database has not just run position ", position - 1, "; replay the frames in order"));
    }
    const Clock::Position then = recorded_.frames[position].clock.position();
    if (now.frames != then.frames || now.ticks != then.ticks) {
      return replay_mismatch(concat("position ", position, " starts at frame ", then.frames, " and tick ",
                                    then.ticks, ", and this database is at frame ", now.frames, " and tick ",
                                    now.ticks, "; replay the frames in order"));
    }
    if (position == 0 && world.ephemeral().digest() != recorded_.first_digest)
      return replay_mismatch("this database's digest differs; set it up as the recorded one was");
    return {};
  }

  RecordedFrames recorded_;
  Status failure_;

  // The rest is used only while a database calls the hooks.
  World* world_ = nullptr;
  std::optional<EventCodecs> codecs_;
  PatchFinder patches_;
  std::optional<RecordedFrame> open_;
  /// What has come since the last phase began, or the last frame ended.
  std::vector<Sending> sendings_;
  RecordedEvents input_;
};

}  // namespace detail

Result<Recording> Recording::start(Database& database, const RecordingOptions& options) {
  detail::World& world = database.world();
  TIDEPOOL_TRY(detail::check_may_attach(world, "start a recording"));
  return Recording(detail::attach_hook(world, std::make_shared<detail::RecordingState>(world, options)));
}

Result<Recording> Recording::decode(std::span<const std::uint8_t> bytes) {
  TIDEPOOL_TRY_VALUE(recorded, detail::decode_frames(bytes));
  return Recording(std::make_shared<detail::RecordingState>(std::move(recorded)));
}

void Recording::stop() { state_->retire(); }

std::size_t Recording::size() const { return state_->recorded().frames.size(); }

bool Recording::is_standalone() const { return state_->recorded().is_standalone; }

Options Recording::timing() const {
  return {.fixed_step = state_->recorded().fixed_step, .max_fixed_steps = state_->recorded().max_fixed_steps};
}

Result<std::vector<std::uint8_t>> Recording::encode() const {
  TIDEPOOL_TRY(state_->failure());
  return detail::encode_frames(state_->recorded());
}

Status Recording::replay(Database& database, std::size_t position) const {
  const detail::DefaultFloatMode float_mode;
  return state_->replay(database, position);
}

}  // namespace tidepool
