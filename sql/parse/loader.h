// Reads and parses a schema's file and everything that it imports.
#pragma once

#include <string>
#include <vector>

#include "sql/front_end.h"
#include "sql/parse/cursor.h"
#include "sql/syntax.h"
#include "tidepool/catalog.h"

namespace tidepool::sql {

struct LoadedSchema {
  /// With those of each imported file in place of its first `import`.
  std::vector<syntax::Declaration> declarations;
  /// The text, spliced in the same way.
  std::string source;
  std::vector<SourceRun> source_runs;
  std::vector<std::string> files;
  Callables callables;
  /// False if a file could not be read, so that any name may be missing.
  bool complete = true;
};

/// The paths that this file itself imports, whatever errors it has.
std::vector<std::string> imports_of(const std::string& file_name, std::string_view text);

LoadedSchema load_schema(std::string file_name, std::string text, const FileReader& read_import,
                         std::span<const SourceFile> mods, Diagnostics& diagnostics);

}  // namespace tidepool::sql
