// The slots of a persistent table in memory, in id order: one by one, or many at a time for vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/cells.h"
#include "tidepool/detail/index_cursor.h"

namespace tidepool::detail {

class SavedTable;

/// Some rows that are neighbours in id order.
struct SlotBatch {
  /// Where they also lie side by side, the first one's slot. Their count is then a multiple of kWordRows, and
  /// `slots` is empty.
  std::uint32_t straight = kNoSlot;
  std::uint32_t count = 0;
  std::span<const std::uint32_t> slots = {};

  explicit operator bool() const { return count != 0; }
  bool is_straight() const { return straight != kNoSlot; }
  std::uint32_t operator[](std::uint32_t index) const {
    return is_straight() ? straight + index : slots[index];
  }
};

/// A table is a list of stretches, in each of which ids and slots rise together. Until a row is erased, or
/// one is inserted out of order, there is just one. The table must not be written during a scan.
class SlotScan {
 public:
  /// It keeps its place in registers, which next() cannot.
  class Iterator {
   public:
    explicit Iterator(SlotScan& scan) : scan_(&scan) { refill(); }

    std::uint32_t operator*() const { return at_; }
    void operator++() {
      if (++at_ == end_) refill();
    }
    bool operator!=(std::nullptr_t /*end*/) const { return at_ != end_; }

   private:
    void refill() {
      at_ = end_ = 0;
      if (scan_->next_stretch()) at_ = scan_->at_, end_ = scan_->end_;
    }

    SlotScan* scan_;
    std::uint32_t at_;
    std::uint32_t end_;
  };

  /// Has no rows. NOLINTNEXTLINE(modernize-use-equals-default): that would let `{}` clear the buffers.
  SlotScan() {}
  explicit SlotScan(const SavedTable& table) { open(table); }
  void open(const SavedTable& table);
  /// Has just this row, if it is one.
  void open(std::uint32_t slot) {
    stretches_.restart();
    at_ = slot;
    end_ = slot + (slot != kNoSlot ? 1 : 0);
  }
  /// For storage/table: the cursor that is to give each stretch's first slot.
  IndexCursor& restart(const std::uint32_t* lengths) {
    lengths_ = lengths;
    at_ = end_ = 0;
    return stretches_;
  }

  /// kNoSlot at the end.
  std::uint32_t next() { return at_ != end_ || next_stretch() ? at_++ : kNoSlot; }
  Iterator begin() { return Iterator(*this); }
  static std::nullptr_t end() { return nullptr; }

  /// At most as many rows as `list` holds, which is a multiple of kWordRows. None at the end.
  SlotBatch next_batch(std::span<std::uint32_t> list) {
    const auto most = static_cast<std::uint32_t>(list.size());
    std::uint32_t count = 0;
    while (count < most && (at_ != end_ || next_stretch())) {
      const std::uint32_t left = end_ - at_;
      if (left < kWordRows) {
        for (; at_ != end_ && count < most; ++at_) list[count++] = at_;
      } else if (count != 0) {
        break;
      } else {
        count = left < most ? left - left % kWordRows : most;
        at_ += count;
        return {at_ - count, count};
      }
    }
    return {kNoSlot, count, list.first(count)};
  }

 private:
  bool next_stretch() {
    const std::uint32_t first = stretches_.next();
    if (first == kNoSlot) return false;
    at_ = first;
    end_ = first + lengths_[first];
    return true;
  }

  std::uint32_t at_ = 0;
  std::uint32_t end_ = 0;
  /// By the first slot of a stretch.
  const std::uint32_t* lengths_ = nullptr;
  IndexCursor stretches_;
};

/// A bit for each row of a listed batch of one word, for which `test(slot)` holds.
template <class Test>
std::uint64_t passing_slots(SlotBatch word, const Test& test) {
  std::uint64_t rows = 0;
  for (std::size_t index = word.slots.size(); index-- > 0;)
    rows = 2 * rows + (test(word.slots[index]) ? 1 : 0);
  return rows;
}

}  // namespace tidepool::detail
