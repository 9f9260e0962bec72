// Keeps the rows that are out of the file, and puts them back when their statement ends.
#include "storage/persistent/withheld_rows.h"

#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

bool WithheldRows::put(const std::byte* record, const std::vector<bool>& covered) {
  const std::int64_t id = shape_.id(record);
  if (shape_.info.residency == Residency::disk) {
    if (!copies_) copies_ = std::make_unique<Copies>(memory_, shape_);
    const std::uint32_t staged = copies_->rows.stage(record, covered);
    if (staged == kNoSlot) return false;
    erase(id);
    copies_->rows.link(staged);
  }
  ids_.insert(id);
  return true;
}

void WithheldRows::erase(std::int64_t id) {
  if (ids_.erase(id) == 0 || !copies_) return;
  const std::uint32_t slot = copies_->view.slot_of(id);
  copies_->rows.unlink(slot);
  copies_->rows.discard(slot);
}

void WithheldRows::clear() {
  ids_.clear();
  copies_.reset();
}

// Of two rows with one key, the one that was written later is withheld, so no others need a look.
Status StoredTable::check_withheld_rows() {
  const SavedView& rows = withheld_.copies() != nullptr ? withheld_.copies()->view() : view_;
  std::byte* const record = new_record_.data();
  for (const std::int64_t id : withheld_.ids()) {
    shape_.read(rows.find(id), record);
    TIDEPOOL_TRY(find_covering(record));
    TIDEPOOL_TRY_VALUE(twin, find_twin(record, nullptr));
    if (!twin) continue;
    const Status repeated = repeated_key(twin->index, twin->id, record);
    return {repeated.code(), concat(repeated.message(), " (in row ", id, " of ", shape_.info.name, ")")};
  }
  for (const std::int64_t id : withheld_.ids()) {
    shape_.read(rows.find(id), record);
    TIDEPOOL_TRY(write_to_file(id, nullptr, record));
  }
  withheld_.clear();
  return {};
}

}  // namespace tidepool::detail
