// Copies a store to and from a Snapshot. It knows nothing of a database, so any thread may use one.
#pragma once

#include <memory>

#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/table/image.h"
#include "tidepool/detail/program.h"
#include "tidepool/snapshot.h"

namespace tidepool::detail {

class Imager {
 public:
  /// Both must outlive it.
  Imager(const Catalog& catalog, std::span<const SystemInfo> systems)
      : catalog_(catalog), systems_(systems) {}

  /// Null if the snapshot was decoded.
  static Shared<CallMark>& calls_of(Snapshot& snapshot) { return snapshot.calls_; }
  static const CallMark* calls_of(const Snapshot& snapshot) { return snapshot.calls_.get(); }

  Status save(EphemeralStore& store, const FrameProgress& progress, Snapshot& into) const;
  Status check_fit(const Snapshot& from) const;
  /// The snapshot must fit. `prepare` gets the image first, to ask for more room or to say that the store is
  /// spare.
  static Result<FrameProgress> load(EphemeralStore& store, const Snapshot& from,
                                    const std::function<void(Image&)>& prepare);

  /// An empty store that has the systems' readers. With no `filters`, its rows may only be loaded and read.
  Result<std::unique_ptr<EphemeralStore>> make_spare(Memory& memory,
                                                     std::span<const IndexFilterCode> filters) const;

 private:
  struct Header {
    /// How many cursors the systems had. Any that were added since come later.
    std::size_t cursors = 0;
    std::uint64_t fingerprint = 0;
    Clock::Position clock;
    bool has_started = false;
    std::uint64_t lineage = 0;
  };

  static std::byte* start_of(const Snapshot& snapshot);
  static void walk(Image& image, EphemeralStore& store, Header& header);
  /// Has the first two members, for at most so many cursors.
  Header describe(std::size_t most_cursors) const;

  const Catalog& catalog_;
  std::span<const SystemInfo> systems_;
};

}  // namespace tidepool::detail
