// Writes a catalog's types and tables into a generated header, in the form that the typed API expects.
#pragma once

#include <string_view>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/ir/module.h"

namespace tidepool::emit {

/// Writes the includes that the rest needs, and the check of the headers' format version.
void write_table_includes(CodeWriter& out);

/// Writes, at global scope, the namespace `cpp_namespace` (such as "game" or "a::b") with the enums, structs,
/// domain tags and row structs, and then their traits. The caller may open the namespace again afterwards.
void write_tables(CodeWriter& out, const loop::Module& unit, std::string_view cpp_namespace);

}  // namespace tidepool::emit
