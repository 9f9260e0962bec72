// Opens a database whose declared systems run on the interpreter.
#pragma once

#include <memory>

#include "src/compiler/compilation.h"
#include "src/compiler/live.h"
#include "src/interpret/executable.h"
#include "tidepool/database.h"

namespace tidepool::compiler {

/// The database keeps the compilation alive.
Result<Database> open_interpreted(std::shared_ptr<const Compilation> compilation, Options options);

/// What the scheduler needs to run `system`, which must outlive it.
detail::SystemCode code_of(interpret::Executable& system);

}  // namespace tidepool::compiler
