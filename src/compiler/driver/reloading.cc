// Compiles the whole schema again, and hands the runtime a Revision: the build's code where a routine is as
// it was, and the interpreter's elsewhere.
#include "src/compiler/driver/reloading.h"

#include <algorithm>
#include <deque>

#include "src/base/strings.h"
#include "src/compiler/driver/compatibility.h"
#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/statements.h"
#include "src/runtime/scheduler/call_entries.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "src/runtime/scheduler/manifest.h"

namespace tidepool {
namespace compiler {
namespace {

using detail::concat;

/// What generated code calls in place of one of its queries or commands.
class StandIn {
 public:
  /// `routine` is null if it is gone.
  StandIn(const Catalog& catalog, std::string name, const Routine* routine)
      : catalog_(catalog), name_(std::move(name)), routine_(routine) {}

  static Status run(void* context, detail::World& world, const std::byte* arguments, const void* sink,
                    detail::ReloadedCode::Give give) {
    return static_cast<StandIn*>(context)->call(world, arguments,
                                                [=](const std::byte* row) { give(sink, row); });
  }

 private:
  Status call(detail::World& world, const std::byte* arguments, const interpret::RowSink& sink) {
    if (routine_ == nullptr) return detail::removed_by_reload(name_);
    TIDEPOOL_TRY(check_manifest(world));
    if (depth_ == code_.size()) code_.emplace_back(catalog_, routine_->program);
    interpret::Executable& code = code_[depth_++];
    Status status = routine_->program.role == loop::Program::Role::command ? code.call(world, arguments, sink)
                    : world.running() != nullptr                           ? code.read(world, arguments, sink)
                                                 : code.call(world, arguments, sink);
    --depth_;
    return status;
  }

  // A system's Query parameter has declared what the query read when the game was built.
  Status check_manifest(const detail::World& world) const {
    for (const Access& access : routine_->access) {
      const detail::Run* run = world.running();
      if (run == nullptr || detail::allows(run->system.access, access)) continue;
      return {Code::refused,
              concat("since a reload `", name_, "` ", detail::describe(catalog_, access), ", which `",
                     run->system.name, "` has not declared; undo that, or build the game again")};
    }
    return {};
  }

