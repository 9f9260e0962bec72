// The child is this same program, which reads its orders from standard input.
#include "tests/persistent/child.h"

#include <doctest/doctest.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "src/base/platform/console.h"

namespace tidepool::testing {
namespace {

struct Orders {
  /// From or_exit(), since the program may be loaded elsewhere each time.
  std::uintptr_t entry = 0;
  alignas(std::max_align_t) std::array<char, 64> work{};
  std::array<char, 1024> folder{};
};

std::uintptr_t landmark() { return reinterpret_cast<std::uintptr_t>(&or_exit); }

TEST_CASE("as another test's child" * doctest::skip()) {
  const detail::StandardStreams streams;
  Orders orders;
  REQUIRE(std::fread(&orders, sizeof(orders), 1, stdin) == 1);
  FaultyDisk disk;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  reinterpret_cast<Child::Entry>(landmark() + orders.entry)(orders.work.data(), Folder(orders.folder.data()),
                                                            {disk});
}

}  // namespace

void Child::Line::send(int number) const {
  if (std::fwrite(&number, sizeof(number), 1, stdout) != 1 || std::fflush(stdout) != 0) std::_Exit(1);
}

void Child::Line::pause(int number) const {
  send(number);
  if (std::fgetc(stdin) == EOF) std::_Exit(1);
}

Child::Child(const Folder& folder, std::string_view work, Entry entry) : process_("as another test's child") {
  Orders orders{reinterpret_cast<std::uintptr_t>(entry) - landmark()};
  REQUIRE(work.copy(orders.work.data(), orders.work.size()) == work.size());
  folder.path().copy(orders.folder.data(), orders.folder.size() - 1);
  REQUIRE(process_->write({reinterpret_cast<const char*>(&orders), sizeof(orders)}));
}

std::optional<int> Child::receive() const {
  const std::optional<std::string> bytes = process_->read(sizeof(int));
  if (!bytes) return std::nullopt;
  int number = 0;
  std::memcpy(&number, bytes->data(), sizeof(number));
  return number;
}

int Child::await() const {
  const std::optional<int> number = receive();
  REQUIRE(number);
  return *number;
}

void Child::resume() const { REQUIRE(process_->write(".")); }

void Child::kill() {
  if (!process_) return;
  process_->kill();
  join();
}

bool Child::join() {
  const std::optional<int> status = process_->wait();
  process_.reset();
  CHECK(status.value_or(0) == 0);
  return !status;
}

void or_exit(const Status& status) {
  if (status) return;
  std::fprintf(stderr, "the child failed: %s\n", status.message().c_str());
  std::_Exit(1);
}

}  // namespace tidepool::testing
