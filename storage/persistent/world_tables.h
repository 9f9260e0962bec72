// The two tables in which a file keeps worlds and scenes. docs/file-format.md describes them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/table/parts.h"
#include "tidepool/snapshot.h"

namespace tidepool::detail {

class Connection;

/// A scene is stored as a world that has only some entities, but under names of its own. So is a save's
/// list of the content's keys.
enum class WorldKind : std::uint8_t { world, scene, keys };

/// "world", "scene" or "keys".
std::string_view to_string(WorldKind kind);

/// The name of the `keys` that go with a world or a scene until it is saved again or erased.
std::string vouched_keys_name(WorldKind kind, std::string_view name);

/// The saving or the erasing of one world. Once it is committed any thread may use it, and none changes it.
struct WorldWrite {
  WorldKind kind = WorldKind::world;
  /// All but `bytes`.
  SavedWorld about;
  /// Makes the parts, as often as it is asked, from a copy of its own. It is empty for an erase.
  std::function<Status(std::span<const std::byte> events, const PartSink& sink)> encode = {};
  /// What its transaction sent, as PackedEvents. They belong with that transaction's rows, so the world gets
  /// them even though they were no part of the frame state when it was copied.
  std::vector<std::byte> events = {};
};

using WorldWrites = std::vector<std::shared_ptr<WorldWrite>>;

/// For writes that will commit together: appends the later ones, and drops those that they make needless.
void merge_writes(WorldWrites& writes, const WorldWrites& later);

/// Inside a write transaction. It writes only what differs from the parts that the name has, and returns a
/// hash of what the file then holds.
Result<std::uint64_t> write_worlds(const Connection& connection, const WorldWrites& writes);

/// By name.
Result<std::vector<SavedWorld>> list_worlds(const Connection& connection, WorldKind kind);
/// Fails as `not_found`, or as `corrupt` unless the parts are those that were saved.
Result<Parts> read_world(const Connection& connection, WorldKind kind, std::string_view name);

/// Reads every world and scene, and passes each one that is damaged to `on_damage`, until that fails.
using OnDamagedWorld = std::function<Status(std::string_view kind, std::string_view name, Status damage)>;
Status check_worlds(const Connection& connection, const OnDamagedWorld& on_damage);
/// Whatever is left of it.
Status erase_world_rows(const Connection& connection, std::string_view kind, std::string_view name);

/// Or any scenes.
Result<bool> has_saved_worlds(const Connection& connection);
bool is_world_table(std::string_view name);

}  // namespace tidepool::detail
