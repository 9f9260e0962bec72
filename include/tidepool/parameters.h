// The parameters of a hand-written system, which together are its access manifest. Each is valid only during
// the run that it was passed to. A call that runs out of memory faults the system.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "tidepool/detail/changes.h"
#include "tidepool/persistent_table.h"
#include "tidepool/recipe.h"
#include "tidepool/tables.h"

namespace tidepool {
namespace detail {

/// What a hand-written system's parameters are made from.
struct RunContext {
  Run& run;
  std::size_t scratch_bytes = 0;
  std::size_t scratch_used = 0;
};

/// What its parameters declare.
struct Manifest {
  const Catalog& catalog;
  std::vector<Access> access;
  bool uses_scratch = false;

  void add(const Access& line);
  void add_records(DomainIndex domain);
};

template <class Grant, class... Columns>
void declare_columns(Manifest& manifest, ColumnList<Columns...>) {
  constexpr TableIndex kTable = Grant::Traits::kIndex;
  [[maybe_unused]] constexpr AccessMode kMode = Grant::kWrites ? AccessMode::write : AccessMode::read;
  if (sizeof...(Columns) == 0) manifest.add({kTable, std::nullopt, AccessMode::read});
  ((Grant::template kCovers<Columns::kMember> ? manifest.add({kTable, Columns::kIndex, kMode}) : void()),
   ...);
}

/// The body of Read and Write, for each kind of table.
template <class Grant, TableKind kKind = Grant::Traits::kKind>
class TableParameter;

template <class Grant>
class TableParameter<Grant, TableKind::ephemeral> : public Rows<Grant, RunPermit> {
 public:
  explicit TableParameter(RunContext& context) : Rows<Grant, RunPermit>(RunPermit(context.run.world)) {}
  static void declare(Manifest& manifest) {
    declare_columns<Grant>(manifest, typename Grant::Traits::Columns{});
  }
};

template <class Grant>
class TableParameter<Grant, TableKind::persistent> : public SavedRows<Grant, RunPermit> {
  static_assert(!Grant::kWrites, "a system cannot write a persistent table: do that between frames");
  static_assert(Grant::Traits::kResidency == Residency::memory,
                "a system cannot read a `residency: disk` table");

 public:
  explicit TableParameter(RunContext& context) : SavedRows<Grant, RunPermit>(RunPermit(context.run.world)) {}
  static void declare(Manifest& manifest) {
    declare_columns<Grant>(manifest, typename Grant::Traits::Columns{});
  }
};

template <class Grant>
class TableParameter<Grant, TableKind::singleton> {
 public:
  explicit TableParameter(RunContext& context) : permit_(context.run.world) {}
  static void declare(Manifest& manifest) {
    declare_columns<Grant>(manifest, typename Grant::Traits::Columns{});
  }

  RefOf<Grant> operator*() const {
    return make_ref<Grant>(&permit_.world(), {permit_.world().singleton(Grant::Traits::kIndex)});
  }
  Arrow<RefOf<Grant>> operator->() const { return {**this}; }

 private:
  RunPermit permit_;
};

template <class Grant>
class TableParameter<Grant, TableKind::event> {
  static_assert(!Grant::kWrites, "events cannot be changed: use Emit to send them");
  static_assert(Grant::kWhole, "events are read whole: give no columns");

 public:
  explicit TableParameter(RunContext& context)
      : permit_(context.run.world),
        events_(context.run.world.events(Grant::Traits::kIndex).read(context.run.reader)) {}
  static void declare(Manifest& manifest) {
    manifest.add({Grant::Traits::kIndex, std::nullopt, AccessMode::read});
  }

  std::size_t size() const { return events_.count; }
  bool empty() const { return size() == 0; }
  template <class Function>
  void each(Function&& function) const {
    each_event<typename Grant::Row>(permit_.world(), events_, function);
  }

