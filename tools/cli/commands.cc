// The subcommands. Results go to stdout and messages to stderr.
#include "tools/cli/commands.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "src/compiler/console.h"
#include "src/compiler/explaining.h"
#include "src/compiler/interpreted.h"
#include "src/core/files.h"
#include "storage/persistent/saved_source.h"
#include "tidepool/detail/concat.h"
#include "tools/cli/generated_files.h"
#include "tools/cli/output.h"
#include "tools/cli/shell.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

using detail::concat;
using Compiled = std::shared_ptr<const compiler::Compilation>;

// Prints the failure, and returns the exit status.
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

// Those of `--stats`, or else the schema's hints.
Result<planner::Statistics> read_statistics(const Catalog& catalog, const Request& request) {
  constexpr std::size_t kMostListed = 5;
  if (request.statistics.empty()) return planner::Statistics::from_hints(catalog);
  Result<Statistics> recorded = Statistics::load(request.statistics);
  if (!recorded) return recorded.status();
  std::vector<std::string> misfits;
  planner::Statistics fitted = planner::Statistics::from_recording(catalog, *std::move(recorded), misfits);
  if (misfits.empty()) return fitted;
  std::string listed;
  for (std::size_t i = 0; i < std::min(misfits.size(), kMostListed); ++i)
    listed += concat(i > 0 ? ", " : "", misfits[i]);
  if (misfits.size() > kMostListed) listed += concat(", and ", misfits.size() - kMostListed, " more");
  print_message(concat("warning: `", request.statistics, "` is stale, and is used only where it still fits: ",
                       listed, "; record it again with `tidepool stats`\n"));
  return fitted;
}

// Null after it has printed why not. Warnings are printed either way. `planned_for` gets the statistics.
Compiled compile_text(const Request& request, Result<std::string> text,
                      planner::Statistics* planned_for = nullptr) {
  if (report(text.status(), request) != kSucceeded) return nullptr;
  planner::Rules rules;
  for (const std::string& name : request.disabled_rules) rules.disable(*planner::find_rule(name));
  sql::Diagnostics diagnostics;
  Compiled compilation;
  if (std::optional<sql::Schema> bound =
          sql::compile_schema(request.schema, std::move(*text), compiler::read_source, diagnostics)) {
    const Result<planner::Statistics> statistics = read_statistics(bound->catalog, request);
    if (report(statistics.status(), request) != kSucceeded) return nullptr;
    if (planned_for != nullptr) *planned_for = *statistics;
    compilation = compiler::compile(std::move(*bound), rules, diagnostics, &*statistics);
  }
  if (!compilation && request.format == "json")
    print(failure_as_json(compiler::compile_failure(diagnostics)));
  print_message(diagnostics.render(messages_take_colour()));
  return compilation;
}

Compiled compile_schema(const Request& request, planner::Statistics* planned_for = nullptr) {
  return compile_text(request, compiler::read_source(request.schema), planned_for);
}

CsvOptions csv_options(const Request& request) {
  CsvOptions options = request.csv;
  options.progress = [](double share) { show_progress("Loading", share); };
  return options;
}

std::vector<std::string> text_inputs(const Request& request) {
  std::vector<std::string> inputs = {request.statistics};
  for (const std::string& load : request.loads) inputs.push_back(load.substr(load.find('=') + 1));
  for (const Script& script : request.scripts) {
    if (script.is_file) inputs.push_back(script.argument);
  }
  return inputs;
}

compiler::Console console_for(const compiler::Compilation& compilation, Database& database,
                              const Request& request) {
  compiler::Console console(compilation, database);
  console.set_csv_options(csv_options(request));
  console.protect(text_inputs(request));
  console.watch_frames([](double share) { return show_progress("Running frames", share), Status(); });
  return console;
}

// Empty for a statement that gives no rows.
std::string rows_in_format(const Database& database, const compiler::ResultSet& rows,
                           const Request& request) {
  if (request.format == "csv") return rows_as_csv(database, rows);
  return (request.format == "json" ? rows_as_json : rows_as_table)(database.catalog(), rows);
}

