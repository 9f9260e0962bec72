// Checks and applies the writes of one row.
#include "storage/persistent/stored_table.h"

#include <algorithm>
#include <cassert>
#include <limits>

#include "src/base/strings.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::detail {

StoredTable::StoredTable(SavedStore& store, Memory& memory, const Program& program, TableIndex index)
    : store_(store),
      memory_(memory),
      shape_(program.catalog, index),
      codec_(shape_),
      withheld_(memory, shape_),
      filters_(shape_.info.indexes.size()),
      old_record_(shape_.record_size),
      new_record_(shape_.record_size),
      covered_(shape_.info.indexes.size(), true) {
  if (shape_.info.residency == Residency::memory)
    resident_ = std::make_unique<ResidentRows>(memory, shape_, view_, ResidentRows::Scanned::yes);
  for (const IndexFilterCode& filter : program.index_filters) {
    if (filter.table == index) filters_[filter.index] = &filter;
  }
}

Status StoredTable::out_of_memory() const { return memory_.exhausted(concat(shape_.info.name, " rows")); }

Status StoredTable::check_writable() const {
  if (shape_.info.backing == Backing::view)
    return {Code::refused,
            concat("cannot write ", shape_.info.name, ": it is a view; change the tables that it reads")};
  if (shape_.info.backing == Backing::content ? store_.writes_content()
                                              : file_ == nullptr || !file_->settings().read_only)
    return {};
  return {Code::refused,
          concat("cannot write ", shape_.info.name,
                 shape_.info.backing == Backing::content ? ": it has `source: content`; a tool that fills it "
                                                           "opens with `write_content`, or passes `--load`"
                                                         : ": the database was opened with `read_only`")};
}

Result<bool> StoredTable::run_filter(std::uint32_t index, const std::byte* record) const {
  Result<bool> holds = filters_[index]->holds(filters_[index]->context, record);
  if (holds) return holds;
  return Status(holds.status().code(),
                concat("the filter of index `", shape_.info.indexes[index].name, "` fails on ",
                       shape_.info.name, " ", shape_.id(record), ": ", holds.status().message()));
}

Status StoredTable::find_covering(const std::byte* record) {
  for (std::uint32_t index = 0; index < filters_.size(); ++index) {
    if (filters_[index] == nullptr) continue;
    TIDEPOOL_TRY_VALUE(is_covered, run_filter(index, record));
    covered_[index] = is_covered;
  }
  return {};
}

Result<bool> StoredTable::contains(std::int64_t id) const {
  if (resident_) return view_.slot_of(id) != kNoSlot;
  const Pushdown id_only;
  SavedCursor cursor(*this, id, &id_only);
  const bool found = static_cast<bool>(cursor.next());
  TIDEPOOL_TRY(cursor.status());
  return found;
}

// What SQLite would refuse must be refused here, or it would stop the background queue for good.
Status StoredTable::check_text(const std::byte* record) const {
  constexpr std::size_t kLargestRow = 512 << 20;
  std::size_t total = 0;
  for (const ColumnIndex column : shape_.text_columns) {
    const std::size_t size = shape_.text(record, column).size();
    total += size;
    TIDEPOOL_TRY(check_text_size(shape_.info, column, shape_.id(record), size));
    if (total <= kLargestRow) continue;
    return {Code::overflow,
            concat(shape_.info.name, ".", shape_.info.columns[column].name, " would take row ",
                   shape_.id(record), " past the limit of 512 MiB in a row; split it")};
  }
  return {};
}

Status StoredTable::repeated_key(std::uint32_t index, std::int64_t holder, const std::byte* record) const {
  return detail::repeated_key(shape_.catalog, shape_.info, shape_.info.indexes[index], holder,
                              [&](ColumnIndex column) { return shape_.cell(record, column); });
}

// As in SQL, a key with a null in it repeats no other.
Result<std::optional<StoredTable::Twin>> StoredTable::find_twin_in(std::uint32_t index,
                                                                   const std::byte* record) {
  key_.clear();
  for (const ColumnIndex column : shape_.info.indexes[index].columns) {
    const std::byte* cell = shape_.cell(record, column);
    if (shape_.cells[column].is_null(cell)) return std::optional<Twin>();
    key_.push_back(load_part(shape_.cells[column].kind, cell));
  }
  const Pushdown id_only;
  SavedCursor cursor(*this, KeyRange{.index = index, .equal = key_}, &id_only);
  while (const RowRef holder = cursor.next()) {
    if (shape_.id(holder) != shape_.id(record)) return std::optional(Twin{index, shape_.id(holder)});
  }
  TIDEPOOL_TRY(cursor.status());
  return std::optional<Twin>();
}

