// Compiles each kind of statement to instructions.
#pragma once

#include <map>
#include <optional>
#include <variant>

#include "src/compiler/interpret/executable.h"
#include "src/compiler/interpret/expressions.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::interpret {

/// What a Leave passes on its way out.
struct Scope {
  struct Section {
    loop::LabelId label = 0;
    Assembler::Label end{};
  };
  /// A loop that must be closed.
  struct Loop {
    std::vector<Instruction> closing;
  };
  /// The rows of a batch, which run in a run_from() of their own. To leave it is to store one more than the
  /// label's position in `exits`, and stop.
  struct Batch {
    Slot exit = 0;
    std::vector<loop::LabelId>* exits = nullptr;
  };
  std::variant<Section, Loop, Batch> of;
};

/// One program while it is compiled.
struct Context {
  Context(const Catalog& tables, const loop::Program& source, Undoable undo, BatchMemory& memory,
          std::forward_list<Cursor>& all_cursors)
      : catalog(tables), program(source), undoable(undo), batch_memory(memory), cursors(all_cursors) {}

  const TableInfo& table_of(loop::RowId row) const { return catalog.tables[program.rows[row].source]; }
  Cursor& cursor_of(loop::RowId row);

  const Catalog& catalog;
  const loop::Program& program;
  Undoable undoable;
  BatchMemory& batch_memory;
  std::forward_list<Cursor>& cursors;
  Layouts layouts{catalog, program};
  Assembler out{};
  ExpressionCompiler values{catalog, program, layouts, out};
  std::vector<Scope> scopes{};
  std::map<loop::RowId, Cursor*> row_cursors{};
  /// For the row of each index walk: what a SkipGroup runs, but for its number of columns.
  std::map<loop::RowId, Instruction> group_skips{};
  /// For the Yield that comes next: its record, and the cell there of each variable that it hands over.
  Slot next_record = 0;
  std::map<loop::VariableId, Slot> next_cells{};
  /// The batch memory that is in use by the loops compiled so far inside the present one.
  std::size_t nested_batch_bytes = 0;
};

// In statements.cc.
void compile(Context& context, const loop::Block& block);
void compile(Context& context, const loop::Leave& node);

// In loops.cc.
void compile(Context& context, const loop::Loop& node);
/// The id or position of the loop's current row, as an int64.
loop::Expr position_in(const Context& context, const loop::Loop& node);
void compile(Context& context, const loop::SkipGroup& node);

// In lookups.cc.
void compile(Context& context, const loop::Find& node);

// In buffers.cc.
void compile(Context& context, const loop::Reset& node);
void compile(Context& context, const loop::CopyColumn& node);
void compile(Context& context, const loop::Append& node);
void compile(Context& context, const loop::FindOrAppend& node);
void compile(Context& context, const loop::Sort& node);
void compile(Context& context, const loop::Admit& node);
void compile(Context& context, const loop::Gather& node);
void compile(Context& context, const loop::MakeText& node);
void compile(Context& context, const loop::ReleaseText& node);

// In stores.cc.
void compile(Context& context, const loop::Store& node);
void compile(Context& context, const loop::Touch& node);
void compile(Context& context, const loop::RefreshGrid& node);
void compile(Context& context, const loop::WatchDisabled& node);

// In effects.cc.
void compile(Context& context, const loop::Effect& node);
void compile(Context& context, const loop::Call& node);
void compile(Context& context, const loop::Tell& node);
void compile(Context& context, const loop::Yield& node);
/// Has the variables that the Yield hands over computed straight into its record. They must be declared next.
void foresee(Context& context, const loop::Yield& node);

}  // namespace tidepool::interpret
