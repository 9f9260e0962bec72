// Plays each kind of recorded effect against the store.
#include "storage/ephemeral/playback.h"

#include "storage/ephemeral/guards.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

void resolve_cell(const CommandBuffer& commands, std::byte* cell) {
  const auto handle = load<RawHandle>(cell);
  if (is_provisional(handle)) store(cell, commands.resolve(handle));
}

class Player {
 public:
  enum class Outcome : std::uint8_t { played, dropped, failed };

  explicit Player(EphemeralStore& store)
      : store_(store),
        commands_(store.commands()),
        undo_log_(store.undo_log().is_open() ? &store.undo_log() : nullptr) {}

  Outcome play(Effect& effect) {
    if (effect.kind == EffectKind::insert) {
      Table& table = store_.table(effect.subject);
      effect.point_at_own_text(table);
      return scene_ ? insert_in_scene(table, effect) : insert(table, effect);
    }
    const RawHandle target = commands_.resolve(effect.target);
    if (effect.is_of_entity()) return change_entity(store_.domain(effect.subject), target, effect);
    Table& table = store_.table(effect.subject);
    if (effect.kind == EffectKind::upsert || effect.kind == EffectKind::merge) {
      effect.point_at_own_text(table);
      return effect.key_index() < table.info().indexes.size() ? upsert_by_key(table, effect)
                                                              : upsert(table, target, effect);
    }

    if (!table.view<Layout::aligned>().find_including_disabled(target)) return Outcome::dropped;
    if (effect.kind != EffectKind::delete_row) {
      if (undo_log_ == nullptr || undo_log_->keep_enabled(table, target.id))
        table.set_enabled(target.id, effect.kind == EffectKind::enable);
    } else if (succeeds(EphemeralStore::check_deletable(table))) {
      store_.delete_row(table, target);
    }
    return outcome();
  }

  // Plays the effects from `position` on for as long as they are plain inserts or deletes of one subject,
  // which cannot fail. Returns where it stopped.
  std::size_t play_run(std::size_t position, std::size_t end, PlaybackCounts& counts) {
    const Effect& first = commands_.at(position);
    if (first.kind == EffectKind::insert)
      return scene_ ? position : insert_run(store_.table(first.subject), position, end, counts);
    if (first.kind == EffectKind::delete_entity)
      return delete_run(store_.domain(first.subject), position, end, counts);
    if (first.kind != EffectKind::delete_row) return position;
    Domain& domain = store_.table(first.subject).domain();
    // Each entity of a one-table domain has its row, and ends with it.
    return domain.tables().size() == 1 ? delete_run(domain, position, end, counts) : position;
  }

  void choose_scene(Scene scene) { scene_ = scene; }
  Status take_failure() { return std::move(failure_); }

 private:
  /// What becomes of a recorded row. `destroyed` takes its entity too.
  enum class Fate : std::uint8_t { written, dropped, destroyed };

  bool succeeds(Status status) {
    if (status.ok()) [[likely]]
      return true;
    failure_ = std::move(status);
    return false;
  }
  Outcome outcome() const { return failure_.ok() ? Outcome::played : Outcome::failed; }
  Outcome outcome(Status status) { return succeeds(std::move(status)) ? Outcome::played : Outcome::failed; }

  static bool is_like(const Effect& effect, const Effect& first) {
    return effect.kind == first.kind && effect.subject == first.subject;
  }

  std::size_t delete_run(Domain& domain, std::size_t position, std::size_t end, PlaybackCounts& counts) {
    if (!store_.ends_plainly(domain)) return position;
    BulkDeleter deleter(domain);
    for (const Effect& first = commands_.at(position);
         position < end && is_like(commands_.at(position), first); position += first.size) {
      ++(deleter.take(commands_.resolve(commands_.at(position).target)) ? counts.played : counts.dropped);
    }
    return position;
  }

  // Whether the entity starts with this row alone, and any id will do.
  bool is_lone_insert(const Table& table, const Effect& effect) const {
    if (!effect.target) return true;
    const CommandBuffer::Promise& promise = *commands_.promise_of(effect.target);
    return promise.shape == table.shape() && !promise.entity;
  }

