// What `Database::table()` and `Read` give for a persistent table. It is cheap to make and to copy, and lasts
// as long as the database. Reads see the open transaction's writes.
//
// A row comes as a view: a struct with the row's members, where `string` is a std::string_view and `binary`
// or a list a std::span. It converts to the row struct, which owns its text. A view's text is valid until the
// table is next written, or with `residency: disk` until the callback returns.
//
// Reading a resident table cannot fail and never allocates. With `residency: disk`, `each` returns a Status,
// `size` of a range a Result, and `find` and `first` a Result of the row struct, `not_found` if there is
// none.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/permit.h"
#include "tidepool/detail/saved_rows.h"
#include "tidepool/keyed_range.h"

namespace tidepool {

/// A row of a resident table, or nothing. Test it before `*` or `->`. Valid until the row is erased.
template <class Grant>
class FoundSaved {
 public:
  FoundSaved() = default;
  explicit FoundSaved(detail::RowRef row) : row_(row) {}

  bool has_value() const { return static_cast<bool>(row_); }
  explicit operator bool() const { return has_value(); }
  detail::SavedRef<Grant> operator*() const {
    if (!row_) [[unlikely]]
      detail::abort_on_missing_row();
    return detail::make_saved_ref<Grant>(row_);
  }
  detail::Arrow<detail::SavedRef<Grant>> operator->() const { return {**this}; }

 private:
  detail::RowRef row_;
};

namespace detail {

/// Reads one persistent table through a cursor, in the forms that its residency calls for.
template <class Grant, class Permit>
class SavedReader {
 public:
  static constexpr bool kOnDisk = Grant::Traits::kResidency == Residency::disk;

  explicit SavedReader(Permit permit)
      : permit_(permit), table_(&permit.world().saved(Grant::Traits::kIndex)) {}

  World& world() const { return permit_.world(); }
  SavedTable& table() const { return *table_; }
  bool allowed() const { return permit_.template allows<Grant>(); }

  /// `where` is nothing, a KeyRange, or for a table on disk an id.
  template <class Function, class... Where>
  Status visit(Function&& function, std::size_t limit, const Where&... where) const {
    if (!allowed()) return world().check_access(Grant::Traits::kIndex, AccessMode::read);
    const Hold hold(world());
    std::size_t count = 0;
    if constexpr (kOnDisk) {
      SavedCursor cursor(*table_, where...);
      for (RowRef row; count < limit && (row = cursor.next()); ++count) function(row);
      return cursor.status();
    } else {
      if (limit == 0) return {};
      const SavedView rows = table_->view();
      for (const std::uint32_t slot : slots(where...)) {
        function(rows.at(slot));
        if (++count == limit) break;
      }
      count_rows(world(), count);
      return {};
    }
  }

  template <class Function, class... Where>
  auto each(Function& function, std::size_t limit, const Where&... where) const {
    const auto pass = [&](RowRef row) {
      const SavedRef<Grant> view = make_saved_ref<Grant>(row);
      call_host(function, view);
    };
    Status status = visit(pass, limit, where...);
    if constexpr (kOnDisk) return status;
  }

  template <class Missing, class Where>
  auto first(Missing missing, std::size_t limit, const Where& where) const {
    if constexpr (kOnDisk) {
      using Row = typename Grant::Row;
      std::optional<Row> copy;
      Status status = visit([&](RowRef row) { copy = Row(make_saved_ref<Grant>(row)); }, limit, where);
      return copy ? Result<Row>(*std::move(copy)) : Result<Row>(status ? missing() : std::move(status));
    } else {
      const std::uint32_t slot = allowed() && limit != 0 ? slots(where).next() : kNoSlot;
      return FoundSaved<Grant>(slot != kNoSlot ? table_->view().at(slot) : RowRef());
    }
  }

 private:
  SlotScan slots() const { return SlotScan(*table_); }
  IndexCursor slots(const KeyRange& range) const { return {table_->key_index(range.index), range}; }

  Permit permit_;
  SavedTable* table_;
};

}  // namespace detail

/// A KeyedRange of a persistent table.
template <class Grant, class Permit, std::size_t kKeys, class Bound, class Key = detail::KeyPart>
class IndexRange : public KeyedRange<IndexRange<Grant, Permit, kKeys, Bound, Key>, kKeys, Bound, Key> {
  using Reader = detail::SavedReader<Grant, Permit>;
  using Probe = typename IndexRange::KeyedRange::Probe;

 public:
  IndexRange(const Reader& reader, std::uint32_t index, const std::array<Key, kKeys>& keys)
      : IndexRange::KeyedRange(index, keys), reader_(reader) {}

