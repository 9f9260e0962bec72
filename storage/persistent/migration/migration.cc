// Compares a file with the schema, and takes its tables and indexes through the changes in order.
#include "storage/persistent/migration/migration.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/base/former_names.h"
#include "src/base/strings.h"
#include "storage/persistent/content_ids.h"
#include "storage/persistent/integrity/checking.h"
#include "storage/persistent/migration/creation.h"
#include "storage/persistent/migration/dormancy.h"
#include "storage/persistent/migration/step.h"
#include "storage/persistent/migration/table_move.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

/// The SQL of each of the store's indexes, by name.
using Indexes = std::map<std::string, std::string>;

Indexes wanted_indexes(const WantedSchema& wanted) {
  Indexes indexes;
  for (const RowCodec* table : wanted.tables) {
    for (const IndexInfo& index : table->shape().info.indexes)
      indexes[table->index_name(index)] = table->create_index_sql(index);
  }
  return indexes;
}

Result<Indexes> present_indexes(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(rows, connection.query("SELECT name, sql FROM sqlite_master WHERE type = 'index'"));
  Indexes indexes;
  for (const std::vector<std::string>& row : rows) {
    if (row[0].starts_with(kOwnPrefix)) indexes[row[0]] = row[1];
  }
  return indexes;
}

Status check_not_newer(const Connection& connection, const StoredSchema& stored, const std::string& catalog,
                       const MigrationOptions& options) {
  if (options.schema_version != 0 && stored.schema_version > options.schema_version) {
    return {Code::incompatible,
            concat("`", connection.name(), "` is from a newer schema: its schema_version is ",
                   stored.schema_version, " and this build's is ", options.schema_version,
                   "; open it with the newer build")};
  }
  if (options.schema_version == 0 && stored.schema_version != 0 && stored.catalog != catalog) {
    return {
        Code::incompatible,
        concat("`", connection.name(), "` has another schema, with schema_version ", stored.schema_version,
               ", and this one has no version to say which is newer; open it with its own schema, or give "
               "`schema_version` (`--schema-version`)")};
  }
  const std::string fingerprint = fingerprint_of(catalog);
  const bool goes_back =
      fingerprint_of(stored.catalog) != fingerprint && stored.history.contains(fingerprint);
  if (!goes_back || options.allow_data_loss || options.schema_version > stored.schema_version) return {};
  return {Code::incompatible,
          concat("`", connection.name(),
                 "` is from a newer schema, to which a rename or a step migrated it from this one; open it "
                 "with the newer build, or to go back, raise schema_version or allow data loss")};
}

// The source that a save keeps is one text, so a tool that opens the save by that knows no origins.
bool has_same_source(const StoredSchema& stored, const Catalog& catalog) {
  return stored.source == catalog.source && (catalog.origins.empty() || stored.origins == catalog.origins);
}

class Migration {
 public:
  Migration(const Connection& connection, const WantedSchema& wanted, std::optional<StoredSchema> stored)
      : connection_(connection),
        wanted_(wanted),
        stored_(std::move(stored)),
        old_(std::make_shared<const Catalog>(stored_ ? *parse_catalog(stored_->catalog) : Catalog())),
        catalog_(serialise_catalog(wanted.catalog, wanted.tables)) {
    const bool returns = stored_ && stored_->peers.contains(fingerprint_of(catalog_));
    narrowing_ = {returns || is_upgrade(), returns ? stored_->filled : Fills()};
  }

  /// Only reads.
  Result<bool> renumbers() {
    TIDEPOOL_TRY(plan());
    TIDEPOOL_TRY(follow_content());
    return patch_.moves_any();
  }

  Result<MigrationReport> run() {
    TIDEPOOL_TRY(renumbers().status());
    patch_.describe(report_);
    if (is_new_file_) return create();
    TIDEPOOL_TRY(drop_own_triggers(connection_));
    TIDEPOOL_TRY(drop_stale_indexes());
    std::ranges::move(dormancy_.take_tables(), std::back_inserter(moves_));
    TIDEPOOL_TRY(dormancy_.put_columns_away());
    HighestIds highest_ids;
    TIDEPOOL_TRY(take_highest_ids(connection_, highest_ids));
    TIDEPOOL_TRY(set_old_tables_aside(highest_ids));
    TIDEPOOL_TRY(build_new_tables(highest_ids));
    TIDEPOOL_TRY(put_back_highest_ids(connection_, highest_ids));
    TIDEPOOL_TRY(dormancy_.bring_columns_back(moves_));
    TIDEPOOL_TRY(dormancy_.follow_deletes());
    TIDEPOOL_TRY(run_step());
    TIDEPOOL_TRY(check_losses());
    TIDEPOOL_TRY(dormancy_.put_tables_away(step_, set_aside_));
    TIDEPOOL_TRY(drop_old_tables());
    TIDEPOOL_TRY(create_indexes());
    for (const std::unique_ptr<TableMove>& move : moves_) {
      if (!dormancy_.has_returned(move->target())) TIDEPOOL_TRY(check_relations(move->target(), move.get()));
    }
    for (const RowCodec* table : added_) TIDEPOOL_TRY(check_relations(*table, nullptr));
    TIDEPOOL_TRY(write_stored_schema(connection_, new_schema()));
    return std::move(report_);
  }

