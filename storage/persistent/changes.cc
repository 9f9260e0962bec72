// Writes and reads the bytes of a change: a header, then the values that its statement binds.
#include "storage/persistent/changes.h"

#include <algorithm>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

struct ChangeHeader {
  /// For an update, a bit for each SqlColumn that it sets. For the statement of an insert, its further rows.
  std::uint64_t columns = 0;
  std::uint64_t checksum_change = 0;
  TableIndex table = 0;
  std::uint16_t values = 0;
  ChangeKind kind = ChangeKind::insert;
};

namespace {

// The columns past the 63rd share the last bit.
std::uint64_t bit_for(std::size_t position) {
  return std::uint64_t{1} << std::min<std::size_t>(position, 63);
}

template <class T>
void put(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

template <class T>
T take(std::string_view& bytes) {
  const T value = load<T>(reinterpret_cast<const std::byte*>(bytes.data()));
  bytes.remove_prefix(sizeof(T));
  return value;
}

void put_value(std::string& bytes, const SqlValue& value) {
  bytes += static_cast<char>(value.kind);
  put(bytes, value.has_bytes() ? static_cast<std::int64_t>(value.bytes.size()) : value.number);
  if (value.has_bytes()) bytes += value.bytes;
}

SqlValue take_value(std::string_view& bytes) {
  SqlValue value{take<SqlValue::Kind>(bytes), take<std::int64_t>(bytes)};
  if (!value.has_bytes()) return value;
  value.bytes = bytes.substr(0, static_cast<std::size_t>(std::exchange(value.number, 0)));
  bytes.remove_prefix(value.bytes.size());
  return value;
}

// Most of an insert's cost is its statement's, so a long run of them shares one. If the next changes complete
// such a run, this takes them into `header` and `values`.
void take_further_inserts(std::string_view& changes, ChangeHeader& header, std::vector<SqlValue>& values) {
  constexpr std::size_t kRowsInStatement = 32;
  constexpr std::size_t kMostColumns = 256;
  if (header.kind != ChangeKind::insert || header.values > kMostColumns) return;
  std::string_view rest = changes;
  ChangeHeader run = header;
  for (; run.columns + 1 < kRowsInStatement; ++run.columns) {
    const ChangeHeader next =
        rest.empty() ? ChangeHeader{.kind = ChangeKind::erase} : take<ChangeHeader>(rest);
    if (next.kind != ChangeKind::insert || next.table != header.table) return values.resize(header.values);
    for (std::size_t i = 0; i < next.values; ++i) values.push_back(take_value(rest));
    run.checksum_change += next.checksum_change;
  }
  changes = rest;
  header = run;
}

std::string sql_for(const RowCodec& codec, const ChangeHeader& header) {
  if (header.kind == ChangeKind::insert) {
    std::string sql = codec.insert_sql();
    const std::string further = ", " + sql.substr(sql.rfind('('));
    for (std::uint64_t row = 0; row < header.columns; ++row) sql += further;
    return sql;
  }
  const std::string row = concat(" WHERE ", codec.id_sql(), " = ?");
  if (header.kind == ChangeKind::erase) return concat("DELETE FROM ", codec.table_sql(), row);
  std::vector<std::string> assignments;
  for (const std::uint32_t position : codec.all()) {
    if ((header.columns & bit_for(position)) == 0) continue;
    assignments.push_back(quoted_name(codec.columns()[position].name) + " = ?");
  }
  return concat("UPDATE ", codec.table_sql(), " SET ", join_text(assignments, ", "), row);
}

}  // namespace

void append_change(std::string& changes, const TableShape& table, std::int64_t id, const EncodedRow* before,
                   const EncodedRow* after) {
  ChangeHeader header{.table = table.index, .kind = kind_of_change(before, after)};
  const std::size_t count = after != nullptr ? after->values.size() : 0;
  if (header.kind == ChangeKind::update) {
    for (std::size_t i = 0; i < count; ++i)
      header.columns |= before->values[i] != after->values[i] ? bit_for(i) : 0;
    if (header.columns == 0) return;
  }
  header.checksum_change = (after != nullptr ? checksum_of(after->values) : 0) -
                           (before != nullptr ? checksum_of(before->values) : 0);
  const auto is_bound = [&](std::size_t i) {
    return before == nullptr || (header.columns & bit_for(i)) != 0;
  };
  header.values = before != nullptr ? 1 : 0;
  for (std::size_t i = 0; i < count; ++i) header.values += is_bound(i) ? 1 : 0;
  put(changes, header);
  for (std::size_t i = 0; i < count; ++i) {
    if (is_bound(i)) put_value(changes, after->values[i]);
  }
  if (before != nullptr) put_value(changes, SqlValue::integer(id));
}

void mark_written(std::string& changes, std::size_t begin) {
  if (begin == changes.size()) return;
  std::string_view change = std::string_view(changes).substr(begin);
  const auto header = take<ChangeHeader>(change);
  changes.resize(begin);
  put(changes,
      ChangeHeader{
          .checksum_change = header.checksum_change, .table = header.table, .kind = ChangeKind::written});
}

void ChangeWriter::add_table(const RowCodec& codec, std::size_t sum) {
  tables_.resize(std::max<std::size_t>(tables_.size(), codec.shape().index + 1));
  tables_[codec.shape().index] = {&codec, sum};
}

void ChangeWriter::forget_statements() {
  for (Table& table : tables_) table.statements.clear();
}

Result<Statement*> ChangeWriter::statement_for(const Connection& connection, const ChangeHeader& header) {
  constexpr std::size_t kMostStatements = 64;
  Table& table = tables_[header.table];
  const std::pair key(header.kind, header.columns);
  if (const auto found = table.statements.find(key); found != table.statements.end()) return &found->second;
  TIDEPOOL_TRY_VALUE(statement, connection.prepare(sql_for(*table.codec, header)));
  if (table.statements.size() == kMostStatements) table.statements.clear();
  return &(table.statements[key] = std::move(statement));
}

Status ChangeWriter::apply(const Connection& connection, std::string_view changes,
                           std::span<std::uint64_t> sums) {
  while (!changes.empty()) {
    auto header = take<ChangeHeader>(changes);
    values_.resize(header.values);
    for (SqlValue& value : values_) value = take_value(changes);
    take_further_inserts(changes, header, values_);
    const Table& table = tables_[header.table];
    if (!sums.empty()) sums[table.sum] += header.checksum_change;
    if (header.kind == ChangeKind::written) continue;
    const auto rows = static_cast<int>(header.kind == ChangeKind::insert ? header.columns + 1 : 1);
    TIDEPOOL_TRY_VALUE(statement, statement_for(connection, header));
    TIDEPOOL_TRY(run_with(connection, *statement, values_));
    if (sqlite3_changes(connection.handle()) != rows) {
      return {Code::corrupt, concat("`", connection.name(), "` has lost a row of ",
                                    table.codec->shape().info.name, "; save to another file with backup()")};
    }
  }
  return {};
}

}  // namespace tidepool::detail
