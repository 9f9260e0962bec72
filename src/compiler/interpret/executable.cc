// Sets up a run of each kind of program.
#include "src/compiler/interpret/executable.h"

#include <utility>

#include "src/compiler/interpret/statements.h"

namespace tidepool::interpret {
namespace {

void find_singleton(Running at) {
  const Machine& machine = at.machine;
  at.give(detail::RowRef{machine.run != nullptr ? machine.run->singleton(at.self.number)
                                                : machine.world->singleton(at.self.number)});
}

}  // namespace

bool Machine::refuel() {
  return check(stripes != nullptr ? budget->refuel_part(fuel) : budget->refuel(fuel));
}

bool Machine::lack_scratch() { return check(workspace->out_of_memory()); }

Executable::Executable(const Catalog& catalog, const loop::Program& program, Budget* budget,
                       Undoable undoable, BatchMemory* shared)
    : program_(program),
      undoable_(undoable),
      machine_{.buffers = program.buffers, .budget = budget, .meters = Meters(program.meters)} {
  Context context(catalog, program, undoable, shared != nullptr ? *shared : own_memory_, cursors_);
  first_row_ = context.values.row(0);
  for (loop::RowId id = 0; id < program.rows.size(); ++id) {
    const loop::Row& row = program.rows[id];
    if (row.of == loop::Row::Of::arguments) arguments_ = context.values.row(id);
    if (row.of == loop::Row::Of::table && context.table_of(id).kind == TableKind::singleton)
      context.out.add({always<find_singleton>, context.values.row(id), {}, row.source});
  }
  compile(context, program.body);
  code_ = std::move(context.out).finish();
}

Status Executable::execute(detail::World* world, const std::byte* arguments, const RowSink* sink) {
  Budget* budget = machine_.budget;
  if (budget != nullptr) TIDEPOOL_TRY(budget->start(world->ephemeral(), machine_.fuel));
  if (arguments_) write_value(&code_.frame[*arguments_], detail::RowRef{const_cast<std::byte*>(arguments)});
  machine_.world = world;
  machine_.sink = sink;
  machine_.arguments = arguments;
  machine_.driver_row = detail::Run::kNoRow;
  if (loop::needs_workspace(program_)) {
    run_with_workspace();
  } else {
    run_from(code_.instructions.data(), code_.frame.data(), machine_);
  }
  for (Cursor& cursor : cursors_) cursor.reset();
  Status outcome = take_failure();
  return budget != nullptr ? budget->finish(std::move(outcome)) : outcome;
}

Status Executable::take_failure() {
  Status failure = std::move(machine_.failure);
  if (machine_.failed == nullptr) [[likely]]
    return failure;
  const auto position =
      static_cast<std::size_t>(std::exchange(machine_.failed, nullptr) - code_.instructions.data());
  for (const Assembly::Origin& origin : code_.origins) {
    if (!failure.ok() && origin.begin <= position && position < origin.end)
      return detail::located(failure, origin.location.text());
  }
  return failure;
}

void Executable::run_with_workspace() {
  const std::size_t buffers = program_.buffers.size();
  Budget* budget = machine_.budget;
  detail::Workspace workspace = budget != nullptr
                                    ? detail::Workspace(budget->scratch(), budget->memory(), buffers)
                                : machine_.run != nullptr   ? detail::Workspace(*machine_.run, buffers)
                                : machine_.world != nullptr ? detail::Workspace(*machine_.world, buffers)
                                                            : detail::Workspace();
  machine_.workspace = &workspace;
  run_from(code_.instructions.data(), code_.frame.data(), machine_);
  machine_.workspace = nullptr;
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

Status Executable::run_part(detail::World& world, const std::byte* arguments, Budget* budget,
                            detail::Stripes& stripes) {
  if (arguments_) write_value(&code_.frame[*arguments_], detail::RowRef{const_cast<std::byte*>(arguments)});
  detail::Workspace workspace(budget != nullptr ? budget->part_scratch(stripes.worker) : *stripes.scratch,
                              budget != nullptr ? budget->memory() : world.memory(), program_.buffers.size());
  machine_.world = &world;
  machine_.workspace = &workspace;
  machine_.stripes = &stripes;
  machine_.budget = budget;
  machine_.fuel = budget != nullptr ? Budget::kStepsBetweenLooks : INT64_MAX;
  if (run_from(code_.instructions.data(), code_.frame.data(), machine_) && budget != nullptr)
    machine_.refuel();
  stripes.rows = &machine_.list(*program_.result);
  machine_.workspace = nullptr;
  for (Cursor& cursor : cursors_) cursor.reset();
  return take_failure();
}

Status Executable::merge(detail::World& world, detail::RowRef existing, const std::byte* captures) {
  write_value(&code_.frame[first_row_], existing);
  return execute(&world, captures, nullptr);
}

}  // namespace tidepool::interpret