bool StoredTable::is_kept(ColumnIndex column, const std::byte* record, const std::byte* before) const {
  return before != nullptr && compare(shape_.key(record, column), shape_.key(before, column)) == 0;
}

Result<std::optional<StoredTable::Twin>> StoredTable::find_twin(const std::byte* record,
                                                                const std::byte* before) {
  const auto keeps = [&](ColumnIndex column) { return is_kept(column, record, before); };
  for (std::uint32_t position = 0; position < filters_.size(); ++position) {
    const IndexInfo& index = shape_.info.indexes[position];
    if (index.kind != IndexKind::unique || !covered_[position]) continue;
    if (filters_[position] == nullptr && std::ranges::all_of(index.columns, keeps)) continue;
    TIDEPOOL_TRY_VALUE(twin, find_twin_in(position, record));
    if (twin) return twin;
  }
  return std::optional<Twin>();
}

Status StoredTable::check_reference(ColumnIndex column, const std::byte* record) const {
  const ColumnInfo& info = shape_.info.columns[column];
  const std::byte* cell = shape_.cell(record, column);
  if (shape_.cells[column].is_null(cell)) return {};
  const StoredTable& target = store_.table(*info.references);
  const std::int64_t id = load_integer(shape_.cells[column].kind, cell);
  if (id >= 0 || info.type.kind != TypeKind::uint64) {
    TIDEPOOL_TRY_VALUE(exists, target.contains(id));
    if (exists || (&target == this && id == shape_.id(record))) return {};
  }
  return {Code::constraint, concat(shape_.info.name, ".", info.name, " refers to ", target.shape_.info.name,
                                   " ", format_value(shape_.catalog, info.type, cell),
                                   ", which does not exist; insert that row first")};
}

Result<bool> StoredTable::check_row(const std::byte* record, const std::byte* before, KeyCheck check) {
  TIDEPOOL_TRY(check_text(record));
  TIDEPOOL_TRY(find_covering(record));
  bool withholds = withheld_.ids().contains(shape_.id(record));
  if (!withholds) {
    TIDEPOOL_TRY_VALUE(twin, find_twin(record, before));
    if (twin && check == KeyCheck::at_once) return repeated_key(twin->index, twin->id, record);
    withholds = twin.has_value();
  }
  for (ColumnIndex column = 0; checks_relations_ && column < shape_.cells.size(); ++column) {
    if (shape_.info.columns[column].references && !is_kept(column, record, before))
      TIDEPOOL_TRY(check_reference(column, record));
  }
  return withholds;
}

Result<std::int64_t> StoredTable::next_id() const {
  const bool is_long = shape_.cells[shape_.id_column].kind == TypeKind::int64;
  if (highest_id_ <
      (is_long ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int32_t>::max()))
    return highest_id_ + 1;
  return Status(Code::overflow, concat(shape_.info.name, " has used its highest id; give each new row an id",
                                       is_long ? "" : ", or make the column a `long`"));
}

Result<std::int64_t> StoredTable::insert_row(const std::byte* record, bool assign_id, KeyCheck check) {
  const TableInfo& info = shape_.info;
  if (assign_id) {
    TIDEPOOL_TRY_VALUE(id, next_id());
    std::memcpy(new_record_.data(), record, shape_.record_size);
    store_integer(shape_.cells[shape_.id_column].kind, shape_.cell(new_record_.data(), shape_.id_column), id);
    record = new_record_.data();
  }
  const std::int64_t id = shape_.id(record);
  if (id <= highest_id_) {
    TIDEPOOL_TRY_VALUE(exists, contains(id));
    if (exists) {
      return Status(Code::already_exists,
                    concat(info.name, " already has a row with id ", id, "; use upsert to replace it"));
    }
  }
  if (info.max_capacity != 0 && size_ >= info.max_capacity) {
    return Status(Code::constraint, concat(info.name, " is at its max_capacity of ", info.max_capacity,
                                           " rows; erase some, or raise it"));
  }
  TIDEPOOL_TRY_VALUE(withholds, check_row(record, nullptr, check));
  TIDEPOOL_TRY(write(nullptr, record, withholds));
  return id;
}

Status StoredTable::insert_unrelated(const std::byte* record) {
  checks_relations_ = false;
  Status inserted = insert_row(record, false).status();
  checks_relations_ = true;
  return inserted;
}

