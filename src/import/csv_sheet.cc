// Finds a CSV file's separator and header, and tells its rows from its comments.
#include <algorithm>
#include <map>

#include "src/import/csv_format.h"
#include "src/import/sheet.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

constexpr std::size_t kMostTitleRows = 10;
constexpr std::size_t kMostLeadingComments = 1000;

bool is_blank_cell(const Cell& cell) { return trimmed(cell.text).empty(); }
bool is_quoted(const Cell& cell) { return cell.form == Cell::Form::quoted; }
bool may_be_comment(std::span<const Cell> cells) {
  return !is_quoted(cells[0]) && trimmed(cells[0].text).starts_with('#');
}

// Passes each of the rows that may be the header, with a reader that is about to read it.
template <class Visit>
void each_leading_row(CsvReader reader, Visit visit) {
  std::vector<Cell> cells;
  for (std::size_t rows = 0, comments = 0; rows <= kMostTitleRows && comments <= kMostLeadingComments;) {
    const CsvReader before = reader;
    if (const Result<bool> more = reader.next(cells); !more || !*more) return;
    ++(may_be_comment(cells) ? comments : rows);
    visit(before, cells);
  }
}

// The first row that names the most columns, under any separator. A lone cell may be a title all the same.
std::optional<CsvReader> find_header(std::string_view text, std::string_view separators,
                                     const Recogniser& recognise) {
  std::ptrdiff_t most = 0;
  std::optional<CsvReader> best;
  for (const char separator : separators) {
    each_leading_row(CsvReader(text, separator), [&](const CsvReader& at, const std::vector<Cell>& cells) {
      // Headings match whatever their punctuation, so `code;;` would pass for one.
      if (cells.size() == 1 && !is_quoted(cells[0]) &&
          cells[0].text.find_first_of(separators) != std::string::npos)
        return;
      const auto named = std::ranges::count_if(cells, [&](const Cell& cell) { return recognise(cell.text); });
      const auto score =
          2 * named -
          (named > 0 && std::ranges::count_if(cells, is_blank_cell) + 1 == std::ssize(cells) ? 1 : 0);
      if (score > most) best = at;
      most = std::max(most, score);
    });
  }
  return best;
}

// With no names to go by: the first well-filled row of the width that the most rows have.
std::optional<CsvReader> guess_header(std::string_view text, std::string_view separators) {
  std::pair<std::size_t, std::size_t> most;
  std::optional<CsvReader> best;
  for (const char separator : separators) {
    std::map<std::size_t, std::pair<CsvReader, std::size_t>> by_width;
    each_leading_row(CsvReader(text, separator), [&](const CsvReader& at, const std::vector<Cell>& cells) {
      if (may_be_comment(cells) || cells.size() == 1) return;
      const auto filled = std::ssize(cells) - std::ranges::count_if(cells, is_blank_cell);
      const bool may_be_header = filled > 1 || (cells.size() == 2 && is_blank_cell(cells[0]));
      if (!may_be_header && !by_width.contains(cells.size())) return;
      ++by_width.try_emplace(cells.size(), at, 0).first->second.second;
    });
    for (const auto& [width, rows] : by_width) {
      if (std::pair(rows.second, width) > most) best = rows.first;
      most = std::max(most, {rows.second, width});
    }
  }
  return best;
}

class CsvSheet final : public Sheet {
 public:
  CsvSheet(std::string name, std::string text)
      : Sheet(std::move(name)), text_(std::move(text)), rows_({}, ',') {
    // Some old programs end a text file with Ctrl-Z.
    if (text_.ends_with('\x1A')) text_.pop_back();
  }

  Status read_header(const Recogniser& recognise, const CsvOptions& options) {
    const std::string_view separators = options.decimal == CsvOptions::Decimal::comma ? ";,\t|" : ",;\t|";
    rows_ = (recognise ? find_header(text_, separators, recognise) : guess_header(text_, separators))
                .value_or(CsvReader(text_, separators[0]));
    std::vector<Cell> cells;
    const Result<bool> more = rows_.next(cells);
    if (std::string_view(text_).substr(0, 2).find('\0') != std::string_view::npos) {
      return at({}, {Code::invalid_argument,
                     "the file has zero bytes, so it is no UTF-8 text; save it as CSV in "
                     "UTF-8, or name its encoding, as in `--encoding utf-16le`"});
    }
    if (!more) return at(rows_.place(), more.status());
    if (!*more)
      return at({}, {Code::invalid_argument, "the file is empty; its first line should name the columns"});
    const auto is_padded = [](const Cell& cell) { return !is_quoted(cell) && cell.text.starts_with(' '); };
    pads_cells_ = cells.size() > 1 && std::all_of(cells.begin() + 1, cells.end(), is_padded);
    quotes_cells_ = std::ranges::all_of(cells, is_quoted);
    for (Cell& cell : cells) {
      unguard(cell.text);
      headings_.emplace_back(trimmed(cell.text));
      if (recognise ? recognise(cell.text) : !is_blank_cell(cell)) least_cells_ = headings_.size();
    }
    return judge_titles();
  }

  std::optional<Place> header() const override { return rows_.place(); }
  const std::deque<std::string>& headings() const override { return headings_; }
  bool has_semicolons() const override { return rows_.separator() == ';'; }

