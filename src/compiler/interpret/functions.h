// The scalar forms of each function and conversion of a loop program.
#pragma once

#include "src/compiler/interpret/batch.h"

namespace tidepool::interpret {

struct ScalarForms {
  Instruction::Handler compute = nullptr;
  /// For a function that gives a bool: jumps if that is false, and if it is true.
  std::array<Instruction::Handler, 2> jump{};
  /// For a batch, one selected lane after another. It gives a bool as an int32.
  Primitive by_lane = nullptr;
};

/// The arguments are those of with_function().
ScalarForms scalar_forms(loop::Op op, loop::Kind from, loop::Kind to);

}  // namespace tidepool::interpret
