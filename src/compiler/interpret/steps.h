// Turns a program's statements into closures.
#pragma once

#include <memory>

#include "src/compiler/interpret/budget.h"
#include "src/compiler/interpret/machine.h"

namespace tidepool::interpret {

class Executable;

/// How a step ended: normally, with Machine::failure, or by leaving the section `kLeave + label`.
using Flow = std::uint32_t;
inline constexpr Flow kNext = 0;
inline constexpr Flow kFailed = 1;
inline constexpr Flow kLeave = 2;

using Step = std::function<Flow(Machine&)>;

inline Flow check(Machine& machine, Status status) {
  if (status.ok()) return kNext;
  machine.failure = std::move(status);
  return kFailed;
}

/// Counts work against the run's budget, if it has one.
inline Flow spend(Machine& machine, std::size_t steps = 1) {
  machine.fuel -= static_cast<std::int64_t>(steps);
  if (machine.fuel >= 0) [[likely]]
    return kNext;
  return check(machine, machine.budget->refuel(machine.fuel));
}

/// Runs each until one does not end normally.
Step in_turn(std::vector<Step> steps);

/// Whether a system's stores are compiled to go through the store's UndoLog while that is open.
enum class Undoable : bool { no, yes };

class StepCompiler {
 public:
  /// Both must outlive it, and it must outlive the steps.
  StepCompiler(const Catalog& catalog, const loop::Program& program, Undoable undoable);
  ~StepCompiler();

  Undoable undoable() const { return undoable_; }

  Step compile(const loop::Block& block);

 private:
  // In steps.cc.
  Step compile(const loop::Declare& node);
  Step compile(const loop::Assign& node);
  Step compile(const loop::MakeText& node);
  static Step compile(const loop::ReleaseText& node);
  Step compile(const loop::Store& node);
  Step store(const loop::Store& node);
  Step compile(const loop::If& node);
  static Step compile(const loop::Fail& node);
  Step compile(const loop::Section& node);
  static Step compile(const loop::Leave& node);
  Step compile(const loop::Reset& node);
  Step compile(const loop::Append& node);
  Step compile(const loop::FindOrAppend& node);
  Step compile(const loop::Sort& node);
  Step compile(const loop::Admit& node);
  static Step compile(const loop::Mark& node);

  // In loops.cc.
  Step compile(const loop::Find& node);
  Step compile(const loop::Loop& node);
  static Step compile(const loop::SkipGroup& node);
  static Step compile(const loop::RefreshGrid& node);
  Step compile(const loop::Touch& node) const;
  static Step compile(const loop::WatchDisabled& node);
  struct LoopBody;
  class Hints;

  Step repeat(const loop::AllRows& source, const LoopBody& body);
  Step repeat(const loop::Counter& source, const LoopBody& body);
  Step repeat(const loop::BoxRows& source, const LoopBody& body);
  Step repeat(const loop::IndexRows& source, const LoopBody& body);
  Step repeat(const loop::HashedRows& source, const LoopBody& body);
  Step walk_saved_index(const loop::IndexRows& source, const LoopBody& body);

  // In scans.cc.
  struct ScanBody;
  ScanBody compile_scan_body(const loop::Loop& node, const std::vector<loop::RowId>& rows);
  Step scan_chunks(const loop::Loop& node, const std::vector<loop::RowId>& own);
  Step scan_saved(const loop::Loop& node, loop::RowId row);

  // In effects.cc.
  Step compile(const loop::Effect& node);
  Step compile(const loop::Yield& node);
  Step compile(const loop::Call& node);
  struct Filler;
  struct Merging;
  Filler filler(const std::vector<loop::Field>& fields, const std::vector<std::uint32_t>& column_offsets);
  Step record(const loop::Effect& node, Filler fill);
  Step save(const loop::Effect& node, Filler fill);

  const Catalog& catalog_;
  const loop::Program& program_;
  Undoable undoable_;
  TermCompiler terms_;
  std::vector<std::shared_ptr<Merging>> merges_;
};

}  // namespace tidepool::interpret
