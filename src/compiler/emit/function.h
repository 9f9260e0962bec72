// Writes one loop program as a C++ function. It prints what the program says, and decides nothing.
#pragma once

#include "src/compiler/emit/locals.h"

namespace tidepool::emit {

/// The structs of a program's scratch rows and the functions of its merges, which go ahead of it once.
void write_support(CodeWriter& out, const loop::Program& program, const Signature& signature,
                   CellNames& cells);

/// A program that uses vectors must be written inside Highway's namespace for a target, and after its
/// loop::without_vectors(), in the namespace `scalar`.
void write_function(CodeWriter& out, const loop::Program& program, const Signature& signature,
                    CellNames& cells);

}  // namespace tidepool::emit
