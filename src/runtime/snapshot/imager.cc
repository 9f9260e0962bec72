// An image starts with a fingerprint of all that decides its layout.
#include "src/runtime/snapshot/imager.h"

#include <xxhash.h>

#include <new>

#include "src/runtime/scheduler/schedule.h"

namespace tidepool::detail {

std::byte* Imager::start_of(const Snapshot& snapshot) {
  std::byte* const bytes = snapshot.bytes_;
  return bytes + (Image::kLine - reinterpret_cast<std::uintptr_t>(bytes) % Image::kLine) % Image::kLine;
}

void Imager::walk(Image& image, EphemeralStore& store, Header& header) {
  image.values(header);
  store.transfer(image);
}

Status Imager::save(EphemeralStore& store, const FrameProgress& progress, Snapshot& into) const {
  Header header{systems_.size(), fingerprint(systems_.size()), progress.clock, progress.has_started,
                progress.lineage};
  Image measured(Image::Pass::measure, nullptr, store.memory());
  walk(measured, store, header);
  if (const std::size_t size = measured.size(); size > into.capacity_) {
    // A world that grows a little should not need new memory for each snapshot.
    const std::size_t capacity = size + size / 4;
    auto* const bytes = new (std::nothrow) std::byte[capacity + Image::kLine];
    if (bytes == nullptr)
      return {Code::out_of_memory, concat("out of memory for a snapshot of ", size, " bytes")};
    delete[] std::exchange(into.bytes_, bytes);
    into.capacity_ = capacity;
  }
  Image saved(Image::Pass::save, start_of(into), store.memory());
  walk(saved, store, header);
  into.size_ = saved.size();
  into.dormant_ = progress.dormant;
  return {};
}

Status Imager::check_fit(const Snapshot& from) const {
  if (from.empty()) return {Code::invalid_argument, "the snapshot is empty; fill it with snapshot() first"};
  const auto header = detail::load<Header>(start_of(from));
  if (header.systems <= systems_.size() && header.fingerprint == fingerprint(header.systems)) return {};
  return {Code::incompatible,
          "the snapshot is of another schema, or of other systems; encode() it there and decode() it here"};
}

Result<FrameProgress> Imager::load(EphemeralStore& store, const Snapshot& from,
                                   const std::function<void(Image&)>& prepare) {
  auto header = detail::load<Header>(start_of(from));
  Image prepared(Image::Pass::prepare, start_of(from), store.memory());
  prepare(prepared);
  walk(prepared, store, header);
  TIDEPOOL_TRY(prepared.status());
  Image loaded(Image::Pass::load, start_of(from), store.memory());
  loaded.is_spare = prepared.is_spare;
  walk(loaded, store, header);
  return FrameProgress{header.clock, header.has_started, header.lineage, from.dormant_};
}

Result<std::unique_ptr<EphemeralStore>> Imager::make_spare(Memory& memory,
                                                           std::span<const IndexFilterCode> filters) const {
  auto store = std::make_unique<EphemeralStore>(memory, catalog_, filters);
  TIDEPOOL_TRY(store->initialize());
  for (ReaderId system = 0; system < systems_.size(); ++system) add_reader(*store, systems_[system], system);
  return store;
}

std::uint64_t Imager::fingerprint(std::size_t systems) const {
  std::uint64_t hash = XXH3_64bits(catalog_.source.data(), catalog_.source.size());
  const auto add = [&hash](std::uint64_t value) { hash = XXH3_64bits_withSeed(&value, sizeof(value), hash); };
  for (const TableInfo& table : catalog_.tables) add(has_stamps(table) ? 1 : 0);
  for (std::uint64_t system = 0; system < systems; ++system) {
    for (const Access& access : systems_[system].access) {
      const bool is_event = catalog_.tables[access.table].kind == TableKind::event;
      if (!access.column &&
          (access.mode == AccessMode::watch || (is_event && access.mode == AccessMode::read)))
        add(system << 32 | access.table);
    }
  }
  return hash;
}

}  // namespace tidepool::detail
