// The way into a database from other threads: events for its next tick, and requests to control its time.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "tidepool/database.h"

namespace tidepool {

namespace detail {
class InboxState;
}  // namespace detail

struct InboxOptions {
  /// The most events that wait at once. Each takes the room of the schema's largest.
  std::size_t capacity = 1024;
};

/// Any thread may use, copy or destroy an Inbox. Copies share one queue, and what still waits in it is
/// dropped with the last of them. No call waits for a frame. Once the database has closed, each is refused.
class Inbox {
 public:
  /// On the database's thread, outside a system. Its memory is from `operator new`, and is all taken now but
  /// for text, which each place in the queue keeps room for once it has held some. Elsewhere it fails with
  /// Code::refused.
  static Result<Inbox> open(Database& database, const InboxOptions& options = {});

  /// Adds the event to its table just before the next fixed tick, in the order sent. An `until_read` event is
  /// readable in that tick. When the inbox is full it fails with Code::busy, and nothing is dropped.
  template <detail::RowOfKind<TableKind::event> Event>
  Status send(const Event& event) const {
    return send_record(detail::TraitsOf<Event>::kIndex, detail::Record(event).data(),
                       detail::TraitsOf<Event>::kRecordBytes);
  }

  /// As the calls of Scheduler, from the next pump() or frame_start() on, paused or not. They need no room in
  /// the inbox. Of several that have not been taken yet, the last counts.
  Status pause() const;
  Status resume() const;
  Status set_time_scale(double scale) const;
  /// Makes one pump() or frame_start() a frame of exactly one tick, paused or not. Each request gets its own.
  Status step() const;

 private:
  explicit Inbox(std::shared_ptr<detail::InboxState> state) : state_(std::move(state)) {}
  Status send_record(TableIndex table, const std::byte* record, std::size_t size) const;

  std::shared_ptr<detail::InboxState> state_;
};

}  // namespace tidepool
