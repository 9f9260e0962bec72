// The text of a number, a date or a guid, made with no allocation.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "tidepool/type.h"

namespace tidepool::detail {

class ShortText {
 public:
  /// `value` is the bytes of a guid, a float, or else of an int64 or a uint64.
  ShortText(TypeKind kind, const void* value);

  std::string_view view() const { return {letters_.data(), size_}; }

 private:
  void add(std::string_view text) { size_ += text.copy(&letters_[size_], text.size()); }
  void add_number(auto number, auto... format) {
    size_ = static_cast<std::size_t>(
        std::to_chars(&letters_[size_], &letters_.back(), number, format...).ptr - letters_.data());
  }
  void add_padded(std::int64_t value, std::size_t width, int base = 10);
  void add_fraction(std::int64_t fraction, std::size_t places);
  void add_clock(std::int64_t time);
  void add_datetime(std::int64_t microseconds);
  void add_timespan(std::int64_t microseconds);
  void add_scaled(TypeKind kind, std::int64_t count);
  void add_guid(const std::uint8_t* bytes);
  template <class Float>
  void add_float(Float value);

  std::array<char, 48> letters_{};
  std::size_t size_ = 0;
};

}  // namespace tidepool::detail
