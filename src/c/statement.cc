// The C API's prepared statements, and the rows that each keeps from its last run.
#include <map>

#include "src/c/session.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"

struct TidepoolStatement {
  std::shared_ptr<tidepool::c::LastFailure> failure;
  tidepool::PreparedStatement prepared;
  std::vector<std::string> types = {};
  tidepool::ResultRows rows = {};
  /// The cells that have been asked for as text, by row and column.
  std::map<std::pair<std::size_t, std::size_t>, std::string> texts = {};
};

namespace tidepool::c {
namespace {

Status prepare_into(Database& database, const char* text, const TidepoolPrepareOptions* given,
                    const std::shared_ptr<LastFailure>& failure, TidepoolStatement** statement) {
  if (text == nullptr || statement == nullptr) return null_argument(text == nullptr ? "text" : "statement");
  TIDEPOOL_TRY_VALUE(chosen, read_options(given));
  PrepareOptions options{text_or_empty(chosen.parameters), chosen.allow_writes};
  if (chosen.work_limit != 0) options.limits.work = chosen.work_limit;
  if (chosen.memory_limit != 0) options.limits.memory = chosen.memory_limit;
  TIDEPOOL_TRY_VALUE(prepared, prepare(database, text, options));
  *statement = new TidepoolStatement{failure, std::move(prepared)};
  for (const ValueInfo& column : (*statement)->prepared.columns())
    (*statement)->types.push_back(database.catalog().spell(column.type));
  return {};
}

template <class Value>
TidepoolCode bind_value(TidepoolStatement* statement, const char* name, const Value& value) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  return statement->failure->note(name != nullptr ? statement->prepared.bind(name, value)
                                                  : null_argument("name"));
}

// `View` is a pointer and a size.
template <class View>
TidepoolCode bind_bytes(TidepoolStatement* statement, const char* name, const void* bytes, std::size_t size) {
  if (statement != nullptr && bytes == nullptr && size != 0)
    return statement->failure->note(null_argument("a value with a size"));
  return bind_value(statement, name, View(static_cast<const typename View::value_type*>(bytes), size));
}

bool has_cell(const TidepoolStatement& statement, std::size_t row, std::size_t column) {
  return row < statement.rows.size() && column < statement.types.size();
}

Status check_cell(const TidepoolStatement& statement, std::size_t row, std::size_t column) {
  if (!has_cell(statement, row, column)) {
    return {Code::not_found,
            detail::concat("there is no row ", row, ", column ", column, ": the last run gave ",
                           statement.rows.size(), " rows of ", statement.types.size(), " columns")};
  }
  if (!*statement.rows[row].is_null(column)) return {};
  return {Code::invalid_argument, detail::concat("`", statement.prepared.columns()[column].name,
                                                 "` is null in row ", row, "; ask tidepool_is_null() first")};
}

// Runs `read(row)`, which gives a Status, for a cell that holds a value.
template <class Read>
TidepoolCode read_cell(TidepoolStatement* statement, std::size_t row, std::size_t column, bool has_place,
                       Read read) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  Status status = has_place ? check_cell(*statement, row, column) : null_argument("the place for the value");
  return statement->failure->note(status.ok() ? read(statement->rows[row]) : std::move(status));
}

template <class Value>
Status read_as(const ResultRow& row, std::size_t column, Value& into) {
  TIDEPOOL_TRY_VALUE(value, row.get<Value>(column));
  into = value;
  return {};
}

Status read_integer(const ResultRow& row, std::size_t column, std::int64_t& into) {
  switch (row.columns()[column].type.kind) {
    case TypeKind::boolean: into = *row.get<bool>(column) ? 1 : 0; return {};
    case TypeKind::datetime: into = row.get<DateTime>(column)->microseconds; return {};
    case TypeKind::timespan: into = row.get<TimeSpan>(column)->microseconds; return {};
    default: return read_as(row, column, into);
  }
}

}  // namespace
}  // namespace tidepool::c

using tidepool::ResultRow;
using tidepool::Status;
using tidepool::c::bind_bytes;
using tidepool::c::bind_value;
using tidepool::c::read_as;
using tidepool::c::read_cell;

TidepoolCode tidepool_prepare(TidepoolDatabase* database, const char* text,
                              const TidepoolPrepareOptions* options, TidepoolStatement** statement) {
  if (statement != nullptr) *statement = nullptr;
  return tidepool::c::with_session(database, [&](tidepool::c::Session& session) {
    return tidepool::c::prepare_into(session.database, text, options, database->failure, statement);
  });
}

void tidepool_finalize(TidepoolStatement* statement) { delete statement; }

