// Reading and writing the rows of one ephemeral table: by handle, by index, one by one or chunk by chunk.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tidepool/chunk_view.h"
#include "tidepool/detail/permit.h"
#include "tidepool/detail/scan.h"
#include "tidepool/keyed_range.h"

namespace tidepool {
namespace detail {
struct RowsPermit;
}

/// Looks rows up, checking its right to the table once for each system's run and not once for each call. It
/// lasts as long as the table or parameter that made it, through structural changes too.
template <class Grant, class Permit>
class Cursor {
 public:
  explicit Cursor(Permit permit) : permit_(permit), table_(&permit.world().table(Grant::Traits::kIndex)) {}

  /// Empty if the handle is stale, or its row is missing or disabled.
  Found<Grant> at(Handle<typename Grant::Traits::Domain> entity) const {
    detail::World& world = permit_.world();
    if (world.run_number() != allowed_run_) [[unlikely]] {
      if (!permit_.template allows<Grant>()) return {};
      if (!world.is_shared()) allowed_run_ = world.run_number();
    }
    return {&world, table_->view<Grant::Traits::kLayout>().find(entity)};
  }

 private:
  Permit permit_;
  const detail::Table* table_;
  mutable std::uint64_t allowed_run_ = 0;
};

/// Looks rows up read-only, from any number of threads. Valid until the owner's next structural change.
template <class Grant>
class Reader {
 public:
  Reader() = default;
  explicit Reader(const detail::Table& table) : view_(table.view<Grant::Traits::kLayout>()) {}

  /// Empty if the handle is stale, or its row is missing or disabled.
  Found<Grant> find(Handle<typename Grant::Traits::Domain> entity) const {
    return {nullptr, view_.find(entity)};
  }

 private:
  detail::TableView<Grant::Traits::kLayout> view_;
};

/// A KeyedRange of an ephemeral table, which has its enabled rows.
template <class Grant, class Permit, std::size_t kKeys = 1, class Bound = detail::NoBound,
          class Key = detail::KeyPart>
class Matches : public KeyedRange<Matches<Grant, Permit, kKeys, Bound, Key>, kKeys, Bound, Key> {
  using Domain = typename Grant::Traits::Domain;
  using Probe = typename Matches::KeyedRange::Probe;

 public:
  Matches(Permit permit, std::uint32_t index, const std::array<Key, kKeys>& keys)
      : Matches::KeyedRange(index, keys), permit_(permit) {}

  std::size_t size() const {
    if (!allows<typename Grant::ReadOnly>()) return 0;
    if (this->limit() == SIZE_MAX && table().size() == table().size_including_disabled())
      return table().count_in_index(Probe(*this).range);
    std::size_t count = 0;
    visit(this->limit(), [&](detail::RowRef /*row*/) { return ++count, true; });
    return count;
  }
  bool empty() const { return !allows<typename Grant::ReadOnly>() || !first_row(); }

  /// Empty if there is none.
  Found<Grant> first() const { return {&permit_.world(), allows<Grant>() ? first_row() : detail::RowRef()}; }

  /// Visits the rows that matched when it began, so `function` may change their keys.
  template <class Function>
  void each(Function&& function) const {
    detail::World& world = permit_.world();
    if (!allows<Grant>()) return;
    detail::Buffer<std::uint32_t>& stack = world.probe_stack();
    const std::size_t begin = stack.size();
    // `function` may throw.
    const struct Pop {
      detail::Buffer<std::uint32_t>& ids;
      std::size_t size;
      ~Pop() { ids.truncate(size); }
    } pop{stack, begin};

    if (!visit(this->limit(), [&](detail::RowRef row) { return stack.push_back(row.id); }))
      return world.report(world.memory().exhausted("an index probe"));

    const detail::Hold hold(world);
    const auto rows = view();
    const std::size_t end = stack.size();
    detail::count_rows(world, end - begin);
    for (std::size_t i = begin; i < end; ++i) {
      const detail::RowRef row = rows.find(stack[i]);
      if (!row) continue;
      auto ref = detail::make_ref<Grant>(&world, row);
      detail::call_with_rows<Domain>(function, rows.chunk(detail::chunk_of(row.id)), detail::index_of(row.id),
                                     ref);
    }
  }

 private:
  const detail::Table& table() const { return permit_.world().table(Grant::Traits::kIndex); }
  auto view() const { return table().template view<Grant::Traits::kLayout>(); }
  template <class Needed>
  bool allows() const {
    return permit_.template allows<Needed>() && permit_.world().may_act_alone("probe an index");
  }
  /// Stops, and returns false, if `take` does.
  template <class Take>
  bool visit(std::size_t most, const Take& take) const {
    if (most == 0) return true;
    const Probe probe(*this);
    const auto rows = view();
    for (const std::uint32_t id : detail::IndexCursor(table().key_index(probe.range.index), probe.range)) {
      const detail::RowRef row = rows.find(id);
      if (row && !take(row)) return false;
      if (row && --most == 0) break;
    }
    return true;
  }
  detail::RowRef first_row() const {
    detail::RowRef first;
    visit(this->limit() != 0 ? 1 : 0, [&](detail::RowRef row) { return first = row, true; });
    return first;
  }

