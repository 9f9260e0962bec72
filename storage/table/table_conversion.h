// The one way from a table of an earlier schema to today's, for saves, worlds, scenes and snapshots alike:
// which old column feeds which new one, the converting of each row, and the words of the report.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/base/former_names.h"
#include "storage/table/content_keys.h"
#include "storage/table/conversion.h"
#include "tidepool/detail/layout.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

/// The name of a table or a column, and those that it had before.
struct Naming {
  template <class Item>
  explicit Naming(const Item& item) : name(item.name), former(former_names(item)) {}

  std::string_view name;
  FormerNames former;
};

/// For each wanted table or column, the position of an old one.
using Sources = std::vector<std::optional<std::uint32_t>>;

/// Finds the old one that each continues: by the last of its former names that is there, unless the file has
/// seen that rename, and otherwise by name. SQLite ignores case, so `kind` says whether it counts.
Sources match_by_name(std::span<const Naming> old, std::span<const Naming> wanted, TableKind kind);

/// A `renamed_from`, which may be any text, as a stored catalog keeps it.
std::string as_word(std::string name);

/// The loss for a change that costs no value, but is what an older build would do to a newer save.
MigrationReport::Loss possible_downgrade(std::string subject, std::string_view change);
/// `unit` is what it has `count` of, such as "row".
MigrationReport::Loss dropped_table(std::string table, std::int64_t count, std::string_view unit);

/// Takes back what TableConversion::report_dropped() said of a column.
void forget_dropped_column(MigrationReport& report, const std::string& subject);

class TableConversion {
 public:
  /// All of these must outlive it.
  TableConversion(const Catalog& from, const TableInfo& old, const Catalog& to, const TableInfo& wanted,
                  const HandleMap* handles = nullptr);

  /// Has the columns that hold ids of content follow their keys. `table` is the wanted one's position.
  void follow(const ContentPatch& patch, TableIndex table);

  /// For rows that are there already, and get only the columns which have a source.
  void leave_other_columns();

  std::optional<ColumnIndex> source(ColumnIndex column) const { return sources_[column]; }
  bool is_kept(ColumnIndex old_column) const;
  /// Whether each column has the name and the type that it had, none is gone, and none is renumbered.
  bool is_same() const;
  /// Whether an old record is a new one, byte for byte.
  bool keeps_records() const;
  /// Whether the table, a column, a field or an enum's member gets another name.
  bool renames() const;
  /// What a report calls one of its columns.
  std::string subject(std::string_view column) const;

  /// Gives the new record, which lasts until the next call, and counts the values that do not fit. Those get
  /// their column's default, as do the `unfit` columns. It fails if that leaves an enum with no member.
  Result<std::byte*> convert(const std::byte* old_record, std::int64_t id,
                             std::span<const ColumnIndex> unfit = {});
  /// Whether the last row was about a content row that is gone, so that it has no id and goes too.
  bool has_lost_id() const { return has_lost_id_; }
  bool has_misfits(ColumnIndex column) const { return misfits_[column].count != 0; }

  /// Adds a line for each change, but for dropped columns. `with_types` is false if the old ones are guesses.
  void describe(MigrationReport& report, bool with_types = true) const;
  /// Adds a loss for each column with values that did not fit. With `suspects_downgrade`, it also adds one
  /// for each type that has become narrower.
  void report_misfits(MigrationReport& report, bool suspects_downgrade = false) const;
  /// Adds the change, and a loss if any rows had a value.
  void report_dropped(MigrationReport& report, std::string_view column, std::int64_t values) const;

 private:
  struct Misfits {
    std::int64_t count = 0;
    std::int64_t first_id = 0;
  };

  struct Follower {
    ColumnIndex column = 0;
    TableIndex content = 0;
    const Renumbering* renumbering = nullptr;
    /// The rows whose key is gone, and those keys.
    std::int64_t losses = 0;
    std::set<std::string_view> lost_keys = {};
  };

  void match_ids();
  /// Returns false if the new id does not fit.
  bool renumber(Follower& follower, std::byte* cell);
  void report_lost_keys(const Follower& follower, MigrationReport& report) const;
  /// A frame table's id is its entity's, so it is in no record, and its name and type do not matter.
  bool is_stored(ColumnIndex column) const { return layout_.columns[column].size != 0; }
  const ColumnInfo& old_column(ColumnIndex column) const { return old_.columns[*sources_[column]]; }
  Status refuse_unfilled(ColumnIndex column, const EnumInfo& enumeration) const;

  const Catalog& from_;
  const TableInfo& old_;
  const Catalog& to_;
  const TableInfo& wanted_;
  Conversion values_;
  TableLayout old_layout_;
  TableLayout layout_;
  Sources sources_;
  std::vector<bool> keeps_type_;
  /// For each column that has no default: the enum that would hold no member in a zeroed cell.
  std::vector<const EnumInfo*> zeroless_;
  std::vector<Misfits> misfits_;
  std::vector<Follower> followers_;
  bool has_lost_id_ = false;
  std::vector<std::byte> defaults_;
  std::vector<std::byte> record_;
};

}  // namespace tidepool::detail
