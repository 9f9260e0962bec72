// Copies an entity's rows to a new entity, all or nothing.
#include <algorithm>

#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {
namespace {

bool is_copied(const Table& table, const Cloning& cloning) {
  return table.contains(cloning.original.id) &&
         (cloning.tables.empty() || std::ranges::count(cloning.tables, table.index()) != 0);
}

}  // namespace

Shape EphemeralStore::shape_of_clone(const Domain& domain, const Cloning& cloning) {
  if (!domain.is_alive(cloning.original)) return 0;
  Shape shape = 0;
  for (const Table* table : domain.tables()) shape |= is_copied(*table, cloning) ? table->shape() : 0;
  return shape;
}

Result<RawHandle> EphemeralStore::clone(Domain& domain, const Cloning& cloning, Shape later) {
  const RawHandle original = cloning.original;
  const Shape shape = shape_of_clone(domain, cloning);
  if (shape == 0) {
    const bool lives = domain.is_alive(original);
    return Status(lives ? Code::not_found : Code::stale_handle,
                  concat("cannot clone entity ", original.id, " of ", domain.info().name,
                         lives ? ": it has no row to copy" : ": it is gone"));
  }
  if (undo_log_->is_open() && !undo_log_->keep_blocks(domain, shape | later)) return undo_log_->status();
  domain.enter(entered_scene_ != Scene() ? entered_scene_ : domain.scenes().scene_of(original.id));
  const RawHandle copy = domain.create(shape | later);
  domain.enter(entered_scene_);
  if (!copy) return cannot_create(domain);
  Status status =
      !undo_log_->is_open() || undo_log_->keep_no_entity(domain, copy.id) ? Status() : undo_log_->status();
  for (Table* table : domain.tables()) {
    if (status.ok() && is_copied(*table, cloning)) status = copy_row(*table, original, copy);
  }
  if (status.ok()) return copy;
  undo_spawn(domain, copy.id);
  return status;
}

Status EphemeralStore::copy_row(Table& table, RawHandle original, RawHandle copy) {
  TIDEPOOL_TRY(check_insertable(table));
  const TableLayout& layout = table.layout();
  const RowRef row = table.at(original.id);
  std::size_t bytes = layout.record.size;
  for (const ColumnIndex column : layout.text_columns)
    bytes += load<TextCell>(table.cell(row, column)).size + kTextAlignment;
  if (!copied_row_.reserve(bytes)) return table.out_of_memory();
  std::byte* const record = copied_row_.data();
  table.read(row, record);
  copy_text(record, layout.text_offsets, record + layout.record.size);
  point_at_text(record, layout.text_offsets, record + layout.record.size);
  table.own_handles().each(record, [&](std::byte* cell) {
    if (load<RawHandle>(cell) == original) store(cell, copy);
  });
  if (undo_log_->is_open() && !undo_log_->keep_no_row(table, copy.id)) return undo_log_->status();
  TIDEPOOL_TRY(add_row(table, copy.id, record));
  table.set_enabled(copy.id, static_cast<bool>(table.find(original)));
  return {};
}

}  // namespace tidepool::detail
