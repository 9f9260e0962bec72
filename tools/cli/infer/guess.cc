// Each value strikes out the types that cannot hold it.
#include "tools/cli/infer/guess.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>

#include "src/base/strings.h"
#include "src/base/utf8.h"
#include "src/import/spelling.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using Form = sheets::Cell::Form;

constexpr std::size_t kDeepestGuess = 8;
constexpr std::size_t kMostGuessedFields = 64;

bool eat_mark(std::string_view& text, char mark) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const bool is_there = text.starts_with(mark);
  if (is_there) text.remove_prefix(1);
  return is_there;
}

// Text in quotes, or else all up to one of `ends`.
std::pair<std::string_view, bool> eat_word(std::string_view& text, std::string_view ends) {
  const bool is_quoted = eat_mark(text, '"');
  std::size_t end = is_quoted ? 0 : std::min(text.find_first_of(ends), text.size());
  while (is_quoted && end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(std::min(text.size(), end + (is_quoted ? 1 : 0)));
  return {is_quoted ? word : sheets::trimmed(word), is_quoted};
}

std::optional<std::string> eat_label(std::string_view& text) {
  std::string_view rest = text;
  const auto [word, is_quoted] = eat_word(rest, "=:,([{}])");
  const bool is_name = !word.empty() && (is_quoted || absl::ascii_isalpha(word[0]));
  if (!is_name || rest.starts_with("::") || !(eat_mark(rest, '=') || eat_mark(rest, ':')))
    return std::nullopt;
  text = rest;
  return std::string(word);
}

}  // namespace

std::string InferredStructs::declare(std::string_view wanted, const std::string& fields) {
  const auto found = std::ranges::find(structs_, fields, &std::pair<std::string, std::string>::second);
  return found != structs_.end()
             ? found->first
             : structs_.emplace_back(names_.claim(pascal_case(wanted), "Part"), fields).first;
}

std::string InferredStructs::text() const {
  return join_text(structs_, "", [](const auto& item) {
    return concat("struct ", item.first, " { ", item.second, " }\n");
  });
}

unsigned TypeGuess::kinds_of_number(std::string_view text, bool is_literal, bool has_decimal_comma) {
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text = sheets::trimmed(text.substr(0, text.size() - 1));
  // A code such as 007 would lose its zeros.
  if (text.size() > 1 && text[0] == '0' && absl::ascii_isdigit(text[1])) return 0;
  const auto [with_point, with_comma] =
      is_literal ? sheets::Readings{std::string(text)} : sheets::read_number(text);
  const std::optional<std::string>& number = has_decimal_comma && with_comma ? with_comma : with_point;
  const std::optional<double> value = number ? parse_number<double>(*number) : std::nullopt;
  if (!value) return 0;
  const std::optional<std::int64_t> whole =
      is_percentage ? std::nullopt : parse_number<std::int64_t>(*number);
  const bool is_too_long = !whole && !is_percentage && number->find_first_of(".eE") == std::string::npos;
  if (is_too_long) return 0;
  const std::optional<float> narrow = parse_number<float>(*number);
  const bool fits_float = narrow && parse_number<double>(format_float(*narrow)) == value;
  return kDouble | (fits_float ? kFloat : 0U) | (whole ? kLong : 0U) |
         (whole && *whole == static_cast<std::int32_t>(*whole) ? kInt : 0U);
}

void TypeGuess::see_scalar(std::string_view text, Form form, bool has_decimal_comma) {
  has_scalar_ = true;
  longest_text_ = std::max(longest_text_, text.size());
  if (may_be_ == 0) return;
  text = sheets::trimmed(text);
  const auto is_word = [&](const char* word) { return equal_ignoring_case(text, word); };
  unsigned kinds = form != Form::text ? kinds_of_number(text, form == Form::literal, has_decimal_comma) : 0;
  if (form != Form::text && std::ranges::any_of(std::array{"true", "false", "yes", "no"}, is_word))
    kinds |= kBool;
  if (kinds == 0) {
    const auto [day_first, month_first] =
        (may_be_ & kDate) != 0 ? sheets::read_date(text) : sheets::Readings();
    if (day_first || month_first || parse_datetime(text)) kinds |= kDate;
    if (std::ranges::count(text, ':') == 2 && parse_timespan(text)) kinds |= kSpan;
    if (text.find('-') != std::string_view::npos && parse_guid(text)) kinds |= kGuid;
  }
  may_be_ &= kinds;
}

void TypeGuess::see(const sheets::Cell& cell, bool has_decimal_comma) {
  is_from_json_ |= cell.form == Form::nested;
  std::string_view text = sheets::trimmed(cell.text);
  // `[Rare] Sword`, `(old)` and `Axe(2)` are text, and `(5)` may be a number.
  const bool has_items = text.starts_with("[") || text.find_first_of(",=") != std::string_view::npos;
  const bool may_nest = cell.form != Form::text && has_items &&
                        (text.ends_with(')') || text.ends_with(']') || text.ends_with('}'));
  std::string_view rest = text;
  if ((cell.form == Form::nested || may_nest) && see_value(rest, 0) && rest.empty() && has_nested_) return;
  if (text == "()" && has_nested_) return;
  see_scalar(cell.text, cell.form, has_decimal_comma);
}

