// Packs events, and moves them into their tables.
#include "storage/ephemeral/packed_events.h"

#include <algorithm>

#include "storage/table/image.h"

namespace tidepool::detail {
namespace {

EventLog& first_table(const EphemeralStore& store, PackedEvents events) {
  return store.events(load<TableIndex>(events.data()));
}

const std::byte* first_record(PackedEvents events) { return events.data() + sizeof(TableIndex); }

PackedEvents after_first(const EphemeralStore& store, PackedEvents events) {
  return events.subspan(packed_size_of(first_table(store, events), first_record(events)));
}

Status send_first(EventLog& log, PackedEvents events) {
  std::byte* const record = log.append();
  if (record == nullptr) return log.out_of_memory();
  std::copy_n(first_record(events), log.record_size(), record);
  point_at_text(record, log.layout().text_offsets, first_record(events) + log.record_size());
  return log.keep_text();
}

}  // namespace

std::size_t packed_size_of(const EventLog& log, const std::byte* record) {
  return sizeof(TableIndex) + log.record_size() + text_bytes(record, log.layout().text_offsets);
}

void pack_event(std::byte* to, const EventLog& log, TableIndex table, const std::byte* record) {
  store(to, table);
  copy_text(record, log.layout().text_offsets, std::copy_n(record, log.record_size(), to + sizeof(table)));
}

Status pack_event(Buffer<std::byte>& events, const EphemeralStore& store, TableIndex table,
                  const std::byte* record) {
  const EventLog& log = store.events(table);
  TIDEPOOL_TRY(check_text_sizes(log.info(), log.layout(), record));
  std::byte* const entry = events.extend(packed_size_of(log, record));
  if (entry == nullptr) return log.out_of_memory();
  pack_event(entry, log, table, record);
  return {};
}

void leave_room_for_events(Image& image, const EphemeralStore& store, PackedEvents events) {
  for (; !events.empty(); events = after_first(store, events)) {
    ++image.spare_events;
    for (const std::uint32_t offset : first_table(store, events).layout().text_offsets) {
      if (const std::uint32_t size = load<TextCell>(first_record(events) + offset).size)
        image.spare_texts.push_back(size);
    }
  }
}

Status send_events(EphemeralStore& store, PackedEvents events) {
  for (PackedEvents rest = events; !rest.empty(); rest = after_first(store, rest)) {
    EventLog& log = first_table(store, rest);
    if (Status sent = send_first(log, rest); !sent) {
      take_back_events(store, events.first(events.size() - rest.size()));
      return sent;
    }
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
