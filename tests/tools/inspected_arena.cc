// An Arena that runs until it is ended, for inspector.cjs. It prints the address of an inspector that may
// write, and then of one that may not.
#include <chrono>
#include <iostream>
#include <thread>

#include "arena.tide.h"
#include "tidepool/inspector.h"

namespace {

tidepool::Status play() {
  TIDEPOOL_TRY_VALUE(db, arena::Database::open());
  for (int id = 1; id <= 1000; ++id) {
    const std::string name =
        id == 1 ? "<img src=x onerror=document.title='taken'>" : "player" + std::to_string(id);
    TIDEPOOL_TRY(db.table<arena::Player>().insert({.id = id, .name = name, .level = id % 50 + 1}).status());
  }
  db.singleton<arena::Setting>() = {.units = 10'000, .shots_per_tick = 64};
  TIDEPOOL_TRY(db.frame().pump(1.0 / 60));  // So that there are units, however soon a test pauses.
  TIDEPOOL_TRY_VALUE(inspector, tidepool::Inspector::start(db, {.allow_writes = true}));
  std::cout << inspector.address() << std::endl;
  TIDEPOOL_TRY_VALUE(reader, tidepool::Inspector::start(db));
  std::cout << reader.address() << std::endl;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(8))) TIDEPOOL_TRY(db.frame().pump(1.0 / 60));
}

}  // namespace

int main() {
  std::cerr << play().message() << "\n";
  return 1;
}
