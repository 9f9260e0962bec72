// Blocks, variables, branches and the ways out of them.
#include "src/compiler/interpret/statements.h"

#include <algorithm>

#include "tidepool/detail/overloaded.h"

namespace tidepool::interpret {
namespace {

bool fail(Running at) {
  const auto& node = at.details<const loop::Fail>();
  if (!node.values.empty()) {
    const auto value = [&](std::size_t i) {
      return i < node.values.size() ? at.operand<std::int64_t>(i) : 0;
    };
    return at.machine.check(detail::failure_with(node.code, node.message, {value(0), value(1), value(2)}));
  }
  return at.machine.check(node.view ? at.machine.world->saved(*node.view).status()
                                    : Status(node.code, node.message, node.name));
}

void note_mark(Running at) { at.machine.meters.note(at.details<const loop::Mark>()); }

}  // namespace

static void compile(Context& context, const loop::Declare& node) {
  const auto cell = context.next_cells.find(node.variable);
  if (cell == context.next_cells.end()) return context.values.declare(node.variable, node.value);
  context.values.evaluate(node.value, cell->second);
  context.values.declare_in(node.variable, cell->second);
}

static void compile(Context& context, const loop::Assign& node) {
  context.values.evaluate(node.value, context.values.slot_of(node.variable));
}

static void compile(Context& context, const loop::If& node) {
  const Assembler::Label otherwise = context.out.new_label();
  const Assembler::Label end = context.out.new_label();
  context.values.jump_if(node.condition, false, otherwise);
  compile(context, node.then);
  if (!node.otherwise.empty()) context.out.jump(end);
  context.out.place(otherwise);
  compile(context, node.otherwise);
  context.out.place(end);
}

static void compile(Context& context, const loop::Section& node) {
  const Assembler::Label end = context.out.new_label();
  context.scopes.push_back({Scope::Section{node.label, end}});
  compile(context, node.body);
  context.scopes.pop_back();
  context.out.place(end);
}

static void compile(Context& context, const loop::Fail& node) {
  Instruction instruction{.handler = checked<fail>, .details = &node};
  for (std::size_t i = 0; i < node.values.size(); ++i)
    instruction.operands[i] = context.values.value(node.values[i]);
  context.out.add(instruction);
}

static void compile(Context& context, const loop::Mark& node) {
  context.out.add({.handler = always<note_mark>, .details = &node});
}

void compile(Context& context, const loop::Leave& node) {
  Assembler& out = context.out;
  for (auto scope = context.scopes.rbegin();; ++scope) {
    const bool has_left = match(
        scope->of,
        [&](const Scope::Section& section) {
          if (section.label == node.label) out.jump(section.end);
          return section.label == node.label;
        },
        [&](const Scope::Loop& open) {
          for (const Instruction& instruction : open.closing) out.add(instruction);
          return false;
        },
        [&](const Scope::Batch& batch) {
          batch.exits->push_back(node.label);
          out.copy(out.constant(batch.exits->size()), batch.exit, sizeof(std::uint32_t));
          out.stop();
          return true;
        });
    if (has_left) return;
  }
}

void compile(Context& context, const loop::Block& block) {
  const auto declares = [](const loop::Statement& statement) {
    return std::holds_alternative<loop::Declare>(statement.node);
  };
  for (auto statement = block.begin(); statement != block.end(); ++statement) {
    if (statement == block.begin() || !declares(statement[-1])) {
      const auto next = std::find_if_not(statement, block.end(), declares);
      if (const auto* yield = next != block.end() ? std::get_if<loop::Yield>(&next->node) : nullptr)
        foresee(context, *yield);
    }
    const std::size_t first = context.out.position();
    std::visit([&](const auto& node) { compile(context, node); }, statement->node);
    if (loop::locates_failure(*statement)) context.out.locate(first, statement->location);
  }
}

Cursor& Context::cursor_of(loop::RowId row) {
  Cursor*& cursor = row_cursors[row];
  if (cursor == nullptr) cursor = &cursors.emplace_front();
  return *cursor;
}

}  // namespace tidepool::interpret