  /// Passes a view of each row. Writes are refused meanwhile.
  template <class Function>
  auto each(Function&& function) const {
    return reader_.each(function, this->limit(), Probe(*this).range);
  }
  /// As SavedRows::find() gives it.
  auto first() const {
    return reader_.first([] { return Status(Code::not_found, "no row has this key"); }, this->limit() != 0,
                         Probe(*this).range);
  }
  /// Counts the rows one by one.
  auto size() const {
    std::size_t count = 0;
    Status status = reader_.visit([&](detail::RowRef) { ++count; }, this->limit(), Probe(*this).range);
    if constexpr (Reader::kOnDisk) {
      return status ? Result<std::size_t>(count) : Result<std::size_t>(std::move(status));
    } else {
      return count;
    }
  }
  bool empty() const requires(!Reader::kOnDisk) { return !first(); }

 private:
  Reader reader_;
};

/// The reads. For each index it also has `by_<name>(keys...)`, which gives an IndexRange. A `sorted_set` or
/// `grouped_sorted` index takes any number of its first keys, and the others take all.
template <class Grant, class Permit>
class SavedRows : public Grant::Traits::template Probes<SavedRows<Grant, Permit>> {
  using Reader = detail::SavedReader<Grant, Permit>;

 public:
  explicit SavedRows(Permit permit) : reader_(permit) {}

  std::size_t size() const { return reader_.allowed() ? reader_.table().size() : 0; }
  bool empty() const { return size() == 0; }
  /// For a view: the fault, such as an overflow, that a query of it would give, which names the row to mend.
  /// Until then the reads here give the view as it would be without that row.
  Status status() const requires detail::ViewRow<typename Grant::Row> { return reader_.table().status(); }

  /// A FoundSaved, or with `residency: disk` a Result of a copy of the row.
  auto find(std::int64_t id) const {
    if constexpr (Reader::kOnDisk) {
      return reader_.first([&] { return reader_.table().missing(id); }, 1, id);
    } else {
      return FoundSaved<Grant>(reader_.allowed() ? reader_.table().view().find(id) : detail::RowRef());
    }
  }

  /// Passes a view of each row, in id order. Writes are refused meanwhile.
  template <class Function>
  auto each(Function&& function) const {
    return reader_.each(function, SIZE_MAX);
  }

 protected:
  Reader reader_;

 private:
  friend typename Grant::Traits::template Probes<SavedRows>;

  template <class Bound, class... Keys>
  IndexRange<Grant, Permit, sizeof...(Keys), Bound, detail::KeptKey<Keys...>> probe(
      std::uint32_t index, const Keys&... keys) const {
    return {reader_, index, {detail::to_key(keys)...}};
  }
};

/// Adds the writes, unless `Row` is const or a view. Outside a transaction each is its own. They are refused
/// inside a system, an `each` or a query's callback, and one that fails has changed nothing.
template <class Row>
class PersistentTable : public SavedRows<detail::Grant<std::remove_const_t<Row>, false>, detail::HostPermit> {
  using Id = typename detail::TraitsOf<Row>::Id;
  using Record = detail::Record<std::remove_const_t<Row>>;
  static constexpr bool kWrites = !std::is_const_v<Row> && !detail::ViewRow<Row>;

 public:
  explicit PersistentTable(detail::World& world) : PersistentTable::SavedRows(detail::HostPermit(world)) {}

  /// Returns the row's id. For an id of 0 it assigns one above every id that the table has ever had. The row
  /// and its text are copied. A repeated id or unique key is Code::already_exists, a broken relation
  /// Code::constraint, and a commit can be `busy`, `io` or `conflict`.
  Result<typename Id::Value> insert(const Row& row) const requires kWrites {
    Result<std::int64_t> id = this->reader_.table().insert(Record(row).data(), row.*Id::kMember == 0);
    if (!id) return std::move(id).status();
    return static_cast<typename Id::Value>(*id);
  }

  /// Replaces the row that has this row's id, or fails with `not_found`. Otherwise it fails as insert() does.
  Status update(const Row& row) const requires kWrites {
    return this->reader_.table().update(Record(row).data());
  }

  /// Updates the row if its id is there, and otherwise inserts it. Returns the id.
  Result<typename Id::Value> upsert(const Row& row) const requires kWrites {
    Status updated = update(row);
    if (updated.code() == Code::not_found) return insert(row);
    if (!updated) return updated;
    return row.*Id::kMember;
  }

  /// Applies the `on_delete` of each relation to the table. Returns whether the row was there. A relation
  /// with `restrict` makes it fail with Code::constraint.
  Result<bool> erase(std::int64_t id) const requires kWrites { return this->reader_.table().erase(id); }
};

}  // namespace tidepool
