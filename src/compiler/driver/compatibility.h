// Compares a schema with the one that a running program was built from, for reloads and mods.
#pragma once

#include <map>
#include <string>

#include "src/compiler/driver/compilation.h"
#include "tidepool/detail/program.h"

namespace tidepool::compiler {

/// A query, command or system.
struct Declared {
  const Routine* routine = nullptr;
  /// Among those of its kind.
  std::size_t position = 0;
  /// Its loop programs. Where two have the same, the code of one will do for the other.
  std::string code;
  /// What generated C++ relies on to call it. Empty for a system of a phase.
  std::string signature;
};
using Declareds = std::map<std::string, Declared>;

Declareds routines_of(const Compilation& compilation);

enum class Additions : bool { refused, allowed };

/// Why the stores or the code of `built` would not do for `wanted`, which was compiled with that as its host.
/// Empty if they would. `additions` is about tables, types and the members of domains.
std::string find_misfit(const Compilation& built, const Compilation& wanted, Additions additions);
/// The same for the `extern fn`s of generated code.
std::string find_missing_extern(const detail::Program& built, const Compilation& wanted);

/// Whether a build of `game` could take the mods of `modded`, which was compiled with that as its host.
Status check_mods(const Compilation& game, const Compilation& modded);

/// For the routines that the two have alike. `built` was compiled from the source in `host`.
std::vector<detail::MovedLocation> find_moved_locations(const Catalog& host, const Declareds& built,
                                                        const Declareds& wanted);

/// Gives `program`, which is of `wanted`, the generated code that `opened` has for each system and command
/// that `built` has alike.
void keep_unchanged_code(const detail::Program& opened, const Declareds& built, const Declareds& wanted,
                         detail::Program& program);

}  // namespace tidepool::compiler
