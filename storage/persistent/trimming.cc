// Gives back the memory that a resident table's erased rows, and past transactions, have left.
#include "storage/persistent/stored_table.h"

namespace tidepool::detail {

bool StoredTable::copy_rows(const ResidentRows& from, const SavedView& cells, ResidentRows& to) {
  if (from.size() != 0 && !to.reserve(from.size() + 1)) return false;
  SlotScan scan;
  from.open(scan);
  for (const std::uint32_t slot : scan) {
    shape_.read(cells.at(slot), old_record_.data());
    for (std::size_t index = 0; index < covered_.size(); ++index)
      covered_[index] = from.is_covered(slot, index);
    const std::uint32_t copy = to.stage(old_record_.data(), covered_);
    if (copy == kNoSlot) return false;
    to.list(copy);
  }
  return to.build_indexes();
}

// Rows keep `view_` current and read through it, so it must be theirs whenever they are built or destroyed.
void StoredTable::trim() {
  // A view's steps know its rows by slot, and a host may keep pointers into content.
  const bool may_move = shape_.info.backing == Backing::save || shape_.info.backing == Backing::none;
  if (!resident_ || !may_move || resident_->size() * 4 >= std::size_t{resident_->slot_limit()} * 3) return;
  SavedView kept = std::exchange(view_, {});
  auto other = std::make_unique<ResidentRows>(memory_, shape_, view_, ResidentRows::Scanned::yes);
  const bool is_copied = copy_rows(*resident_, kept, *other);
  const std::size_t new_bytes = other->bytes();
  std::swap(view_, kept);
  if (is_copied && new_bytes < resident_->bytes()) {
    resident_.swap(other);
  } else {
    std::swap(view_, kept);
  }
  other.reset();
  view_ = kept;
}

void SavedStore::trim() {
  undos_.release();
  events_.trim();
  changes_.shrink_to_fit();
  for (const std::unique_ptr<StoredTable>& table : tables_) {
    if (table != nullptr) table->trim();
  }
}

}  // namespace tidepool::detail
