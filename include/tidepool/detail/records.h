// Moves values between a generated row struct, which owns its text, and the cells of a record or a table.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tidepool/detail/cells.h"
#include "tidepool/detail/traits.h"
#include "tidepool/nullable.h"

namespace tidepool::detail {

/// Whether a member of a row struct, or the struct, holds a `string`, `binary` or list.
template <class Value>
inline constexpr bool kHasText = !std::is_trivially_copyable_v<std::remove_const_t<Value>>;

template <class Element>
std::string_view bytes_in(std::span<const Element> elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size_bytes()};
}
inline std::string_view bytes_in(std::string_view text) { return text; }

/// For a member of a row struct: `View` is what reading its cell gives, and the cell of a View points into
/// it.
template <class Value>
struct CellOfMember {
  using View = Value;
  static View read(const std::byte* cell) { return load<Value>(cell); }
  static const Value& cell(const Value& value) { return value; }
};

template <>
struct CellOfMember<std::string> {
  using View = std::string_view;
  static View read(const std::byte* cell) { return load<TextCell>(cell).view(); }
  static TextCell cell(View text) { return TextCell::of(text); }
};

template <class Element>
struct CellOfMember<std::vector<Element>> {
  using View = std::span<const Element>;
  static View read(const std::byte* cell) {
    const auto list = load<TextCell>(cell);
    return {reinterpret_cast<const Element*>(list.data), list.size / sizeof(Element)};
  }
  static TextCell cell(View elements) { return TextCell::of(bytes_in(elements)); }
};

template <class Value>
requires kHasText<Value>
struct CellOfMember<Nullable<Value>> {
  using View = Nullable<typename CellOfMember<Value>::View>;
  static View read(const std::byte* cell) {
    return load<bool>(cell + sizeof(TextCell)) ? View(CellOfMember<Value>::read(cell)) : View();
  }
  template <class Either>
  static Nullable<TextCell> cell(const Nullable<Either>& text) {
    return text ? Nullable<TextCell>(CellOfMember<Value>::cell(*text)) : Nullable<TextCell>();
  }
};

/// A row struct as a record, which lasts no longer than the struct. One with no text is its own record.
template <class Row>
class Record {
 public:
  explicit Record(const Row& row) : row_(row) {}
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(&row_); }

 private:
  const Row& row_;
};

template <class Row>
requires(kHasText<Row> || RowOfKind<Row, TableKind::persistent>) class Record<Row> {
 public:
  explicit Record(const Row& row) { fill(row, typename TraitsOf<Row>::Columns{}); }
  const std::byte* data() const { return bytes_; }

 private:
  template <class... Columns>
  void fill(const Row& row, ColumnList<Columns...>) {
    (store(bytes_ + Columns::kRecordOffset,
           CellOfMember<typename Columns::Value>::cell(row.*Columns::kMember)),
     ...);
  }

  alignas(TextCell) std::byte bytes_[TraitsOf<Row>::kRecordBytes] = {};
};

}  // namespace tidepool::detail
