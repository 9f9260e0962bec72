// Writes a view into generated code.
#pragma once

#include "src/compiler/emit/function.h"
#include "src/compiler/ir/module.h"

namespace tidepool::emit {

/// They belong in the namespace `scalar`.
void write_view_functions(CodeWriter& out, const loop::View& view, CellNames& cells);

/// Defines `ViewCode <view_maker>()`.
void write_view_code(CodeWriter& out, const loop::View& view);
std::string view_maker(const loop::View& view);

}  // namespace tidepool::emit
