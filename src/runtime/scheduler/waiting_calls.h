// Keeps the `call`s of frames that have ended until they are committed, and sees that each is committed once.
//
// The frame state can be rewound and the save cannot, and a call is where the two meet. So each frame's calls
// form a batch, which a snapshot shares for as long as it lasts. At a restore, the batches say what has
// become of the calls that were waiting then, and a count of commits says whether any later ones have reached
// the save.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tidepool/detail/world.h"

namespace tidepool::detail {

/// The calls of one frame, or of one run of an `on call` system.
struct CallBatch {
  /// A batch has `failed` if it has had its turn and changed nothing.
  enum class State : std::uint8_t { waiting, committed, failed };

  State state = State::waiting;
  /// For an `on call` system, the frame that comes next.
  std::int64_t frame = 0;
  bool is_from_frame = true;
  bool is_held = false;
  std::size_t count = 0;
  std::vector<std::byte> entries;
  /// Once it has run: whether any call succeeded, and what those sent, as PackedEvents.
  bool has_succeeded = false;
  std::vector<std::byte> events;
};

/// How the calls stood when a snapshot was taken.
struct CallMark {
  /// The database's count of committed batches, which also tells one database from another, and its value.
  std::shared_ptr<const std::uint64_t> counter;
  std::uint64_t commits = 0;
  std::vector<std::shared_ptr<CallBatch>> waiting;
};

/// The same failure, with `context` in front of its message.
Status with_context(const Status& cause, const std::string& context);
/// What to return for a call that failed.
Status failure_of(const CallsReport::Failure& call);

class WaitingCalls {
 public:
  explicit WaitingCalls(World& world) : world_(world) {}

  /// Makes a batch of what is in the world's CallQueue, and empties that.
  void take_queued(std::int64_t frame, bool is_from_frame);

  /// Ending the hold releases every batch.
  void set_holding(bool holds);
  void release_through(std::int64_t frame);
  /// `occasion` completes "... because". It is for the log.
  void drop_held(std::string_view occasion);

  std::size_t count() const;
  /// Whether any are waiting that are not held.
  bool has_due() const { return !batches_.empty() && !batches_.front()->is_held; }
  /// Runs those in order, in one transaction with a savepoint each. If the save is busy, its disk fails or
  /// memory runs out, nothing has happened and they go on waiting. The caller passes on the report's
  /// failures.
  Status commit(CallsReport& report);
  /// The same for a caller with no report, so it logs them.
  Status commit();
  /// Takes over the calls that a statement has queued, and unless they are held commits them behind those
  /// that wait. If one of them fails, or the commit does, they are dropped and nothing else has happened.
  Status commit_statement(std::int64_t frame);
  void log(std::span<const CallsReport::Failure> failures) const;
  /// While this is set, it gets those lines in place of the log.
  void divert_log(Callback<void(std::string_view line)> listener) { diversion_ = std::move(listener); }

  // For snapshots. A null mark is that of a decoded one, which has no calls behind it that are not committed.

  void mark(CallMark& into) const;
  /// Refuses if calls that were queued after the mark have been committed.
  Status check_rewind(const CallMark* mark) const;
  /// Refuses if calls that were queued before the mark have not been.
  Status check_settled(const CallMark* mark) const;
  /// The events of the calls that were waiting at the mark and have been committed since. The snapshot lacks
  /// them, and the calls will not run again, so they must be sent to whatever store it is loaded into.
  void leave_room_for_late_events(const CallMark* mark, Image& image) const;
  Status send_late_events(const CallMark* mark, EphemeralStore& store) const;
  /// Leaves just the calls that were waiting at the mark and have not run since.
  void rewind(const CallMark* mark);
  /// Whether the last rewind found this frame's calls among those committed since its mark.
  bool has_resent(std::int64_t frame) const { return frame <= last_resent_frame_; }
  void forget_resent() { last_resent_frame_ = -1; }

 private:
  using Batches = std::span<const std::shared_ptr<CallBatch>>;

  Batches waiting_at(const CallMark* mark) const;
  Batches due() const;
  std::shared_ptr<CallBatch> unused_batch();
  /// With `needs_last`, a call of the last batch that fails takes everything back.
  Status run(Batches batches, CallsReport& report, bool needs_last = false);
  void retire(Batches batches, bool were_saved);
  Status run(CallBatch& batch, CallsReport& report);

  World& world_;
  /// In the order queued. The held ones come last.
  std::vector<std::shared_ptr<CallBatch>> batches_;
  /// Every batch that was ever made. One that nothing else shares is used again, so a warm frame allocates
  /// nothing.
  std::vector<std::shared_ptr<CallBatch>> pool_;
  std::size_t next_in_pool_ = 0;
  std::shared_ptr<std::uint64_t> commits_ = std::make_shared<std::uint64_t>(0);
  bool is_holding_ = false;
  std::int64_t last_resent_frame_ = -1;
  Callback<void(std::string_view line)> diversion_;
};

}  // namespace tidepool::detail
