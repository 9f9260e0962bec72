// Runs a file's transactions. Each commit also writes the tables' checksums and a new stamp.
#include "storage/persistent/file/save_file.h"

#include "src/base/platform/system.h"
#include "storage/persistent/integrity/checking.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Result<std::unique_ptr<SaveFile>> SaveFile::open(FileSettings settings, const Catalog& catalog,
                                                 std::vector<const RowCodec*> tables,
                                                 const MigrationOptions& migration, Status& loss,
                                                 ContentIds* content) {
  const WantedSchema wanted{catalog, tables, migration, settings.read_only && !settings.path.empty(),
                            content};
  TIDEPOOL_TRY_VALUE(opened, open_file(settings, wanted, loss));
  TIDEPOOL_TRY_VALUE(checksums, Checksums::read(opened.connection));
  std::unique_ptr<SaveFile> file(new SaveFile(std::move(settings), std::move(opened), std::move(tables)));
  file->known_ = std::move(checksums);
  file->catalog_ = *parse_catalog(serialise_catalog(catalog, file->tables_));
  for (const TableInfo& table : file->catalog_.tables)
    file->sum_positions_.emplace(table.name, file->sum_positions_.size() + 1);
  for (const RowCodec* table : file->tables_)
    file->writer_.add_table(*table, file->sum_positions_[table->shape().info.name]);
  return file;
}

SaveFile::SaveFile(FileSettings settings, OpenedFile file, std::vector<const RowCodec*> tables)
    : settings_(std::move(settings)), file_(std::move(file)), tables_(std::move(tables)) {}

SaveFile::~SaveFile() {
  queue_.reset();
  if (guard_) leave_file();
}

Status SaveFile::check_loaded(const RowCodec& table, std::uint64_t sum) const {
  const std::string& name = table.shape().info.name;
  const std::uint64_t expected = known_.expected(sum_positions_.at(name), name).value_or(sum);
  if (sum == expected) return {};
  // A cell that another program once wrote need not be in the form that the checksum takes it in.
  TIDEPOOL_TRY_VALUE(exact, sum_rows(connection(), table));
  return exact == expected ? Status() : wrong_checksum(connection(), name);
}

Status SaveFile::finish_opening() {
  TIDEPOOL_TRY_VALUE(version, data_version());
  known_version_ = version;
  TIDEPOOL_TRY_VALUE(mode, connection().query("PRAGMA journal_mode"));
  if (Status committed = connection().execute("COMMIT"); !committed) {
    abandon(committed);
    if (file_.owned && mode[0][0] == "wal") checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
    return committed;
  }
  if (!file_.owned) return {};
  if (settings_.is_save && mode[0][0] != "wal") {
    TIDEPOOL_TRY_VALUE(new_mode, connection().query("PRAGMA journal_mode = WAL"));
    mode = std::move(new_mode);
    known_version_.reset();
  }
  if (mode[0][0] == "wal") {
    TIDEPOOL_TRY(start_guarding());
    // The file alone then has a stamp, and is all that a copy of it needs.
    checkpoint(SQLITE_CHECKPOINT_PASSIVE);
  }
  if (settings_.durability == Durability::background && has_threads()) {
    queue_ = std::make_unique<WriteQueue>(
        settings_.write_queue_limit,
        [this](std::string_view changes, const WorldWrites& worlds) { return write_batch(changes, worlds); });
  }
  return {};
}

Status SaveFile::begin_reading() {
  if (access_ != Access::none) return {};
  backlog_ = take_connection();
  TIDEPOOL_TRY(begin(Access::reading));
  access_ = Access::reading;
  return {};
}

Status SaveFile::begin_writing() {
  if (access_ == Access::none) {
    TIDEPOOL_TRY(take_connection());
    TIDEPOOL_TRY(begin(Access::writing));
  } else if (!connection().in_transaction()) {
    return {Code::io,
            concat("a failure in `", connection().name(), "` ended this transaction; run it again")};
  }
  TIDEPOOL_TRY(backlog_);
  access_ = Access::writing;
  return {};
}

Status SaveFile::write(std::string_view changes) {
  TIDEPOOL_TRY(begin_writing());
  return writer_.apply(connection(), changes, {});
}

Status SaveFile::run(const std::string& sql) {
  TIDEPOOL_TRY(begin_writing());
  TIDEPOOL_TRY_VALUE(statement, borrow(sql));
  TIDEPOOL_TRY(connection().run(statement));
  give_back(sql, std::move(statement));
  return {};
}

