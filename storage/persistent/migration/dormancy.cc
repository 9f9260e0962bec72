// A dormant table stays where it is. Dormant columns are copied to a table of their own, with their rows'
// ids.
#include "storage/persistent/migration/dormancy.h"

#include <algorithm>

#include "storage/persistent/content_ids.h"
#include "storage/persistent/migration/creation.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// No schema can have a table of this name.
constexpr char kColumnsMark = '+';

std::string name_for_columns(const TableInfo& share) {
  return concat(share.name, kColumnsMark, share.columns.back().name);
}

}  // namespace

Dormancy::Dormancy(const Connection& connection, const WantedSchema& wanted,
                   const std::optional<StoredSchema>& stored, const Catalog& old, MigrationReport& report)
    : connection_(connection), wanted_(wanted), old_(old), report_(report) {
  if (!stored) return;
  absent_ = absent_origins(stored->origins, wanted.catalog);
  dormant_ = stored->dormant;
}

Status Dormancy::plan(std::set<std::string>& foreign) {
  for (DormantTables& tables : std::exchange(dormant_, {})) {
    if (parse_origins(tables.origin)[0].is_in(wanted_.catalog)) {
      TIDEPOOL_TRY(plan_return(tables, foreign));
    } else {
      dormant_.push_back(std::move(tables));
    }
  }
  return {};
}

Status Dormancy::plan_return(const DormantTables& tables, std::set<std::string>& foreign) {
  const auto catalog = std::make_shared<const Catalog>(*parse_catalog(tables.catalog));
  std::vector<Naming> names;
  for (const RowCodec* table : wanted_.tables) names.emplace_back(table->shape().info);
  Moves moves;
  for (TableIndex index = 0; index < catalog->tables.size(); ++index) {
    const TableInfo& table = catalog->tables[index];
    if (foreign.erase(table.name) == 0) continue;
    const TableShape shape(*catalog, index);
    TIDEPOOL_TRY(check_columns(connection_, table.name, RowCodec(shape).declared_columns()));
    Naming owner(table);
    owner.name = owner.name.substr(0, owner.name.find(kColumnsMark));
    const Sources sources = match_by_name({&owner, 1}, names, TableKind::persistent);
    const auto heir = std::ranges::find(sources, 0U);
    if (heir != sources.end() && owner.name == table.name)
      TIDEPOOL_TRY(check_unclaimed(table.name, names[heir - sources.begin()]));
    if (heir == sources.end() || owner.name != table.name)
      spent_.push_back({table.name, heir == sources.end()});
    if (heir != sources.end())
      moves.push_back(std::make_unique<TableMove>(catalog, index, *wanted_.tables[heir - sources.begin()]));
  }
  TIDEPOOL_TRY(follow_keys(tables.keys, moves));
  for (std::unique_ptr<TableMove>& move : moves) {
    const bool is_whole = move->old_name().find(kColumnsMark) == std::string::npos;
    if (is_whole) returned_.insert(&move->target());
    (is_whole ? tables_ : columns_).push_back(std::move(move));
  }
  report_.changes.push_back("bring back the data of " + parse_origins(tables.origin)[0].file);
  return {};
}

Status Dormancy::check_unclaimed(const std::string& dormant, const Naming& heir) const {
  const std::vector<Naming> old_names(old_.tables.begin(), old_.tables.end());
  const std::optional<std::uint32_t> rival = match_by_name(old_names, {&heir, 1}, TableKind::persistent)[0];
  if (!rival) return {};
  return {Code::incompatible,
          concat("`", connection_.name(), "` has both the table ", old_.tables[*rival].name,
                 " and the dormant ", dormant, ", and the schema takes each for ", heir.name,
                 "; remove its `renamed_from`, or drop ", dormant, " with `sqlite3`")};
}

Status Dormancy::follow_keys(const std::string& keys, const Moves& moves) {
  if (wanted_.content == nullptr) return {};
  const std::optional<ContentKeys> before = parse_keys(wanted_.catalog, keys);
  if (!before) return damaged(connection_.name(), "its list of the content's keys is damaged");
  HeldIds held;
  for (const std::unique_ptr<TableMove>& move : moves) TIDEPOOL_TRY(move->add_held_ids(connection_, held));
  TIDEPOOL_TRY_VALUE(patch, wanted_.content->compare(only_held(*before, held)));
  patches_.push_back(std::move(patch));
  for (const std::unique_ptr<TableMove>& move : moves) move->follow(patches_.back());
  return {};
}

