// The part of a migration that puts away the tables and columns of an absent DLC or mod, and brings them
// back. Meanwhile they are in the file as another program's tables would be.
#pragma once

#include <deque>

#include "src/base/origins.h"
#include "storage/persistent/migration/migration.h"
#include "storage/persistent/migration/step.h"
#include "storage/persistent/migration/table_move.h"

namespace tidepool::detail {

class Dormancy {
 public:
  using Moves = std::vector<std::unique_ptr<TableMove>>;

  /// `old` is the catalog of `stored`. All must outlive it.
  Dormancy(const Connection& connection, const WantedSchema& wanted,
           const std::optional<StoredSchema>& stored, const Catalog& old, MigrationReport& report);

  /// Only reads. It takes the tables that return out of `foreign`.
  Status plan(std::set<std::string>& foreign);
  /// Whether one of the file's tables is to lie dormant.
  bool keeps(const std::string& table) const;
  /// The tables that return, which the caller moves as any other.
  Moves take_tables() { return std::exchange(tables_, {}); }
  /// The dormant tables that are to be set aside and dropped, and whether each is a loss.
  struct Spent {
    std::string name;
    bool is_unwanted = false;
  };
  const std::vector<Spent>& spent() const { return spent_; }

  /// Before any table is set aside.
  Status put_columns_away();
  /// Once the new tables are filled. The columns that were put away are no losses.
  Status bring_columns_back(const Moves& moves);
  /// Applies `on_delete` for the rows that were deleted while those that refer to them lay dormant.
  Status follow_deletes() const;
  /// If so, it may refer to rows that are gone, since no `restrict` held while it lay dormant.
  bool has_returned(const RowCodec& table) const { return returned_.contains(&table); }
  /// After the step, which may have accepted the loss of some. It takes the others out of `set_aside`.
  Status put_tables_away(const SqlStep& step, std::vector<std::string>& set_aside);

  const std::vector<DormantTables>& dormant() const { return dormant_; }

 private:
  Status plan_return(const DormantTables& tables, std::set<std::string>& foreign);
  Status check_unclaimed(const std::string& dormant, const Naming& heir) const;
  Status follow_keys(const std::string& keys, const Moves& moves);

  const Connection& connection_;
  const WantedSchema& wanted_;
  const Catalog& old_;
  MigrationReport& report_;
  std::vector<Origin> absent_;
  std::vector<DormantTables> dormant_;

  Moves tables_;
  Moves columns_;
  std::set<const RowCodec*> returned_;
  std::vector<Spent> spent_;
  std::deque<ContentPatch> patches_;
};

}  // namespace tidepool::detail
