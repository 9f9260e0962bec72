// Follows nlohmann-json's events, so that no document is built and only one row is in memory at a time.
#include "src/import/json/json_sheet.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "src/base/strings.h"

namespace tidepool::sheets {
namespace {

using detail::concat;
using Json = nlohmann::json;

/// How far the parser has read.
struct Progress {
  const char* at = nullptr;
  Place place;
};

/// The parser does not say where an event is, so its input keeps count.
class CountingIterator {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  CountingIterator(const char* at, Progress* progress) : at_(at), progress_(progress) {}
  const char& operator*() const { return *at_; }
  CountingIterator& operator++() {
    Place& place = progress_->place;
    place = *at_ == '\n' ? Place{place.line + 1, 0} : Place{place.line, place.character + 1};
    progress_->at = ++at_;
    return *this;
  }
  bool operator==(const CountingIterator& other) const { return at_ == other.at_; }

 private:
  const char* at_;
  Progress* progress_;
};

/// Boils the parser's events down to four, and keeps the depth within its limit.
class Events : public nlohmann::json_sax<Json> {
 public:
  /// Reads each top-level value in turn. It stops early, with success, if an event returns false with no
  /// failure.
  Status read(const Sheet& sheet, std::string_view text) {
    const char* const end = text.data() + text.size();
    progress_.at = text.data();
    size_ = text.size();
    start_ = text.data();
    while (std::string_view(progress_.at, end).find_first_not_of(" \t\r\n") != std::string_view::npos) {
      if (!Json::sax_parse(CountingIterator(progress_.at, &progress_), CountingIterator(end, &progress_),
                           this, Json::input_format_t::json, false, true))
        break;
      ++values_;
    }
    return sheet.at(progress_.place, failure_);
  }

  bool null() final { return on_scalar(Cell::Form::null, "null"); }
  bool boolean(bool value) final { return on_scalar(Cell::Form::literal, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) final { return on_scalar(Cell::Form::literal, concat(value)); }
  bool number_unsigned(number_unsigned_t value) final {
    return on_scalar(Cell::Form::literal, concat(value));
  }
  bool number_float(number_float_t /*value*/, const string_t& text) final {
    // The parser has put the C locale's decimal mark in.
    return on_scalar(Cell::Form::literal, absl::StrReplaceAll(text, {{",", "."}}));
  }
  bool string(string_t& text) final { return on_scalar(Cell::Form::text, text); }
  bool binary(binary_t& /*bytes*/) final { return false; }
  bool key(string_t& name) final { return on_key(name); }
  bool start_object(std::size_t /*size*/) final { return open('{'); }
  bool start_array(std::size_t /*size*/) final { return open('['); }
  bool end_object() final { return --depth_, on_close('}'); }
  bool end_array() final { return --depth_, on_close(']'); }
  bool parse_error(std::size_t /*position*/, const std::string& token, const Json::exception& error) final {
    // Only comments followed the last value.
    if (values_ > 0 && depth_ == 0 &&
        std::string_view(error.what()).find("unexpected end of input") != std::string_view::npos)
      return false;
    std::string_view cause = error.what();
    cause.remove_prefix(
        std::min(cause.find(" - ") != std::string_view::npos ? cause.find(" - ") + 3 : cause.find("] ") + 2,
                 cause.size()));
    const bool may_follow_comma = cause.starts_with("unexpected ']'") || cause.starts_with("unexpected '}'");
    constexpr std::size_t kMostCauseBytes = 120;
    return fail(
        concat("this is not JSON, near ",
               shown(std::string_view(token).substr(token.size() - std::min<std::size_t>(token.size(), 30))),
               ": ", cause.substr(0, std::min(kMostCauseBytes, cause.find("; last read"))),
               may_follow_comma ? "; JSON has no comma after the last item" : ""));
  }

 protected:
  /// In each, depth() counts the arrays and objects around the event.
  virtual bool on_scalar(Cell::Form form, std::string_view text) = 0;
  virtual bool on_key(const std::string& name) = 0;
  virtual bool on_open(char bracket) = 0;
  virtual bool on_close(char bracket) = 0;

  std::size_t depth() const { return depth_; }
  /// How many top-level values have ended.
  std::size_t values() const { return values_; }
  Place place() const { return progress_.place; }
  double share() const { return static_cast<double>(progress_.at - start_) / static_cast<double>(size_); }
  bool fail(std::string message) {
    failure_ = {Code::invalid_argument, std::move(message)};
    return false;
  }

 private:
  bool open(char bracket) {
    if (depth_ == kDeepestJson)
      return fail(concat("arrays and objects are nested past the limit of ", kDeepestJson, "; flatten them"));
    const bool goes_on = on_open(bracket);
    ++depth_;
    return goes_on;
  }

  Progress progress_;
  const char* start_ = nullptr;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  std::size_t values_ = 0;
  Status failure_;
};

/// Where a file's rows are.
struct Shape {
  /// The member of the top-level object that holds them, if one does.
  std::optional<std::string> member;
  /// They are an object's members, each under its key, and not an array's elements or top-level values.
  bool is_keyed = false;
};

/// Looks at the members of a file that is one object.
class Survey final : public Events {
 public:
  Survey(std::string_view table, const Recogniser& recognise) : table_(table), recognise_(recognise) {}

