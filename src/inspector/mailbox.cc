// A letter lives on the stack of the thread that waits for it, which leaves only once it is answered or
// withdrawn.
#include "src/inspector/mailbox.h"

namespace tidepool::inspector {
namespace {

Status closed_database() {
  return {Code::refused, "the game has closed its database, or ended the inspector"};
}

}  // namespace

Status Mailbox::run(const Errand& errand) {
  constexpr std::chrono::seconds kPatience{5};
  Letter letter{errand};
  std::unique_lock lock(mutex_);
  if (is_closed_) return closed_database();
  waiting_.push_back(&letter);
  has_mail_ = true;
  while (!answered_.wait_for(lock, kPatience, [&] { return letter.outcome.has_value(); })) {
    if (std::erase(waiting_, &letter) != 0)
      return {Code::busy, "the game is running no frames; while it is paused, it must still call pump()"};
  }
  return *letter.outcome;
}

void Mailbox::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  for (Letter* letter : std::exchange(waiting_, {})) letter->outcome = closed_database();
  answered_.notify_all();
}

// Waking a thread may give it this one's core, so that waits until the errands are done.
void Mailbox::between_frames(detail::World& world) {
  if (!has_mail_.load(std::memory_order_relaxed)) return;
  constexpr std::chrono::microseconds kShareOfFrame{500};
  deadline_ = Clock::now() + kShareOfFrame;
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() && has_time()) {
    Letter& letter = *waiting_.front();
    waiting_.pop_front();
    lock.unlock();
    Status outcome = letter.errand(world.database());
    lock.lock();
    letter.outcome = std::move(outcome);
  }
  has_mail_ = !waiting_.empty();
  lock.unlock();
  answered_.notify_all();
}

}  // namespace tidepool::inspector
