// The statistics file: lines of words, so that it can be kept under version control and read in a diff.
#include <algorithm>
#include <cmath>

#include "src/base/files.h"
#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/statistics.h"

namespace tidepool {
namespace {

using detail::concat;

constexpr std::string_view kMagic = "tidepool-statistics";
constexpr std::uint64_t kVersion = 1;
constexpr std::size_t kMostBytes = std::size_t{256} << 20;
constexpr std::string_view kWayOut = "; record it again with `tidepool stats` or `Database::statistics()`";

// Takes a text's words a line at a time. Once a word is not what was asked for, ok() stays false.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  void require(bool holds) { ok_ = ok_ && holds; }
  std::size_t line_number() const { return line_number_; }

  bool next_line() {
    require(at_line_end());
    while (ok_ && at_line_end() && !rest_.empty()) {
      line_ = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
      ++line_number_;
    }
    return ok_ && !at_line_end();
  }
  bool at_line_end() const { return line_.find_first_not_of(kSpace) == std::string_view::npos; }

  std::string_view word() {
    require(!at_line_end());
    if (!ok_) return {};
    line_.remove_prefix(line_.find_first_not_of(kSpace));
    const std::string_view taken = line_.substr(0, line_.find_first_of(kSpace));
    line_.remove_prefix(taken.size());
    return taken;
  }

  template <class Number>
  Number number() {
    const std::optional<Number> value = parse_number<Number>(word());
    require(value && std::isfinite(static_cast<double>(*value)));
    return value.value_or(0);
  }
  double share() {
    const auto value = number<double>();
    require(value >= 0 && value <= 1);
    return value;
  }
  Words& after(std::string_view label) {
    require(word() == label);
    return *this;
  }

 private:
  static constexpr std::string_view kSpace = " \t\r";

  std::string_view rest_;
  std::string_view line_;
  std::size_t line_number_ = 0;
  bool ok_ = true;
};

void read_line(std::string_view keyword, Words& words, std::vector<TableStatistics>& tables) {
  if (keyword == "table") {
    tables.push_back({std::string(words.word()), words.after("rows").number<std::uint64_t>()});
    return;
  }
  words.require(!tables.empty() && (keyword == "column" || !tables.back().columns.empty()));
  if (!words.ok()) return;
  std::vector<ColumnStatistics>& columns = tables.back().columns;
  if (keyword == "column") {
    columns.push_back({std::string(words.word()), std::string(words.word()), words.after("nulls").share(),
                       words.after("distinct").number<double>()});
    words.require(columns.back().distinct >= 0);
  } else if (keyword == "common") {
    while (words.ok() && !words.at_line_end())
      columns.back().common.push_back({words.number<double>(), words.share()});
  } else {
    std::vector<double>& bounds = columns.back().histogram;
    while (words.ok() && !words.at_line_end()) bounds.push_back(words.number<double>());
    words.require(keyword == "histogram" && bounds.size() >= 2 &&
                  std::is_sorted(bounds.begin(), bounds.end()));
  }
}

std::string share_text(double share) { return format_float(static_cast<float>(share)); }

}  // namespace

std::string Statistics::to_text() const {
  const detail::DefaultFloatMode float_mode;
  std::string text = concat(kMagic, " ", kVersion, "\n");
  for (const TableStatistics& table : tables) {
    text += concat("table ", table.name, " rows ", table.rows, "\n");
    for (const ColumnStatistics& column : table.columns) {
      text += concat("  column ", column.name, " ", column.type, " nulls ", share_text(column.null_share),
                     " distinct ", format_float(column.distinct));
      if (!column.common.empty()) text += "\n    common";
      for (const ColumnStatistics::Common& common : column.common)
        text += concat(" ", format_float(common.value), " ", share_text(common.share));
      if (!column.histogram.empty()) text += "\n    histogram";
      for (const double bound : column.histogram) text += concat(" ", format_float(bound));
      text += "\n";
    }
  }
  return text + "end\n";
}

Result<Statistics> Statistics::parse(std::string_view text) {
  const detail::DefaultFloatMode float_mode;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  Words words(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  words.next_line();
  const auto version = words.after(kMagic).number<std::uint64_t>();
  if (!words.ok() || version == 0)
    return Status(Code::corrupt, concat("it is not a statistics file", kWayOut));
  if (version > kVersion) {
    return Status(Code::incompatible,
                  concat("it has version ", version, ", and this Tidepool reads only up to ", kVersion,
                         "; upgrade Tidepool, or record it again with this one"));
  }
  Statistics statistics;
  bool has_ended = false;
  while (words.next_line()) {
    words.require(!has_ended);
    const std::string_view keyword = words.word();
    has_ended = keyword == "end";
    if (!has_ended) read_line(keyword, words, statistics.tables);
  }
  if (!words.ok()) return Status(Code::corrupt, concat("line ", words.line_number(), " is damaged", kWayOut));
  if (!has_ended) return Status(Code::corrupt, concat("its end is missing", kWayOut));
  return statistics;
}

Status Statistics::save(const std::string& path) const { return write_file(path, to_text()); }

Result<Statistics> Statistics::load(const std::string& path) {
  const Result<std::string> text = read_file(path, kMostBytes);
  if (!text) return text.status();
  Result<Statistics> parsed = parse(*text);
  if (parsed) return parsed;
  return Status(parsed.status().code(),
                concat("cannot use the statistics in `", path, "`: ", parsed.status().message()));
}

}  // namespace tidepool
