// How typed columns spread over CSV columns: one for each scalar, under a header such as `at.x` or
// `slots[2]`.
#pragma once

#include <string>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::sheets {

/// A value, or a field or an element of one.
struct Part {
  std::string header;
  /// Not nullable.
  Type type;
  /// Offsets in the record: its own, and those of the flags of the nullable values that it is or is in,
  /// outermost first.
  std::uint32_t offset = 0;
  std::vector<std::uint32_t> flags;
  /// How many of the parts that follow it are inside it.
  std::uint32_t inner = 0;
};

/// A value of `type` that is named `name` and lies at `offset`, and then all that is in it, apart from a
/// list's elements.
std::vector<Part> parts_of(const Catalog& catalog, const std::string& name, const Type& type,
                           std::uint32_t offset);
/// Only those that are no struct or array.
std::vector<Part> scalars_of(const Catalog& catalog, const std::string& name, const Type& type,
                             std::uint32_t offset);

}  // namespace tidepool::sheets
