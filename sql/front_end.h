// The front end's entry points: text in, a bound tree or diagnostics out.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bound.h"
#include "sql/diagnostics.h"
#include "sql/occurrences.h"
#include "tidepool/status.h"

namespace tidepool::sql {

using FileReader = std::function<Result<std::string>(const std::string& path)>;

struct SchemaOptions {
  /// More files, which come after the schema's own. Their imports are passed over.
  std::span<const SourceFile> mods = {};
  /// A catalog that code has been compiled against. The tables and domains that have its names get their
  /// positions there, and any that the schema lacks are left empty.
  const Catalog* host = nullptr;
  /// To fill, for an editor.
  Occurrences* occurrences = nullptr;
};

/// Empty if it reported an error. An import's path is taken from the importing file's folder, and each
/// file is read once. With an empty `read_import`, every import fails. Schema::files lists what was read.
std::optional<Schema> compile_schema(std::string file_name, std::string text, const FileReader& read_import,
                                     Diagnostics& diagnostics, const SchemaOptions& options = {});

/// Binds one console statement against a schema from compile_schema. Empty if it reported an error.
/// `diagnostics` need not be the schema's: every span in the result lies in `text`.
/// `parameters` declares some of its parameters, as in "hp: int, owner: int?". The rest are inferred.
std::optional<Statement> compile_statement(const Schema& schema, std::string file_name, std::string text,
                                           Diagnostics& diagnostics, std::uint32_t first_line = 1,
                                           std::string_view parameters = {});

struct ScriptStatement {
  /// Without its `;`, and without the space and comments around it.
  std::string text;
  std::uint32_t first_line = 1;
};

/// `;` ends a statement outside brackets, strings and comments. A statement that starts with `.` ends
/// with its line.
std::vector<ScriptStatement> split_script(std::string_view script);

}  // namespace tidepool::sql
