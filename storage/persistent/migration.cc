// Makes a new file's tables, and refuses a file of another schema.
#include "storage/persistent/migration.h"

#include "tidepool/detail/concat.h"

namespace tidepool::detail {

Result<Fit> measure_fit(const Connection& connection, const WantedSchema& wanted) {
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  return stored && stored->catalog == serialise_catalog(wanted.catalog, wanted.tables) ? Fit::exact
                                                                                       : Fit::different;
}

Result<MigrationReport> migrate(const Connection& connection, const WantedSchema& wanted) {
  TIDEPOOL_TRY_VALUE(objects, connection.query_integer("SELECT count(*) FROM sqlite_master"));
  if (objects != 0) return Status(Code::incompatible, concat("`", connection.name(), "` has another schema"));
  for (const RowCodec* table : wanted.tables) {
    TIDEPOOL_TRY(connection.execute(table->create_table_sql()));
    for (const IndexInfo& index : table->shape().info.indexes)
      TIDEPOOL_TRY(connection.execute(table->create_index_sql(index)));
  }
  TIDEPOOL_TRY(write_stored_schema(
      connection, {0, serialise_catalog(wanted.catalog, wanted.tables), wanted.catalog.source}));
  return MigrationReport();
}

}  // namespace tidepool::detail
