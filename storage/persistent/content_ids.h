// What each id of the content means for as long as a database is open. An id that the save or the frame state
// holds never changes its meaning meanwhile: they follow the content as they are loaded, and later content
// follows them.
#pragma once

#include <memory>

#include "storage/persistent/world_tables.h"
#include "storage/table/content_keys.h"

namespace tidepool::detail {

class SavedStore;
class StoredTable;
class World;

/// A content row that something outside the content refers to.
struct HeldKey {
  std::int64_t id = 0;
  std::string key;
  /// Such as `Bag.item`.
  std::string holder;
};

/// Every key of a content table that has one.
Result<KeyList> read_keys(const StoredTable& table);
/// The row with this text in a column that has a unique index of its own.
Result<std::optional<std::int64_t>> find_by_key(const StoredTable& table, ColumnIndex column,
                                                std::string key);
/// Finds each of the keys in the table as it is.
Result<Renumbering> find_again(KeyList before, const StoredTable& table);
/// The keys that a save has taken as the truth for the ids in one of its worlds that the world does not list.
Result<ContentKeys> read_vouched_keys(SavedStore& store, const Catalog& catalog, WorldKind kind,
                                      std::string_view name);
/// The text of the keys that a save has for the ids in its tables.
Result<std::string> read_saved_keys(const Connection& save);
/// Gives the keys of `incoming` the ids that `known` has for them, and the others ids that it has not used.
Renumbering fit_to(KeyList incoming, const KeyList& known);

class ContentIds {
 public:
  ContentIds(World& world, SavedStore& store) : world_(world), store_(store) {}

  /// Once the content is loaded.
  Status read();
  /// For the tables that something outside the content can refer to. It includes keys that have gone since
  /// the open.
  const ContentKeys& known() const { return known_; }
  /// A copy that any thread may read.
  std::shared_ptr<const ContentKeys> share();
  /// What has become of the keys that a save or a world holds.
  Result<ContentPatch> compare(ContentKeys held);
  Result<std::vector<HeldKey>> held_keys(TableIndex table) const;

  // For the save's migration.

  /// The keys that the file has, unless they are today's.
  Result<std::optional<ContentKeys>> stale_keys(const Connection& save);
  Status record(const Connection& save);

  // For commits.

  /// Each written row of a content table is passed to note(). check() then refuses to change the meaning of
  /// an id that is held, and learn() takes in the new keys after the commit.
  void note(TableIndex table, std::int64_t id);
  void note_all(TableIndex table);
  Status check();
  void learn();
  void forget_writes() { written_.clear(); }
  /// A write for the save if it lacks some of its keys, and otherwise null.
  std::shared_ptr<WorldWrite> unsaved_keys() const { return is_saved_ ? nullptr : keys_write(); }
  void mark_saved() { is_saved_ = true; }
  /// Null if a save has no need of any.
  std::shared_ptr<WorldWrite> keys_write() const;

 private:
  /// A tool that fills the content starts with an empty table, which says nothing of any key.
  bool is_unfilled(TableIndex table) const;
  /// For such a table: takes these keys as those that it will have.
  Renumbering expect(TableIndex table, KeyList keys);
  std::string saved_text() const;
  /// The frame tables' columns that hold keyed ids. One whose content is unfilled counts only if `before` has
  /// it.
  std::set<std::string> frame_holders(const std::set<std::string>& before) const;
  Status vouch_for_worlds(const Connection& save) const;

  World& world_;
  SavedStore& store_;
  ContentKeys known_;
  std::shared_ptr<const ContentKeys> shared_;
  /// Those that a saved table can refer to.
  std::set<TableIndex> in_save_;
  /// The save's lists for unfilled tables that no longer have a key. They wait for an open that has the rows.
  std::string waiting_lists_;
  /// As frame_holders() gives them, and whether the save has not had them all before.
  std::set<std::string> frame_holders_;
  bool has_new_holder_ = false;
  bool is_saved_ = true;
  /// The known keys that have no row, and the id of each.
  std::map<TableIndex, std::map<std::string, std::int64_t>> absent_;
  /// The commit's rows, and each one's key if it is still there.
  std::map<TableIndex, std::map<std::int64_t, std::optional<std::string>>> written_;
};

}  // namespace tidepool::detail
