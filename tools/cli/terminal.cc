// Writes to stdout and stderr, keeping them in order when they share a terminal.
#include "tools/cli/terminal.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace tidepool::cli {

void print(std::string_view result) { std::fwrite(result.data(), 1, result.size(), stdout); }

void print_message(std::string_view message) {
  std::fflush(stdout);
  std::fwrite(message.data(), 1, message.size(), stderr);
}

bool finish_output() { return std::fflush(stdout) == 0 && std::ferror(stdout) == 0; }

bool messages_take_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDERR_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace tidepool::cli