  const Catalog& catalog_;
  std::string name_;
  const Routine* routine_;
  /// A query's callback may run the same query.
  std::deque<interpret::Executable> code_;
  std::size_t depth_ = 0;
};

struct RevisionOwner {
  detail::Shared<void> program;
  std::deque<StandIn> stand_ins;
};

Status needs_build(const std::string& path, const std::string& misfit) {
  return {Code::incompatible,
          concat("cannot reload `", path, "`: ", misfit, "; undo that, or build and start the game again")};
}

std::string find_changed_signature(const Compilation& opened, const Declareds& built,
                                   const Declareds& wanted) {
  for (const auto& [name, before] : built) {
    const auto now = wanted.find(name);
    if (before.signature.empty() || now == wanted.end() || now->second.signature == before.signature ||
        opened.schema.mod_routines.contains(name))
      continue;
    return concat(
        "the game calls `", before.signature, "`, which is now ",
        now->second.signature.empty() ? "a system of a phase" : concat('`', now->second.signature, '`'));
  }
  return "";
}

Status revise(Database& database, const Declareds& built,
              const std::shared_ptr<const Compilation>& compilation, const Declareds& wanted) {
  detail::World& world = database.world();
  LiveCode& live = live_code(database);
  detail::Program program = interpret_program(compilation, world.options(), live.budget);
  keep_unchanged_code(world.program(), built, wanted, program);
  const auto owner = detail::share<RevisionOwner>(RevisionOwner{program.owner});
  detail::Revision revision{
      std::move(program.catalog.systems), std::move(program.systems), std::move(program.commands), {}, owner};
  for (const auto* routines : {&live.opened->queries, &live.opened->commands}) {
    for (const Routine& routine : *routines) {
      const std::string& name = routine.program.name;
      if (!world.program().is_generated || live.opened->schema.mod_routines.contains(name)) continue;
      const auto now = wanted.find(name);
      detail::ReloadedCode& code = revision.reloaded.emplace_back();
      if (now != wanted.end() && now->second.code == built.at(name).code) continue;
      code = {StandIn::run,
              &owner->stand_ins.emplace_back(compilation->catalog(), name,
                                             now != wanted.end() ? now->second.routine : nullptr)};
    }
  }
  if (world.program().is_generated) {
    Declareds compiled = built;
    std::erase_if(compiled,
                  [&](const auto& entry) { return live.opened->schema.mod_routines.contains(entry.first); });
    revision.moved = find_moved_locations(world.catalog(), compiled, wanted);
  }
  TIDEPOOL_TRY(world.revise(detail::share<detail::Revision>(std::move(revision))));
  live.reloaded = compilation;
  ++live.reloads;
  return {};
}

ReloadReport report_on(const Catalog& old_catalog, const Declareds& before, const Catalog& catalog,
                       const Declareds& after) {
  ReloadReport report;
  for (const auto& [name, now] : after) {
    const auto was = before.find(name);
    if (was == before.end()) {
      report.added.push_back(name);
    } else if (was->second.code != now.code ||
               (now.routine->program.role == loop::Program::Role::system &&
                old_catalog.systems[was->second.position] != catalog.systems[now.position])) {
      report.changed.push_back(name);
    }
  }
  for (const auto& [name, was] : before) {
    if (!after.contains(name)) report.removed.push_back(name);
  }
  return report;
}

Result<ReloadReport> try_reload(Database& database, const std::string& path, const sql::FileReader& read) {
  TIDEPOOL_TRY_VALUE(text, read(path));
  if (text.empty())
    return Status(Code::invalid_argument, concat("cannot reload `", path, "`, which is empty"));
  TIDEPOOL_TRY_VALUE(opened, opened_compilation(database));
  const Catalog& host = database.catalog();
  sql::Diagnostics diagnostics;
  std::optional<sql::Schema> schema =
      sql::compile_schema(path, std::move(text), read, diagnostics, {opened->schema.mods, &host});
  const std::shared_ptr<Compilation> compilation =
      schema ? compile(*std::move(schema), opened->settings, diagnostics, nullptr, &host) : nullptr;
  if (compilation == nullptr) return compile_failure(diagnostics);

  const detail::Program& program = database.world().program();
  const Declareds built = routines_of(*opened);
  const Declareds wanted = routines_of(*compilation);
  std::string misfit = find_misfit(*opened, *compilation, Additions::refused);
  if (misfit.empty()) misfit = find_missing_extern(program, *compilation);
  if (misfit.empty() && program.is_generated) misfit = find_changed_signature(*opened, built, wanted);
  if (!misfit.empty()) return needs_build(path, misfit);
  // A table that served a system which is gone has been left empty.
  compilation->schema.catalog.tables = host.tables;
  compilation->mod_limits = opened->mod_limits;

  const Compilation* last = live_code(database).reloaded.get();
  ReloadReport report = last == nullptr
                            ? report_on(opened->catalog(), built, compilation->catalog(), wanted)
                            : report_on(last->catalog(), routines_of(*last), compilation->catalog(), wanted);
  TIDEPOOL_TRY(revise(database, built, compilation, wanted));
  return report;
}

}  // namespace

Result<ReloadReport> reload_with(Database& database, const std::string& path, const sql::FileReader& read) {
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY(database.world().check_thread("reload"));
  TIDEPOOL_TRY(database.world().runner().check_between_frames("reload"));
  Result<ReloadReport> report = try_reload(database, path, read);
  live_code(database).last_reload = report.status();
  return report;
}

Status take_routines(Database& database, const std::shared_ptr<const Compilation>& wanted) {
  TIDEPOOL_TRY_VALUE(opened, opened_compilation(database));
  return revise(database, routines_of(*opened), wanted, routines_of(*wanted));
}

}  // namespace compiler

std::string ReloadReport::summary() const {
  std::vector<std::string> parts;
  for (const auto& [verb, names] :
       {std::pair{"changed ", &changed}, {"added ", &added}, {"removed ", &removed}}) {
    if (!names->empty()) parts.push_back(verb + join_text(*names, ", "));
  }
  return parts.empty() ? "nothing changed" : join_text(parts, "; ");
}

Result<ReloadReport> reload(Database& database, const std::string& path) {
  return compiler::reload_with(database, path, compiler::read_source);
}

}  // namespace tidepool
