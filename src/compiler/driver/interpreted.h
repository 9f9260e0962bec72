// Opens a database whose declared systems run on the interpreter.
#pragma once

#include <memory>

#include "src/compiler/driver/compilation.h"
#include "src/compiler/driver/live.h"
#include "src/compiler/interpret/executable.h"
#include "tidepool/database.h"
#include "tidepool/detail/program.h"

namespace tidepool::compiler {

/// The result keeps the compilation alive, and is for a database with these options. See below for `budget`.
detail::Program interpret_program(std::shared_ptr<const Compilation> compilation, const Options& options,
                                  interpret::Budget* budget);

/// The database keeps the compilation alive. A `budget` holds each run of a system or a queued call. It must
/// outlive the database, which must have one worker. `externs` are those of the same schema's generated code.
Result<Database> open_interpreted(std::shared_ptr<const Compilation> compilation, Options options,
                                  interpret::Budget* budget = nullptr,
                                  std::vector<detail::ExternCode> externs = {});

/// What the scheduler needs to run `system`, which must outlive it.
detail::SystemCode code_of(interpret::Executable& system);

}  // namespace tidepool::compiler
