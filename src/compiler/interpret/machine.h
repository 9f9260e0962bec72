// The register machine that runs whatever goes row by row: its state, and the form of its instructions.
//
// Every variable, constant, row and intermediate value has a slot in one array of bytes, the frame. An
// instruction is a function that is specialised for its types, with the slots that it works on.
#pragma once

#include <array>
#include <functional>
#include <string_view>

#include "src/compiler/interpret/meters.h"
#include "tidepool/detail/stripes.h"
#include "tidepool/detail/workspace.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
class Transaction;
}

namespace tidepool::interpret {

class Budget;
struct Instruction;

/// Gets each row of outputs, in the layout of Program::outputs.
using RowSink = std::function<void(const std::byte* record)>;

/// The state of one run, apart from its frame. A call that returns false has set `failure`.
struct Machine {
  bool check(Status status) {
    if (status.ok()) [[likely]]
      return true;
    failure = std::move(status);
    return false;
  }
  /// Counts work against the run's budget, if it has one.
  bool spend(std::size_t steps) {
    fuel -= static_cast<std::int64_t>(steps);
    return fuel >= 0 || refuel();
  }
  bool refuel();
  /// For a buffer that could not grow. Always false.
  bool lack_scratch();

  template <class Kind>
  Kind& buffer(loop::BufferId id) const {
    return workspace->buffer<Kind>(id);
  }
  /// A buffer that is a list of rows, whatever else it is.
  detail::RowList& list(loop::BufferId id) const {
    const loop::Buffer::Use use = buffers[id].use;
    if (use == loop::Buffer::Use::hash_table) return buffer<detail::RowHashTable>(id);
    return use == loop::Buffer::Use::best_rows ? buffer<detail::BestRows>(id) : buffer<detail::RowList>(id);
  }

  std::span<const loop::Buffer> buffers;
  detail::World* world = nullptr;
  /// Null outside a system.
  detail::Run* run = nullptr;
  detail::Workspace* workspace = nullptr;
  detail::Transaction* transaction = nullptr;
  const RowSink* sink = nullptr;
  const std::byte* arguments = nullptr;
  /// Null outside the part of a query that workers share.
  detail::Stripes* stripes = nullptr;
  /// The steps until the budget is next asked. With no budget it never runs out.
  std::int64_t fuel = INT64_MAX;
  Budget* budget = nullptr;
  Meters meters{};

  Status failure;
  /// The innermost that reported it, or null.
  const Instruction* failed = nullptr;
  /// The id or position of the driver's current row.
  std::int64_t driver_row = detail::Run::kNoRow;
};

/// An offset in the frame. A number takes its own size there, text is a TextCell, and a row is a RowRef.
using Slot = std::uint32_t;

template <class T>
T read_value(const std::byte* place) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return detail::load<detail::TextCell>(place).view();
  } else {
    return detail::load<T>(place);
  }
}

template <class T>
void write_value(std::byte* place, T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    detail::store(place, detail::TextCell::of(value));
  } else {
    detail::store(place, value);
  }
}

/// Where a cell lies in relation to its row.
struct CellPlace {
  enum class Form : std::uint8_t {
    record,   ///< The row's block holds just that row.
    block,    ///< It holds many, column by column.
    columns,  ///< It lists one array for each column.
  };

  std::byte* in(detail::RowRef row, Form known) const {
    if (known == Form::record) return row.block + offset;
    return known == Form::block ? row.cell(offset, stride) : row.external_cell(column, stride) + offset;
  }
  std::byte* in(detail::RowRef row) const { return in(row, form); }

  std::uint32_t offset = 0;
  std::uint32_t stride = 0;
  ColumnIndex column = 0;
  Form form = Form::record;
};

struct Instruction {
  /// Runs this instruction and perhaps some that follow. Returns the next to run, or null to stop.
  using Handler = const Instruction* (*)(const Instruction* self, std::byte* frame, Machine& machine);

  Handler handler = nullptr;
  Slot result = 0;
  std::array<Slot, 3> operands{};
  /// A table, a buffer or a size.
  std::uint32_t number = 0;
  CellPlace cell{};
  /// Whatever else the handler needs.
  const void* details = nullptr;
  /// Where it jumps.
  const Instruction* target = nullptr;
};

/// Runs from `entry` until an instruction stops. False if one failed.
inline bool run_from(const Instruction* entry, std::byte* frame, Machine& machine) {
  while (entry != nullptr) entry = entry->handler(entry, frame, machine);
  return machine.failure.ok();
}

/// An instruction as it runs.
struct Running {
  template <class T>
  T operand(std::size_t position) const {
    return read_value<T>(frame + self.operands[position]);
  }
  std::byte* place_of(std::size_t position) const { return frame + self.operands[position]; }
  /// An object that lives in an operand's slot.
  template <class T>
  T& state(std::size_t position = 0) const {
    return *reinterpret_cast<T*>(place_of(position));
  }
  template <class T>
  T& details() const {
    return *static_cast<T*>(const_cast<void*>(self.details));
  }
  template <class T>
  void give(T value) const {
    write_value(frame + self.result, value);
  }

  detail::Table& table() const { return machine.world->table(self.number); }
  detail::RowList& list() const { return machine.list(self.number); }
  detail::RowHashTable& hash_table() const { return buffer<detail::RowHashTable>(); }
  template <class Kind>
  Kind& buffer() const {
    return machine.buffer<Kind>(self.number);
  }

  const Instruction& self;
  std::byte* frame;
  Machine& machine;
};

// These make a handler of a function that takes a Running. Going forward is a tail call, which is much
// quicker than returning to run_from(). Going back returns, and the Assembler adds returns to long stretches,
// so the stack stays shallow even where the C++ compiler keeps the calls.

inline const Instruction* go_to(const Instruction* next, std::byte* frame, Machine& machine) {
  return next->handler(next, frame, machine);
}

template <auto kBody>
const Instruction* always(const Instruction* self, std::byte* frame, Machine& machine) {
  kBody(Running{*self, frame, machine});
  return go_to(self + 1, frame, machine);
}

/// The body returns false if it failed.
template <auto kBody>
const Instruction* checked(const Instruction* self, std::byte* frame, Machine& machine) {
  if (kBody(Running{*self, frame, machine})) [[likely]]
    return go_to(self + 1, frame, machine);
  if (machine.failed == nullptr) machine.failed = self;
  return nullptr;
}

/// Jumps forward if the test gives `kWhen`.
template <auto kTest, bool kWhen>
const Instruction* jump_when(const Instruction* self, std::byte* frame, Machine& machine) {
  if (kTest(Running{*self, frame, machine}) == kWhen) return go_to(self->target, frame, machine);
  return go_to(self + 1, frame, machine);
}

/// Jumps back while there is another row, each of which costs `kSteps` of the budget.
template <auto kAdvance, std::size_t kSteps = 1>
const Instruction* repeat_while(const Instruction* self, std::byte* frame, Machine& machine) {
  if (!kAdvance(Running{*self, frame, machine})) return go_to(self + 1, frame, machine);
  return kSteps == 0 || machine.spend(kSteps) ? self->target : nullptr;
}

}  // namespace tidepool::interpret
