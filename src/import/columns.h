// How typed columns spread over CSV columns: one for each scalar, under a header such as `at.x` or
// `slots[2]`.
#pragma once

#include <string>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::csv {

struct Scalar {
  std::string header;
  /// Not nullable, a struct or an array.
  Type type;
  /// Offsets in the record: its own, and those of the flags of the nullable values that it is in, outermost
  /// first.
  std::uint32_t offset = 0;
  std::vector<std::uint32_t> flags;
};

/// The scalars of a value of `type` that is named `name` and lies at `offset`.
std::vector<Scalar> scalars_of(const Catalog& catalog, const std::string& name, const Type& type,
                               std::uint32_t offset);

}  // namespace tidepool::csv