 private:
  std::uint32_t from_version() const { return stored_ ? stored_->schema_version : 0; }
  bool is_upgrade() const { return wanted_.options.schema_version > from_version(); }

  Status plan() {
    TIDEPOOL_TRY_VALUE(foreign, tables_of(connection_));
    is_new_file_ = foreign.empty() && !stored_;
    for (const TableInfo& table : old_->tables) foreign.erase(table.name);
    TIDEPOOL_TRY(dormancy_.plan(foreign));
    for (const Dormancy::Spent& table : dormancy_.spent()) {
      if (table.is_unwanted) TIDEPOOL_TRY(plan_drop(table.name));
      if (!table.is_unwanted) set_aside_.push_back(table.name);
    }
    std::vector<Naming> old_names;
    for (const TableInfo& table : old_->tables) old_names.emplace_back(table);
    std::vector<Naming> names;
    for (const RowCodec* table : wanted_.tables) {
      names.emplace_back(table->shape().info);
      codecs_[table->shape().index] = table;
    }
    const Sources sources = match_by_name(old_names, names, TableKind::persistent);
    std::vector<bool> is_kept(old_->tables.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!sources[i]) {
        if (!dormancy_.has_returned(*wanted_.tables[i]))
          TIDEPOOL_TRY(plan_new_table(*wanted_.tables[i], foreign));
        continue;
      }
      is_kept[*sources[i]] = true;
      moves_.push_back(std::make_unique<TableMove>(old_, *sources[i], *wanted_.tables[i]));
    }
    for (TableIndex table = 0; table < old_->tables.size(); ++table) {
      if (!is_kept[table]) TIDEPOOL_TRY(plan_drop(old_->tables[table].name));
    }
    if (!stored_ && !is_new_file_ && moves_.empty()) {
      return {Code::incompatible,
              concat("`", connection_.name(), "` is another program's database: it has tables such as ",
                     *foreign.begin(), ", and none of this schema's; check the path")};
    }
    TIDEPOOL_TRY_VALUE(encoding, connection_.query("PRAGMA encoding"));
    if (encoding[0][0] == "UTF-8") return {};
    return {Code::incompatible, concat("`", connection_.name(), "` keeps its text as ", encoding[0][0],
                                       "; dump it into a UTF-8 database with `sqlite3` first")};
  }

  Status follow_content() {
    if (wanted_.content == nullptr) return {};
    TIDEPOOL_TRY_VALUE(stale, wanted_.content->stale_keys(connection_));
    HeldIds held;
    for (const std::unique_ptr<TableMove>& move : moves_) TIDEPOOL_TRY(move->add_held_ids(connection_, held));
    TIDEPOOL_TRY_VALUE(patch,
                       wanted_.content->compare(only_held(stale ? *stale : wanted_.content->known(), held)));
    patch_ = std::move(patch);
    for (const std::unique_ptr<TableMove>& move : moves_) move->follow(patch_);
    return {};
  }

  Result<MigrationReport> create() const {
    std::vector<std::string> statements;
    for (const RowCodec* table : added_) statements.push_back(table->create_table_sql());
    for (auto& [name, sql] : wanted_indexes(wanted_)) statements.push_back(std::move(sql));
    TIDEPOOL_TRY(create_all(connection_, statements));
    TIDEPOOL_TRY(write_stored_schema(connection_, new_schema()));
    return MigrationReport();
  }

  Status plan_new_table(const RowCodec& table, std::set<std::string>& foreign) {
    const TableInfo& info = table.shape().info;
    FormerNames names = former_names(info);
    names.push_back(info.name);
    std::ranges::reverse(names);
    for (const std::string& name : names) {
      const auto found =
          std::ranges::find_if(foreign, [&](const std::string& other) { return same_name(other, name); });
      if (found == foreign.end() || (stored_ && name != info.name)) continue;
      TIDEPOOL_TRY_VALUE(move, TableMove::adopt(connection_, *found, table));
      moves_.push_back(std::move(move));
      foreign.erase(found);
      return {};
    }
    if (wanted_.is_read_only && info.backing == Backing::content) {
      return {Code::incompatible,
              concat("`", connection_.name(), "` has no content table ", info.name,
                     "; check the path, or fill it with `tidepool run --content FILE --load ", info.name,
                     "=FILE.csv`")};
    }
    added_.push_back(&table);
    report_.changes.push_back("add table " + info.name);
    return {};
  }

  Status plan_drop(const std::string& table) {
    TIDEPOOL_TRY_VALUE(rows, connection_.query_integer("SELECT count(*) FROM " + quoted_name(table)));
    set_aside_.push_back(table);
    if (dormancy_.keeps(table)) return {};
    report_.changes.push_back("drop table " + table);
    if (rows != 0) {
      report_.losses.push_back(dropped_table(table, rows, "row"));
    } else if (!narrowing_.is_meant) {
      report_.losses.push_back(possible_downgrade(table, "the schema saves no such table"));
    }
    return {};
  }

  Status drop_stale_indexes() {
    TIDEPOOL_TRY_VALUE(present, present_indexes(connection_));
    const Indexes wanted = wanted_indexes(wanted_);
    std::vector<std::string> stale;
    for (const auto& [name, sql] : present) {
      if (const auto found = wanted.find(name); found != wanted.end() && found->second == sql) {
        kept_indexes_.insert(name);
        continue;
      }
      stale.push_back(name);
      report_.changes.push_back("drop index " + name.substr(kOwnPrefix.size()));
    }
    return drop_all(connection_, Dropped::indexes, stale);
  }

  // Other programs' views and foreign keys keep the name, and so reach the new table.
  Status set_old_tables_aside(HighestIds& highest_ids) {
    std::set<std::string> rebuilt;
    for (const std::unique_ptr<TableMove>& move : moves_) {
      if (!move->rebuilds()) continue;
      set_aside_.push_back(move->old_name());
      rebuilt.insert(fold_case(move->old_name()));
    }
    TIDEPOOL_TRY_VALUE(rows, connection_.query("SELECT name, sql, type, tbl_name FROM sqlite_master WHERE "
                                               "type IN ('index', 'trigger') AND sql IS NOT NULL"));
    std::ranges::copy_if(rows, std::back_inserter(foreign_objects_),
                         [&](const std::vector<std::string>& row) {
                           return !row[0].starts_with(kOwnPrefix) && rebuilt.contains(fold_case(row[3]));
                         });
    std::map<std::string, TableIndex> described;
    for (TableIndex table = 0; table < old_->tables.size(); ++table)
      described[old_->tables[table].name] = table;
    std::vector<TableRename> renames;
    for (const std::string& table : set_aside_) {
      renames.push_back({table, set_aside_name(table)});
      if (const auto found = described.find(table); found != described.end())
        renames.back().usual_sql = RowCodec(TableShape(*old_, found->second)).create_table_sql();
      if (const auto entry = highest_ids.extract(table)) highest_ids[set_aside_name(table)] = entry.mapped();
    }
    return rename_tables(connection_, renames);
  }

  Status build_new_tables(HighestIds& highest_ids) {
    std::vector<std::string> statements;
    for (const RowCodec* table : added_) statements.push_back(table->create_table_sql());
    for (const std::unique_ptr<TableMove>& move : moves_) {
      if (move->rebuilds()) statements.push_back(move->target().create_table_sql());
    }
    TIDEPOOL_TRY(create_all(connection_, statements));
    for (const std::unique_ptr<TableMove>& move : moves_) {
      if (!move->rebuilds()) continue;
      highest_ids[move->target().shape().info.name] = highest_ids[set_aside_name(move->old_name())];
      TIDEPOOL_TRY(move->copy_rows(connection_, narrowing_, report_));
      TIDEPOOL_TRY(take_highest_ids(connection_, highest_ids));
    }
    return {};
  }

  Status run_step() {
    const bool is_same = stored_ && stored_->catalog == catalog_ && !is_upgrade() && report_.losses.empty();
    return is_same ? Status() : step_.run(wanted_.options.step);
  }

  Status check_losses() const {
    const std::string list = step_.list_open_losses();
    if (list.empty() || wanted_.options.allow_data_loss) return {};
    return {
        Code::incompatible,
        concat("`", connection_.name(), "` does not fit the ",
               stored_ && stored_->catalog == catalog_ ? "content" : "schema",
               ", and migrating it would lose data:", list,
               "\nThe file is unchanged. If it is from a newer build, open it with that. Otherwise supply a "
               "migration step, or allow data loss (`tidepool migrate --allow-data-loss`)")};
  }

  Status drop_old_tables() {
    HighestIds highest_ids;
    TIDEPOOL_TRY(take_highest_ids(connection_, highest_ids));
    std::vector<std::string> names;
    for (const std::string& table : set_aside_) highest_ids.erase(names.emplace_back(set_aside_name(table)));
    TIDEPOOL_TRY(drop_all(connection_, Dropped::tables, names));
    TIDEPOOL_TRY(put_back_highest_ids(connection_, highest_ids));
    for (const std::vector<std::string>& object : foreign_objects_) {
      Status made = create_from_untrusted(connection_, object[1]);
      if (made.code() == Code::incompatible) {
        report_.changes.push_back(concat("drop ", object[2], " ", object[0]));
      } else if (!made) {
        return made;
      }
    }
    return {};
  }

  Status create_indexes() {
    TIDEPOOL_TRY_VALUE(present, present_indexes(connection_));
    std::vector<std::string> titles;
    std::vector<std::string> statements;
    for (const auto& [name, sql] : wanted_indexes(wanted_)) {
      if (present.contains(name)) continue;
      titles.push_back(name.substr(kOwnPrefix.size()));
      statements.push_back(sql);
      if (!kept_indexes_.contains(name)) report_.changes.push_back("add index " + titles.back());
    }
    return create_all(connection_, statements, [&](std::size_t position, Status failure) {
      if (failure.code() != Code::constraint) return failure;
      const char* const cause = patch_.moves_any() && !report_.losses.empty()
                                    ? ", perhaps where keys that are gone left the same blank"
                                    : "";
      return needs_step(concat("rows repeat a key of the unique index ", titles[position], cause));
    });
  }

  bool keeps_relation(const TableMove& move, ColumnIndex column) const {
    const std::string subject = move.subject(move.target().shape().info.columns[column].name);
    return !step_.has_changed_rows() && move.had_relation(column) &&
           std::ranges::none_of(report_.losses, [&](const auto& loss) { return loss.subject == subject; });
  }

  // `move` is null for a new table.
  Status check_relations(const RowCodec& table, const TableMove* move) const {
    for (ColumnIndex column = 0; column < table.shape().cells.size(); ++column) {
      const ColumnInfo& info = table.shape().info.columns[column];
      const auto found = info.references ? codecs_.find(*info.references) : codecs_.end();
      if (found == codecs_.end() || (move != nullptr && keeps_relation(*move, column))) continue;
      const RowCodec& target = *found->second;
      TIDEPOOL_TRY_VALUE(
          strays, connection_.query(concat("SELECT ", table.id_sql(), " FROM ", table.table_sql(), " WHERE ",
                                           table.column_sql(column), " IS NOT NULL AND ",
                                           table.column_sql(column), " NOT IN (SELECT ", target.id_sql(),
                                           " FROM ", target.table_sql(), ") LIMIT 1")));
      if (strays.empty()) continue;
      return needs_step(concat(table.shape().info.name, ".", info.name, " of row ", strays[0][0],
                               " refers to no ", target.shape().info.name));
    }
    return {};
  }

  Status needs_step(const std::string& problem) const {
    return {Code::incompatible, concat("`", connection_.name(), "` cannot be migrated, and is unchanged: ",
                                       problem, "; mend such rows in a migration step")};
  }

  StoredSchema new_schema() const {
    StoredSchema schema{std::max(wanted_.options.schema_version, from_version()), catalog_,
                        wanted_.catalog.source};
    schema.origins = wanted_.catalog.origins;
    if (!stored_) return schema;
    schema.dormant = dormancy_.dormant();
    schema.history = stored_->history;
    schema.peers = stored_->peers;
    schema.peers.insert(fingerprint_of(stored_->catalog));
    // Going back would match columns by name, and coming forward again would run the step twice.
    if (step_.has_changed_rows() || std::ranges::any_of(moves_, &TableMove::renames)) {
      schema.history.merge(std::exchange(schema.peers, {}));
    }
    schema.history.erase(fingerprint_of(catalog_));
    schema.peers.erase(fingerprint_of(catalog_));
    for (const std::unique_ptr<TableMove>& move : moves_) move->note_fills(stored_->filled, schema.filled);
    return schema;
  }

  const Connection& connection_;
  const WantedSchema& wanted_;
  const std::optional<StoredSchema> stored_;
  const std::shared_ptr<const Catalog> old_;
  const std::string catalog_;
  Narrowing narrowing_;
  bool is_new_file_ = false;

  /// Each wanted table, by its position in the catalog.
  std::map<TableIndex, const RowCodec*> codecs_;
  std::vector<const RowCodec*> added_;
  std::vector<std::unique_ptr<TableMove>> moves_;
  std::vector<std::string> set_aside_;
  std::set<std::string> kept_indexes_;
  /// The name, SQL and type of each index and trigger that another program put on a table that is rebuilt.
  Connection::TextRows foreign_objects_;

  ContentPatch patch_;
  MigrationReport report_;
  Dormancy dormancy_{connection_, wanted_, stored_, *old_, report_};
  SqlStep step_{from_version(), report_, patch_, [this](const std::string& /*sql*/) { return &connection_; }};
};

}  // namespace

