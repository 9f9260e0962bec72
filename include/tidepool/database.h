// An open database. Generated code derives its own Database from this one, adding queries and commands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tidepool/delta.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/options.h"
#include "tidepool/persistent_table.h"
#include "tidepool/recipe.h"
#include "tidepool/scene.h"
#include "tidepool/scheduler.h"
#include "tidepool/snapshot.h"
#include "tidepool/statistics.h"
#include "tidepool/tables.h"

namespace tidepool {

/// What has been taken from Options::allocator. Part of it may never have been touched, and so not be
/// resident.
struct MemoryReport {
  struct Part {
    std::string_view name;
    std::size_t rows = 0;
    std::size_t bytes = 0;
  };

  std::size_t bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t limit = 0;
  /// Since the database was opened.
  std::uint64_t allocations = 0;
  /// Each table with its indexes, each domain's ids, and the rest: recorded effects and scratch buffers.
  std::vector<Part> tables = {};
  std::vector<Part> domains = {};
  std::size_t other_bytes = 0;
  /// The text and lists of all frame state, which share their memory. A persistent table counts its own.
  std::size_t text_bytes = 0;
};

/// One thread owns a database: the one that opened it, or last called adopt_thread(). Moving a Database
/// leaves its tables, cursors and bindings valid. One that was moved from has empty tables, and each call on
/// it that can fail is refused, until another is assigned to it.
///
/// The calls that make or destroy entities act at once, and so are refused inside a system, an `each` or a
/// query's callback. One that fails has changed nothing.
class Database {
 public:
  /// For back ends. A game calls the generated `open(options)`.
  static Result<Database> open(detail::Program program, Options options = {});
  /// `other` keeps its catalog, and refuses every other call.
  Database(Database&& other) noexcept  // NOLINTNEXTLINE(performance-move-constructor-init)
      : program_(other.program_), world_(std::move(other.world_)), scheduler_(other.scheduler_) {
    if (world_) world_->set_database(*this);
  }
  /// Closes the database that this one held.
  Database& operator=(Database&& other) noexcept {
    program_ = other.program_;
    world_ = std::move(other.world_);
    scheduler_ = other.scheduler_;
    if (world_) world_->set_database(*this);
    return *this;
  }

  /// The schema as data. It lasts until the database closes.
  const Catalog& catalog() const { return world().catalog(); }
  /// Adds systems and runs frames. The reference is to a part of this object, so ask again after a move.
  Scheduler& frame() { return world(), scheduler_; }
  const Scheduler& frame() const { return world(), scheduler_; }

  /// A PersistentTable, an EphemeralTable or an EventTable, read-only if `Row` is const. Inside a system,
  /// using one beyond the manifest finds nothing and faults the system.
  template <class Row>
  auto table() {
    constexpr TableKind kKind = detail::TraitsOf<Row>::kKind;
    static_assert(kKind != TableKind::singleton, "use singleton() for a singleton table");
    if constexpr (kKind == TableKind::event) {
      return EventTable<Row>(world());
    } else if constexpr (kKind == TableKind::persistent) {
      return PersistentTable<Row>(world());
    } else {
      return EphemeralTable<Row>(world());
    }
  }
  template <class Row>
  auto table() const {
    return const_cast<Database&>(*this).table<const Row>();
  }

  /// A `Row&`, or for a singleton with text or a list a row reference. It lasts as long as the database. A
  /// system that did not declare it is faulted, and gets a copy.
  template <detail::RowOfKind<TableKind::singleton> Row>
  decltype(auto) singleton() {
    constexpr TableIndex kIndex = detail::TraitsOf<Row>::kIndex;
    const bool allowed =
        world().may_access(kIndex, std::is_const_v<Row> ? AccessMode::read : AccessMode::write);
    std::byte* const record =
        allowed ? world().singleton(kIndex) : world().ephemeral().singleton_copy(kIndex);
    if constexpr (detail::kHasText<Row>) {
      return detail::make_ref<detail::WholeGrant<Row>>(allowed ? &world() : nullptr, {record});
    } else {
      return *reinterpret_cast<Row*>(record);
    }
  }
  template <detail::RowOfKind<TableKind::singleton> Row>
  decltype(auto) singleton() const {
    return const_cast<Database&>(*this).singleton<const Row>();
  }