  Status each_row(const Visitor& visit) const override {
    CsvReader reader = rows_;
    std::vector<Cell> cells;
    for (bool is_first = true;;) {
      const Result<bool> more = reader.next(cells);
      if (!more || !*more) return at(reader.place(), more.status());
      Row row{reader.place(), cells, may_be_comment(cells) ? Row::Doubt::comment : Row::Doubt::none};
      if (row.doubt == Row::Doubt::comment && is_surely_comment(cells)) continue;
      tidy(cells);
      if (row.doubt == Row::Doubt::none && std::exchange(is_first, false) && names_types(cells))
        row.doubt = Row::Doubt::type_names;
      if (headings_.size() > 1 && !is_quoted(cells[0]) && is_total(trimmed(cells[0].text)) &&
          is_at_end(reader))
        row.doubt = Row::Doubt::total;
      row.flaw = find_flaw(cells);
      row.cells = row.cells.first(std::min(cells.size(), headings_.size()));
      row.share = static_cast<double>(reader.position()) / static_cast<double>(text_.size());
      if (!visit(row)) return {};
    }
  }

 private:
  // A sheet that was sorted along with its header has data above it.
  Status judge_titles() {
    CsvReader reader(text_, rows_.separator());
    std::vector<Cell> cells;
    for (Result<bool> more = reader.next(cells); more && *more && reader.position() < rows_.position();
         more = reader.next(cells)) {
      const auto filled =
          static_cast<std::size_t>(std::ssize(cells) - std::ranges::count_if(cells, is_blank_cell));
      if (may_be_comment(cells) || filled < 2 || 2 * filled <= headings_.size()) continue;
      const auto is_numeric = [](const Cell& cell) {
        return trimmed(cell.text).find_first_of("-0123456789") == 0;
      };
      const std::string where = concat(" above the header, which is on line ", rows_.place().line);
      if (cells.size() >= least_cells_ && std::ranges::any_of(cells, is_numeric))
        return at(reader.place(),
                  {Code::invalid_argument,
                   concat("this row looks like data, but is", where,
                          "; move the header to the top, or start the row with # to have it ignored")});
      pass_over(reader.place(), concat("this row is", where, ", so it is ignored"));
    }
    return {};
  }

  // A colour or a tag has no space after its `#`.
  bool is_surely_comment(std::span<const Cell> cells) const {
    const std::string_view first = trimmed(cells[0].text);
    const bool is_prose = first.size() == 1 || first[1] == ' ' || first[1] == '#';
    return cells.size() < least_cells_ ||
           (is_prose && headings_.size() > 1 && std::ranges::all_of(cells.subspan(1), is_blank_cell));
  }

  static bool is_at_end(CsvReader reader) {
    std::vector<Cell> cells;
    const Result<bool> more = reader.next(cells);
    return more && !*more;
  }

  static bool names_types(std::span<const Cell> cells) {
    const auto types =
        std::ranges::count_if(cells, [](const Cell& cell) { return is_type_name(trimmed(cell.text)); });
    // The rest may be the game's own types, but are no numbers.
    const auto is_word = [](const Cell& cell) {
      return trimmed(cell.text).find_first_of("-0123456789") != 0;
    };
    return 2 * types > std::ssize(cells) - std::ranges::count_if(cells, is_blank_cell) &&
           std::ranges::all_of(cells, is_word);
  }

  // Takes off what the file puts around every cell.
  void tidy(std::span<Cell> cells) const {
    if (!pads_cells_ && !quotes_cells_) return;
    for (Cell& cell : cells) {
      if (pads_cells_ && !is_quoted(cell)) cell.text = std::string(trimmed(cell.text));
      if (quotes_cells_ && cell.text.empty()) cell.form = Cell::Form::bare;
    }
  }

  Status find_flaw(std::span<const Cell> cells) const {
    if (cells.size() < least_cells_) {
      return {Code::invalid_argument, concat("the row has ", cells.size(), " cells but the header has ",
                                             least_cells_, "; add the missing separators")};
    }
    for (std::size_t i = 1; i < cells.size(); ++i) {
      if ((i < headings_.size() && !headings_[i].empty()) || is_blank_cell(cells[i])) continue;
      return {Code::invalid_argument,
              concat("cell ", i + 1, ", ", shown(cells[i].text),
                     ", has no heading; name its column, or quote a value that holds a separator",
                     headings_.size() == 1 && rows_.separator() == ','
                         ? ", or for decimal commas pass `--decimal comma`"
                         : "")};
    }
    return {};
  }

  std::string text_;
  /// It has just read the header.
  CsvReader rows_;
  std::deque<std::string> headings_;
  /// Up to the last heading that names a column.
  std::size_t least_cells_ = 0;
  /// The header has a space after each separator, so spaces around a cell are not part of its text.
  bool pads_cells_ = false;
  /// Every heading has quotes that it does not need, so the file's writer would put them around a blank too.
  bool quotes_cells_ = false;
};

}  // namespace

Result<std::unique_ptr<Sheet>> open_csv(std::string name, std::string text, std::string_view /*table*/,
                                        const Recogniser& recognise, const CsvOptions& options) {
  auto sheet = std::make_unique<CsvSheet>(std::move(name), std::move(text));
  TIDEPOOL_TRY(sheet->read_header(recognise, options));
  return std::unique_ptr<Sheet>(std::move(sheet));
}

}  // namespace tidepool::sheets
