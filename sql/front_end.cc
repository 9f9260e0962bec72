// Runs the parser and then the binder.
#include "sql/front_end.h"

#include <utility>

#include "sql/bind/id_domains.h"
#include "sql/bind/schema/declarations.h"
#include "sql/bind/schema/schema.h"
#include "sql/bind/statement.h"
#include "sql/modules.h"
#include "sql/parse/loader.h"
#include "sql/parse/parser.h"

namespace tidepool::sql {

std::optional<Schema> compile_schema(std::string file_name, std::string text, const FileReader& read_import,
                                     Diagnostics& diagnostics, const SchemaOptions& options) {
  const std::size_t errors_before = diagnostics.error_count();
  LoadedSchema loaded =
      load_schema(std::move(file_name), std::move(text), read_import, options.mods, diagnostics);
  if (!loaded.complete || diagnostics.error_count() - errors_before >= Diagnostics::kMaxKept)
    return std::nullopt;
  std::string origins =
      list_origins(loaded.declarations, loaded.files.front(), options.mods.size(), diagnostics);
  extend_tables(loaded.declarations, diagnostics);
  Schema schema =
      bind_schema(std::move(loaded.declarations), std::move(loaded.callables), diagnostics, options);
  if (diagnostics.error_count() == errors_before) check_id_domains(schema, diagnostics);
  if (diagnostics.error_count() > errors_before) return std::nullopt;
  schema.catalog.source = std::move(loaded.source);
  schema.catalog.source_runs = std::move(loaded.source_runs);
  schema.catalog.origins = std::move(origins);
  schema.files = std::move(loaded.files);
  schema.mods.assign(options.mods.begin(), options.mods.end());
  for (const auto& [name, routine] : schema.declarations->routines) {
    if (routine.declaration->span.file + options.mods.size() >= diagnostics.sources()->size())
      schema.mod_routines.insert(name);
  }
  return schema;
}

std::optional<Statement> compile_statement(const Schema& schema, std::string file_name, std::string text,
                                           Diagnostics& diagnostics, std::uint32_t first_line,
                                           std::string_view parameters) {
  const std::size_t errors_before = diagnostics.error_count();
  const std::size_t bytes = text.size();
  if (bytes > kSourceBytes.most) text.clear();
  const std::uint32_t file = diagnostics.add_file(std::move(file_name), std::move(text), first_line);
  if (!diagnostics.check_limit(kSourceBytes, bytes, {.file = file})) return std::nullopt;
  const std::optional<syntax::Statement> parsed =
      parse_statement(diagnostics, file, schema.declarations->callables);
  if (!parsed) return std::nullopt;
  std::vector<syntax::Field> declared;
  if (!parameters.empty()) {
    if (!diagnostics.check_limit(kSourceBytes, parameters.size(), {.file = file})) return std::nullopt;
    declared = parse_parameter_list(
        diagnostics, diagnostics.add_file("parameters", "(" + std::string(parameters) + ")", 1));
    if (diagnostics.error_count() > errors_before) return std::nullopt;
  }
  Statement statement = bind_statement(schema, *parsed, declared, diagnostics);
  if (diagnostics.error_count() == errors_before) check_id_domains(schema, statement, diagnostics);
  if (diagnostics.error_count() > errors_before) return std::nullopt;
  return statement;
}

}  // namespace tidepool::sql
