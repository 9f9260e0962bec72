// The calls of SavedTable and SavedCursor, each sent on to the part that the table's residency needs.
#include "tidepool/detail/saved_table.h"

#include "storage/persistent/saved_store.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Runs `write` as a transaction of its own, or under a savepoint of the open one.
template <class Write>
auto atomically(StoredTable& table, bool one_write, Write write) -> decltype(write()) {
  TIDEPOOL_TRY(table.check_writable());
  TIDEPOOL_TRY(table.store().begin("write a persistent table", one_write));
  auto outcome = write();
  if (outcome.ok()) {
    TIDEPOOL_TRY(table.store().commit());
  } else {
    table.store().roll_back();
  }
  return outcome;
}

DiskCursor* open_on_disk(const SavedTable& table, const std::int64_t* id, const KeyRange* range,
                         const Pushdown* pushdown) {
  if (StoredTable::of(table).resident() != nullptr) return nullptr;
  DiskCursor* cursor = StoredTable::of(table).take_cursor();
  cursor->open(id, range, pushdown);
  return cursor;
}

}  // namespace

std::size_t SavedTable::bytes() const {
  const ResidentRows* rows = StoredTable::of(*this).resident();
  return rows != nullptr ? rows->bytes() : 0;
}

void SlotScan::open(const SavedTable& table) { StoredTable::of(table).resident()->open(*this); }

Result<std::int64_t> SavedTable::insert(const std::byte* record, bool assign_id, KeyCheck check) {
  StoredTable& table = StoredTable::of(*this);
  return atomically(table, true, [&] { return table.insert_row(record, assign_id, check); });
}

Status SavedTable::update(const std::byte* record, KeyCheck check) {
  StoredTable& table = StoredTable::of(*this);
  return atomically(table, true, [&] { return table.update_row(record, check); });
}

Result<bool> SavedTable::erase(std::int64_t id) {
  StoredTable& table = StoredTable::of(*this);
  return atomically(table, !table.has_referrers(), [&] { return table.erase_row(id); });
}

Status SavedTable::check_keys() { return StoredTable::of(*this).check_withheld_rows(); }

void SavedTable::read(RowRef row, std::byte* record) const {
  StoredTable::of(*this).shape().read(row, record);
}

Status SavedTable::missing(std::int64_t id) const {
  return {Code::not_found, concat(StoredTable::of(*this).shape().info.name, " has no row with id ", id)};
}

SavedCursor::SavedCursor(const SavedTable& table, const Pushdown* pushdown)
    : table_(table), disk_(open_on_disk(table, nullptr, nullptr, pushdown)) {
  if (disk_ != nullptr) return;
  const ResidentRows& rows = *StoredTable::of(table).resident();
  pushdown != nullptr && pushdown->descending ? rows.open_descending(range_) : rows.open(scan_);
}

SavedCursor::SavedCursor(const SavedTable& table, std::int64_t id, const Pushdown* pushdown)
    : table_(table), disk_(open_on_disk(table, &id, nullptr, pushdown)) {
  if (disk_ == nullptr) scan_.open(table.view().slot_of(id));
}

SavedCursor::SavedCursor(const SavedTable& table, const KeyRange& range, const Pushdown* pushdown)
    : table_(table), disk_(open_on_disk(table, nullptr, &range, pushdown)) {
  if (disk_ != nullptr) return;
  index_ = &table.key_index(range.index);
  index_->open(range_, range);
}

RowRef SavedCursor::next_without_index() {
  if (disk_ != nullptr) return disk_->next();
  const std::uint32_t slot = range_.may_have_more() ? range_.next() : scan_.next();
  return slot != kNoSlot ? table_.view().at(slot) : RowRef();
}

void SavedCursor::skip_group(std::uint32_t columns) {
  disk_ != nullptr ? disk_->skip_group(columns) : range_.skip_group(*index_, slot_, columns);
}

void SavedCursor::close() {
  disk_->close();
  StoredTable::of(table_).return_cursor(disk_);
}

Status SavedCursor::disk_status() const { return disk_->status(); }

}  // namespace tidepool::detail
