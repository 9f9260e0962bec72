// Turns the arguments of a `by_` call into the parts of an index's key, and keeps them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tidepool/date_time.h"
#include "tidepool/detail/index_cursor.h"
#include "tidepool/guid.h"
#include "tidepool/handle.h"

namespace tidepool::detail {

/// In place of the type of a range's bound, where the index is not sorted or has no column left.
struct NoBound;

/// The argument of a probe, as one of the types that a KeyPart is made from. Text and a guid are not copied.
template <class Value>
auto to_key(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return to_key(static_cast<std::underlying_type_t<Value>>(value));
  } else if constexpr (std::is_floating_point_v<Value>) {
    return double{value};
  } else if constexpr (std::is_same_v<Value, std::uint64_t> || std::is_same_v<Value, std::string_view>) {
    return value;
  } else if constexpr (std::is_integral_v<Value>) {
    return std::int64_t{value};
  } else if constexpr (std::is_same_v<Value, DateTime> || std::is_same_v<Value, TimeSpan>) {
    return value.microseconds;
  } else if constexpr (std::is_same_v<Value, Guid>) {
    return std::string_view(reinterpret_cast<const char*>(value.bytes.data()), value.bytes.size());
  } else if constexpr (std::is_same_v<Value, std::span<const std::uint8_t>>) {
    return std::string_view(reinterpret_cast<const char*>(value.data()), value.size());
  } else if constexpr (requires { value.generation; }) {
    return static_cast<std::int64_t>(index_key(value));
  } else {
    return std::int64_t{value.raw()};
  }
}

/// A KeyPart with its own copy of any bytes, so that a range outlives the arguments that made it. Only a key
/// that is longer than kInlineBytes allocates.
class CopiedKey {
 public:
  static constexpr std::size_t kInlineBytes = 256;

  CopiedKey() = default;
  CopiedKey(std::int64_t number) : number_(number) {}
  CopiedKey(std::uint64_t number) : number_(number) {}
  CopiedKey(double number) : number_(number) {}
  CopiedKey(std::string_view bytes) : size_(bytes.size()) {
    if (size_ <= kInlineBytes) {
      bytes.copy(short_.data(), size_);
    } else {
      long_ = bytes;
    }
  }

  /// It points into this object.
  operator KeyPart() const {
    if (size_ == kIsNumber) return number_;
    return long_.empty() ? std::string_view(short_.data(), size_) : std::string_view(long_);
  }

 private:
  static constexpr std::size_t kIsNumber = SIZE_MAX;

  KeyPart number_;
  std::size_t size_ = kIsNumber;
  std::array<char, kInlineBytes> short_{};
  std::string long_;
};

template <class Value>
inline constexpr bool kIsByteKey = std::is_same_v<Value, std::string_view> || std::is_same_v<Value, Guid> ||
                                   std::is_same_v<Value, std::span<const std::uint8_t>>;

template <class Value>
inline constexpr bool kIsSignedKey = std::is_same_v<decltype(to_key(std::declval<Value>())), std::int64_t>;
template <>
inline constexpr bool kIsSignedKey<NoBound> = false;

/// What a range keeps keys of these types in. One of numbers alone stays small, and one of plain integers
/// stays in registers.
template <class... Values>
using KeptKey = std::conditional_t<(kIsByteKey<Values> || ...), CopiedKey,
                                   std::conditional_t<(kIsSignedKey<Values> && ...), std::int64_t, KeyPart>>;

}  // namespace tidepool::detail
