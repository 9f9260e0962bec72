// For each CREATE or DROP, SQLite scans all of `sqlite_master`. So that the table stays short, the
// rows of each batch wait in memory until the last is done. SQLite meanwhile goes by what it has parsed.
#include "storage/persistent/migration/creation.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "src/base/strings.h"
#include "storage/persistent/file/declarations.h"
#include "storage/persistent/row_codec.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kCreatesInBatch = 128;
// Up to this many are dropped or renamed in the ordinary way.
constexpr std::size_t kFewTables = 4;

// Puts the batch's rows at the end of `waiting`, and takes them out of the file.
Status hold_back(const Connection& connection, Connection::TextRows& waiting) {
  TIDEPOOL_TRY_VALUE(
      rows, connection.query("SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master ORDER BY rowid"));
  std::ranges::move(rows, std::back_inserter(waiting));
  return connection.execute("DELETE FROM sqlite_master");
}

Status put_back(const Connection& connection, const Connection::TextRows& waiting) {
  TIDEPOOL_TRY_VALUE(
      insert,
      connection.prepare("INSERT INTO sqlite_master VALUES (?, ?, ?, CAST(? AS INTEGER), nullif(?, ''))"));
  for (const std::vector<std::string>& row : waiting) {
    const auto cell = [&](std::size_t column) { return SqlValue::text(row[column]); };
    TIDEPOOL_TRY(run_with(connection, insert, std::array{cell(0), cell(1), cell(2), cell(3), cell(4)}));
  }
  return {};
}

Status reread_schema(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(version, connection.query_integer("PRAGMA schema_version"));
  return connection.execute(
      concat("PRAGMA schema_version = ", version + 1, "; PRAGMA writable_schema = RESET"));
}

// `sql` names the table once, at its first mention of `before` and the name.
std::string with_table_name(std::string sql, std::string_view before, const TableRename& rename) {
  const std::string mention = concat(before, quoted_name(rename.from));
  return sql.replace(sql.find(mention), mention.size(), concat(before, quoted_name(rename.to)));
}

// Renames in the rows of `sqlite_master` each table that is in Tidepool's own words, with all its indexes.
// Returns the other renames.
std::vector<TableRename> rename_in_rows(Connection::TextRows& rows, std::span<const TableRename> renames) {
  std::set<std::string> names;
  std::map<std::string, std::vector<std::vector<std::string>*>> rows_of_table;
  for (std::vector<std::string>& row : rows) {
    names.insert(fold_case(row[1]));
    rows_of_table[fold_case(row[2])].push_back(&row);
  }
  std::vector<TableRename> others;
  for (const TableRename& rename : renames) {
    const auto is_usual = [&](const std::vector<std::string>* row) {
      if ((*row)[0] == "table") return !rename.usual_sql.empty() && (*row)[4] == rename.usual_sql;
      return (*row)[0] == "index" && (*row)[1].starts_with(kOwnPrefix) &&
             (*row)[4].find(concat(quoted_name((*row)[1]), " ON ", quoted_name(rename.from))) !=
                 std::string::npos;
    };
    const auto& own = rows_of_table[fold_case(rename.from)];
    if (own.empty() || names.contains(fold_case(rename.to)) || !std::ranges::all_of(own, is_usual)) {
      others.push_back(rename);
      continue;
    }
    for (std::vector<std::string>* row : own) {
      const bool is_table = (*row)[0] == "table";
      (*row)[4] =
          with_table_name((*row)[4], is_table ? "CREATE TABLE " : quoted_name((*row)[1]) + " ON ", rename);
      (*row)[2] = rename.to;
      if (is_table) (*row)[1] = rename.to;
    }
  }
  return others;
}

