// Writes a catalog into generated code, so that the runtime has it without parsing anything.
#pragma once

#include <string_view>

#include "src/compiler/emit/code_writer.h"
#include "tidepool/catalog.h"

namespace tidepool::emit {

/// Defines `tidepool::Catalog <function_name>()`, and helpers whose names start with `function_name`. Put it
/// in an anonymous namespace.
void write_catalog(CodeWriter& out, const Catalog& catalog, std::string_view function_name);

}  // namespace tidepool::emit
