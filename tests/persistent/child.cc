// fork(), and a pipe each way.
#include "tests/persistent/child.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <utility>

namespace tidepool::testing {

void Child::Line::send(int number) const {
  if (write(to_parent, &number, sizeof(number)) != sizeof(number)) _exit(1);
}

void Child::Line::pause(int number) const {
  send(number);
  if (char word = 0; read(from_parent, &word, 1) != 1) _exit(1);
}

Child::Child(const std::function<void(const Line&)>& work) {
  int up[2];
  int down[2];
  REQUIRE((pipe(up) == 0 && pipe(down) == 0));
  process_ = fork();
  REQUIRE(process_ >= 0);
  if (process_ == 0) {
    close(down[1]);
    work({up[1], down[0]});
    _exit(0);
  }
  close(up[1]);
  close(down[0]);
  line_ = {up[0], down[1]};
}

std::optional<int> Child::receive() const {
  int number = 0;
  return read(line_.to_parent, &number, sizeof(number)) > 0 ? std::optional(number) : std::nullopt;
}

int Child::await() const {
  const std::optional<int> number = receive();
  REQUIRE(number);
  return *number;
}

void Child::resume() const { REQUIRE(write(line_.from_parent, "", 1) == 1); }

void Child::kill() {
  if (process_ == 0) return;
  ::kill(process_, SIGKILL);
  join();
}

bool Child::join() {
  int status = 0;
  waitpid(std::exchange(process_, 0), &status, 0);
  close(line_.to_parent);
  close(line_.from_parent);
  const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  CHECK((was_killed || status == 0));
  return was_killed;
}

void or_exit(const Status& status) {
  if (status) return;
  std::fprintf(stderr, "the child failed: %s\n", status.message().c_str());
  _exit(1);
}

void crash(const std::function<void(const Child::Line&)>& work) { Child(work).await(); }

}  // namespace tidepool::testing
