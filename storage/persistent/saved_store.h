// A database's persistent tables, their files, and the transaction that is open over them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/persistent/content_ids.h"
#include "storage/persistent/migration/staging.h"
#include "storage/persistent/world_tables.h"
#include "storage/table/block_stack.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::detail {

class SaveFile;
class StoredTable;
class RowCodec;
struct EncodedRow;
struct FileSettings;
enum class ChangeKind : std::uint8_t;

/// What it takes to reverse one write, or to make it final.
struct Undo {
  StoredTable* table = nullptr;
  ChangeKind kind = {};
  /// For a resident table: the row, and after an update its old values.
  std::uint32_t slot = kNoSlot;
  std::uint32_t replaced = kNoSlot;
  std::int64_t highest_id = 0;
  std::int64_t id = 0;
};

/// Hears of each outermost commit.
class CommitListener {
 public:
  /// For each write, perhaps several times for a row.
  virtual void on_written(TableIndex table, std::int64_t id) = 0;
  /// After the outermost one, whether or not it committed.
  virtual void on_transaction_ended() = 0;

 protected:
  ~CommitListener() = default;
};

/// Resident tables change at once, and the file gets their changes at the outermost commit. Disk tables are
/// written inside a transaction of SQLite's, which that commit ends. It is for its World's thread.
class SavedStore {
 public:
  explicit SavedStore(World& world);
  SavedStore(const SavedStore&) = delete;
  SavedStore& operator=(const SavedStore&) = delete;
  /// Waits for the background queue, and logs a failure to empty it.
  ~SavedStore();

  Status open();
  /// By TableIndex. Null for the tables that are not persistent.
  std::vector<SavedTable*> tables() const;
  const MigrationReport& migration_report() const;
  const Status& lost_commits() const { return lost_commits_; }

  Status flush();
  Status backup(const std::string& path);
  /// Frees the room that erased rows and long transactions left. No transaction may be open.
  void trim();

  ContentIds& content_ids() { return content_ids_; }
  /// From these bytes, or if there are none from the options' file.
  Status reload_content(std::span<const std::uint8_t> bytes);
  /// Whether it was given a content file, or one's bytes.
  bool has_content_source() const;
  bool writes_content() const;

  /// The higher of the option's and the save's.
  std::uint32_t schema_version() const { return schema_version_; }
  /// These two are writes like any other.
  Status write_world(std::shared_ptr<WorldWrite> write);
  Status erase_world(WorldKind kind, std::string_view name);
  /// These two see the open transaction's writes, and for scenes the content file's too.
  Result<std::vector<SavedWorld>> list_worlds(WorldKind kind);
  Result<Parts> read_world(WorldKind kind, std::string_view name);

  /// For a replay: gives a resident table these rows in place of its own, as one transaction that checks no
  /// relation. It is refused if they would reach a file.
  Status replace_rows(TableIndex index, const RowSource& rows);

  bool in_transaction() const { return !marks_.empty(); }
  void set_listener(CommitListener* listener) { listener_ = listener; }
  /// Logs a new failure of the background queue.
  void at_boundary() { log_background_failure(); }
  /// What the open transaction has sent so far, as PackedEvents.
  std::span<const std::byte> unsent_events() const { return {events_.data(), events_.size()}; }

  /// While any hold lasts, reads of disk tables share one read transaction.
  void hold_reads() { ++read_holds_; }
  void release_reads();

  // The rest is for this folder.

  /// `one_write` promises that nothing can fail after the first write to a disk table.
  Status begin(std::string_view action, bool one_write);
  /// Ends the innermost transaction either way.
  Status commit();
  void roll_back();
  Status send(TableIndex events, const std::byte* record);

  StoredTable& table(TableIndex index) const { return *tables_[index]; }
  Status check_disk_access(const TableInfo& table) const;
  [[nodiscard]] bool reserve_undo();
  void push_undo(const Undo& undo);
  Status record_change(const StoredTable& table, std::int64_t id, const EncodedRow* before,
                       const EncodedRow* after);

 private:
  /// Where a transaction began in each log.
  struct Mark {
    std::size_t undos = 0;
    std::size_t change_pieces = 0;
    std::size_t changes = 0;
    std::size_t events = 0;
    std::size_t world_writes = 0;
    bool needs_savepoint = false;
    bool has_savepoint = false;
  };

  using WorldReader = std::function<Status(const Connection& connection, const WorldWrites& unwritten)>;

  bool writes_scenes_to_content() const;
  SaveFile& home_of(WorldKind kind) const;
  Status read_file(SaveFile& file, const WorldReader& read);
  Status read_content(const WorldReader& read);
  Result<std::vector<SavedWorld>> list_at_home(WorldKind kind);
  Status check_one_file(const SaveFile* file) const;

  Status backup_without_file(const std::string& path, Status damage) const;
  FileSettings content_settings(std::span<const std::uint8_t> bytes) const;
  std::vector<const RowCodec*> codecs_in(Backing backing) const;
  Status open_file(Backing backing, std::unique_ptr<SaveFile>& file);
  Status write_to_disk(std::string_view change);
  void join_change_pieces();
  Status commit_outermost();
  Status commit_to_file();
  void leave();
  void log_background_failure();

  World& world_;
  std::unique_ptr<SaveFile> save_;
  std::unique_ptr<SaveFile> content_;
  /// After a reload, it has the content tables that are on disk.
  std::unique_ptr<SaveFile> content_copy_;
  ContentIds content_ids_;
  Status lost_commits_;
  std::uint32_t schema_version_ = 0;
  std::vector<std::unique_ptr<StoredTable>> tables_;

  std::vector<Mark> marks_;
  BlockStack<Undo> undos_;
  /// The changes, and the one file that the transaction writes. A long transaction's are set aside in pieces,
  /// so that no write has to copy them all.
  std::vector<std::string> change_pieces_;
  std::string changes_;
  WorldWrites world_writes_;
  SaveFile* written_file_ = nullptr;
  /// A failed write to a disk table, after which the outermost transaction can only roll back.
  Status doom_;
  /// The open transaction's, as PackedEvents.
  Buffer<std::byte> events_;
  std::uint32_t read_holds_ = 0;
  CommitListener* listener_ = nullptr;
};

}  // namespace tidepool::detail
