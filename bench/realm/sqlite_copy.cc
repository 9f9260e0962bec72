// Copies each table of the catalog, ephemeral ones too.
#include "bench/realm/sqlite_copy.h"

#include "bench/measure.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace bench {

using tidepool::detail::concat;

SqliteCopy::SqliteCopy(tidepool::Database& source) {
  sqlite3* opened = nullptr;
  sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  execute("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -262144; BEGIN");
  for (const tidepool::TableInfo& table : source.catalog().tables) copy(source, table);
  execute("ANALYZE; COMMIT; BEGIN; SELECT count(*) FROM sqlite_schema");
}

void SqliteCopy::copy(tidepool::Database& source, const tidepool::TableInfo& table) const {
  std::string columns;
  std::string marks;
  for (const tidepool::ColumnInfo& column : table.columns) {
    const char* type = column.type.is_text() ? " TEXT" : column.type.is_float() ? " REAL" : " INTEGER";
    columns += concat(columns.empty() ? "" : ", ", column.name, type,
                      column.name == "id" ? " PRIMARY KEY" : " NOT NULL");
    marks += marks.empty() ? "?" : ", ?";
  }
  execute(concat("CREATE TABLE \"", table.name, "\" (", columns, ")"));
  const Statement insert = prepare(concat("INSERT INTO \"", table.name, "\" VALUES (", marks, ")"));
  require(tidepool::prepare(source, "from " + table.name, {.limits = {0, 0}})
              ->run([&](const tidepool::ResultRow& row) {
                for (std::size_t i = 0; i < table.columns.size(); ++i) {
                  const tidepool::Type& type = table.columns[i].type;
                  const int mark = static_cast<int>(i) + 1;
                  type.is_text() ? sqlite3_bind_text(insert.get(), mark, row.get<std::string>(i)->c_str(), -1,
                                                     SQLITE_TRANSIENT)
                  : type.is_float() ? sqlite3_bind_double(insert.get(), mark, *row.get<double>(i))
                                    : sqlite3_bind_int64(insert.get(), mark, *row.get<std::int64_t>(i));
                }
                Checksum none;
                run(insert.get(), none);
              }));
  for (const tidepool::IndexInfo& index : table.indexes) {
    std::string key;
    for (const tidepool::ColumnIndex column : index.columns)
      key += concat(key.empty() ? "" : ", ", table.columns[column].name);
    execute(concat("CREATE ", index.kind == tidepool::IndexKind::unique ? "UNIQUE " : "", "INDEX \"",
                   table.name, " ", index.name, "\" ON \"", table.name, "\" (", key, ")"));
  }
}

SqliteCopy::Statement SqliteCopy::prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v3(database_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) !=
      SQLITE_OK)
    fail();
  return {statement, sqlite3_finalize};
}

void SqliteCopy::run(sqlite3_stmt* statement, Checksum& rows) const {
  const int columns = sqlite3_column_count(statement);
  while (sqlite3_step(statement) == SQLITE_ROW) {
    for (int i = 0; i < columns; ++i) {
      sqlite3_value* value = sqlite3_column_value(statement, i);
      switch (sqlite3_value_type(value)) {
        case SQLITE_NULL: rows.add_null(); break;
        case SQLITE_INTEGER: rows.add(static_cast<std::int64_t>(sqlite3_value_int64(value))); break;
        case SQLITE_FLOAT: rows.add(sqlite3_value_double(value)); break;
        default:
          rows.add(std::string_view(static_cast<const char*>(sqlite3_value_blob(value)),
                                    static_cast<std::size_t>(sqlite3_value_bytes(value))));
      }
    }
    rows.end_row();
  }
  if (sqlite3_reset(statement) != SQLITE_OK) fail();
}

void SqliteCopy::execute(const std::string& sql) const {
  if (sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void SqliteCopy::fail() const {
  std::fprintf(stderr, "error: SQLite: %s\n", sqlite3_errmsg(database_.get()));
  std::exit(1);
}

}  // namespace bench
