// Adds a C function to the schedule, under a manifest that is given as names.
#include "src/base/strings.h"
#include "src/c/session.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::c {
namespace {

static_assert(static_cast<int>(Phase::frame_end) == TIDEPOOL_PHASE_FRAME_END);

// The database owns it, and may outlive the handle that added it.
struct ForeignSystem {
  TidepoolSystemFunction function = nullptr;
  void* context = nullptr;
  std::shared_ptr<const LastFailure> failure;
  std::shared_ptr<const bool> has_ended;
};

bool run_foreign_system(void* state, detail::Run& run) {
  const ForeignSystem& system = *static_cast<const ForeignSystem*>(state);
  // Events count as read whether or not the system looks, so that none pile up for it.
  for (const Access& line : run.system.access) {
    if (line.mode == AccessMode::read && run.world.catalog().tables[line.table].kind == TableKind::event)
      run.world.events(line.table).read(run.reader);
  }
  if (*system.has_ended) return true;
  const TidepoolTime time{run.dt, run.fixed_dt, run.alpha, run.unscaled_dt, run.frame, run.fixed_tick};
  const std::uint64_t failures = system.failure->count();
  const TidepoolCode code = system.function(system.context, &time);
  detail::DefaultFloatMode::enforce();
  if (code != TIDEPOOL_OK) run.fail(system.failure->returned(code, failures, "its function"));
  return run.failure.ok();
}

Status declare_columns(const TableShape& shape, const char* name, AccessMode mode,
                       detail::Manifest& manifest) {
  const std::vector<ColumnInfo>& columns = shape.info.columns;
  const auto add = [&](ColumnIndex column) {
    manifest.add({shape.index, column, column == shape.info.id_column ? AccessMode::read : mode});
  };
  if (name == nullptr) {
    for (ColumnIndex column = 0; column < columns.size(); ++column) add(column);
    return {};
  }
  if (const std::optional<ColumnIndex> column = shape.info.find_column(name)) {
    add(*column);
    return {};
  }
  return {Code::not_found,
          detail::concat(shape.info.name, " has no column `", name, "`; a manifest names whole ones: ",
                         join_text(columns, ", ", [](const ColumnInfo& info) { return info.name; }))};
}

Status check_no_column(const TidepoolAccess& line) {
  if (line.column == nullptr) return {};
  return {Code::invalid_argument,
          detail::concat("this access to ", line.table, " is to whole rows; give no column")};
}

Status declare_line(Session& session, const TidepoolAccess& line, detail::Manifest& manifest) {
  switch (line.mode) {
    case TIDEPOOL_ACCESS_READ: {
      TIDEPOOL_TRY_VALUE(shape,
                         session.shape(line.table, "declare a read",
                                       {TableKind::ephemeral, TableKind::singleton, TableKind::event}));
      if (shape->info.kind != TableKind::event)
        return declare_columns(*shape, line.column, AccessMode::read, manifest);
      manifest.add({shape->index, std::nullopt, AccessMode::read});
      return check_no_column(line);
    }
    case TIDEPOOL_ACCESS_WRITE: {
      TIDEPOOL_TRY_VALUE(
          shape, session.shape(line.table, "declare a write", {TableKind::ephemeral, TableKind::singleton}));
      return declare_columns(*shape, line.column, AccessMode::write, manifest);
    }
    case TIDEPOOL_ACCESS_SEND: {
      TIDEPOOL_TRY_VALUE(shape, session.shape(line.table, "declare a send", {TableKind::event}));
      manifest.add({shape->index, std::nullopt, AccessMode::append});
      return check_no_column(line);
    }
    case TIDEPOOL_ACCESS_RECORD: {
      if (line.table == nullptr) return null_argument("table");
      TIDEPOOL_TRY_VALUE(domain, session.domain(line.table));
      manifest.add_records(domain);
      return check_no_column(line);
    }
    default:
      return {Code::invalid_argument,
              detail::concat("a manifest's `mode` is ", line.mode, "; give a TidepoolAccessMode")};
  }
}

std::vector<std::string> listed_names(const char* list) {
  std::vector<std::string> names;
  for (const std::string_view name : split(list != nullptr ? list : "", ',')) {
    if (!compiler::trimmed(name).empty()) names.emplace_back(compiler::trimmed(name));
  }
  return names;
}

Status add_foreign_system(Session& session, const TidepoolSystem* given, ForeignSystem system) {
  TIDEPOOL_TRY_VALUE(options, read_options(given));
  TIDEPOOL_TRY(session.world.may_restructure("add a system"));
  if (options.phase >= kPhaseCount)
    return {Code::invalid_argument, detail::concat("`phase` is ", options.phase, "; give a TidepoolPhase")};
  if (options.manifest == nullptr && options.manifest_count != 0) return null_argument("manifest");
  detail::Manifest manifest{session.schema->catalog, {}};
  for (const TidepoolAccess& line : std::span(options.manifest, options.manifest_count))
    TIDEPOOL_TRY(declare_line(session, line, manifest));
  SystemInfo info{.name = text_or_empty(options.name),
                  .phase = static_cast<Phase>(options.phase),
                  .before = listed_names(options.before),
                  .after = listed_names(options.after),
                  .group = text_or_empty(options.group),
                  .every = options.every != 0 ? options.every : 1,
                  .access = std::move(manifest.access)};
  const detail::Shared<void> state = detail::share<ForeignSystem>(std::move(system));
  return session.world.runner().schedule().add(
      std::move(info), {.run = run_foreign_system, .context = state.get(), .explain = "hand-written"}, state);
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_add_system(TidepoolDatabase* database, const TidepoolSystem* system,
                                 TidepoolSystemFunction function, void* context) {
  namespace c = tidepool::c;
  return c::with_session(database, [&](c::Session& session) {
    if (system == nullptr || function == nullptr)
      return c::null_argument(system == nullptr ? "system" : "function");
    return c::add_foreign_system(session, system, {function, context, database->failure, session.has_ended});
  });
}
