// What an observer of a table with `track: changes` is told.
#pragma once

#include <cstdint>

#include "tidepool/handle.h"

namespace tidepool {

enum class NoticeKind : std::uint8_t {
  attach,
  detach,
  replace,
  enable,
  disable,
  change,    ///< The row was stored to. It comes once for each row, after the boundary's other notices.
  reset,     ///< The frame state was restored or reset, so any row may differ.
  overflow,  ///< More happened than Options::journal_limit holds, and notices were lost. Read the table
             ///< again.
};

/// One thing that happened to one entity's row. It is a plain value, which may be kept.
template <class Domain>
struct Notice {
  NoticeKind kind = NoticeKind::change;
  /// As it was, so it may be stale by now. `none` for the last two kinds.
  Handle<Domain> entity;
};

}  // namespace tidepool
