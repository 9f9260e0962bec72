// The primitives that use vector instructions. They work on each word of lanes in which the guard has any.
#pragma once

#include "src/compiler/interpret/batch.h"

namespace tidepool::interpret {

/// Those of one vector target.
struct Kernels {
  /// The arguments are those of with_function(). Null where there is no vector form. A bool comes as a mask.
  Primitive (*function)(loop::Op op, loop::Kind from, loop::Kind to);
  /// For cells of this kind that lie `stride` apart, each at `offset` in its struct. The mover gets the first
  /// struct. Null where there is no vector form.
  Mover (*loader)(loop::Kind kind, std::uint32_t stride, std::uint32_t offset);
  Mover (*storer)(loop::Kind kind, std::uint32_t stride, std::uint32_t offset);

  /// A mask chooses between two vectors of four or eight bytes a lane.
  Primitive select_narrow;
  Primitive select_wide;
  /// Of two masks.
  Primitive both;
  Primitive either;
  Primitive first_only;
  /// Gives the keys of the batch's own rows.
  Primitive keys;

  /// ANDs two bitmaps of a chunk. Returns a bit for each word that is not 0.
  std::uint64_t (*intersect)(const std::uint64_t* first, const std::uint64_t* second, std::uint64_t* result,
                             std::uint32_t words);
  std::uint32_t (*count)(const Vector& mask);
  /// Writes a mask's set lanes, and up to a vector's length of nothing after them.
  std::uint32_t (*list)(const Vector& mask, std::uint32_t* lanes);
  /// The wrapped sum of the selected integers.
  std::uint64_t (*sum_narrow)(const Vector& values, const Vector& mask);
  std::uint64_t (*sum_wide)(const Vector& values, const Vector& mask);
};

/// For this processor's best target. Null if it has no vector unit that Tidepool uses.
const Kernels* best_kernels();

}  // namespace tidepool::interpret