 private:
  RunPermit permit_;
  EventRange events_;
};

}  // namespace detail

/// Reads a table, or only the given columns, as in `Read<Body, &Body::x, &Body::y>`. An ephemeral table has
/// the calls of Rows, a persistent one those of SavedRows, and a singleton has `->`. An event table has
/// `size` and `each`, over the events that this run is given: `until_read` ones count as read whether or not
/// the system looks.
template <class Row, auto... kColumns>
class Read : public detail::TableParameter<detail::Grant<Row, false, kColumns...>> {
 public:
  using detail::TableParameter<detail::Grant<Row, false, kColumns...>>::TableParameter;
};

/// Reads and writes an ephemeral table or a singleton, or only the given columns.
template <class Row, auto... kColumns>
class Write : public detail::TableParameter<detail::Grant<Row, true, kColumns...>> {
 public:
  using detail::TableParameter<detail::Grant<Row, true, kColumns...>>::TableParameter;
};

/// A removed row of a table with `track: changes`: its last values, its id, and its handle as `entity`. A
/// system takes them as it does events, with `Read<Removed<Row>>`.
template <detail::TrackedRow Row>
using Removed = typename detail::TraitsOf<Row>::Removed;

/// The rows of a table with `track: changes` that were stored to or added since this system last ran, not
/// counting its own stores. An added row counts as changed too. The functions are those of `each`, read-only.
template <detail::TrackedRow Row>
class Changes {
  using Grant = detail::Grant<Row, false>;
  using Domain = detail::DomainOf<Row>;
  static constexpr TableIndex kIndex = detail::TraitsOf<Row>::kIndex;

 public:
  explicit Changes(detail::RunContext& context) : permit_(context.run.world) {}
  static void declare(detail::Manifest& manifest) {
    detail::declare_columns<Grant>(manifest, typename Grant::Traits::Columns{});
    manifest.add({kIndex, std::nullopt, AccessMode::watch});
  }

  /// Both are false for a stale handle or a disabled row.
  bool is_changed(Handle<Domain> entity) const { return has(detail::Mark::changed, entity); }
  bool is_added(Handle<Domain> entity) const { return has(detail::Mark::added, entity); }
  /// Both go in id order.
  template <class Function>
  void each_changed(Function&& function) const {
    each(detail::Mark::changed, function);
  }
  template <class Function>
  void each_added(Function&& function) const {
    each(detail::Mark::added, function);
  }

 private:
  const detail::Table& table() const { return permit_.world().table(kIndex); }
  bool has(detail::Mark mark, Handle<Domain> entity) const {
    return table().find(detail::raw(entity)) && table().changes().has(mark, entity.id);
  }
  template <class Function>
  void each(detail::Mark mark, Function& function) const {
    const auto rows = table().template view<Grant::Traits::kLayout>();
    for (const detail::Chunk* chunk : table().chunks()) {
      const detail::MarkPage& marks = table().changes().page(mark, chunk->number);
      detail::each_index(marks.words.data(), marks.summary, [&](std::uint32_t index) {
        if (!detail::test_bit(chunk->visible, index)) return;
        auto row = detail::make_ref<Grant>(nullptr, rows.row(*chunk, index));
        detail::call_with_rows<Domain>(function, *chunk, index, row);
      });
    }
  }

  detail::RunPermit permit_;
};

/// Sends events. They may hold provisional handles, unless their lifetime is `frame`.
template <detail::RowOfKind<TableKind::event> Event>
class Emit {
  static constexpr TableIndex kIndex = detail::TraitsOf<Event>::kIndex;

 public:
  explicit Emit(detail::RunContext& context) : permit_(context.run.world) {}
  static void declare(detail::Manifest& manifest) {
    manifest.add({kIndex, std::nullopt, AccessMode::append});
  }

  /// Copies the event. Its table's lifetime says when it can be read. Inside a `parallel_each` it faults the
  /// system.
  void append(const Event& event) const {
    if (!permit_.world().may_act_alone("send an event")) return;
    detail::EventLog& log = permit_.world().events(kIndex);
    if (const Status sent = detail::append_event(log, event); !sent) [[unlikely]]
      permit_.world().report(sent);
  }

 private:
  detail::RunPermit permit_;
};

/// Records structural changes to a domain, which the next boundary plays in order. One whose target is gone
/// by then is dropped and counted. A provisional handle may be a target, or a value in a recorded row.
template <class Domain>
class Commands {
  static constexpr DomainIndex kIndex = detail::DomainTraits<Domain>::kIndex;
  using Entity = Handle<Domain>;

