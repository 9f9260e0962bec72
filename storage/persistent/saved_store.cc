// Opens and closes the persistent tables and their files.
#include "storage/persistent/saved_store.h"

#include "storage/persistent/integrity/backup.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

FileSettings save_settings(const Options& options) {
  return {options.path, options.read_only, options.durability, true, options.write_queue_limit};
}

// All at once, since SQLite has no index on its table of them.
Status read_highest_used(const Connection& connection, std::map<std::string, std::int64_t>& ids) {
  const auto take = [&](std::span<const SqlValue> row) {
    ids.emplace(row[0].bytes, row[1].number);
    return Status();
  };
  return each_sql_row(connection, "SELECT CAST(name AS TEXT), CAST(seq AS INTEGER) FROM sqlite_sequence",
                      take);
}

}  // namespace

SavedStore::SavedStore(World& world)
    : world_(world), content_ids_(world, *this), undos_(world.memory()), events_(world.memory()) {}

SavedStore::~SavedStore() {
  if (const Status flushed = save_ ? save_->flush() : Status(); !flushed)
    world_.log(LogLevel::error,
               "the database was closed with commits that are not saved: " + flushed.message());
  // The writer thread reads the tables' codecs.
  save_.reset();
}

Status SavedStore::open() {
  const Catalog& catalog = world_.catalog();
  const Options& options = world_.options();
  if (is_same_file(options.path, options.content))
    return {Code::invalid_argument, concat("`", options.path, "` cannot be both the save and the content")};
  if (!options.content_bytes.empty() && (!options.content.empty() || options.write_content))
    return {
        Code::invalid_argument,
        "`content_bytes` is only read, and takes the place of `content`; leave out that and `write_content`"};
  tables_.resize(catalog.tables.size());
  const TableInfo* content_table = nullptr;
  for (TableIndex index = 0; index < tables_.size(); ++index) {
    const TableInfo& info = catalog.tables[index];
    if (info.kind != TableKind::persistent) continue;
    tables_[index] = std::make_unique<StoredTable>(*this, world_.memory(), world_.program(), index);
    if (info.backing == Backing::none || info.backing == Backing::view)
      TIDEPOOL_TRY(tables_[index]->load(nullptr));
    if (info.backing == Backing::content) content_table = &info;
  }
  for (const std::unique_ptr<StoredTable>& referrer : tables_) {
    for (ColumnIndex column = 0; referrer && column < referrer->shape().cells.size(); ++column) {
      if (const std::optional<TableIndex> target = referrer->shape().info.columns[column].references)
        table(*target).add_referrer(*referrer, column);
    }
  }
  if (content_table != nullptr && options.content.empty() && options.content_bytes.empty() &&
      !options.path.empty() && !options.write_content) {
    return {Code::invalid_argument,
            concat(content_table->name,
                   " has `source: content`; give the content file, as `content` or `--content`")};
  }
  if (content_table != nullptr || writes_scenes_to_content() || !options.content_bytes.empty())
    TIDEPOOL_TRY(open_file(Backing::content, content_));
  TIDEPOOL_TRY(content_ids_.read());
  return open_file(Backing::save, save_);
}

FileSettings SavedStore::content_settings(std::span<const std::uint8_t> bytes) const {
  const Options& options = world_.options();
  if (!bytes.empty())
    return {.path = "the content in memory", .read_only = true, .is_save = false, .bytes = bytes};
  const bool is_scratch = options.write_content && options.durability == Durability::none;
  return {options.content, !options.write_content, is_scratch ? Durability::none : Durability::sync, false};
}

bool SavedStore::writes_content() const { return world_.options().write_content; }

bool SavedStore::has_content_source() const { return content_ && !content_->settings().path.empty(); }

std::vector<const RowCodec*> SavedStore::codecs_in(Backing backing) const {
  std::vector<const RowCodec*> codecs;
  for (const std::unique_ptr<StoredTable>& table : tables_) {
    if (table && table->shape().info.backing == backing) codecs.push_back(&table->codec());
  }
  return codecs;
}

Status SavedStore::open_file(Backing backing, std::unique_ptr<SaveFile>& file) {
  const Options& options = world_.options();
  const std::vector<const RowCodec*> codecs = codecs_in(backing);
  // The version and the step are about the save.
  const MigrationOptions migration =
      backing == Backing::save ? options.migration
                               : MigrationOptions{.allow_data_loss = options.migration.allow_data_loss};
  Status loss;
  Result<std::unique_ptr<SaveFile>> opened =
      backing == Backing::save
          ? SaveFile::open(save_settings(options), world_.catalog(), codecs, migration, loss, &content_ids_)
          : SaveFile::open(content_settings(options.content_bytes), world_.catalog(), codecs, migration,
                           loss);
  if (!loss) world_.log(LogLevel::error, loss.message());
  if (!opened) return opened.status();
  if (backing == Backing::save) {
    lost_commits_ = std::move(loss);
    TIDEPOOL_TRY_VALUE(version, (*opened)->connection().query_integer(
                                    "SELECT value FROM tidepool_meta WHERE key = 'schema_version'"));
    schema_version_ = std::max(migration.schema_version, static_cast<std::uint32_t>(version));
  }
  std::map<std::string, std::int64_t> used;
  if (!codecs.empty()) TIDEPOOL_TRY(read_highest_used((*opened)->connection(), used));
  for (const RowCodec* codec : codecs)
    TIDEPOOL_TRY(table(codec->shape().index).load(opened->get(), used[codec->shape().info.name]));
  TIDEPOOL_TRY((*opened)->finish_opening());
  file = *std::move(opened);
  return {};
}

