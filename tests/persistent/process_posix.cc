// Processes on Linux.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "tests/persistent/process.h"

namespace tidepool::testing {

bool has_posix_files() { return true; }

Process::Process(const std::string& test_case) {
  std::array<int, 2> up{};
  std::array<int, 2> down{};
  if (pipe2(up.data(), O_CLOEXEC) != 0 || pipe2(down.data(), O_CLOEXEC) != 0) std::abort();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, down[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, up[1], STDOUT_FILENO);
  std::array<std::string, 4> words = {"/proc/self/exe", "--quiet", "--no-skip", "--test-case=" + test_case};
  const std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(), words[3].data()};
  pid_t process = 0;
  if (posix_spawn(&process, arguments[0], &actions, nullptr, arguments.data(), environ) != 0) std::abort();
  posix_spawn_file_actions_destroy(&actions);
  close(up[1]);
  close(down[0]);
  process_ = process;
  input_ = down[1];
  output_ = up[0];
}

std::optional<std::string> Process::read(std::size_t size) const {
  std::string bytes(size, '\0');
  return ::read(static_cast<int>(output_), bytes.data(), size) > 0 ? std::optional(bytes) : std::nullopt;
}

bool Process::write(std::string_view bytes) const {
  return ::write(static_cast<int>(input_), bytes.data(), bytes.size()) == std::ssize(bytes);
}

void Process::kill() const { ::kill(static_cast<pid_t>(process_), SIGKILL); }

std::optional<int> Process::wait() const {
  int status = 0;
  waitpid(static_cast<pid_t>(process_), &status, 0);
  close(static_cast<int>(input_));
  close(static_cast<int>(output_));
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL ? std::nullopt : std::optional(status);
}

void kill_this_process() {
  std::raise(SIGKILL);
  std::abort();
}

bool become_player(const std::string& folder, const std::string& file) {
  constexpr uid_t kNobody = 65534;
  return geteuid() != 0 || (chown(folder.c_str(), kNobody, kNobody) == 0 &&
                            chown(file.c_str(), kNobody, kNobody) == 0 && setuid(kNobody) == 0);
}

}  // namespace tidepool::testing
