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

}  // namespace tidepool::detail
