// Reads a list, a struct or an array from one piece of text, such as `[1, 2]`, `(R=1,G=0.5)` or `Vector2(1,
// 2)`.
#include <algorithm>

#include "src/base/strings.h"
#include "src/base/utf8.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/handle.h"

namespace tidepool {
namespace {

class NestedParser {
 public:
  NestedParser(const Catalog& catalog, std::string_view text) : catalog_(catalog), text_(text) {}

  Result<std::string> parse_list(const Type& element) {
    const std::size_t stride = detail::extent_of(catalog_, element).size;
    std::string bytes;
    TIDEPOOL_TRY(parse_items("[1, 2]", [&]() -> Status {
      if (bytes.size() + stride > detail::kMostValueBytes)
        return {Code::overflow, "the list is past the limit of 64 MiB in one value"};
      bytes.resize(bytes.size() + stride);
      return parse_value(element, reinterpret_cast<std::byte*>(&bytes[bytes.size() - stride]));
    }));
    TIDEPOOL_TRY(finish());
    return bytes;
  }

  Status parse_whole(const Type& type, std::byte* cell) {
    TIDEPOOL_TRY(parse_value(type, cell));
    return finish();
  }

 private:
  static constexpr std::string_view kSpaces = " \t\r\n";

  static bool is_letter(char letter) {
    return letter == '_' || ((letter | ' ') >= 'a' && (letter | ' ') <= 'z');
  }

  Status unexpected(std::string_view wanted) const {
    return {Code::invalid_argument, detail::concat("expected ", wanted, " at character ", at_ + 1)};
  }

  Status finish() {
    skip_spaces();
    return at_ == text_.size() ? Status() : unexpected("nothing after the last bracket");
  }

  std::string_view take_identifier() {
    skip_spaces();
    const std::size_t start = at_;
    while (at_ < text_.size() &&
           (is_letter(text_[at_]) || (at_ > start && text_[at_] >= '0' && text_[at_] <= '9')))
      ++at_;
    return text_.substr(start, at_ - start);
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(kSpaces, at_), text_.size()); }

  bool accept(char letter) {
    skip_spaces();
    const bool is_there = at_ < text_.size() && text_[at_] == letter;
    at_ += is_there ? 1 : 0;
    return is_there;
  }

  std::string_view peek_word() {
    skip_spaces();
    const std::string_view word = text_.substr(at_, text_.find_first_of(",=]})", at_) - at_);
    return word.substr(0, word.find_last_not_of(kSpaces) + 1);
  }

  // Any kind of bracket will do, and a type's name may stand before it.
  template <class Item>
  Status parse_items(std::string_view example, Item item) {
    const std::size_t start = at_;
    take_identifier();
    const char close = accept('[') ? ']' : accept('{') ? '}' : accept('(') ? ')' : ' ';
    if (close == ' ') return at_ = start, unexpected(detail::concat("brackets, as in `", example, "`,"));
    while (!accept(close)) {
      TIDEPOOL_TRY(item());
      if (accept(',')) continue;
      return accept(close) ? Status() : unexpected(detail::concat("`,` or `", close, '`'));
    }
    return {};
  }

  Status parse_value(const Type& type, std::byte* cell) {
    const bool is_null = type.nullable && peek_word() == "null";
    if (type.nullable) detail::store(cell + detail::presence_offset(catalog_, type), !is_null);
    if (is_null) return at_ += peek_word().size(), Status();
    if (type.kind == TypeKind::structure) return parse_struct(catalog_.structs[type.target], cell);
    if (type.kind == TypeKind::array) return parse_array(type, cell);
    const std::size_t start = at_;
    TIDEPOOL_TRY_VALUE(word, take_word());
    const Status status =
        type.kind == TypeKind::handle ? parse_handle(word, cell) : parse_scalar(catalog_, type, word, cell);
    if (status.ok()) return {};
    return {status.code(), detail::concat(status.message(), " at character ", start + 1)};
  }