  std::size_t insert_run(Table& table, std::size_t position, std::size_t end, PlaybackCounts& counts) {
    if (!table.is_plain()) return position;
    const Effect& first = commands_.at(position);
    for (std::size_t ahead = position, waiting = 0;;) {
      for (; waiting < kWordRows && ahead < end && is_like(commands_.at(ahead), first) &&
             is_lone_insert(table, commands_.at(ahead));
           ahead += first.size)
        ++waiting;
      const IdWord ids = waiting != 0 ? table.domain().create_many(table.shape(), waiting) : IdWord();
      if (ids.count == 0) return position;
      if (!table.make_room(ids)) {
        table.domain().undo_create(ids);
        return position;
      }
      const std::byte* records = commands_.at(position).record();
      table.add_many(ids);
      for (const std::uint32_t id : SetBits(ids.bits, ids.first)) {
        Effect& effect = commands_.at(std::exchange(position, position + first.size));
        prepare_record(table, effect.record());
        if (effect.target) commands_.promise_of(effect.target)->entity = table.handle_of(id);
      }
      table.write_many(ids, records, first.size);
      waiting -= ids.count;
      counts.played += ids.count;
    }
  }

  Outcome insert(Table& table, Effect& effect) {
    if (!succeeds(EphemeralStore::check_insertable(table))) return Outcome::failed;
    if (prepare_record(table, effect.record()) != Fate::written) return Outcome::dropped;
    CommandBuffer::Promise alone{table.shape()};
    CommandBuffer::Promise& promise = effect.target ? *commands_.promise_of(effect.target) : alone;
    if (promise.entity) [[unlikely]] {
      if (undo_log_ != nullptr && !keep_unclaimed(table, promise.entity.id)) return Outcome::failed;
      const Result<RawHandle> claimed = store_.insert(table, effect.record(), promise.entity.id);
      promise.entity = claimed ? *claimed : RawHandle{};
      return outcome(claimed.status());
    }
    if (undo_log_ != nullptr && !undo_log_->keep_blocks(table.domain(), promise.shape))
      return Outcome::failed;
    const RawHandle entity = table.domain().create(promise.shape);
    if (!entity) return outcome(store_.cannot_create(table.domain()));
    const bool is_kept = undo_log_ == nullptr || (undo_log_->keep_no_entity(table.domain(), entity.id) &&
                                                  undo_log_->keep_no_row(table, entity.id));
    if (is_kept && succeeds(store_.add_row(table, entity.id, effect.record()))) {
      (effect.target ? promise.entity : effect.target) = entity;
    } else {
      store_.undo_spawn(table.domain(), entity.id);
    }
    return outcome();
  }

  bool keep_unclaimed(const Table& table, std::uint32_t id) {
    return (table.domain().find(id) || undo_log_->keep_no_entity(table.domain(), id)) &&
           (table.contains(id) || undo_log_->keep_no_row(table, id));
  }

  Outcome insert_in_scene(Table& table, Effect& effect) {
    const Scene outer = table.domain().enter(*std::exchange(scene_, std::nullopt));
    const Outcome inserted = insert(table, effect);
    table.domain().enter(outer);
    return inserted;
  }

  Outcome upsert(Table& table, RawHandle target, Effect& effect) {
    if (!succeeds(EphemeralStore::check_insertable(table))) return Outcome::failed;
    if (!table.domain().is_alive(target)) return Outcome::dropped;
    const bool exists = table.contains(target.id);
    if (exists && effect.kind == EffectKind::merge) return merge(table, target, effect);
    const Fate fate = prepare_record(table, effect.record());
    if (fate == Fate::destroyed && EphemeralStore::check_destroyable(table.domain(), target.id))
      store_.delete_entity(table.domain(), target);
    if (fate != Fate::written) return Outcome::dropped;
    if (undo_log_ != nullptr &&
        !(exists ? undo_log_->keep_cells(table, target.id) : undo_log_->keep_no_row(table, target.id)))
      return Outcome::failed;
    return outcome(exists ? table.replace(target.id, effect.record())
                          : store_.add_row(table, target.id, effect.record()));
  }

