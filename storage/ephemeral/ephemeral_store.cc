// Builds the store from a catalog, and checks and makes the changes that add rows.
#include "tidepool/detail/ephemeral_store.h"

#include <algorithm>

#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/program.h"

namespace tidepool::detail {
namespace {

Status stale(std::string_view action, const Table& table, RawHandle entity) {
  const std::string cause =
      !entity                  ? "the handle is none"
      : is_provisional(entity) ? "the handle is provisional; resolve it after its boundary"
                               : concat("entity ", entity.id, " of ", table.domain().info().name, " is gone");
  return {Code::stale_handle, concat("cannot ", action, " a row of ", table.info().name, ": ", cause)};
}

Status missing_row(std::string_view action, const Table& table, RawHandle entity) {
  if (!table.domain().is_alive(entity)) return stale(action, table, entity);
  return {Code::not_found,
          concat("cannot ", action, " a row of ", table.info().name, ": entity ", entity.id, " has none")};
}

Status repeated_row(const Table& table, std::uint32_t id) {
  return {Code::already_exists, concat("entity ", id, " already has a row of ", table.info().name,
                                       "; write to that row, or detach it first")};
}

}  // namespace

EphemeralStore::EphemeralStore(Memory& memory, const Catalog& catalog,
                               std::span<const IndexFilterCode> filters)
    : memory_(memory),
      catalog_(catalog),
      text_(make_owned<TextHeap>(memory)),
      commands_(memory),
      referrers_(catalog.domains.size()),
      losses_(memory),
      undo_(memory) {
  undo_log_ = make_owned<UndoLog>(*this);
  for (DomainIndex index = 0; index < catalog.domains.size(); ++index) {
    domains_.push_back(make_owned<Domain>(memory, catalog.domains[index], index));
  }
  slots_.reserve(catalog.tables.size());
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    const TableInfo& info = catalog.tables[index];
    Slot& slot = slots_.emplace_back(Slot{.singleton = Buffer<std::byte>(memory)});
    if (info.kind == TableKind::ephemeral) {
      slot.table = make_owned<Table>(memory, *text_, catalog, index, domain(info.domain));
      find_referrers(*slot.table);
      if (Guards* const guards = slot.table->guards()) guards->connect(*undo_log_);
    } else if (info.kind == TableKind::event) {
      slot.events = make_owned<EventLog>(memory, *text_, catalog, index);
      event_logs_.push_back(slot.events.get());
    } else if (info.kind == TableKind::singleton) {
      slot.layout = lay_out_table(catalog, info);
    }
  }
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    if (const std::optional<TableIndex> removals = catalog.tables[index].removals)
      table(index).changes().connect(catalog, events(*removals), journal_);
  }
  for (const IndexFilterCode& filter : filters) {
    if (slots_[filter.table].table != nullptr) table(filter.table).guards()->set_filter(filter);
  }
}

EphemeralStore::~EphemeralStore() {
  for (const EntityObserver& observer : observers_) observer.on_closed(observer.context);
}

Status EphemeralStore::initialize() {
  for (TableIndex index = 0; index < slots_.size(); ++index) {
    const TableInfo& info = catalog_.tables[index];
    if (info.kind != TableKind::singleton) continue;
    // The second half is for singleton_copy().
    const std::size_t size = std::max(slots_[index].layout.record.size, 1U);
    if (!slots_[index].singleton.resize(size * 2))
      return memory_.exhausted(concat("the singleton ", info.name));
  }
  reset_singletons();
  return {};
}

std::byte* EphemeralStore::singleton_copy(TableIndex index) const {
  const std::size_t size = singleton_size(index);
  return static_cast<std::byte*>(std::memcpy(singleton(index) + size, singleton(index), size));
}

std::size_t EphemeralStore::bytes_of(TableIndex index) const {
  const Slot& slot = slots_[index];
  if (slot.table != nullptr) return slot.table->bytes();
  return slot.events != nullptr ? slot.events->bytes() : slot.singleton.bytes();
}

void EphemeralStore::reset_singletons() {
  for (TableIndex index = 0; index < slots_.size(); ++index) {
    if (catalog_.tables[index].kind != TableKind::singleton) continue;
    const std::vector<std::byte> record = default_record(catalog_, catalog_.tables[index]);
    std::copy(record.begin(), record.end(), singleton(index));
  }
}

void EphemeralStore::reset() {
  for (const Slot& slot : slots_) {
    if (slot.table != nullptr) slot.table->reset();
    if (slot.events != nullptr) slot.events->reset();
  }
  for (const Owned<Domain>& domain : domains_) domain->reset();
  text_->clear();
  reset_singletons();
  for (const EntityObserver& observer : observers_) observer.on_reset(observer.context);
  journal_.announce_reset();
}

void EphemeralStore::announce_restore() {
  // Provisional handles last for two epochs.
  commands_.start_epoch();
  commands_.start_epoch();
  for (const EntityObserver& observer : observers_) {
    if (observer.on_restored != nullptr) observer.on_restored(observer.context);
  }
  journal_.announce_reset();
}

void EphemeralStore::add_observer(const EntityObserver& observer) { observers_.push_back(observer); }

void EphemeralStore::remove_observer(const void* context) {
  std::erase_if(observers_, [&](const EntityObserver& observer) { return observer.context == context; });
}

Status EphemeralStore::refuse_change(const Table& table) {
  const std::string_view cause =
      table.info().layout == Layout::external
          ? " has `storage: external`, so its rows come and go only through lend()"
          : " has `ids: dense`, so its rows cannot be deleted; disable the row instead";
  return {Code::constraint, concat(table.info().name, cause)};
}

