// The ids and keys that a persistent table will have once a load is done. They are worked out before any row
// is written, so that a relation can name a row that comes later, or in another file.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "src/import/records.h"
#include "storage/persistent/stored_table.h"

namespace tidepool::sheets {

class Numbering {
 public:
  explicit Numbering(const detail::StoredTable& table) : table_(table) {}

  /// For the table's sheets, in order. With none, it is the table as it is. `held` are the keys that had
  /// better keep their ids.
  void plan(std::span<RecordReader* const> sheets, std::span<const detail::HeldKey> held);

  /// The id of a row of one of those sheets, or nothing if a later layer replaces it.
  Result<std::optional<std::int64_t>> id_of(std::size_t sheet, const Record& record) const;
  Result<bool> has(std::int64_t id) const;
  Result<std::int64_t> resolve(const Mention& mention) const;

 private:
  /// A row of the table. Layers give it several rows of sheets.
  struct Slot {
    std::int64_t id = 0;
    bool has_id = false;
    /// It has been given the id that is held for its key.
    bool is_pinned = false;
    /// The last of them.
    std::uint32_t sheet = 0;
    std::uint32_t position = 0;
    std::uint32_t line = 0;
  };

  void add_row(std::uint32_t sheet, const Record& record);
  void assign_ids(std::span<const detail::HeldKey> held);
  Result<std::optional<std::int64_t>> find_key(std::string text) const;

  const detail::StoredTable& table_;
  /// Whether its present rows go.
  bool replaces_ = false;
  bool assigns_ = false;
  std::vector<Slot> slots_;
  /// For each row of each sheet.
  std::vector<std::vector<std::uint32_t>> slot_of_row_;
  absl::flat_hash_map<std::string, std::uint32_t> slot_of_key_;
  absl::flat_hash_map<std::int64_t, std::uint32_t> slot_of_id_;
};

}  // namespace tidepool::sheets