  /// Makes an entity with these rows, of different tables of one domain. The rows are copied. It fails with
  /// Code::out_of_memory, or with Code::constraint for a key outside its buckets, a bad `@parent` or a full
  /// table.
  template <detail::EphemeralRow First, detail::RowOfDomain<detail::DomainOf<First>>... Others>
  Result<Handle<detail::DomainOf<First>>> spawn(const First& first, const Others&... others) {
    TIDEPOOL_TRY(world().may_restructure("spawn"));
    if (const detail::RawHandle entity = detail::try_spawn(world(), first, others...)) [[likely]]
      return detail::handle_cast<detail::DomainOf<First>>(entity);
    return typed<detail::DomainOf<First>>(world().ephemeral().spawn(
        detail::new_rows(world(), detail::Record(first), detail::Record(others)...)));
  }

  /// Makes a recipe's entities and returns the root. `overrides` replace the root's rows, or add to them.
  template <class Domain, detail::RowOfDomain<Domain>... Rows>
  Result<Handle<Domain>> spawn(const Recipe<Domain>& recipe, const Rows&... overrides) {
    return typed<Domain>(detail::spawn_recipe(world(), detail::DomainTraits<Domain>::kIndex, recipe.data_,
                                              detail::new_rows(world(), detail::Record(overrides)...)));
  }

  /// Makes `count` entities, all or none. Each source is a row, or a function from the position to a row.
  template <class First, class... Others, class Domain = detail::DomainOf<detail::RowFrom<First>>>
  Result<std::vector<Handle<Domain>>> spawn_many(std::size_t count, First&& first, Others&&... others) {
    static_assert((detail::RowOfDomain<detail::RowFrom<Others>, Domain> && ...),
                  "the rows must share a domain");
    TIDEPOOL_TRY(world().may_restructure("spawn"));
    const detail::Hold hold(world());
    detail::Batch batch(world().ephemeral());
    std::vector<Handle<Domain>> entities;
    // A count beyond this is more likely a mistake, which must fail as a Status.
    constexpr std::size_t kMostReserved = std::size_t{1} << 20;
    entities.reserve(count < kMostReserved ? count : kMostReserved);
    for (std::size_t i = 0; i < count; i = entities.size()) {
      if (detail::try_spawn_many(world(), batch, count - i, entities, first, others...)) continue;
      Result<detail::RawHandle> entity =
          batch.spawn(detail::new_rows(world(), detail::Record(detail::row_from(first, i)),
                                       detail::Record(detail::row_from(others, i))...));
      if (!entity) return std::move(entity).status();
      entities.push_back(detail::handle_cast<Domain>(*entity));
    }
    batch.commit();
    return entities;
  }

  /// Makes an entity with copies of another's rows, or of those in the given tables, enabled as they are. Its
  /// handles to the original point to the copy instead. Children are not copied. Outside in_scene(), it
  /// joins the original's scene. A stale `original` is Code::stale_handle.
  template <class... Rows, class Domain>
  Result<Handle<Domain>> clone(Handle<Domain> original) {
    static_assert((detail::RowOfDomain<Rows, Domain> && ...), "the tables must be in the handle's domain");
    TIDEPOOL_TRY(world().may_restructure("clone"));
    return typed<Domain>(world().ephemeral().clone(world().domain(detail::DomainTraits<Domain>::kIndex),
                                                   {detail::raw(original), detail::kTablesOf<Rows...>}));
  }

  /// Deletes the entity's rows and applies `@parent` and `@on_delete`. A stale handle does nothing. It never
  /// runs out of memory.
  template <class Domain>
  Status destroy(Handle<Domain> entity) {
    TIDEPOOL_TRY(world().may_restructure("destroy an entity"));
    return world().ephemeral().destroy(world().domain(detail::DomainTraits<Domain>::kIndex),
                                       detail::raw(entity));
  }

