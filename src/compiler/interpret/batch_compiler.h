// Compiles a loop's Batches.
#pragma once

#include "src/compiler/interpret/sources.h"
#include "src/compiler/interpret/statements.h"

namespace tidepool::interpret {

bool can_run_batches();

struct LoopLabels {
  /// Where to go to run the loop row by row instead.
  Assembler::Label by_row{};
  Assembler::Label end{};
};

/// For a loop that has just been opened. The instructions end in a jump to one of the labels.
void compile_batches(Context& context, const loop::Loop& node, const BatchSource& source, LoopLabels labels);

}  // namespace tidepool::interpret
