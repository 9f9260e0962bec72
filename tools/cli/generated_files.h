// Writes what `tidepool compile` makes: the generated files, and the depfile that tells a build of their
// inputs.
#pragma once

#include "src/compiler/driver/compilation.h"
#include "tools/cli/commands.h"

namespace tidepool::cli {

/// Refuses to write over an input. A file that would not change is not written.
Status write_generated(const compiler::Compilation& compilation, const Request& request);

}  // namespace tidepool::cli
