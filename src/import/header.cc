// Matches a sheet's headings to columns, and tells its rows of data from the rest.
#include <algorithm>

#include "src/base/strings.h"
#include "src/import/csv_format.h"
#include "src/import/records.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::string_view kErrors[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!", "#NAME?",
                                          "#NUM!", "#NULL!", "#ERROR!", "#SPILL!"};
  return std::ranges::find(kErrors, text) != std::end(kErrors);
}

}  // namespace

void RecordReader::start() {
  for (const Status& warning : sheet_->passed_over()) world_.log(LogLevel::warning, warning.message());
  const std::optional<Place> place = sheet_->header();
  if (!place) return;
  const std::deque<std::string>& headings = sheet_->headings();
  for (const std::string& heading : headings) {
    const Target* const target = header_.emplace_back(targets_->find(heading));
    if (target == nullptr || claim(*target)) continue;
    report(*place, {Code::invalid_argument,
                    concat("the header names `", target->part.header, "` twice, the second time as ",
                           shown(heading), "; remove one, or start it with # to have it ignored")});
  }
  if (key_ && heads_row_names(headings[0]) && header_[0] == nullptr && claim(targets_->whole(*key_)))
    header_[0] = &targets_->whole(*key_);
  if (std::ranges::count(header_, nullptr) == std::ssize(header_)) {
    const std::string names = join_first(std::min<std::size_t>(table_.columns.size(), 20), ", ",
                                         [&](std::size_t i) { return table_.columns[i].name; });
    return report(*place,
                  {Code::invalid_argument, concat("`", table_.name, "` has no column ", shown(headings[0]),
                                                  "; the header should name some of: ", names,
                                                  table_.columns.size() > 20 ? ", ..." : "")});
  }
  for (std::size_t heading = 0; heading < header_.size(); ++heading) {
    if (header_[heading] == nullptr) judge_unknown(heading, *place);
  }
  check_omissions({*place});
}

void RecordReader::match_new_headings(Place place) {
  while (header_.size() < sheet_->headings().size()) {
    const std::string& heading = sheet_->headings()[header_.size()];
    const bool is_key = key_ && heading == "---";
    if (header_.emplace_back(is_key ? &targets_->whole(*key_) : targets_->find(heading)) == nullptr)
      judge_unknown(header_.size() - 1, place);
  }
}

void RecordReader::judge_unknown(std::size_t heading, Place place) {
  const std::string& text = sheet_->headings()[heading];
  if (text.starts_with('#') || (text.empty() && heading != 0)) return;
  const std::string lacks = text.empty() ? "the first column has no heading"
                                         : concat("`", table_.name, "` has no column ", shown(text));
  for (const Target* target : targets_->near(text)) {
    // Where each row has its own headings, any of them may have left the column out.
    if (sheet_->header() && is_given(*target)) continue;
    return report(place, {Code::invalid_argument,
                          concat(lacks, "; if it is `", target->part.header,
                                 "`, spell it so or give that column a "
                                 "`@heading`, and if not, start it with # to have it ignored")});
  }
  world_.log(LogLevel::warning,
             sheet_->at(place, {Code::invalid_argument, lacks + ", so it is ignored"}).message());
}

bool RecordReader::claim(const Target& target) {
  const std::span stamps = std::span(given_).subspan(target.position, target.part.inner + 1);
  const bool is_free = std::ranges::count(stamps, stamp_) == 0;
  std::ranges::fill(stamps, stamp_);
  return is_free;
}

bool RecordReader::cannot_be_data(const Row& row) {
  const auto wants_no_word = [&](const Cell& cell) {
    const Target* const target = target_of(cell);
    if (target == nullptr || table_.columns[target->column].references || trimmed(cell.text).empty())
      return false;
    return !target->part.type.is_text() &&
           (target->part.type.kind != TypeKind::enumeration || row.doubt == Row::Doubt::comment);
  };
  if (row.doubt == Row::Doubt::type_names)
    return std::ranges::any_of(
        row.cells, [&](const Cell& cell) { return wants_no_word(cell) && is_type_name(trimmed(cell.text)); });
  if (wants_no_word(row.cells[0])) return true;
  const auto is_prose = [&](const Cell& cell) {
    return wants_no_word(cell) && target_of(cell)->part.type.is_number() &&
           cell.text.find_first_of("0123456789") == std::string::npos;
  };
  return trimmed(row.cells[0].text).starts_with("# ") &&
         (!row.flaw.ok() || std::ranges::any_of(row.cells, is_prose));
}

Result<bool> RecordReader::is_data(const Row& row) {
  if (row.doubt == Row::Doubt::none) return true;
  const std::string_view first = trimmed(row.cells[0].text);
  if (is_spreadsheet_error(first))
    return Status(Code::invalid_argument,
                  concat("the first cell is a spreadsheet's error, ", shown(first), "; mend its formula"));
  if (cannot_be_data(row)) return false;
  const auto is_bare_type = [](const Cell& cell) {
    return cell.form == Cell::Form::bare && is_type_name(trimmed(cell.text));
  };
  const auto is_text = [&](const Cell& cell) {
    return target_of(cell) != nullptr && target_of(cell)->part.type.is_text();
  };
  if (row.doubt == Row::Doubt::type_names && std::ranges::count_if(row.cells, [&](const Cell& cell) {
                                               return is_bare_type(cell) && is_text(cell);
                                             }) < 2)
    return true;
  if (options_.comments != CsvOptions::Comments::detect)
    return options_.comments == CsvOptions::Comments::data;
  return Status(
      Code::invalid_argument,
      concat("the row that starts with ", shown(first), " may be ",
             row.doubt == Row::Doubt::comment ? "a comment"
             : row.doubt == Row::Doubt::total ? "a total"
                                              : "the names of types",
             " or data; say which with `--comments skip` or `--comments data`, or put data in quotes"));
}

// For the header, and then for each row.
bool RecordReader::check_omissions(const Row& row) {
  bool is_whole = true;
  for (const Target* target : required_) {
    const std::vector<std::uint32_t>& flags = target->part.flags;
    const bool is_header = row.cells.empty() && sheet_->header();
    const auto is_set = [&](std::uint32_t flag) {
      return detail::load<bool>(&(is_header ? defaults_ : record_.bytes)[flag]);
    };
    if (is_given(*target) || !std::ranges::all_of(flags, is_set)) continue;
    is_whole = false;
    const EnumInfo* const enumeration = detail::enum_without_zero(world_.catalog(), target->part.type);
    report(row.place,
           {Code::invalid_argument,
            concat(is_header ? "the header" : "the row", " leaves out `", target->part.header, "`, ",
                   target->column == key_ ? "which is the key; give each row one"
                                          : concat("and 0 is no member of ", enumeration->name,
                                                   "; fill it in, or give it a `@default`"))});
  }
  return is_whole;
}

}  // namespace tidepool::sheets
