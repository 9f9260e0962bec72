// Row references: what `find` and `each` hand out. One reads and writes like the row's struct, has the id
// too, and converts to the struct. It is valid until its row is deleted.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tidepool/guarded.h"

namespace tidepool {

/// Takes the place of a column that a system's parameter was not narrowed to, so using it does not compile.
struct ColumnNotDeclared {};

namespace detail {

/// Which columns of a table some code may use, and how. No members means all.
template <class RowStruct, bool kMayWrite, auto... kMembers>
struct Grant {
  using Row = RowStruct;
  using Traits = TableTraits<Row>;
  using ReadOnly = Grant<Row, false, kMembers...>;
  static constexpr bool kWrites = kMayWrite;
  static constexpr bool kWhole = sizeof...(kMembers) == 0;
  template <auto kMember>
  static constexpr bool kCovers = kWhole || kIsOneOf<kMember, kMembers...>;

  static_assert(((sizeof(std::declval<Row&>().*kMembers) != 0) && ...),
                "give members of the row, as in &Body::x");
};

template <class Grant, class Column>
std::byte* cell_bytes(RowRef row) {
  return Grant::Traits::kLayout == Layout::external ? row.external_cell(Column::kIndex, Column::kStride)
                                                    : row.cell(Column::kOffset, Column::kStride);
}

/// For a column with no text.
template <class Grant, class Column>
auto* cell_address(RowRef row) {
  return reinterpret_cast<typename Column::Value*>(cell_bytes<Grant, Column>(row));
}

/// Fills a `Ref` with references to one row's cells, and views of its text.
template <class Grant>
struct RowCells {
  template <class Column>
  static decltype(auto) make(World* world, RowRef row) {
    using Value = typename Column::Value;
    if constexpr (!Grant::template kCovers<Column::kMember>) {
      return ColumnNotDeclared{};
    } else if constexpr (!Grant::kWrites && kHasText<Value>) {
      return CellOfMember<Value>::read(cell_bytes<Grant, Column>(row));
    } else if constexpr (!Grant::kWrites || Column::kGuard == Guard::engine) {
      return static_cast<const Value&>(*cell_address<Grant, Column>(row));
    } else if constexpr (Column::kGuard == Guard::stored) {
      constexpr bool kIsSequence = kHasText<Value> && requires(Value value) { value.data(); };
      return std::conditional_t<kIsSequence, GuardedSequence<Value>, Guarded<Value>>(
          CellAddress{world, cell_bytes<Grant, Column>(row), Grant::Traits::kIndex, Column::kIndex, row.id});
    } else {
      return *cell_address<Grant, Column>(row);
    }
  }

  template <class Column>
  using Type = decltype(make<Column>(nullptr, {}));
};

template <class Grant>
using RefOf = typename Grant::Traits::template Ref<RowCells<Grant>>;

template <class Grant, class... Columns>
RefOf<Grant> make_ref([[maybe_unused]] World* world, [[maybe_unused]] RowRef row, ColumnList<Columns...>) {
  if constexpr (Grant::Traits::kKind == TableKind::ephemeral) {
    return {static_cast<std::int32_t>(row.id), RowCells<Grant>::template make<Columns>(world, row)...};
  } else {
    return {RowCells<Grant>::template make<Columns>(world, row)...};
  }
}

template <class Grant>
RefOf<Grant> make_ref(World* world, RowRef row) {
  return make_ref<Grant>(world, row, typename Grant::Traits::Columns{});
}

/// Keeps a Ref alive for the length of a `->`.
template <class Ref>
struct Arrow {
  Ref ref;
  const Ref* operator->() const { return &ref; }
};

[[noreturn]] void abort_on_missing_row();

}  // namespace detail

/// A row reference, or nothing. Test it before `*` or `->`.
template <class Grant>
class Found {
 public:
  Found() = default;
  Found(detail::World* world, detail::RowRef row) : world_(world), row_(row) {}

  bool has_value() const { return static_cast<bool>(row_); }
  explicit operator bool() const { return has_value(); }
  detail::RefOf<Grant> operator*() const {
    if (!row_) [[unlikely]]
      detail::abort_on_missing_row();
    return detail::make_ref<Grant>(world_, row_);
  }
  detail::Arrow<detail::RefOf<Grant>> operator->() const { return {**this}; }

 private:
  detail::World* world_ = nullptr;
  detail::RowRef row_;
};

}  // namespace tidepool
