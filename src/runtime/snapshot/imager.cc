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
  const Header layout = describe(SIZE_MAX);
  Header header{layout.cursors, layout.fingerprint, progress.clock, progress.has_started, progress.lineage};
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
  if (header.fingerprint == describe(header.cursors).fingerprint) return {};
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

Imager::Header Imager::describe(std::size_t most_cursors) const {
  Header header{.fingerprint = XXH3_64bits(catalog_.source.data(), catalog_.source.size())};
  const auto add = [&hash = header.fingerprint](const auto& bytes) {
    hash = XXH3_64bits_withSeed(std::data(bytes), std::size(bytes), hash);
  };
  for (const TableInfo& table : catalog_.tables) {
    add(table.name);
    add(std::array{has_stamps(table)});
  }
  for (const SystemInfo& system : systems_) {
    for (const Access& access : system.access) {
      if (access.column || header.cursors == most_cursors || !has_cursor(catalog_, access)) continue;
      add(system.name);
      add(catalog_.tables[access.table].name);
      ++header.cursors;
    }
  }
  return header;
}

}  // namespace tidepool::detail