 public:
  explicit Commands(detail::RunContext& context) : permit_(context.run.world) {}
  static void declare(detail::Manifest& manifest) { manifest.add_records(kIndex); }

  /// Returns a provisional handle, which `Database::resolve` turns into the entity's after the boundary.
  template <detail::RowOfDomain<Domain> First, detail::RowOfDomain<Domain>... Others>
  Entity spawn(const First& first, const Others&... others) const {
    if (!may_record()) return {};
    const detail::CommandBuffer::Insertion inserted = commands().insert(table<First>());
    fill(inserted.record, first);
    const Entity entity = detail::handle_cast<Domain>(inserted.handle);
    (attach(entity, others), ...);
    return entity;
  }

  /// The same, in this scene.
  template <detail::RowOfDomain<Domain> First, detail::RowOfDomain<Domain>... Others>
  Entity spawn(Scene scene, const First& first, const Others&... others) const {
    if (!may_record()) return {};
    expect(commands().choose_scene(scene));
    return spawn(first, others...);
  }

  /// Records a recipe's entities, and returns the root's provisional handle. `overrides` replace the root's
  /// rows, or add to them. The recipe need not outlive the call. One that `Database::spawn` would call an
  /// invalid argument faults the system.
  template <detail::RowOfDomain<Domain>... Rows>
  Entity spawn(const Recipe<Domain>& recipe, const Rows&... overrides) const {
    return record_recipe(std::nullopt, recipe, overrides...);
  }
  /// The same, in this scene.
  template <detail::RowOfDomain<Domain>... Rows>
  Entity spawn(Scene scene, const Recipe<Domain>& recipe, const Rows&... overrides) const {
    return record_recipe(scene, recipe, overrides...);
  }

  /// As `Database::clone`, of the rows that `original` has when the boundary gets here. Returns a provisional
  /// handle, which resolves to `none` if there is nothing to copy by then.
  template <detail::RowOfDomain<Domain>... Rows>
  Entity clone(Entity original) const {
    if (!may_record()) return {};
    const detail::RawHandle copy =
        commands().clone(kIndex, {detail::raw(original), detail::kTablesOf<Rows...>});
    expect(static_cast<bool>(copy));
    return detail::handle_cast<Domain>(copy);
  }

  /// Attaches the row, or replaces its values and keeps its enabled bit.
  template <detail::RowOfDomain<Domain> Row>
  void attach(Entity entity, const Row& row) const {
    if (may_record()) fill(commands().upsert(table<Row>(), detail::raw(entity)), row);
  }
  /// Deletes the entity's row of this table. In a one-table domain that destroys the entity.
  template <detail::RowOfDomain<Domain> Row>
  void detach(Entity entity) const {
    if (may_record()) expect(commands().delete_row(table<Row>(), detail::raw(entity)));
  }
  /// Hides the entity's row of this table, or shows it again.
  template <detail::RowOfDomain<Domain> Row>
  void set_enabled(Entity entity, bool enabled) const {
    if (may_record()) expect(commands().set_enabled(table<Row>(), detail::raw(entity), enabled));
  }
  /// The same for every row that the entity has.
  void set_enabled(Entity entity, bool enabled) const {
    if (may_record()) expect(commands().set_entity_enabled(kIndex, detail::raw(entity), enabled));
  }
  /// Deletes all the entity's rows, and applies `@parent` and `@on_delete`.
  void destroy(Entity entity) const {
    if (may_record()) expect(commands().delete_entity(kIndex, detail::raw(entity)));
  }

  /// In these bulk forms a source is a row, or a function from the position to a row.
  template <class... Sources>
  void spawn_many(std::size_t count, Sources&&... sources) const {
    for (std::size_t i = 0; i < count; ++i) {
      if (!spawn(detail::row_from(sources, i)...)) return;
    }
  }
  template <class Source>
  void attach_many(std::span<const Entity> entities, Source&& source) const {
    for (std::size_t i = 0; i < entities.size(); ++i) attach(entities[i], detail::row_from(source, i));
  }
  template <detail::RowOfDomain<Domain> Row>
  void detach_many(std::span<const Entity> entities) const {
    for (const Entity entity : entities) detach<Row>(entity);
  }
  void destroy_many(std::span<const Entity> entities) const {
    for (const Entity entity : entities) destroy(entity);
  }

