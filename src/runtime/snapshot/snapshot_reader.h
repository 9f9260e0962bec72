// Puts back what no call of a store can: how a domain deals ids, and how far each reader has got.
#pragma once

#include "src/runtime/snapshot/stored_state.h"

namespace tidepool::detail {

/// A row of a store, and the id of the stored row that it was made from, or 0.
struct RowOrigin {
  std::uint32_t id = 0;
  std::uint32_t stored_id = 0;
};

class SnapshotReader {
 public:
  /// These two fail only for lack of memory. Bad bytes leave the reader unsound. The words come first.
  static Status read_word(ByteReader& reader, Domain& domain, const EphemeralStore& store,
                          bool& has_left_scenes);
  static Status read_ids(ByteReader& reader, Domain& domain, const EphemeralStore& store);

  /// `readers` has the ReaderId of each stored reader, or kNoReader for a system that is gone.
  static Status read_marks(Table& table, const StoredRows& stored, std::span<const ReaderId> readers,
                           std::span<const RowOrigin> rows);
  /// For the events that the log has just been given, in order.
  static void read_cursors(EventLog& log, const StoredRows& stored, std::span<const ReaderId> readers,
                           std::span<const RowOrigin> rows);
};

}  // namespace tidepool::detail