Result<Fit> measure_fit(const Connection& connection, const WantedSchema& wanted) {
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  if (!stored) return Fit::different;
  const std::string catalog = serialise_catalog(wanted.catalog, wanted.tables);
  TIDEPOOL_TRY(check_not_newer(connection, *stored, catalog, wanted.options));
  std::string owners = stored->origins;
  for (const DormantTables& tables : stored->dormant) owners += tables.origin;
  TIDEPOOL_TRY(
      check_mod_owners(owners, wanted.catalog, Stored::saved_tables, concat('`', connection.name(), '`')));
  const Catalog old = *parse_catalog(stored->catalog);
  TIDEPOOL_TRY(check_declarations(connection, old));
  TIDEPOOL_TRY_VALUE(indexes, present_indexes(connection));
  if (stored->catalog != catalog || indexes != wanted_indexes(wanted) ||
      wanted.options.schema_version > stored->schema_version) {
    return Fit::different;
  }
  if (wanted.content != nullptr) {
    TIDEPOOL_TRY_VALUE(stale, wanted.content->stale_keys(connection));
    if (stale) {
      TIDEPOOL_TRY_VALUE(renumbers, Migration(connection, wanted, stored).renumbers());
      return renumbers ? Fit::different : Fit::same_tables;
    }
  }
  TIDEPOOL_TRY_VALUE(checksums, Checksums::read(connection));
  const bool is_current = has_same_source(*stored, wanted.catalog) && checksums.covers(summed_tables(old));
  return is_current ? Fit::exact : Fit::same_tables;
}