 private:
  bool may_record() const { return permit_.world().may_act_alone("record an effect"); }
  detail::CommandBuffer& commands() const { return permit_.world().commands(); }
  template <class Row>
  const detail::Table& table() const {
    return permit_.world().table(detail::TraitsOf<Row>::kIndex);
  }
  template <class... Rows>
  Entity record_recipe(std::optional<Scene> scene, const Recipe<Domain>& recipe,
                       const Rows&... overrides) const {
    if (!may_record()) return {};
    detail::World& world = permit_.world();
    const Result<detail::RawHandle> root = detail::record_recipe(
        world, recipe.data_, detail::new_rows(world, detail::Record(overrides)...), scene);
    if (!root) world.report(root.status());
    return root ? detail::handle_cast<Domain>(*root) : Entity();
  }
  void expect(bool recorded) const {
    if (!recorded) [[unlikely]]
      permit_.world().report(commands().out_of_memory());
  }
  template <class Row>
  void fill(std::byte* record, const Row& row) const {
    if (record == nullptr) [[unlikely]]
      return expect(false);
    std::memcpy(record, detail::Record(row).data(), detail::TraitsOf<Row>::kRecordBytes);
    if constexpr (detail::kHasText<Row>) {
      if (const Status kept = commands().keep_text(table<Row>(), record); !kept) permit_.world().report(kept);
    }
  }

  detail::RunPermit permit_;
};

/// Runs a compiled query, as in `Query<game::nearest>`, and adds what that reads to the manifest. Call it as
/// the database's method of the same name is called, in either form.
template <class Tag>
class Query {
  using Traits = detail::QueryTraits<Tag>;
  static_assert(!Traits::kReadsDisk, "a system cannot read a `residency: disk` table, and this query does");

 public:
  explicit Query(detail::RunContext& context) : permit_(context.run.world) {
    // As with Read, nothing more is kept for this system once it has had its chance to look.
    for (const Access& line : Traits::kReads) {
      if (!line.column && context.run.world.catalog().tables[line.table].kind == TableKind::event)
        context.run.world.events(line.table).read(context.run.reader);
    }
  }
  static void declare(detail::Manifest& manifest) {
    for (const Access& line : Traits::kReads) manifest.add(line);
  }

  /// A failure is returned, and faults nothing by itself.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return Traits::run(permit_.world(), std::forward<Arguments>(arguments)...);
  }

 private:
  detail::RunPermit permit_;
};

/// Queues a command for the end of the frame, as `call` does. Name it by its method, as in
/// `Call<&game::Database::buy>`, and give that method's arguments, which are copied.
template <auto kMethod>
class Call {
 public:
  explicit Call(detail::RunContext& context) : permit_(context.run.world) {}
  static void declare(detail::Manifest& /*manifest*/) {}

  template <class... Arguments>
  void operator()(Arguments&&... arguments) const {
    detail::World& world = permit_.world();
    if (!world.may_act_alone("queue a call")) return;
    const Status queued = detail::CommandTraits<kMethod>::queue(world, std::forward<Arguments>(arguments)...);
    if (!queued) world.report(queued);
  }

 private:
  detail::RunPermit permit_;
};

/// Working memory for one run: up to SystemOptions::scratch_bytes, all free again at the next run.
class Scratch {
 public:
  explicit Scratch(detail::RunContext& context) : permit_(context.run.world), context_(&context) {}
  static void declare(detail::Manifest& manifest) { manifest.uses_scratch = true; }

  /// `count` value-initialised elements, or an `out_of_memory` failure that faults nothing by itself. They
  /// last until the run ends.
  template <class T>
  Result<std::span<T>> allocate(std::size_t count) const {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= detail::Memory::kDefaultAlignment);
    const Result<std::byte*> bytes = take(count, sizeof(T), alignof(T));
    if (!bytes) return bytes.status();
    T* const elements = reinterpret_cast<T*>(*bytes);
    for (std::size_t i = 0; i < count; ++i) new (elements + i) T();
    return std::span<T>(elements, count);
  }

 private:
  Result<std::byte*> take(std::size_t count, std::size_t size, std::size_t alignment) const;

  detail::RunPermit permit_;
  detail::RunContext* context_;
};

}  // namespace tidepool
