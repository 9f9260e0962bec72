// Reads the rows that a statement keeps from its last run.
#include "src/c/statement.h"
#include "src/c/values.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

bool has_cell(const TidepoolStatement& statement, std::size_t row, std::size_t column) {
  return row < statement.rows.size() && column < statement.types.size();
}

Status no_cell(const TidepoolStatement& statement, std::size_t row, std::size_t column) {
  return {Code::not_found,
          detail::concat("there is no row ", row, ", column ", column, ": the last run gave ",
                         statement.rows.size(), " rows of ", statement.types.size(), " columns")};
}

Status check_cell(const TidepoolStatement& statement, std::size_t row, std::size_t column) {
  if (!has_cell(statement, row, column)) return no_cell(statement, row, column);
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
using tidepool::c::read_as;
using tidepool::c::read_cell;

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

TidepoolCode tidepool_get(TidepoolStatement* statement, size_t row, size_t column, TidepoolValue* value) {
  namespace c = tidepool::c;
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  if (value == nullptr) return statement->failure->note(c::null_argument("value"));
  if (!c::has_cell(*statement, row, column))
    return statement->failure->note(c::no_cell(*statement, row, column));
  *value = c::value_at(tidepool::detail::columns_of(statement->prepared), column,
                       tidepool::detail::record_of(statement->rows[row]));
  return TIDEPOOL_OK;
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