Status SaveFile::commit(std::string_view changes, const WorldWrites& worlds) {
  // Even a commit that changes nothing says that the earlier ones are safe.
  if (changes.empty() && worlds.empty() && access_ != Access::writing) return queue_ ? Status() : flush();
  if (access_ == Access::none) return queue_ ? queue_->push(changes, worlds) : write_batch(changes, worlds);
  TIDEPOOL_TRY(begin_writing());
  access_ = Access::none;
  return finish(changes, worlds);
}

void SaveFile::end() {
  if (std::exchange(access_, Access::none) != Access::none) abandon({});
  backlog_ = {};
  if (queue_) queue_->resume();
}

Status SaveFile::flush() {
  if (access_ != Access::none || !file_.owned) return backlog_;
  const Status inspected = begin_reading();
  // What another program has edited since was synced all the same.
  Status flushed = !backlog_ ? backlog_ : standing_ == Standing::edited ? Status() : inspected;
  end();
  return flushed;
}

Status SaveFile::take_connection() { return queue_ ? queue_->flush() : Status(); }

bool SaveFile::is_current() {
  const bool current = begin_reading().ok() && backlog_.ok();
  if (std::exchange(access_, Access::none) != Access::none) abandon({});
  return current && !file_.is_private;
}

Result<Statement> SaveFile::borrow(const std::string& sql) {
  const auto found = statements_.idle.find(sql);
  if (found == statements_.idle.end()) return connection().prepare(sql);
  return std::move(statements_.idle.extract(found).mapped());
}

void SaveFile::give_back(std::string sql, Statement statement) {
  constexpr std::size_t kMostIdle = 256;
  statement.reset();
  if (statements_.idle.size() == kMostIdle) statements_.idle.clear();
  statements_.idle.emplace(std::move(sql), std::move(statement));
}

Status SaveFile::write_batch(std::string_view changes, const WorldWrites& worlds) {
  TIDEPOOL_TRY(begin(Access::writing));
  return finish(changes, worlds);
}

Status SaveFile::begin(Access access) {
  constexpr int kMostReconnections = 8;
  for (int reconnections = 0;; ++reconnections) {
    const Status begun = access == Access::writing
                             ? connection().run_cached(statements_.begin_immediate, "BEGIN IMMEDIATE")
                             : connection().run_cached(statements_.begin_deferred, "BEGIN");
    if (file_.is_private) return begun;
    // Another file's pages can make even the start of a transaction fail, so that is looked into first.
    const Result<Standing> standing = inspect();
    standing_ = standing ? *standing : Standing::sound;
    if (standing && standing_ == Standing::sound && begun) return {};
    abandon({});
    if (standing_ == Standing::sound) return begun ? standing.status() : begun;
    if (standing_ != Standing::log_lost || reconnections == kMostReconnections) return conflict();
    TIDEPOOL_TRY(reconnect());
  }
}

Status SaveFile::finish(std::string_view changes, const WorldWrites& worlds) {
  next_sums_ = known_.sums;
  const auto write_all = [&]() -> Result<CommitStamp> {
    TIDEPOOL_TRY(writer_.apply(connection(), changes, next_sums_));
    TIDEPOOL_TRY_VALUE(worlds_hash, write_worlds(connection(), worlds));
    TIDEPOOL_TRY_VALUE(stamp,
                       statements_.checksums.write(connection(), known_.stamp, next_sums_, worlds_hash));
    failed_commit_ = stamp;
    TIDEPOOL_TRY(connection().run_cached(statements_.commit, "COMMIT"));
    return stamp;
  };
  const Result<CommitStamp> stamp = write_all();
  if (!stamp) {
    abandon(stamp.status());
    return stamp.status();
  }
  failed_commit_.reset();
  return confirm_commit(*stamp);
}

// Nothing more can be done if these fail: SQLite then rolls back when the file is next used.
void SaveFile::abandon(const Status& cause) {
  if (connection().in_transaction()) static_cast<void>(connection().execute("ROLLBACK"));
  if (cause.code() != Code::io || !guard_) return;
  // A commit whose sync failed may lie whole in the log, where recovery would find it.
  const Result<Standing> standing = guard_->check(connection());
  if (standing && *standing == Standing::sound) checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
}

// One that fails is made up for by the next.
void SaveFile::checkpoint(int mode) {
  sqlite3_wal_checkpoint_v2(connection().handle(), "main", mode, nullptr, nullptr);
}

}  // namespace tidepool::detail
