// Through DuckDB's C API. Each table has its primary key, and is analysed.
#include "bench/reports/duckdb_copy.h"

#if __has_include(<duckdb.h>)
#include <duckdb.h>

#include <memory>

#include "bench/measure.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

namespace bench {
namespace {

using tidepool::detail::concat;

void check(duckdb_state state, const char* error) {
  if (state != DuckDBSuccess) require({tidepool::Code::corrupt, concat("DuckDB: ", error)});
}

void add_value(duckdb_type type, duckdb_vector vector, idx_t row, Checksum& rows) {
  void* values = duckdb_vector_get_data(vector);
  if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row)) return rows.add_null();
  switch (type) {
    case DUCKDB_TYPE_INTEGER: return rows.add(static_cast<std::int32_t*>(values)[row]);
    case DUCKDB_TYPE_BIGINT: return rows.add(static_cast<std::int64_t*>(values)[row]);
    case DUCKDB_TYPE_HUGEINT:
      return rows.add(static_cast<std::int64_t>(static_cast<duckdb_hugeint*>(values)[row].lower));
    case DUCKDB_TYPE_DOUBLE: return rows.add(static_cast<double*>(values)[row]);
    case DUCKDB_TYPE_VARCHAR: {
      duckdb_string_t& text = static_cast<duckdb_string_t*>(values)[row];
      const char* bytes =
          duckdb_string_is_inlined(text) ? text.value.inlined.inlined : text.value.pointer.ptr;
      return rows.add(std::string_view(bytes, text.value.inlined.length));
    }
    default: check(DuckDBError, "a column has a type that is not read");
  }
}

class Connection {
 public:
  Connection() {
    check(duckdb_open(nullptr, &database_), "cannot open");
    check(duckdb_connect(database_, &connection_), "cannot connect");
    execute("SET threads = 1; SET integer_division = true");
  }
  Connection(const Connection&) = delete;
  ~Connection() {
    for (duckdb_prepared_statement& statement : statements_) duckdb_destroy_prepare(&statement);
    duckdb_disconnect(&connection_);
    duckdb_close(&database_);
  }

  void execute(const std::string& sql) {
    duckdb_result result;
    const duckdb_state state = duckdb_query(connection_, sql.c_str(), &result);
    check(state, duckdb_result_error(&result));
    duckdb_destroy_result(&result);
  }

  void copy(tidepool::Database& source, const tidepool::TableInfo& table) {
    std::string columns;
    for (const tidepool::ColumnInfo& column : table.columns) {
      const char* type = column.type.is_text()                           ? " VARCHAR"
                         : column.type.kind == tidepool::TypeKind::int64 ? " BIGINT"
                                                                         : " INTEGER";
      columns += concat(columns.empty() ? "" : ", ", column.name, type,
                        column.name == "id" ? " PRIMARY KEY" : " NOT NULL");
    }
    execute(concat("CREATE TABLE \"", table.name, "\" (", columns, ")"));
    duckdb_appender appender = nullptr;
    check(duckdb_appender_create(connection_, nullptr, table.name.c_str(), &appender), "cannot append");
    const auto append = [&](const tidepool::ResultRow& row) {
      for (std::size_t i = 0; i < table.columns.size(); ++i) {
        table.columns[i].type.is_text() ? duckdb_append_varchar(appender, row.get<std::string>(i)->c_str())
                                        : duckdb_append_int64(appender, *row.get<std::int64_t>(i));
      }
      duckdb_appender_end_row(appender);
    };
    require(tidepool::prepare(source, "from " + table.name, {.limits = {0, 0}})->run(append));
    check(duckdb_appender_destroy(&appender), "cannot finish appending");
  }

  duckdb_prepared_statement prepare(const std::string& sql) {
    const duckdb_state state = duckdb_prepare(connection_, sql.c_str(), &statements_.emplace_back());
    check(state, duckdb_prepare_error(statements_.back()));
    return statements_.back();
  }

 private:
  duckdb_database database_ = nullptr;
  duckdb_connection connection_ = nullptr;
  std::vector<duckdb_prepared_statement> statements_;
};

void run(duckdb_prepared_statement statement, Checksum& rows) {
  duckdb_result result;
  const duckdb_state state = duckdb_execute_prepared(statement, &result);
  check(state, duckdb_result_error(&result));
  for (idx_t next = 0; duckdb_data_chunk chunk = duckdb_result_get_chunk(result, next); ++next) {
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(chunk); ++row) {
      for (idx_t i = 0; i < duckdb_column_count(&result); ++i)
        add_value(duckdb_column_type(&result, i), duckdb_data_chunk_get_vector(chunk, i), row, rows);
      rows.end_row();
    }
    duckdb_destroy_data_chunk(&chunk);
  }
  duckdb_destroy_result(&result);
}

}  // namespace

Preparer copy_to_duckdb(tidepool::Database& source) {
  const auto connection = std::make_shared<Connection>();
  for (const tidepool::TableInfo& table : source.catalog().tables) connection->copy(source, table);
  connection->execute("ANALYZE");
  std::printf("DuckDB %s\n", duckdb_library_version());
  return [connection](const std::string& sql) -> PreparedQuery {
    return [connection, statement = connection->prepare(sql)](Checksum& rows) { run(statement, rows); };
  };
}

}  // namespace bench
#else
bench::Preparer bench::copy_to_duckdb(tidepool::Database& /*source*/) { return {}; }
#endif
