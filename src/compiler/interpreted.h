// Opens a database whose declared systems run on the interpreter.
#pragma once

#include <memory>

#include "src/compiler/compilation.h"
#include "src/interpret/executable.h"
#include "tidepool/database.h"

namespace tidepool::compiler {

/// The database keeps the compilation alive.
Result<Database> open_interpreted(std::shared_ptr<const Compilation> compilation, Options options);

/// What the scheduler needs to run `system`, which must outlive it.
detail::SystemCode code_of(interpret::Executable& system);

/// The rows that each table holds now.
planner::Statistics live_statistics(const Database& database);

}  // namespace tidepool::compiler
