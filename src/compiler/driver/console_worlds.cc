// The console's dot lines for saved worlds, scenes and recordings.
#include "src/base/files.h"
#include "src/base/strings.h"
#include "src/compiler/driver/console.h"

namespace tidepool::compiler {

Result<ResultSet> Console::list(const Result<std::vector<SavedWorld>>& worlds) const {
  TIDEPOOL_TRY(worlds.status());
  struct Row {
    detail::TextCell name;
    DateTime saved_at;
    std::int64_t frame = 0;
    std::uint64_t bytes = 0;
    std::int64_t schema_version = 0;
  };
  const Type count{.kind = TypeKind::int64};
  ResultSet rows(loop::Record::of(compilation().catalog(), {{"name", {.kind = TypeKind::string}},
                                                            {"saved_at", {.kind = TypeKind::datetime}},
                                                            {"frame", count},
                                                            {"bytes", count},
                                                            {"schema_version", count}}));
  for (const SavedWorld& world : *worlds) {
    const Row row{detail::TextCell::of(world.name), world.saved_at, world.frame, world.bytes,
                  world.schema_version};
    rows.add(reinterpret_cast<const std::byte*>(&row));
  }
  return rows;
}

Status Console::write_bytes(const std::string& path, const Result<std::vector<std::uint8_t>>& bytes) const {
  TIDEPOOL_TRY(bytes.status());
  TIDEPOOL_TRY(check_output(path));
  return write_file(path, {reinterpret_cast<const char*>(bytes->data()), bytes->size()});
}

Status Console::load_world(const std::string& name) {
  Status loaded = database_.load_world(name);
  unloaded_worlds_.erase(name);
  if (!loaded && loaded.code() != Code::not_found) unloaded_worlds_.insert(name);
  return loaded;
}

// The shell goes on after a failure, so its next lines would put an empty world in the real one's place.
Status Console::save_world(const std::string& name) {
  if (!unloaded_worlds_.contains(name)) return database_.save_world(name);
  return {Code::refused,
          "the world `" + name +
              "` failed to load, and this would replace it; use another name, or `.erase_world` it first"};
}

// Each takes a name or a path, and then a scene's number.
std::optional<Status> Console::run_scene_line(std::string_view word, std::string_view rest) {
  const std::size_t space = rest.find_last_of(kSpace);
  Scene scene;
  if (space == std::string_view::npos || !parse_into(rest.substr(space + 1), scene.number))
    return std::nullopt;
  const std::string name = unquoted(trimmed(rest.substr(0, space)));
  if (word == ".save_scene") return database_.save_scene(name, scene);
  if (word == ".load_scene") return database_.load_scene(name, scene);
  if (word == ".export_scene") return write_bytes(name, database_.encode_scene(scene));
  if (word != ".import_scene") return std::nullopt;
  const Result<std::string> bytes = read_file(name);
  if (!bytes) return bytes.status();
  return database_.decode_scene({reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size()}, scene);
}

std::optional<Result<ResultSet>> Console::run_world_line(std::string_view word, std::string_view rest) {
  if (word == ".worlds" && rest.empty()) return list(database_.worlds());
  if (word == ".saved_scenes" && rest.empty()) return list(database_.saved_scenes());
  std::optional<Status> done;
  if (word == ".record" && rest.empty()) {
    Result<Recording> started = Recording::start(database_, {.standalone = true});
    done = started.status();
    if (started) recording_ = *std::move(started);
  } else if (rest.empty()) {
    return std::nullopt;
  } else if (word == ".save_recording") {
    done = recording_ ? write_bytes(unquoted(rest), recording_->encode())
                      : Status(Code::refused, "nothing has been recorded; run `.record` first");
  } else if (word == ".save_world") {
    done = save_world(unquoted(rest));
  } else if (word == ".load_world") {
    done = load_world(unquoted(rest));
  } else if (word == ".erase_world") {
    done = database_.erase_world(unquoted(rest));
    if (done->ok()) unloaded_worlds_.erase(unquoted(rest));
  } else if (word == ".erase_scene") {
    done = database_.erase_scene(unquoted(rest));
  } else {
    done = run_scene_line(word, rest);
  }
  if (!done) return std::nullopt;
  return done->ok() ? Result<ResultSet>(ResultSet()) : Result<ResultSet>(*done);
}

}  // namespace tidepool::compiler
