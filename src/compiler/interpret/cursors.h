// Opens cursors on persistent tables, with keys and hints from the frame.
#pragma once

#include "src/compiler/interpret/statements.h"

namespace tidepool::interpret {

/// `kind` is int64, uint64, float64 or text.
detail::KeyPart key_part(loop::Kind kind, const std::byte* value);

struct KeyInFrame {
  loop::Kind kind = loop::Kind::int64;
  Slot slot = 0;
};

/// The keys and bounds of an index loop, in either store. Making one adds the instructions that compute them.
class RangeInFrame {
 public:
  RangeInFrame(Context& context, const loop::IndexRows& source);
  RangeInFrame(const RangeInFrame&) = delete;
  RangeInFrame& operator=(const RangeInFrame&) = delete;

  const detail::KeyRange& read(const std::byte* frame);

 private:
  /// The equal parts, then the bounds.
  std::vector<KeyInFrame> values_;
  std::vector<detail::KeyPart> keys_;
  detail::KeyRange range_;
};

/// Each adds the instructions that open Context::cursor_of() the row.
void open_cursor(Context& context, const loop::AllRows& source);
void open_cursor(Context& context, const loop::IndexRows& source);
/// On the row of a table on disk whose id is in `id`.
void open_cursor(Context& context, loop::RowId row, Slot id);

}  // namespace tidepool::interpret
