// The command line on POSIX.
#include "src/base/platform/console.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace tidepool::detail {
namespace {

// A signal handler can reach nothing else.
std::atomic<bool (*)()> interrupt_handler =
    nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void on_interrupt(int /*signal*/) {
  if (interrupt_handler.load()()) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

}  // namespace

StandardStreams::StandardStreams() = default;
StandardStreams::~StandardStreams() = default;

std::vector<std::string> program_arguments(int count, char** arguments) {
  return {arguments, arguments + count};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<std::string> home_folder() { return environment_variable("HOME"); }

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

std::optional<std::string> read_typed_line() {
  std::string line;
  for (char letter = 0; letter != '\n'; line += letter) {
    const ssize_t got = read(STDIN_FILENO, &letter, 1);
    if (got != 1) return got < 0 && errno == EINTR ? std::optional<std::string>("") : std::nullopt;
  }
  return line;
}

// With no SA_RESTART, so that a read from the terminal ends too.
void catch_interrupts(bool (*handle)()) {
  interrupt_handler = handle;
  struct sigaction action = {};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
}

void suspend_job() { kill(0, SIGTSTP); }

}  // namespace tidepool::detail
