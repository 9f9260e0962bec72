// The way into a database from other threads: events for its next tick, commands, and requests to control its
// time.
#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <tuple>
#include <utility>

#include "tidepool/database.h"
#include "tidepool/detail/results.h"

namespace tidepool {

namespace detail {
class InboxState;

/// A copy of an argument that has its own text or elements.
template <class Value>
using Kept = decltype(owned(std::declval<Value>()));

/// A command's arguments, and the promise of its result.
template <auto kMethod, class Method = decltype(kMethod)>
struct PostedCommand;

template <auto kMethod, class Outcome, class Owner, class... Parameters>
struct PostedCommand<kMethod, Outcome (Owner::*)(Parameters...)> {
  explicit PostedCommand(Parameters... values) : arguments(owned(values)...) {}

  template <class Value>
  static auto view(const Value& value) {
    const auto cell = CellOfMember<Value>::cell(value);
    return CellOfMember<Value>::read(reinterpret_cast<const std::byte*>(&cell));
  }
  /// With no world, it is refused.
  void settle(World* world, const Status& refusal) {
    const auto run = [world](const auto&... values) {
      return CommandTraits<kMethod>::run(*world, view(values)...);
    };
    promise.set_value(world != nullptr ? std::apply(run, arguments) : Outcome(refusal));
  }

  std::tuple<Kept<Parameters>...> arguments;
  std::promise<Outcome> promise;
};

}  // namespace detail

struct InboxOptions {
  /// The most events that wait at once, and the most commands. Each event takes the room of the schema's
  /// largest.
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

  /// Runs a command on the database's thread at the next pump() or frame_start(), paused or not, in the order
  /// sent. Name it by its method, as in `run<&game::Database::buy>(1, "axe", 5)`. The future gets what that
  /// method returns: Code::busy if the inbox is full, and Code::refused if it or the database ends first.
  template <auto kMethod, class... Arguments>
  auto run(Arguments&&... arguments) const {
    const auto command =
        std::make_shared<detail::PostedCommand<kMethod>>(std::forward<Arguments>(arguments)...);
    auto outcome = command->promise.get_future();
    post([command](detail::World* world, const Status& refusal) { command->settle(world, refusal); });
    return outcome;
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
  void post(Callback<void(detail::World*, const Status&)> command) const;

  std::shared_ptr<detail::InboxState> state_;
};

}  // namespace tidepool
