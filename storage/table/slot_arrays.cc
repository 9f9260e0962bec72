// Spreads the copying of full arrays over the inserts that come before they would overflow.
#include "storage/table/slot_arrays.h"

#include <algorithm>

namespace tidepool::detail {
namespace {

// Copying this much, with the page faults of its new place, takes some tens of microseconds.
constexpr std::size_t kStepBytes = std::size_t{32} << 10;
// Copying starts when this share of the room is left.
constexpr std::size_t kHeadroom = 16;

}  // namespace

void RetiredBlock::take(std::span<std::byte> block) {
  memory_.release(block_.data(), block_.size());
  block_ = block;
  discarded_ = 0;
}

bool RetiredBlock::step() {
  constexpr std::size_t kDiscardedAtOnce = std::size_t{512} << 10;
  if (block_.empty()) return false;
  if (block_.size() - discarded_ <= kDiscardedAtOnce) return take({}), true;
  memory_.discard(block_.data() + discarded_, kDiscardedAtOnce);
  discarded_ += kDiscardedAtOnce;
  return true;
}

SlotArrays::SlotArrays(Memory& memory, std::span<const std::size_t> element_sizes)
    : memory_(memory), starts_(element_sizes.size()), retired_(memory) {
  // An empty struct has no bytes, but its array still needs an address.
  for (const std::size_t size : element_sizes) arrays_.push_back({std::max<std::size_t>(size, 1)});
}

SlotArrays::~SlotArrays() {
  memory_.release(target_.data(), target_.size());
  for (std::size_t i = 0; i < arrays_.size(); ++i)
    memory_.release(starts_[i], arrays_[i].capacity * arrays_[i].element_size);
}

std::size_t SlotArrays::bytes() const {
  std::size_t total = target_.size() + retired_.bytes();
  for (const Array& array : arrays_) total += array.capacity * array.element_size;
  return total;
}

bool SlotArrays::reserve(std::size_t slots) {
  if (!target_.empty()) finish_copy();
  bool has_room = true;
  for (std::size_t position = 0; has_room && position < arrays_.size(); ++position) {
    if (arrays_[position].capacity >= slots) continue;
    retired_.take({});
    has_room = start_copy(position, slots);
    if (has_room) finish_copy();
  }
  retired_.take({});
  plan();
  return has_room;
}

bool SlotArrays::prepare_for(std::size_t slots) {
  constexpr std::size_t kFewestSlots = 16;
  if (slots > capacity_) return reserve(std::max({slots, 2 * capacity_, kFewestSlots}));
  keep_pace(slots - size_);
  return true;
}

// The pace would have all the arrays copied when half of the headroom is used.
void SlotArrays::keep_pace(std::size_t added) {
  owed_ += added * 2 * kHeadroom * arrays_.size();
  if (retired_.step()) return plan();
  if (target_.empty()) {
    const auto smallest = std::ranges::min_element(arrays_, {}, &Array::capacity) - arrays_.begin();
    // Without the memory now, the arrays may still never fill up.
    if (!start_copy(static_cast<std::size_t>(smallest), 2 * capacity_)) quiet_size_ = capacity_;
    return;
  }
  const std::size_t step = kStepBytes / arrays_[moving_].element_size + 1;
  if (owed_ < step) return;
  const std::size_t end =
      std::min(size_, copied_ + std::min(owed_, std::max(step, added * 4 * kHeadroom * arrays_.size())));
  owed_ -= end - copied_;
  copy(std::exchange(copied_, end), end);
  if (copied_ < size_) return;
  finish_copy();
  plan();
}

bool SlotArrays::start_copy(std::size_t position, std::size_t capacity) {
  const std::size_t element_size = arrays_[position].element_size;
  void* const block =
      capacity <= SIZE_MAX / 4 / element_size ? memory_.allocate(capacity * element_size) : nullptr;
  if (block == nullptr) return false;
  moving_ = position;
  target_ = {static_cast<std::byte*>(block), capacity * element_size};
  return true;
}

void SlotArrays::copy(std::size_t first, std::size_t end) {
  const std::size_t size = arrays_[moving_].element_size;
  if (first != end)
    std::memcpy(target_.data() + first * size, starts_[moving_] + first * size, (end - first) * size);
}

void SlotArrays::finish_copy() {
  Array& array = arrays_[moving_];
  copy(std::exchange(copied_, 0), size_);
  retired_.take({std::exchange(starts_[moving_], target_.data()), array.capacity * array.element_size});
  array.capacity = std::exchange(target_, {}).size() / array.element_size;
}

// Arrays that are quick to copy just double when they are full.
void SlotArrays::plan() {
  capacity_ = std::ranges::min_element(arrays_, {}, &Array::capacity)->capacity;
  const bool is_small = bytes() <= 4 * kStepBytes;
  quiet_size_ = retired_.bytes() != 0 ? 0 : is_small ? capacity_ : capacity_ - capacity_ / kHeadroom;
  if (size_ < quiet_size_) owed_ = 0;
}

}  // namespace tidepool::detail
