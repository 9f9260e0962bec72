// A world is saved in two halves. The caller takes an image, as a snapshot does. Whichever thread writes the
// commit loads that into a store of its own, and encodes it.
#include "src/runtime/snapshot/world_saver.h"

#include <chrono>
#include <mutex>
#include <random>

#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/imager.h"
#include "storage/ephemeral/packed_events.h"
#include "storage/persistent/saved_store.h"

namespace tidepool::detail {

/// Keeps the last image's memory once it is written, since new pages cost more than the copy does.
struct WorldSaver::Shelf {
  Snapshot exchange(Snapshot snapshot) {
    const std::lock_guard lock(mutex);
    return std::exchange(kept, std::move(snapshot));
  }

  std::mutex mutex;
  Snapshot kept;
};

class WorldSaver::WorldImage {
 public:
  explicit WorldImage(const WorldSaver& saver)
      : program_(saver.world_.shared_program()),
        systems_(saver.systems_),
        shelf_(saver.shelf_),
        head_(saver.head(WorldKind::world)),
        image_(shelf_->exchange({})) {}
  WorldImage(const WorldImage&) = delete;
  WorldImage& operator=(const WorldImage&) = delete;
  ~WorldImage() { shelf_->exchange(std::move(image_)); }

  Status take(EphemeralStore& store) { return imager().save(store, head_.progress, image_); }

  // Neither the host's allocator nor the program's code is for this thread, and whether the game meets its
  // memory limit must not depend on when this runs.
  Status encode(PackedEvents events, const PartSink& sink) const {
    Memory memory;
    TIDEPOOL_TRY_VALUE(spare, imager().make_spare(memory, {}));
    TIDEPOOL_TRY(Imager::load(*spare, image_, [](Image& image) { image.is_spare = true; }).status());
    TIDEPOOL_TRY(send_events(*spare, events));
    return encode_world(*spare, *systems_, head_, Unsaved::left_out, sink);
  }

 private:
  Imager imager() const { return {program_->catalog, *systems_}; }

  Shared<const Program> program_;
  std::shared_ptr<const std::vector<SystemInfo>> systems_;
  std::shared_ptr<Shelf> shelf_;
  StateHead head_;
  Snapshot image_;
};

WorldSaver::WorldSaver(World& world) : world_(world), shelf_(std::make_shared<Shelf>()) { take_on({}); }

Imager WorldSaver::imager() const { return {world_.catalog(), world_.runner().schedule().infos()}; }

Result<std::unique_ptr<EphemeralStore>> WorldSaver::make_spare() const {
  return imager().make_spare(world_.memory(), world_.program().index_filters);
}

FrameProgress WorldSaver::progress() const {
  return {world_.runner().clock().position(), world_.runner().schedule().has_started(), lineage_, dormant_};
}

StateHead WorldSaver::head(WorldKind kind) const {
  return {kind, world_.saved_store().schema_version(), progress(),
          world_.saved_store().content_ids().share()};
}

// A lineage is only ever compared, so no result depends on its value.
void WorldSaver::take_on(const FrameProgress& progress) {
  dormant_ = progress.dormant;
  lineage_ = progress.lineage;
  if (lineage_ != 0) return;
  std::random_device entropy;
  lineage_ = (std::uint64_t{entropy()} << 32 | entropy()) | 1;
}

void WorldSaver::trim() { shelf_->exchange({}); }

std::shared_ptr<WorldWrite> WorldSaver::start_write(WorldKind kind, std::string_view name) const {
  const auto now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const SavedWorld about{.name = std::string(name),
                         .saved_at = {now},
                         .frame = world_.runner().clock().position().frames,
                         .schema_version = world_.saved_store().schema_version()};
  return std::make_shared<WorldWrite>(WorldWrite{kind, about});
}

Result<std::shared_ptr<WorldWrite>> WorldSaver::copy_world(std::string_view name) {
  const std::span<const SystemInfo> systems = world_.runner().schedule().infos();
  if (!systems_ || systems_->size() != systems.size())
    systems_ = std::make_shared<const std::vector<SystemInfo>>(systems.begin(), systems.end());
  const auto image = std::make_shared<WorldImage>(*this);
  TIDEPOOL_TRY(image->take(world_.ephemeral()));
  std::shared_ptr<WorldWrite> write = start_write(WorldKind::world, name);
  write->encode = [image](PackedEvents events, const PartSink& sink) { return image->encode(events, sink); };
  return write;
}

// An image is of the whole world, so a scene is encoded at once, in a time that follows its own size.
Result<std::shared_ptr<WorldWrite>> WorldSaver::copy_scene(std::string_view name, Scene scene) const {
  const auto parts = std::make_shared<Parts>();
  TIDEPOOL_TRY(encode_scene(world_.ephemeral(), scene, head(WorldKind::scene), parts->keeper()));
  std::shared_ptr<WorldWrite> write = start_write(WorldKind::scene, name);
  write->encode = [parts](PackedEvents /*events*/, const PartSink& sink) { return parts->send_to(sink); };
  return write;
}

Result<DecodedState> WorldSaver::decode(const Parts& parts, WorldKind kind, std::string title,
                                        const DecodeOptions& options, const ContentKeys& vouched) const {
  Decoding decoding{std::move(title),
                    kind,
                    world_.runner().schedule().infos(),
                    world_.options().migration,
                    [this](const std::string& warning) { world_.log(LogLevel::warning, warning); },
                    [&](ContentKeys held) {
                      supplement(held, vouched);
                      return world_.saved_store().content_ids().compare(std::move(held));
                    }};
  decoding.migration.schema_version = world_.saved_store().schema_version();
  decoding.migration.allow_data_loss |= options.allow_data_loss;
  TIDEPOOL_TRY_VALUE(spare, make_spare());
  MigrationReport report;
  // The step and the log are the host's code.
  const Hold hold(world_);
  const Result<StateHead> decoded = decode_state(parts, decoding, *spare, report);
  if (options.report != nullptr) *options.report = std::move(report);
  if (!decoded) return decoded.status();
  return DecodedState{std::move(spare), decoded->progress};
}

Result<DecodedState> WorldSaver::decode_saved(WorldKind kind, std::string_view name,
                                              const DecodeOptions& options) const {
  if (options.report != nullptr) *options.report = {};
  TIDEPOOL_TRY_VALUE(parts, world_.saved_store().read_world(kind, name));
  TIDEPOOL_TRY_VALUE(vouched, read_vouched_keys(world_.saved_store(), world_.catalog(), kind, name));
  return decode(parts, kind, concat("the ", to_string(kind), " `", name, "`"), options, vouched);
}

}  // namespace tidepool::detail
