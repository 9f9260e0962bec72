// How a save or a world from an earlier schema is brought up to date. See docs/saves.md and docs/worlds.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/callback.h"
#include "tidepool/status.h"

namespace tidepool {

/// What opening did to the save, or loading to a world. Empty if it was new, or already fitted the schema.
struct MigrationReport {
  struct Loss {
    /// `Table` or `Table.column`.
    std::string subject;
    std::string reason;
  };
  /// A line for each, such as "add column Player.title".
  std::vector<std::string> changes;
  std::vector<Loss> losses;
  /// The file format that the save had, if it was raised. Builds that only know that one no longer open it.
  std::uint32_t earlier_format = 0;
};

/// What a migration's step works through. It is valid only during the step.
///
/// By then every table has its new shape and its converted rows, but no new index. One that was changed or
/// dropped can still be read as it was, under the name `tidepool_old_` and its old name.
class MigrationStep {
 public:
  /// The `schema_version` that the save was last opened with, or that the world was saved with.
  virtual std::uint32_t from_version() const = 0;
  virtual const MigrationReport& report() const = 0;

  /// Runs SQLite's SQL inside the migration's transaction. If it fails, so does the open.
  virtual void execute(const std::string& sql) = 0;
  /// Says that the step has dealt with the losses of this subject, so that they do not stop the open.
  virtual void accept_loss(std::string_view subject) = 0;
  /// Makes the open fail with this status, and leaves the file as it was.
  virtual void fail(Status failure) = 0;

 protected:
  ~MigrationStep() = default;
};

struct MigrationOptions {
  /// A number to raise with each release that changes the schema, or 0 for none. A save that has been opened
  /// with a higher one is refused.
  std::uint32_t schema_version = 0;
  /// Goes ahead with every loss. A value that cannot be converted becomes its column's default.
  bool allow_data_loss = false;
  /// Runs once in each migration, and when only `schema_version` has risen. If it throws, the open fails
  /// and leaves the file as it was.
  Callback<void(MigrationStep& step)> step = {};
  /// The same for frame state. It runs each time that a world, a scene or an encoded snapshot of another
  /// schema or a lower version is loaded, and sees the ephemeral, event and singleton tables. It must not use
  /// the database. Its failures are those of the load.
  Callback<void(MigrationStep& step)> world_step = {};
};

}  // namespace tidepool
