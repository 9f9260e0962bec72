// Moves a persistent table's rows between generated structs, records and the store's cells.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tidepool/date_time.h"
#include "tidepool/detail/results.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/guid.h"
#include "tidepool/nullable.h"
#include "tidepool/row.h"

namespace tidepool::detail {

// A member of a row struct as a record's cell, and that cell as a view.

template <class Value>
const Value& to_cell(const Value& value) {
  return value;
}
inline TextCell to_cell(const std::string& text) { return TextCell::of(text); }
inline TextCell to_cell(const std::vector<std::uint8_t>& bytes) {
  return {bytes.size(), reinterpret_cast<const char*>(bytes.data())};
}
template <class Value>
requires(!std::is_trivially_copyable_v<Value>) Nullable<TextCell> to_cell(const Nullable<Value>& text) {
  return text ? Nullable<TextCell>(to_cell(*text)) : Nullable<TextCell>();
}

template <class Value>
Value view_cell(const std::byte* cell, const Value* /*type*/) {
  return load<Value>(cell);
}
inline std::string_view view_cell(const std::byte* cell, const std::string* /*type*/) {
  return load<TextCell>(cell).view();
}
inline std::span<const std::uint8_t> view_cell(const std::byte* cell,
                                               const std::vector<std::uint8_t>* /*type*/) {
  const auto bytes = load<TextCell>(cell);
  return {reinterpret_cast<const std::uint8_t*>(bytes.data), static_cast<std::size_t>(bytes.size)};
}
template <class Value>
requires(!std::is_trivially_copyable_v<Value>) auto view_cell(const std::byte* cell, const Nullable<Value>*) {
  const auto view = view_cell(cell, static_cast<const Value*>(nullptr));
  using View = Nullable<std::remove_const_t<decltype(view)>>;
  return load<bool>(cell + sizeof(TextCell)) ? View(view) : View();
}

/// Fills a `Ref` with copies of one row's values, and views of its text.
template <class Grant>
struct SavedCells {
  template <class Column>
  static auto make(RowRef row) {
    if constexpr (Grant::template kCovers<Column::kMember> ||
                  std::is_same_v<Column, typename Grant::Traits::Id>) {
      return view_cell(row.external_cell(Column::kIndex, Column::kStride),
                       static_cast<const typename Column::Value*>(nullptr));
    } else {
      return ColumnNotDeclared{};
    }
  }

  template <class Column>
  using Type = decltype(make<Column>({}));
};

template <class Grant>
using SavedRef = typename Grant::Traits::template Ref<SavedCells<Grant>>;

template <class Grant, class... Columns>
SavedRef<Grant> make_saved_ref(RowRef row, ColumnList<Columns...>) {
  return {SavedCells<Grant>::template make<Columns>(row)...};
}

template <class Grant>
SavedRef<Grant> make_saved_ref(RowRef row) {
  return make_saved_ref<Grant>(row, typename Grant::Traits::Columns{});
}

/// A row struct as a record, whose text points into the struct.
template <class Row>
class SavedRecord {
 public:
  explicit SavedRecord(const Row& row) { fill(row, typename TraitsOf<Row>::Columns{}); }
  const std::byte* data() const { return bytes_; }

 private:
  template <class... Columns>
  void fill(const Row& row, ColumnList<Columns...>) {
    (store(bytes_ + Columns::kOffset, to_cell(row.*Columns::kMember)), ...);
  }

  alignas(TextCell) std::byte bytes_[TraitsOf<Row>::kRecordBytes] = {};
};

/// The argument of a probe as part of a key. Text and a guid are not copied.
template <class Value>
KeyPart to_key(const Value& value) {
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
  CopiedKey(const KeyPart& part) {
    const std::string_view* const bytes = part.as_bytes();
    if (bytes == nullptr) {
      number_ = part;
    } else if (size_ = bytes->size(); size_ <= kInlineBytes) {
      bytes->copy(short_.data(), size_);
    } else {
      long_ = *bytes;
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

/// What a range keeps keys of these types in. One of numbers alone stays small.
template <class... Values>
using KeptKey = std::conditional_t<(kIsByteKey<Values> || ...), CopiedKey, KeyPart>;

}  // namespace tidepool::detail
