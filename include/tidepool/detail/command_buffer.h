// The structural changes that systems record, as one stream of bytes that the next boundary plays in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>

#include "tidepool/detail/table.h"

namespace tidepool::detail {

/// The `else set` of an upsert. It must outlive the boundary.
struct Merge {
  /// Called in place of the upsert when the row exists, enabled or not. It may write cells, through
  /// Table::store where they are guarded, and must record nothing.
  Status (*apply)(void* context, Table& table, RowRef row, const std::byte* captures) = nullptr;
  void* context = nullptr;
  std::uint32_t capture_size = 0;
  /// Where the captures hold handles, which the boundary rewrites if they are provisional.
  std::span<const std::uint32_t> handle_offsets;
  std::span<const std::uint32_t> text_offsets;
};

/// What a clone is made from.
struct Cloning {
  RawHandle original;
  /// None means all of the domain's. They must outlive the boundary.
  std::span<const TableIndex> tables = {};
};

/// The head of one recorded effect. An insert's or upsert's record follows it; a merge then has a pointer to
/// its Merge and the captures. The text of both comes last. A clone has a Cloning. Each part starts on a
/// multiple of 8.
struct alignas(8) Effect {
  /// For an insert or a clone, its provisional handle. One that has none gets its entity here once it is
  /// played.
  RawHandle target;
  /// The bytes to the next effect.
  std::uint32_t size;
  /// A TableIndex, or a DomainIndex if is_of_entity().
  std::uint16_t subject;
  EffectKind kind;

  /// No effect of its own: the insert that follows joins the scene whose number is in `target.generation`.
  static constexpr auto kInScene = static_cast<EffectKind>(0xFF);

  /// The target of an upsert that finds its row, when it is played, by the unique index at this position.
  static constexpr RawHandle by_key(std::uint32_t index) { return {kProvisionalBit - 1 - index, 0}; }
  /// Past every index for any other target, since no entity has the generation 0.
  std::uint32_t key_index() const {
    return target.generation == 0 ? kProvisionalBit - 1 - target.id : kNoSlot;
  }

  static constexpr std::size_t padded(std::size_t bytes) { return (bytes + 7) & ~std::size_t{7}; }
  bool is_of_entity() const {
    return kind == EffectKind::delete_entity || kind == EffectKind::enable_entity ||
           kind == EffectKind::disable_entity || kind == EffectKind::clone;
  }
  std::byte* record() { return reinterpret_cast<std::byte*>(this + 1); }
  /// These two are for a merge.
  const Merge& merge(const Table& table) { return *load<const Merge*>(captures(table) - kMergeBytes); }
  std::byte* captures(const Table& table) {
    return record() + padded(table.layout().record.size) + kMergeBytes;
  }
  /// Must come before the text of an insert, an upsert or a merge is read, since the stream may have moved.
  void point_at_own_text(const Table& table);

  static constexpr std::size_t kMergeBytes = 8;
};

/// Each call returns null or false when out of memory, with nothing recorded. The caller fills every column
/// of a record, and the captures, before it records anything else. A target may be provisional.
class CommandBuffer {
 public:
  struct Insertion {
    std::byte* record = nullptr;
    RawHandle handle;
  };
  struct Merging {
    std::byte* record = nullptr;
    std::byte* captures = nullptr;
  };
  /// What is known of one provisional handle. Until its insert is played, `entity` is `none` or holds
  /// just the id that the insert asks for.
  struct Promise {
    Shape shape = 0;
    RawHandle entity;
  };

  /// That of a worker's buffer, whose provisional handles are renumbered as its effects join the store's.
  static constexpr std::uint32_t kWorkerEpoch = 0;

  explicit CommandBuffer(Memory& memory, std::uint32_t epoch = kWorkerEpoch + 1)
      : memory_(memory), stream_(memory), promises_(memory), earlier_promises_(memory), epoch_(epoch) {}

  /// These two choose the scene of the insert that is recorded next. The second takes that of a living
  /// entity, unless it is the default one.
  [[nodiscard]] bool choose_scene(Scene scene) {
    return add(Effect::kInScene, 0, {0, scene.number}, 0) != nullptr;
  }
  [[nodiscard]] bool inherit_scene(const Table& table, std::uint32_t id) {
    const SceneMap& scenes = table.domain().scenes();
    if (!scenes.is_in_use()) [[likely]]
      return true;
    const Scene scene = scenes.scene_of(id);
    return scene == Scene() || choose_scene(scene);
  }

  [[nodiscard]] Insertion insert(const Table& table) {
    if (!promises_.reserve(promises_.size() + 1)) [[unlikely]]
      return {};
    const RawHandle handle = next_handle();
    std::byte* record = add(EffectKind::insert, table.index(), handle, table.layout().record.size);
    if (record == nullptr) [[unlikely]]
      return {};
    promises_.push_reserved({table.shape(), {}});
    return {record, handle};
  }

  /// An insert whose handle nobody needs, so that nothing can be attached to it at this boundary. `size` is
  /// the record's. Generated code passes constants, which leaves a few stores.
  [[nodiscard]] std::byte* insert_alone(TableIndex table, std::size_t size) {
    return add(EffectKind::insert, table, {}, size);
  }

  /// An insert that attaches to the entity with this id, which is positive, or else claims the id.
  [[nodiscard]] Insertion insert_at(const Table& table, std::int32_t id) {
    const Insertion insertion = insert(table);
    if (insertion.record != nullptr) promises_.back().entity.id = static_cast<std::uint32_t>(id);
    return insertion;
  }

  [[nodiscard]] std::byte* upsert(const Table& table, RawHandle target) {
    widen_shape(target, table);
    return add(EffectKind::upsert, table.index(), target, table.layout().record.size);
  }

