// One open SQLite file, the save or the content: its transactions, its checksums and its writer thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "storage/persistent/changes.h"
#include "storage/persistent/file/log_guard.h"
#include "storage/persistent/file/opening.h"
#include "storage/persistent/file/write_queue.h"
#include "storage/persistent/integrity/checksums.h"

namespace tidepool::detail {

class SaveFile {
 public:
  /// Opens the file, migrates it, and leaves that transaction open for the caller to load the rows in.
  /// Nothing lasts unless finish_opening() succeeds. The codecs must outlive it. `loss` says if a log that a
  /// crash left was not played in full, even if the open fails.
  static Result<std::unique_ptr<SaveFile>> open(FileSettings settings, const Catalog& catalog,
                                                std::vector<const RowCodec*> tables,
                                                const MigrationOptions& migration, Status& loss,
                                                ContentIds* content = nullptr);
  /// `sum` is that of the rows as they were read.
  Status check_loaded(const RowCodec& table, std::uint64_t sum) const;
  Status finish_opening();

  SaveFile(const SaveFile&) = delete;
  SaveFile& operator=(const SaveFile&) = delete;
  /// Merges the log into the file, unless that is no longer the file that the log belongs to.
  ~SaveFile();

  /// Only for use while opening, between begin_reading() and end(), or between is_current() and end().
  const Connection& connection() const { return file_.connection; }
  const FileSettings& settings() const { return settings_; }
  const MigrationReport& migration_report() const { return file_.report; }
  /// Whether resident rows are written to it. If not, it is a private database for the disk tables.
  bool keeps_resident_rows() const { return !file_.is_private; }
  /// Those that the file had when it was opened, if there was one.
  std::optional<Permissions> permissions() const { return file_.permissions; }

  /// Starts a transaction, unless one is open. It first waits for the background queue.
  Status begin_reading();
  /// Applies changes at once, inside the transaction. They must be among those of the commit, as `written`.
  Status write(std::string_view changes);
  /// A statement of no rows, such as a savepoint's, inside the transaction.
  Status run(const std::string& sql);
  /// Commits the transaction with these besides. With none open, background durability queues them.
  Status commit(std::string_view changes, const WorldWrites& worlds);
  /// Rolls back whatever is open, and gives the connection back to the background queue.
  void end();

  /// Statements are kept by their text. Several of one text may be out at once.
  Result<Statement> borrow(const std::string& sql);
  void give_back(std::string sql, Statement statement);

  /// Succeeds once the next open would find every commit.
  Status flush();
  Status take_background_failure() { return queue_ ? queue_->take_new_failure() : Status(); }
  /// Those that are committed, and still in the background queue.
  WorldWrites unwritten_worlds() const { return queue_ ? queue_->unwritten_worlds() : WorldWrites(); }
  /// Whether the file holds every commit and nothing else. The connection is then the caller's until end().
  bool is_current();
  /// Whether the connection reads another file's pages among its own. Only after is_current().
  bool is_overwritten() const { return standing_ == Standing::overwritten; }

 private:
  enum class Access : std::uint8_t { none, reading, writing };

  /// They belong to the connection, and go before it does.
  struct Statements {
    Statement begin_deferred, begin_immediate, commit, data_version;
    ChecksumWriter checksums;
    std::multimap<std::string, Statement> idle;
  };

  SaveFile(FileSettings settings, OpenedFile file, std::vector<const RowCodec*> tables);
  Status begin_writing();
  /// Flushes, and keeps the background queue off the connection until end().
  Status take_connection();

  // These are for whichever thread has the connection.
  Status write_batch(std::string_view changes, const WorldWrites& worlds);
  Status begin(Access access);
  Status finish(std::string_view changes, const WorldWrites& worlds);
  void abandon(const Status& cause);
  void checkpoint(int mode);

  // So are these, which deal with what other programs do to the file. They are in interference.cc.
  Status start_guarding();
  Result<Standing> inspect();
  Result<bool> has_our_rows(const Checksums& found) const;
  /// Starts a transaction and ends it, which mends what can be mended and sets `standing_`.
  Status look();
  /// Takes a commit that SQLite has made for the known state, if the next open would find it too.
  Status confirm_commit(CommitStamp stamp);
  Status reconnect();
  Status conflict() const;
  Result<std::int64_t> data_version();
  void leave_file();

  FileSettings settings_;
  OpenedFile file_;
  std::vector<const RowCodec*> tables_;
  /// The file's own catalog, whose order the checksums have.
  Catalog catalog_;
  std::map<std::string_view, std::size_t> sum_positions_;
  ChangeWriter writer_;
  Statements statements_;

  /// The file as this connection last left it. SQLite's version moves when another one commits.
  Checksums known_;
  std::optional<std::int64_t> known_version_;
  std::vector<std::uint64_t> next_sums_;
  /// A commit that returned a failure, and may be in the log all the same.
  std::optional<CommitStamp> failed_commit_;

  /// For a file that is written in WAL mode.
  std::optional<LogGuard> guard_;
  /// As it was last found.
  Standing standing_ = Standing::sound;

  Access access_ = Access::none;
  /// Why the background queue could not be emptied before the open transaction.
  Status backlog_;
  std::unique_ptr<WriteQueue> queue_;
};

}  // namespace tidepool::detail
