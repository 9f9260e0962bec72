// What a database's inboxes delivered and how its time passed, kept so that its frames can be run again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tidepool/database.h"

namespace tidepool {

namespace detail {
class RecordingState;
}  // namespace detail

struct RecordingOptions {
  /// Makes a recording that needs only the schema, for a bug report. It also keeps the first frame's world,
  /// all that the host's commands and other calls change between frames, the saved rows that systems read,
  /// and a digest of each table after each frame. Each frame then reads all of that state three times.
  bool standalone = false;
};

/// It grows in memory, from `operator new`, and may outlast its database. Until it stops or the database
/// closes, its calls belong to the database's thread. Unless it is standalone, whatever the host does to the
/// database directly is not recorded.
class Recording {
 public:
  /// Records from the next frame on. On the database's thread, outside a system. Elsewhere it fails with
  /// Code::refused.
  static Result<Recording> start(Database& database, const RecordingOptions& options = {});
  /// From what encode() gave. Fails with Code::corrupt for damaged bytes, and Code::incompatible for newer
  /// ones.
  static Result<Recording> decode(std::span<const std::uint8_t> bytes);
  Recording(Recording&&) noexcept = default;
  Recording& operator=(Recording&&) noexcept = default;

  /// A frame that has not ended is left out.
  void stop();
  /// The frames recorded, aborted ones included.
  std::size_t size() const;
  bool is_standalone() const;
  /// The default options, with the recorded database's `fixed_step` and `max_fixed_steps`.
  Options timing() const;
  /// The frames that have ended, as bytes with a version and a checksum.
  Result<std::vector<std::uint8_t>> encode() const;

  /// Runs the recorded frame at `position`, paused or not, and returns what the frame does. The database's
  /// own inboxes wait meanwhile. It must have the same event tables, `fixed_step` and `max_fixed_steps`, have
  /// reached that frame and tick, and at position 0 have the digest that the recorded one had. If not,
  /// nothing runs and the failure is Code::incompatible.
  ///
  /// It runs no `call`, so the save is not written. The events that the recorded calls sent arrive as they
  /// did.
  ///
  /// A standalone one replaces the database's state at position 0, and repeats the host's changes. If systems
  /// read saved tables, the database must have no file, or Durability::none. Code::incompatible then also
  /// names the first frame and table whose digest is not the recorded one.
  Status replay(Database& database, std::size_t position) const;

 private:
  explicit Recording(std::shared_ptr<detail::RecordingState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::RecordingState> state_;
};

}  // namespace tidepool
