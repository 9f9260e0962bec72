// `string(N)`: up to N bytes of text, stored in the row itself.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tidepool/detail/concat.h"
#include "tidepool/status.h"

namespace tidepool {

/// Text that is too long is never cut short: a literal does not compile, and assign() and from() fail.
template <std::size_t kCapacity>
class InlineString {
  static_assert(kCapacity >= 1 && kCapacity <= 0xFFFF);

 public:
  constexpr InlineString() = default;

  template <std::size_t kSize>
  constexpr InlineString(const char (&literal)[kSize]) {
    static_assert(kSize - 1 <= kCapacity, "the text is longer than this string(N) holds");
    fill({literal, kSize - 1});
  }
  /// A buffer's length is not its text's: use from().
  template <std::size_t kSize>
  InlineString(char (&buffer)[kSize]) = delete;

  /// Copies the text, or fails with Code::overflow.
  static Result<InlineString> from(std::string_view text) {
    InlineString made;
    TIDEPOOL_TRY(made.assign(text));
    return made;
  }

  /// Changes nothing if it fails.
  Status assign(std::string_view text) {
    if (text.size() > kCapacity) {
      return {Code::overflow,
              detail::concat("a text of ", text.size(), " bytes does not fit in string(", kCapacity, ")")};
    }
    fill(text);
    return {};
  }

  /// Both in bytes.
  static constexpr std::size_t capacity() { return kCapacity; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  /// Not terminated by a zero when full.
  constexpr std::string_view view() const { return {bytes_, size_}; }
  constexpr operator std::string_view() const { return view(); }

  constexpr bool operator==(std::string_view other) const { return view() == other; }
  constexpr auto operator<=>(std::string_view other) const { return view() <=> other; }
  template <std::size_t kOther>
  constexpr bool operator==(const InlineString<kOther>& other) const {
    return view() == other.view();
  }
  template <std::size_t kOther>
  constexpr auto operator<=>(const InlineString<kOther>& other) const {
    return view() <=> other.view();
  }

 private:
  constexpr void fill(std::string_view text) {
    for (std::size_t i = 0; i < kCapacity; ++i) bytes_[i] = i < text.size() ? text[i] : '\0';
    size_ = static_cast<std::uint16_t>(text.size());
  }

  std::uint16_t size_ = 0;
  char bytes_[kCapacity] = {};
};

}  // namespace tidepool