  Status parse_array(const Type& type, std::byte* cell) {
    const std::size_t stride = detail::extent_of(catalog_, *type.element).size;
    const auto wrong_count = [&] { return unexpected(detail::concat("an array of ", type.length)); };
    std::size_t count = 0;
    TIDEPOOL_TRY(parse_items("[1, 2]", [&] {
      return count == type.length ? wrong_count() : parse_value(*type.element, cell + stride * count++);
    }));
    return count == type.length ? Status() : wrong_count();
  }

  // The name before a `=` or a `:`, if one is there.
  std::optional<std::string> take_label() {
    skip_spaces();
    const std::size_t start = at_;
    Result<std::string> label =
        text_.substr(at_).starts_with('"') ? take_word() : std::string(take_identifier());
    if (label && !label->empty() && !text_.substr(at_).starts_with("::") && (accept('=') || accept(':')))
      return *std::move(label);
    at_ = start;
    return std::nullopt;
  }

  static std::size_t find_field(const std::vector<StructInfo::Field>& fields, const std::string& label) {
    auto found = std::ranges::find(fields, label, &StructInfo::Field::name);
    if (found == fields.end())
      found = std::ranges::find(fields, letters_and_digits(label),
                                [](const auto& field) { return letters_and_digits(field.name); });
    return static_cast<std::size_t>(found - fields.begin());
  }

  // Fields with no names come in order, and must all be there.
  Status parse_struct(const StructInfo& structure, std::byte* cell) {
    const std::vector<StructInfo::Field>& fields = structure.fields;
    const detail::StructLayout layout = detail::lay_out_struct(catalog_, structure);
    std::vector<bool> is_given(fields.size());
    std::size_t unnamed = 0;
    TIDEPOOL_TRY(parse_items(detail::concat("{", fields[0].name, " = 1}"), [&]() -> Status {
      const std::optional<std::string> label = take_label();
      const std::size_t field = label ? find_field(fields, *label) : unnamed++;
      if (field >= fields.size() && label)
        return {Code::invalid_argument, detail::concat('`', structure.name, "` has no field `",
                                                       label->substr(0, 60), "`; add it to the schema")};
      if (field >= fields.size() || is_given[field])
        return unexpected(detail::concat("each field of `", structure.name, "` only once"));
      if (!fields[field].type.nullable && peek_word() == "null") return at_ += peek_word().size(), Status();
      is_given[field] = true;
      return parse_value(fields[field].type, cell + layout.offsets[field]);
    }));
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (!is_given[field] &&
          (unnamed != 0 || detail::enum_without_zero(catalog_, fields[field].type) != nullptr))
        return unexpected(detail::concat("the field `", fields[field].name, '`'));
    }
    return {};
  }

  Result<std::string> take_word() {
    if (!accept('"')) {
      const std::string_view word = peek_word();
      if (word.empty()) return unexpected("a value");
      at_ += word.size();
      return std::string(word);
    }
    std::string word;
    for (; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      word += text_[at_];
    }
    if (!accept('"')) return unexpected("a closing `\"`");
    return word;
  }

  static Status parse_handle(std::string_view word, std::byte* cell) {
    if (equal_ignoring_case(word, "none")) return detail::store(cell, detail::RawHandle()), Status();
    const std::size_t colon = word.find(':');
    detail::RawHandle handle;
    if (!parse_into(word.substr(0, colon), handle.id) || handle.id == 0 || handle.id > detail::kMaxEntityId ||
        (colon != std::string_view::npos && !parse_into(word.substr(colon + 1), handle.generation)))
      return {Code::invalid_argument, "expected an entity's id, or `none`"};
    detail::store(cell, handle);
    return {};
  }

  const Catalog& catalog_;
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

Result<std::string> parse_list(const Catalog& catalog, const Type& list, std::string_view text) {
  return NestedParser(catalog, text).parse_list(*list.element);
}

Status parse_composite(const Catalog& catalog, const Type& type, std::string_view text, std::byte* cell) {
  return NestedParser(catalog, text).parse_whole(type, cell);
}

}  // namespace tidepool
