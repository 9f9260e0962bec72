// What a back end hands the runtime.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/compiler.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/detail/run.h"
#include "tidepool/detail/sharing.h"
#include "tidepool/detail/traits.h"
#include "tidepool/detail/view_code.h"
#include "tidepool/detail/world.h"
#include "tidepool/status.h"

namespace tidepool::detail {

struct SystemCode {
  /// Returns false after Run::fail().
  bool (*run)(void* context, Run& run) = nullptr;
  /// Whether to run this time. Null for always. It too may call Run::fail().
  bool (*when)(void* context, Run& run) = nullptr;
  void* context = nullptr;
  /// The system's plan, for Scheduler::explain().
  std::string explain;
  Sharing sharing = {};
  /// Whether it tells an open UndoLog of each store that it makes in place.
  bool is_undoable = false;
};

/// Decides which rows a partial index holds.
struct IndexFilterCode {
  TableIndex table = 0;
  std::uint32_t index = 0;
  /// It fails if the filter faults on this record, as by overflow.
  Result<bool> (*holds)(void* context, const std::byte* record) = nullptr;
  void* context = nullptr;
};

/// A command as `call` runs it.
struct CommandCode {
  std::string name;
  /// Its name and the types of its arguments.
  std::string signature;
  /// Runs it as a transaction of its own. The arguments are a record. Null if it cannot be called.
  Status (*run)(void* context, World& world, const std::byte* arguments) = nullptr;
  void* context = nullptr;
  std::uint32_t argument_bytes = 0;
  /// Where the record has a TextCell.
  std::vector<std::uint32_t> text_offsets;
  /// Keeps the context alive past a reload that removes the command, for the calls that still wait.
  Shared<void> owner = {};
  bool is_removed = false;
};

class Workspace;

/// The host's definition of an `extern fn`.
struct ExternCode {
  /// Its name, and the types of its arguments and its result.
  std::string signature;
  /// The arguments are a record. `result` is set to the bytes of the value, or of its text or elements.
  Status (*run)(Workspace& workspace, std::string_view& result, const std::byte* arguments) = nullptr;
};

struct Program {
  Catalog catalog;
  /// One for each of Catalog::systems.
  std::vector<SystemCode> systems;
  /// One for each partial index.
  std::vector<IndexFilterCode> index_filters;
  /// One for each of the schema's commands.
  std::vector<CommandCode> commands;
  /// One for each `extern fn`, or none where the program is not the game's own.
  std::vector<ExternCode> externs;
  /// Each comes after those that it reads.
  std::vector<ViewCode> views;
  /// Keeps the contexts alive.
  Shared<void> owner;
  /// Whether the host calls its routines through generated C++, which fixes their signatures.
  bool is_generated = false;
  /// That of the headers that the back end was compiled with. Opening checks it against the library's.
  std::uint32_t format_version = kFormatVersion;
};

/// A place in the source, such as "game.tide:4:11", that generated code names and an edit has moved.
struct MovedLocation {
  std::string built;
  std::string now;
};

/// What a reload puts in place of a program's routines.
struct Revision {
  std::vector<SystemInfo> infos;
  /// One for each of those.
  std::vector<SystemCode> systems;
  std::vector<CommandCode> commands;
  /// One for each of the queries and then the commands that generated code calls.
  std::vector<ReloadedCode> reloaded;
  Shared<void> owner;
  std::vector<MovedLocation> moved = {};
};

}  // namespace tidepool::detail
