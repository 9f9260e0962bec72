// What two shared libraries export, so that both can use one database.
#pragma once

#include "arena.tide.h"

#if defined(_WIN32)
#define MODULE_EXPORT __declspec(dllexport)
#else
#define MODULE_EXPORT [[gnu::visibility("default")]]
#endif
#if defined(BUILDS_ENGINE)
#define ENGINE_API MODULE_EXPORT
#else
#define ENGINE_API
#endif
#if defined(BUILDS_PLUGIN)
#define PLUGIN_API MODULE_EXPORT
#else
#define PLUGIN_API
#endif

namespace engine {

/// The Arena at 1,000 units, before its first frame.
ENGINE_API arena::Database open(bool force_scalar);
ENGINE_API tidepool::Status play(arena::Database& db, int frames);

}  // namespace engine

namespace plugin {

/// Adds a system that keeps `bodies` up to date.
PLUGIN_API tidepool::Status watch(arena::Database& db, int& bodies);
PLUGIN_API tidepool::Status enrol_players(arena::Database& db);
PLUGIN_API arena::outcome::Row outcome(const arena::Database& db);

}  // namespace plugin
