// Lays out a frame and the instructions that work on it.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "src/compiler/interpret/machine.h"

namespace tidepool::interpret {

/// Moving it leaves all of its addresses as they are.
struct Assembly {
  /// The instructions from `begin` to before `end` are those of one statement.
  struct Origin {
    std::size_t begin = 0;
    std::size_t end = 0;
    loop::SourceLocation location;
  };

  std::vector<Instruction> instructions;
  /// It starts as zeros, but for the constants.
  std::vector<std::byte> frame;
  /// What the instructions point to.
  std::vector<std::shared_ptr<void>> details;
  /// For those whose failures are located.
  std::vector<Origin> origins;
};

class Assembler {
 public:
  enum class Label : std::uint32_t {};

  /// No slot is given out twice, so a value lasts until its own instruction runs again.
  Slot new_slot(std::size_t size);
  template <class T>
  Slot new_slot() {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= sizeof(std::uint64_t));
    return new_slot(sizeof(T));
  }
  /// The slot's first bytes are the low ones of `bits`.
  Slot constant(std::uint64_t bits);
  /// The text must outlive the assembly.
  Slot constant(std::string_view text);

  /// Makes an object that lasts as long as the assembly.
  template <class T, class... Arguments>
  T& keep(Arguments&&... arguments) {
    const auto kept = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    assembly_.details.push_back(kept);
    return *kept;
  }

  Label new_label();
  /// Makes the label stand for the next instruction.
  void place(Label label);
  /// Sets `entry` to the label's instruction, once that has an address.
  void link(Label label, const Instruction*& entry) { entries_.emplace_back(label, &entry); }

  void add(const Instruction& instruction);
  /// Only a handler made by repeat_while() may have an earlier target.
  void add(const Instruction& instruction, Label target);
  void jump(Label target);
  /// Ends the innermost run_from().
  void stop();
  void copy(Slot from, Slot to, std::uint32_t size);

  /// That of the next instruction.
  std::size_t position() const { return assembly_.instructions.size(); }
  /// Says where the instructions from `first` on were written.
  void locate(std::size_t first, const loop::SourceLocation& location) {
    assembly_.origins.push_back({first, position(), location});
  }

  Assembly finish() &&;

 private:
  Assembly assembly_;
  std::map<std::uint64_t, Slot> constants_;
  /// Each label's position.
  std::vector<std::size_t> labels_;
  std::vector<std::pair<std::size_t, Label>> jumps_;
  std::vector<std::pair<Label, const Instruction**>> entries_;
};

}  // namespace tidepool::interpret
