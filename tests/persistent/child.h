// A game in a process of its own, which the test can pause and kill.
#pragma once

#include <optional>
#include <type_traits>

#include "tests/persistent/faulty_disk.h"
#include "tests/persistent/process.h"
#include "tests/support/folder.h"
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

    FaultyDisk& disk;
  };

  /// The child calls `work(folder, line)`. It gets a copy of the bytes of `work`, which may therefore capture
  /// nothing but numbers, by value.
  template <class Work>
  Child(const Folder& folder, const Work& work)
      : Child(folder, {reinterpret_cast<const char*>(&work), sizeof(work)},
              [](const char* bytes, const Folder& own, const Line& line) {
                static_assert(std::is_trivially_copyable_v<Work>);
                (*reinterpret_cast<const Work*>(bytes))(own, line);
              }) {}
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

  using Entry = void (*)(const char* work, const Folder& folder, const Line& line);

 private:
  Child(const Folder& folder, std::string_view work, Entry entry);

  std::optional<Process> process_;
};

/// Ends the child with a failure, unless it is a success.
void or_exit(const Status& status);

/// Kills a child at its first pause, so that it leaves its files as a crash does.
template <class Work>
void crash(const Folder& folder, const Work& work) {
  Child(folder, work).await();
}

}  // namespace tidepool::testing
