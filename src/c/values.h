// Turns the C API's tagged values into the engine's loose ones, and back.
#pragma once

#include "src/compiler/driver/loose_values.h"
#include "tidepool/c.h"

namespace tidepool::c {

inline detail::RawHandle from_c(TidepoolHandle handle) { return {handle.id, handle.generation}; }
inline TidepoolHandle to_c(detail::RawHandle handle) { return {handle.id, handle.generation}; }

/// `value` as it should be offered to a scalar of the kind `target`. It points to the same bytes. The message
/// of a failure names no column.
Result<detail::LooseValue> loose_for(TypeKind target, const TidepoolValue& value);

/// Its bytes point into the record, its text or the catalog.
TidepoolValue value_at(const detail::LooseLayout& layout, std::size_t position, const std::byte* record);

}  // namespace tidepool::c
