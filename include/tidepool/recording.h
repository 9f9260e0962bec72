// What a database's inboxes delivered and how its time passed, kept so that its frames can be run again.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "tidepool/database.h"

namespace tidepool {

namespace detail {
class RecordingState;
}  // namespace detail

/// It grows in memory, from `operator new`, and may outlast its database. Until it stops or the database
/// closes, its calls belong to the database's thread. Whatever the host does to the database directly is not
/// recorded.
class Recording {
 public:
  /// Records from the next frame on. On the database's thread, outside a system. Elsewhere it fails with
  /// Code::refused.
  static Result<Recording> start(Database& database);
  Recording(Recording&&) noexcept = default;
  Recording& operator=(Recording&&) noexcept = default;

  /// A frame that has not ended is left out.
  void stop();
  /// The frames recorded, aborted ones included.
  std::size_t size() const;

  /// Runs the recorded frame at `position`, paused or not, and returns what the frame does. The database's
  /// own inboxes wait meanwhile. It must have the same event tables, `fixed_step` and `max_fixed_steps`, have
  /// reached that frame and tick, and at position 0 have the digest that the recorded one had. If not,
  /// nothing runs and the failure is Code::incompatible.
  ///
  /// It runs no `call`, so the save is not written. The events that the recorded calls sent arrive as they
  /// did.
  Status replay(Database& database, std::size_t position) const;

 private:
  explicit Recording(std::shared_ptr<detail::RecordingState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::RecordingState> state_;
};

}  // namespace tidepool