TidepoolCode tidepool_bind_null(TidepoolStatement* statement, const char* name) {
  return bind_value(statement, name, std::nullopt);
}

TidepoolCode tidepool_bind_bool(TidepoolStatement* statement, const char* name, bool value) {
  return bind_value(statement, name, value);
}

TidepoolCode tidepool_bind_integer(TidepoolStatement* statement, const char* name, int64_t value) {
  return bind_value(statement, name, value);
}

TidepoolCode tidepool_bind_unsigned(TidepoolStatement* statement, const char* name, uint64_t value) {
  return bind_value(statement, name, value);
}

TidepoolCode tidepool_bind_double(TidepoolStatement* statement, const char* name, double value) {
  return bind_value(statement, name, value);
}

TidepoolCode tidepool_bind_text(TidepoolStatement* statement, const char* name, const char* text,
                                size_t size) {
  return bind_bytes<std::string_view>(statement, name, text, size);
}

TidepoolCode tidepool_bind_binary(TidepoolStatement* statement, const char* name, const void* bytes,
                                  size_t size) {
  return bind_bytes<std::span<const std::uint8_t>>(statement, name, bytes, size);
}

TidepoolCode tidepool_bind_handle(TidepoolStatement* statement, const char* name, TidepoolHandle value) {
  return bind_value(statement, name, tidepool::detail::RawHandle{value.id, value.generation});
}

TidepoolCode tidepool_run(TidepoolStatement* statement) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  statement->texts.clear();
  statement->rows = {};
  tidepool::Result<tidepool::ResultRows> rows = statement->prepared.run();
  if (rows) statement->rows = std::move(*rows);
  return statement->failure->note(rows.status());
}

size_t tidepool_row_count(const TidepoolStatement* statement) {
  return statement != nullptr ? statement->rows.size() : 0;
}

size_t tidepool_column_count(const TidepoolStatement* statement) {
  return statement != nullptr ? statement->types.size() : 0;
}

const char* tidepool_column_name(const TidepoolStatement* statement, size_t column) {
  return column < tidepool_column_count(statement) ? statement->prepared.columns()[column].name.c_str()
                                                   : nullptr;
}

const char* tidepool_column_type(const TidepoolStatement* statement, size_t column) {
  return column < tidepool_column_count(statement) ? statement->types[column].c_str() : nullptr;
}

TidepoolCode tidepool_get_integer(TidepoolStatement* statement, size_t row, size_t column, int64_t* value) {
  return read_cell(statement, row, column, value != nullptr,
                   [&](const ResultRow& cells) { return tidepool::c::read_integer(cells, column, *value); });
}

TidepoolCode tidepool_get_unsigned(TidepoolStatement* statement, size_t row, size_t column, uint64_t* value) {
  return read_cell(statement, row, column, value != nullptr,
                   [&](const ResultRow& cells) { return read_as(cells, column, *value); });
}

TidepoolCode tidepool_get_double(TidepoolStatement* statement, size_t row, size_t column, double* value) {
  return read_cell(statement, row, column, value != nullptr,
                   [&](const ResultRow& cells) { return read_as(cells, column, *value); });
}

TidepoolCode tidepool_get_handle(TidepoolStatement* statement, size_t row, size_t column,
                                 TidepoolHandle* value) {
  return read_cell(statement, row, column, value != nullptr, [&](const ResultRow& cells) -> Status {
    TIDEPOOL_TRY_VALUE(handle, cells.get<tidepool::detail::RawHandle>(column));
    *value = {handle.id, handle.generation};
    return {};
  });
}

TidepoolCode tidepool_get_text(TidepoolStatement* statement, size_t row, size_t column, const char** text,
                               size_t* size) {
  return read_cell(statement, row, column, text != nullptr, [&](const ResultRow& cells) {
    const std::string& kept =
        statement->texts.try_emplace({row, column}, *cells.format(column)).first->second;
    *text = kept.c_str();
    if (size != nullptr) *size = kept.size();
    return Status();
  });
}

TidepoolCode tidepool_get_binary(TidepoolStatement* statement, size_t row, size_t column, const void** bytes,
                                 size_t* size) {
  return read_cell(statement, row, column, bytes != nullptr && size != nullptr,
                   [&](const ResultRow& cells) -> Status {
                     TIDEPOOL_TRY_VALUE(value, cells.get<std::span<const std::uint8_t>>(column));
                     *bytes = value.data();
                     *size = value.size();
                     return {};
                   });
}

bool tidepool_is_null(const TidepoolStatement* statement, size_t row, size_t column) {
  return statement != nullptr && tidepool::c::has_cell(*statement, row, column) &&
         *statement->rows[row].is_null(column);
}
