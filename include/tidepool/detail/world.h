// Everything that one open database owns, at a fixed address, and the rules on what may happen when.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tidepool/detail/call_queue.h"
#include "tidepool/detail/ephemeral_store.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/memory.h"
#include "tidepool/detail/pointers.h"
#include "tidepool/detail/run.h"
#include "tidepool/options.h"
#include "tidepool/subscription.h"

namespace tidepool {
class Database;
}  // namespace tidepool

namespace tidepool::detail {

class FrameRunner;
class SavedStore;
class SavedTable;
class Views;
class WorldSaver;
struct Program;
struct Revision;
struct SystemCode;

/// Stands in for a query or a command of generated code. The arguments and each row are records.
struct ReloadedCode {
  using Give = void (*)(const void* sink, const std::byte* row);

  /// Null while the generated code holds.
  Status (*run)(void* context, World& world, const std::byte* arguments, const void* sink,
                Give give) = nullptr;
  void* context = nullptr;
};

/// Whether inline code makes the checks that cost too much for a shipped game.
#ifdef NDEBUG
constexpr bool kDebugChecks = false;
#else
constexpr bool kDebugChecks = true;
#endif

class World {
 public:
  static Result<Owned<World>> open(Program program, Options options);
  /// What stands behind a Database that was moved from: it has the program's tables, all empty, and refuses
  /// whatever can be refused.
  static Owned<World> open_vacant(Shared<const Program> program);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  const Program& program() const { return *program_; }
  const Shared<const Program>& shared_program() const { return program_; }
  const Catalog& catalog() const { return ephemeral_.catalog(); }
  /// The object that holds it now.
  Database& database() const { return *database_; }
  void set_database(Database& database);
  const Options& options() const { return options_; }
  Memory& memory() { return memory_; }
  EphemeralStore& ephemeral() { return ephemeral_; }
  FrameRunner& runner() { return *runner_; }
  /// Owned for the back ends' scratch buffers, and destroyed before memory().
  Shared<void>& scratch_pool() { return scratch_pool_; }
  /// Owned for tidepool-compiler: the bound schema and the live statistics.
  Shared<void>& compiler_state() { return compiler_state_; }
  /// Holds the ids of the probes that hand-written code is walking, innermost last.
  Buffer<std::uint32_t>& probe_stack() { return probe_stack_; }
  /// What a hand-written system's Scratch hands out.
  Buffer<std::byte>& system_scratch() { return system_scratch_; }

  Table& table(TableIndex index) const { return ephemeral_.table(index); }
  EventLog& events(TableIndex index) const { return ephemeral_.events(index); }
  std::byte* singleton(TableIndex index) const { return ephemeral_.singleton(index); }
  Domain& domain(DomainIndex index) const { return ephemeral_.domain(index); }
  SavedTable& saved(TableIndex index) const { return *saved_tables_[index]; }
  /// The grid at this position of a table's, in either store.
  Grid& grid(TableIndex table, std::uint32_t position) const;
  SavedStore& saved_store() const { return *saved_store_; }
  WorldSaver& saver() const { return *saver_; }
  CommandBuffer& commands() { return ephemeral_.commands(); }
  CallQueue& calls() { return calls_; }
  /// Brings the views up to date with the frame state. It does nothing inside a transaction.
  void refresh_views() {
    if (views_) refresh_views(false);
  }
  /// With `was_replaced`, they compare every row, since no change was marked.
  void refresh_views(bool was_replaced);
  /// It is given the row before and after.
  Subscription subscribe(TableIndex view, Callback<void(RowRef, RowRef)> subscriber);
  /// `@now`, in microseconds.
  std::int64_t now() const;

  /// Takes these routines in place of those that it has, or fails and changes nothing. Between frames only.
  Status revise(Shared<const Revision> revision);
  /// located(), for generated code, whose place in the source a reload may have moved.
  Status locate(const Status& failure, std::string_view built) const;
  /// `routine` is a position in Revision::reloaded.
  bool is_reloaded(std::size_t routine) const {
    return reloaded_ != nullptr && reloaded_[routine].run != nullptr;
  }
  Status run_reloaded(std::size_t routine, const std::byte* arguments, const void* sink,
                      ReloadedCode::Give give) {
    return reloaded_[routine].run(reloaded_[routine].context, *this, arguments, sink, give);
  }

  /// Runs the `on call` system at this position of Catalog::systems, then a boundary. Between frames only.
  Status call(std::uint32_t system, const std::byte* arguments = nullptr, Returned* returned = nullptr);
  /// The same as a console's statement, which changes nothing if it fails, given SystemCode::is_undoable.
  /// After a reload, the position is one of Revision::infos.
  Status call_as_statement(std::uint32_t system, const std::byte* arguments, Returned* returned);
  /// The same for a system that is not in the catalog. It sees the events that a query sees.
  Status run_once(const SystemInfo& system, const SystemCode& code, const std::byte* arguments = nullptr);

  /// The system that is running, or null.
  Run* running() const { return running_; }

  /// Refuses inside a system, a query's callback or an `each`. Ask before an immediate structural change, a
  /// transaction or a frame. `action` completes "cannot ...".
  Status may_restructure(std::string_view action) const {
    if (kDebugChecks) TIDEPOOL_TRY(check_thread(action));
    if (holds_ != 0) [[unlikely]]
      return refuse(action);
    return {};
  }

