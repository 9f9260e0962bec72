// Sets up a run of each kind of program.
#include "src/compiler/interpret/executable.h"

#include <utility>

namespace tidepool::interpret {

Executable::Executable(const Catalog& catalog, const loop::Program& program, Budget* budget,
                       Undoable undoable)
    : catalog_(catalog),
      program_(program),
      compiler_(catalog, program, undoable),
      body_(compiler_.compile(program.body)),
      machine_{.variables = std::vector<Slot>(program.variables.size()),
               .rows = std::vector<detail::RowRef>(program.rows.size()),
               .cursors = std::vector<std::optional<detail::SavedCursor>>(program.rows.size()),
               .budget = budget,
               .meters = Meters(program.meters)} {}

Status Executable::execute(detail::World* world, const std::byte* arguments, const RowSink* sink) {
  for (std::size_t i = 0; i < program_.rows.size(); ++i) {
    const loop::Row& row = program_.rows[i];
    if (row.of == loop::Row::Of::arguments) machine_.rows[i] = {const_cast<std::byte*>(arguments)};
    if (row.of == loop::Row::Of::table && catalog_.tables[row.source].kind == TableKind::singleton) {
      machine_.rows[i] = {machine_.run != nullptr ? machine_.run->singleton(row.source)
                                                  : world->singleton(row.source)};
    }
  }
  std::optional<detail::Workspace> workspace;
  Budget* budget = machine_.budget;
  if (budget != nullptr) {
    budget->start(world->ephemeral());
    TIDEPOOL_TRY(budget->refuel(machine_.fuel = 0));
    machine_.workspace = &workspace.emplace(budget->scratch(), budget->memory(), program_.buffers.size());
  } else if (loop::needs_workspace(program_)) {
    machine_.workspace = machine_.run != nullptr ? &workspace.emplace(*machine_.run, program_.buffers.size())
                         : world != nullptr      ? &workspace.emplace(*world, program_.buffers.size())
                                                 : &workspace.emplace();
  }
  machine_.world = world;
  machine_.sink = sink;
  machine_.driver_row = detail::Run::kNoRow;
  body_(machine_);
  for (std::optional<detail::SavedCursor>& cursor : machine_.cursors) cursor.reset();
  workspace.reset();
  Status outcome = std::exchange(machine_.failure, {});
  return budget != nullptr ? budget->finish(std::move(outcome)) : outcome;
}

Status Executable::call(detail::World& world, const std::byte* arguments, const RowSink& sink) {
  if (program_.role == loop::Program::Role::query) {
    const detail::QueryScope scope(world);
    TIDEPOOL_TRY(scope.status());
    return execute(&world, arguments, &sink);
  }
  detail::Transaction transaction(world);
  TIDEPOOL_TRY(transaction.status());
  machine_.transaction = &transaction;
  TIDEPOOL_TRY(execute(&world, arguments, &sink));
  return transaction.commit();
}

Status Executable::evaluate(const std::byte* arguments, const RowSink& sink) {
  return execute(nullptr, arguments, &sink);
}

bool Executable::run(detail::Run& run) {
  machine_.run = &run;
  Status status = execute(&run.world, run.arguments, nullptr);
  return status.ok() || run.fail(std::move(status), machine_.driver_row);
}

bool Executable::test(detail::Run& run) {
  bool holds = false;
  const RowSink sink = [&holds](const std::byte* record) { holds = detail::load<bool>(record); };
  machine_.run = &run;
  Status status = execute(&run.world, nullptr, &sink);
  return status.ok() ? holds : run.fail(std::move(status));
}

Status Executable::merge(detail::World& world, detail::RowRef existing, const std::byte* captures) {
  machine_.rows[0] = existing;
  return execute(&world, captures, nullptr);
}

}  // namespace tidepool::interpret
