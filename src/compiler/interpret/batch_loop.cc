// Cuts chunks and listings into batches, and finishes a batch whose rows stop midway.
#include "src/compiler/interpret/batch_loop.h"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "src/compiler/interpret/kernels.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::interpret {
namespace {

using detail::kChunkWords;
using detail::kWordRows;

constexpr std::array<std::uint32_t, kMostLanes> kAllLanes = [] {
  std::array<std::uint32_t, kMostLanes> lanes{};
  std::iota(lanes.begin(), lanes.end(), 0);
  return lanes;
}();

// One run of a BatchLoop. Its calls return false once the loop has failed or been left.
class Cutter {
 public:
  Cutter(BatchLoop& loop, std::byte* frame, Machine& machine)
      : loop_(loop), batch_(loop.batches.front()), frame_(frame), machine_(machine) {
    if (std::byte* memory = loop.memory->data(); std::exchange(loop.placed_in, memory) != memory) {
      for (const auto& [vector, offset] : loop.places) vector->data = vector->own = memory + offset;
    }
    for (Batch& batch : loop.batches) {
      batch.machine = &machine;
      batch.frame = frame;
    }
    write_value<std::uint32_t>(frame + loop.exit, 0);
  }

  bool operator()(const ChunkSource* source) {
    for (const detail::Chunk* chunk : source->chunks(machine_)) {
      std::uint64_t words = source->take_words(machine_, *chunk);
      if (words == 0) continue;
      // A kernel may read a whole vector of words from any of them.
      std::array<std::uint64_t, kChunkWords + 8> joined;
      const std::uint64_t* bits = nullptr;
      source->each_bitmap(machine_, chunk->number,
                          [&](const std::uint64_t* bitmap, std::uint64_t /*summary*/) {
                            words &= batch_.kernels->intersect(bits != nullptr ? bits : bitmap, bitmap,
                                                               joined.data(), kChunkWords);
                            bits = joined.data();
                          });
      if (!run_words(chunk->first_id(), words, joined.data())) return false;
    }
    return true;
  }

  bool operator()(const ListedSource& source) {
    const auto listing = read_value<Listing>(frame_ + source.listing);
    if (source.of == Listing::Of::ids) return run_ids(listing);
    if (source.of == Listing::Of::slots) return run_slots(*listing.slots);
    for (std::uint32_t position = listing.next; position < listing.end;) {
      const std::uint32_t count = std::min(prepare() * kWordRows, listing.end - position);
      batch_.keys = listing.keys != nullptr ? listing.keys + position : nullptr;
      batch_.first = listing.key(position);
      batch_.is_run = false;
      if (listing.keys != nullptr && count % kWordRows != 0) {
        std::copy_n(batch_.keys, count, reinterpret_cast<std::uint32_t*>(batch_.own_keys->own));
        batch_.keys = reinterpret_cast<const std::uint32_t*>(batch_.own_keys->own);
      }
      if (!batch_.run_first(count)) return false;
      position += count;
    }
    return true;
  }

 private:
  // Gets ready for a batch, and returns how many words it may have.
  std::uint32_t prepare() {
    if (words_ == 0 || loop_.repeats_prologue) run_from(loop_.prologue, frame_, machine_);
    const std::uint32_t most = batch_.capacity / kWordRows;
    return words_ = loop_.starts_small ? std::clamp(2 * words_, 1U, most) : most;
  }

  bool run_words(std::uint32_t first_id, std::uint64_t words, std::uint64_t* bits) {
    batch_.keys = nullptr;
    batch_.is_run = true;
    while (words != 0) {
      const std::uint32_t first = detail::lowest_bit(words);
      const std::uint64_t taken = words >> first & low_bits(prepare());
      words &= ~(taken << first);
      batch_.first = first_id + first * kWordRows;
      batch_.words = static_cast<std::uint32_t>(std::bit_width(taken));
      batch_.live->data = reinterpret_cast<std::byte*>(bits + first);
      batch_.live->words = taken;
      if (!batch_.run(batch_.kernels->count(*batch_.live))) return false;
    }
    return true;
  }

  bool run_slots(detail::SlotScan& scan) {
    auto* const list = reinterpret_cast<std::uint32_t*>(batch_.own_keys->own);
    while (const detail::SlotBatch rows = scan.next_batch({list, std::size_t{prepare()} * kWordRows})) {
      batch_.is_run = rows.is_straight();
      batch_.keys = rows.is_straight() ? nullptr : list;
      batch_.first = rows[0];
      if (!batch_.run_first(rows.count)) return false;
    }
    return true;
  }