template <class Edit>
Status with_writable_schema(const Connection& connection, Edit edit) {
  connection.set(SQLITE_DBCONFIG_DEFENSIVE, false);
  connection.set(SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
  Status status = edit();
  connection.set(SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
  connection.set(SQLITE_DBCONFIG_DEFENSIVE, true);
  return status;
}

// A CREATE statement itself writes `sqlite_master`, and may read columns and name functions.
int allow_only_creation(void* /*context*/, int action, const char* /*name*/, const char* /*detail*/,
                        const char* database, const char* /*trigger*/) {
  constexpr std::array kAllowed = {SQLITE_CREATE_TABLE, SQLITE_CREATE_INDEX, SQLITE_CREATE_TRIGGER,
                                   SQLITE_CREATE_VIEW,  SQLITE_INSERT,       SQLITE_UPDATE,
                                   SQLITE_READ,         SQLITE_REINDEX,      SQLITE_FUNCTION};
  const bool is_allowed = std::ranges::find(kAllowed, action) != kAllowed.end() &&
                          (database == nullptr || std::string_view(database) == "main");
  return is_allowed ? SQLITE_OK : SQLITE_DENY;
}

}  // namespace

Status create_all(const Connection& connection, std::span<const std::string> statements,
                  const Reword& reword) {
  const auto create = [&](std::size_t position) {
    Status made = connection.execute(statements[position]);
    return made.ok() || !reword ? made : reword(position, made);
  };
  if (statements.size() <= 2 * kCreatesInBatch) {
    for (std::size_t i = 0; i < statements.size(); ++i) TIDEPOOL_TRY(create(i));
    return {};
  }
  return with_writable_schema(connection, [&]() -> Status {
    Connection::TextRows waiting;
    TIDEPOOL_TRY(hold_back(connection, waiting));
    for (std::size_t i = 0; i < statements.size(); ++i) {
      TIDEPOOL_TRY(create(i));
      if ((i + 1) % kCreatesInBatch == 0 || i + 1 == statements.size())
        TIDEPOOL_TRY(hold_back(connection, waiting));
    }
    return put_back(connection, waiting);
  });
}

Status drop_all(const Connection& connection, Dropped kind, std::span<const std::string> names) {
  const auto drop_each = [&]() -> Status {
    for (const std::string& name : names) {
      TIDEPOOL_TRY(connection.execute(
          concat(kind == Dropped::tables ? "DROP TABLE" : "DROP INDEX", " IF EXISTS ", quoted_name(name))));
    }
    return {};
  };
  // With auto_vacuum a drop moves another table's first page, and must find that table's row to say so.
  TIDEPOOL_TRY_VALUE(moves_pages, connection.query_integer("PRAGMA auto_vacuum"));
  if (names.size() <= kFewTables || moves_pages != 0) return drop_each();
  return with_writable_schema(connection, [&]() -> Status {
    Connection::TextRows waiting;
    TIDEPOOL_TRY(hold_back(connection, waiting));
    TIDEPOOL_TRY(drop_each());
    std::set<std::string> dropped;
    for (const std::string& name : names) dropped.insert(fold_case(name));
    std::erase_if(waiting, [&](const std::vector<std::string>& row) {
      return kind == Dropped::tables ? dropped.contains(fold_case(row[2]))
                                     : row[0] == "index" && dropped.contains(fold_case(row[1]));
    });
    return put_back(connection, waiting);
  });
}

// ALTER TABLE parses the whole schema again, twice, so it is left for the tables that another program
// changed.
Status rename_tables(const Connection& connection, std::span<const TableRename> renames) {
  std::vector<TableRename> others(renames.begin(), renames.end());
  const auto rename_usual = [&]() -> Status {
    Connection::TextRows rows;
    TIDEPOOL_TRY(hold_back(connection, rows));
    others = rename_in_rows(rows, renames);
    TIDEPOOL_TRY(put_back(connection, rows));
    return reread_schema(connection);
  };
  if (renames.size() > kFewTables) TIDEPOOL_TRY(with_writable_schema(connection, rename_usual));
  TIDEPOOL_TRY(connection.execute("PRAGMA legacy_alter_table = ON"));
  for (const TableRename& rename : others) {
    TIDEPOOL_TRY(connection.execute(
        concat("ALTER TABLE ", quoted_name(rename.from), " RENAME TO ", quoted_name(rename.to))));
  }
  return {};
}

Status take_highest_ids(const Connection& connection, HighestIds& ids) {
  TIDEPOOL_TRY_VALUE(columns, columns_of(connection, "sqlite_sequence"));
  if (columns.empty()) return {};
  const auto take = [&](std::span<const SqlValue> row) {
    std::int64_t& highest = ids[std::string(row[0].bytes)];
    highest = std::max(highest, row[1].number);
    return Status();
  };
  TIDEPOOL_TRY(
      each_sql_row(connection, "SELECT CAST(name AS TEXT), CAST(seq AS INTEGER) FROM sqlite_sequence", take));
  return connection.execute("DELETE FROM sqlite_sequence");
}

Status put_back_highest_ids(const Connection& connection, const HighestIds& ids) {
  if (ids.empty()) return {};
  TIDEPOOL_TRY_VALUE(insert, connection.prepare("INSERT INTO sqlite_sequence VALUES (?, ?)"));
  for (const auto& [table, id] : ids)
    TIDEPOOL_TRY(run_with(connection, insert, std::array{SqlValue::text(table), SqlValue::integer(id)}));
  return {};
}

// For each CREATE TRIGGER, SQLite goes through all tables. A trigger is only its row, so that is written
// here.
Status create_triggers(const Connection& connection, std::span<const Trigger> triggers) {
  if (triggers.size() <= 2 * kCreatesInBatch) {
    for (const Trigger& trigger : triggers) TIDEPOOL_TRY(connection.execute(trigger.sql));
    return {};
  }
  Connection::TextRows rows;
  for (const Trigger& trigger : triggers)
    rows.push_back({"trigger", trigger.name, trigger.table, "0", trigger.sql});
  return with_writable_schema(connection, [&]() -> Status {
    TIDEPOOL_TRY(put_back(connection, rows));
    return reread_schema(connection);
  });
}

// A trigger has no pages, so it is gone once its row is, and the schema is read again.
Status drop_triggers(const Connection& connection, std::string_view prefix) {
  return with_writable_schema(connection, [&]() -> Status {
    TIDEPOOL_TRY(connection
                     .query("DELETE FROM sqlite_master WHERE type = 'trigger' AND instr(name, ?) = 1",
                            {SqlValue::text(prefix)})
                     .status());
    return sqlite3_changes(connection.handle()) != 0 ? reread_schema(connection) : Status();
  });
}

Status create_from_untrusted(const Connection& connection, const std::string& sql) {
  constexpr std::string_view kVerb = "CREATE ";
  if (sqlite3_strnicmp(sql.c_str(), kVerb.data(), kVerb.size()) != 0) return connection.failure(SQLITE_AUTH);
  sqlite3_set_authorizer(connection.handle(), allow_only_creation, nullptr);
  // This runs the first statement alone.
  Status status = connection.query(sql).status();
  sqlite3_set_authorizer(connection.handle(), nullptr, nullptr);
  return status;
}

}  // namespace tidepool::detail