  /// The same for each of an array of handles, all or none.
  template <class Handles>
  Status destroy_many(const Handles& entities) {
    return destroy_all(std::data(entities), std::size(entities));
  }

  /// Hides every row that the entity has, or shows them all, whichever were disabled before. A row that is
  /// attached later starts enabled. It fails with Code::stale_handle if the entity is gone.
  template <class Domain>
  Status set_enabled(Handle<Domain> entity, bool enabled) {
    TIDEPOOL_TRY(world().may_restructure("enable or disable an entity"));
    return world().ephemeral().set_enabled(world().domain(detail::DomainTraits<Domain>::kIndex),
                                           detail::raw(entity), enabled);
  }

  /// False for `none`, and for ever once the entity is destroyed.
  template <class Domain>
  bool is_alive(Handle<Domain> entity) const {
    return world().domain(detail::DomainTraits<Domain>::kIndex).is_alive(detail::raw(entity));
  }

  /// The entity that a provisional handle became, from its boundary until the end of the next frame or called
  /// system. Otherwise, or if its insert was not played, `none`. Any other handle is returned as it is.
  template <class Domain>
  Handle<Domain> resolve(Handle<Domain> provisional) const {
    return detail::handle_cast<Domain>(world().commands().resolve(detail::raw(provisional)));
  }

  /// Calls `function`, which returns a Status. Whatever it makes joins `scene` in place of the default one:
  /// spawns, clones, loaded rows and the inserts of systems. A failure takes nothing back.
  template <class Function>
  Status in_scene(Scene scene, Function&& function) {
    TIDEPOOL_TRY(world().may_restructure("enter a scene"));
    const detail::SceneScope scope(world().ephemeral(), scene);
    return function();
  }
  /// The default scene for a stale handle.
  template <class Domain>
  Scene scene_of(Handle<Domain> entity) const {
    const detail::Domain& domain = world().domain(detail::DomainTraits<Domain>::kIndex);
    return is_alive(entity) ? domain.scenes().scene_of(entity.id) : Scene();
  }
  /// Moves an entity that has no parent, with its descendants. Their handles stay as they are.
  template <class Domain>
  Status move_to_scene(Handle<Domain> entity, Scene scene) {
    TIDEPOOL_TRY(world().may_restructure("move an entity"));
    return world().ephemeral().move_to_scene(world().domain(detail::DomainTraits<Domain>::kIndex),
                                             detail::raw(entity), scene);
  }
  /// Destroys the scene's entities, in every domain, as destroy() would.
  Status unload_scene(Scene scene);
  /// Those that have entities, by number.
  std::vector<Scene> scenes() const;

  /// Visits the entities that satisfy every term, in id order. A term is a row struct, const to only read, or
  /// With, Without, Maybe or AnyOf. See join.h for what `function` takes. Row references that it passes are
  /// valid until their rows are deleted.
  template <class... Terms, class Function>
  void each(Function&& function) {
    join(detail::HostTerm<Terms>{{detail::HostPermit(world())}}...).each(function);
  }

  /// Commits the persistent writes of `function` together if it returns success, and otherwise, or if it
  /// throws, takes them all back. Inside another transaction it is a savepoint. Frame state is not rolled
  /// back, and no frame may run meanwhile.
  template <class Function>
  Status transaction(Function&& function) {
    detail::Transaction scope(world());
    TIDEPOOL_TRY(scope.status());
    TIDEPOOL_TRY(function());
    return scope.commit();
  }

  /// Commits the `call`s that wait because the save was busy, and returns once every commit so far is synced.
  /// After a failure they are still queued, for the next try. Held calls stay held. Closing flushes too, but
  /// can only log a failure.
  Status flush();
  /// Writes all that is committed to one file, which replaces any at `path` atomically. It works even when
  /// flush() does not, and for a database in memory. It first commits waiting `call`s as flush() does. If
  /// they still cannot be committed, it writes the file without them and returns their failure.
  Status backup(const std::string& path);
  /// What opening did to the save. It lasts until the database closes.
  const MigrationReport& migration_report() const;
  /// Success, unless the save was opened without commits that a crash had left in its log: `corrupt` if the
  /// log was damaged, and `conflict` if it belongs to a file that this one replaced. Options::log gets it
  /// too.
  const Status& lost_commits() const;