  [[nodiscard]] Merging upsert(const Table& table, RawHandle target, const Merge& merge) {
    widen_shape(target, table);
    const std::size_t record_size = Effect::padded(table.layout().record.size);
    std::byte* record =
        add(EffectKind::merge, table.index(), target, record_size + Effect::kMergeBytes + merge.capture_size);
    if (record == nullptr) [[unlikely]]
      return {};
    store(record + record_size, &merge);
    return {record, record + record_size + Effect::kMergeBytes};
  }

  /// Must follow once the newest record and captures are filled, if they have text. It copies that, and so
  /// moves them, or else drops the effect.
  Status keep_text(const Table& table, std::byte* record);

  /// In a one-table domain this deletes the entity too.
  [[nodiscard]] bool delete_row(const Table& table, RawHandle target) {
    return add(EffectKind::delete_row, table.index(), target, 0) != nullptr;
  }
  [[nodiscard]] bool delete_entity(DomainIndex domain, RawHandle target) {
    return add(EffectKind::delete_entity, domain, target, 0) != nullptr;
  }
  [[nodiscard]] bool set_enabled(const Table& table, RawHandle target, bool enabled) {
    return add(enabled ? EffectKind::enable : EffectKind::disable, table.index(), target, 0) != nullptr;
  }
  [[nodiscard]] bool set_entity_enabled(DomainIndex domain, RawHandle target, bool enabled) {
    return add(enabled ? EffectKind::enable_entity : EffectKind::disable_entity, domain, target, 0) !=
           nullptr;
  }
  /// Gives the copy's provisional handle, or `none` when out of memory.
  [[nodiscard]] RawHandle clone(DomainIndex domain, const Cloning& cloning) {
    if (!promises_.reserve(promises_.size() + 1)) [[unlikely]]
      return {};
    const RawHandle handle = next_handle();
    std::byte* payload = add(EffectKind::clone, domain, handle, sizeof(cloning));
    if (payload == nullptr) [[unlikely]]
      return {};
    store(payload, cloning);
    promises_.push_reserved({});
    return handle;
  }

  /// The failure to report after a refusal.
  Status out_of_memory() const { return memory_.exhausted("recorded effects"); }

  /// The entity that a provisional handle of this epoch or the last became, or `none`. Any other handle is
  /// returned as it is.
  RawHandle resolve(RawHandle handle) const {
    if (!is_provisional(handle)) return handle;
    const Promise* promise = promise_of(handle);
    return promise != nullptr ? promise->entity : RawHandle{};
  }

  // The rest is for playback and the scheduler.

  /// The end of the stream. Effects lie between two such positions.
  std::size_t position() const { return stream_.size(); }
  Effect& at(std::size_t position) const {
    return *std::launder(reinterpret_cast<Effect*>(&stream_[position]));
  }
  void discard_from(std::size_t position) { stream_.truncate(position); }

  Promise* promise_of(RawHandle provisional) const {
    const Buffer<Promise>& promises = provisional.generation == epoch_ ? promises_ : earlier_promises_;
    const std::uint32_t position = provisional.id & ~kProvisionalBit;
    return epoch_ - provisional.generation <= 1 && position < promises.size() ? &promises[position] : nullptr;
  }

  /// Forgets the provisional handles of the epoch before this one. The stream must be empty.
  void start_epoch() {
    promises_.swap(earlier_promises_);
    promises_.clear();
    ++epoch_;
  }

  /// The same, but `expired` holds what would be forgotten, until one of the next two calls.
  void start_tentative_epoch(Buffer<Promise>& expired) {
    earlier_promises_.swap(expired);
    start_epoch();
  }
  void take_back_epoch(Buffer<Promise>& expired) {
    stream_.clear();
    promises_.swap(earlier_promises_);
    earlier_promises_.swap(expired);
    --epoch_;
  }
  /// The larger array stays in use, so that the next frame finds the room that earlier ones made.
  void keep_epoch(Buffer<Promise>& expired) {
    if (expired.capacity() <= promises_.capacity()) return;
    expired.clear();
    for (const Promise& promise : promises_) expired.push_reserved(promise);
    promises_.swap(expired);
  }

  [[nodiscard]] bool reserve(std::size_t effects, std::size_t record_size) {
    return promises_.reserve(effects) && earlier_promises_.reserve(effects) &&
           stream_.reserve(effects * (sizeof(Effect) + Effect::padded(record_size)));
  }
  std::size_t bytes() const { return stream_.bytes() + promises_.bytes() + earlier_promises_.bytes(); }
  void trim() {
    stream_.trim();
    promises_.trim();
    earlier_promises_.trim();
  }

 private:
  friend class WorkerBuffer;

  RawHandle next_handle() const {
    return {kProvisionalBit | static_cast<std::uint32_t>(promises_.size()), epoch_};
  }

  std::byte* add(EffectKind kind, std::uint32_t subject, RawHandle target, std::size_t payload) {
    const std::size_t size = sizeof(Effect) + Effect::padded(payload);
    std::byte* place = stream_.extend(size);
    if (place == nullptr) [[unlikely]]
      return nullptr;
    new (place) Effect{target, static_cast<std::uint32_t>(size), static_cast<std::uint16_t>(subject), kind};
    return place + sizeof(Effect);
  }

  void widen_shape(RawHandle target, const Table& table) {
    if (!is_provisional(target)) return;
    if (Promise* promise = promise_of(target)) promise->shape |= table.shape();
  }

  Memory& memory_;
  Buffer<std::byte> stream_;
  Buffer<Promise> promises_;
  Buffer<Promise> earlier_promises_;
  std::uint32_t epoch_;
};

}  // namespace tidepool::detail
