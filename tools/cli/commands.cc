// The subcommands. Results go to stdout and messages to stderr.
#include "tools/cli/commands.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <set>

#include "src/base/files.h"
#include "src/base/platform/system.h"
#include "src/base/strings.h"
#include "src/compiler/driver/compatibility.h"
#include "src/compiler/driver/console.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/driver/interpreted.h"
#include "storage/persistent/saved_source.h"
#include "tidepool/detail/concat.h"
#include "tools/cli/generated_files.h"
#include "tools/cli/output.h"
#include "tools/cli/session.h"
#include "tools/cli/shell.h"
#include "tools/cli/terminal.h"
#include "tools/lsp/server.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using Compiled = std::shared_ptr<const compiler::Compilation>;

// Those of `--stats`, or else the schema's hints.
Result<planner::Statistics> read_statistics(const Catalog& catalog, const Request& request) {
  constexpr std::size_t kMostListed = 5;
  if (request.statistics.empty()) return planner::Statistics::from_hints(catalog);
  Result<Statistics> recorded = Statistics::load(request.statistics);
  if (!recorded) return recorded.status();
  std::vector<std::string> misfits;
  planner::Statistics fitted = planner::Statistics::from_recording(catalog, *std::move(recorded), misfits);
  if (misfits.empty()) return fitted;
  std::string listed = join_text(std::span(misfits).first(std::min(misfits.size(), kMostListed)), ", ");
  if (misfits.size() > kMostListed) listed += concat(", and ", misfits.size() - kMostListed, " more");
  print_message(concat("warning: `", request.statistics, "` is stale, and is used only where it still fits: ",
                       listed, "; record it again with `tidepool stats`\n"));
  return fitted;
}

Result<std::vector<sql::SourceFile>> read_mods(const Request& request) {
  std::vector<sql::SourceFile> mods;
  for (const std::string& path : request.mods) {
    TIDEPOOL_TRY_VALUE(text, compiler::read_source(path));
    mods.push_back({path, std::move(text)});
  }
  return mods;
}

Compiled compile_with(const Request& request, const std::string& text, const sql::FileReader& read_import,
                      const sql::SchemaOptions& options, planner::Statistics* planned_for) {
  compiler::Settings settings;
  for (const std::string& name : request.disabled) settings.disable(name);
  sql::Diagnostics diagnostics;
  Compiled compilation;
  if (std::optional<sql::Schema> bound =
          sql::compile_schema(request.schema, text, read_import, diagnostics, options)) {
    const Result<planner::Statistics> statistics = read_statistics(bound->catalog, request);
    if (report(statistics.status(), request) != kSucceeded) return nullptr;
    if (planned_for != nullptr) *planned_for = *statistics;
    compilation = compiler::compile(std::move(*bound), settings, diagnostics, &*statistics, options.host);
  }
  if (!compilation && request.format == "json")
    print(failure_as_json(compiler::compile_failure(diagnostics)));
  // The game's warnings come again with the mods'.
  if (!compilation || options.mods.size() == request.mods.size())
    print_message(diagnostics.render(messages_take_colour()));
  return compilation;
}

// Mods join as they would a build of the game.
Compiled compile_text(const Request& request, const Result<std::string>& text,
                      const sql::FileReader& read_import, planner::Statistics* planned_for = nullptr) {
  const Result<std::vector<sql::SourceFile>> mods = text ? read_mods(request) : text.status();
  if (report(mods.status(), request) != kSucceeded) return nullptr;
  Compiled game = compile_with(request, *text, read_import, {}, planned_for);
  if (!game || mods->empty()) return game;
  const Compiled modded = compile_with(request, *text, read_import, {*mods, &game->catalog()}, planned_for);
  return modded && report(compiler::check_mods(*game, *modded), request) == kSucceeded ? modded : nullptr;
}

// Empty for a statement that gives no rows.
std::string rows_in_format(const Database& database, const compiler::ResultSet& rows,
                           const Request& request) {
  if (request.format == "csv") return rows_as_csv(database, rows);
  return (request.format == "json" ? rows_as_json : rows_as_table)(database.catalog(), rows);
}

Status check_output(const std::string& output, const compiler::Compilation& compilation,
                    const Request& request) {
  TIDEPOOL_TRY(check_is_no_input(output, compilation.schema.files));
  TIDEPOOL_TRY(check_is_no_input(output, std::array{request.database, request.content}));
  return check_is_no_input(output, text_inputs(request));
}

// Null unless the request has data. Whatever `--analyze` runs changes only a copy of the save.
Result<std::unique_ptr<Session>> open_to_explain(const Compiled& compilation, const Request& request) {
  if (request.analyze || !request.database.empty() || !request.content.empty() || !request.loads.empty() ||
      request.frames > 0)
    return Session::open(compilation, request, Session::Purpose::trial);
  return std::unique_ptr<Session>();
}

std::string plan_in_format(const planner::Explanation& plan, const Request& request, const Database* world) {
  if (request.format == "json") return plan_as_json(plan, request.why);
  if (request.format == "html")
    return plan_as_html(plan, request.why, request.schedule ? "Schedule" : request.subject, world);
  return request.format == "dot" ? plan_as_dot(plan, request.why) : planner::to_text(plan, request.why);
}

