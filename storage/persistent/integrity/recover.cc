// Rebuilds a save from whatever is left of its declarations, its description and its rows. The old checksums
// then tell which tables came through whole.
#include <algorithm>

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/draft.h"
#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/integrity/backup.h"
#include "storage/persistent/integrity/checking.h"
#include "storage/persistent/integrity/table_rescue.h"
#include "storage/persistent/migration/creation.h"
#include "storage/persistent/world_tables.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/recovery.h"

namespace tidepool::detail {
namespace {

class Recovery {
 public:
  Recovery(const std::string& path, TreeReader& reader, const Connection& target, RecoveryReport& report)
      : path_(path), reader_(reader), target_(target), report_(report) {}

  Status run() {
    TIDEPOOL_TRY(target_.execute("BEGIN"));
    TIDEPOOL_TRY(read_declarations());
    TIDEPOOL_TRY(read_description());
    TIDEPOOL_TRY(create_tables());
    if (tables_.empty() && !stored_) {
      return {Code::corrupt,
              concat("no table of `", path_, "` can be read; check the path, or restore a backup")};
    }
    // A unique index turns away a row whose damaged key repeats another.
    TIDEPOOL_TRY(create_objects("index"));
    for (const std::unique_ptr<TableRescue>& table : tables_)
      TIDEPOOL_TRY(table->copy_tree(reader_, root_of(table->name())));
    TIDEPOOL_TRY(copy_highest_ids());
    TIDEPOOL_TRY(copy_stray_leaves());
    TIDEPOOL_TRY(create_objects("view"));
    TIDEPOOL_TRY(create_objects("trigger"));
    TIDEPOOL_TRY(drop_damaged_worlds());
    TIDEPOOL_TRY(conclude());
    tables_.clear();
    return target_.execute("COMMIT");
  }

 private:
  /// A row of `sqlite_master`.
  struct Declaration {
    std::string type;
    std::uint64_t root = 0;
    std::string sql;
  };

  void lose(std::string subject, std::string reason) {
    report_.losses.push_back({std::move(subject), std::move(reason)});
  }

  std::uint64_t root_of(const std::string& table) const {
    const auto found = declarations_.find(table);
    return found != declarations_.end() ? found->second.root : 0;
  }

  Status read_declarations() {
    const auto take_row = [&](std::int64_t, std::span<SqlValue> row) {
      const bool is_own_trigger =
          row.size() == 5 && row[0].bytes == "trigger" && row[1].bytes.starts_with(kOwnPrefix);
      if (row.size() == 5 && !is_own_trigger && !row[4].bytes.empty()) {
        declarations_[std::string(row[1].bytes)] = {
            std::string(row[0].bytes), static_cast<std::uint64_t>(row[3].number), std::string(row[4].bytes)};
      }
      return Status();
    };
    std::vector<IdRange> gaps;
    TIDEPOOL_TRY(reader_.walk(1, take_row, gaps));
    has_lost_declarations_ = !gaps.empty();
    if (!has_lost_declarations_) return {};
    return each_stray_row([&](std::int64_t id, std::span<SqlValue> row) {
      return row.size() == 5 && row[4].bytes.starts_with("CREATE ") ? take_row(id, row) : Status();
    });
  }

  Status each_stray_row(const TreeReader::Visit& visit) {
    TIDEPOOL_TRY_VALUE(leaves, reader_.stray_leaves());
    for (const std::uint64_t leaf : leaves) TIDEPOOL_TRY(reader_.read_leaf(leaf, visit));
    return {};
  }

  // These tables are small and their rows are unlike any other's, so they can be found with no tree.
  Status read_own_table(const std::string& name, const TreeReader::Visit& visit) {
    std::vector<IdRange> gaps;
    TIDEPOOL_TRY(reader_.walk(root_of(name), visit, gaps));
    return gaps.empty() || (root_of(name) == 0 && !has_lost_declarations_) ? Status() : each_stray_row(visit);
  }

  Status read_description() {
    TIDEPOOL_TRY(read_own_table(kChecksumsTable, [&](std::int64_t, std::span<SqlValue> row) {
      if (std::optional<Checksums> found = Checksums::from_row(row)) recorded_ = *std::move(found);
      return Status();
    }));
    MetaRows rows;
    std::uint64_t sum = 0;
    TIDEPOOL_TRY(read_own_table(kMetaTable, [&](std::int64_t, std::span<SqlValue> row) {
      if (row.size() != 2 || row[0].kind != SqlValue::Kind::text) return Status();
      const std::string value = row[1].has_bytes() ? std::string(row[1].bytes) : concat(row[1].number);
      if (rows.emplace(row[0].bytes, value).second) sum += checksum_of(row);
      return Status();
    }));
    recorded_.watched.insert(kMetaTable);
    is_description_doubtful_ = recorded_.expected(0, kMetaTable).value_or(sum) != sum;
    if (!is_description_doubtful_) TIDEPOOL_TRY(check_format(rows, path_));
    stored_ = parse_stored_schema(std::move(rows));
    if (stored_) catalog_ = *parse_catalog(stored_->catalog);
    return {};
  }

