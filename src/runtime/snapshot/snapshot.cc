// Takes and restores snapshots. To encode or decode one, it goes through a spare store.
#include <xxhash.h>

#include <new>

#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/persistent/saved_store.h"
#include "storage/table/image.h"
#include "tidepool/database.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool {
namespace detail {

class Imager {
 public:
  explicit Imager(World& world)
      : world_(world), schedule_(world.runner().schedule()), calls_(world.runner().waiting_calls()) {}

  static const CallMark* mark_of(const Snapshot& snapshot) { return snapshot.calls_.get(); }
  void mark_calls(Snapshot& into) const {
    if (into.calls_ == nullptr) into.calls_ = share<CallMark>();
    calls_.mark(*into.calls_);
  }

  Status save(EphemeralStore& store, const FrameProgress& progress, Snapshot& into) const {
    Header header{schedule_.size(), fingerprint(schedule_.size()), progress};
    const std::size_t size = walk(Image::Pass::measure, store, header, into).size();
    if (size > into.capacity_) {
      // A world that grows a little should not need new memory for each snapshot.
      const std::size_t capacity = size + size / 4;
      auto* const bytes = new (std::nothrow) std::byte[capacity + Image::kLine];
      if (bytes == nullptr)
        return {Code::out_of_memory, concat("out of memory for a snapshot of ", size, " bytes")};
      delete[] std::exchange(into.bytes_, bytes);
      into.capacity_ = capacity;
    }
    into.size_ = walk(Image::Pass::save, store, header, into).size();
    return {};
  }

  Status check_fit(const Snapshot& from) const {
    if (from.empty()) return {Code::invalid_argument, "the snapshot is empty; fill it with snapshot() first"};
    const auto header = detail::load<Header>(start_of(from));
    if (header.systems <= schedule_.size() && header.fingerprint == fingerprint(header.systems)) return {};
    return {Code::incompatible,
            "the snapshot is of another schema, or of other systems; encode() it there and decode() it here"};
  }

  /// The snapshot must fit. A spare store has nothing lent, so `is_spare` gives it the external rows that the
  /// snapshot has.
  Result<FrameProgress> load(EphemeralStore& store, const Snapshot& from, bool is_spare) const {
    auto header = detail::load<Header>(start_of(from));
    TIDEPOOL_TRY(walk(Image::Pass::prepare, store, header, from, is_spare).status());
    walk(Image::Pass::load, store, header, from);
    // The first pass made room for these, so this does not fail.
    TIDEPOOL_TRY(calls_.send_late_events(mark_of(from), store));
    return header.progress;
  }

  Result<std::unique_ptr<EphemeralStore>> make_spare() const {
    auto store =
        std::make_unique<EphemeralStore>(world_.memory(), world_.catalog(), world_.program().index_filters);
    TIDEPOOL_TRY(store->initialize());
    for (SystemIndex system = 0; system < schedule_.size(); ++system)
      add_reader(*store, schedule_.info(system), system);
    return store;
  }

 private:
  struct Header {
    std::size_t systems = 0;
    std::uint64_t fingerprint = 0;
    FrameProgress progress;
  };

  static std::byte* start_of(const Snapshot& snapshot) {
    std::byte* const bytes = snapshot.bytes_;
    return bytes + (Image::kLine - reinterpret_cast<std::uintptr_t>(bytes) % Image::kLine) % Image::kLine;
  }

  Image walk(Image::Pass pass, EphemeralStore& store, Header& header, const Snapshot& snapshot,
             bool is_spare = false) const {
    Image image(pass, start_of(snapshot), world_.memory());
    image.is_spare = is_spare;
    if (image.is_preparing()) calls_.leave_room_for_late_events(mark_of(snapshot), image);
    image.values(header);
    store.transfer(image);
    return image;
  }

