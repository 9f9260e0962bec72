// Compares stored frame state with today's schema: what continues what, what would be lost, and the rows as
// they now are.
#pragma once

#include "src/base/origins.h"
#include "src/runtime/snapshot/domain_map.h"

namespace tidepool::detail {

class StateMigration {
 public:
  /// The store is a new one, unless the state is a dormant world of `owner` that returns to it. All must
  /// outlive it.
  StateMigration(const StoredState& stored, EphemeralStore& store, std::span<const SystemInfo> systems,
                 const Origin* owner = nullptr);

  /// Gives the store its entities, and lists the changes and the losses. It adds no row. The patch must
  /// outlive it. `filled` is as for DomainMap::load().
  Status plan(const ContentPatch& patch, std::set<DomainIndex>& filled, MigrationReport& report);

  bool is_return() const { return owner_ != nullptr; }
  /// The DLC and mods that the state has and the schema lacks.
  const std::vector<Origin>& absent() const { return absent_; }
  /// Whether a stored table is one of theirs.
  bool is_absent(TableIndex stored) const;

  const StoredState& stored() const { return stored_; }
  EphemeralStore& store() const { return store_; }
  const DomainMap& domains() const { return domains_; }

  // The rest take one of today's frame tables.

  /// Null for a new one.
  const StoredRows* source(TableIndex table) const {
    return sources_[table] ? &stored_.rows(*sources_[table]) : nullptr;
  }
  /// For a table that has its rows already: the columns that return to them.
  std::optional<std::vector<ColumnIndex>> returning_columns(TableIndex table) const;
  /// Each stored reader's ReaderId, or kNoReader for a system that is gone.
  std::vector<ReaderId> readers(TableIndex table) const;
  /// Today's id for one of its stored rows, or 0 if its entity died while it lay dormant.
  std::uint32_t new_id(TableIndex table, std::uint32_t stored_id) const;
  /// Whether its stored rows need no converting, and keep their ids.
  bool is_verbatim(TableIndex table) const;
  /// Its stored rows, converted, under their stored ids.
  Status each_row(TableIndex table, const RowVisitor& visit) const;
  /// Whether the column's handles are known to be alive, because its `@on_delete` has been in force.
  bool has_followed_deletes(TableIndex table, ColumnIndex column) const;

 private:
  struct Move {
    /// The table as the conversion is to see it.
    TableInfo wanted;
    std::optional<TableConversion> conversion = {};
  };

  static Sources match_tables(const Catalog& old, const Catalog& catalog);
  TableInfo as_wanted(TableIndex table, std::optional<TableIndex> owner) const;
  bool is_needed(const StoredRows& rows, std::uint32_t id) const;
  Status survey(TableIndex table, MigrationReport& report) const;
  void survey_cursors(TableIndex table, MigrationReport& report) const;
  void survey_dropped(MigrationReport& report) const;

  const StoredState& stored_;
  EphemeralStore& store_;
  std::span<const SystemInfo> systems_;
  const Origin* owner_;
  std::vector<Origin> absent_;
  Sources sources_;
  DomainMap domains_;
  /// For each stored table that holds another's removals, that other.
  Sources stored_owners_;
  /// Null for a table that has no source.
  std::vector<std::unique_ptr<Move>> moves_;
};

}  // namespace tidepool::detail