Status StoredTable::update_row(const std::byte* record, KeyCheck check) {
  SavedCursor cursor(*this, shape_.id(record));
  const RowRef row = cursor.next();
  TIDEPOOL_TRY(cursor.status());
  if (!row) return missing(shape_.id(record));
  shape_.read(row, old_record_.data());
  TIDEPOOL_TRY_VALUE(withholds, check_row(record, old_record_.data(), check));
  TIDEPOOL_TRY(write(old_record_.data(), record, withholds));
  for (const std::unique_ptr<DiskCursor>& other : cursors_) other->follow_update(record);
  return {};
}

Result<bool> StoredTable::remove_one(std::int64_t id) {
  SavedCursor cursor(*this, id);
  const RowRef row = cursor.next();
  TIDEPOOL_TRY(cursor.status());
  if (!row) return false;
  shape_.read(row, old_record_.data());
  TIDEPOOL_TRY(write(old_record_.data(), nullptr, false));
  return true;
}

Status StoredTable::clear() {
  std::vector<std::int64_t> ids;
  {
    const Pushdown id_only;
    SavedCursor cursor(*this, &id_only);
    while (const RowRef row = cursor.next()) ids.push_back(shape_.id(row));
    TIDEPOOL_TRY(cursor.status());
  }
  for (const std::int64_t id : ids) TIDEPOOL_TRY(remove_one(id).status());
  highest_id_ = 0;
  return {};
}

Status StoredTable::write_to_file(std::int64_t id, const std::byte* before, const std::byte* after) {
  if (file_ == nullptr || (resident_ && !file_->keeps_resident_rows())) return {};
  if (before == nullptr && after == nullptr) return {};
  if (before != nullptr) codec_.encode(before, old_values_);
  if (after != nullptr) codec_.encode(after, new_values_);
  return store_.record_change(*this, id, before != nullptr ? &old_values_ : nullptr,
                              after != nullptr ? &new_values_ : nullptr);
}

// A write that withholds a row is a command's, whose whole transaction is rolled back if it fails.
Status StoredTable::write(const std::byte* before, const std::byte* after, bool withholds) {
  const std::int64_t id = shape_.id(before != nullptr ? before : after);
  const ChangeKind kind = kind_of_change(before, after);
  if (!store_.reserve_undo()) return out_of_memory();
  TIDEPOOL_TRY(
      write_to_file(id, withheld_.ids().contains(id) ? nullptr : before, withholds ? nullptr : after));
  Undo undo{.table = this, .kind = kind, .highest_id = highest_id_, .id = id};
  if (resident_) {
    const std::uint32_t staged = after != nullptr ? resident_->stage(after, covered_) : kNoSlot;
    if (after != nullptr && staged == kNoSlot) return out_of_memory();
    undo.slot = before != nullptr ? view_.slot_of(id) : staged;
    undo.replaced = staged;
    if (kind == ChangeKind::insert) resident_->link(staged);
    if (kind == ChangeKind::update) resident_->exchange(undo.slot, staged);
    if (kind == ChangeKind::erase) resident_->unlink(undo.slot);
  }
  if (kind == ChangeKind::insert) ++size_;
  if (kind == ChangeKind::erase) --size_;
  highest_id_ = std::max(highest_id_, id);
  store_.push_undo(undo);
  if (after == nullptr) withheld_.erase(id);
  return !withholds || withheld_.put(after, covered_) ? Status() : out_of_memory();
}

void StoredTable::undo(const Undo& write) {
  withheld_.clear();
  highest_id_ = write.highest_id;
  if (write.kind == ChangeKind::insert) --size_;
  if (write.kind == ChangeKind::erase) ++size_;
  if (!resident_) return;
  if (write.kind == ChangeKind::erase) return resident_->link(write.slot);
  if (write.kind == ChangeKind::insert) resident_->unlink(write.slot);
  if (write.kind == ChangeKind::update) resident_->exchange(write.slot, write.replaced);
  resident_->discard(write.replaced);
}

void StoredTable::make_final(const Undo& write) {
  assert(withheld_.ids().empty());
  if (!resident_ || write.kind == ChangeKind::insert) return;
  resident_->discard(write.kind == ChangeKind::erase ? write.slot : write.replaced);
}

Status StoredTable::begin_reading() const {
  TIDEPOOL_TRY(store_.check_disk_access(shape_.info));
  return file_->begin_reading();
}

DiskCursor* StoredTable::take_cursor() const {
  if (idle_cursors_.empty()) return cursors_.emplace_back(std::make_unique<DiskCursor>(*this)).get();
  DiskCursor* cursor = idle_cursors_.back();
  idle_cursors_.pop_back();
  return cursor;
}

void StoredTable::return_cursor(DiskCursor* cursor) const { idle_cursors_.push_back(cursor); }

}  // namespace tidepool::detail
