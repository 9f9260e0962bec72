// Turns a compiled schema into a C++ header and source file.
#pragma once

#include <string>
#include <vector>

#include "src/compiler/ir/module.h"

namespace tidepool::emit {

struct Target {
  /// Such as "game.tide". The files are this with ".h" and ".cc".
  std::string file_name;
  /// Such as "game" or "studio::game".
  std::string cpp_namespace;
  /// How many source files share the routines.
  std::size_t parts = 1;
  /// Where a debugger is to find them: empty, or a path that ends with a slash.
  std::string folder = {};
};

struct Files {
  std::string header;
  std::string source;
  /// The other source files, from part 1 on.
  std::vector<std::string> parts = {};
};

/// "game.tide.cc" for part 0, then "game.tide.1.cc" and so on.
std::string source_name(const Target& target, std::size_t part);

/// The namespace for a schema file when none is asked for: its name, made an identifier.
std::string default_namespace(const std::string& file_name);

/// Fails if the namespace is not one that C++ allows, or the file's name cannot be included.
Result<Files> generate(const loop::Module& unit, const Target& target);

}  // namespace tidepool::emit
