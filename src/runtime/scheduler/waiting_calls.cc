// Commits, holds and rewinds batches of calls.
#include "src/runtime/scheduler/waiting_calls.h"

#include <algorithm>
#include <limits>

#include "src/runtime/scheduler/call_entries.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "storage/ephemeral/packed_events.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Whether the save may take the same writes later.
bool is_passing(const Status& failure) { return failure.code() == Code::busy || failure.code() == Code::io; }

std::size_t count_calls(std::span<const std::shared_ptr<CallBatch>> batches) {
  std::size_t count = 0;
  for (const std::shared_ptr<CallBatch>& batch : batches) count += batch->count;
  return count;
}

std::string queued_calls(std::size_t count) {
  return concat(count, count == 1 ? " queued call" : " queued calls");
}

}  // namespace

Status with_context(const Status& cause, const std::string& context) {
  const bool named = cause.name() != to_string(cause.code());
  return {cause.code(), concat(context, ": ", cause.message()), named ? std::string(cause.name()) : ""};
}

Status failure_of(const CallsReport::Failure& call) {
  return with_context(call.status, concat("the call of `", call.command, "` failed"));
}

// The search goes on from where the last one ended, since batches fall free in about the order of their use.
// The pool doubles when it fails, so that a long queue is not searched for every frame.
std::shared_ptr<CallBatch> WaitingCalls::unused_batch() {
  for (std::size_t tried = 0; tried < pool_.size(); ++tried) {
    next_in_pool_ = (next_in_pool_ + 1) % pool_.size();
    if (pool_[next_in_pool_].use_count() == 1) return pool_[next_in_pool_];
  }
  next_in_pool_ = pool_.size();
  while (pool_.size() <= 2 * next_in_pool_) pool_.push_back(std::make_shared<CallBatch>());
  return pool_[next_in_pool_];
}

void WaitingCalls::take_queued(std::int64_t frame, bool is_from_frame) {
  CallQueue& queue = world_.calls();
  if (queue.empty()) return;
  CallBatch& batch = *batches_.emplace_back(unused_batch());
  batch.state = CallBatch::State::waiting;
  batch.frame = frame;
  batch.is_from_frame = is_from_frame;
  batch.is_held = is_holding_;
  batch.count = 0;
  batch.entries.assign(queue.entries().begin(), queue.entries().end());
  queue.truncate(0);
  each_call(world_.calls(), batch.entries, [&](const CommandCode& /*command*/, std::byte* /*arguments*/) {
    ++batch.count;
    return true;
  });
}

void WaitingCalls::set_holding(bool holds) {
  is_holding_ = holds;
  if (!holds) release_through(std::numeric_limits<std::int64_t>::max());
}

void WaitingCalls::release_through(std::int64_t frame) {
  for (std::size_t i = 0; i < batches_.size() && (!batches_[i]->is_held || batches_[i]->frame <= frame); ++i)
    batches_[i]->is_held = false;
}

void WaitingCalls::drop_held(std::string_view occasion) {
  const std::size_t kept = due().size();
  const std::size_t dropped = count_calls(Batches(batches_).subspan(kept));
  batches_.resize(kept);
  if (dropped == 0) return;
  const Hold hold(world_);
  world_.log(LogLevel::warning, concat("dropped ", queued_calls(dropped), " of unconfirmed frames, because ",
                                       occasion, "; to commit held calls, confirm their frames first"));
}

std::size_t WaitingCalls::count() const { return count_calls(batches_); }

WaitingCalls::Batches WaitingCalls::due() const {
  return {batches_.begin(), std::ranges::find(batches_, true, &CallBatch::is_held)};
}

Status WaitingCalls::commit(CallsReport& report) {
  const Batches batches = due();
  if (batches.empty()) return {};
  const Status status = run(batches, report);
  const std::size_t calls = count_calls(batches);
  if (!status) {
    report.succeeded = 0;
    report.failures.clear();
  }
  if (is_passing(status) || status.code() == Code::out_of_memory) {
    return {status.code(), concat(queued_calls(calls),
                                  " could not be saved, and will be tried again by the "
                                  "next frame or flush(): ",
                                  status.message())};
  }
  retire(batches, status.ok());
  if (status) return {};
  return {status.code(),
          concat("dropped ", queued_calls(calls), " that cannot be saved: ", status.message())};
}

void WaitingCalls::retire(Batches batches, bool were_saved) {
  for (const std::shared_ptr<CallBatch>& batch : batches) {
    const bool is_committed = were_saved && batch->has_succeeded;
    batch->state = is_committed ? CallBatch::State::committed : CallBatch::State::failed;
    *commits_ += is_committed ? 1 : 0;
    if (is_committed && batch->is_from_frame)
      world_.runner().hooks().on_call_events(batch->frame, batch->events);
  }
  batches_.erase(batches_.begin(), batches_.begin() + std::ssize(batches));
}