// A content file is written only by a call that loads one of its tables. With no such file, content is
// in memory, unless a real save might then come to refer to it.
bool writes_content(const Catalog& catalog, const Request& request, Durability durability) {
  if (request.content.empty()) return request.database.empty() || durability == Durability::none;
  return std::any_of(request.loads.begin(), request.loads.end(), [&](const std::string& load) {
    const std::optional<TableIndex> table = catalog.find_table(load.substr(0, load.find('=')));
    return table && catalog.tables[*table].backing == Backing::content;
  });
}

Result<Database> open_with_data(const Compiled& compilation, const Request& request, Durability durability) {
  // A call that only reads would otherwise take a misspelt path for an empty save.
  std::error_code unknown;
  if (durability == Durability::none && !request.database.empty() &&
      !std::filesystem::exists(request.database, unknown))
    return Status(Code::not_found,
                  concat("there is no file `", request.database, "` to read; check the path"));
  Options options{.path = request.database,
                  .content = request.content,
                  .durability = durability,
                  .write_content = writes_content(compilation->catalog(), request, durability),
                  .migration = {.schema_version = request.schema_version},
                  .workers = request.workers};
  Result<Database> database = compiler::open_interpreted(compilation, std::move(options));
  if (!database) return database;
  for (const std::string& load : request.loads) {
    const std::size_t equals = load.find('=');
    TIDEPOOL_TRY(load_csv(*database, std::string_view(load).substr(0, equals), load.substr(equals + 1),
                          csv_options(request)));
  }
  TIDEPOOL_TRY(console_for(*compilation, *database, request).step(request.frames));
  return database;
}

Status check_output(const std::string& output, const compiler::Compilation& compilation,
                    const Request& request) {
  TIDEPOOL_TRY(check_is_no_input(output, compilation.schema.files));
  TIDEPOOL_TRY(check_is_no_input(output, std::array{request.database, request.content}));
  return check_is_no_input(output, text_inputs(request));
}

// Opens `database` if the request has data. Whatever `--analyze` runs changes only a copy of the save.
Result<planner::Explanation> explanation(const Compiled& compilation, planner::Statistics statistics,
                                         const Request& request, std::optional<Database>& database) {
  if (request.analyze || !request.database.empty() || !request.content.empty() || !request.loads.empty() ||
      request.frames > 0) {
    Result<Database> opened = open_with_data(compilation, request, Durability::none);
    if (!opened) return opened.status();
    database.emplace(*std::move(opened));
    if (request.statistics.empty()) statistics = compiler::live_statistics(*database);
  }
  if (request.schedule) return compiler::explain_schedule(*compilation);
  return compiler::explain(*compilation, statistics, {request.subject, "-q"},
                           {.advises = request.why, .analyzed = request.analyze ? &*database : nullptr});
}

