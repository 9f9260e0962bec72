// The README's example.
#include <iostream>

#include "race.tide.h"

namespace {

tidepool::Status play(const char* save_file) {
  TIDEPOOL_TRY_VALUE(db, race::Database::open({.path = save_file}));
  TIDEPOOL_TRY_VALUE(ada, db.table<race::Pilot>().upsert({.id = 1, .name = "Ada"}));
  TIDEPOOL_TRY(db.spawn(race::Ship{.pilot = ada, .speed = 30}).status());

  for (int frame = 0; frame < 60; ++frame) TIDEPOOL_TRY(db.frame().step());

  return db.leaders(3, [](const auto& row) { std::cout << row.name << " is at " << row.x << "\n"; });
}

}  // namespace

int main(int count, char** arguments) {
  const tidepool::Status status = play(count > 1 ? arguments[1] : "race.db");
  if (!status) std::cerr << status.message() << "\n";
  return status ? 0 : 1;
}