bool Dormancy::keeps(const std::string& table) const {
  return std::ranges::any_of(absent_, [&](const Origin& origin) { return origin.has_table(table); });
}

Status Dormancy::put_columns_away() {
  for (const Origin& origin : absent_) {
    Catalog share = share_of(origin, old_, absent_);
    if (share.tables.empty()) continue;
    for (TableIndex index = 0; index < share.tables.size(); ++index) {
      TableInfo& table = share.tables[index];
      if (origin.has_table(table.name)) continue;
      const std::string owner = std::exchange(table.name, name_for_columns(table));
      const TableShape shape(share, index);
      const RowCodec codec(shape);
      TIDEPOOL_TRY(connection_.execute(codec.create_table_sql()));
      TIDEPOOL_TRY(connection_.execute(concat("INSERT INTO ", codec.table_sql(), " SELECT ",
                                              codec.names_sql(codec.all()), " FROM ", quoted_name(owner))));
    }
    TIDEPOOL_TRY_VALUE(keys, read_saved_keys(connection_));
    dormant_.push_back({origin.line(), serialise_catalog(share), std::move(keys)});
    report_.changes.push_back(concat("keep the data of ", origin.file, ", which is absent"));
  }
  return {};
}

Status Dormancy::bring_columns_back(const Moves& moves) {
  for (const std::unique_ptr<TableMove>& move : moves) {
    for (const Origin& origin : absent_) {
      for (const std::string& name : origin.names) {
        if (name.starts_with(move->old_name() + "."))
          forget_dropped_column(report_, move->subject(name.substr(move->old_name().size() + 1)));
      }
    }
  }
  for (const std::unique_ptr<TableMove>& move : columns_)
    TIDEPOOL_TRY(move->copy_columns(connection_, report_));
  return {};
}

Status Dormancy::follow_deletes() const {
  std::vector<std::string> statements;
  for (const RowCodec* table : wanted_.tables) {
    const auto has_column = [&](ColumnIndex column) {
      return std::ranges::any_of(columns_, [&](const std::unique_ptr<TableMove>& move) {
        return &move->target() == table && move->feeds(column);
      });
    };
    for (ColumnIndex column = 0; column < table->shape().cells.size(); ++column) {
      const ColumnInfo& info = table->shape().info.columns[column];
      const auto target = std::ranges::find(wanted_.tables, info.references, [](const RowCodec* other) {
        return std::optional(other->shape().index);
      });
      if (target == wanted_.tables.end() || !(has_returned(*table) || has_column(column))) continue;
      const std::string& cell = table->column_sql(column);
      const std::string strays = concat(" WHERE ", cell, " IS NOT NULL AND ", cell, " NOT IN (SELECT ",
                                        (*target)->id_sql(), " FROM ", (*target)->table_sql(), ")");
      // A row of the base game is not deleted on account of a column that was away.
      if (has_returned(*table) ? info.on_delete == OnDelete::set_null : info.type.nullable) {
        statements.push_back(concat("UPDATE ", table->table_sql(), " SET ", cell, " = NULL", strays));
      } else if (has_returned(*table) && info.on_delete == OnDelete::cascade) {
        statements.push_back(concat("DELETE FROM ", table->table_sql(), strays));
      }
    }
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const std::string& statement : statements) {
      TIDEPOOL_TRY(connection_.execute(statement));
      has_changed |= sqlite3_changes(connection_.handle()) != 0;
    }
  }
  return {};
}

Status Dormancy::put_tables_away(const SqlStep& step, std::vector<std::string>& set_aside) {
  std::vector<TableRename> renames;
  std::erase_if(set_aside, [&](const std::string& table) {
    const bool stays = keeps(table) && !step.has_accepted(table);
    if (stays) renames.push_back({set_aside_name(table), table});
    return stays;
  });
  return rename_tables(connection_, renames);
}

}  // namespace tidepool::detail