  /// A member that is no column, and holds objects.
  struct Holder {
    Shape shape;
    Place place;
    bool names_column = false;
  };

  Result<Shape> shape() const {
    if (!is_one_object_) return Shape();
    for (const Holder& holder : holders_) {
      const std::string& name = *holder.shape.member;
      if (equal_ignoring_case(name, table_) || equal_ignoring_case(name, concat(table_, "s")))
        return holder.shape;
    }
    const auto is_array = [](const Holder& holder) { return !holder.shape.is_keyed; };
    if (std::ranges::count_if(holders_, is_array) != 1)
      return Shape{std::nullopt, members_ > 0 && rows_ == members_};
    const Holder& holder = *std::ranges::find_if(holders_, is_array);
    if (!has_column_) return holder.shape;
    if (!holder.names_column) return Shape();
    return Status(Code::invalid_argument,
                  concat("the object may be one row, or have its rows in ", shown(*holder.shape.member),
                         "; put it in [ ] for the first, or for the second name that member `", table_, "`"));
  }
  const std::vector<Holder>& holders() const { return holders_; }

 private:
  bool on_scalar(Cell::Form /*form*/, std::string_view /*text*/) override { return go_on(' '); }
  bool on_key(const std::string& name) override {
    if (depth() == 3 && is_holder_ && !holders_.back().names_column)
      holders_.back().names_column = recognise_ && recognise_(name);
    if (depth() != 1) return true;
    name_ = name;
    is_holder_ = false;
    is_column_ = recognise_ && recognise_(name);
    has_column_ |= is_column_;
    if (!name.starts_with('$')) ++members_;
    return true;
  }
  bool on_open(char bracket) override { return go_on(bracket); }
  bool on_close(char /*bracket*/) override { return true; }

  bool go_on(char bracket) {
    if (depth() == 0) return is_one_object_ = bracket == '{' && values() == 0;
    if (depth() == 1) {
      bracket_ = bracket;
      is_first_inside_ = true;
      if (bracket == '{' && !is_column_) ++rows_;
    } else if (depth() == 2 && std::exchange(is_first_inside_, false) && bracket == '{' && !is_column_) {
      is_holder_ = true;
      holders_.push_back({{name_, bracket_ == '{'}, place()});
    }
    return true;
  }

  std::string_view table_;
  const Recogniser& recognise_;
  bool is_one_object_ = false;
  /// The current member.
  std::string name_;
  bool is_column_ = false;
  char bracket_ = ' ';
  bool is_first_inside_ = false;
  bool is_holder_ = false;
  /// The counts of all members, and of the objects that are no column.
  std::size_t members_ = 0;
  std::size_t rows_ = 0;
  bool has_column_ = false;
  std::vector<Holder> holders_;
};

class JsonSheet final : public Sheet {
 public:
  JsonSheet(std::string name, std::string text) : Sheet(std::move(name)), text_(std::move(text)) {}

  Status survey(std::string_view table, const Recogniser& recognise) {
    if (text_.find_first_not_of(" \t\r\n") == std::string::npos)
      return at({}, {Code::invalid_argument, "the file is empty; for no rows write `[]`"});
    Survey members(table, recognise);
    TIDEPOOL_TRY(members.read(*this, text_));
    Result<Shape> shape = members.shape();
    if (!shape) return at({}, shape.status());
    shape_ = *std::move(shape);
    for (const Survey::Holder& holder : members.holders()) {
      if (shape_.member && holder.shape.member != shape_.member && (holder.names_column || !recognise))
        pass_over(holder.place, concat("the rows are taken from ", shown(*shape_.member), ", so ",
                                       shown(*holder.shape.member), " is ignored"));
    }
    return {};
  }

  std::optional<Place> header() const override { return std::nullopt; }
  const std::deque<std::string>& headings() const override { return headings_; }
  Status each_row(const Visitor& visit) const override { return Rows(*this, visit).read(*this, text_); }

