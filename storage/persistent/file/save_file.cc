// Opens a file, and runs its transactions.
#include "storage/persistent/file/save_file.h"

#include <algorithm>

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/foreign_indexes.h"
#include "storage/persistent/migration.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

Result<Connection> connect(const SaveFile::Settings& settings, bool is_private) {
  const std::string& path = settings.path;
  if (!is_private) return settings.read_only ? connect_for_reading(path) : connect_for_writing(path);
  if (path.empty()) return connect_privately("the database in memory", nullptr);
  if (!file_exists(path) && !settings.read_only) return connect_privately(path, nullptr);
  TIDEPOOL_TRY_VALUE(original, connect_for_reading(path));
  return connect_privately(path, &original);
}

}  // namespace

Result<std::unique_ptr<SaveFile>> SaveFile::open(Settings settings, const Catalog& catalog,
                                                 std::vector<const RowCodec*> tables,
                                                 const MigrationOptions& migration) {
  const bool is_private = settings.path.empty() || settings.durability == Durability::none;
  TIDEPOOL_TRY_VALUE(connection, connect(settings, is_private));
  std::unique_ptr<SaveFile> file(
      new SaveFile(std::move(settings), std::move(connection), is_private, std::move(tables)));
  TIDEPOOL_TRY(file->bring_up_to_date(catalog, migration));
  if (!file->settings_.read_only) TIDEPOOL_TRY(check_no_stricter_index(file->connection_, file->tables_));
  return file;
}

SaveFile::SaveFile(Settings settings, Connection connection, bool is_private,
                   std::vector<const RowCodec*> tables)
    : settings_(std::move(settings)),
      connection_(std::move(connection)),
      is_private_(is_private),
      tables_(std::move(tables)),
      writer_(connection_) {
  for (const RowCodec* table : tables_) writer_.add_table(*table);
}

Status SaveFile::bring_up_to_date(const Catalog& catalog, const MigrationOptions& migration) {
  const WantedSchema wanted{catalog, tables_, migration, settings_.read_only && !settings_.path.empty()};
  TIDEPOOL_TRY(connection_.execute("BEGIN"));
  TIDEPOOL_TRY_VALUE(fit, measure_fit(connection_, wanted));
  if (fit == Fit::exact || (fit == Fit::same_tables && settings_.read_only)) return {};
  if (settings_.read_only && !is_private_) {
    TIDEPOOL_TRY_VALUE(copy, connect_privately(settings_.path, &connection_));
    connection_ = std::move(copy);
    is_private_ = true;
  } else {
    TIDEPOOL_TRY(connection_.execute("ROLLBACK"));
  }
  TIDEPOOL_TRY(connection_.execute("BEGIN IMMEDIATE"));
  TIDEPOOL_TRY_VALUE(report, migrate(connection_, wanted));
  report_ = std::move(report);
  return {};
}

Status SaveFile::finish_opening(std::uint64_t checksum) {
  checksum_ = checksum;
  TIDEPOOL_TRY_VALUE(catalog, read_stored_catalog(connection_));
  stored_catalog_ = std::move(catalog);
  TIDEPOOL_TRY_VALUE(version, data_version());
  known_version_ = version;
  TIDEPOOL_TRY_VALUE(mode, connection_.query("PRAGMA journal_mode"));
  TIDEPOOL_TRY(finish({}));
  if (is_private_ || settings_.read_only) return {};

  allow_checkpoints(connection_, true);
  if (settings_.logs_ahead && mode[0][0] != "wal") {
    TIDEPOOL_TRY(connection_.execute("PRAGMA journal_mode = WAL"));
    TIDEPOOL_TRY_VALUE(switched_version, data_version());
    known_version_ = switched_version;
  }
  TIDEPOOL_TRY_VALUE(final_mode, connection_.query("PRAGMA journal_mode"));
  if (final_mode[0][0] == "wal") guard_.emplace(connection_);
  if (settings_.durability == Durability::background) {
    queue_ = std::make_unique<WriteQueue>(settings_.write_queue_limit,
                                          [this](std::string_view changes) { return write_batch(changes); });
  }
  return {};
}

Status SaveFile::begin_reading() {
  if (access_ != Access::none) return {};
  backlog_ = take_connection();
  TIDEPOOL_TRY(begin(begin_deferred_, "BEGIN"));
  access_ = Access::reading;
  return {};
}

Status SaveFile::begin_writing() {
  if (access_ == Access::none) {
    TIDEPOOL_TRY(take_connection());
    TIDEPOOL_TRY(begin(begin_immediate_, "BEGIN IMMEDIATE"));
  } else if (!connection_.in_transaction()) {
    return {Code::io, concat("a failure in `", connection_.name(), "` ended this transaction; run it again")};
  }
  TIDEPOOL_TRY(backlog_);
  access_ = Access::writing;
  return {};
}

Status SaveFile::write(std::string_view changes) {
  TIDEPOOL_TRY(begin_writing());
  Status status = writer_.apply(changes).status();
  has_failed_ = has_failed_ || status.code() == Code::io;
  return status;
}

