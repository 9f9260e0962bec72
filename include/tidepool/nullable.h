// `T?`: a value or null, with a layout that the engine can rely on, which std::optional does not promise.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

namespace tidepool {

/// Reads like std::optional, and converts to and from it. A null holds a default T, so `*` is always safe.
template <class T>
class Nullable {
  template <class Other>
  static constexpr bool kIsPlain =
      !std::is_same_v<Other, Nullable> && !std::is_same_v<Other, std::optional<T>> &&
      !std::is_same_v<Other, std::nullopt_t>;

 public:
  constexpr Nullable() = default;
  constexpr Nullable(std::nullopt_t) {}
  template <class Value = T>
  requires(kIsPlain<std::remove_cvref_t<Value>>&& std::is_convertible_v<Value, T>) constexpr Nullable(
      Value&& value)
      : value_(std::forward<Value>(value)), has_value_(true) {}
  template <class Value>
  requires std::is_same_v<Value, T>
  constexpr Nullable(const std::optional<Value>& other)
      : value_(other ? *other : T{}), has_value_(other.has_value()) {}

  constexpr operator std::optional<T>() const { return has_value_ ? std::optional<T>(value_) : std::nullopt; }

  constexpr bool has_value() const { return has_value_; }
  constexpr explicit operator bool() const { return has_value_; }
  constexpr T& operator*() { return value_; }
  constexpr const T& operator*() const { return value_; }
  constexpr T* operator->() { return &value_; }
  constexpr const T* operator->() const { return &value_; }
  constexpr T value_or(T fallback) const { return has_value_ ? value_ : fallback; }
  constexpr void reset() { *this = {}; }

  /// Unlike in the schema's language, two nulls are equal.
  constexpr bool operator==(const Nullable& other) const {
    return has_value_ == other.has_value_ && (!has_value_ || value_ == other.value_);
  }
  constexpr bool operator==(std::nullopt_t) const { return !has_value_; }
  constexpr bool operator==(const std::optional<T>& other) const { return *this == Nullable(other); }
  template <class Value>
  requires(kIsPlain<Value>&& std::is_convertible_v<const Value&, T>) constexpr bool operator==(
      const Value& other) const {
    return has_value_ && value_ == other;
  }

 private:
  T value_{};
  bool has_value_ = false;
};

}  // namespace tidepool
