// Reads a sheet as records of one table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/import/conventions.h"
#include "src/import/headings.h"
#include "tidepool/detail/world.h"

namespace tidepool::sheets {

/// A cell of a `@relation`.
struct Mention {
  TableIndex table = 0;
  std::string_view text;
  /// If the text is a whole number.
  std::optional<std::int64_t> number;
  Reference reference = Reference::id_or_key;
};
/// Gives the id of the row that it means.
using Resolver = std::function<Result<std::int64_t>(const Mention& mention)>;

/// A handle to an id that no entity has yet. The record holds `none` for it.
struct Link {
  ColumnIndex column = 0;
  /// Where in the record it is, or in the column's list.
  std::uint32_t offset = 0;
  DomainIndex domain = 0;
  std::uint32_t id = 0;
  Place place;
};

/// One row of data. It lasts until the next.
struct Record {
  /// Among the sheet's rows of data.
  std::size_t position = 0;
  Place place;
  /// Columns that the row lacks have their defaults.
  std::vector<std::byte> bytes;
  /// Each if the row gives it. The key is as format_value() writes it.
  std::optional<std::int64_t> id;
  std::optional<std::string> key;
  std::vector<Link> links;
};

class RecordReader {
 public:
  /// `targets` are the table's. The world and the options must outlive it.
  RecordReader(detail::World& world, TableIndex table, std::shared_ptr<const Targets> targets,
               std::unique_ptr<Sheet> sheet, const CsvOptions& options, Resolver resolve);
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;

  TableIndex table() const { return index_; }
  /// Matches the header, if the sheet has one.
  void start();
  /// Reads only each row's id and key, and reports nothing.
  void each_identity(const std::function<void(const Record& record)>& visit);
  /// Passes each row that can be read. Its failures and those of `take` become problems.
  void each_record(const std::function<Status(Record& record)>& take);

  void report(Place place, const Status& failure) { problems_.add(sheet_->at(place, failure)); }
  const Problems& problems() const { return problems_; }

 private:
  // The headings, in header.cc.
  const Target* target_of(const Cell& cell) {
    if (cell.heading >= header_.size()) match_new_headings(cell.place);
    return header_[cell.heading];
  }
  void match_new_headings(Place place);
  void judge_unknown(std::size_t heading, Place place);
  /// Marks the part and all in it as given by the current row, and returns false if one already was.
  bool claim(const Target& target);
  bool is_given(const Target& target) const { return given_[target.position] == stamp_; }
  /// Nothing for a row that is not data, and a failure for one that may be either.
  Result<bool> is_data(const Row& row);
  bool cannot_be_data(const Row& row);

  // The cells.
  bool read_row(Row& row);
  bool check_omissions(const Row& row);
  bool is_missing(const Target& target, const Cell& cell, const Row& row) const;
  Status read_cell(const Target& target, Cell& cell);
  Status read_scalar(const Target& target, Cell& cell);
  Status read_relation(const Target& target, const Cell& cell);
  Status read_nested(const Target& target, Cell& cell);
  Status read_handle(const Target& target, const Cell& cell);
  detail::RawHandle find_entity(const Link& link);
  void report_cell(const Target& target, Place place, const Status& failure);

  detail::World& world_;
  TableIndex index_;
  const TableInfo& table_;
  std::optional<ColumnIndex> key_;
  std::shared_ptr<const Targets> targets_;
  std::unique_ptr<Sheet> sheet_;
  const CsvOptions& options_;
  Resolver resolve_;
  Conventions conventions_;
  Problems problems_;

  /// For each heading. Null for one that is ignored.
  std::vector<const Target*> header_;
  /// The parts that have no default to fall back on.
  std::vector<const Target*> required_;
  /// For each part, the stamp of the last row that gave it.
  std::vector<std::size_t> given_;
  std::size_t stamp_ = 1;
  /// The current cell in the form that the parsers take.
  std::string spelling_;
  std::vector<std::byte> defaults_;
  Record record_;
};

/// A copy that has its text after it, and may be moved.
std::vector<std::byte> record_with_text(const detail::TableLayout& layout, const std::byte* record);

/// The failure for a link that leads nowhere.
Status unresolved(const Link& link);

}  // namespace tidepool::sheets