std::string plan_in_format(const planner::Explanation& plan, const Request& request, const Database* world) {
  if (request.format == "json") return plan_as_json(plan, request.why);
  if (request.format == "html")
    return plan_as_html(plan, request.why, request.schedule ? "Schedule" : request.subject, world);
  return request.format == "dot" ? plan_as_dot(plan, request.why) : planner::to_text(plan, request.why);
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

int check(const Request& request) { return compile_schema(request) ? kSucceeded : kFailed; }

int compile(const Request& request) {
  const Compiled compilation = compile_schema(request);
  return compilation ? report(write_generated(*compilation, request), request) : kFailed;
}

int explain(const Request& request) {
  planner::Statistics statistics;
  const Compiled compilation = compile_schema(request, &statistics);
  if (!compilation) return kFailed;
  std::optional<Database> database;
  const Result<planner::Explanation> plan = explanation(compilation, statistics, request, database);
  if (plan) print(plan_in_format(*plan, request, database ? &*database : nullptr));
  return report(plan.status(), request);
}

int migrate(const Request& request) {
  const Compiled compilation = compile_schema(request);
  if (!compilation) return kFailed;
  if (std::error_code error; !std::filesystem::exists(request.database, error))
    return report(
        {Code::not_found, concat("there is no file `", request.database, "` to migrate; check the path")},
        request);
  // The step sees the plan even if its losses then stop the open. Content tables are left empty, in memory.
  MigrationReport plan;
  const Result<Database> database = compiler::open_interpreted(
      compilation, {.path = request.database,
                    .durability = request.dry_run ? Durability::none : Durability::sync,
                    .write_content = true,
                    .migration = {.schema_version = request.schema_version,
                                  .allow_data_loss = request.allow_data_loss,
                                  .step = [&plan](MigrationStep& step) { plan = step.report(); }}});
  if (database) plan = database->migration_report();
  if (!database && !request.dry_run) return report(database.status(), request);
  for (const std::string& change : plan.changes) print(change + "\n");
  if (!database) return report(database.status(), request);
  for (const MigrationReport::Loss& loss : plan.losses)
    print(concat("lose ", loss.subject, ": ", loss.reason, "\n"));
  print(concat("`", request.database,
               plan.changes.empty() ? "` is up to date\n"
               : request.dry_run    ? "` was not changed\n"
                                    : "` was migrated\n"));
  return kSucceeded;
}

int run(const Request& request) {
  const Compiled compilation = compile_schema(request);
  if (!compilation) return kFailed;
  // Scripts are read first, so that a missing one is found before anything is written.
  const Result<std::vector<compiler::StatementText>> statements = read_statements(request);
  if (!statements) return report(statements.status(), request);
  Result<Database> database = open_with_data(compilation, request, Durability::sync);
  if (!database) return report(database.status(), request);

  compiler::Console console = console_for(*compilation, *database, request);
  int status = kSucceeded;
  bool has_printed = false;
  for (const compiler::StatementText& statement : *statements) {
    const Result<compiler::ResultSet> rows = console.run(statement);
    if (report(rows.status(), request) != kSucceeded) {
      status = kFailed;
    } else if (const std::string text = rows_in_format(*database, *rows, request); !text.empty()) {
      print(has_printed && request.format != "json" ? "\n" + text : text);
      has_printed = true;
    }
  }
  return report(database->flush(), request) == kSucceeded ? status : kFailed;
}

int shell(const Request& request) {
  Request opened = request;
  Compiled compilation;
  if (request.schema.empty()) {
    const Result<detail::SavedSource> source = detail::read_saved_source(request.database);
    if (!source) return report(source.status(), request);
    opened.schema = request.database;
    opened.schema_version = source->schema_version;
    compilation = compile_text(opened, source->text);
  } else {
    compilation = compile_schema(request);
  }
  if (!compilation) return kFailed;
  Result<Database> database = open_with_data(compilation, opened, Durability::sync);
  if (!database) return report(database.status(), request);
  compiler::Console console = console_for(*compilation, *database, request);
  const bool succeeded = converse(*compilation, console, [&](const compiler::StatementText& statement) {
    const Result<compiler::ResultSet> rows = console.run(statement);
    if (rows) print(rows_in_format(*database, *rows, request));
    return report(rows.status(), request) == kSucceeded;
  });
  return report(database->flush(), request) == kSucceeded && succeeded ? kSucceeded : kFailed;
}

int stats(const Request& request) {
  const Compiled compilation = compile_schema(request);
  if (!compilation) return kFailed;
  if (report(check_output(request.output_file, *compilation, request), request) != kSucceeded) return kFailed;
  const Result<Database> database = open_with_data(compilation, request, Durability::none);
  if (!database) return report(database.status(), request);
  const Result<Statistics> statistics = database->statistics();
  return report(statistics ? statistics->save(request.output_file) : statistics.status(), request);
}

}  // namespace tidepool::cli
