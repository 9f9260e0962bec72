// The passes over a loop program, in their order. Switching one off changes speed and never results.
#pragma once

#include <set>
#include <span>
#include <string_view>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

struct Pass {
  std::string_view name;
  void (*run)(const Catalog& catalog, Program& program) = nullptr;
  /// The program is wrong without it, so it has no switch.
  bool is_required = false;
};

std::span<const Pass> all_passes();

/// Which passes run. All do, until one is disabled.
class PassSwitches {
 public:
  /// False, with nothing changed, unless a pass of this name can be switched off.
  bool disable(std::string_view name);
  bool allow(const Pass& pass) const { return !disabled_.contains(pass.name); }

 private:
  std::set<std::string_view> disabled_;
};

/// Picks the filters for the pass `quiet_words`. It takes every system that runs in each frame, before their
/// passes, since all that store to such a filter's columns must say so.
void choose_quiet_filters(const Catalog& catalog, std::span<Program* const> systems);

/// Runs the passes on a lowered program and on its merges. With `verifies`, it checks the program first and
/// after each pass, and aborts with the name of the one that broke it. The catalog must already say which
/// tables are the targets of handles.
void run_passes(const Catalog& catalog, Program& program, const PassSwitches& switches, bool verifies);

}  // namespace tidepool::loop
