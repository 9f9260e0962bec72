// Gives each frame table an id that is stored, so that a RowCodec can carry its rows to SQLite and back.
#include "storage/persistent/migration/staging.h"

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/stored_schema.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

TableInfo as_saved_table(const std::string& name, const TableInfo& table) {
  TableInfo saved{.name = name, .columns = table.columns, .id_column = table.id_column};
  if (!saved.id_column) {
    saved.id_column = static_cast<ColumnIndex>(saved.columns.size());
    saved.columns.push_back({"tidepool_row"});
  }
  saved.columns[*saved.id_column].type = {.kind = TypeKind::int64};
  return saved;
}

void call_staging_function(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto* table = reinterpret_cast<const char*>(sqlite3_value_text(arguments[0]));
  if (table == nullptr || sqlite3_value_type(arguments[1]) == SQLITE_NULL) return;
  const auto& function = *static_cast<const Staging::Function*>(sqlite3_user_data(context));
  const Result<std::optional<std::int64_t>> result = function(table, sqlite3_value_int64(arguments[1]));
  if (!result) return sqlite3_result_error(context, result.status().message().c_str(), -1);
  if (result->has_value()) sqlite3_result_int64(context, **result);
}

}  // namespace

struct Staging::StagedTable {
  StagedTable(const std::string& name, const Catalog& catalog, const TableInfo& table)
      : frame_layout(lay_out_table(catalog, table)),
        info(as_saved_table(name, table)),
        shape(catalog, info),
        codec(shape) {}

  /// Passes the offsets of each cell in a frame record and in a saved one, and its size.
  template <class Visit>
  void each_cell(Visit visit) const {
    for (ColumnIndex column = 0; column < frame_layout.columns.size(); ++column) {
      const ColumnLayout& cell = frame_layout.columns[column];
      if (cell.size != 0) visit(cell.record_offset, shape.cells[column].record_offset, cell.size);
    }
  }

  TableLayout frame_layout;
  TableInfo info;
  TableShape shape;
  RowCodec codec;
};

Staging::Staging() = default;
Staging::~Staging() = default;

Result<std::unique_ptr<Staging>> Staging::open(const std::string& title) {
  TIDEPOOL_TRY_VALUE(connection, connect_privately(title, nullptr));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  std::unique_ptr<Staging> staging(new Staging);
  staging->connection_ = std::make_unique<Connection>(std::move(connection));
  return staging;
}

Status Staging::define(const char* name, Function function) {
  Function& kept = functions_[name] = std::move(function);
  return connection_->check(sqlite3_create_function(connection_->handle(), name, 2, SQLITE_UTF8, &kept,
                                                    call_staging_function, nullptr, nullptr));
}

Status Staging::add(const std::string& name, const Catalog& catalog, const TableInfo& table,
                    const RowSource& rows, std::int64_t highest_id) {
  const StagedTable& staged = *(tables_[name] = std::make_unique<StagedTable>(name, catalog, table));
  TIDEPOOL_TRY(connection_->execute(staged.codec.create_table_sql()));
  TIDEPOOL_TRY_VALUE(insert, connection_->prepare(staged.codec.insert_sql()));
  std::vector<std::byte> saved(staged.shape.record_size);
  EncodedRow encoded;
  TIDEPOOL_TRY(rows([&](std::int64_t id, const std::byte* record) {
    staged.each_cell([&](std::size_t in_frame, std::size_t in_saved, std::size_t size) {
      copy_cell(&saved[in_saved], record + in_frame, size);
    });
    store(staged.shape.cell(saved.data(), staged.shape.id_column), id);
    staged.codec.encode(saved.data(), encoded);
    return run_with(*connection_, insert, encoded.values);
  }));
  return raise_highest_id(*connection_, name, highest_id);
}

Status Staging::read(const std::string& name, const RowVisitor& visit) const {
  const StagedTable& staged = *tables_.at(name);
  std::vector<std::byte> saved(staged.shape.record_size);
  std::vector<std::byte> record(staged.frame_layout.record.size);
  return each_sql_row(*connection_, staged.codec.select_all_sql(), [&](std::span<const SqlValue> values) {
    if (const Status decoded =
            staged.codec.decode(staged.codec.all(), values.data(), saved.data(), connection_->name());
        !decoded) {
      const std::string& message = decoded.message();
      return Status(Code::incompatible,
                    concat(message.substr(0, message.rfind("; mend the cell")), "; mend the migration step"));
    }
    staged.each_cell([&](std::size_t in_frame, std::size_t in_saved, std::size_t size) {
      copy_cell(&record[in_frame], &saved[in_saved], size);
    });
    return visit(staged.shape.id(saved.data()), record.data());
  });
}

}  // namespace tidepool::detail
