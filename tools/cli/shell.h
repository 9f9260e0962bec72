// The loop of `tidepool shell`: reads statements as they are typed or piped in, and has each one run.
#pragma once

#include <functional>

#include "src/compiler/driver/console.h"

namespace tidepool::cli {

/// Returns at the end of the input, and says whether all went well. `perform` runs a statement on the
/// console, prints what came of it, and says whether it succeeded.
bool converse(const compiler::Compilation& compilation, compiler::Console& console,
              const std::function<bool(const compiler::StatementText&)>& perform);

}  // namespace tidepool::cli
