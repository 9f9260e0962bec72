// A compilation never changes, so any thread may plan against it.
#include "src/inspector/statement.h"

#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/statements.h"

namespace tidepool::inspector {
namespace {

// With no place, which would be in a text that the user has not seen.
Status first_mistake(const sql::Diagnostics& diagnostics) {
  const sql::Diagnostic& mistake =
      *std::ranges::find(diagnostics.items(), sql::Severity::error, &sql::Diagnostic::severity);
  if (mistake.problem == sql::Problem::syntax_error && diagnostics.locate(mistake.span).column == 1 &&
      diagnostics.text_of(mistake.span) == ")")
    return {Code::compile, "the condition is unfinished"};
  return {Code::compile, detail::concat(mistake.message, mistake.help.empty() ? "" : "; ", mistake.help)};
}

}  // namespace

Result<std::unique_ptr<Statement>> Statement::plan(std::shared_ptr<const compiler::Compilation> compilation,
                                                   const std::string& text, const std::string& parameters,
                                                   const RunLimits& limits) {
  constexpr double kHuge = 1e9;
  const detail::DefaultFloatMode float_mode;
  sql::Diagnostics diagnostics;
  const std::optional<sql::Statement> bound =
      sql::compile_statement(compilation->schema, "request", text, diagnostics, 1, parameters);
  if (!bound) return first_mistake(diagnostics);
  const planner::Statistics statistics{std::vector<double>(compilation->catalog().tables.size(), kHuge)};
  compiler::Settings settings;
  settings.rules.disable(planner::Rule::share_scans);
  std::optional<compiler::Routine> routine =
      compiler::compile_statement({compilation->schema, statistics, settings}, *bound, diagnostics);
  if (!routine) return first_mistake(diagnostics);
  if (routine->program.arguments.columns.size() != (parameters.empty() ? 0 : 1))
    return Status(Code::invalid_argument,
                  "nothing gives a parameter a value here; write the value in its place");
  std::unique_ptr<Statement> statement(new Statement(std::move(compilation), *std::move(routine), limits));
  if (const auto* once = std::get_if<sql::AdHocSystem>(&*bound)) statement->system_ = once->info;
  return statement;
}

Status Statement::read(Database& database, const void* arguments, compiler::ResultSet& rows) {
  if (program().role != loop::Program::Role::query)
    return {Code::refused, "a filter is a condition, and changes nothing"};
  return code_.call(database.world(), static_cast<const std::byte*>(arguments), [&](const std::byte* record) {
    if (budget_.keep(program().outputs.size)) rows.add(record);
  });
}

Status Statement::write(Database& database, const std::byte* arguments) {
  if (system_) return database.world().run_once(*system_, compiler::code_of(code_), arguments);
  return code_.call(database.world(), arguments, [](const std::byte* /*record*/) {});
}

}  // namespace tidepool::inspector
