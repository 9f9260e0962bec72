// Shows an ephemeral table's columns to C, once their types are those that the caller expects.
#include <algorithm>
#include <array>

#include "src/base/strings.h"
#include "src/c/session.h"
#include "src/import/columns.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

using detail::concat;

struct ScalarPlace {
  ColumnIndex column = 0;
  std::uint32_t offset = 0;
};

Result<ScalarPlace> find_scalar(const Catalog& catalog, const TableInfo& table,
                                const TidepoolColumn& wanted) {
  if (wanted.name == nullptr || wanted.type == nullptr) return null_argument("a column's name or type");
  std::vector<std::string> names;
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (column == table.id_column) continue;
    for (const sheets::Part& scalar :
         sheets::scalars_of(catalog, table.columns[column].name, table.columns[column].type, 0)) {
      names.push_back(scalar.header);
      if (scalar.header != wanted.name) continue;
      if (scalar.type.is_unbounded())
        return Status(Code::invalid_argument,
                      concat(table.name, ".", scalar.header, " has no fixed size; read it with a statement"));
      if (!scalar.flags.empty())
        return Status(Code::invalid_argument,
                      concat(table.name, ".", scalar.header, " may be null; read it with a statement"));
      const std::string type = catalog.spell(scalar.type);
      if (type == wanted.type) return ScalarPlace{column, scalar.offset};
      return Status(Code::invalid_argument,
                    concat(table.name, ".", scalar.header, " is `", type, "`, not `", wanted.type, "`"));
    }
  }
  return Status(Code::not_found, concat(table.name, " stores no `", wanted.name,
                                        "`; it has: ", names.empty() ? "only ids" : join_text(names, ", ")));
}

void show_chunks(const detail::Table& table, std::span<const ScalarPlace> places,
                 TidepoolChunkFunction function, void* context) {
  std::array<std::uint64_t, detail::kChunkWords> all_rows{};
  all_rows.fill(detail::kAllRows);
  std::vector<TidepoolCells> cells(places.size());
  bool goes_on = true;
  for (const detail::Chunk* chunk : table.chunks()) {
    const auto show = [&](detail::RowRef first, std::size_t size, const std::uint64_t* mask) {
      if (!goes_on) return;
      std::transform(places.begin(), places.end(), cells.begin(), [&](ScalarPlace place) {
        return TidepoolCells{table.cell(first, place.column) + place.offset,
                             table.layout().columns[place.column].stride};
      });
      // A run of packed rows may end inside a word.
      const std::size_t last = (size - 1) / detail::kWordRows;
      all_rows[last] = detail::kAllRows >> ((last + 1) * detail::kWordRows - size);
      const TidepoolChunk shown{size, first.id, mask != nullptr ? mask : all_rows.data(),
                                chunk->generations + detail::index_of(first.id), cells.data()};
      goes_on = function(context, &shown);
      all_rows[last] = detail::kAllRows;
    };
    // C has no way to lend memory, so an external table has no rows.
    if (table.info().layout == Layout::packed) {
      detail::each_row_run(table.view<Layout::packed>(), *chunk, show);
    } else {
      detail::each_word_run(*chunk, show);
    }
    if (!goes_on) return;
  }
}

Status each_chunk(Database& database, const char* name, std::span<const TidepoolColumn> columns,
                  TidepoolChunkFunction function, void* context) {
  const Catalog& catalog = database.catalog();
  const std::optional<TableIndex> index = catalog.find_table(name);
  if (!index) return {Code::not_found, concat("no table is named `", name, "`")};
  if (catalog.tables[*index].kind != TableKind::ephemeral)
    return {Code::invalid_argument,
            concat(name, " is not ephemeral, and has no chunks; read it with a statement")};
  std::vector<ScalarPlace> places;
  for (const TidepoolColumn& column : columns) {
    TIDEPOOL_TRY_VALUE(place, find_scalar(catalog, catalog.tables[*index], column));
    places.push_back(place);
  }
  const detail::Hold hold(database.world());
  show_chunks(database.world().table(*index), places, function, context);
  return {};
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_each_chunk(TidepoolDatabase* database, const char* table, const TidepoolColumn* columns,
                                 size_t column_count, TidepoolChunkFunction function, void* context) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    if (table == nullptr || function == nullptr)
      return c::null_argument(table == nullptr ? "table" : "function");
    if (columns == nullptr && column_count != 0) return c::null_argument("columns");
    return c::each_chunk(session.database, table, {columns, column_count}, function, context);
  });
}
