// Runs a command on a real terminal, types at it, and waits for what it shows.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include "tests/cli/shell.h"

namespace tidepool::testing {

class Terminal {
 public:
  /// `arguments` are those of `tidepool`, which runs in the shell's folder.
  Terminal(const Shell& shell, const std::string& arguments, const std::string& environment = "")
      : terminal_(posix_openpt(O_RDWR | O_NOCTTY)) {
    REQUIRE((terminal_ >= 0 && grantpt(terminal_) == 0 && unlockpt(terminal_) == 0));
    const winsize size{.ws_row = 50, .ws_col = 200};
    ioctl(terminal_, TIOCSWINSZ, &size);
    const std::string command =
        "cd '" + shell.folder() +
        "' && exec env TERM=xterm LC_ALL=C.UTF-8 NO_COLOR= TIDEPOOL_HISTORY=history " + environment +
        " '" TIDEPOOL_BUILD_DIR "/tidepool' " + arguments;
    const std::string name = ptsname(terminal_);
    child_ = fork();
    REQUIRE(child_ >= 0);
    if (child_ != 0) return;
    setsid();
    const int own = open(name.c_str(), O_RDWR);
    ioctl(own, TIOCSCTTY, 0);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(own, stream);
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    if (child_ > 0) {
      kill(child_, SIGKILL);
      waitpid(child_, nullptr, 0);
    }
    close(terminal_);
  }

  void type(const std::string& keys) const {
    REQUIRE(write(terminal_, keys.data(), keys.size()) == std::ssize(keys));
  }

  /// Waits for the prompt, and for the editor to take over the keys, and then types.
  void answer(const std::string& keys, const std::string& prompt = "tidepool> ") {
    expect(prompt);
    termios modes{};
    for (int tries = 0; tries < 10'000 && tcgetattr(terminal_, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
         ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    type(keys);
  }

  /// Waits for this text, and returns what was shown since the last such text.
  std::string expect(const std::string& piece) {
    while (!contains(unread_, piece) && read_more()) {
    }
    INFO("waiting for `", piece, "` in: ", unread_);
    REQUIRE(contains(unread_, piece));
    const std::size_t end = unread_.find(piece) + piece.size();
    std::string shown = unread_.substr(0, end);
    unread_.erase(0, end);
    return shown;
  }

  int exit_status() {
    while (read_more()) {
    }
    int status = 0;
    if (has_closed_) waitpid(std::exchange(child_, 0), &status, 0);
    return has_closed_ && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  bool read_more() {
    constexpr int kPatienceMilliseconds = 60'000;
    pollfd waiting{.fd = terminal_, .events = POLLIN};
    if (poll(&waiting, 1, kPatienceMilliseconds) != 1) return false;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(terminal_, bytes.data(), bytes.size());
    has_closed_ = count <= 0;
    if (!has_closed_) unread_.append(bytes.data(), static_cast<std::size_t>(count));
    return !has_closed_;
  }

  int terminal_;
  pid_t child_ = 0;
  std::string unread_;
  bool has_closed_ = false;
};

}  // namespace tidepool::testing
