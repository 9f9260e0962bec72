// Reads a persistent table's cells as the view of a row.
#pragma once

#include <type_traits>

#include "tidepool/date_time.h"
#include "tidepool/detail/results.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/guid.h"
#include "tidepool/nullable.h"
#include "tidepool/row.h"

namespace tidepool::detail {

/// Fills a `Ref` with copies of one row's values, and views of its text.
template <class Grant>
struct SavedCells {
  template <class Column>
  static auto make(RowRef row) {
    if constexpr (Grant::template kCovers<Column::kMember> ||
                  std::is_same_v<Column, typename Grant::Traits::Id>) {
      return CellOfMember<typename Column::Value>::read(row.external_cell(Column::kIndex, Column::kStride));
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

}  // namespace tidepool::detail
