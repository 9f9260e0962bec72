// Shows frame state to a migration step as SQL tables. A table is copied there only once some SQL names it.
#pragma once

#include "src/runtime/snapshot/state_migration.h"

namespace tidepool::detail {

class StagedState {
 public:
  explicit StagedState(const StateMigration& migration) : migration_(migration), store_(migration.store()) {}

  /// As SqlStep::Connect.
  Result<const Connection*> connect(const std::string& sql);

  bool is_used() const { return staging_ != nullptr; }
  /// Whether the table's rows are now those of each_row(), and not the migration's.
  bool has(TableIndex table) const { return staging_ && staging_->has(store_.catalog().tables[table].name); }
  /// Under today's ids.
  Status each_row(TableIndex table, const RowVisitor& visit) const {
    return staging_->read(store_.catalog().tables[table].name, visit);
  }

  /// The entity with this id, which is made if there is none.
  Result<RawHandle> entity(Domain& domain, std::int64_t id);
  /// Those that it has made.
  std::span<const std::pair<Domain*, RawHandle>> made() const { return made_; }

 private:
  Status open();
  Status stage(TableIndex table);
  Result<TableIndex> find_ephemeral(std::string_view name) const;

  const StateMigration& migration_;
  EphemeralStore& store_;
  std::unique_ptr<Staging> staging_;
  std::vector<std::pair<Domain*, RawHandle>> made_;
};

}  // namespace tidepool::detail
