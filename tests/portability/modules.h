// What two shared libraries export, so that both can use one database.
#pragma once

#include "arena.tide.h"

namespace engine {

/// The Arena at 1,000 units, before its first frame.
[[gnu::visibility("default")]] arena::Database open(bool force_scalar);
[[gnu::visibility("default")]] tidepool::Status play(arena::Database& db, int frames);

}  // namespace engine

namespace plugin {

/// Adds a system that keeps `bodies` up to date.
[[gnu::visibility("default")]] tidepool::Status watch(arena::Database& db, int& bodies);
[[gnu::visibility("default")]] tidepool::Status enrol_players(arena::Database& db);
[[gnu::visibility("default")]] arena::outcome::Row outcome(const arena::Database& db);

}  // namespace plugin
