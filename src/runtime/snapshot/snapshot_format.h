// Encoded frame state: parts that hold it by name and value, free of any layout. It is the one form of saved
// worlds, scenes and encoded snapshots, and docs/file-format.md describes it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/runtime/scheduler/clock.h"
#include "storage/persistent/world_tables.h"
#include "storage/table/content_keys.h"
#include "storage/table/parts.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

inline constexpr std::uint32_t kStateFormat = 3;

/// What a world has of DLC and mods that the schema lacks: for each, the joined parts of a world that has
/// only that. It never changes.
struct DormantState {
  std::vector<std::vector<std::uint8_t>> worlds;
};

/// The frame state that is outside the store.
struct FrameProgress {
  Clock::Position clock;
  bool has_started = false;
  /// Tells a world, and all that are restored or loaded from it, from any other. 0 if it is not known.
  std::uint64_t lineage = 0;
  /// Null if there is none.
  Shared<const DormantState> dormant = {};
};

struct StateHead {
  WorldKind kind = WorldKind::world;
  std::uint32_t schema_version = 0;
  FrameProgress progress;
  /// For writing: what the ids of content mean.
  std::shared_ptr<const ContentKeys> content = {};
};

// The names of the parts. That of a table's ids and flags is the table's own.
inline constexpr std::string_view kHeadPart = ":head";
inline constexpr std::string_view kCatalogPart = ":catalog";
inline constexpr std::string_view kContentKeysPart = ":keys";
inline constexpr std::string_view kOriginsPart = ":origins";
inline constexpr std::string_view kDormantPart = ":dormant";
inline std::string ids_part(std::string_view domain) { return concat(domain, ":ids"); }
inline std::string entities_part(std::string_view domain) { return concat(domain, ":entities"); }
inline std::string unsaved_part(std::string_view domain) { return concat(domain, ":unsaved"); }
inline std::string readers_part(std::string_view table) { return concat(table, ":readers"); }
inline std::string column_part(std::string_view table, std::string_view column) {
  return concat(table, ".", column);
}

/// A row's first flag says whether it is enabled, or for an event readable. Then each reader has a flag for
/// each Mark, or one for whether it has had the event.
inline std::size_t flags_for_reader(TableKind kind) { return kind == TableKind::ephemeral ? 2 : 1; }
inline std::size_t reader_flag(TableKind kind, std::size_t reader) {
  return 1 + reader * flags_for_reader(kind);
}

/// A system that reads a table's events or marks.
struct StoredReader {
  std::string name;
  Lag lag = {};
};

// Writing. `systems` are the store's readers, by ReaderId.

std::string encode_head(const StateHead& head);
std::string encode_readers(std::span<const StoredReader> readers);

/// What becomes of the tables with `persistence: none`. If they are left out, the entities that have no other
/// rows end as the world is loaded.
enum class Unsaved : bool { kept, left_out };
Status encode_world(const EphemeralStore& store, std::span<const SystemInfo> systems, const StateHead& head,
                    Unsaved unsaved, const PartSink& sink);
Status encode_scene(const EphemeralStore& store, Scene scene, const StateHead& head, const PartSink& sink);

/// The parts that `encode` makes, as one run of bytes with a checksum.
Result<std::vector<std::uint8_t>> join_parts(const std::function<Status(const PartSink& sink)>& encode);

// Reading. The bytes may be anything. `title` names them in messages, as "the snapshot" does.

Status damaged_state(std::string_view title);
Status newer_format(std::string_view title, std::uint32_t format);

/// What lies between a magic word and a checksum of all that is before it. Nothing if that is wrong.
std::optional<std::string_view> open_envelope(std::span<const std::uint8_t> bytes, std::size_t magic_size);
/// The reverse of join_parts(). The parts point into `bytes`.
Result<Parts> split_parts(std::span<const std::uint8_t> bytes, std::string_view title);
/// The same for what follows the format's number in formats 1 and 2. Nothing if it is damaged.
std::optional<Parts> upgrade_snapshot(std::string_view body, std::uint32_t format);

struct Decoding {
  std::string title;
  WorldKind kind = WorldKind::world;
  std::span<const SystemInfo> systems;
  /// `schema_version`, `allow_data_loss` and `world_step` count.
  MigrationOptions migration;
  /// Gets the losses that are allowed.
  std::function<void(const std::string& warning)> warn;
  /// Says what has become of the keys that the state holds. Without it, ids stay as they are.
  std::function<Result<ContentPatch>(ContentKeys held)> compare = {};
};

/// Fills a new store, which has the systems' readers, and says what that took. After a failure the store must
/// be thrown away.
Result<StateHead> decode_state(const Parts& parts, const Decoding& decoding, EphemeralStore& store,
                               MigrationReport& report);

/// Adds all the entities of `from` to a scene of `to`, as new ones, or changes nothing. A handle to any other
/// entity is kept only if `is_same_world` and it lives.
Status add_scene(const EphemeralStore& from, EphemeralStore& to, Scene scene, bool is_same_world);

}  // namespace tidepool::detail
