// A loop that runs on batches: it cuts its source into them, and hands single rows to the register machine.
#pragma once

#include <deque>

#include "src/compiler/interpret/batch.h"
#include "src/compiler/interpret/executable.h"
#include "src/compiler/interpret/sources.h"

namespace tidepool::interpret {

struct BatchLoop {
  /// The loop's own, and then those of each inner loop that it expands.
  std::deque<Batch> batches;
  BatchSource source;
  /// The table of a list of ids or slots.
  ChunkSource::Member table;
  std::uint32_t fewest_rows = 0;
  bool starts_small = false;
  /// An open UndoLog must hear of each store, so the loop then goes row by row.
  bool stores_undoably = false;

  /// Computes the values that are the same in every lane: once, or for each batch if one of them may lag.
  const Instruction* prologue = nullptr;
  bool repeats_prologue = false;
  /// See Scope::Batch.
  Slot exit = 0;

  /// Each vector's place in the memory.
  std::vector<std::pair<Vector*, std::size_t>> places;
  BatchMemory* memory = nullptr;
  std::byte* placed_in = nullptr;
};

/// Runs all of the open loop whose BatchLoop is in `details`. Jumps instead if it had better go row by row.
const Instruction* run_batches(const Instruction* self, std::byte* frame, Machine& machine);

/// Where the rows of a batch have got to. It lives in the frame.
struct LaneCursor {
  std::uint32_t lane = 0;
  const std::uint32_t* next = nullptr;
  const std::uint32_t* end = nullptr;
};

/// The details of the step that runs Batches::by_row. The steps of Batches::after follow it.
struct RowPart {
  const Instruction* entry = nullptr;
  /// For a driver: notes the current lane's row as the one that failed.
  const Instruction* blame = nullptr;
  Slot cursor = 0;
  Slot exit = 0;
  std::optional<Slot> progress;
};
bool run_row_part(const Step& step, Batch& batch);

}  // namespace tidepool::interpret
