// Writes a view into generated code.
#pragma once

#include "src/compiler/driver/compilation.h"
#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {

/// They belong in the namespace `scalar`.
void write_view_functions(CodeWriter& out, const Catalog& catalog, const compiler::View& view,
                          CellNames& cells);

/// Defines `ViewCode <view_maker>()`.
void write_view_code(CodeWriter& out, const compiler::View& view);
std::string view_maker(const compiler::View& view);

}  // namespace tidepool::emit
