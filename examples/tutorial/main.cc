// The tutorial's host: docs/tutorial.md walks through it.
#include <iostream>

#include "meadow.tide.h"

namespace {

tidepool::Status play(const char* save_file) {
  auto opened = meadow::Database::open({.path = save_file});
  if (!opened) return opened.status();
  meadow::Database& db = *opened;

  auto dolly = db.spawn(meadow::Sheep{.name = "Dolly"}, meadow::Motion{.velocity = {7, 0}});
  if (!dolly) return dolly.status();
  TIDEPOOL_TRY(db.spawn(meadow::Sheep{.name = "Shaun"}, meadow::Motion{.velocity = {22, 1}}).status());
  if (auto sheep = db.table<meadow::Sheep>().find(*dolly)) sheep->energy += 20;

  float furthest = 0;
  const auto watch = [&](tidepool::Read<meadow::Motion> motions) {
    motions.each([&](auto motion) { furthest = motion.at.x > furthest ? motion.at.x : furthest; });
  };
  TIDEPOOL_TRY(db.frame().add_system({.name = "watch", .phase = tidepool::Phase::late_update}, watch));

  TIDEPOOL_TRY(db.save_world("morning"));

  for (int frame = 0; frame < 120; ++frame) {
    TIDEPOOL_TRY(db.frame().pump(1.0 / 60));
    TIDEPOOL_TRY(db.keep_records());
  }

  TIDEPOOL_TRY(db.load_world("morning"));

  std::cout << "The flock got " << static_cast<int>(furthest) << " metres.\n";
  return db.best(3, [](const auto& row) { std::cout << row.name << " ate " << row.meals << " meals.\n"; });
}

}  // namespace

int main(int count, char** arguments) {
  const tidepool::Status status = play(count > 1 ? arguments[1] : "meadow.db");
  if (!status) std::cerr << status.message() << "\n";
  return status ? 0 : 1;
}
