// Packs events, and moves them into their tables.
#include "storage/ephemeral/packed_events.h"

#include <algorithm>

namespace tidepool::detail {
namespace {

EventLog& first_table(const EphemeralStore& store, PackedEvents events) {
  return store.events(load<TableIndex>(events.data()));
}

PackedEvents after_first(const EphemeralStore& store, PackedEvents events) {
  return events.subspan(sizeof(TableIndex) + first_table(store, events).record_size());
}

}  // namespace

Status pack_event(Buffer<std::byte>& events, const EphemeralStore& store, TableIndex table,
                  const std::byte* record) {
  const EventLog& log = store.events(table);
  std::byte* const entry = events.extend(sizeof(table) + log.record_size());
  if (entry == nullptr) return log.out_of_memory();
  detail::store(entry, table);
  std::copy_n(record, log.record_size(), entry + sizeof(table));
  return {};
}

std::size_t count_events(const EphemeralStore& store, PackedEvents events) {
  std::size_t count = 0;
  for (; !events.empty(); events = after_first(store, events)) ++count;
  return count;
}

Status send_events(EphemeralStore& store, PackedEvents events) {
  for (PackedEvents rest = events; !rest.empty(); rest = after_first(store, rest)) {
    EventLog& log = first_table(store, rest);
    std::byte* const record = log.append();
    if (record == nullptr) {
      take_back_events(store, events.first(events.size() - rest.size()));
      return log.out_of_memory();
    }
    std::copy_n(rest.data() + sizeof(TableIndex), log.record_size(), record);
    store.resolve_newest(log);
  }
  return {};
}

void take_back_events(EphemeralStore& store, PackedEvents events) {
  for (; !events.empty(); events = after_first(store, events)) {
    EventLog& log = first_table(store, events);
    log.truncate(log.count() - 1);
  }
}

}  // namespace tidepool::detail
