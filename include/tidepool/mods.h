// Opens a built game with more tables and routines, given as text. Link `tidepool-compiler` to use it.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "tidepool/database.h"
#include "tidepool/detail/program.h"
#include "tidepool/run_limits.h"

namespace tidepool {

/// One file of a mod, written as a DLC's is. Its `import` lines are passed over, so list each of its files.
struct Mod {
  /// For messages, and for the save to know which tables belong together.
  std::string name;
  std::string source;
};

namespace detail {
Result<Database> open_with_mods(Program program, Options options, std::span<const Mod> mods,
                                const RunLimits& limits);
}  // namespace detail

/// As `Generated::open(options)`, where `Generated` is a schema's Database. The mods' routines run on the
/// interpreter, and each run of one of their systems or queued calls is held to `limits`. The mods are
/// copied.
///
/// It also fails with Code::compile for a mistake in a mod, and with Code::incompatible for one that changes
/// a table of the game's own. No file has been touched by then.
template <class Generated>
Result<Generated> open_with_mods(Options options, std::span<const Mod> mods, const RunLimits& limits = {}) {
  detail::Program program = detail::DatabaseTraits<Generated>::program(options);
  TIDEPOOL_TRY_VALUE(opened, detail::open_with_mods(std::move(program), std::move(options), mods, limits));
  return detail::DatabaseTraits<Generated>::wrap(std::move(opened));
}

}  // namespace tidepool
