// A slice is as many rows as a query gets through in a small part of a millisecond.
#include "src/inspector/id_walk.h"

#include "storage/table/keys.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::inspector {
namespace {

constexpr std::uint32_t kSliceRows = detail::kChunkRows / 2;

std::int64_t saved_id(const TableInfo& table, detail::RowRef row) {
  const TypeKind kind = table.columns[*table.id_column].type.kind;
  return detail::load_integer(kind, row.external_cell(*table.id_column, detail::kind_info(kind).size));
}

}  // namespace

Status IdWalk::advance(detail::World& world, std::vector<std::int64_t>& ids) {
  const TableInfo& table = world.catalog().tables[table_];
  is_done_ = true;
  if (table.residency == Residency::disk) return take_from_disk(world, ids);
  table.kind == TableKind::ephemeral ? take_chunk(world.table(table_), ids) : take_slots(world, ids);
  return {};
}

void IdWalk::take(std::int64_t id, std::vector<std::int64_t>& ids) {
  is_done_ = id == INT64_MAX;
  if (id < next_) return;
  ids.push_back(id);
  next_ = id + (is_done_ ? 0 : 1);
}

void IdWalk::take_chunk(const detail::Table& table, std::vector<std::int64_t>& ids) {
  for (const detail::Chunk* chunk : table.chunks()) {
    if (std::int64_t{chunk->first_id()} + detail::kChunkRows <= next_) continue;
    const bool is_low = next_ < std::int64_t{chunk->first_id()} + kSliceRows;
    const std::uint64_t words = is_low ? UINT32_MAX : ~std::uint64_t{UINT32_MAX};
    detail::each_index(chunk->present, chunk->used & words,
                       [&](std::uint32_t index) { take(chunk->first_id() + index, ids); });
    next_ = std::int64_t{chunk->first_id()} + (is_low ? kSliceRows : detail::kChunkRows);
    is_done_ = false;
    return;
  }
}

void IdWalk::take_slots(detail::World& world, std::vector<std::int64_t>& ids) {
  const detail::SavedTable& table = world.saved(table_);
  detail::SlotScan scan(table);
  scan.go_on(position_, kSliceRows);
  for (const std::uint32_t slot : scan)
    take(saved_id(world.catalog().tables[table_], table.view().at(slot)), ids);
  position_ += kSliceRows;
}

Status IdWalk::take_from_disk(detail::World& world, std::vector<std::int64_t>& ids) {
  constexpr int kRows = 64;
  const TableInfo& table = world.catalog().tables[table_];
  const detail::QueryScope scope(world);
  TIDEPOOL_TRY(scope.status());
  const detail::Pushdown::Condition rest{*table.id_column, detail::Pushdown::Comparison::greater_equal,
                                         next_};
  const detail::Pushdown pushdown{{}, {&rest, 1}};
  detail::SavedCursor cursor(world.saved(table_), &pushdown);
  detail::RowRef row;
  for (int count = 0; count < kRows && (row = cursor.next()); ++count) take(saved_id(table, row), ids);
  return cursor.status();
}

}  // namespace tidepool::inspector