  bool run_ids(Listing listing) {
    const detail::Table& table = machine_.world->table(loop_.table.table);
    auto* keys = reinterpret_cast<std::uint32_t*>(batch_.own_keys->own);
    batch_.keys = keys;
    batch_.is_run = false;
    while (listing.has_id()) {
      std::uint32_t count = 0;
      for (std::uint32_t room = prepare() * kWordRows; room != 0 && listing.has_id(); --room) {
        const std::uint32_t id = keys[count] = listing.keys[listing.next++];
        const detail::Chunk& chunk = table.chunk(detail::chunk_of(id));
        count += detail::test_bit(loop_.table.including_disabled ? chunk.present : chunk.visible, id) ? 1 : 0;
      }
      if (count != 0 && !batch_.run_first(count)) return false;
    }
    return true;
  }

  BatchLoop& loop_;
  Batch& batch_;
  std::byte* frame_;
  Machine& machine_;
  /// The most that the last batch could have.
  std::uint32_t words_ = 0;
};

bool is_worth_batching(const BatchLoop& loop, const std::byte* frame, Machine& machine) {
  const bool has_enough_rows = match(
      loop.source,
      [&](const ChunkSource* source) {
        return std::all_of(
            source->members.begin(), source->members.end(), [&](const ChunkSource::Member& member) {
              return machine.world->table(member.table).size_including_disabled() >= loop.fewest_rows;
            });
      },
      [&](const ListedSource& source) {
        const auto listing = read_value<Listing>(frame + source.listing);
        return listing.end - listing.next >= loop.fewest_rows ||
               (listing.more_ids != nullptr && listing.more_ids->may_have_more());
      });
  return has_enough_rows && machine.world != nullptr && !machine.world->options().force_scalar &&
         !(loop.stores_undoably && machine.world->ephemeral().undo_log().is_open());
}

// Runs a step for the lanes below `end` alone.
void run_below(Step step, Batch& batch, std::uint32_t end) {
  std::array<std::uint64_t, kChunkWords> bits{};
  Vector guard{.data = reinterpret_cast<std::byte*>(bits.data())};
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) {
    if (lane < end) set_lane(guard, lane);
  }
  step.guard = &guard;
  step.primitive(step, batch);
  batch.selected = nullptr;
}

}  // namespace

void Batch::select(const Vector& mask) {
  selected = &mask;
  const auto is_full = [](std::uint64_t bits) { return bits == ~std::uint64_t{0}; };
  const std::uint64_t* bits = mask.mask();
  const std::uint64_t last = bits[words - 1];
  if ((last & (last + 1)) == 0 && std::all_of(bits, bits + words - 1, is_full)) {
    selection = {kAllLanes.data(),
                 (words - 1) * kWordRows + static_cast<std::uint32_t>(std::bit_width(last))};
    return;
  }
  auto* lanes = reinterpret_cast<std::uint32_t*>(own_selection->own);
  selection = {lanes, kernels->list(mask, lanes)};
}

bool Batch::run(std::size_t count) {
  if (drives) machine->run->rows += count;
  selected = nullptr;
  return machine->spend(count) && std::all_of(steps.begin(), steps.end(),
                                              [&](const Step& step) { return step.primitive(step, *this); });
}

bool Batch::run_first(std::uint32_t count) {
  assert(count != 0 && count <= capacity);
  words = (count + kWordRows - 1) / kWordRows;
  live->data = live->own;
  std::fill_n(live->mask(), words - 1, ~std::uint64_t{0});
  live->mask()[words - 1] = low_bits(count - (words - 1) * kWordRows);
  live->words = low_bits(words);
  return run(count);
}

const Instruction* run_batches(const Instruction* self, std::byte* frame, Machine& machine) {
  auto& loop = Running{*self, frame, machine}.details<BatchLoop>();
  if (!is_worth_batching(loop, frame, machine)) return go_to(self->target, frame, machine);
  std::visit(Cutter(loop, frame, machine), loop.source);
  return machine.failure.ok() ? self + 1 : nullptr;
}

bool run_row_part(const Step& step, Batch& batch) {
  if (step.guard->words == 0) return true;
  const auto& part = *static_cast<const RowPart*>(step.details);
  const std::span<const std::uint32_t> lanes = batch.lanes_of(*step.guard);
  write_value(batch.frame + part.cursor, LaneCursor{0, lanes.data(), lanes.data() + lanes.size()});
  if (run_from(part.entry, batch.frame, *batch.machine) &&
      read_value<std::uint32_t>(batch.frame + part.exit) == 0)
    return true;
  if (part.blame != nullptr) run_from(part.blame, batch.frame, *batch.machine);
  if (!part.progress) return false;
  const std::uint32_t lane = read_value<LaneCursor>(batch.frame + part.cursor).lane;
  const auto progress = read_value<std::uint32_t>(batch.frame + *part.progress);
  const std::span<const Step> after(&step + 1, batch.steps.data() + batch.steps.size());
  for (std::size_t i = 0; i < after.size(); ++i) run_below(after[i], batch, i < progress ? lane + 1 : lane);
  return false;
}

}  // namespace tidepool::interpret