std::vector<SavedTable*> SavedStore::tables() const {
  std::vector<SavedTable*> all;
  all.reserve(tables_.size());
  for (const std::unique_ptr<StoredTable>& table : tables_) all.push_back(table.get());
  return all;
}

const MigrationReport& SavedStore::migration_report() const { return save_->migration_report(); }

Status SavedStore::flush() {
  TIDEPOOL_TRY(world_.may_restructure("flush"));
  Status flushed = save_->flush();
  // The caller hears of it now, so it needs no line in the log.
  static_cast<void>(save_->take_background_failure());
  return flushed;
}

Status SavedStore::backup(const std::string& path) {
  TIDEPOOL_TRY(world_.may_restructure("make a backup"));
  if (in_transaction()) return {Code::refused, "cannot make a backup inside a transaction; commit first"};
  if (path.empty() || would_disturb(path, world_.options().path) ||
      would_disturb(path, world_.options().content))
    return {Code::invalid_argument, concat("cannot back up to `", path, "`; give a file that is not in use")};
  std::vector<const StoredTable*> from_memory;
  // A reader has nothing that the file lacks, and its rows in memory may be older than the file's other
  // tables.
  const bool is_in_file =
      save_->is_current() || (save_->settings().read_only && save_->keeps_resident_rows());
  for (const std::unique_ptr<StoredTable>& table : tables_) {
    if (!is_in_file && table && table->file() == save_.get() && table->resident())
      from_memory.push_back(table.get());
  }
  Status written = save_->is_overwritten()
                       ? Status(Code::corrupt, {})
                       : write_backup(save_->connection(), from_memory, save_->unwritten_worlds(), path,
                                      save_->permissions());
  if (written.code() == Code::corrupt) written = backup_without_file(path, std::move(written));
  save_->end();
  return written;
}

// The rows in memory were checked as they were loaded, so they are a whole save if the file had no others.
Status SavedStore::backup_without_file(const std::string& path, Status damage) const {
  std::vector<const StoredTable*> saved;
  std::vector<const RowCodec*> codecs;
  for (const std::unique_ptr<StoredTable>& table : tables_) {
    if (!table || table->file() != save_.get()) continue;
    if (table->resident() == nullptr && !save_->is_overwritten()) return damage;
    if (table->resident() == nullptr) {
      return {Code::conflict, concat("cannot back up to `", path, "`: another program overwrote `",
                                     world_.options().path, "`, which alone held the rows of ",
                                     table->shape().info.name, "; close the save and open it again")};
    }
    saved.push_back(table.get());
    codecs.push_back(&table->codec());
  }
  if (!save_->is_overwritten()) {
    constexpr std::size_t kOwnTables = 2;
    Result<std::set<std::string>> in_file = tables_of(save_->connection());
    const Result<bool> has_worlds = has_saved_worlds(save_->connection());
    if (!in_file || !has_worlds || *has_worlds) return damage;
    std::erase_if(*in_file, is_world_table);
    if (in_file->size() > saved.size() + kOwnTables) return damage;
    world_.log(LogLevel::warning, concat("`", world_.options().path,
                                         "` is damaged, so the backup is of the rows in memory; restore it"));
  }
  Status loss;
  TIDEPOOL_TRY_VALUE(blank,
                     SaveFile::open({}, world_.catalog(), codecs,
                                    {.schema_version = world_.options().migration.schema_version}, loss));
  TIDEPOOL_TRY(blank->finish_opening());
  WorldWrites worlds = save_->unwritten_worlds();
  if (std::shared_ptr<WorldWrite> keys = content_ids_.keys_write()) merge_writes(worlds, {std::move(keys)});
  return write_backup(blank->connection(), saved, worlds, path, save_->permissions());
}

void SavedStore::log_background_failure() {
  const Status failure = save_->take_background_failure();
  if (failure.ok()) return;
  const Hold hold(world_);
  world_.log(LogLevel::error, "a background write failed, and is kept for another try: " + failure.message());
}

Status SavedStore::check_disk_access(const TableInfo& table) const {
  if (world_.running() == nullptr) return {};
  return {Code::refused, concat("a system cannot read ", table.name, ", which has `residency: disk`")};
}

void SavedStore::release_reads() {
  if (--read_holds_ != 0) return;
  for (SaveFile* file : {save_.get(), content_.get(), content_copy_.get()}) {
    if (file != nullptr) file->end();
  }
}

}  // namespace tidepool::detail
