// Compares stored frame state with today's schema: what continues what, what would be lost, and the rows as
// they now are.
#pragma once

#include "src/runtime/snapshot/domain_map.h"

namespace tidepool::detail {

class StateMigration {
 public:
  /// The store is a new one. All three must outlive it.
  StateMigration(const StoredState& stored, EphemeralStore& store, std::span<const SystemInfo> systems);

  /// Gives the store its entities, and lists the changes and the losses. It adds no row. The patch must
  /// outlive it.
  Status plan(const ContentPatch& patch, MigrationReport& report);

  const StoredState& stored() const { return stored_; }
  EphemeralStore& store() const { return store_; }
  const DomainMap& domains() const { return domains_; }

  // The rest take one of today's frame tables.

  /// Null for a new one.
  const StoredRows* source(TableIndex table) const {
    return sources_[table] ? &stored_.rows(*sources_[table]) : nullptr;
  }
  /// Each stored reader's ReaderId, or kNoReader for a system that is gone.
  std::vector<ReaderId> readers(TableIndex table) const;
  /// Today's id for one of its stored rows.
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
  Sources sources_;
  DomainMap domains_;
  /// For each stored table that holds another's removals, that other.
  Sources stored_owners_;
  /// Null for a table that has no source.
  std::vector<std::unique_ptr<Move>> moves_;
};

}  // namespace tidepool::detail
