// Keeps faults in a private table with a sorted index on its id.
#include "src/runtime/views/step_faults.h"

#include <algorithm>
#include <array>

namespace tidepool::detail {
namespace {

constexpr ColumnIndex kCauseColumn = 0;
constexpr ColumnIndex kFaultIdColumn = 1;

}  // namespace

bool StepFaults::add(std::int64_t id, const Status& cause) {
  if (!table_) {
    table_.emplace(memory_, catalog_, std::vector<Type>{{TypeKind::int64}},
                   std::vector<IndexInfo>{{.kind = IndexKind::sorted_set, .columns = {kFaultIdColumn}}});
  }
  erase(id);
  const auto is_same = [&](const Status& other) { return other.message() == cause.message(); };
  const std::int64_t position = std::find_if(causes_.begin(), causes_.end(), is_same) - causes_.begin();
  if (position == std::ssize(causes_)) causes_.push_back(cause);
  const std::array record = {position, id};
  const std::uint32_t slot = table_->rows.stage(reinterpret_cast<const std::byte*>(record.data()), covered_);
  if (slot != kNoSlot) table_->rows.link(slot);
  return slot != kNoSlot;
}

void StepFaults::erase(std::int64_t id) {
  const std::uint32_t slot = table_->rows.view().slot_of(id);
  if (slot == kNoSlot) return;
  table_->rows.unlink(slot);
  table_->rows.discard(slot);
}

std::optional<StepFaults::Fault> StepFaults::first() const {
  if (!table_ || table_->rows.size() == 0) return std::nullopt;
  const RowRef row = table_->rows.view().at(table_->rows.index(0).find_end({}));
  return Fault{table_->shape.id(row), causes_[load<std::uint64_t>(table_->shape.cell(row, kCauseColumn))]};
}

}  // namespace tidepool::detail
