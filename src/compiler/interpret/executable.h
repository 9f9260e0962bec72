// The interpreter's face: a loop program made ready to run.
#pragma once

#include "src/compiler/interpret/steps.h"

namespace tidepool::interpret {

/// The catalog and the program must outlive it. It runs one call at a time, and `arguments` are in the
/// layout of Program::arguments.
class Executable {
 public:
  /// With a budget, which must outlive it too, each run is held to its limits.
  Executable(const Catalog& catalog, const loop::Program& program, Budget* budget = nullptr,
             Undoable undoable = Undoable::no);

  bool is_undoable() const { return compiler_.undoable() == Undoable::yes; }

  /// For a query or a command. A command's row reaches `sink` before its commit, which may still fail.
  Status call(detail::World& world, const std::byte* arguments, const RowSink& sink);
  /// For a function.
  Status evaluate(const std::byte* arguments, const RowSink& sink);
  /// For a system, and for its condition: whether it ran to the end, and whether the condition holds.
  bool run(detail::Run& run);
  bool test(detail::Run& run);
  /// For a merge.
  Status merge(detail::World& world, detail::RowRef existing, const std::byte* captures);

  const Meters& meters() const { return machine_.meters; }

 private:
  Status execute(detail::World* world, const std::byte* arguments, const RowSink* sink);

  const Catalog& catalog_;
  const loop::Program& program_;
  StepCompiler compiler_;
  Step body_;
  Machine machine_;
};

}  // namespace tidepool::interpret