 private:
  /// Gathers each row's members as cells. An array or an object in a row is written out as one cell.
  class Rows final : public Events {
   public:
    Rows(const JsonSheet& sheet, const Visitor& visit) : sheet_(sheet), shape_(sheet.shape_), visit_(visit) {}

   private:
    bool is_in_row() const { return row_depth_ && depth() > *row_depth_; }
    bool is_in_cell() const { return row_depth_ && depth() > *row_depth_ + 1; }
    bool is_aside() const {
      return depth() > 0 &&
             (shape_.member ? top_name_ != *shape_.member : shape_.is_keyed && top_name_.starts_with('$'));
    }
    std::string& nested() { return cells_[count_ - 1].text; }

    bool add_cell(const std::string& heading) {
      const auto [entry, is_new] = sheet_.positions_.try_emplace(heading, sheet_.headings_.size());
      if (is_new) sheet_.headings_.push_back(heading);
      if (std::max(count_, entry->second) >= kMostHeadings)
        return fail(concat("the rows' members have more than the limit of ", kMostHeadings, " names"));
      if (count_ == cells_.size()) cells_.emplace_back();
      cells_[count_].heading = static_cast<std::uint32_t>(entry->second);
      cells_[count_++].place = place();
      return true;
    }

    void set_cell(Cell::Form form, std::string_view text) {
      cells_[count_ - 1].form = form;
      cells_[count_ - 1].text = text;
    }

    void write(std::string_view text, bool is_quoted) {
      if (!nested().ends_with('[') && !nested().ends_with('{') && !nested().ends_with(':')) nested() += ',';
      nested() +=
          is_quoted
              ? concat('"', absl::StrReplaceAll({text.data(), text.size()}, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                       '"')
              : std::string(text);
    }

    bool on_scalar(Cell::Form form, std::string_view text) override {
      if (is_in_cell()) return write(text, form == Cell::Form::text), true;
      if (is_in_row()) return set_cell(form, text), true;
      // RPG Maker's arrays start with a null, so that positions are ids.
      return is_aside() || (form == Cell::Form::null && depth() > 0) || refuse_row();
    }

    bool on_key(const std::string& name) override {
      if (is_in_cell()) return write(name, true), nested() += ':', true;
      if (is_in_row()) return add_cell(name);
      if (depth() == 1) top_name_ = name;
      row_name_ = name;
      return true;
    }

    bool on_open(char bracket) override {
      if (is_in_cell()) return write({&bracket, 1}, false), true;
      if (is_in_row()) return set_cell(Cell::Form::nested, {&bracket, 1}), true;
      const std::size_t holders = shape_.member ? 2 : shape_.is_keyed ? 1 : 0;
      if (is_aside() || depth() < holders || (depth() == 0 && bracket == '[')) return true;
      if (bracket != '{') return refuse_row();
      row_depth_ = depth();
      row_place_ = place();
      count_ = 0;
      if (shape_.is_keyed && add_cell("---")) set_cell(Cell::Form::text, row_name_);
      return true;
    }

    bool on_close(char bracket) override {
      if (is_in_row()) return nested() += bracket, true;
      if (!std::exchange(row_depth_, std::nullopt)) return true;
      Row row{.place = row_place_, .cells = std::span(cells_).first(count_), .share = share()};
      return visit_(row);
    }

    bool refuse_row() { return fail("expected a row, which is an object such as {\"name\": \"Rope\"}"); }

    const JsonSheet& sheet_;
    const Shape& shape_;
    const Visitor& visit_;
    /// The current member of the top-level object, and the key that the next row is under.
    std::string top_name_;
    std::string row_name_;
    /// The depth around the current row, if there is one.
    std::optional<std::size_t> row_depth_;
    Place row_place_;
    std::vector<Cell> cells_;
    std::size_t count_ = 0;
  };

  std::string text_;
  Shape shape_;
  mutable std::deque<std::string> headings_;
  mutable absl::flat_hash_map<std::string, std::size_t> positions_;
};

bool is_lines(std::string_view name) {
  return fold_case(name).ends_with(".jsonl") || fold_case(name).ends_with(".ndjson");
}

Result<std::unique_ptr<Sheet>> open_json(std::string name, std::string text, std::string_view table,
                                         const Recogniser& recognise, const CsvOptions& /*options*/) {
  auto sheet = std::make_unique<JsonSheet>(std::move(name), std::move(text));
  if (!is_lines(sheet->name())) TIDEPOOL_TRY(sheet->survey(table, recognise));
  return std::unique_ptr<Sheet>(std::move(sheet));
}

}  // namespace

Opener opener_for(std::string_view name) {
  return fold_case(name).ends_with(".json") || is_lines(name) ? open_json : open_csv;
}

}  // namespace tidepool::sheets
