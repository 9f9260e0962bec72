// What a subscriber hears about one row of a view.
#pragma once

#include <cstdint>

#include "tidepool/persistent_table.h"

namespace tidepool {

enum class DeltaKind : std::uint8_t { added, removed, changed };

/// The net change to the row with one `row_id`. Both sides, and their text, last until the callback returns.
template <class Row>
struct Delta {
  DeltaKind kind = DeltaKind::changed;
  /// `before` is empty for a row that was added, and `after` for one that was removed.
  FoundSaved<detail::Grant<Row, false>> before;
  FoundSaved<detail::Grant<Row, false>> after;
};

}  // namespace tidepool
