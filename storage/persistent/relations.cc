// Erases a row, with all that the delete actions of relations then do.
#include <algorithm>

#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

/// Works from a list, so a chain of any length takes no stack. A row is gone before its referrers are sought,
/// so a cycle ends. `restrict` is tested last, so a row that the same erase takes away does not stop it.
class StoredTable::Cascade {
 public:
  Status run(StoredTable& table, std::int64_t id) {
    erased_.push_back({&table, id});
    // The list grows as it is walked.
    std::size_t followed = 0;
    while (followed < erased_.size()) {
      const Erased row = erased_[followed++];
      for (const Referrer& referrer : row.table->referrers_) {
        if (action_of(referrer) != OnDelete::restrict) TIDEPOOL_TRY(follow(referrer, row.id));
      }
    }
    for (const Erased& row : erased_) {
      for (const Referrer& referrer : row.table->referrers_) {
        if (action_of(referrer) == OnDelete::restrict) TIDEPOOL_TRY(check_unreferenced(referrer, row));
      }
    }
    return {};
  }

 private:
  struct Erased {
    StoredTable* table;
    std::int64_t id;
  };

  static OnDelete action_of(const Referrer& referrer) {
    return referrer.table->shape_.info.columns[referrer.column].on_delete;
  }

  Status find_referring(const Referrer& referrer, std::int64_t id, std::size_t most) {
    const KeyPart key = id;
    const Pushdown id_only;
    std::optional<SavedCursor> cursor;
    if (referrer.index) {
      cursor.emplace(*referrer.table, KeyRange{.index = *referrer.index, .equal = {&key, 1}}, &id_only);
    } else {
      cursor.emplace(*referrer.table, id, &id_only);
    }
    referring_.clear();
    for (RowRef row; referring_.size() < most && (row = cursor->next());)
      referring_.push_back(referrer.table->shape_.id(row));
    return cursor->status();
  }

  Status follow(const Referrer& referrer, std::int64_t id) {
    TIDEPOOL_TRY(find_referring(referrer, id, SIZE_MAX));
    if (!referring_.empty()) TIDEPOOL_TRY(referrer.table->check_writable());
    for (const std::int64_t row : referring_) {
      if (action_of(referrer) == OnDelete::set_null) {
        TIDEPOOL_TRY(referrer.table->clear_reference(row, referrer.column));
      } else {
        TIDEPOOL_TRY(referrer.table->remove_one(row).status());
        if (referrer.table->has_referrers()) erased_.push_back({referrer.table, row});
      }
    }
    return {};
  }

  Status check_unreferenced(const Referrer& referrer, const Erased& row) {
    TIDEPOOL_TRY(find_referring(referrer, row.id, 1));
    if (referring_.empty()) return {};
    const TableInfo& holder = referrer.table->shape_.info;
    return {Code::constraint,
            concat("cannot erase ", row.table->shape_.info.name, " ", row.id, ": ", holder.name, " ",
                   referring_[0], " refers to it by `", holder.columns[referrer.column].name,
                   "`; erase that row first, or give the relation an `on_delete`")};
  }

  std::vector<Erased> erased_;
  std::vector<std::int64_t> referring_;
};

void StoredTable::add_referrer(StoredTable& table, ColumnIndex column) {
  Referrer& referrer = referrers_.emplace_back(Referrer{&table, column, std::nullopt});
  const std::vector<IndexInfo>& indexes = table.shape_.info.indexes;
  const auto found = std::find_if(indexes.begin(), indexes.end(), [&](const IndexInfo& index) {
    return index.columns[0] == column && index.filter.empty() &&
           (index.columns.size() == 1 || index.is_sorted());
  });
  if (found != indexes.end()) referrer.index = static_cast<std::uint32_t>(found - indexes.begin());
}

Status StoredTable::clear_reference(std::int64_t id, ColumnIndex column) {
  SavedCursor cursor(*this, id);
  const RowRef row = cursor.next();
  if (!row) return cursor.status();
  shape_.read(row, new_record_.data());
  std::memset(shape_.cell(new_record_.data(), column), 0, shape_.cells[column].size);
  return update_row(new_record_.data());
}

Result<bool> StoredTable::erase_row(std::int64_t id) {
  TIDEPOOL_TRY_VALUE(existed, remove_one(id));
  if (existed && has_referrers()) TIDEPOOL_TRY(Cascade().run(*this, id));
  return existed;
}

}  // namespace tidepool::detail
