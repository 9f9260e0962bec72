// Runs statements given as text against an open database.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "src/compiler/driver/result_set.h"
#include "src/compiler/driver/statements.h"
#include "src/compiler/interpret/budget.h"
#include "tidepool/database.h"
#include "tidepool/recording.h"
#include "tidepool/sheets.h"

namespace tidepool::compiler {

/// A name or a path of a dot line, without its double quotes if it has them.
std::string unquoted(std::string_view text);

class Console {
 public:
  /// The database must be of the compilation's schema, on either back end. Both must outlive the console.
  Console(const Compilation& compilation, Database& database) : opened_(compilation), database_(database) {}

  /// The one given, or that of the last reload. It lasts until the next.
  const Compilation& compilation() const;

  /// Holds each later statement to these, though not the declared systems that it runs.
  void set_limits(const RunLimits& limits) {
    budget_ = std::make_unique<interpret::Budget>(limits, database_.world().options().allocator);
  }

  /// For `.load`.
  void set_csv_options(CsvOptions options) { csv_options_ = std::move(options); }
  /// The files that no dot line may replace, besides the schema's.
  void protect(std::vector<std::string> inputs) { inputs_ = std::move(inputs); }
  /// From now on `.backup` replaces only the files that it has made itself.
  void keep_other_saves() { own_backups_.emplace(); }
  /// Told before each frame of step() what share of them has run. A failure stops the rest.
  void watch_frames(std::function<Status(double share)> watcher) { frame_watcher_ = std::move(watcher); }

  /// A pipeline, an effect, a call or a dot line. A new pipeline is planned against the live statistics.
  Result<ResultSet> run(const StatementText& statement);
  /// Logs one warning if any queued calls fail.
  Status step(std::uint64_t frames);

 private:
  Result<ResultSet> run_dot_line(const StatementText& statement);
  /// The dot lines of worlds, scenes and recordings. Nothing if this is none of them.
  std::optional<Result<ResultSet>> run_world_line(std::string_view word, std::string_view rest);
  std::optional<Status> run_scene_line(std::string_view word, std::string_view rest);
  Result<ResultSet> reload(std::string_view path);
  Status save_world(const std::string& name);
  Status load_world(const std::string& name);
  Result<ResultSet> list(const Result<std::vector<SavedWorld>>& worlds) const;
  Status check_output(const std::string& path) const;
  Status write_bytes(const std::string& path, const Result<std::vector<std::uint8_t>>& bytes) const;
  Status back_up(const std::string& path);
  Result<ResultSet> call(const loop::Program& program, const std::byte* arguments);
  Result<ResultSet> invoke(const sql::Invocation& invocation, sql::Diagnostics& diagnostics);
  ResultSet lines(const std::string& column, std::string_view text) const;
  ResultSet tables() const;

  const Compilation& opened_;
  Database& database_;
  Snapshot snapshot_;
  std::optional<Recording> recording_;
  std::unique_ptr<interpret::Budget> budget_;
  CsvOptions csv_options_;
  std::vector<std::string> inputs_;
  std::optional<std::set<std::string>> own_backups_;
  /// The worlds that are in the save and have failed to load.
  std::set<std::string> unloaded_worlds_;
  std::function<Status(double share)> frame_watcher_;
};

}  // namespace tidepool::compiler