  /// Starts a new match: empties the ephemeral and event tables, puts singletons and the clock back, and runs
  /// `startup` again in the next frame. Every handle becomes stale. Memory, systems and their switches stay.
  Status reset_frame_state();

  /// Calls `function(const Notice<Domain>&)` after each boundary, for what has happened to the rows of a
  /// table with `track: changes`, until the result is ended. It may read and write rows, but not make or
  /// remove them. What it throws is logged, and it goes on getting notices.
  template <detail::TrackedRow Row, class Function>
  Subscription observe(Function function) {
    TIDEPOOL_TRY(world().may_restructure("add an observer"));
    using Domain = detail::DomainOf<Row>;
    auto pass_on = [function = std::move(function), &world = world()](NoticeKind kind,
                                                                      detail::RawHandle entity) mutable {
      const auto tell = [&] {
        detail::call_host(function, Notice<Domain>{kind, detail::handle_cast<Domain>(entity)});
      };
      world.log_thrown("an observer", detail::catch_as_status(tell));
    };
    return world().ephemeral().journal().add_observer(world().table(detail::TraitsOf<Row>::kIndex),
                                                      std::move(pass_on), world().options().journal_limit);
  }

  /// Calls `function(const Delta<View>&)` for each row that a commit, a boundary or a restore changes in a
  /// view, until the result is ended. By then every view is current. It may do what an observer may.
  template <detail::ViewRow View, class Function>
  Subscription subscribe(Function function) {
    using Found = FoundSaved<detail::Grant<View, false>>;
    auto pass_on = [function = std::move(function), &world = world()](detail::RowRef before,
                                                                      detail::RowRef after) mutable {
      const DeltaKind kind = !before ? DeltaKind::added : !after ? DeltaKind::removed : DeltaKind::changed;
      const auto tell = [&] { detail::call_host(function, Delta<View>{kind, Found(before), Found(after)}); };
      world.log_thrown("a view's subscriber", detail::catch_as_status(tell));
    };
    return world().subscribe(detail::TraitsOf<View>::kIndex, std::move(pass_on));
  }

  /// Copies all frame state, between frames. The second form reuses the memory of `into`. It is refused
  /// inside a transaction that has sent events, since they only join the frame state when it commits.
  Result<Snapshot> snapshot() const;
  Status snapshot(Snapshot& into) const;
  /// Puts the frame state back, or changes nothing. Entities made since are gone, with their bindings, and
  /// observers get one `reset`. The snapshot must be of this database, or of one with the same schema and
  /// systems.
  ///
  /// Waiting `call`s that were queued after the snapshot are dropped. If any such call has been committed,
  /// playing its frame again would repeat it, so the restore is refused unless `options` keep the calls or
  /// the snapshot was decoded.
  Status restore(const Snapshot& snapshot, const RestoreOptions& options = {});
  /// A snapshot as bytes that any later build can decode, whose schema is compatible. It is refused until
  /// the `call`s that were queued before the snapshot are committed, since the bytes would outlast them.
  Result<std::vector<std::uint8_t>> encode(const Snapshot& snapshot) const;
  /// Fails with Code::corrupt for damaged bytes. Fails with Code::incompatible if they are of a newer schema
  /// or format, or if converting them would lose data, which it lists.
  Result<Snapshot> decode(std::span<const std::uint8_t> bytes, const DecodeOptions& options = {}) const;