Status EphemeralStore::cannot_create(const Domain& domain) const {
  if (!domain.has_dealt_every_id()) return memory_.exhausted(concat("entities of ", domain.info().name));
  return {Code::constraint,
          concat(domain.info().name, " has no free id up to ", kMaxEntityId, "; destroy some entities")};
}

Result<RawHandle> EphemeralStore::spawn(std::span<const NewRow> rows) {
  Shape shape = 0;
  for (const NewRow& row : rows) {
    TIDEPOOL_TRY(check_insertable(*row.table));
    shape |= row.table->shape();
  }
  Domain& domain = rows.front().table->domain();
  const RawHandle entity = domain.create(shape);
  if (!entity) return cannot_create(domain);
  for (const NewRow& row : rows) {
    Status added = row.table->contains(entity.id) ? repeated_row(*row.table, entity.id)
                                                  : add_row(*row.table, entity.id, row.record);
    if (!added) {
      undo_spawn(domain, entity.id);
      return added;
    }
    if (!row.enabled) row.table->set_enabled(entity.id, false);
  }
  return entity;
}

Result<RawHandle> EphemeralStore::insert(Table& table, const std::byte* record, std::uint32_t id) {
  const NewRow row{&table, record};
  if (id == 0) return spawn({&row, 1});
  TIDEPOOL_TRY(check_insertable(table));
  if (id > kMaxEntityId) {
    return Status(Code::invalid_argument,
                  concat("an id of ", table.info().name, " must be from 1 to ", kMaxEntityId));
  }
  const std::uint32_t next = table.size_including_disabled() + 1;
  if (table.info().dense_ids && id > next) {
    return Status(Code::constraint,
                  concat(table.info().name, " has `ids: dense`, so its next id is ", next, " and not ", id));
  }
  return insert_at(table, record, id);
}

Result<RawHandle> EphemeralStore::insert_at(Table& table, const std::byte* record, std::uint32_t id) {
  if (table.contains(id)) return repeated_row(table, id);
  if (const RawHandle existing = table.domain().find(id)) {
    TIDEPOOL_TRY(add_row(table, id, record));
    return existing;
  }
  Result<RawHandle> entity = table.domain().claim(id);
  if (!entity) return entity;
  Status added = add_row(table, id, record);
  if (added) return entity;
  undo_spawn(table.domain(), id);
  return added;
}

Status EphemeralStore::attach(Table& table, RawHandle entity, const std::byte* record) {
  TIDEPOOL_TRY(check_insertable(table));
  if (!table.domain().is_alive(entity)) return stale("attach", table, entity);
  if (table.contains(entity.id)) return repeated_row(table, entity.id);
  return add_row(table, entity.id, record);
}

Status EphemeralStore::detach(Table& table, RawHandle entity) {
  TIDEPOOL_TRY(check_deletable(table));
  if (!table.find_including_disabled(entity)) return missing_row("detach", table, entity);
  delete_row(table, entity);
  return {};
}

Status EphemeralStore::replace(Table& table, RawHandle entity, const std::byte* record) {
  if (!table.find_including_disabled(entity)) return missing_row("replace", table, entity);
  return table.replace(entity.id, record);
}

Status EphemeralStore::set_enabled(Table& table, RawHandle entity, bool enabled) {
  if (!table.find_including_disabled(entity))
    return missing_row(enabled ? "enable" : "disable", table, entity);
  table.set_enabled(entity.id, enabled);
  return {};
}

Status EphemeralStore::set_enabled(Domain& domain, RawHandle entity, bool enabled) {
  if (!domain.is_alive(entity)) {
    return {Code::stale_handle, concat("cannot ", enabled ? "enable" : "disable", " entity ", entity.id,
                                       " of ", domain.info().name, ": it is gone")};
  }
  for (Table* table : domain.tables()) {
    if (!table->contains(entity.id)) continue;
    if (undo_log_->is_open() && !undo_log_->keep_enabled(*table, entity.id)) return undo_log_->status();
    table->set_enabled(entity.id, enabled);
  }
  return {};
}

Status EphemeralStore::lend(Table& table, std::span<void* const> columns, std::size_t rows) {
  const TableInfo& info = table.info();
  if (rows > kMaxEntityId)
    return {Code::invalid_argument, concat(info.name, " holds at most ", kMaxEntityId, " rows")};
  for (ColumnIndex column = 0; column < columns.size(); ++column) {
    if (rows == 0 || columns[column] != nullptr || column == info.id_column) continue;
    return {Code::invalid_argument,
            concat("no array was lent for ", info.name, ".", info.columns[column].name)};
  }
  const std::uint32_t before = table.size_including_disabled();
  const auto shrink_to = [&](std::size_t size) {
    for (std::uint32_t id = table.size_including_disabled(); id > size; --id)
      delete_row(table, table.handle_of(id));
  };
  for (std::uint32_t id = before + 1; id <= rows; ++id) {
    Result<RawHandle> added = insert_at(table, nullptr, id);
    if (added) continue;
    shrink_to(before);
    return std::move(added).status();
  }
  shrink_to(rows);
  table.set_external_columns(columns);
  return {};
}

Status EphemeralStore::reserve(Table& table, std::size_t rows) {
  TIDEPOOL_TRY(table.reserve(rows));
  return reserve_cascade(nullptr);
}

}  // namespace tidepool::detail
