// The state is that of a snapshot, and the rows of each saved table that a declared system can see.
#include "src/runtime/threads/state_patch.h"

#include <algorithm>
#include <set>

#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/cell_codec.h"
#include "src/runtime/snapshot/imager.h"
#include "src/runtime/snapshot/world_saver.h"
#include "storage/persistent/catalog_text.h"
#include "storage/persistent/saved_store.h"
#include "storage/table/keys.h"

namespace tidepool::detail {
namespace {

// Begins the name of a part that has a saved table's rows.
constexpr char kSavedMark = '@';

// A view may be of any resident table.
std::vector<TableIndex> saved_inputs(World& world) {
  const std::vector<TableInfo>& tables = world.catalog().tables;
  std::vector<bool> is_read(tables.size());
  bool reads_view = false;
  for (const SystemInfo& system : world.runner().schedule().declared()) {
    for (const Access& access : system.access) {
      is_read[access.table] = true;
      reads_view |= tables[access.table].backing == Backing::view;
    }
  }
  std::vector<TableIndex> inputs;
  for (TableIndex index = 0; index < tables.size(); ++index) {
    const TableInfo& table = tables[index];
    if (table.kind == TableKind::persistent && table.residency == Residency::memory &&
        table.backing != Backing::view && (is_read[index] || reads_view))
      inputs.push_back(index);
  }
  return inputs;
}

// The clock is no part of it, since each recorded frame has its own.
Status encode_frame_state(World& world, const PartSink& sink) {
  const Schedule& schedule = world.runner().schedule();
  const StateHead head{.progress = {.has_started = schedule.has_started()}};
  return encode_world(world.ephemeral(), schedule.infos(), head, Unsaved::kept, sink);
}

Status encode_saved_inputs(World& world, const PartSink& sink) {
  constexpr int kIdsInPart = 1024;
  for (const TableIndex index : saved_inputs(world)) {
    const TableInfo& info = world.catalog().tables[index];
    const RecordCodec codec(world.catalog(), info);
    const std::uint32_t id_offset =
        lay_out_table(world.catalog(), info).columns[*info.id_column].record_offset;
    std::vector<std::byte> record(codec.record_size());
    std::map<std::uint32_t, std::string> parts;
    SavedCursor cursor(world.saved(index));
    while (const RowRef row = cursor.next()) {
      world.saved(index).read(row, record.data());
      const std::int64_t id = load_integer(info.columns[*info.id_column].type.kind, &record[id_offset]);
      codec.write(record.data(), parts[static_cast<std::uint32_t>(id / kIdsInPart)]);
    }
    for (const auto& [number, bytes] : parts) TIDEPOOL_TRY(sink(kSavedMark + info.name, number, bytes));
  }
  return {};
}

Status encode_all(World& world, const PartSink& sink) {
  TIDEPOOL_TRY(encode_frame_state(world, sink));
  return encode_saved_inputs(world, sink);
}

Status replace_saved_rows(World& world, const Parts& parts, const std::string& name) {
  const std::optional<TableIndex> index = world.catalog().find_table(name.substr(1));
  if (!index || world.catalog().tables[*index].kind != TableKind::persistent)
    return damaged_state("the recording");
  RecordCodec codec(world.catalog(), world.catalog().tables[*index]);
  return world.saved_store().replace_rows(*index, [&](const RowVisitor& visit) -> Status {
    for (const auto& [number, bytes] : parts.all(name)) {
      for (ByteReader reader(bytes); reader.has_more();) {
        const std::byte* const record = codec.read(reader);
        TIDEPOOL_TRY(reader.is_sound() ? visit(0, record) : damaged_state("the recording"));
      }
    }
    return {};
  });
}

Status replace_frame_state(Database& database, const Parts& parts) {
  World& world = database.world();
  TIDEPOOL_TRY_VALUE(spare, world.saver().make_spare());
  MigrationReport report;
  const Decoding decoding{.title = "the recording", .systems = world.runner().schedule().infos()};
  TIDEPOOL_TRY_VALUE(head, decode_state(parts, decoding, *spare, report));
  Snapshot image;
  TIDEPOOL_TRY(world.saver().imager().save(*spare, head.progress, image));
  return database.restore(image);
}

}  // namespace

std::string describe_patched_tables(World& world) {
  std::string text = serialise_frame_catalog(world.catalog());
  for (const TableIndex index : saved_inputs(world)) {
    const TableInfo& table = world.catalog().tables[index];
    text += "table " + table.name;
    for (const ColumnInfo& column : table.columns)
      text += concat(" ", column.name, ":", world.catalog().spell(column.type));
    text += '\n';
  }
  return text;
}

// A replay runs no calls, so the saved rows are compared with those at the last frame's start.
Status PatchFinder::remember(World& world) {
  std::erase_if(hashes_, [](const auto& entry) { return entry.first.first[0] != kSavedMark; });
  std::set<std::string_view> passing;
  for (const EventLog* log : world.ephemeral().event_logs()) {
    if (log->info().lifetime == EventLifetime::frame) passing.insert(log->info().name);
  }
  return encode_frame_state(world, [&](std::string_view name, std::uint32_t number, std::string_view bytes) {
    // A `frame` event is about to be dropped, so one that is there next time is new, however alike.
    const bool is_passing = passing.contains(name.substr(0, name.find_first_of(".:")));
    hashes_[{std::string(name), number}] = hash_bytes(bytes) + (is_passing ? 1 : 0);
    return Status();
  });
}

Result<StatePatch> PatchFinder::find(World& world) {
  StatePatch patch;
  auto before = std::exchange(hashes_, {});
  TIDEPOOL_TRY(encode_all(world, [&](std::string_view name, std::uint32_t number, std::string_view bytes) {
    const StatePatch::key_type key(name, number);
    const std::uint64_t hash = hashes_[key] = hash_bytes(bytes);
    if (const auto old = before.extract(key); !old || old.mapped() != hash) patch[key] = bytes;
    return Status();
  }));
  for (const auto& [key, hash] : before) patch[key] = std::nullopt;
  return patch;
}

Status apply_patch(Database& database, const StatePatch& patch, bool is_first) {
  if (patch.empty()) return {};
  Parts current;
  TIDEPOOL_TRY(encode_all(database.world(), current.keeper()));
  Parts patched;
  std::set<std::string> changed;
  TIDEPOOL_TRY(current.send_to([&](std::string_view name, std::uint32_t number, std::string_view bytes) {
    const auto change = patch.find({std::string(name), number});
    if (change == patch.end() && !is_first) {
      patched.add(name, number, bytes);
    } else if (change == patch.end() || change->second != bytes) {
      changed.emplace(name);
    }
    return Status();
  }));
  for (const auto& [key, bytes] : patch) {
    if (bytes) patched.add(key.first, key.second, *bytes);
    if (bytes && !current.all(key.first).contains(key.second)) changed.insert(key.first);
  }
  bool changes_frame_state = false;
  for (const std::string& name : changed) {
    if (name.starts_with(kSavedMark)) TIDEPOOL_TRY(replace_saved_rows(database.world(), patched, name));
    changes_frame_state |= !name.starts_with(kSavedMark);
  }
  return changes_frame_state ? replace_frame_state(database, patched) : Status();
}

}  // namespace tidepool::detail
