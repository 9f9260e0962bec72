// Reads a CSV file as records of one table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/import/columns.h"
#include "src/import/format.h"
#include "src/import/spelling.h"
#include "tidepool/csv.h"
#include "tidepool/detail/world.h"

namespace tidepool::csv {

class RecordReader {
 public:
  /// `text`, which is UTF-8, and `options` must outlive the reader. `file` names it in messages.
  RecordReader(detail::World& world, TableIndex table, std::string file, std::string_view text,
               const CsvOptions& options);

  /// Finds the separator and the header, past any title above it.
  Status start();
  /// Reads the next row, and returns false at the end.
  Result<bool> next();

  /// Valid until the next row. Columns that the file lacks have their defaults.
  const std::byte* record() const { return record_.data(); }
  /// The row's id, if it gives one.
  std::optional<std::int64_t> id() const { return id_; }
  /// A handle to an id that no entity has yet. The record holds `none` for it.
  struct Link {
    ColumnIndex column = 0;
    /// Where in the record it is, or in the column's list.
    std::uint32_t offset = 0;
    DomainIndex domain = 0;
    std::uint32_t id = 0;
    std::size_t line = 0;
  };
  /// Those of the current row.
  const std::vector<Link>& links() const { return links_; }
  /// The failure for a link that leads nowhere.
  static Status unresolved(const Link& link);

  /// The failure with the file and a line, by default the current one, in front.
  Status at_line(const Status& failure, std::optional<std::size_t> line = std::nullopt) const;

 private:
  struct Target {
    Scalar scalar;
    ColumnIndex column = 0;
  };

  struct Habits {
    Habit numbers;
    Habit dates;
  };

  const Target* find_target(const Field& heading) const;
  Status match_header();
  Status check_omissions() const;
  Status read_cell(const Target& target, Field& field);
  Readings readings_of_number(const Type& type, std::string_view text) const;
  Status respell_number(const Type& type, std::string& text);
  Status respell_date(std::string& text);
  const Habits& habits();
  Status read_list(const Target& target, std::string& text);
  /// `offset` is as in Link.
  detail::RawHandle find_entity(const Target& target, std::uint32_t offset, DomainIndex domain,
                                std::uint32_t id);
  Status read_handle(const Target& target, std::string_view text);
  Status read_blank(const Target& target);
  bool is_missing(const Target& target, const Field& field) const;

  detail::World& world_;
  const TableInfo& table_;
  std::string file_;
  std::string_view text_;
  const CsvOptions& options_;
  std::vector<Target> targets_;
  /// For each column of the file. Null under an empty heading or a remark.
  std::vector<const Target*> header_;
  /// The columns that have a heading, but are not the table's.
  std::vector<bool> is_remark_;
  /// The header has a space after each separator, so spaces around a cell are not part of its text.
  bool pads_cells_ = false;
  /// Every heading has quotes that it does not need, so the file's writer would put them around a null too.
  bool quotes_cells_ = false;
  Reader reader_;
  /// At the first row, for habits(), which reads the whole file once a cell is in doubt.
  std::optional<Reader> rows_;
  std::optional<Habits> habits_;
  std::size_t rows_read_ = 0;
  /// The current cell in the form that the parsers take.
  std::string spelling_;
  std::vector<Field> fields_;
  std::vector<std::byte> defaults_;
  std::vector<std::byte> record_;
  std::optional<std::int64_t> id_;
  std::vector<Link> links_;
};

}  // namespace tidepool::csv
