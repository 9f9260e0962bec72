// Row references: what `find` and `each` hand out. One reads and writes like the row's struct, has the id
// too, and converts to the struct. It is valid until its row is deleted.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/traits.h"
#include "tidepool/detail/world.h"

namespace tidepool {

/// The Status of an assignment. It may be ignored, as a failure is also reported to the database.
class Assigned : public Status {
 public:
  explicit Assigned(Status status) : Status(std::move(status)) {}
};

/// Stands for an indexed, tracked, `@parent` or `@on_delete` column, and sends each write through the engine.
/// A write that is refused changes nothing. By an operator, it also faults the running system, or else is
/// logged.
template <class Value>
class Guarded {
 public:
  Guarded(detail::World& world, TableIndex table, ColumnIndex column, std::uint32_t id, const Value& cell)
      : world_(&world), cell_(&cell), table_(table), column_(column), id_(id) {}
  /// Explicit, so that `auto before = row.health` does not compile: it would follow the cell, where a plain
  /// column's gives a copy. Name the type, or call get().
  explicit Guarded(const Guarded&) = default;

  Value get() const { return *cell_; }
  operator Value() const { return *cell_; }
  /// Reads a struct's field.
  const Value* operator->() const requires std::is_class_v<Value> { return cell_; }

  /// Only returns a refusal, for code that expects some.
  Status set(Value value) const {
    if (world_->is_shared()) return world_->check_alone("write an indexed column");
    detail::Table& table = world_->table(table_);
    if (!table.contains(id_))
      return {Code::stale_handle, "cannot write through a reference to a deleted row"};
    return table.store(id_, column_, detail::record_of(value));
  }

  Assigned operator=(Value value) const {
    Status status = set(value);
    if (!status) world_->report(status, id_);
    return Assigned(std::move(status));
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores a value, which may be its own.
  Assigned operator=(const Guarded& other) const { return *this = other.get(); }
  Assigned operator+=(Value value) const { return *this = detail::op::add(get(), value); }
  Assigned operator-=(Value value) const { return *this = detail::op::subtract(get(), value); }
  Assigned operator*=(Value value) const { return *this = detail::op::multiply(get(), value); }
  Assigned operator/=(Value value) const { return *this = detail::op::divide(get(), value); }
  Assigned operator%=(Value value) const { return *this = detail::op::remainder(get(), value); }
  Assigned operator++() const { return *this += 1; }
  Assigned operator--() const { return *this -= 1; }
  Value operator++(int) const { return exchange(detail::op::add(get(), Value(1))); }
  Value operator--(int) const { return exchange(detail::op::subtract(get(), Value(1))); }
  Assigned operator|=(Value bits) const { return *this = static_cast<Value>(get() | bits); }
  Assigned operator&=(Value bits) const { return *this = static_cast<Value>(get() & bits); }
  Assigned operator^=(Value bits) const { return *this = static_cast<Value>(get() ^ bits); }
  Assigned operator<<=(Value count) const { return *this = detail::op::shift_left(get(), count); }
  Assigned operator>>=(Value count) const { return *this = detail::op::shift_right(get(), count); }

  // Numbers and enums get these by conversion.
  explicit operator bool() const requires std::is_class_v<Value> { return static_cast<bool>(get()); }
  template <class Other>
  requires std::is_class_v<Value> && std::is_convertible_v<Other, Value>
  bool operator==(const Other& other) const { return get() == static_cast<Value>(other); }
  bool operator==(const Guarded& other) const { return get() == other.get(); }

 private:
  Value exchange(Value value) const {
    const Value before = get();
    *this = value;
    return before;
  }

  detail::World* world_;
  const Value* cell_;
  TableIndex table_;
  ColumnIndex column_;
  std::uint32_t id_;
};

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
auto* cell_address(RowRef row) {
  std::byte* cell = Grant::Traits::kLayout == Layout::external
                        ? row.external_cell(Column::kIndex, Column::kStride)
                        : row.cell(Column::kOffset, Column::kStride);
  return reinterpret_cast<typename Column::Value*>(cell);
}

/// Fills a `Ref` with references to one row's cells.
template <class Grant>
struct RowCells {
  template <class Column>
  static decltype(auto) make(World* world, RowRef row) {
    using Value = typename Column::Value;
    if constexpr (!Grant::template kCovers<Column::kMember>) {
      return ColumnNotDeclared{};
    } else if constexpr (!Grant::kWrites || Column::kGuard == Guard::engine) {
      return static_cast<const Value&>(*cell_address<Grant, Column>(row));
    } else if constexpr (Column::kGuard == Guard::stored) {
      return Guarded<Value>(*world, Grant::Traits::kIndex, Column::kIndex, row.id,
                            *cell_address<Grant, Column>(row));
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
