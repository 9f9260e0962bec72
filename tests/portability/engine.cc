// The library that opens the database and runs its frames.
#include "tests/portability/modules.h"

arena::Database engine::open(bool force_scalar) {
  arena::Database db = *arena::Database::open({.force_scalar = force_scalar});
  db.singleton<arena::Setting>() = {.units = 1000, .shots_per_tick = 64};
  return db;
}

tidepool::Status engine::play(arena::Database& db, int frames) {
  while (frames-- > 0) TIDEPOOL_TRY(db.frame().step());
  return {};
}