Result<std::string> explanation(const Compiled& compilation, planner::Statistics statistics,
                                const Request& request) {
  TIDEPOOL_TRY_VALUE(session, open_to_explain(compilation, request));
  Database* const database = session ? &session->database() : nullptr;
  if (session && request.statistics.empty()) statistics = compiler::live_statistics(*database);
  if (request.schedule) return plan_in_format(compiler::explain_schedule(*compilation), request, database);
  const compiler::StatementText subject{request.subject, "-q"};
  if (request.stage != compiler::Stage::physical)
    return compiler::print_stage(*compilation, statistics, subject, request.stage);
  const compiler::ExplainOptions options{.advises = request.why,
                                         .analyzed = request.analyze ? database : nullptr};
  TIDEPOOL_TRY_VALUE(plan, compiler::explain(*compilation, statistics, subject, options));
  return plan_in_format(plan, request, database);
}

Result<std::vector<compiler::StatementText>> read_statements(const Request& request) {
  std::vector<compiler::StatementText> statements;
  for (const Script& script : request.scripts) {
    const Result<std::string> text =
        script.is_file ? compiler::read_source(script.argument) : script.argument;
    if (!text) return text.status();
    for (sql::ScriptStatement& statement : sql::split_script(*text)) {
      statements.push_back(
          {std::move(statement.text), script.is_file ? script.argument : "-q", statement.first_line});
    }
  }
  return statements;
}

}  // namespace

int report(const Status& status, const Request& request) {
  if (status.ok()) return kSucceeded;
  if (request.format == "json") print(failure_as_json(status));
  std::string message = concat(status.code() == Code::compile ? "" : "error: ", status.message(), "\n");
  constexpr std::string_view kWord = "error";
  if (const std::size_t at = message.find(kWord); at != std::string::npos && messages_take_colour())
    message.replace(at, kWord.size(), concat("\x1b[1;31m", kWord, "\x1b[0m"));
  print_message(message);
  return kFailed;
}

Compiled compile_schema(const Request& request, planner::Statistics* planned_for) {
  return compile_text(request, compiler::read_source(request.schema), compiler::read_source, planned_for);
}

int check(const Request& request) { return compile_schema(request) ? kSucceeded : kFailed; }

int compile(const Request& request) {
  const Compiled compilation = compile_schema(request);
  return compilation ? report(write_generated(*compilation, request), request) : kFailed;
}

int explain(const Request& request) {
  planner::Statistics statistics;
  const Compiled compilation = compile_schema(request, &statistics);
  if (!compilation) return kFailed;
  const Result<std::string> text = explanation(compilation, statistics, request);
  if (text) print(*text);
  return report(text.status(), request);
}

int run(const Request& request) {
  const Compiled compilation = compile_schema(request);
  if (!compilation) return kFailed;
  // Scripts are read first, so that a missing one is found before anything is written.
  const Result<std::vector<compiler::StatementText>> statements = read_statements(request);
  if (!statements) return report(statements.status(), request);
  const Result<std::unique_ptr<Session>> opened =
      Session::open(compilation, request, Session::Purpose::script, *statements);
  if (!opened) return report(opened.status(), request);

  Session& session = **opened;
  int status = kSucceeded;
  bool has_printed = false;
  for (const compiler::StatementText& statement : *statements) {
    const Result<compiler::ResultSet> rows = session.run(statement);
    if (report(rows.status(), request) != kSucceeded) {
      status = kFailed;
    } else if (const std::string text = rows_in_format(session.database(), *rows, request); !text.empty()) {
      print(has_printed && request.format != "json" ? "\n" + text : text);
      has_printed = true;
    }
  }
  return report(session.finish(), request) == kSucceeded ? status : kFailed;
}

Compiled compile_schema_or_save(Request& request) {
  if (!request.schema.empty()) return compile_schema(request);
  const Result<detail::SavedSource> source = detail::read_saved_source(request.database);
  if (report(source.status(), request) != kSucceeded) return nullptr;
  request.schema = request.database;
  request.schema_version = source->schema_version;
  // A save is data, so its schema may name no file to import.
  return compile_text(request, source->text, {});
}

int shell(const Request& request) {
  Request opened = request;
  const Compiled compilation = compile_schema_or_save(opened);
  if (!compilation) return kFailed;
  const Result<std::unique_ptr<Session>> started =
      Session::open(compilation, opened, Session::Purpose::shell);
  if (!started) return report(started.status(), request);
  Session& session = **started;
  const bool succeeded =
      converse(*compilation, session.console(), [&](const compiler::StatementText& statement) {
        const Result<compiler::ResultSet> rows = session.run(statement);
        if (rows) print(rows_in_format(session.database(), *rows, request));
        return report(rows.status(), request) == kSucceeded;
      });
  return report(session.finish(), request) == kSucceeded && succeeded ? kSucceeded : kFailed;
}

int serve_editor(const Request& /*request*/) {
  // The stream can then tell whether more input waits.
  std::ios::sync_with_stdio(false);
  return lsp::serve(std::cin, std::cout);
}

int stats(const Request& request) {
  const Compiled compilation = compile_schema(request);
  if (!compilation) return kFailed;
  if (report(check_output(request.output_file, *compilation, request), request) != kSucceeded) return kFailed;
  const Result<std::unique_ptr<Session>> session =
      Session::open(compilation, request, Session::Purpose::trial);
  if (!session) return report(session.status(), request);
  const Result<Statistics> statistics = (*session)->database().statistics();
  return report(statistics ? statistics->save(request.output_file) : statistics.status(), request);
}

}  // namespace tidepool::cli
