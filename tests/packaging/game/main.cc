// Runs three frames, saves, and prints how far the snail got.
#include <cstdio>

#include "game.tide.h"

namespace {

tidepool::Status play() {
  TIDEPOOL_TRY_VALUE(db, game::Database::open({.fixed_step = 0.5}));
  TIDEPOOL_TRY(db.spawn(game::Snail{}).status());
  TIDEPOOL_TRY(db.frame().pump(1.5));
  TIDEPOOL_TRY(db.finish());
  std::printf("The snail got to %g.\n", db.table<game::Finish>().find(1)->x);
  return {};
}

}  // namespace

int main() { return play() ? 0 : 1; }
