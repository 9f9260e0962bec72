// Takes and restores snapshots. To encode or decode one, it goes through a spare store.
#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/imager.h"
#include "src/runtime/snapshot/world_saver.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/database.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {

Status Database::snapshot(Snapshot& into) const {
  detail::FrameRunner& runner = world().runner();
  TIDEPOOL_TRY(runner.check_at_rest("take a snapshot"));
  if (!world().saved_store().unsent_events().empty()) {
    return {Code::refused,
            "cannot take a snapshot inside a transaction that has sent events, since it would "
            "lack them; take it after the commit"};
  }
  TIDEPOOL_TRY(world().saver().imager().save(world().ephemeral(), world().saver().progress(), into));
  detail::Shared<detail::CallMark>& mark = detail::Imager::calls_of(into);
  if (mark == nullptr) mark = detail::share<detail::CallMark>();
  runner.waiting_calls().mark(*mark);
  return {};
}

Result<Snapshot> Database::snapshot() const {
  Snapshot taken;
  TIDEPOOL_TRY(snapshot(taken));
  return taken;
}

Status Database::restore(const Snapshot& snapshot, const RestoreOptions& options) {
  detail::FrameRunner& runner = world().runner();
  detail::WaitingCalls& calls = runner.waiting_calls();
  TIDEPOOL_TRY(runner.check_at_rest("restore a snapshot"));
  TIDEPOOL_TRY(world().saver().imager().check_fit(snapshot));
  const detail::CallMark* const mark = detail::Imager::calls_of(snapshot);
  if (!options.keep_calls) TIDEPOOL_TRY(calls.check_rewind(mark));
  const auto prepare = [&](detail::Image& image) { calls.leave_room_for_late_events(mark, image); };
  TIDEPOOL_TRY_VALUE(progress, detail::Imager::load(world().ephemeral(), snapshot, prepare));
  // Loading made room for these, so this does not fail.
  TIDEPOOL_TRY(calls.send_late_events(mark, world().ephemeral()));
  calls.rewind(mark);
  runner.clock().move_to(progress.clock);
  runner.schedule().set_started(progress.has_started);
  world().saver().take_on(progress);
  const detail::Hold hold(world());
  world().refresh_views(true);
  world().ephemeral().announce_restore();
  return {};
}

Result<std::vector<std::uint8_t>> Database::encode(const Snapshot& snapshot) const {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().check_open("encode a snapshot"));
  const detail::WaitingCalls& calls = world().runner().waiting_calls();
  const detail::CallMark* const mark = detail::Imager::calls_of(snapshot);
  TIDEPOOL_TRY(world().saver().imager().check_fit(snapshot));
  TIDEPOOL_TRY(calls.check_settled(mark));
  TIDEPOOL_TRY_VALUE(spare, world().saver().make_spare());
  TIDEPOOL_TRY_VALUE(
      progress, detail::Imager::load(*spare, snapshot, [](detail::Image& image) { image.is_spare = true; }));
  TIDEPOOL_TRY(calls.send_late_events(mark, *spare));
  // Without its lineage, equal states give equal bytes.
  const detail::StateHead head{.schema_version = world().saved_store().schema_version(),
                               .progress = {progress.clock, progress.has_started, 0, progress.dormant},
                               .content = world().saved_store().content_ids().share()};
  return detail::join_parts([&, &store = *spare](const detail::PartSink& sink) {
    return detail::encode_world(store, world().runner().schedule().infos(), head, detail::Unsaved::kept,
                                sink);
  });
}

Result<Snapshot> Database::decode(std::span<const std::uint8_t> bytes, const DecodeOptions& options) const {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().check_open("decode a snapshot"));
  TIDEPOOL_TRY_VALUE(parts, detail::split_parts(bytes, "the snapshot"));
  TIDEPOOL_TRY_VALUE(state, world().saver().decode(parts, detail::WorldKind::world, "the snapshot", options));
  Snapshot decoded;
  TIDEPOOL_TRY(world().saver().imager().save(*state.store, state.progress, decoded));
  return decoded;
}

}  // namespace tidepool
