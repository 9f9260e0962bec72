// The notices that wait for the next boundary, and the observers that then get them.
#pragma once

#include <cstddef>
#include <vector>

#include "tidepool/callback.h"
#include "tidepool/detail/table.h"
#include "tidepool/notice.h"
#include "tidepool/subscription.h"

namespace tidepool::detail {

class Journal {
 public:
  using Observer = Callback<void(NoticeKind kind, RawHandle entity)>;

  explicit Journal(Memory& memory);

  /// The first takes the memory for `limit` notices.
  Subscription add_observer(const Table& table, Observer observer, std::size_t limit);

  void add(TableIndex table, NoticeKind kind, RawHandle entity);
  /// While it is set, rows that go were never seen, and their notices are taken back.
  void set_undoing(bool is_undoing) { is_undoing_ = is_undoing; }
  bool is_undoing() const { return is_undoing_; }
  void take_back(TableIndex table, RawHandle entity);

  struct Position {
    std::size_t notices = 0;
    bool has_overflowed = false;
  };
  Position position() const { return {entries_.size(), has_overflowed_}; }
  /// Nothing that happens between these two leaves a notice, and those since `position` are dropped.
  void start_rewinding() { has_overflowed_ = is_undoing_ = true; }
  void rewind(Position position) {
    entries_.truncate(position.notices);
    has_overflowed_ = position.has_overflowed;
    is_undoing_ = false;
  }

  void deliver() {
    if (!observers_.empty()) deliver_all();
  }
  /// Drops what waits, and tells each observer that anything may differ.
  void announce_reset();
  void tell(TableIndex table, NoticeKind kind, RawHandle entity) const;

 private:
  struct Entry {
    RawHandle entity;
    TableIndex table = 0;
    NoticeKind kind = {};
  };
  struct Watch {
    const Table* table = nullptr;
    Listener<void(NoticeKind, RawHandle)> observer;
  };

  void deliver_all();
  void drop_ended();

  Memory& memory_;
  Buffer<Entry> entries_;
  std::size_t limit_ = 0;
  bool has_overflowed_ = false;
  bool is_undoing_ = false;
  std::vector<Watch> observers_;
};

}  // namespace tidepool::detail