Status WaitingCalls::commit_statement(std::int64_t frame) {
  if (world_.calls().empty()) return {};
  take_queued(frame, false);
  if (batches_.back()->is_held) return {};
  CallsReport report;
  if (Status status = run(batches_, report, true); !status) {
    batches_.pop_back();
    return status;
  }
  retire(batches_, true);
  log(report.failures);
  return {};
}

Status WaitingCalls::commit() {
  CallsReport report;
  Status status = commit(report);
  log(report.failures);
  return status;
}

Status WaitingCalls::run(Batches batches, CallsReport& report, bool needs_last) {
  Transaction all(world_);
  TIDEPOOL_TRY(all.status());
  std::size_t earlier_failures = 0;
  for (const std::shared_ptr<CallBatch>& batch : batches) {
    earlier_failures = report.failures.size();
    TIDEPOOL_TRY(run(*batch, report));
  }
  if (needs_last && report.failures.size() > earlier_failures)
    return failure_of(report.failures[earlier_failures]);
  return all.commit();
}

Status WaitingCalls::run(CallBatch& batch, CallsReport& report) {
  const std::size_t earlier_events = world_.saved_store().unsent_events().size();
  const std::uint32_t earlier_successes = report.succeeded;
  Status setback;
  each_call(world_.calls(), batch.entries, [&](const CommandCode& command, std::byte* arguments) {
    Status status = run_call(world_, command, arguments);
    if (status) {
      ++report.succeeded;
    } else if (is_passing(status)) {
      setback = std::move(status);
    } else {
      report.failures.push_back({command.name, std::move(status), batch.frame});
    }
    return setback.ok();
  });
  batch.has_succeeded = report.succeeded != earlier_successes;
  const PackedEvents sent = world_.saved_store().unsent_events().subspan(earlier_events);
  batch.events.assign(sent.begin(), sent.end());
  return setback;
}

void WaitingCalls::log(std::span<const CallsReport::Failure> failures) const {
  const Hold hold(world_);
  for (const CallsReport::Failure& failure : failures) {
    const std::string line = concat("a queued call of `", failure.command, "` failed in frame ",
                                    failure.frame, ", and changed nothing: ", failure.status.message());
    diversion_ ? diversion_(line) : world_.log(LogLevel::warning, line);
  }
}

void WaitingCalls::mark(CallMark& into) const {
  into.counter = commits_;
  into.commits = *commits_;
  into.waiting = batches_;
}

// Another database's calls are for its own save, and its thread may be using them.
WaitingCalls::Batches WaitingCalls::waiting_at(const CallMark* mark) const {
  return mark != nullptr && mark->counter == commits_ ? Batches(mark->waiting) : Batches();
}

Status WaitingCalls::check_rewind(const CallMark* mark) const {
  if (mark == nullptr) return {};
  const auto late = std::ranges::count(waiting_at(mark), CallBatch::State::committed, &CallBatch::state);
  const std::uint64_t known =
      (mark->counter == commits_ ? mark->commits : 0) + static_cast<std::uint64_t>(late);
  if (known == *commits_) return {};
  return {Code::refused,
          "cannot restore the snapshot: calls that were queued after it are in the save, and playing their "
          "frames again would repeat them; hold calls until their frames are confirmed (hold_calls(), "
          "`.hold on`), or restore and keep them (`keep_calls`, `.restore keep`)"};
}

Status WaitingCalls::check_settled(const CallMark* mark) const {
  const Batches batches = waiting_at(mark);
  const auto waiting = std::ranges::find(batches, CallBatch::State::waiting, &CallBatch::state);
  if (waiting == batches.end()) return {};
  return {Code::refused, concat("cannot encode the snapshot: the calls of frame ", (*waiting)->frame,
                                " are not in the save yet, and a game that loaded it would lack them; ",
                                (*waiting)->is_held ? "confirm that frame first" : "flush() first")};
}

void WaitingCalls::leave_room_for_late_events(const CallMark* mark, Image& image) const {
  for (const std::shared_ptr<CallBatch>& batch : waiting_at(mark)) {
    if (batch->state == CallBatch::State::committed)
      leave_room_for_events(image, world_.ephemeral(), batch->events);
  }
}

Status WaitingCalls::send_late_events(const CallMark* mark, EphemeralStore& store) const {
  for (const std::shared_ptr<CallBatch>& batch : waiting_at(mark)) {
    if (batch->state == CallBatch::State::committed) TIDEPOOL_TRY(send_events(store, batch->events));
  }
  return {};
}

void WaitingCalls::rewind(const CallMark* mark) {
  batches_.clear();
  forget_resent();
  for (const std::shared_ptr<CallBatch>& batch : waiting_at(mark)) {
    if (batch->state == CallBatch::State::waiting) batches_.push_back(batch);
    if (batch->state == CallBatch::State::committed && batch->is_from_frame)
      last_resent_frame_ = batch->frame;
  }
  set_holding(is_holding_);
}

}  // namespace tidepool::detail
