// One open SQLite file, the save or the content: its transactions, its writer thread and its guard against
// edits by other programs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "storage/persistent/changes.h"
#include "storage/persistent/file/write_queue.h"
#include "storage/persistent/overwrite_guard.h"
#include "tidepool/options.h"

namespace tidepool::detail {

class SaveFile {
 public:
  struct Settings {
    /// Empty for no file.
    std::string path;
    bool read_only = false;
    Durability durability = Durability::sync;
    /// Whether to use a write-ahead log. A file that ships with the game is better without.
    bool logs_ahead = true;
    std::size_t write_queue_limit = 0;
  };

  /// Opens the file, migrates it, and leaves that transaction open for the caller to load the rows in.
  /// Nothing lasts unless finish_opening() succeeds. The codecs must outlive it.
  static Result<std::unique_ptr<SaveFile>> open(Settings settings, const Catalog& catalog,
                                                std::vector<const RowCodec*> tables,
                                                const MigrationOptions& migration);
  /// `checksum` is the sum of the resident rows'.
  Status finish_opening(std::uint64_t checksum);

  /// Only for use while opening, between begin_reading() and end(), or between is_current() and end().
  const Connection& connection() const { return connection_; }
  const Settings& settings() const { return settings_; }
  const MigrationReport& migration_report() const { return report_; }
  /// Whether resident rows are written to it. If not, it is a private database for the disk tables.
  bool keeps_resident_rows() const { return !is_private_; }

  /// Starts a transaction, unless one is open. It first waits for the background queue.
  Status begin_reading();
  /// Applies changes at once, inside the transaction.
  Status write(std::string_view changes);
  /// A statement of no rows, such as a savepoint's, inside the transaction.
  Status run(const std::string& sql);
  /// Commits the transaction with these changes besides. With none open, background durability queues them.
  Status commit(std::string_view changes);
  /// Rolls back whatever is open, and gives the connection back to the background queue.
  void end();

  /// Statements are kept by their text. Several of one text may be out at once.
  Result<Statement> borrow(const std::string& sql);
  void give_back(std::string sql, Statement statement);

  Status flush();
  Status take_background_failure() { return queue_ ? queue_->take_new_failure() : Status(); }
  /// Whether the file holds every commit and nothing else. The connection is then the caller's until end().
  bool is_current();
  /// Whether the connection reads another file's pages among its own. Only after is_current().
  bool is_overwritten() { return guard_ && !connection_.has_moved() && guard_->is_overwritten(); }

 private:
  enum class Access : std::uint8_t { none, reading, writing };

  SaveFile(Settings settings, Connection connection, bool is_private, std::vector<const RowCodec*> tables);
  Status bring_up_to_date(const Catalog& catalog, const MigrationOptions& migration);
  Status begin_writing();
  /// Flushes, and keeps the background queue off the connection until end().
  Status take_connection();

  // These are for whichever thread has the connection.
  Status write_batch(std::string_view changes);
  Status begin(Statement& statement, std::string_view sql);
  Status finish(std::string_view changes);
  void abandon(const Status& cause);
  Result<std::int64_t> data_version();
  Status check_unchanged();
  Result<bool> holds_what_was_written() const;

  Settings settings_;
  Connection connection_;
  bool is_private_;
  std::vector<const RowCodec*> tables_;
  MigrationReport report_;
  ChangeWriter writer_;
  Statement begin_deferred_, begin_immediate_, commit_, data_version_;
  std::multimap<std::string, Statement> idle_statements_;

  /// The file as this connection last left it.
  std::int64_t known_version_ = 0;
  std::uint64_t checksum_ = 0;
  std::string stored_catalog_;
  /// SQLite's version also moves when it drops its cache after a failure.
  bool has_failed_ = false;

  /// For a file that is written in WAL mode.
  std::optional<OverwriteGuard> guard_;

  Access access_ = Access::none;
  /// Why the background queue could not be emptied before the open transaction.
  Status backlog_;
  /// Last, so that its thread stops first.
  std::unique_ptr<WriteQueue> queue_;
};

}  // namespace tidepool::detail
