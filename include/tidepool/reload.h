// Hot reload: takes edited routines into a running game. Link `tidepool-compiler` to use it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tidepool/database.h"

namespace tidepool {

/// The names of the systems, queries and commands that differ from those before the reload. A function, a
/// procedure or a constant shows in those that use it.
struct ReloadReport {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> removed;

  /// Such as "changed move, bury; added heal", or "nothing changed".
  std::string summary() const;
};

/// Reads the schema at `path`, with its imports, and runs its routines from now on. Those that differ from
/// the build's run on the interpreter. Call it on the database's thread, between frames.
///
/// A failure changes nothing. It is Code::compile for a mistake in the text, Code::schedule for a conflict
/// with a hand-written system, and Code::incompatible for a change that needs a new build.
Result<ReloadReport> reload(Database& database, const std::string& path);

/// Reloads a schema at the start of the next frame, and again whenever one of its files has been saved. It
/// looks a few times a second, also while the game is paused. It stops when its last copy ends.
class Reloader {
 public:
  /// On the database's thread, outside a system. `listener` gets each outcome, and may do what an observer
  /// may. Without one, failures and changes go to Options::log.
  static Result<Reloader> start(Database& database, std::string path,
                                Callback<void(const Result<ReloadReport>& outcome)> listener = {});

 private:
  explicit Reloader(std::shared_ptr<void> state) : state_(std::move(state)) {}

  std::shared_ptr<void> state_;
};

}  // namespace tidepool