  // It covers all that decides an image's layout.
  std::uint64_t fingerprint(std::size_t systems) const {
    const Catalog& catalog = world_.catalog();
    std::uint64_t hash = XXH3_64bits(catalog.source.data(), catalog.source.size());
    const auto add = [&hash](std::uint64_t value) {
      hash = XXH3_64bits_withSeed(&value, sizeof(value), hash);
    };
    for (const TableInfo& table : catalog.tables) add(has_stamps(table) ? 1 : 0);
    for (SystemIndex system = 0; system < systems; ++system) {
      for (const Access& access : schedule_.info(system).access) {
        const bool is_event = catalog.tables[access.table].kind == TableKind::event;
        if (!access.column &&
            (access.mode == AccessMode::watch || (is_event && access.mode == AccessMode::read)))
          add(std::uint64_t{system} << 32 | access.table);
      }
    }
    return hash;
  }

  World& world_;
  const Schedule& schedule_;
  const WaitingCalls& calls_;
};

}  // namespace detail

Status Database::snapshot(Snapshot& into) const {
  detail::FrameRunner& runner = world().runner();
  TIDEPOOL_TRY(runner.check_at_rest("take a snapshot"));
  if (!world().saved_store().unsent_events().empty()) {
    return {Code::refused,
            "cannot take a snapshot inside a transaction that has sent events, since it would "
            "lack them; take it after the commit"};
  }
  const detail::Imager imager(world());
  TIDEPOOL_TRY(
      imager.save(world().ephemeral(), {runner.clock().position(), runner.schedule().has_started()}, into));
  imager.mark_calls(into);
  return {};
}

Result<Snapshot> Database::snapshot() const {
  Snapshot taken;
  TIDEPOOL_TRY(snapshot(taken));
  return taken;
}

Status Database::restore(const Snapshot& snapshot, const RestoreOptions& options) {
  detail::FrameRunner& runner = world().runner();
  TIDEPOOL_TRY(runner.check_at_rest("restore a snapshot"));
  const detail::Imager imager(world());
  TIDEPOOL_TRY(imager.check_fit(snapshot));
  const detail::CallMark* const mark = detail::Imager::mark_of(snapshot);
  if (!options.keep_calls) TIDEPOOL_TRY(runner.waiting_calls().check_rewind(mark));
  TIDEPOOL_TRY_VALUE(progress, imager.load(world().ephemeral(), snapshot, false));
  runner.waiting_calls().rewind(mark);
  runner.clock().move_to(progress.clock);
  runner.schedule().set_started(progress.has_started);
  const detail::Hold hold(world());
  world().refresh_views(true);
  world().ephemeral().announce_restore();
  return {};
}

Result<std::vector<std::uint8_t>> Database::encode(const Snapshot& snapshot) const {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().check_open("encode a snapshot"));
  const detail::Imager imager(world());
  TIDEPOOL_TRY(imager.check_fit(snapshot));
  TIDEPOOL_TRY(world().runner().waiting_calls().check_settled(detail::Imager::mark_of(snapshot)));
  TIDEPOOL_TRY_VALUE(spare, imager.make_spare());
  TIDEPOOL_TRY_VALUE(progress, imager.load(*spare, snapshot, true));
  return detail::encode_state(*spare, world().runner().schedule(), progress);
}

Result<Snapshot> Database::decode(std::span<const std::uint8_t> bytes, const DecodeOptions& options) const {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(world().check_open("decode a snapshot"));
  const detail::Imager imager(world());
  TIDEPOOL_TRY_VALUE(spare, imager.make_spare());
  std::vector<MigrationReport::Loss> losses;
  TIDEPOOL_TRY_VALUE(progress, detail::decode_state(*spare, world().runner().schedule(), bytes, losses));
  std::string list;
  for (const MigrationReport::Loss& loss : losses)
    list += detail::concat("\n  ", loss.subject, ": ", loss.reason);
  if (!list.empty() && !options.allow_data_loss && !world().options().migration.allow_data_loss) {
    return Status(
        Code::incompatible,
        detail::concat("the snapshot does not fit the schema, and decoding it would lose data:", list,
                       "\nIf it is from a newer build, decode it with that. Otherwise mend the "
                       "schema, or decode it with `allow_data_loss`"));
  }
  if (!list.empty()) world().log(LogLevel::warning, "a snapshot was decoded with these losses:" + list);
  Snapshot decoded;
  TIDEPOOL_TRY(imager.save(*spare, progress, decoded));
  return decoded;
}

}  // namespace tidepool