  Permit permit_;
};

/// What EphemeralTable, Read and Write share. Disabled rows are hidden from every call that does not name
/// them. For each index there is also `by_<name>(keys...)`, which returns Matches, and for one of a single
/// column `by_<column>` is the same. A `sorted_set` or `grouped_sorted` index takes any number of its first
/// keys.
///
/// An `each` takes a function of the row reference, or of the handle and then the row reference. It goes in
/// id order, and structural changes are refused until it returns.
template <class RowGrant, class Permit>
class Rows : public RowGrant::Traits::template Probes<Rows<RowGrant, Permit>> {
  using Traits = typename RowGrant::Traits;
  using Grant = RowGrant;
  using ReadOnly = typename RowGrant::ReadOnly;

 public:
  using Domain = typename Traits::Domain;

  explicit Rows(Permit permit) : permit_(permit), table_(&permit.world().table(Traits::kIndex)) {
    if constexpr (Grant::kWrites) table_->expose();
  }

  /// The enabled rows.
  std::size_t size() const { return allows<ReadOnly>() ? table_->size() : 0; }
  std::size_t size_including_disabled() const {
    return allows<ReadOnly>() ? table_->size_including_disabled() : 0;
  }
  bool empty() const { return size() == 0; }

  /// Empty if the handle is stale, or its row is missing or disabled.
  Found<Grant> find(Handle<Domain> entity) const {
    return {&world(), allows<Grant>() ? view().find(entity) : detail::RowRef{}};
  }
  Found<Grant> find_including_disabled(Handle<Domain> entity) const {
    return {&world(), allows<Grant>() ? view().find_including_disabled(entity) : detail::RowRef{}};
  }
  /// Whether find() would give a row.
  bool contains(Handle<Domain> entity) const { return allows<ReadOnly>() && view().find(entity); }

  /// The handle of whichever entity now has a row with this id, enabled or not, or `none`.
  Handle<Domain> handle_of(std::int32_t id) const {
    const auto position = static_cast<std::uint32_t>(id);
    if (!allows<ReadOnly>() || !table_->contains(position)) return {};
    return detail::handle_cast<Domain>(table_->handle_of(position));
  }

  /// Overwrites every column of a row, enabled or not, or none of them. A hierarchy's depth is ignored. It
  /// fails if the entity is gone or lacks the row, or if an index or hierarchy refuses a value.
  Status replace(Handle<Domain> entity, const typename Grant::Row& row) const
      requires(Grant::kWrites&& Grant::kWhole) {
    if (!allows<Grant>()) return world().check_access(Traits::kIndex, AccessMode::write);
    TIDEPOOL_TRY(world().check_alone("replace a row"));
    return world().ephemeral().replace(*table_, detail::raw(entity), detail::Record(row).data());
  }

  /// For many look-ups from one thread, and from several.
  Cursor<Grant, Permit> cursor() const { return Cursor<Grant, Permit>(permit_); }
  Reader<ReadOnly> reader() const {
    return allows<ReadOnly>() ? Reader<ReadOnly>(*table_) : Reader<ReadOnly>();
  }

  template <class Function>
  void each(Function&& function) const {
    if (allows<Grant>()) detail::scan<detail::Term<Grant, detail::Role::row>>(world(), function);
  }
  /// An `each` whose rows the workers share, in no order. `function` may write its own rows, and read through
  /// the system's parameters what no other call writes. Commands, Emit, Scratch, index probes and the
  /// Database are refused meanwhile, however many workers there are.
  template <class Function>
  void parallel_each(const Function& function) const {
    if (allows<Grant>()) detail::parallel_scan<detail::Term<Grant, detail::Role::row>>(world(), function);
  }
  /// As each(), and the disabled rows too.
  template <class Function>
  void each_including_disabled(Function&& function) const {
    if (allows<Grant>())
      detail::scan<detail::Term<Grant, detail::Role::row_even_if_disabled>>(world(), function);
  }
  /// Passes `function` ChunkViews that together hold each enabled row once.
  template <class Function>
  void each_chunk(Function&& function) const {
    if (allows<Grant>()) detail::scan_chunks<Grant>(world(), function);
  }

 protected:
  detail::World& world() const { return permit_.world(); }
  detail::Table& table() const { return *table_; }

 private:
  friend typename Traits::template Probes<Rows>;
  friend struct detail::RowsPermit;

  template <class Needed>
  bool allows() const {
    return permit_.template allows<Needed>();
  }
  auto view() const { return table_->template view<Traits::kLayout>(); }

  template <class Bound, auto... kMembers, class... Keys>
  Matches<Grant, Permit, sizeof...(Keys), Bound, detail::KeptKey<Keys...>> probe(std::uint32_t index,
                                                                                 const Keys&... keys) const {
    static_assert((Grant::template kCovers<kMembers> && ...),
                  "to probe an index, the parameter must include its columns");
    return {permit_, index, {detail::to_key(keys)...}};
  }

  Permit permit_;
  detail::Table* table_;
};

}  // namespace tidepool
