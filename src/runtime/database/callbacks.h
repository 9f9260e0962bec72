// Gives each of the host's hooks somewhere to report an exception.
#pragma once

#include "tidepool/options.h"

namespace tidepool::detail {

class World;

/// The same options, except that a migration's step that throws fails the open, and any other hook that does
/// is logged. `world` is not used until a hook is called.
Options with_guarded_hooks(const World& world, Options options);

}  // namespace tidepool::detail
