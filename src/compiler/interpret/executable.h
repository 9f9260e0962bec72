// The interpreter's face: a loop program made ready to run.
#pragma once

#include <forward_list>
#include <memory>
#include <optional>

#include "src/compiler/interpret/assembler.h"
#include "src/compiler/interpret/budget.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::interpret {

/// Whether a system's stores are compiled to go through the store's UndoLog while that is open.
enum class Undoable : bool { no, yes };

using Cursor = std::optional<detail::SavedCursor>;

/// Holds the values of batches. Executables that never run at the same time may share one, which then stays
/// in the cache from one to the next.
class BatchMemory {
 public:
  /// Moves the memory, so it is only for while nothing runs.
  void reserve(std::size_t bytes) { lines_.resize(std::max(lines_.size(), bytes / sizeof(Line) + 1)); }
  std::byte* data() { return lines_.data()->bytes.data(); }

 private:
  struct alignas(detail::kBlockAlignment) Line {
    std::array<std::byte, detail::kBlockAlignment> bytes;
  };
  std::vector<Line> lines_;
};

/// The catalog and the program must outlive it. It runs one call at a time, and `arguments` are in the
/// layout of Program::arguments.
class Executable {
 public:
  /// With a budget, each run is held to its limits. That and `shared` must outlive it too.
  Executable(const Catalog& catalog, const loop::Program& program, Budget* budget = nullptr,
             Undoable undoable = Undoable::no, BatchMemory* shared = nullptr);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  bool is_undoable() const { return undoable_ == Undoable::yes; }

  /// For a query or a command. A command's row reaches `sink` before its commit, which may still fail.
  Status call(detail::World& world, const std::byte* arguments, const RowSink& sink);
  /// For a query whose caller has a QueryScope, or is a system that has declared what the query reads.
  Status read(detail::World& world, const std::byte* arguments, const RowSink& sink) {
    return execute(&world, arguments, &sink);
  }
  /// For a function.
  Status evaluate(const std::byte* arguments, const RowSink& sink);
  /// For a system, and for its condition: whether it ran to the end, and whether the condition holds.
  bool run(detail::Run& run);
  bool test(detail::Run& run);
  /// For a part, on any thread. `budget` is that of its query, or null.
  Status run_part(detail::World& world, const std::byte* arguments, Budget* budget, detail::Stripes& stripes);
  /// For a merge.
  Status merge(detail::World& world, detail::RowRef existing, const std::byte* captures);

  const Meters& meters() const { return machine_.meters; }

 private:
  Status execute(detail::World* world, const std::byte* arguments, const RowSink* sink);
  void run_with_workspace();
  Status take_failure();

  const loop::Program& program_;
  Undoable undoable_;
  BatchMemory own_memory_;
  std::forward_list<Cursor> cursors_;
  Assembly code_;
  Slot first_row_ = 0;
  std::optional<Slot> arguments_;
  Machine machine_;
};

}  // namespace tidepool::interpret
