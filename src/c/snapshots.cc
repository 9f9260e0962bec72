// Takes, restores, encodes and decodes snapshots.
#include "src/c/session.h"

struct TidepoolSnapshot {
  /// Shared with a restore that is under way, whose observers may free the handle.
  std::shared_ptr<tidepool::Snapshot> state = std::make_shared<tidepool::Snapshot>();
  std::vector<std::uint8_t> encoded;
};

namespace tidepool::c {
namespace {

// Runs `fill(Snapshot&)` on `*place`, or on a new one that is put there only if that succeeds.
template <class Fill>
Status fill_snapshot(TidepoolSnapshot** place, Fill fill) {
  if (place == nullptr) return null_argument("snapshot");
  if (*place != nullptr) return fill(*(*place)->state);
  auto made = std::make_unique<TidepoolSnapshot>();
  TIDEPOOL_TRY(fill(*made->state));
  *place = made.release();
  return {};
}

}  // namespace
}  // namespace tidepool::c

using tidepool::Snapshot;
using tidepool::Status;
using tidepool::c::null_argument;
using tidepool::c::Session;
using tidepool::c::with_session;

TidepoolCode tidepool_snapshot(TidepoolDatabase* database, TidepoolSnapshot** snapshot) {
  return with_session(database, [&](Session& session) {
    return tidepool::c::fill_snapshot(snapshot,
                                      [&](Snapshot& into) { return session.database.snapshot(into); });
  });
}

TidepoolCode tidepool_restore(TidepoolDatabase* database, const TidepoolSnapshot* snapshot, bool keep_calls) {
  return with_session(database, [&](Session& session) {
    if (snapshot == nullptr) return null_argument("snapshot");
    const std::shared_ptr<const Snapshot> held = snapshot->state;
    return session.database.restore(*held, {.keep_calls = keep_calls});
  });
}

TidepoolCode tidepool_encode(TidepoolDatabase* database, TidepoolSnapshot* snapshot, const void** bytes,
                             size_t* size) {
  return with_session(database, [&](Session& session) -> Status {
    if (snapshot == nullptr) return null_argument("snapshot");
    if (bytes == nullptr || size == nullptr) return null_argument(bytes == nullptr ? "bytes" : "size");
    TIDEPOOL_TRY_VALUE(encoded, session.database.encode(*snapshot->state));
    snapshot->encoded = std::move(encoded);
    *bytes = snapshot->encoded.data();
    *size = snapshot->encoded.size();
    return {};
  });
}

TidepoolCode tidepool_decode(TidepoolDatabase* database, const void* bytes, size_t size,
                             TidepoolSnapshot** snapshot) {
  return with_session(database, [&](Session& session) {
    if (bytes == nullptr) return null_argument("bytes");
    return tidepool::c::fill_snapshot(snapshot, [&](Snapshot& into) -> Status {
      TIDEPOOL_TRY_VALUE(decoded, session.database.decode({static_cast<const std::uint8_t*>(bytes), size}));
      into = std::move(decoded);
      return {};
    });
  });
}

void tidepool_free_snapshot(TidepoolSnapshot* snapshot) { delete snapshot; }
