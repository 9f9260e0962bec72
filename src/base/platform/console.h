// What the command line needs of the operating system. The libraries do not link it.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

namespace tidepool::detail {

/// For as long as one lasts, the standard streams carry bytes as they are, and a terminal takes them as UTF-8
/// with escape sequences.
class StandardStreams {
 public:
  StandardStreams();
  StandardStreams(const StandardStreams&) = delete;
  StandardStreams& operator=(const StandardStreams&) = delete;
  ~StandardStreams();

 private:
  [[maybe_unused]] unsigned code_page_ = 0;
};

/// These give UTF-8. `count` and `arguments` are main()'s.
std::vector<std::string> program_arguments(int count, char** arguments);
std::optional<std::string> environment_variable(const char* name);
std::optional<std::string> home_folder();

bool is_terminal(std::FILE* stream);
/// Reads a line that is typed, with its line break and such editing as the terminal has. It is empty after
/// Ctrl-C, and nothing at the end of the input.
std::optional<std::string> read_typed_line();

/// Ctrl-C calls `handle`, perhaps on another thread or in a signal handler, and ends the program unless that
/// returns true.
void catch_interrupts(bool (*handle)());
/// Does what Ctrl-Z would.
void suspend_job();

}  // namespace tidepool::detail
