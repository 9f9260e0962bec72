// Events of any tables in one array of bytes, as a transaction collects them: each is a TableIndex, a
// record and its text.
#pragma once

#include <cstddef>
#include <span>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

using PackedEvents = std::span<const std::byte>;

std::size_t packed_size_of(const EventLog& log, const std::byte* record);
/// `to` has room for that many bytes.
void pack_event(std::byte* to, const EventLog& log, TableIndex table, const std::byte* record);
Status pack_event(Buffer<std::byte>& events, const EphemeralStore& store, TableIndex table,
                  const std::byte* record);
/// Has the image leave room to send them once it is loaded.
void leave_room_for_events(Image& image, const EphemeralStore& store, PackedEvents events);

/// Appends them to their tables as the host would, all or none.
Status send_events(EphemeralStore& store, PackedEvents events);
/// Reverses a send_events() that nothing has followed.
void take_back_events(EphemeralStore& store, PackedEvents events);

}  // namespace tidepool::detail
