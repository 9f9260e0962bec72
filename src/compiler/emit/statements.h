// Writes the statements of a function.
#pragma once

#include "src/compiler/emit/locals.h"

namespace tidepool::emit {

/// The locals must have been declared.
void write_statements(CodeWriter& out, Locals& locals);

}  // namespace tidepool::emit
