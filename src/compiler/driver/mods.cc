// Compiles the game's source with the mods', and opens a program that has the build's code wherever that
// still holds.
#include "tidepool/mods.h"

#include <algorithm>

#include "src/base/origins.h"
#include "src/base/strings.h"
#include "src/compiler/driver/compatibility.h"
#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/statements.h"

namespace tidepool::detail {
namespace {

constexpr const char* kGameFile = "schema";

Result<std::vector<sql::SourceFile>> files_of(std::span<const Mod> mods) {
  std::vector<sql::SourceFile> files;
  std::set<std::string_view> names = {kGameFile, ""};
  for (const Mod& mod : mods) {
    if (!names.insert(mod.name).second)
      return Status(Code::invalid_argument,
                    concat("a mod cannot be named `", mod.name, "`; give each a name of its own"));
    files.push_back({mod.name, mod.source});
  }
  return files;
}

// The game's source is one text, but a save is to know which of its files had each table.
std::string origins_with_mods(const Catalog& game, const Catalog& modded) {
  if (game.origins.empty()) return modded.origins;
  std::string text = game.origins;
  for (const Origin& origin : parse_origins(modded.origins))
    text += origin.file != kGameFile ? origin.line() : "";
  return text;
}

void keep_stored_code(const Program& built, Program& program) {
  for (const ViewCode& view : built.views)
    *std::ranges::find(program.views, view.table, &ViewCode::table) = view;
  for (const IndexFilterCode& filter : built.index_filters) {
    std::ranges::replace_if(
        program.index_filters,
        [&](const IndexFilterCode& other) {
          return other.table == filter.table && other.index == filter.index;
        },
        filter);
  }
}

}  // namespace

Result<Database> open_with_mods(Program program, Options options, std::span<const Mod> mods,
                                const RunLimits& limits) {
  if (mods.empty() || program.format_version != kFormatVersion)
    return Database::open(std::move(program), std::move(options));
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY_VALUE(files, files_of(mods));
  TIDEPOOL_TRY_VALUE(game, compiler::compile_built(program.catalog));
  sql::Diagnostics diagnostics;
  std::optional<sql::Schema> schema =
      sql::compile_schema(kGameFile, program.catalog.source, {}, diagnostics, {files, &program.catalog});
  const std::shared_ptr<compiler::Compilation> compilation =
      schema ? compiler::compile(*std::move(schema), {}, diagnostics, nullptr, &program.catalog) : nullptr;
  if (compilation == nullptr) return compiler::compile_failure(diagnostics);

  TIDEPOOL_TRY(compiler::check_mods(*game, *compilation));
  compilation->schema.catalog.origins = origins_with_mods(program.catalog, compilation->catalog());
  compilation->schema.catalog.source_runs = program.catalog.source_runs;
  compilation->mod_limits = limits;

  Program modded = compiler::interpret_program(compilation, options, nullptr);
  compiler::keep_unchanged_code(program, compiler::routines_of(*game), compiler::routines_of(*compilation),
                                modded);
  keep_stored_code(program, modded);
  modded.externs = std::move(program.externs);
  modded.is_generated = true;
  Result<Database> database = Database::open(std::move(modded), std::move(options));
  if (database) compiler::live_code(*database).opened = compilation;
  return database;
}

}  // namespace tidepool::detail
