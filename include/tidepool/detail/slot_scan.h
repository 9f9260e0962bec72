// The slots of a persistent table in memory, in id order: one by one, or many at a time for vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tidepool/detail/chunk.h"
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
    restart(nullptr).restart();
    at_ = slot;
    end_ = slot + (slot != kNoSlot ? 1 : 0);
  }
  /// For storage/table: the cursor that is to give each stretch's first slot.
  IndexCursor& restart(const std::uint32_t* lengths) {
    lengths_ = lengths;
    at_ = end_ = rest_ = 0;
    allowed_ = ~std::uint32_t{0};
    return stretches_;
  }
  /// Once the rows so far have all been read: passes over `skipped` more, and has the `count` after those.
  void go_on(std::uint32_t skipped, std::uint32_t count) {
    for (allowed_ = skipped; next_stretch();) {
    }
    at_ = end_;
    allowed_ = count;
  }

  /// kNoSlot at the end.
  std::uint32_t next() { return at_ != end_ || next_stretch() ? at_++ : kNoSlot; }
  Iterator begin() { return Iterator(*this); }
  static std::nullptr_t end() { return nullptr; }

  /// At most as many rows as `list` holds, which is a multiple of kWordRows. None at the end.
  SlotBatch next_batch(std::span<std::uint32_t> list) {
    return next_batch(list, static_cast<std::uint32_t>(list.size()));
  }
  /// The same, but a straight batch may have up to `most_straight`, which is such a multiple too.
  SlotBatch next_batch(std::span<std::uint32_t> list, std::uint32_t most_straight);

 private:
  bool next_stretch() {
    if (allowed_ == 0) return false;
    if (rest_ == 0) {
      const std::uint32_t first = stretches_.next();
      if (first == kNoSlot) return false;
      end_ = first;
      rest_ = lengths_[first];
    }
    const std::uint32_t count = rest_ < allowed_ ? rest_ : allowed_;
    at_ = end_;
    end_ += count;
    rest_ -= count;
    allowed_ -= count;
    return true;
  }

  std::uint32_t at_ = 0;
  std::uint32_t end_ = 0;
  /// The rows of the stretch after `end_`, and how many more rows the scan may give.
  std::uint32_t rest_ = 0;
  std::uint32_t allowed_ = ~std::uint32_t{0};
  /// By the first slot of a stretch.
  const std::uint32_t* lengths_ = nullptr;
  IndexCursor stretches_;
};

/// Up to kWordRows rows that are neighbours in id order.
struct SlotWord {
  /// The first one's slot, if the word is full and they lie side by side. Otherwise `slots` has them.
  std::uint32_t first;
  const std::uint32_t* slots;

  bool is_straight() const { return slots == nullptr; }
  std::uint32_t operator[](std::uint32_t index) const {
    if (is_straight()) [[likely]]
      return first + index;
    return slots[index];
  }
};

/// A scan by words, for vector loops. The step to the next word of a stretch is an add and a test.
class SlotWords {
 public:
  class Iterator {
   public:
    explicit Iterator(SlotWords& words) : words_(&words) { refill(); }

    SlotWord operator*() const { return word_; }
    TIDEPOOL_FORCE_INLINE void operator++() {
      if ((word_.first += kWordRows) >= end_) [[unlikely]]
        refill();
    }
    bool operator!=(std::nullptr_t /*end*/) const { return end_ != 0; }

   private:
    TIDEPOOL_FORCE_INLINE void refill() {
      const SlotBatch& batch = words_->batch_ = words_->scan_.next_batch(words_->list_, 0 - kWordRows);
      word_ = batch.is_straight() ? SlotWord{batch.straight, nullptr} : SlotWord{0, words_->list_};
      end_ = word_.first + batch.count;
    }

    SlotWords* words_;
    SlotWord word_;
    std::uint32_t end_;
  };

  explicit SlotWords(SlotScan& scan) : scan_(scan) {}

  Iterator begin() { return Iterator(*this); }
  static std::nullptr_t end() { return nullptr; }

  /// The slots of the current word, unless it is straight.
  std::span<const std::uint32_t> listed() const { return batch_.slots; }
  /// A bit for each of those for which `test(slot)` holds.
  template <class Test>
  std::uint64_t passing(const Test& test) const {
    std::uint64_t rows = 0;
    for (std::size_t index = batch_.count; index-- > 0;) rows = 2 * rows + (test(list_[index]) ? 1 : 0);
    return rows;
  }

 private:
  SlotScan& scan_;
  SlotBatch batch_;
  std::uint32_t list_[kWordRows];
};

}  // namespace tidepool::detail
