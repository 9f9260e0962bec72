// Copies a database's frame state for the save, and decodes what comes back from it.
#pragma once

#include <memory>

#include "src/runtime/snapshot/snapshot_format.h"
#include "tidepool/snapshot.h"

namespace tidepool::detail {

class Imager;
class World;

/// A spare store, and the state that was decoded into it.
struct DecodedState {
  std::unique_ptr<EphemeralStore> store;
  FrameProgress progress;
};

/// It is for its World's thread. The writes that it makes are for any.
class WorldSaver {
 public:
  explicit WorldSaver(World& world);

  Imager imager() const;
  /// An empty store like the database's own, in its memory.
  Result<std::unique_ptr<EphemeralStore>> make_spare() const;
  FrameProgress progress() const;
  StateHead head(WorldKind kind) const;
  /// Takes on the lineage and the dormant data of a state that has been restored. A lineage that is not known
  /// starts a new one.
  void take_on(const FrameProgress& progress);
  void forget_dormant_state() { dormant_ = {}; }
  /// For when the schedule has others.
  void forget_systems() { systems_.reset(); }
  bool is_own_lineage(std::uint64_t lineage) const { return lineage == lineage_; }

  /// Only takes an image. The write encodes it.
  Result<std::shared_ptr<WorldWrite>> copy_world(std::string_view name);
  Result<std::shared_ptr<WorldWrite>> copy_scene(std::string_view name, Scene scene) const;

  /// `title` names the parts in messages. `vouched` has keys for the ids of content that they list none for.
  Result<DecodedState> decode(const Parts& parts, WorldKind kind, std::string title,
                              const DecodeOptions& options, const ContentKeys& vouched = {}) const;
  /// The same for what the save, or the content, has under this name.
  Result<DecodedState> decode_saved(WorldKind kind, std::string_view name,
                                    const DecodeOptions& options) const;

  /// Frees the memory that is kept for the next image.
  void trim();

 private:
  struct Shelf;
  class WorldImage;

  std::shared_ptr<WorldWrite> start_write(WorldKind kind, std::string_view name) const;

  World& world_;
  std::uint64_t lineage_ = 0;
  Shared<const DormantState> dormant_;
  std::shared_ptr<Shelf> shelf_;
  /// A copy of the schedule's, which another thread may read while systems are being added.
  std::shared_ptr<const std::vector<SystemInfo>> systems_;
};

}  // namespace tidepool::detail
