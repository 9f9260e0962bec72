// Opens a World, and words its refusals.
#include "tidepool/detail/world.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "src/runtime/database/callbacks.h"
#include "src/runtime/scheduler/call_entries.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/scheduler/manifest.h"
#include "src/runtime/snapshot/world_saver.h"
#include "src/runtime/views/views.h"
#include "storage/persistent/saved_store.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/program.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/detail/text.h"

namespace tidepool::detail {
namespace {

Status check_program(const Program& program) {
  if (program.format_version != kFormatVersion) {
    return {Code::incompatible,
            concat("the generated code has format ", program.format_version, " and the library has format ",
                   kFormatVersion, "; run `tidepool compile` again and rebuild")};
  }
  if (program.systems.size() != program.catalog.systems.size()) {
    return {Code::invalid_argument, "the program does not have code for each system of its catalog"};
  }
  return {};
}

Status check_options(const Options& options) {
  constexpr double kShortestStep = 1e-9;
  if (!std::isfinite(options.fixed_step) || options.fixed_step < kShortestStep) {
    return {Code::invalid_argument, "fixed_step must be a positive number of seconds"};
  }
  if (options.max_fixed_steps == 0) return {Code::invalid_argument, "max_fixed_steps must be at least 1"};
  if (options.workers == 0 || options.workers > kMostWorkers)
    return {Code::invalid_argument, concat("workers must be from 1 to ", kMostWorkers)};
  if (options.min_rows_per_worker == 0)
    return {Code::invalid_argument, "min_rows_per_worker must be at least 1"};
  if ((options.allocator.allocate == nullptr) != (options.allocator.deallocate == nullptr)) {
    return {Code::invalid_argument, "an allocator needs both `allocate` and `deallocate`"};
  }
  return {};
}

}  // namespace

struct World::Owner {
  std::thread::id thread = std::this_thread::get_id();
  /// The first failure that was reported while the world was shared.
  std::mutex mutex;
  Status failure;
};

Result<Owned<World>> World::open(Program program, Options options) {
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(check_program(program));
  TIDEPOOL_TRY(check_options(options));
  Owned<World> world(new World(share<Program>(std::move(program)), std::move(options)));
  TIDEPOOL_TRY(world->initialize());
  if (!world->program_->views.empty()) world->views_ = make_owned<Views>(*world);
  return world;
}

// It runs none of the program's code, which another thread may be using, so it has no Views.
Owned<World> World::open_vacant(Shared<const Program> program) {
  const DefaultFloatMode float_mode;
  Owned<World> world(new World(std::move(program), {}));
  // With no file and no limit, only the end of the process's memory can stop it.
  world->require(world->initialize());
  world->is_vacant_ = true;
  ++world->holds_;
  return world;
}

Status World::initialize() {
  TIDEPOOL_TRY(ephemeral_.initialize());
  TIDEPOOL_TRY(saved_store_->open());
  saved_tables_ = saved_store_->tables();
  return {};
}

World::World(Shared<const Program> program, Options options)
    : program_(std::move(program)),
      options_(with_guarded_hooks(*this, std::move(options))),
      memory_(options_.allocator, options_.memory_limit),
      ephemeral_(memory_, program_->catalog, program_->index_filters),
      probe_stack_(memory_),
      system_scratch_(memory_),
      owner_(make_owned<Owner>()),
      saver_(make_owned<WorldSaver>(*this)),
      saved_store_(make_owned<SavedStore>(*this)) {
  runner_ = make_owned<FrameRunner>(*this);
}

// A Runner must stop while the world is still whole.
World::~World() {
  if (runner_ == nullptr) return;
  runner_->hooks().close();
  runner_->close();
}

void World::set_database(Database& database) { database_ = &database; }

Grid& World::grid(TableIndex table, std::uint32_t position) const {
  return saved_tables_[table] != nullptr ? saved(table).grid(position) : this->table(table).grid(position);
}

QueryScope::QueryScope(World& world) : PlainQueryScope(world) { world.saved_store().hold_reads(); }

QueryScope::~QueryScope() { world_.saved_store().release_reads(); }

void World::refresh_views(bool was_replaced) {
  if (views_ != nullptr) views_->follow_frame_state(was_replaced);
}

Subscription World::subscribe(TableIndex view, Callback<void(RowRef, RowRef)> subscriber) {
  TIDEPOOL_TRY(may_restructure("subscribe to a view"));
  return views_->subscribe(view, std::move(subscriber));
}

std::int64_t World::now() const {
  if (options_.clock != nullptr) return options_.clock().microseconds;
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

Status World::revise(Shared<const Revision> revision) {
  TIDEPOOL_TRY(runner_->revise(*revision));
  calls_.revise(revision->commands);
  saver_->forget_systems();
  reloaded_ = revision->reloaded.empty() ? nullptr : revision->reloaded.data();
  revision_ = std::move(revision);
  return {};
}

Status World::locate(const Status& failure, std::string_view built) const {
  if (revision_ == nullptr) return located(failure, built);
  const auto moved = std::ranges::find(revision_->moved, built, &MovedLocation::built);
  return located(failure, moved != revision_->moved.end() ? std::string_view(moved->now) : built);
}

Status World::call(std::uint32_t system, const std::byte* arguments, Returned* returned) {
  if (revision_ != nullptr) [[unlikely]] {
    const std::string& name = catalog().systems[system].name;
    system = static_cast<std::uint32_t>(std::ranges::find(revision_->infos, name, &SystemInfo::name) -
                                        revision_->infos.begin());
    if (system == revision_->infos.size()) return removed_by_reload(name);
  }
  return runner_->call(system, {arguments, returned, false});
}

Status World::call_as_statement(std::uint32_t system, const std::byte* arguments, Returned* returned) {
  return runner_->call(system, {arguments, returned, true});
}

Status World::run_once(const SystemInfo& system, const SystemCode& code, const std::byte* arguments) {
  const Schedule::Entry entry{.code = {code.run, code.when, code.context}, .when_context = code.context};
  return runner_->run_once(system, entry, kNoReader, {arguments, nullptr, code.is_undoable});
}

Status World::refuse(std::string_view action) const {
  if (is_vacant_) {
    return {Code::refused,
            concat("cannot ", action,
                   ": this Database was moved from; use the one that it was moved to, or assign "
                   "another to it")};
  }
  if (running_ != nullptr) {
    return {Code::refused, concat("cannot ", action, " inside system `", running_->system.name,
                                  "`; record structural changes with Commands, run a query through a Query "
                                  "parameter, and do the rest between frames")};
  }
  return {Code::refused, concat("cannot ", action,
                                " inside a loop over rows or a hook; collect the work and do it afterwards")};
}

Thrown World::share_rows(const Table& table, Thrown (*visit)(const void* context, Slice slice),
                         const void* context) {
  if (is_shared_) return visit(context, {});
  const DefaultFloatMode float_mode;
  Thrown thrown;
  std::uint32_t thrown_at = Slice::kEnd;
  const auto visit_slice = [&](Slice slice) {
    Thrown own = visit(context, slice);
    if (!own) return;
    const std::lock_guard lock(owner_->mutex);
    if (slice.begin > thrown_at) return;
    thrown_at = slice.begin;
    thrown = std::move(own);
  };
  is_shared_ = true;
  runner_->stage_runner().share_rows(
      table, [](const void* erased, Slice slice) { (*static_cast<decltype(&visit_slice)>(erased))(slice); },
      &visit_slice);
  is_shared_ = false;
  if (!owner_->failure.ok()) report(std::exchange(owner_->failure, {}));
  return thrown;
}

Status World::check_alone(std::string_view action) const {
  if (!is_shared_) return {};
  return {Code::refused,
          concat("cannot ", action, " inside parallel_each; do it before or after, or use each")};
}

Status World::check_access(TableIndex table, AccessMode mode) const {
  TIDEPOOL_TRY(check_open("use a table"));
  TIDEPOOL_TRY(check_alone("use the database's tables"));
  if (kDebugChecks) TIDEPOOL_TRY(check_thread("use a table"));
  if (running_ == nullptr || allows_whole_table(catalog(), running_->system.access, table, mode)) return {};
  const std::string_view parameter = mode == AccessMode::read    ? "Read"
                                     : mode == AccessMode::write ? "Write"
                                                                 : "Emit";
  const std::string& name = catalog().tables[table].name;
  return {Code::refused,
          concat("`", running_->system.name, "` did not declare that it ",
                 describe(catalog(), {table, std::nullopt, mode}), "; give it a ", parameter, "<", name,
                 "> parameter",
                 mode == AccessMode::write ? concat(", or ask for `const ", name, "` to only read") : "")};
}

bool World::check_declared(TableIndex table, AccessMode mode) const {
  Status access = check_access(table, mode);
  return access.ok() || running_->fail(std::move(access));
}

Status World::check_thread(std::string_view action) const {
  if (std::this_thread::get_id() == owner_->thread || is_vacant_) return {};
  return {Code::refused,
          concat("cannot ", action,
                 " on a thread that does not own the database; to hand it over, call adopt_thread()")};
}

void World::adopt_thread() { owner_->thread = std::this_thread::get_id(); }

void World::require(const Status& status) const {
  if (status) return;
  log(LogLevel::error, status.message());
  std::abort();
}

void World::abort_on_kept_parameter() const {
  log(LogLevel::error, "a system's parameter was used after its run; keep handles or copies of rows instead");
  std::abort();
}

void World::report(const Status& failure, std::int64_t row) const {
  if (is_shared_) {
    const std::lock_guard lock(owner_->mutex);
    if (owner_->failure.ok()) owner_->failure = failure;
  } else if (running_ != nullptr) {
    running_->fail(failure, row);
  } else {
    log(LogLevel::warning, failure.message());
  }
}

void World::log(LogLevel level, std::string_view message) const {
  if (options_.log) {
    const Status thrown = options_.log.call(level, message);
    if (thrown) return;
    print_thrown(thrown);
  }
  std::fprintf(stderr, "%s%.*s\n",
               level == LogLevel::print ? "" : "tidepool: ", static_cast<int>(message.size()),
               message.data());
}

void World::log_thrown(std::string_view culprit, const Status& outcome) const {
  if (!outcome) log(LogLevel::error, concat(culprit, " failed: ", outcome.message()));
}

}  // namespace tidepool::detail
