// Compiles expressions, loads and stores to instructions, and knows the slot of each variable and row.
#pragma once

#include <map>
#include <vector>

#include "src/compiler/interpret/assembler.h"
#include "src/compiler/interpret/layouts.h"

namespace tidepool::interpret {

class ExpressionCompiler {
 public:
  /// All four must outlive it.
  ExpressionCompiler(const Catalog& catalog, const loop::Program& program, Layouts& layouts, Assembler& out);

  /// A slot that holds the value. It may be a variable's own.
  Slot value(const loop::Expr& expr);
  /// The same, for a place where the program itself might not compute it: a row that is missing gives zeros.
  Slot speculate(const loop::Expr& expr);
  void evaluate(const loop::Expr& expr, Slot into);
  /// Jumps forward if the condition is `when`.
  void jump_if(const loop::Expr& condition, bool when, Assembler::Label target);

  void declare(loop::VariableId variable, const loop::Expr& expr);
  /// For a variable that an instruction sets.
  Slot declare(loop::VariableId variable);
  void declare_in(loop::VariableId variable, Slot slot) { variables_[variable] = slot; }
  Slot slot_of(loop::VariableId variable) const { return variables_[variable]; }
  /// From now on each read of the variable is this instruction, which gives its value. Or no longer.
  void import(loop::VariableId variable, const Instruction& read) { imports_[variable] = read; }
  void end_import(loop::VariableId variable) { imports_.erase(variable); }

  Slot row(loop::RowId id) const { return rows_ + id * static_cast<Slot>(sizeof(detail::RowRef)); }

  /// Writes the cell in place.
  void store(loop::RowId id, const loop::Cell& cell, const loop::Expr& expr);
  /// The same, where `to` holds the row.
  void store(Slot to, CellPlace place, const loop::Cell& cell, const loop::Expr& expr);
  /// Fills fields of a record in the frame. Its columns lie at `offsets`.
  void fill(Slot record, const std::vector<std::uint32_t>& offsets, const std::vector<loop::Field>& fields);

 private:
  /// Null unless the value is in a slot already.
  std::optional<Slot> resident(const loop::Node& node);
  void choose(const loop::Expr& expr, Slot into);
  /// For a load or a row's handle.
  void read_row(const loop::Expr& expr, Slot into);
  void load(Slot from, CellPlace place, const loop::Cell& cell, Slot into);
  /// A row whose block starts at the cell.
  Slot address(Slot of, CellPlace place, const loop::Expr& extra);
  Instruction with_operands(Instruction::Handler handler, const loop::Node& node);

  const Catalog& catalog_;
  const loop::Program& program_;
  Layouts& layouts_;
  Assembler& out_;
  Slot rows_;
  std::vector<Slot> variables_;
  std::map<loop::VariableId, Instruction> imports_;
  bool is_speculating_ = false;
};

}  // namespace tidepool::interpret
