// What a row reference has in place of a column that cannot be written in place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/records.h"
#include "tidepool/detail/results.h"
#include "tidepool/detail/world.h"

namespace tidepool {

/// The Status of an assignment. It may be ignored, as a failure is also reported to the database.
class Assigned : public Status {
 public:
  explicit Assigned(Status status) : Status(std::move(status)) {}
};

namespace detail {

/// One cell of a frame table or a singleton, and the engine's ways to write it.
struct CellAddress {
  Status store(const std::byte* value) const;
  Status splice(const Splice& change) const;
  /// Faults the running system with a failure, or else logs it.
  Assigned report(Status outcome) const;
  Status check_writable() const;

  /// Null where the cell may not be written.
  World* world = nullptr;
  const std::byte* cell = nullptr;
  TableIndex table = 0;
  ColumnIndex column = 0;
  /// 0 for a singleton.
  std::uint32_t id = 0;
};

}  // namespace detail

/// Stands for an indexed, tracked, `@parent` or `@on_delete` column, or for a nullable text or list, and
/// sends each write through the engine. A write that is refused changes nothing. By an operator, it also
/// faults the running system, or else is logged.
template <class Member>
class Guarded {
  using Cell = detail::CellOfMember<Member>;

 public:
  /// The member of the row struct, and what reading gives: the same, or a view of text.
  using Owned = Member;
  using Value = typename Cell::View;

  explicit Guarded(const detail::CellAddress& address) : address_(address) {}
  /// Explicit, so that `auto before = row.health` does not compile: it would follow the cell, where a plain
  /// column's gives a copy. Name the type, or call get().
  explicit Guarded(const Guarded&) = default;

  Value get() const { return Cell::read(address_.cell); }
  operator Value() const { return get(); }
  explicit operator Owned() const requires detail::kHasText<Owned> { return detail::owned(get()); }
  /// Reads a struct's field.
  const Value* operator->() const requires(std::is_class_v<Value> && !detail::kHasText<Owned>) {
    return reinterpret_cast<const Value*>(address_.cell);
  }

  /// Only returns a refusal, for code that expects some.
  Status set(Value value) const {
    const auto& cell = Cell::cell(value);
    return address_.store(reinterpret_cast<const std::byte*>(&cell));
  }

  Assigned operator=(Value value) const { return address_.report(set(value)); }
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

 protected:
  const detail::CellAddress& address() const { return address_; }

 private:
  Value exchange(Value value) const {
    const Value before = get();
    *this = value;
    return before;
  }

  detail::CellAddress address_;
};

/// Stands for a `string`, `binary` or list column that is not nullable. It reads as a std::string_view or a
/// std::span, which is valid until the cell is next written, its row is deleted, or the database restores a
/// snapshot or trims its memory. Every change copies its argument, which may be part of the cell. One that is
/// refused, as for a position past the end, changes nothing and is reported as an assignment's is.
template <class Member>
class GuardedSequence : Guarded<Member> {
  using Base = Guarded<Member>;

 public:
  using Element = typename Member::value_type;
  using typename Base::Owned;
  using typename Base::Value;

  explicit GuardedSequence(const detail::CellAddress& address) : Base(address) {}
  explicit GuardedSequence(const GuardedSequence&) = default;

  using Base::get;
  using Base::set;
  operator Value() const { return get(); }
  explicit operator Owned() const { return detail::owned(get()); }
  const Element* data() const { return get().data(); }
  const Element* begin() const { return data(); }
  const Element* end() const { return data() + size(); }
  std::size_t size() const { return get().size(); }
  bool empty() const { return size() == 0; }
  /// These three need an element that is there.
  const Element& operator[](std::size_t position) const { return data()[position]; }
  const Element& front() const { return *begin(); }
  const Element& back() const { return end()[-1]; }
  bool operator==(Value other) const {
    std::size_t same = 0;
    while (same < size() && same < other.size() && (*this)[same] == other[same]) ++same;
    return same == size() && same == other.size();
  }

  Assigned operator=(Value value) const { return Base::operator=(value); }
  Assigned operator=(std::initializer_list<Element> values) const {
    return *this = Value(values.begin(), values.size());
  }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores a value, which may be its own.
  Assigned operator=(const GuardedSequence& other) const { return *this = other.get(); }
  /// These work in place, so adding to the end takes constant time on average.
  Assigned operator+=(Value more) const { return splice(size(), 0, more); }
  Assigned push_back(const Element& element) const { return insert(size(), element); }
  Assigned pop_back() const { return erase(empty() ? 0 : size() - 1); }
  Assigned insert(std::size_t position, const Element& element) const {
    return splice(position, 0, Value(&element, 1));
  }
  Assigned replace(std::size_t position, const Element& element) const {
    return splice(position, 1, Value(&element, 1));
  }
  Assigned erase(std::size_t position, std::size_t count = 1) const { return splice(position, count, {}); }
  Assigned clear() const { return erase(0, size()); }
  /// Puts `values` in place of the `count` elements from `position` on.
  Assigned splice(std::size_t position, std::size_t count, Value values) const {
    const auto in_bytes = [](std::size_t elements) {
      return (elements < SIZE_MAX / sizeof(Element) ? elements : SIZE_MAX / sizeof(Element)) *
             sizeof(Element);
    };
    return this->address().report(
        this->address().splice({in_bytes(position), in_bytes(count), detail::bytes_in(values)}));
  }
};

}  // namespace tidepool
