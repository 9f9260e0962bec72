// What the tests of saves need of the operating system.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::testing {

/// Whether a file that SQLite has open can be deleted or replaced, and whether there are modes and links.
bool has_posix_files();

/// Another run of this program, with a pipe to its standard input and one from its standard output.
class Process {
 public:
  /// It runs only the test case of this name, and reports nothing.
  explicit Process(const std::string& test_case);

  /// Nothing once it has ended.
  std::optional<std::string> read(std::size_t size) const;
  bool write(std::string_view bytes) const;
  void kill() const;
  /// Gives its exit status, or nothing if it was killed. It comes last.
  std::optional<int> wait() const;

 private:
  std::intptr_t process_ = 0;
  std::intptr_t input_ = 0;
  std::intptr_t output_ = 0;
};

/// As Process::kill() would.
[[noreturn]] void kill_this_process();
/// Gives up any right to write whatever file there is, and takes these for its own.
bool become_player(const std::string& folder, const std::string& file);

}  // namespace tidepool::testing