TypeGuess* TypeGuess::field(const std::string& name) {
  const auto is_it = [&](const Field& other) { return other.name == name; };
  auto found = std::ranges::find_if(fields_, is_it);
  if (found == fields_.end())
    found = std::ranges::find(fields_, letters_and_digits(name),
                              [](const Field& other) { return letters_and_digits(other.name); });
  if (found != fields_.end()) return found->type.get();
  return fields_.size() < kMostGuessedFields
             ? fields_.emplace_back(Field{name, std::make_unique<TypeGuess>()}).type.get()
             : nullptr;
}

bool TypeGuess::see_value(std::string_view& text, std::size_t depth) {
  const auto [word, is_quoted] = eat_word(text, ",([{}])");
  const char close = is_quoted             ? ' '
                     : eat_mark(text, '[') ? ']'
                     : eat_mark(text, '{') ? '}'
                     : eat_mark(text, '(') ? ')'
                                           : ' ';
  if (close != ' ') {
    const bool is_vector = word.starts_with("Vector");
    return depth < kDeepestGuess && (word.empty() || is_vector) &&
           see_items(text, close, is_vector, depth + 1);
  }
  if (word == "null" && !is_quoted) return has_null_ = true;
  if (depth == 0 || (word.empty() && !is_quoted)) return false;
  see_scalar(word, is_quoted ? Form::text : Form::literal, false);
  return true;
}

bool TypeGuess::see_items(std::string_view& text, char close, bool is_vector, std::size_t depth) {
  has_nested_ = true;
  std::size_t count = 0;
  for (; !eat_mark(text, close); ++count) {
    if (count > 0 && !eat_mark(text, ',')) return false;
    std::optional<std::string> label = eat_label(text);
    if (is_vector && count < 4) label = std::string(1, "xyzw"[count]);
    if (!label && !element_) element_ = std::make_unique<TypeGuess>();
    TypeGuess* const inner = label ? field(*label) : element_.get();
    if (inner == nullptr || !inner->see_value(text, depth)) return false;
  }
  shortest_ = std::min(shortest_, count);
  longest_ = std::max(longest_, count);
  return true;
}

std::optional<std::string> TypeGuess::spell_nested(std::string_view name, InferredStructs& structs,
                                                   bool is_inner) const {
  const auto spell_inner = [&](const TypeGuess& inner, std::string_view inner_name) {
    const std::optional<std::string> type = inner.spell(inner_name, structs, true);
    return type && inner.has_null_ ? *type + "?" : type;
  };
  if (has_scalar_ || (element_ == nullptr) == fields_.empty()) return std::nullopt;
  if (element_) {
    // Only a column can be a list.
    if (is_inner && shortest_ != longest_) return std::nullopt;
    const std::optional<std::string> type = spell_inner(*element_, name);
    return type ? concat(*type, "[", is_inner ? concat(longest_) : "", "]") : type;
  }
  // A colour or a vector is all floats, even if one of its parts has so far been whole.
  const auto is_float = [](const Field& item) {
    return item.type->has_scalar_ && (item.type->may_be_ & kFloat) != 0;
  };
  const bool is_all_floats =
      std::ranges::all_of(fields_, is_float) &&
      std::ranges::any_of(fields_, [](const Field& item) { return !item.type->is_whole(); });
  NameSet names;
  std::vector<std::string> fields;
  for (const Field& item : fields_) {
    const std::string own = names.claim(snake_case(item.name), "field");
    const std::optional<std::string> type =
        is_all_floats && !item.type->has_null_ ? "float" : spell_inner(*item.type, item.name);
    if (!type || letters_and_digits(own) != letters_and_digits(item.name)) return std::nullopt;
    fields.push_back(concat(own, ": ", *type));
  }
  return structs.declare(name, join_text(fields, "; "));
}

std::optional<std::string> TypeGuess::spell(std::string_view name, InferredStructs& structs,
                                            bool is_inner) const {
  constexpr std::pair<Kind, const char*> kNames[] = {
      {kBool, "bool"},     {kInt, "int"},       {kLong, "long"},     {kFloat, "float"},
      {kDouble, "double"}, {kDate, "datetime"}, {kSpan, "timespan"}, {kGuid, "guid"}};
  constexpr std::size_t kLongestInnerText = 2048;
  if (has_nested_) {
    const std::optional<std::string> nested = spell_nested(name, structs, is_inner);
    return nested || is_inner || is_from_json_ ? nested : "string";
  }
  for (const auto& [kind, type] : kNames) {
    // Inside brackets a date has one form only.
    if (has_scalar_ && (may_be_ & kind) != 0 && !(is_inner && kind == kDate)) return type;
  }
  if (!is_inner) return "string";
  if (longest_text_ > kLongestInnerText) return std::nullopt;
  return concat("string(", std::bit_ceil(std::max<std::size_t>(16, longest_text_)), ")");
}

}  // namespace tidepool::cli
