// The calls of Database that save, load, list and erase worlds and scenes.
#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/imager.h"
#include "src/runtime/snapshot/world_saver.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/database.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace {

using detail::WorldKind;

Status check_world_name(WorldKind kind, std::string_view name) {
  constexpr std::size_t kLongestName = 255;
  if (!name.empty() && name.size() <= kLongestName && name.find('\0') == std::string_view::npos) return {};
  return {Code::invalid_argument, detail::concat("the name of a ", to_string(kind), " has from 1 to ",
                                                 kLongestName, " bytes, none of them zero")};
}

// A call that still waits would be in neither the world nor the save's rows.
Status settle_calls(detail::World& world) {
  if (!world.saved_store().in_transaction()) TIDEPOOL_TRY(world.runner().flush_calls());
  const detail::WaitingCalls& calls = world.runner().waiting_calls();
  if (calls.count() == 0) return {};
  return {Code::refused,
          detail::concat("cannot save a world while calls of its frames are not in the save, since a "
                         "game that loaded it would lack them; ",
                         calls.has_due() ? "flush() before the transaction" : "confirm those frames first")};
}

Result<std::vector<SavedWorld>> list_saved(detail::World& world, WorldKind kind) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world.may_restructure("list what is saved"));
  return world.saved_store().list_worlds(kind);
}

Status erase_saved(detail::World& world, WorldKind kind, std::string_view name) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world.may_restructure(detail::concat("erase a ", to_string(kind))));
  return world.saved_store().erase_world(kind, name);
}

Status add_decoded_scene(detail::World& world, const detail::DecodedState& decoded, Scene scene) {
  const Status added = detail::add_scene(*decoded.store, world.ephemeral(), scene,
                                         world.saver().is_own_lineage(decoded.progress.lineage));
  return added ? added : detail::with_context(added, "cannot load the scene");
}

}  // namespace

Status Database::save_world(std::string_view name) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().check_at_rest("save a world"));
  TIDEPOOL_TRY(check_world_name(WorldKind::world, name));
  TIDEPOOL_TRY(settle_calls(world()));
  TIDEPOOL_TRY_VALUE(write, world().saver().copy_world(name));
  return world().saved_store().write_world(std::move(write));
}

Status Database::load_world(std::string_view name, const DecodeOptions& options) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().check_at_rest("load a world"));
  TIDEPOOL_TRY(check_world_name(WorldKind::world, name));
  Snapshot image;
  {
    TIDEPOOL_TRY_VALUE(state, world().saver().decode_saved(WorldKind::world, name, options));
    TIDEPOOL_TRY(world().saver().imager().save(*state.store, state.progress, image));
  }
  return restore(image);
}

Result<std::vector<SavedWorld>> Database::worlds() const { return list_saved(world(), WorldKind::world); }

Status Database::erase_world(std::string_view name) { return erase_saved(world(), WorldKind::world, name); }

Status Database::save_scene(std::string_view name, Scene scene) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().runner().check_at_rest("save a scene"));
  TIDEPOOL_TRY(check_world_name(WorldKind::scene, name));
  TIDEPOOL_TRY_VALUE(write, world().saver().copy_scene(name, scene));
  return world().saved_store().write_world(std::move(write));
}

Status Database::load_scene(std::string_view name, Scene scene, const DecodeOptions& options) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().may_restructure("load a scene"));
  TIDEPOOL_TRY(check_world_name(WorldKind::scene, name));
  TIDEPOOL_TRY_VALUE(state, world().saver().decode_saved(WorldKind::scene, name, options));
  return add_decoded_scene(world(), state, scene);
}

Result<std::vector<SavedWorld>> Database::saved_scenes() const {
  return list_saved(world(), WorldKind::scene);
}

Status Database::erase_scene(std::string_view name) { return erase_saved(world(), WorldKind::scene, name); }

Result<std::vector<std::uint8_t>> Database::encode_scene(Scene scene) const {
  TIDEPOOL_TRY(world().runner().check_at_rest("encode a scene"));
  return detail::join_parts([&](const detail::PartSink& sink) {
    return detail::encode_scene(world().ephemeral(), scene, world().saver().head(WorldKind::scene), sink);
  });
}

Status Database::decode_scene(std::span<const std::uint8_t> bytes, Scene scene,
                              const DecodeOptions& options) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().may_restructure("load a scene"));
  TIDEPOOL_TRY_VALUE(parts, detail::split_parts(bytes, "the scene"));
  TIDEPOOL_TRY_VALUE(state, world().saver().decode(parts, WorldKind::scene, "the scene", options));
  return add_decoded_scene(world(), state, scene);
}

}  // namespace tidepool
