// Writes to stdout and stderr, keeping them in order when they share a terminal.
#include "tools/cli/terminal.h"

#include <chrono>
#include <cstdio>
#include <optional>
#include <utility>

#include "src/base/platform/console.h"

namespace tidepool::cli {

namespace {

// The one line of progress, like the terminal, belongs to the whole process.
struct ProgressLine {
  std::optional<std::chrono::steady_clock::time_point> due;
  bool is_shown = false;
};

ProgressLine& progress_line() {
  static ProgressLine line;
  return line;
}

void clear_progress() {
  if (std::exchange(progress_line(), {}).is_shown) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void show_progress(std::string_view work, double share) {
  constexpr std::chrono::milliseconds kInterval{250};
  static const bool is_seen = detail::is_terminal(stderr);
  if (!is_seen) return;
  ProgressLine& line = progress_line();
  const auto now = std::chrono::steady_clock::now();
  if (line.due && now < *line.due) return;
  if (line.due) {
    std::fflush(stdout);
    std::fprintf(stderr, "\r%.*s %d%%\x1b[K", static_cast<int>(work.size()), work.data(),
                 static_cast<int>(share * 100));
    line.is_shown = true;
  }
  line.due = now + kInterval;
}

bool is_interactive() { return detail::is_terminal(stdin) && detail::is_terminal(stderr); }

void print(std::string_view result) {
  clear_progress();
  std::fwrite(result.data(), 1, result.size(), stdout);
}

void print_message(std::string_view message) {
  clear_progress();
  std::fflush(stdout);
  std::fwrite(message.data(), 1, message.size(), stderr);
}

bool finish_output() {
  clear_progress();
  return std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
}

bool messages_take_colour() {
  return detail::is_terminal(stderr) && detail::environment_variable("NO_COLOR").value_or("").empty();
}

}  // namespace tidepool::cli
