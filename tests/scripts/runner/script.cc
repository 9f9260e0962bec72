// Reads script files, and turns their statements into declared routines.
#include "tests/scripts/runner/script.h"

#include <filesystem>
#include <sstream>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::scripts {
namespace {

using Kind = sql::Invocation::Kind;

std::optional<Prepared::Call> add_routine(compiler::Compilation& compilation, sql::Statement statement,
                                          const std::string& name, sql::Diagnostics& diagnostics) {
  const planner::Statistics statistics = planner::Statistics::from_hints(compilation.catalog());
  const compiler::Environment environment{compilation.schema, statistics, compilation.settings};
  const auto add = [&](std::optional<compiler::Routine> routine, Kind kind,
                       std::vector<compiler::Routine>& list) -> std::optional<Prepared::Call> {
    if (!routine || !routine->program.arguments.columns.empty()) return std::nullopt;
    routine->program.name = name;
    list.push_back(std::move(*routine));
    return Prepared::Call{{kind, static_cast<std::uint32_t>(list.size() - 1)}};
  };
  return match(
      statement,
      [&](const sql::Query& query) {
        return add(compiler::compile_routine(environment, query, diagnostics), Kind::query,
                   compilation.queries);
      },
      [&](const sql::Command& command) {
        return add(compiler::compile_routine(environment, command, diagnostics), Kind::command,
                   compilation.commands);
      },
      [&](const sql::AdHocSystem& system) {
        auto call = add(compiler::compile_routine(environment, system.system, system.info, diagnostics),
                        Kind::system, compilation.systems);
        if (call) compilation.schema.catalog.systems.push_back({.name = name, .access = system.info.access});
        return call;
      },
      [&](const sql::Invocation& invocation) -> std::optional<Prepared::Call> {
        Prepared::Call call{invocation};
        for (const sql::Function& argument : invocation.arguments) {
          std::optional<compiler::Constant> value =
              compiler::evaluate(compilation.catalog(), argument, diagnostics);
          if (!value) return std::nullopt;
          call.arguments.push_back(std::move(*value));
        }
        return call;
      });
}

// A command that is generated gives one value.
bool returns_rows(const sql::Statement& statement) {
  const auto* command = std::get_if<sql::Command>(&statement);
  const auto* last = command != nullptr && !command->statements.empty()
                         ? std::get_if<sql::Apply>(&command->statements.back())
                         : nullptr;
  return last != nullptr && last->returning;
}

}  // namespace

Result<Script> read_script(const std::string& path) {
  const Result<std::string> text = compiler::read_source(path);
  if (!text) return text.status();
  Script script{.name = std::filesystem::path(path).stem().string(), .path = path};
  std::istringstream lines(*text);
  std::uint32_t number = 1;
  std::string line;
  for (; std::getline(lines, line) && line != "---"; ++number) script.schema += line + "\n";
  while (std::getline(lines, line)) {
    ++number;
    if (line.starts_with("> ")) {
      script.steps.push_back({{line.substr(2), path, number}});
    } else if (line.empty() || line.starts_with("//")) {
      continue;
    } else if (script.steps.empty()) {
      return Status(Code::invalid_argument,
                    detail::concat(path, ":", number, ": expected a statement, starting with `> `"));
    } else if (line.starts_with(' ') && script.steps.back().expected.empty()) {
      script.steps.back().statement.text += "\n" + line;
    } else {
      script.steps.back().expected.push_back(line);
    }
  }
  return script;
}

compiler::Settings verifying_settings() {
  compiler::Settings settings;
  settings.rules.verify();
  return settings;
}

Result<Prepared> prepare(const Script& script) {
  sql::Diagnostics diagnostics;
  Prepared prepared{compiler::compile(script.path, script.schema, verifying_settings(), diagnostics)};
  if (!prepared.compilation) return compiler::compile_failure(diagnostics);
  for (const Step& step : script.steps) {
    sql::Diagnostics ignored;
    std::optional<sql::Statement> bound;
    if (!step.is_dot_line())
      bound = sql::compile_statement(prepared.compilation->schema, script.path, step.statement.text, ignored);
    if (bound && returns_rows(*bound)) bound.reset();
    const std::string name = detail::concat("line_", step.statement.line);
    prepared.calls.push_back(bound ? add_routine(*prepared.compilation, std::move(*bound), name, ignored)
                                   : std::nullopt);
  }
  return prepared;
}

}  // namespace tidepool::scripts
