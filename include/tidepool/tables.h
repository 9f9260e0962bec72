// What `Database::table()` returns for ephemeral and event tables. Both are cheap to make and to copy, and
// last as long as the database. With a const row type they only read.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "tidepool/detail/calling.h"
#include "tidepool/detail/typed_rows.h"
#include "tidepool/join.h"

namespace tidepool {
namespace detail {

template <class Event>
Status append_event(EventLog& log, const Event& event) {
  std::byte* const record = log.append();
  if (record == nullptr) [[unlikely]]
    return log.out_of_memory();
  std::memcpy(record, Record(event).data(), TraitsOf<Event>::kRecordBytes);
  return kHasText<Event> ? log.keep_text() : Status();
}

template <class Event, class Function>
void each_event(World& world, EventRange events, Function& function) {
  const Hold hold(world);
  count_rows(world, events.count);
  if constexpr (kHasText<Event>) {
    for (std::size_t position = 0; position < events.count; ++position) {
      const auto event = make_ref<Grant<std::remove_const_t<Event>, false>>(
          nullptr, {const_cast<std::byte*>(events[position])});
      call_host(function, event);
    }
  } else {
    for (const Event& event : std::span(reinterpret_cast<const Event*>(events.records), events.count))
      call_host(function, event);
  }
}

template <class List>
struct Lender;

template <class... Columns>
struct Lender<ColumnList<Columns...>> {
  static Status lend(World& world, Table& table, std::size_t rows, typename Columns::Value*... arrays) {
    void* columns[sizeof...(Columns) + 1] = {};
    ((columns[Columns::kIndex] = arrays), ...);
    return world.ephemeral().lend(table, columns, rows);
  }
};

}  // namespace detail

/// Adds immediate structural changes to Rows. They are refused inside a system or an `each`, and one that
/// fails has changed nothing.
template <class Row>
class EphemeralTable : public Rows<detail::WholeGrant<Row>, detail::HostPermit> {
  using Base = Rows<detail::WholeGrant<Row>, detail::HostPermit>;
  using Traits = detail::TraitsOf<Row>;
  using Entity = Handle<detail::DomainOf<Row>>;
  static constexpr bool kWrites = !std::is_const_v<Row>;

 public:
  explicit EphemeralTable(detail::World& world) : Base(detail::HostPermit(world)) {}

  /// Fails if the entity is gone, or has the row already. Those are Code::stale_handle and
  /// Code::already_exists. The row is copied.
  Status attach(Entity entity, const Row& row = {}) const requires kWrites {
    TIDEPOOL_TRY(this->world().may_restructure("attach a row"));
    if (detail::try_attach(this->table(), detail::raw(entity), row)) return {};
    return store().attach(this->table(), detail::raw(entity), detail::Record(row).data());
  }

  /// Fails if the entity is gone, or lacks the row. In a one-table domain it destroys the entity.
  Status detach(Entity entity) const requires kWrites {
    TIDEPOOL_TRY(this->world().may_restructure("detach a row"));
    if (detail::try_detach(this->table(), detail::raw(entity))) return {};
    return store().detach(this->table(), detail::raw(entity));
  }

  /// As attach() for each entity, all or none. `source` is a row, or a function from the position to a row.
  template <class Source>
  requires(kWrites&& std::is_same_v<detail::RowFrom<Source>, Row>) Status
      attach_many(std::span<const Entity> entities, Source&& source)
  const {
    TIDEPOOL_TRY(this->world().may_restructure("attach rows"));
    return detail::attach_many<Row>(this->world(), {entities.data(), entities.size()}, source);
  }

  /// As detach() for each entity that is alive and has the row.
  Status detach_many(std::span<const Entity> entities) const requires kWrites {
    TIDEPOOL_TRY(this->world().may_restructure("detach rows"));
    return store().detach_many(this->table(), {entities.data(), entities.size()});
  }

  /// Hides the row from every loop, look-up, count and index, or shows it again. Fails if the entity is gone,
  /// or lacks the row.
  Status set_enabled(Entity entity, bool enabled) const requires kWrites {
    TIDEPOOL_TRY(this->world().may_restructure("enable or disable a row"));
    return store().set_enabled(this->table(), detail::raw(entity), enabled);
  }

  /// Allocates for `rows` rows in all, with their entities and indexes. Rows that are spread thinly among
  /// entities of other shapes can still need more chunks.
  Status reserve(std::size_t rows) const requires kWrites {
    TIDEPOOL_TRY(this->world().may_restructure("reserve"));
    return store().reserve(this->table(), rows);
  }

  /// Gives a `storage: external` table the ids 1 to `rows`, over one array for each column but the id, in the
  /// schema's order. The arrays must last until the next lend(), a reset or the database's end.
  template <class... Values>
  requires(kWrites&& Traits::kLayout == Layout::external) Status lend(std::size_t rows, Values*... arrays)
  const {
    TIDEPOOL_TRY(this->world().may_restructure("lend columns"));
    return detail::Lender<typename Traits::Columns>::lend(this->world(), this->table(), rows, arrays...);
  }

 private:
  detail::EphemeralStore& store() const { return this->world().ephemeral(); }
};

/// Reading here consumes nothing: it shows the events that a query would see.
template <class Event>
class EventTable {
  static constexpr TableIndex kIndex = detail::TraitsOf<Event>::kIndex;
  static constexpr bool kWrites = !std::is_const_v<Event>;

 public:
  explicit EventTable(detail::World& world) : world_(&world) {}

  /// The table's lifetime says when the event becomes readable. It is copied. This fails with
  /// Code::out_of_memory, or in a system that did not declare it.
  Status append(const Event& event) const requires kWrites {
    TIDEPOOL_TRY(world_->check_access(kIndex, AccessMode::append));
    TIDEPOOL_TRY(detail::append_event(log(), event));
    if (world_->running() == nullptr) world_->ephemeral().resolve_newest(log());
    return {};
  }

  /// The events that can be read now.
  std::size_t size() const { return readable().count; }
  bool empty() const { return size() == 0; }

  /// Passes each event as a `const Event&`, in the order sent. One with text or a list comes as a read-only
  /// row reference, whose views last until `function` returns.
  template <class Function>
  void each(Function&& function) const {
    detail::each_event<Event>(*world_, readable(), function);
  }

  /// Allocates for this many events held at once, readable or not.
  Status reserve(std::size_t events) const requires kWrites {
    TIDEPOOL_TRY(world_->may_restructure("reserve"));
    return log().reserve(events) ? Status() : log().out_of_memory();
  }

 private:
  detail::EventLog& log() const { return world_->events(kIndex); }
  detail::EventRange readable() const {
    return world_->may_access(kIndex, AccessMode::read) ? log().pending() : detail::EventRange{};
  }

  detail::World* world_;
};

}  // namespace tidepool