  // False if its text is damaged.
  Result<bool> create(const Declaration& declaration) const {
    const Status made = create_from_untrusted(target_, declaration.sql);
    if (made.code() == Code::io || made.code() == Code::out_of_memory) return made;
    return made.ok();
  }

  Status create_tables() {
    for (const auto& [name, declaration] : declarations_) {
      if (declaration.type != "table" || name == kMetaTable || name == kChecksumsTable ||
          name.starts_with("sqlite_"))
        continue;
      TIDEPOOL_TRY_VALUE(is_made, create(declaration));
      if (!is_made && !catalog_.find_table(name))
        lose(name, "it cannot be made again, so its rows are left in the old file");
    }
    TIDEPOOL_TRY(mend_declarations());
    TIDEPOOL_TRY_VALUE(names, tables_of(target_));
    for (const std::string& name : names) {
      const std::optional<TableIndex> index = catalog_.find_table(name);
      TIDEPOOL_TRY_VALUE(
          table, TableRescue::start(target_, name, catalog_, index ? &catalog_.tables[*index] : nullptr));
      tables_.push_back(std::move(table));
    }
    return {};
  }

  // Where a table and the catalog disagree, the catalog's checksum says which of them is damaged.
  Status mend_declarations() {
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table) {
      const TableShape shape(catalog_, table);
      const RowCodec codec(shape);
      if (check_columns(target_, shape.info.name, codec.declared_columns())) continue;
      if (is_description_doubtful_ && !has_lost_declarations_) {
        stored_.reset();
        break;
      }
      TIDEPOOL_TRY(target_.execute("DROP TABLE IF EXISTS " + codec.table_sql()));
      TIDEPOOL_TRY(target_.execute(codec.create_table_sql()));
    }
    if (!stored_) catalog_ = {};
    return {};
  }

  Status create_objects(std::string_view type) {
    for (const auto& [name, declaration] : declarations_) {
      if (declaration.type != type) continue;
      TIDEPOOL_TRY_VALUE(is_made, create(declaration));
      // The next open makes one of Tidepool's own again.
      if (!is_made && !name.starts_with(kOwnPrefix))
        lose(name, concat("this ", type, " cannot be made again"));
    }
    return {};
  }

  Status copy_highest_ids() {
    TIDEPOOL_TRY_VALUE(columns, columns_of(target_, "sqlite_sequence"));
    if (columns.empty()) return {};
    return read_own_table("sqlite_sequence", [&](std::int64_t, std::span<SqlValue> row) {
      const bool is_highest_id =
          row.size() == 2 && row[1].kind == SqlValue::Kind::integer &&
          (declarations_.contains(std::string(row[0].bytes)) || catalog_.find_table(row[0].bytes));
      return is_highest_id ? raise_highest_id(target_, std::string(row[0].bytes), row[1].number) : Status();
    });
  }

  // A page goes to a table only if its rows could be no other's.
  Status copy_stray_leaves() {
    std::vector<TableRescue*> broken;
    for (const std::unique_ptr<TableRescue>& table : tables_) {
      if (table->has_gaps()) broken.push_back(table.get());
    }
    if (broken.empty()) return {};
    TIDEPOOL_TRY_VALUE(leaves, reader_.stray_leaves());
    for (const std::uint64_t leaf : leaves) {
      std::vector<TableRescue*> owners = broken;
      TIDEPOOL_TRY(reader_.read_leaf(leaf, [&](std::int64_t id, std::span<SqlValue> values) {
        std::erase_if(owners, [&](TableRescue* table) {
          std::vector<SqlValue> copy(values.begin(), values.end());
          return !table->could_have(id, copy);
        });
        return Status();
      }));
      if (owners.size() != 1) continue;
      TIDEPOOL_TRY(reader_.read_leaf(leaf, [&](std::int64_t id, std::span<SqlValue> values) {
        return owners[0]->copy_row(id, values);
      }));
    }
    return {};
  }

