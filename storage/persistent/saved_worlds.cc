// Takes the writes of worlds and scenes into the store's transactions, and reads them as those would see
// them.
#include <algorithm>

#include "src/base/strings.h"
#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/save_file.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

// The latest of the writes to this name, or null.
const WorldWrite* last_write(const WorldWrites& writes, WorldKind kind, std::string_view name) {
  const auto found =
      std::find_if(writes.rbegin(), writes.rend(), [&](const std::shared_ptr<WorldWrite>& write) {
        return write->kind == kind && write->about.name == name;
      });
  return found != writes.rend() ? found->get() : nullptr;
}

Status no_such_world(WorldKind kind, std::string_view name, std::vector<SavedWorld> present) {
  constexpr std::size_t kMostListed = 10;
  const std::size_t count = present.size();
  present.resize(std::min(count, kMostListed));
  const std::string names =
      join_text(present, ", ", [](const SavedWorld& world) { return concat("`", world.name, "`"); });
  return {Code::not_found, concat("there is no saved ", to_string(kind), " named `", name, "`; ",
                                  count == 0 ? "none has been saved" : "there are: " + names,
                                  count > kMostListed ? concat(", and ", count - kMostListed, " more") : "")};
}

}  // namespace

bool SavedStore::writes_scenes_to_content() const {
  const Options& options = world_.options();
  return options.write_content && options.path.empty() && !options.content.empty();
}

SaveFile& SavedStore::home_of(WorldKind kind) const {
  return kind == WorldKind::scene && writes_scenes_to_content() ? *content_ : *save_;
}

Status SavedStore::write_world(std::shared_ptr<WorldWrite> write) {
  SaveFile& file = home_of(write->kind);
  const std::string action = concat(write->encode ? "save" : "erase", " a ", to_string(write->kind));
  if (file.settings().read_only)
    return {Code::refused, concat("cannot ", action, ": the database was opened with `read_only`")};
  TIDEPOOL_TRY(check_one_file(&file));
  TIDEPOOL_TRY(begin(action, true));
  written_file_ = &file;
  world_writes_.push_back(std::move(write));
  return commit();
}

Status SavedStore::erase_world(WorldKind kind, std::string_view name) {
  TIDEPOOL_TRY_VALUE(present, list_at_home(kind));
  if (std::ranges::count(present, name, &SavedWorld::name) == 0) {
    TIDEPOOL_TRY_VALUE(all, list_worlds(kind));
    if (std::ranges::count(all, name, &SavedWorld::name) == 0) return no_such_world(kind, name, present);
    return {Code::refused, concat("the scene `", name,
                                  "` is in the content file; erase it with `write_content` and no save")};
  }
  return write_world(std::make_shared<WorldWrite>(WorldWrite{kind, {std::string(name)}}));
}

// `read` gets the writes that the file lacks: those that the queue has failed to make, and the transaction's.
Status SavedStore::read_file(SaveFile& file, const WorldReader& read) {
  hold_reads();
  Status status = file.begin_reading();
  if (status) {
    WorldWrites unwritten = file.unwritten_worlds();
    if (written_file_ == &file) merge_writes(unwritten, world_writes_);
    status = read(file.connection(), unwritten);
  }
  release_reads();
  return status;
}

// A schema with no content table leaves the content file closed.
Status SavedStore::read_content(const WorldReader& read) {
  if ((world_.options().content.empty() && !has_content_source()) || writes_scenes_to_content()) return {};
  if (content_) return read_file(*content_, read);
  Status loss;
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(world_.options().content, loss));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  TIDEPOOL_TRY(check_declarations(connection));
  return read(connection, {});
}

Result<std::vector<SavedWorld>> SavedStore::list_at_home(WorldKind kind) {
  std::vector<SavedWorld> worlds;
  const auto list = [&](const Connection& connection, const WorldWrites& unwritten) -> Status {
    TIDEPOOL_TRY_VALUE(written, detail::list_worlds(connection, kind));
    worlds = std::move(written);
    std::erase_if(
        worlds, [&](const SavedWorld& world) { return last_write(unwritten, kind, world.name) != nullptr; });
    for (const std::shared_ptr<WorldWrite>& write : unwritten) {
      if (write->kind != kind || !write->encode) continue;
      SavedWorld& about = worlds.emplace_back(write->about);
      TIDEPOOL_TRY(write->encode(write->events, [&](std::string_view, std::uint32_t, std::string_view bytes) {
        return about.bytes += bytes.size(), Status();
      }));
    }
    return {};
  };
  TIDEPOOL_TRY(read_file(home_of(kind), list));
  return worlds;
}

Result<std::vector<SavedWorld>> SavedStore::list_worlds(WorldKind kind) {
  TIDEPOOL_TRY_VALUE(worlds, list_at_home(kind));
  const auto add_scenes = [&, &all = worlds](const Connection& connection,
                                             const WorldWrites& /*none*/) -> Status {
    TIDEPOOL_TRY_VALUE(scenes, detail::list_worlds(connection, kind));
    all.insert(all.end(), scenes.begin(), scenes.end());
    return {};
  };
  if (kind == WorldKind::scene) TIDEPOOL_TRY(read_content(add_scenes));
  // A scene in the save hides the content's of the same name.
  std::ranges::stable_sort(worlds, {}, &SavedWorld::name);
  const auto is_namesake = [](const SavedWorld& a, const SavedWorld& b) { return a.name == b.name; };
  worlds.erase(std::unique(worlds.begin(), worlds.end(), is_namesake), worlds.end());
  return std::move(worlds);
}

Result<Parts> SavedStore::read_world(WorldKind kind, std::string_view name) {
  std::optional<Parts> parts;
  const auto read = [&](const Connection& connection, const WorldWrites& unwritten) -> Status {
    if (const WorldWrite* write = last_write(unwritten, kind, name))
      return write->encode ? write->encode(write->events, parts.emplace().keeper()) : Status();
    Result<Parts> found = detail::read_world(connection, kind, name);
    if (!found) return found.status().code() == Code::not_found ? Status() : found.status();
    parts = *std::move(found);
    return {};
  };
  TIDEPOOL_TRY(read_file(home_of(kind), read));
  if (!parts && kind == WorldKind::scene) TIDEPOOL_TRY(read_content(read));
  if (parts) return *std::move(parts);
  TIDEPOOL_TRY_VALUE(present, list_worlds(kind));
  return no_such_world(kind, name, std::move(present));
}

}  // namespace tidepool::detail
