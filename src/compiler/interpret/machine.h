// The state of one run of the interpreter, and its compiled expressions.
#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "src/compiler/interpret/meters.h"
#include "src/compiler/ir/loop.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/saved_table.h"
#include "tidepool/detail/workspace.h"
#include "tidepool/detail/world.h"

namespace tidepool::interpret {

/// A buffer that is a list of rows, whatever else it is.
inline detail::RowList& list_of(const detail::Workspace& workspace, loop::Buffer::Use use,
                                loop::BufferId id) {
  if (use == loop::Buffer::Use::hash_table) return workspace.buffer<detail::RowHashTable>(id);
  if (use == loop::Buffer::Use::best_rows) return workspace.buffer<detail::BestRows>(id);
  return workspace.buffer<detail::RowList>(id);
}

class Budget;

/// A value of any loop::Kind: a number in the first bytes of `bits`, or text with its size there.
struct Slot {
  std::uint64_t bits = 0;
  const char* text = nullptr;

  template <class T>
  static Slot of(T value) {
    Slot slot;
    if constexpr (std::is_same_v<T, std::string_view>) {
      slot = {value.size(), value.data()};
    } else {
      std::memcpy(&slot.bits, &value, sizeof(T));
    }
    return slot;
  }

  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return {text, static_cast<std::size_t>(bits)};
    } else {
      return detail::load<T>(reinterpret_cast<const std::byte*>(&bits));
    }
  }
};

/// Gets each row of outputs, in the layout of Program::outputs.
using RowSink = std::function<void(const std::byte* record)>;

struct Machine {
  std::vector<Slot> variables;
  /// An event's row has its position as its id.
  std::vector<detail::RowRef> rows;
  /// For each row that a cursor is walking or has found.
  std::vector<std::optional<detail::SavedCursor>> cursors;

  detail::World* world = nullptr;
  /// Null outside a system.
  detail::Run* run = nullptr;
  detail::Workspace* workspace = nullptr;
  detail::Transaction* transaction = nullptr;
  const RowSink* sink = nullptr;
  /// The steps until the budget is next asked. With no budget it never runs out.
  std::int64_t fuel = INT64_MAX;
  Budget* budget = nullptr;
  Meters meters{};

  Status failure;
  /// The id or position of the driver's current row.
  std::int64_t driver_row = detail::Run::kNoRow;
};

/// An expression with its types and offsets resolved.
struct Term {
  using Function = Slot (*)(const Term&, Machine&);

  Slot operator()(Machine& machine) const {
    if (function != nullptr) return function(*this, machine);
    return is_variable ? machine.variables[number] : constant;
  }

  /// Null for a variable or a constant, which are most of the operands, and need no call.
  Function function = nullptr;
  std::array<const Term*, 3> operands{};
  Slot constant;
  /// A variable or a row.
  std::uint32_t number = 0;
  bool is_variable = false;
};

/// Where a cell lies in relation to its row or record, and how it is stored there.
struct Address {
  static constexpr std::uint32_t kInBlock = ~std::uint32_t{0};

  std::byte* in(const detail::RowRef& row, Machine& machine) const {
    std::byte* cell =
        column == kInBlock ? row.cell(offset, stride) : row.external_cell(column, stride) + offset;
    return extra != nullptr ? cell + (*extra)(machine).as<std::int64_t>() : cell;
  }
  void write(std::byte* cell, Slot value) const { writer(cell, value, capacity); }

  std::uint32_t offset = 0;
  std::uint32_t stride = 0;
  /// Set where each column is an array of its own.
  std::uint32_t column = kInBlock;
  std::uint32_t capacity = 0;
  const Term* extra = nullptr;
  void (*writer)(std::byte* cell, Slot value, std::uint32_t capacity) = nullptr;
};

/// Turns a program's expressions into Terms, and owns them.
class TermCompiler {
 public:
  TermCompiler(const Catalog& catalog, const loop::Program& program);

  const Term& compile(const loop::Expr& expr);
  Address address(loop::RowId row, const loop::Cell& cell);
  /// A cell of a record whose column starts at `column_offset`. Give the record as a row's block.
  Address address_in_record(std::uint32_t column_offset, const loop::Cell& cell);

  const detail::TableLayout& layout_of(TableIndex table);
  std::uint32_t row_size_of(loop::BufferId buffer) const { return buffers_[buffer].extent.size; }
  std::uint32_t offset_of(loop::BufferId buffer, std::uint32_t field) const {
    return buffers_[buffer].offsets[field];
  }

 private:
  struct LoadTerm : Term {
    Address address;
  };

  const Term& compile_load(const loop::Node& node);
  Term::Function function_of(const loop::Node& node) const;

  const Catalog& catalog_;
  const loop::Program& program_;
  std::vector<detail::StructLayout> buffers_;
  std::map<TableIndex, detail::TableLayout> layouts_;
  std::deque<Term> terms_;
  std::deque<LoadTerm> loads_;
};

/// The function for one of TIDEPOOL_LOOP_FUNCTIONS, or for a conversion, with operands of this kind.
Term::Function find_function(loop::Op function, loop::Kind operand, loop::Kind result);

/// Calls `use` with a value of the C++ type that holds `kind`.
template <class Use>
auto with_type(loop::Kind kind, Use use) {
  switch (kind) {
    case loop::Kind::boolean: return use(bool{});
    case loop::Kind::int8: return use(std::int8_t{});
    case loop::Kind::uint8: return use(std::uint8_t{});
    case loop::Kind::int16: return use(std::int16_t{});
    case loop::Kind::uint16: return use(std::uint16_t{});
    case loop::Kind::int32: return use(std::int32_t{});
    case loop::Kind::uint32: return use(std::uint32_t{});
    case loop::Kind::int64: return use(std::int64_t{});
    case loop::Kind::uint64: return use(std::uint64_t{});
    case loop::Kind::float32: return use(float{});
    case loop::Kind::float64: return use(double{});
    case loop::Kind::text: break;
  }
  return use(std::string_view{});
}

}  // namespace tidepool::interpret