  // Returns what is lost of it, and gives its checksum.
  Result<std::string> judge(TableRescue& table, std::vector<std::uint64_t>& sums) {
    if (table.codec() == nullptr) return table.describe_loss();
    const std::size_t position = *catalog_.find_table(table.name()) + 1;
    recorded_.watched.insert(table.name());
    const std::optional<std::uint64_t> expected = recorded_.expected(position, table.name());
    Result<std::uint64_t> sum = sum_rows(target_, *table.codec());
    const bool is_wrong = sum && expected && *expected != *sum;
    if (is_wrong) {
      TIDEPOOL_TRY(table.drop_doubtful_rows());
      sum = sum_rows(target_, *table.codec());
    }
    TIDEPOOL_TRY(sum.status());
    sums[position] = *sum;
    std::string loss = expected && !is_wrong ? "" : table.describe_loss();
    if (is_wrong && loss.empty()) loss = "a row is missing or has a wrong value, and nothing tells which";
    return loss;
  }

  // Part of a world is of no use.
  Status drop_damaged_worlds() {
    const Status checked =
        check_worlds(target_, [&](std::string_view kind, std::string_view name, const Status& /*damage*/) {
          lose(concat(kind, " ", name), "it is not as it was saved, so it is left out");
          return erase_world_rows(target_, kind, name);
        });
    if (checked.code() != Code::corrupt) return checked;
    lose(path_, "its worlds and scenes are lost");
    for (const std::unique_ptr<TableRescue>& table : tables_) {
      if (is_world_table(table->name())) TIDEPOOL_TRY(target_.execute("DROP TABLE " + table->name()));
    }
    std::erase_if(tables_,
                  [](const std::unique_ptr<TableRescue>& table) { return is_world_table(table->name()); });
    return {};
  }

  Status conclude() {
    std::vector<std::uint64_t> sums(catalog_.tables.size() + 1);
    for (const std::unique_ptr<TableRescue>& table : tables_) {
      TIDEPOOL_TRY_VALUE(loss, judge(*table, sums));
      if (!loss.empty()) lose(table->name(), std::move(loss));
      TIDEPOOL_TRY_VALUE(rows, target_.query_integer("SELECT count(*) FROM " + quoted_name(table->name())));
      report_.tables.push_back({table->name(), static_cast<std::uint64_t>(rows)});
    }
    if (!stored_) {
      lose(path_,
           "the description of its schema is lost, so the next open adopts the tables as another program's");
      return {};
    }
    if (is_description_doubtful_)
      lose(path_, "the description of its schema is damaged, and was copied as it is");
    TIDEPOOL_TRY(write_stored_schema(target_, *stored_));
    TIDEPOOL_TRY_VALUE(meta, sum_meta(target_));
    sums[0] = meta;
    return write_checksums(target_, catalog_, recorded_.stamp, sums).status();
  }

  const std::string& path_;
  TreeReader& reader_;
  const Connection& target_;
  RecoveryReport& report_;

  std::map<std::string, Declaration> declarations_;
  bool has_lost_declarations_ = false;
  Checksums recorded_;
  std::optional<StoredSchema> stored_;
  Catalog catalog_;
  bool is_description_doubtful_ = false;
  std::vector<std::unique_ptr<TableRescue>> tables_;
};

}  // namespace
}  // namespace tidepool::detail

namespace tidepool {

Result<RecoveryReport> recover(const std::string& path, const std::string& new_path) {
  using namespace detail;
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(check_exists(path));
  TIDEPOOL_TRY(check_path(new_path));
  if (!file_exists(new_path) && would_disturb(new_path, path))
    return Status(Code::invalid_argument,
                  concat("`", new_path, "` would become part of `", path, "`; give another name"));
  TIDEPOOL_TRY_VALUE(file, claim(real_path(path), OsFile::Access::read, LockKind::shared));
  TIDEPOOL_TRY(file.lock(kSharedBytes, LockKind::shared));
  RecoveryReport report;
  // A file too damaged to tell whether the log is its own has more to gain from it than to lose.
  const Result<Verdict> verdict = size_of_file(path) != 0 ? judge_leftovers(file) : Verdict();
  if (!verdict && verdict.status().code() != Code::corrupt) return verdict.status();
  if (verdict && !verdict->loss) report.losses.push_back({path, verdict->loss.message()});
  const bool plays_log = size_of_file(file.path() + kWalSuffix) != 0 && (!verdict || verdict->plays);
  TIDEPOOL_TRY_VALUE(reader, TreeReader::open(file, plays_log));
  Status orphans;
  TIDEPOOL_TRY(publish_draft(
      new_path, {.source = file.permissions()},
      [&](const Connection& draft) { return Recovery(path, reader, draft, report).run(); }, orphans));
  return report;
}

}  // namespace tidepool
