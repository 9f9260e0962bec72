// One persistent table of either residency: its constraints, its writes and their undoing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "storage/persistent/disk_cursor.h"
#include "storage/persistent/file/save_file.h"
#include "storage/persistent/saved_store.h"
#include "storage/persistent/withheld_rows.h"
#include "storage/table/resident_rows.h"
#include "tidepool/detail/program.h"

namespace tidepool::detail {

/// What every SavedTable is.
class StoredTable final : public SavedTable {
 public:
  StoredTable(SavedStore& store, Memory& memory, const Program& program, TableIndex index);

  static const StoredTable& of(const SavedTable& table) { return static_cast<const StoredTable&>(table); }
  static StoredTable& of(SavedTable& table) { return static_cast<StoredTable&>(table); }

  SavedStore& store() const { return store_; }
  const TableShape& shape() const { return shape_; }
  const RowCodec& codec() const { return codec_; }
  /// Null for `persistence: none`.
  SaveFile* file() const { return file_; }
  /// Null for `residency: disk`.
  ResidentRows* resident() const { return resident_.get(); }
  const WithheldRows& withheld() const { return withheld_; }
  std::int64_t highest_id() const { return highest_id_; }

  Result<bool> contains(std::int64_t id) const;

  /// A file, and for a table on disk what it holds there.
  struct Home {
    SaveFile* file = nullptr;
    std::size_t size = 0;
    std::int64_t highest_id = 0;
  };
  /// Returns the one that it had. No cursor may be open.
  Home move_to(Home home);

  /// Reads the table from a file that is being opened, or from none. `highest_used` is the highest id that
  /// the file remembers it to have had.
  Status load(SaveFile* file, std::int64_t highest_used = 0);
  /// Notes that a relation from `table` points here.
  void add_referrer(StoredTable& table, ColumnIndex column);
  bool has_referrers() const { return !referrers_.empty(); }

  // The writes run inside a transaction of the store, which the caller rolls back after a failure.

  Status check_writable() const;
  Result<std::int64_t> insert_row(const std::byte* record, bool assign_id,
                                  KeyCheck check = KeyCheck::at_once);
  Status update_row(const std::byte* record, KeyCheck check = KeyCheck::at_once);
  /// For a caller that answers for the relations itself, since their rows may still be to come.
  Status insert_unrelated(const std::byte* record);
  /// See SavedTable::check_keys().
  Status check_withheld_rows();
  /// Applies the delete actions of the relations to it, however far they reach.
  Result<bool> erase_row(std::int64_t id);
  /// Makes way for a new set of rows: it applies no delete action, and ids are assigned from 1 again.
  Status clear();

  /// Moves the rows to arrays of their own size, if many slots are free and there is memory for that.
  void trim();

  /// For a view, whose rows are written through resident(): ends an update.
  void publish(Status status) {
    size_ = resident_->size();
    status_ = std::move(status);
  }

  void undo(const Undo& write);
  void make_final(const Undo& write);

  /// Whether the record passes an index's filter.
  Result<bool> covers(std::uint32_t index, const std::byte* record) const {
    return filters_[index] == nullptr ? Result<bool>(true) : run_filter(index, record);
  }

  Status begin_reading() const;
  DiskCursor* take_cursor() const;
  void return_cursor(DiskCursor* cursor) const;

 private:
  struct Referrer {
    StoredTable* table;
    ColumnIndex column;
    /// An index that starts with the column. None if the column is the id.
    std::optional<std::uint32_t> index;
  };
  /// A row that has another's key in a unique index.
  struct Twin {
    std::uint32_t index;
    std::int64_t id;
  };
  class Cascade;

  Status load_resident();
  bool copy_rows(const ResidentRows& from, const SavedView& cells, ResidentRows& to);
  Status check_loaded_keys() const;
  Status check_keys_on_disk(std::uint32_t index) const;

  Result<bool> run_filter(std::uint32_t index, const std::byte* record) const;
  Status find_covering(const std::byte* record);
  /// `before` is null for an insert. Returns whether the row is to be withheld.
  Result<bool> check_row(const std::byte* record, const std::byte* before, KeyCheck check);
  bool is_kept(ColumnIndex column, const std::byte* record, const std::byte* before) const;
  Status check_text(const std::byte* record) const;
  /// After find_covering(). It passes over the keys that `before` had too.
  Result<std::optional<Twin>> find_twin(const std::byte* record, const std::byte* before);
  Result<std::optional<Twin>> find_twin_in(std::uint32_t index, const std::byte* record);
  Status check_reference(ColumnIndex column, const std::byte* record) const;
  Status repeated_key(std::uint32_t index, std::int64_t holder, const std::byte* record) const;

  Result<std::int64_t> next_id() const;
  /// `before` is null for an insert, and `after` for an erase.
  Status write(const std::byte* before, const std::byte* after, bool withholds);
  Status write_to_file(std::int64_t id, const std::byte* before, const std::byte* after);
  Result<bool> remove_one(std::int64_t id);
  Status clear_reference(std::int64_t id, ColumnIndex column);
  Status out_of_memory() const;

  SavedStore& store_;
  Memory& memory_;
  TableShape shape_;
  RowCodec codec_;
  SaveFile* file_ = nullptr;
  std::unique_ptr<ResidentRows> resident_;
  WithheldRows withheld_;
  /// By index. Null where there is no filter.
  std::vector<const IndexFilterCode*> filters_;
  std::vector<Referrer> referrers_;
  std::int64_t highest_id_ = 0;
  bool checks_relations_ = true;

  // Kept between writes, so that they allocate nothing once warm.
  std::vector<std::byte> old_record_;
  std::vector<std::byte> new_record_;
  EncodedRow old_values_;
  EncodedRow new_values_;
  std::vector<bool> covered_;
  std::vector<KeyPart> key_;
  mutable std::vector<std::unique_ptr<DiskCursor>> cursors_;
  mutable std::vector<DiskCursor*> idle_cursors_;
};

}  // namespace tidepool::detail