  // Afterwards the effect's target is the row's entity, for the trace.
  Outcome upsert_by_key(Table& table, Effect& effect) {
    const std::uint32_t index = effect.key_index();
    effect.target = {};
    const Fate fate = prepare_record(table, effect.record());
    const std::uint32_t holder =
        fate != Fate::dropped ? table.guards()->find_holder(index, effect.record()) : kNoSlot;
    if (fate == Fate::written && holder == kNoSlot)
      return scene_ ? insert_in_scene(table, effect) : insert(table, effect);
    scene_.reset();
    if (holder == kNoSlot) return Outcome::dropped;
    effect.target = table.handle_of(holder);
    return upsert(table, effect.target, effect);
  }

  Outcome merge(Table& table, RawHandle target, Effect& effect) {
    const Merge& how = effect.merge(table);
    std::byte* captures = effect.captures(table);
    for (const std::uint32_t offset : how.handle_offsets) resolve_cell(commands_, captures + offset);
    table.chunk(chunk_of(target.id)).stir(target.id);
    return outcome(how.apply(how.context, table, table.at(target.id), captures));
  }

  Outcome change_entity(Domain& domain, RawHandle target, Effect& effect) {
    if (effect.kind == EffectKind::clone) return clone(domain, effect);
    if (!domain.is_alive(target)) return Outcome::dropped;
    if (effect.kind != EffectKind::delete_entity)
      return outcome(store_.set_enabled(domain, target, effect.kind == EffectKind::enable_entity));
    if (succeeds(EphemeralStore::check_destroyable(domain, target.id))) store_.delete_entity(domain, target);
    return outcome();
  }

  Outcome clone(Domain& domain, Effect& effect) {
    auto cloning = load<Cloning>(effect.record());
    cloning.original = commands_.resolve(cloning.original);
    if (EphemeralStore::shape_of_clone(domain, cloning) == 0) return Outcome::dropped;
    CommandBuffer::Promise& promise = *commands_.promise_of(effect.target);
    const Result<RawHandle> copy = store_.clone(domain, cloning, promise.shape);
    if (copy) promise.entity = *copy;
    return outcome(copy.status());
  }

  Fate prepare_record(const Table& table, std::byte* record) const {
    table.handles().each(record, [this](std::byte* cell) { resolve_cell(commands_, cell); });
    return table.guards() == nullptr ? Fate::written : apply_earlier_losses(table, record);
  }

  // What a record refers to may have died since it was recorded. The row then fares as if that had
  // happened just after it was written.
  Fate apply_earlier_losses(const Table& table, std::byte* record) const {
    Fate fate = Fate::written;
    for (const Reference& reference : table.guards()->references()) {
      std::byte* cell = record + table.layout().columns[reference.column].record_offset;
      if (!(reference.stride != 0 ? clear_lost_in_list(table, reference, cell)
                                  : clear_lost(table, reference, cell)))
        continue;
      if (reference.action == OnDelete::destroy) return Fate::destroyed;
      if (reference.cascades()) fate = Fate::dropped;
    }
    return fate;
  }

  // These two return whether the value had a handle to what is gone.
  bool clear_lost(const Table& table, const Reference& reference, std::byte* value) const {
    bool has_lost = false;
    for (const HandlePlace& place : reference.places) {
      const RawHandle target = handle_at(value, place);
      const bool lives = reference.is_parent ? static_cast<bool>(table.find_including_disabled(target))
                                             : store_.domain(reference.domain).is_alive(target);
      if (!target || lives) continue;
      has_lost = true;
      store(value + place.offset, RawHandle{});
    }
    return has_lost;
  }

  bool clear_lost_in_list(const Table& table, const Reference& reference, std::byte* cell) const {
    const bool takes_out = table.info().columns[reference.column].type.element->kind == TypeKind::handle;
    auto list = load<TextCell>(cell);
    auto* const elements = reinterpret_cast<std::byte*>(const_cast<char*>(list.data));
    bool has_lost = false;
    for (std::size_t start = 0, end = std::exchange(list.size, 0); start < end; start += reference.stride) {
      const bool is_lost = clear_lost(table, reference, elements + start);
      has_lost |= is_lost;
      if (is_lost && takes_out) continue;
      std::memmove(elements + list.size, elements + start, reference.stride);
      list.size += reference.stride;
    }
    store(cell, list);
    return has_lost;
  }