  /// Keeps all frame state in the save under this name, in place of any world that had it. It is a write like
  /// any other: part of the open transaction, and as durable as Options::durability says. With `background`
  /// the caller only copies memory. Between frames only, and not while `call`s are held.
  Status save_world(std::string_view name);
  /// Replaces the frame state as restore() does, converting as decode() does, or fails and changes nothing.
  /// The save is only read. This and the two below first wait for background writes.
  Status load_world(std::string_view name, const DecodeOptions& options = {});
  /// By name. None is loaded.
  Result<std::vector<SavedWorld>> worlds() const;
  /// Fails with Code::not_found if there is none.
  Status erase_world(std::string_view name);

  /// Keeps one scene's entities and their rows, as save_world() keeps a world. A database that has
  /// `write_content` and no save keeps them in its content file. Scenes and worlds do not share names.
  Status save_scene(std::string_view name, Scene scene);
  /// Adds those entities to `scene` as new ones, all or none. It looks in the save, and then in the content
  /// file. Handles among them reach the new ones. Any other handle stays if this is the world that they were
  /// saved from and its entity lives, and otherwise becomes `none`.
  Status load_scene(std::string_view name, Scene scene, const DecodeOptions& options = {});
  /// Those that load_scene() would find, by name.
  Result<std::vector<SavedWorld>> saved_scenes() const;
  Status erase_scene(std::string_view name);
  /// The same as save_scene() and load_scene(), with bytes for a file of the scene's own.
  Result<std::vector<std::uint8_t>> encode_scene(Scene scene) const;
  Status decode_scene(std::span<const std::uint8_t> bytes, Scene scene, const DecodeOptions& options = {});

  /// Takes the content tables' rows from the content file again, or from these bytes of one, all or none. A
  /// key keeps the id that it has until the database closes, so every id that the game holds stays good. It
  /// is refused if a row that something refers to is gone. Between frames only, and references into content
  /// tables end.
  Status reload_content(std::span<const std::uint8_t> bytes = {});

  /// A checksum of all entities, ephemeral rows, events and singletons. It depends on their values alone.
  std::uint64_t digest() const;
  /// The names in it last until the database closes.
  MemoryReport memory_report() const;
  /// Gives unused memory back to the allocator, for after a level is unloaded, and ends what reserve() set
  /// aside. It changes no value, handle, order or later id, and earlier snapshots still restore. Frame rows
  /// stay where they are, though their text may move. It counts as a write of each persistent table besides
  /// content. It takes about as long as building the indexes, and the next frames allocate until they are
  /// warm again. It is refused inside a frame or a transaction. Whatever it has no memory to rebuild smaller
  /// stays as it is.
  Status trim_memory();
  /// Reads every row once, those on disk too. Save the result for `tidepool compile --stats`. It is refused
  /// inside a system.
  Result<Statistics> statistics() const;

  /// Makes the calling thread the owner. The last one must be done with the database.
  void adopt_thread() { world().adopt_thread(); }

  /// For generated code and the interpreter, and no part of the API. A routine of the schema may hide it.
  detail::World& world() const {
    if (!world_) [[unlikely]]
      open_vacant_world();
    return *world_;
  }

 private:
  /// It is moved into a Result at once, which tells the world where it is.
  explicit Database(detail::Owned<detail::World> world)
      : program_(world->shared_program()), world_(std::move(world)), scheduler_(*world_) {}
  /// Most objects that are moved from are never used again, so the stand-in is made by the first call.
  TIDEPOOL_COLD void open_vacant_world() const;

  template <class Domain>
  Status destroy_all(const Handle<Domain>* entities, std::size_t count) {
    TIDEPOOL_TRY(world().may_restructure("destroy entities"));
    return world().ephemeral().destroy_many(world().domain(detail::DomainTraits<Domain>::kIndex),
                                            {entities, count});
  }

  template <class Domain>
  static Result<Handle<Domain>> typed(Result<detail::RawHandle>&& entity) {
    if (!entity) return std::move(entity).status();
    return detail::handle_cast<Domain>(*entity);
  }

  /// It stays behind in a move.
  detail::Shared<const detail::Program> program_;
  mutable detail::Owned<detail::World> world_;
  mutable Scheduler scheduler_;
};

}  // namespace tidepool
