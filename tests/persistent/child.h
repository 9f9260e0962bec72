// A game in a process of its own, which the test can pause and kill.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "tidepool/status.h"

namespace tidepool::testing {

class Child {
 public:
  /// What the child can do besides its work. It has no test runner to report to.
  struct Line {
    /// Sends a number to the parent.
    void send(int number) const;
    /// The same, and then waits for resume().
    void pause(int number = 0) const;

    int to_parent;
    int from_parent;
  };

  explicit Child(const std::function<void(const Line&)>& work);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  /// The next number that it sends, or nothing once it has ended.
  std::optional<int> receive() const;
  /// Requires that it gets to its next pause.
  int await() const;
  void resume() const;
  void kill();
  /// Waits for its end, and requires that it did not fail. Returns whether it was killed.
  bool join();

 private:
  pid_t process_ = 0;
  Line line_ = {};
};

/// Ends the child with a failure, unless it is a success.
void or_exit(const Status& status);

/// Kills a child at its first pause, so that it leaves its files as a crash does.
void crash(const std::function<void(const Child::Line&)>& work);

}  // namespace tidepool::testing