Result<MigrationReport> migrate(const Connection& connection, const WantedSchema& wanted) {
  // Another program may have changed the file before this connection got the write lock.
  TIDEPOOL_TRY_VALUE(fit, measure_fit(connection, wanted));
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  TIDEPOOL_TRY_VALUE(recorded, Checksums::read(connection));
  Catalog catalog = stored ? *parse_catalog(stored->catalog) : Catalog();
  MigrationReport report;
  if (fit == Fit::different) {
    if (stored) TIDEPOOL_TRY(current_sums(connection, catalog, recorded, Reread::all_tables).status());
    TIDEPOOL_TRY_VALUE(changes, Migration(connection, wanted, stored).run());
    report = std::move(changes);
    catalog = *parse_catalog(serialise_catalog(wanted.catalog, wanted.tables));
    recorded.sums.clear();
    // A step may have done anything.
    TIDEPOOL_TRY(check_declarations(connection, catalog));
  } else {
    if (!has_same_source(*stored, wanted.catalog)) stored->origins = wanted.catalog.origins;
    stored->source = wanted.catalog.source;
    TIDEPOOL_TRY(write_stored_schema(connection, *stored));
  }
  if (wanted.content != nullptr) TIDEPOOL_TRY(wanted.content->record(connection));
  if (stored && stored->format < kFileFormat) report.earlier_format = stored->format;
  TIDEPOOL_TRY_VALUE(sums, current_sums(connection, catalog, recorded, Reread::edited_tables));
  TIDEPOOL_TRY(write_checksums(connection, catalog, recorded.stamp, sums).status());
  return report;
}

}  // namespace tidepool::detail
