// Hands the runtime a Program whose function pointers lead into the interpreter.
#include "src/compiler/driver/interpreted.h"

#include <algorithm>
#include <deque>

namespace tidepool::compiler {
namespace {

using interpret::Executable;

struct System {
  /// One for each worker that may run it.
  std::deque<Executable> bodies;
  std::unique_ptr<Executable> condition;
};

struct Owner {
  std::shared_ptr<const Compilation> compilation;
  std::optional<interpret::Budget> mod_budget;
  /// One for each worker.
  std::vector<interpret::BatchMemory> batch_memory;
  std::vector<std::unique_ptr<System>> systems;
  std::deque<Executable> functions;
  std::deque<Executable> commands;
};

Status run_command(void* context, detail::World& world, const std::byte* arguments) {
  return static_cast<Executable*>(context)->call(world, arguments, [](const std::byte* /*result*/) {});
}

Result<bool> run_filter(void* context, const std::byte* record) {
  bool holds = false;
  TIDEPOOL_TRY(static_cast<Executable*>(context)->evaluate(
      record, [&holds](const std::byte* result) { holds = detail::load<bool>(result); }));
  return holds;
}

Status run_view_function(void* context, const std::byte* arguments,
                         detail::RowSink<detail::RecordBytes> sink) {
  return static_cast<Executable*>(context)->evaluate(arguments,
                                                     [&sink](const std::byte* record) { sink({record}); });
}

detail::ViewCode interpret_view(const View& view, Owner& owner) {
  const auto connect = [&](detail::ViewFunction& function, const loop::Program& program) {
    function.run = run_view_function;
    function.context = &owner.functions.emplace_back(owner.compilation->catalog(), program);
  };
  detail::ViewCode code = view.code;
  for (std::size_t step = 0; step < code.steps.size(); ++step) {
    connect(code.steps[step].output, view.functions[step].output);
    if (view.functions[step].test) connect(code.steps[step].test, *view.functions[step].test);
  }
  return code;
}

}  // namespace

detail::Program interpret_program(std::shared_ptr<const Compilation> compilation, const Options& options,
                                  interpret::Budget* budget) {
  const auto owner = detail::share<Owner>();
  owner->compilation = std::move(compilation);
  const Catalog& catalog = owner->compilation->catalog();
  const std::set<std::string>& from_mods = owner->compilation->schema.mod_routines;
  if (!from_mods.empty()) owner->mod_budget.emplace(owner->compilation->mod_limits, options.allocator);
  const auto budget_of = [&](const Routine& routine) {
    return from_mods.contains(routine.program.name) ? &*owner->mod_budget : budget;
  };
  detail::Program program{.catalog = catalog, .owner = owner};
  owner->batch_memory.resize(std::clamp(options.workers, 1U, kMostWorkers));
  for (const Routine& routine : owner->compilation->systems) {
    System& system = *owner->systems.emplace_back(std::make_unique<System>());
    detail::Sharing sharing = routine.program.sharing;
    // A budget is for one whole run on one thread.
    if (from_mods.contains(routine.program.name))
      sharing = {.stirred = sharing.stirred, .unfused = "it is a mod's", .row_table = sharing.row_table};
    const bool is_shared = sharing.threads != detail::Sharing::Threads::owner;
    // The console can run one that is `on call` as a statement.
    const bool is_undoable = !catalog.systems[program.systems.size()].phase;
    for (interpret::BatchMemory& memory : owner->batch_memory) {
      if (is_shared || system.bodies.empty())
        system.bodies.emplace_back(catalog, routine.program, budget_of(routine),
                                   interpret::Undoable{is_undoable}, &memory);
    }
    detail::SystemCode code{.context = &system,
                            .explain = routine.schedule_text,
                            .sharing = std::move(sharing),
                            .is_undoable = is_undoable};
    code.run = [](void* context, detail::Run& run) {
      return static_cast<System*>(context)->bodies[run.worker].run(run);
    };
    if (routine.condition) {
      system.condition = std::make_unique<Executable>(catalog, *routine.condition, budget_of(routine));
      code.when = [](void* context, detail::Run& run) {
        return static_cast<System*>(context)->condition->test(run);
      };
    }
    program.systems.push_back(std::move(code));
  }
  for (const IndexFilter& filter : owner->compilation->index_filters) {
    program.index_filters.push_back(
        {filter.table, filter.index, run_filter, &owner->functions.emplace_back(catalog, filter.program)});
  }
  for (const Routine& command : owner->compilation->commands) {
    const loop::Record& arguments = command.program.arguments;
    program.commands.push_back({command.program.name,
                                loop::signature_of(catalog, command.program.name, arguments), run_command,
                                &owner->commands.emplace_back(catalog, command.program, budget_of(command)),
                                arguments.size, loop::text_offsets_of(arguments), owner});
  }
  for (const View& view : owner->compilation->views) program.views.push_back(interpret_view(view, *owner));
  return program;
}

Result<Database> open_interpreted(std::shared_ptr<const Compilation> compilation, Options options,
                                  interpret::Budget* budget, std::vector<detail::ExternCode> externs) {
  detail::Program program = interpret_program(compilation, options, budget);
  program.externs = std::move(externs);
  Result<Database> database = Database::open(std::move(program), std::move(options));
  if (database) live_code(*database) = {.opened = std::move(compilation), .budget = budget};
  return database;
}

detail::SystemCode code_of(Executable& system) {
  return {.run = [](void* context, detail::Run& run) { return static_cast<Executable*>(context)->run(run); },
          .context = &system,
          .is_undoable = system.is_undoable()};
}

}  // namespace tidepool::compiler
