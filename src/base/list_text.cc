// Reads a list from the text that format_value() writes.
#include <algorithm>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/handle.h"

namespace tidepool {
namespace {

class ListParser {
 public:
  ListParser(const Catalog& catalog, std::string_view text) : catalog_(catalog), text_(text) {}

  Result<std::string> parse(const Type& element) {
    const std::size_t stride = detail::extent_of(catalog_, element).size;
    std::string bytes;
    TIDEPOOL_TRY(parse_items('[', ']', [&]() -> Status {
      if (bytes.size() + stride > detail::kMostValueBytes)
        return {Code::overflow, "the list is past the limit of 64 MiB in one value"};
      bytes.resize(bytes.size() + stride);
      return parse_value(element, reinterpret_cast<std::byte*>(&bytes[bytes.size() - stride]));
    }));
    skip_spaces();
    if (at_ != text_.size()) return unexpected("nothing after the `]`");
    return bytes;
  }

 private:
  static constexpr std::string_view kSpaces = " \t\r\n";

  Status unexpected(std::string_view wanted) const {
    return {Code::invalid_argument,
            detail::concat("expected ", wanted, " at character ", at_ + 1, " of the list")};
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
    const std::string_view word = text_.substr(at_, text_.find_first_of(",=]}", at_) - at_);
    return word.substr(0, word.find_last_not_of(kSpaces) + 1);
  }

  template <class Item>
  Status parse_items(char open, char close, Item item) {
    if (!accept(open)) return unexpected(detail::concat('`', open, '`'));
    while (!accept(close)) {
      TIDEPOOL_TRY(item());
      if (accept(',')) continue;
      return accept(close) ? Status() : unexpected(detail::concat("`,` or `", close, '`'));
    }
    return {};
  }

  Status parse_value(const Type& type, std::byte* cell) {
    if (type.nullable && peek_word() == "null") {
      at_ += peek_word().size();
      return {};
    }
    if (type.nullable) detail::store(cell + detail::presence_offset(catalog_, type), true);
    if (type.kind == TypeKind::structure) return parse_struct(catalog_.structs[type.target], cell);
    if (type.kind == TypeKind::array) return parse_array(type, cell);
    const std::size_t start = at_;
    TIDEPOOL_TRY_VALUE(word, take_word());
    const Status status =
        type.kind == TypeKind::handle ? parse_handle(word, cell) : parse_scalar(catalog_, type, word, cell);
    if (status.ok()) return {};
    return {status.code(), detail::concat(status.message(), " at character ", start + 1, " of the list")};
  }

  Status parse_array(const Type& type, std::byte* cell) {
    const std::size_t stride = detail::extent_of(catalog_, *type.element).size;
    const auto wrong_count = [&] { return unexpected(detail::concat("an array of ", type.length)); };
    std::size_t count = 0;
    TIDEPOOL_TRY(parse_items('[', ']', [&] {
      return count == type.length ? wrong_count() : parse_value(*type.element, cell + stride * count++);
    }));
    return count == type.length ? Status() : wrong_count();
  }

  Status parse_struct(const StructInfo& structure, std::byte* cell) {
    const detail::StructLayout layout = detail::lay_out_struct(catalog_, structure);
    std::vector<bool> is_given(structure.fields.size());
    TIDEPOOL_TRY(parse_items('{', '}', [&] {
      const std::string_view name = peek_word();
      const auto field = static_cast<std::size_t>(
          std::ranges::find(structure.fields, name, &StructInfo::Field::name) - structure.fields.begin());
      if (field == is_given.size() || is_given[field])
        return unexpected(detail::concat("another field of `", structure.name, '`'));
      is_given[field] = true;
      at_ += name.size();
      return accept('=') ? parse_value(structure.fields[field].type, cell + layout.offsets[field])
                         : unexpected("`=`");
    }));
    const auto missing = std::find(is_given.begin(), is_given.end(), false);
    if (missing == is_given.end()) return {};
    return unexpected(detail::concat("the field `", structure.fields[missing - is_given.begin()].name, '`'));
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
    if (equal_ignoring_case(word, "none")) return {};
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
  return ListParser(catalog, text).parse(*list.element);
}

}  // namespace tidepool
