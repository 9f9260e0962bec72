// Events of any tables in one array of bytes, as a transaction collects them: each is a TableIndex and then
// a record.
#pragma once

#include <cstddef>
#include <span>

#include "tidepool/detail/ephemeral_store.h"

namespace tidepool::detail {

using PackedEvents = std::span<const std::byte>;

Status pack_event(Buffer<std::byte>& events, const EphemeralStore& store, TableIndex table,
                  const std::byte* record);
std::size_t count_events(const EphemeralStore& store, PackedEvents events);

/// Appends them to their tables as the host would, all or none.
Status send_events(EphemeralStore& store, PackedEvents events);
/// Reverses a send_events() that nothing has followed.
void take_back_events(EphemeralStore& store, PackedEvents events);

}  // namespace tidepool::detail
