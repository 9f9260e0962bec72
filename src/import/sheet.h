// A file of rows, as text under headings. Nothing here knows a table's types.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tidepool/csv.h"

namespace tidepool::sheets {

inline constexpr std::size_t kMostFileBytes = std::size_t{1} << 30;
inline constexpr std::size_t kMostHeadings = 1 << 16;

inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

struct Place {
  std::size_t line = 1;
  /// From 1, or 0 where a line is one row.
  std::size_t character = 0;
};

struct Cell {
  enum class Form : std::uint8_t {
    bare,     ///< As a person may have typed it.
    quoted,   ///< The same in quotes, so it is not blank.
    text,     ///< A JSON string.
    literal,  ///< A JSON number or bool, which is never in doubt.
    nested,   ///< A JSON array or object.
    null,
  };

  std::string text;
  Form form = Form::bare;
  /// A position in Sheet::headings().
  std::uint32_t heading = 0;
  Place place = {};
};

struct Row {
  /// What it may be, if it is not data.
  enum class Doubt : std::uint8_t { none, comment, type_names, total };

  Place place;
  /// A visitor may change them.
  std::span<Cell> cells;
  Doubt doubt = Doubt::none;
  /// Why its cells may not be under the right headings.
  Status flaw = {};
  /// How much of the file has been read, from 0 to 1.
  double share = 0;
};

/// Whether a heading names a column. It is empty where there is no table yet.
using Recogniser = std::function<bool(std::string_view heading)>;

class Sheet {
 public:
  /// Returns whether to go on.
  using Visitor = std::function<bool(Row& row)>;

  explicit Sheet(std::string name) : name_(std::move(name)) {}
  Sheet(const Sheet&) = delete;
  Sheet& operator=(const Sheet&) = delete;
  virtual ~Sheet() = default;

  /// The failure with the file and the place in front.
  Status at(Place place, const Status& failure) const;
  const std::string& name() const { return name_; }
  /// A warning for each part of the file that might have been rows, and is not read.
  const std::vector<Status>& passed_over() const { return passed_over_; }

  /// Where the header is. Nothing if each row names its own cells, and headings() grows as they are read.
  virtual std::optional<Place> header() const = 0;
  virtual const std::deque<std::string>& headings() const = 0;
  /// Whether its cells are set apart by semicolons, as they are where the comma is the decimal mark.
  virtual bool has_semicolons() const { return false; }
  /// Starts from the first row each time, also from inside a visitor. It fails where the syntax is broken.
  virtual Status each_row(const Visitor& visit) const = 0;

 protected:
  void pass_over(Place place, std::string warning) {
    passed_over_.push_back(at(place, {Code::invalid_argument, std::move(warning)}));
  }

 private:
  std::string name_;
  std::vector<Status> passed_over_;
};

/// Makes a sheet of a file's UTF-8 text. `table` is the name of the table that it is for.
using Opener = Result<std::unique_ptr<Sheet>> (*)(std::string name, std::string text, std::string_view table,
                                                  const Recogniser& recognise, const CsvOptions& options);

Result<std::unique_ptr<Sheet>> open_csv(std::string name, std::string text, std::string_view table,
                                        const Recogniser& recognise, const CsvOptions& options);

/// The failures of one file, so that it can be mended in one pass.
class Problems {
 public:
  static constexpr std::size_t kMost = 100;

  void add(const Status& failure);
  bool empty() const { return count_ == 0; }
  bool is_full() const { return count_ >= kMost; }
  /// A line for each, under the code of the first.
  Status status() const;

 private:
  Code code_ = Code::ok;
  std::string lines_;
  std::size_t count_ = 0;
};

/// Without the spaces, tabs and no-break spaces at its ends.
std::string_view trimmed(std::string_view text);
/// The start of it, in backquotes.
std::string shown(std::string_view text);
/// Whether this first heading is what Unreal or a data frame puts over the rows' names.
inline bool heads_row_names(std::string_view heading) {
  return trimmed(heading).empty() || trimmed(heading) == "---";
}

}  // namespace tidepool::sheets
