// The rows that have repeated a unique key in the running statement.
//
// The file's indexes are UNIQUE, and SQLite checks them at each row. So such a row is taken out of the file,
// whatever else the statement does to it, and is put back once the statement has ended with no key repeated.
#pragma once

#include <memory>
#include <set>

#include "storage/table/resident_rows.h"

namespace tidepool::detail {

class WithheldRows {
 public:
  WithheldRows(Memory& memory, const TableShape& shape) : memory_(memory), shape_(shape) {}

  const std::set<std::int64_t>& ids() const { return ids_; }
  /// The rows of a table on disk, which would otherwise be nowhere. Its cursors give them among the file's.
  /// Null if there are none, and for a resident table.
  const ResidentRows* copies() const { return copies_ ? &copies_->rows : nullptr; }

  /// Adds or replaces a row. `covered` says which indexes hold it. False when out of memory, with no change.
  [[nodiscard]] bool put(const std::byte* record, const std::vector<bool>& covered);
  void erase(std::int64_t id);
  void clear();

 private:
  struct Copies {
    Copies(Memory& memory, const TableShape& shape) : rows(memory, shape, view, ResidentRows::Scanned::yes) {}

    SavedView view;
    ResidentRows rows;
  };

  Memory& memory_;
  const TableShape& shape_;
  std::set<std::int64_t> ids_;
  std::unique_ptr<Copies> copies_;
};

}  // namespace tidepool::detail