  /// Refuses if the Database was moved from. may_restructure() and check_access() do too.
  Status check_open(std::string_view action) const { return is_vacant_ ? refuse(action) : Status(); }

  /// Whether the host may use a whole table now, other than through a system's parameter. Inside a system
  /// that did not declare as much, this faults the system and returns false.
  bool may_access(TableIndex table, AccessMode mode) const {
    if (is_shared_) [[unlikely]]
      return may_act_alone("use the database's tables");
    if (kDebugChecks) require(check_thread("use a table"));
    return running_ == nullptr || check_declared(table, mode);
  }

  /// The same, but it returns the refusal and faults nothing.
  Status check_access(TableIndex table, AccessMode mode) const;

  /// Calls `visit(context, slice)` for slices that cover the table's ids, on the workers if it is large
  /// enough. Returns what the lowest slice threw, of those that did.
  Thrown share_rows(const Table& table, Thrown (*visit)(const void* context, Slice slice),
                    const void* context);
  /// Whether that call is under way. Meanwhile nothing that belongs to the world may change.
  bool is_shared() const { return is_shared_; }
  /// If it is, these refuse. The second also reports the refusal.
  Status check_alone(std::string_view action) const;
  bool may_act_alone(std::string_view action) const {
    if (is_shared_) [[unlikely]]
      report(check_alone(action));
    return !is_shared_;
  }

  /// Counts the runs of systems, and is 0 between them. A parameter remembers the one that it was made for.
  std::uint64_t run_number() const { return running_ != nullptr ? runs_ : 0; }
  /// Logs the mistake and aborts.
  [[noreturn]] void abort_on_kept_parameter() const;

  /// Refuses on any thread but the owner, which is the one that opened the database or last adopted it.
  Status check_thread(std::string_view action) const;
  void adopt_thread();

  /// Deals with a failure that has no caller to return to: it faults the running system, or is logged.
  void report(const Status& failure, std::int64_t row = Run::kNoRow) const;
  void log(LogLevel level, std::string_view message) const;
  /// Logs `outcome` if it is a failure. `culprit` names the host's function that threw.
  void log_thrown(std::string_view culprit, const Status& outcome) const;

 private:
  friend class Hold;
  friend class FrameRunner;
  struct Owner;

  World(Shared<const Program> program, Options options);
  Status initialize();
  void require(const Status& status) const;
  Status refuse(std::string_view action) const;
  bool check_declared(TableIndex table, AccessMode mode) const;

  // Members are destroyed from the bottom up: whatever takes from `memory_` goes below it.
  Shared<const Program> program_;
  Shared<const Revision> revision_;
  const ReloadedCode* reloaded_ = nullptr;
  Database* database_ = nullptr;
  Options options_;
  Memory memory_;
  EphemeralStore ephemeral_;
  Shared<void> scratch_pool_;
  Shared<void> compiler_state_;
  Buffer<std::uint32_t> probe_stack_;
  Buffer<std::byte> system_scratch_;
  CallQueue calls_{*this};
  Owned<FrameRunner> runner_;
  Owned<Owner> owner_;
  Run* running_ = nullptr;
  std::uint64_t runs_ = 0;
  std::uint32_t holds_ = 0;
  bool is_shared_ = false;
  bool is_vacant_ = false;
  Owned<WorldSaver> saver_;
  Owned<SavedStore> saved_store_;
  std::vector<SavedTable*> saved_tables_;
  /// Null for a schema with none.
  Owned<Views> views_;
};

inline CommandBuffer& Run::commands() const {
  return outputs != nullptr ? *outputs->commands : world.commands();
}
inline EventLog& Run::outbox(TableIndex events) const {
  return outputs != nullptr ? *outputs->events[events] : world.events(events);
}
inline std::byte* Run::singleton(TableIndex table) const {
  return outputs != nullptr ? outputs->singletons[table] : world.singleton(table);
}

/// While one exists, World::may_restructure() refuses, so rows stay where a loop expects them. Holds nest.
class Hold {
 public:
  explicit Hold(World& world) : world_(world) {
    if (!world_.is_shared_) ++world_.holds_;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if (!world_.is_shared_) --world_.holds_;
  }

 private:
  World& world_;
};

/// Held while a query runs, if it computes with no floats and reads no table on disk. Test status() first: a
/// query is refused inside a system.
class PlainQueryScope {
 public:
  explicit PlainQueryScope(World& world) : world_(world), hold_(world) {}

  Status status() const {
    if (kDebugChecks) TIDEPOOL_TRY(world_.check_thread("run a query"));
    return world_.running() == nullptr ? world_.check_open("run a query")
                                       : world_.may_restructure("run a query");
  }

 protected:
  World& world_;

 private:
  Hold hold_;
};

/// The same for any query. It runs in the default float mode, and its reads of disk tables share one read
/// transaction.
class QueryScope : public PlainQueryScope {
 public:
  explicit QueryScope(World& world);
  ~QueryScope();

 private:
  DefaultFloatMode float_mode_;
};

}  // namespace tidepool::detail
