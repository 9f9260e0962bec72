// Keeps notices within their bound, and hands them out.
#include "tidepool/detail/journal.h"

#include <algorithm>

#include "tidepool/detail/changes.h"

namespace tidepool::detail {

Journal::Journal(Memory& memory) : memory_(memory), entries_(memory) {}

Subscription Journal::add_observer(const Table& table, Observer observer, std::size_t limit) {
  if (!entries_.reserve(limit)) return memory_.exhausted("the observers' journal");
  limit_ = limit;
  observers_.push_back({&table, {std::move(observer)}});
  table.changes().set_observed(true);
  return observers_.back().observer.subscription();
}

void Journal::add(TableIndex table, NoticeKind kind, RawHandle entity) {
  has_overflowed_ |= entries_.size() >= limit_;
  if (!has_overflowed_) entries_.push_reserved({entity, table, kind});
}

// Undoing goes from last to first, so the search is short.
void Journal::take_back(TableIndex table, RawHandle entity) {
  for (std::size_t i = entries_.size(); !has_overflowed_ && i-- > 0;) {
    const Entry entry = entries_[i];
    if (entry.table != table || entry.entity != entity) continue;
    std::memmove(&entries_[i], entries_.data() + i + 1, (entries_.size() - i - 1) * sizeof(Entry));
    entries_.pop_back();
    if (entry.kind == NoticeKind::attach) return;
  }
}

void Journal::tell(TableIndex table, NoticeKind kind, RawHandle entity) const {
  for (const Watch& watch : observers_) {
    if (watch.table->index() == table) watch.observer(kind, entity);
  }
}

// What observers themselves cause waits for the next boundary. After an overflow, what was kept may name rows
// whose adding was undone, so none of it is given.
void Journal::deliver_all() {
  if (std::exchange(has_overflowed_, false)) {
    entries_.clear();
    for (const Watch& watch : observers_) watch.observer(NoticeKind::overflow, {});
  }
  const std::size_t due = entries_.size();
  for (std::size_t i = 0; i < due; ++i) tell(entries_[i].table, entries_[i].kind, entries_[i].entity);
  if (due != 0) std::memmove(entries_.data(), entries_.data() + due, (entries_.size() - due) * sizeof(Entry));
  entries_.truncate(entries_.size() - due);
  for (const Watch& watch : observers_) watch.table->changes().announce_stores();
  drop_ended();
}

void Journal::drop_ended() {
  const auto has_ended = [](const Watch& watch) { return *watch.observer.has_ended; };
  if (std::ranges::none_of(observers_, has_ended)) return;
  for (const Watch& watch : observers_) watch.table->changes().set_observed(false);
  std::erase_if(observers_, has_ended);
  for (const Watch& watch : observers_) watch.table->changes().set_observed(true);
  if (!observers_.empty()) return;
  entries_.clear();
  has_overflowed_ = false;
}

void Journal::announce_reset() {
  entries_.clear();
  has_overflowed_ = false;
  for (const Watch& watch : observers_) watch.observer(NoticeKind::reset, {});
}

}  // namespace tidepool::detail