  EphemeralStore& store_;
  CommandBuffer& commands_;
  /// Null outside a statement. If it runs out of memory, it has the failure and `failure_` may not.
  UndoLog* undo_log_;
  Status failure_;
  /// That of the next insert.
  std::optional<Scene> scene_;
};

TracedEffect describe(EphemeralStore& store, std::string_view system, const Effect& effect, bool dropped) {
  const Catalog& catalog = store.catalog();
  const RawHandle entity = store.commands().resolve(effect.target);
  const std::string& subject =
      effect.is_of_entity() ? catalog.domains[effect.subject].name : catalog.tables[effect.subject].name;
  return {system, effect.kind, subject, entity.id, entity.generation, dropped};
}

void destroy_half_made(EphemeralStore& store, const EffectRange& range, std::size_t failed_at) {
  CommandBuffer& commands = store.commands();
  RawHandle first_made;
  for (std::size_t position = range.begin; position < range.end; position += commands.at(position).size) {
    const Effect& effect = commands.at(position);
    const bool makes = effect.kind == EffectKind::insert || effect.kind == EffectKind::clone;
    if (makes && !first_made && is_provisional(effect.target)) first_made = effect.target;
    const bool unplayed_upsert =
        position >= failed_at && (effect.kind == EffectKind::upsert || effect.kind == EffectKind::merge);
    const bool made_here =
        first_made && effect.target.generation == first_made.generation && effect.target.id >= first_made.id;
    CommandBuffer::Promise* promise =
        unplayed_upsert && made_here ? commands.promise_of(effect.target) : nullptr;
    if (promise == nullptr) continue;
    // Only a dense table refuses, and its one row is the whole entity.
    if (store.destroy(store.table(effect.subject).domain(), promise->entity)) promise->entity = {};
  }
}

}  // namespace

Status play_effects(EphemeralStore& store, const EffectRange& range, const EffectTrace& trace,
                    PlaybackCounts& counts) {
  Player player(store);
  for (std::size_t position = range.begin; position < range.end;) {
    const std::size_t reached = trace ? position : player.play_run(position, range.end, counts);
    if (std::exchange(position, reached) != reached) continue;
    Effect& effect = store.commands().at(position);
    if (effect.kind == Effect::kInScene) [[unlikely]] {
      player.choose_scene({effect.target.generation});
      position += effect.size;
      continue;
    }
    const Player::Outcome outcome = player.play(effect);
    if (outcome == Player::Outcome::failed) [[unlikely]] {
      destroy_half_made(store, range, position);
      return player.take_failure();
    }
    ++(outcome == Player::Outcome::played ? counts.played : counts.dropped);
    if (trace) [[unlikely]]
      trace(describe(store, range.system, effect, outcome == Player::Outcome::dropped));
    position += effect.size;
  }
  return {};
}

Status play_statement(EphemeralStore& store, const EffectRange& range, std::vector<TracedEffect>* trace) {
  Player player(store);
  std::size_t number = 0;
  for (std::size_t position = range.begin; position < range.end;
       position += store.commands().at(position).size) {
    Effect& effect = store.commands().at(position);
    if (effect.kind == Effect::kInScene) {
      player.choose_scene({effect.target.generation});
      continue;
    }
    ++number;
    const TracedEffect aim = describe(store, range.system, effect, false);
    const Player::Outcome outcome = player.play(effect);
    TIDEPOOL_TRY(store.undo_log().status());
    if (outcome == Player::Outcome::failed) {
      const Status cause = player.take_failure();
      const std::string row = aim.generation != 0 ? concat("row ", aim.id) : "a new row";
      return {cause.code(),
              concat(cause.message(), " (at effect ", number, ", for ", row, " of ", aim.table, ")")};
    }
    if (trace != nullptr)
      trace->push_back(describe(store, range.system, effect, outcome == Player::Outcome::dropped));
  }
  return {};
}

void finish_boundary(EphemeralStore& store) {
  store.commands().discard_from(0);
  for (EventLog* log : store.event_logs()) {
    log->each_new_handle([&](std::byte* cell) { resolve_cell(store.commands(), cell); });
    log->finish_boundary();
  }
  store.journal().deliver();
}

}  // namespace tidepool::detail
