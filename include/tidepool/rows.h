// Reading and writing the rows of one ephemeral table: by handle, by index, one by one or chunk by chunk.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tidepool/chunk_view.h"
#include "tidepool/detail/permit.h"
#include "tidepool/detail/scan.h"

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

/// The enabled rows that have one key in an index, in id order. Each call asks the index afresh.
template <class Grant, class Permit>
class Matches {
  using Domain = typename Grant::Traits::Domain;

 public:
  Matches(Permit permit, std::uint32_t index, detail::KeyPart key)
      : permit_(permit), index_(index), key_(key) {}

  std::size_t size() const {
    if (!allows<typename Grant::ReadOnly>()) return 0;
    if (table().size() == table().size_including_disabled())
      return table().count_in_index({index_, {&key_, 1}});
    std::size_t count = 0;
    for (const std::uint32_t id : ids()) count += view().find(id) ? 1 : 0;
    return count;
  }
  bool empty() const { return !allows<typename Grant::ReadOnly>() || !first_row(); }

  /// The one with the lowest id, or nothing.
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

    detail::IndexCursor cursor = ids();
    for (std::span<const std::uint32_t> run; !(run = cursor.next_run()).empty();) {
      std::uint32_t* const copy = stack.extend(run.size());
      if (copy == nullptr) return world.report(world.memory().exhausted("an index probe"));
      std::memcpy(copy, run.data(), run.size_bytes());
    }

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
  detail::IndexCursor ids() const { return {table().key_index(index_), key_}; }
  detail::RowRef first_row() const {
    for (const std::uint32_t id : ids()) {
      if (const detail::RowRef row = view().find(id)) return row;
    }
    return {};
  }

  Permit permit_;
  std::uint32_t index_;
  detail::KeyPart key_;
};

/// What EphemeralTable, Read and Write share. Disabled rows are hidden from every call that does not name
/// them. For each indexed column there is also `by_<column>(key)`, which returns Matches.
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

  explicit Rows(Permit permit) : permit_(permit), table_(&permit.world().table(Traits::kIndex)) {}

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
    return world().ephemeral().replace(*table_, detail::raw(entity), detail::record_of(row));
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

  template <auto kMember, class Key>
  Matches<Grant, Permit> probe(std::uint32_t index, Key key) const {
    static_assert(Grant::template kCovers<kMember>,
                  "to probe an index, the parameter must include its column");
    if constexpr (std::is_class_v<Key>) {
      return {permit_, index, detail::index_key(key)};
    } else if constexpr (std::is_same_v<Key, std::uint64_t>) {
      return {permit_, index, key};
    } else {
      return {permit_, index, static_cast<std::int64_t>(key)};
    }
  }

  Permit permit_;
  detail::Table* table_;
};

}  // namespace tidepool