Status SaveFile::run(const std::string& sql) {
  TIDEPOOL_TRY(begin_writing());
  TIDEPOOL_TRY_VALUE(statement, borrow(sql));
  TIDEPOOL_TRY(connection_.run(statement));
  give_back(sql, std::move(statement));
  return {};
}

Status SaveFile::commit(std::string_view changes) {
  if (changes.empty() && access_ != Access::writing) return {};
  if (access_ == Access::none) return queue_ ? queue_->push(changes) : write_batch(changes);
  TIDEPOOL_TRY(begin_writing());
  access_ = Access::none;
  return finish(changes);
}

void SaveFile::end() {
  if (std::exchange(access_, Access::none) != Access::none) abandon({});
  backlog_ = {};
  if (queue_) queue_->resume();
}

Status SaveFile::flush() {
  if (access_ != Access::none) return backlog_;
  Status flushed = take_connection();
  end();
  return flushed;
}

Status SaveFile::take_connection() { return queue_ ? queue_->flush() : Status(); }

bool SaveFile::is_current() {
  const bool current = begin_reading().ok() && backlog_.ok();
  if (std::exchange(access_, Access::none) != Access::none) abandon({});
  return current && !is_private_;
}

Result<Statement> SaveFile::borrow(const std::string& sql) {
  const auto found = idle_statements_.find(sql);
  if (found == idle_statements_.end()) return connection_.prepare(sql);
  return std::move(idle_statements_.extract(found).mapped());
}

void SaveFile::give_back(std::string sql, Statement statement) {
  constexpr std::size_t kMostIdle = 256;
  statement.reset();
  if (idle_statements_.size() == kMostIdle) idle_statements_.clear();
  idle_statements_.emplace(std::move(sql), std::move(statement));
}

Status SaveFile::write_batch(std::string_view changes) {
  TIDEPOOL_TRY(begin(begin_immediate_, "BEGIN IMMEDIATE"));
  return finish(changes);
}

Status SaveFile::begin(Statement& statement, std::string_view sql) {
  Status status = connection_.run_cached(statement, sql);
  // Another file's pages can make even the start of a transaction fail.
  if (status || is_overwritten()) status = check_unchanged();
  if (!status) abandon(status);
  return status;
}

Status SaveFile::finish(std::string_view changes) {
  const Result<std::uint64_t> checksum_change = writer_.apply(changes);
  Status status = checksum_change ? connection_.run_cached(commit_, "COMMIT") : checksum_change.status();
  if (status) {
    checksum_ += *checksum_change;
  } else {
    abandon(status);
  }
  return status;
}

// Nothing more can be done if these fail: SQLite then rolls back when the file is next used.
void SaveFile::abandon(const Status& cause) {
  if (connection_.in_transaction()) static_cast<void>(connection_.execute("ROLLBACK"));
  if (cause.code() != Code::io) return;
  has_failed_ = true;
  // A commit whose sync failed may lie whole in the log, where recovery would find it.
  if (guard_) guard_->checkpoint(SQLITE_CHECKPOINT_TRUNCATE);
}

Result<std::int64_t> SaveFile::data_version() {
  if (!data_version_) {
    TIDEPOOL_TRY_VALUE(statement, connection_.prepare("PRAGMA data_version"));
    data_version_ = std::move(statement);
  }
  TIDEPOOL_TRY(connection_.step(data_version_).status());
  const std::int64_t version = data_version_.column(0).number;
  data_version_.reset();
  return version;
}

Status SaveFile::check_unchanged() {
  if (is_private_) return {};
  const auto conflict = [&](std::string_view what) {
    allow_checkpoints(connection_, false);
    return Status(Code::conflict,
                  concat("another program ", what, " `", connection_.name(),
                         "` while it was open, and nothing was written over that; keep this game's "
                         "state with backup() if you want it, then close the save and open it again"));
  };
  if (!settings_.read_only && connection_.has_moved()) return conflict("deleted or replaced");
  if (guard_ && guard_->is_overwritten()) return conflict("overwrote");
  TIDEPOOL_TRY_VALUE(version, data_version());
  if (version != known_version_) {
    const Result<bool> same = holds_what_was_written();
    if (!same && same.status().code() != Code::incompatible) return same.status();
    if (!same || !*same) return conflict("changed");
  }
  known_version_ = version;
  has_failed_ = false;
  return {};
}

// Someone else's commit is harmless if it left this schema's tables alone. Only resident ones have a
// checksum.
Result<bool> SaveFile::holds_what_was_written() const {
  TIDEPOOL_TRY_VALUE(catalog, read_stored_catalog(connection_));
  if (catalog != stored_catalog_) return false;
  if (!settings_.read_only) TIDEPOOL_TRY(check_no_stricter_index(connection_, tables_));
  std::uint64_t checksum = 0;
  for (const RowCodec* table : tables_) {
    if (table->shape().info.residency == Residency::disk) {
      if (has_failed_) continue;
      return false;
    }
    TIDEPOOL_TRY(each_sql_row(connection_, table->select_all_sql(), [&](std::span<const SqlValue> values) {
      checksum += checksum_of(values);
      return Status();
    }));
  }
  return checksum == checksum_;
}

}  // namespace tidepool::detail
