// Shows an ephemeral table's columns to C, once their types are those that the caller expects.
#include <algorithm>
#include <array>

#include "src/c/session.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::c {
namespace {

struct ScalarPlace {
  ColumnIndex column = 0;
  std::uint32_t offset = 0;
};

Result<ScalarPlace> find_scalar(const TableShape& shape, const TidepoolColumn& wanted, bool is_written) {
  if (wanted.name == nullptr || wanted.type == nullptr) return null_argument("a column's name or type");
  TIDEPOOL_TRY_VALUE(position, shape.find(wanted.name));
  const sheets::Part& scalar = shape.scalars.scalars[position];
  const ColumnIndex column = shape.columns[position];
  const auto refuse = [&](const auto&... why) {
    return Status(Code::invalid_argument, detail::concat(shape.info.name, ".", scalar.header, why...));
  };
  if (scalar.type.is_unbounded())
    return refuse(" has no fixed size; read it with tidepool_read() or a statement");
  if (!scalar.flags.empty()) return refuse(" may be null; read it with tidepool_read() or a statement");
  if (shape.types[position] != wanted.type)
    return refuse(" is `", shape.types[position], "`, not `", wanted.type, "`");
  if (is_written && detail::is_guarded(shape.info, column))
    return refuse(" has an index or a reference that must hear of each store; use tidepool_write()");
  return ScalarPlace{column, scalar.offset - shape.layout.columns[column].record_offset};
}

// Tells quiet words, grids and change tracking that any of the chunk's rows may have been stored to.
void note_stores(const detail::Table& table, const TidepoolChunk& chunk, bool moves) {
  const bool is_tracked = table.info().removals.has_value();
  for (std::uint32_t slot = 0; slot < chunk.size; slot += detail::kWordRows) {
    for (const std::uint32_t id :
         detail::SetBits(chunk.mask[slot / detail::kWordRows], chunk.first_id + slot)) {
      table.chunk(detail::chunk_of(id)).stir(id);
      if (moves) table.touch(id);
      if (is_tracked) table.changes().mark(id);
      // A word of an aligned table is stirred as a whole.
      if (!moves && !is_tracked && table.info().layout == Layout::aligned) break;
    }
  }
}

void show_chunks(const detail::Table& table, std::span<const ScalarPlace> places, std::size_t writable_count,
                 TidepoolChunkFunction function, void* context) {
  std::array<std::uint64_t, detail::kChunkWords> all_rows{};
  all_rows.fill(detail::kAllRows);
  Few<TidepoolCells> cells(places.size());
  Few<void*> writable(writable_count);
  const bool moves = std::ranges::any_of(places.first(writable_count), [&](ScalarPlace place) {
    return detail::is_coordinate(table.info(), place.column);
  });
  bool goes_on = true;
  for (const detail::Chunk* chunk : table.chunks()) {
    const auto show = [&](detail::RowRef first, std::size_t size, const std::uint64_t* mask) {
      if (!goes_on) return;
      for (std::size_t i = 0; i < places.size(); ++i) {
        std::byte* const cell = table.cell(first, places[i].column) + places[i].offset;
        cells[i] = {cell, table.layout().columns[places[i].column].stride};
        if (i < writable_count) writable[i] = cell;
      }
      // A run of packed or external rows may end inside a word.
      const std::size_t last = (size - 1) / detail::kWordRows;
      all_rows[last] = detail::kAllRows >> ((last + 1) * detail::kWordRows - size);
      const TidepoolChunk shown{size,
                                first.id,
                                mask != nullptr ? mask : all_rows.data(),
                                chunk->generations + detail::index_of(first.id),
                                cells.data(),
                                writable.data()};
      goes_on = function(context, &shown);
      if (writable_count != 0) note_stores(table, shown, moves);
      all_rows[last] = detail::kAllRows;
    };
    switch (table.info().layout) {
      case Layout::aligned: detail::each_word_run(*chunk, show); break;
      case Layout::packed: detail::each_row_run(table.view<Layout::packed>(), *chunk, show); break;
      case Layout::external: detail::each_row_run(table.view<Layout::external>(), *chunk, show); break;
    }
    if (!goes_on) return;
  }
}

Status visit_chunks(Session& session, const char* name, std::span<const TidepoolColumn> columns,
                    std::size_t writable_count, TidepoolChunkFunction function, void* context) {
  if (writable_count > columns.size())
    return {Code::invalid_argument,
            "`writable_count` is above `column_count`; the writable columns are the first of them"};
  TIDEPOOL_TRY_VALUE(shape, session.shape(name, "show chunks", {TableKind::ephemeral}));
  Few<ScalarPlace> places;
  for (const TidepoolColumn& column : columns) {
    const bool is_written = places.size() < writable_count;
    TIDEPOOL_TRY_VALUE(place, find_scalar(*shape, column, is_written));
    TIDEPOOL_TRY(session.check_access(
        {shape->index, place.column, is_written ? AccessMode::write : AccessMode::read}));
    places.push_back(place);
  }
  TIDEPOOL_TRY(session.check_access({shape->index, std::nullopt, AccessMode::read}));
  const detail::Table& table = session.world.table(shape->index);
  if (detail::Run* const run = session.world.running()) run->rows += table.size();
  const detail::Hold hold(session.world);
  show_chunks(table, places, writable_count, function, context);
  return {};
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_each_chunk(TidepoolDatabase* database, const char* table, const TidepoolColumn* columns,
                                 size_t column_count, TidepoolChunkFunction function, void* context) {
  return tidepool_write_chunks(database, table, columns, column_count, 0, function, context);
}

TidepoolCode tidepool_write_chunks(TidepoolDatabase* database, const char* table,
                                   const TidepoolColumn* columns, size_t column_count, size_t writable_count,
                                   TidepoolChunkFunction function, void* context) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    if (function == nullptr) return c::null_argument("function");
    if (columns == nullptr && column_count != 0) return c::null_argument("columns");
    return c::visit_chunks(session, table, {columns, column_count}, writable_count, function, context);
  });
}
