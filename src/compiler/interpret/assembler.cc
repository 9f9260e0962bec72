// Resolves labels, and bounds how many instructions can call each other before one returns.
#include "src/compiler/interpret/assembler.h"

#include <cassert>

#include "src/compiler/interpret/signatures.h"

namespace tidepool::interpret {
namespace {

// The code is cut into stretches of this many instructions, and every way out of one returns to run_from().
constexpr std::size_t kStretch = 128;

const Instruction* return_next(const Instruction* self, std::byte* /*frame*/, Machine& /*machine*/) {
  return self + 1;
}

const Instruction* return_target(const Instruction* self, std::byte* /*frame*/, Machine& /*machine*/) {
  return self->target;
}

const Instruction* jump_forward(const Instruction* self, std::byte* frame, Machine& machine) {
  return go_to(self->target, frame, machine);
}

template <class T>
void copy_slot(Running at) {
  at.give(at.operand<T>(0));
}

}  // namespace

Slot Assembler::new_slot(std::size_t size) {
  const std::size_t slot = assembly_.frame.size();
  assembly_.frame.resize(slot + (size + 7) / 8 * 8);
  return static_cast<Slot>(slot);
}

Slot Assembler::constant(std::uint64_t bits) {
  const auto [entry, is_new] = constants_.try_emplace(bits);
  if (is_new) {
    entry->second = new_slot<std::uint64_t>();
    write_value(&assembly_.frame[entry->second], bits);
  }
  return entry->second;
}

Slot Assembler::constant(std::string_view text) {
  const Slot slot = new_slot<detail::TextCell>();
  write_value(&assembly_.frame[slot], text);
  return slot;
}

Assembler::Label Assembler::new_label() {
  labels_.emplace_back();
  return static_cast<Label>(labels_.size() - 1);
}

void Assembler::place(Label label) {
  labels_[static_cast<std::size_t>(label)] = assembly_.instructions.size();
}

void Assembler::add(const Instruction& instruction) {
  assert(instruction.handler != nullptr);
  std::vector<Instruction>& code = assembly_.instructions;
  if (code.size() % kStretch == kStretch - 1) code.push_back({return_next});
  code.push_back(instruction);
}

void Assembler::add(const Instruction& instruction, Label target) {
  add(instruction);
  jumps_.emplace_back(assembly_.instructions.size() - 1, target);
}

void Assembler::jump(Label target) { add({jump_forward}, target); }

void Assembler::stop() { add({return_target}); }

void Assembler::copy(Slot from, Slot to, std::uint32_t size) {
  if (from != to) add({with_size(size, []<class T>(T) { return &always<copy_slot<T>>; }), to, {from}});
}

Assembly Assembler::finish() && {
  stop();
  std::vector<Instruction>& code = assembly_.instructions;
  const auto position_of = [&](Label label) { return labels_[static_cast<std::size_t>(label)]; };
  std::vector<std::pair<std::size_t, std::size_t>> targets;
  for (auto [from, label] : jumps_) {
    if (position_of(label) / kStretch > from / kStretch) {
      targets.emplace_back(from, code.size());
      from = code.size();
      code.push_back({return_target});
    }
    targets.emplace_back(from, position_of(label));
  }
  for (const auto& [from, to] : targets) code[from].target = &code[to];
  for (const auto& [label, entry] : entries_) *entry = &code[position_of(label)];
  return std::move(assembly_);
}

}  // namespace tidepool::interpret
