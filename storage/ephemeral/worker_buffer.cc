// Marks out each run's products on a worker buffer, and merges them into the store.
#include "storage/ephemeral/worker_buffer.h"

#include <algorithm>

namespace tidepool::detail {
namespace {

// A worker's buffer follows the store's own up to this size, and past it only what the workers have used.
constexpr std::size_t kMirroredBytes = std::size_t{1} << 20;

template <class T>
bool append(Buffer<T>& to, const Buffer<T>& from, WorkerBuffer::Range range) {
  if (range.begin == range.end) return true;
  T* place = to.extend(range.end - range.begin);
  if (place != nullptr) std::copy(from.data() + range.begin, from.data() + range.end, place);
  return place != nullptr;
}

// Room is only a head start, so a refusal is left for the run that needs it to report.
template <class T, class BufferOf>
void clear_each(std::span<const std::unique_ptr<WorkerBuffer>> worker_buffers, const Buffer<T>& merged,
                bool keep_pace, BufferOf buffer_of) {
  std::size_t used = 0;
  for (const std::unique_ptr<WorkerBuffer>& worker_buffer : worker_buffers)
    used += buffer_of(*worker_buffer).size();
  const std::size_t room = std::min(merged.capacity(), std::max(2 * used, kMirroredBytes / sizeof(T)));
  for (const std::unique_ptr<WorkerBuffer>& worker_buffer : worker_buffers) {
    buffer_of(*worker_buffer).clear();
    if (keep_pace) static_cast<void>(buffer_of(*worker_buffer).reserve(room));
  }
}

// Counters are little-endian, and wrap.
std::uint64_t read_counter(const std::byte* record, const Sharing::Counter& counter) {
  std::uint64_t value = 0;
  std::memcpy(&value, record + counter.offset, counter.size);
  return value;
}

void write_counter(std::byte* record, const Sharing::Counter& counter, std::uint64_t value) {
  std::memcpy(record + counter.offset, &value, counter.size);
}

}  // namespace

Products Products::of(const Catalog& catalog, const SystemInfo& system, const Sharing& sharing) {
  Products products{.counters = sharing.counters};
  for (const Access& access : system.access) {
    products.records |= access.mode == AccessMode::record;
    const bool sends =
        access.mode == AccessMode::append && catalog.tables[access.table].kind == TableKind::event;
    if (sends && std::count(products.events.begin(), products.events.end(), access.table) == 0)
      products.events.push_back(access.table);
  }
  return products;
}

WorkerBuffer::WorkerBuffer(EphemeralStore& store)
    : store_(store),
      commands_(store.memory(), CommandBuffer::kWorkerEpoch),
      logs_(store.catalog().tables.size()),
      events_(logs_.size()),
      copies_(logs_.size()),
      singletons_(logs_.size()),
      outputs_{&commands_, events_.data(), singletons_.data()} {
  for (TableIndex table = 0; table < singletons_.size(); ++table) singletons_[table] = store.singleton(table);
}

void WorkerBuffer::prepare(const Products& products) {
  const Catalog& catalog = store_.catalog();
  for (const TableIndex table : products.events) {
    if (logs_[table] == nullptr)
      logs_[table] = std::make_unique<EventLog>(store_.memory(), text_, catalog, table);
    events_[table] = logs_[table].get();
  }
  for (const Sharing::Counter& counter : products.counters) {
    std::vector<std::byte>& copy = copies_[counter.table];
    // The spare bytes keep another worker buffer's counters off the same cache line.
    const std::size_t size = store_.singleton_size(counter.table);
    copy.resize(size + kBlockAlignment);
    std::copy_n(store_.singleton(counter.table), size, copy.data());
  }
}

void WorkerBuffer::open(const Products& products, Receipt& receipt) {
  receipt.effects.begin = commands_.stream_.size();
  receipt.promises.begin = commands_.promises_.size();
  for (std::size_t i = 0; i < products.events.size(); ++i)
    receipt.events[i].begin = events_[products.events[i]]->count();
  for (const Sharing::Counter& counter : products.counters) {
    singletons_[counter.table] = copies_[counter.table].data();
    write_counter(singletons_[counter.table], counter, 0);
  }
}

void WorkerBuffer::close(const Products& products, Receipt& receipt) {
  receipt.effects.end = commands_.stream_.size();
  receipt.promises.end = commands_.promises_.size();
  for (std::size_t i = 0; i < products.events.size(); ++i)
    receipt.events[i].end = events_[products.events[i]]->count();
  for (std::size_t i = 0; i < products.counters.size(); ++i) {
    const Sharing::Counter& counter = products.counters[i];
    receipt.counts[i] = read_counter(copies_[counter.table].data(), counter);
    singletons_[counter.table] = store_.singleton(counter.table);
  }
}

Status WorkerBuffer::merge(const Products& products, const Receipt& receipt) {
  CommandBuffer& commands = store_.commands();
  const std::size_t first_effect = commands.position();
  const auto shift = static_cast<std::uint32_t>(commands.promises_.size() - receipt.promises.begin);
  if (!append(commands.promises_, commands_.promises_, receipt.promises) ||
      !append(commands.stream_, commands_.stream_, receipt.effects)) {
    return commands.out_of_memory();
  }
  if (!commands.promises_.empty()) renumber_effects(first_effect, shift);

  for (std::size_t i = 0; i < products.events.size(); ++i) {
    EventLog& log = store_.events(products.events[i]);
    const Range sent = receipt.events[i];
    const std::size_t first = log.count_;
    if (!log.reserve(first + sent.end - sent.begin)) return log.out_of_memory();
    const EventLog& outbox = *events_[products.events[i]];
    if (log.layout().text_offsets.empty()) {
      append(log.records_, outbox.records_, {sent.begin * log.stride_, sent.end * log.stride_});
      log.count_ += sent.end - sent.begin;
    } else {
      for (std::size_t event = sent.begin; event < sent.end; ++event)
        TIDEPOOL_TRY(log.send(outbox.record_at(event)));
    }
    log.each_handle_from(first, [&](std::byte* cell) { renumber(cell, shift); });
  }
  for (std::size_t i = 0; i < products.counters.size(); ++i) {
    const Sharing::Counter& counter = products.counters[i];
    std::byte* record = store_.singleton(counter.table);
    write_counter(record, counter, read_counter(record, counter) + receipt.counts[i]);
  }
  return {};
}

void WorkerBuffer::renumber(std::byte* cell, std::uint32_t shift) const {
  const auto handle = load<RawHandle>(cell);
  if (is_provisional(handle) && handle.generation == CommandBuffer::kWorkerEpoch)
    store(cell, RawHandle{handle.id + shift, store_.commands().epoch_});
}

void WorkerBuffer::renumber_effects(std::size_t first, std::uint32_t shift) {
  CommandBuffer& commands = store_.commands();
  for (std::size_t position = first; position < commands.position(); position += commands.at(position).size) {
    Effect& effect = commands.at(position);
    renumber(reinterpret_cast<std::byte*>(&effect.target), shift);
    if (effect.kind == EffectKind::clone) renumber(effect.record() + offsetof(Cloning, original), shift);
    const bool is_upsert = effect.kind == EffectKind::upsert || effect.kind == EffectKind::merge;
    if (!is_upsert && effect.kind != EffectKind::insert) continue;
    const Table& table = store_.table(effect.subject);
    // The target may have been promised by another system, which the worker buffer knew nothing of.
    if (is_upsert) commands.widen_shape(effect.target, table);
    effect.point_at_own_text(table);
    table.handles().each(effect.record(), [&](std::byte* cell) { renumber(cell, shift); });
    if (effect.kind != EffectKind::merge) continue;
    for (const std::uint32_t offset : effect.merge(table).handle_offsets)
      renumber(effect.captures(table) + offset, shift);
  }
}

void WorkerBuffer::clear(std::span<const std::unique_ptr<WorkerBuffer>> worker_buffers,
                         const Products& products, bool keep_pace) {
  EphemeralStore& store = worker_buffers.front()->store_;
  if (products.records) {
    clear_each(
        worker_buffers, store.commands().stream_, keep_pace,
        [](WorkerBuffer & worker_buffer) -> auto& { return worker_buffer.commands_.stream_; });
    clear_each(
        worker_buffers, store.commands().promises_, keep_pace,
        [](WorkerBuffer & worker_buffer) -> auto& { return worker_buffer.commands_.promises_; });
  }
  for (const TableIndex table : products.events) {
    for (const std::unique_ptr<WorkerBuffer>& worker_buffer : worker_buffers) {
      EventLog& outbox = *worker_buffer->events_[table];
      outbox.release_text(0, std::exchange(outbox.count_, 0));
    }
    clear_each(
        worker_buffers, store.events(table).records_,
        keep_pace, [table](WorkerBuffer & worker_buffer) -> auto& {
          return worker_buffer.events_[table]->records_;
        });
    for (const std::unique_ptr<WorkerBuffer>& worker_buffer : worker_buffers) {
      worker_buffer->events_[table]->reset();
      worker_buffer->events_[table]->outgrown_.clear();
    }
  }
}

}  // namespace tidepool::detail
