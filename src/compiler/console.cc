// Binds, plans and interprets one statement at a time.
#include "src/compiler/console.h"

#include <algorithm>
#include <charconv>

#include "src/compiler/interpreted.h"
#include "src/csv/load.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::compiler {
namespace {

using detail::concat;

constexpr std::string_view kSpace = " \t\r\n";

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

// Takes the first word off `text`.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  text = trimmed(text.substr(word.size()));
  return word;
}

std::string unquoted(std::string_view path) {
  const bool is_quoted = path.size() >= 2 && path.front() == '"' && path.back() == '"';
  return std::string(is_quoted ? path.substr(1, path.size() - 2) : path);
}

Result<ResultSet> no_rows(Status status) {
  if (!status.ok()) return status;
  return ResultSet();
}

std::optional<Routine> compile_declared(const planner::Environment& environment, sql::Invocation::Kind kind,
                                        std::size_t position, sql::Diagnostics& diagnostics) {
  const sql::Schema& schema = environment.schema;
  switch (kind) {
    case sql::Invocation::Kind::query:
      return compile_routine(environment, schema.queries[position], diagnostics);
    case sql::Invocation::Kind::command:
      return compile_routine(environment, schema.commands[position], diagnostics);
    case sql::Invocation::Kind::system: break;
  }
  return compile_routine(environment, schema.systems[position], schema.catalog.systems[position],
                         diagnostics);
}

std::optional<Routine> compile_bound(const planner::Environment& environment, const sql::Statement& statement,
                                     sql::Diagnostics& diagnostics) {
  return match(
      statement,
      [&](const sql::AdHocSystem& node) {
        return compile_routine(environment, node.system, node.info, diagnostics);
      },
      [&](const sql::Invocation& node) {
        return compile_declared(environment, node.kind, node.routine, diagnostics);
      },
      [&](const auto& node) { return compile_routine(environment, node, diagnostics); });
}

// The declared routine that `name` is, if it is a lone word.
Result<std::optional<sql::Invocation>> find_declared(const sql::Schema& schema, std::string_view name) {
  std::optional<sql::Invocation> found;
  std::string names;
  const auto search = [&](const auto& routines, sql::Invocation::Kind kind) {
    for (std::uint32_t i = 0; i < routines.size(); ++i) {
      if (routines[i].name == name) found = {kind, i};
      names += concat(names.empty() ? "" : ", ", routines[i].name);
    }
  };
  search(schema.queries, sql::Invocation::Kind::query);
  search(schema.commands, sql::Invocation::Kind::command);
  search(schema.systems, sql::Invocation::Kind::system);
  if (found || name.find_first_of(" \t\r\n(") != std::string_view::npos) return found;
  return Status(Code::not_found, concat("no query, command or system is named `", name,
                                        "`; the schema has: ", names.empty() ? "none" : names));
}

}  // namespace

Status compile_failure(const sql::Diagnostics& diagnostics) {
  const std::vector<sql::Diagnostic>& items = diagnostics.items();
  const auto first = std::find_if(items.begin(), items.end(), [](const sql::Diagnostic& item) {
    return item.severity() == sql::Severity::error;
  });
  return {Code::compile, std::string(trimmed(diagnostics.render())), std::string(first->code())};
}

Result<planner::Explanation> explain(const Compilation& compilation, const planner::Statistics& statistics,
                                     const StatementText& statement) {
  const Result<std::optional<sql::Invocation>> declared =
      find_declared(compilation.schema, trimmed(statement.text));
  if (!declared) return declared.status();
  sql::Diagnostics diagnostics;
  const std::optional<sql::Statement> bound =
      *declared ? sql::Statement(**declared)
                : sql::compile_statement(compilation.schema, statement.origin, statement.text, diagnostics,
                                         statement.line);
  std::optional<Routine> routine;
  if (bound)
    routine = compile_bound({compilation.schema, statistics, compilation.rules}, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  // Only the whole schema says what a system is fused with.
  const auto* call = std::get_if<sql::Invocation>(&*bound);
  if (call != nullptr && call->kind == sql::Invocation::Kind::system)
    routine->explanation.detail = compilation.routine(*call).explanation.detail;
  return std::move(routine->explanation);
}

Result<ResultSet> Console::run(const StatementText& statement) {
  if (trimmed(statement.text).starts_with('.')) return run_dot_line(statement);
  sql::Diagnostics diagnostics;
  const std::optional<sql::Statement> bound = sql::compile_statement(
      compilation_.schema, statement.origin, statement.text, diagnostics, statement.line);
  if (!bound) return compile_failure(diagnostics);
  if (const auto* invocation = std::get_if<sql::Invocation>(&*bound)) return invoke(*invocation, diagnostics);

  const planner::Statistics statistics = live_statistics(database_);
  const std::optional<Routine> routine =
      compile_bound({compilation_.schema, statistics, compilation_.rules}, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  if (!routine->program.arguments.columns.empty()) {
    return Status(Code::invalid_argument,
                  concat("nothing gives `@", routine->program.arguments.columns[0].name,
                         "` a value; write the value in its place"));
  }
  const auto* system = std::get_if<sql::AdHocSystem>(&*bound);
  if (system == nullptr) return call(routine->program, nullptr);
  interpret::Executable code(compilation_.catalog(), routine->program);
  return no_rows(database_.world().run_once(system->info, code_of(code)));
}

Result<ResultSet> Console::call(const loop::Program& program, const std::byte* arguments) {
  ResultSet rows(program.outputs);
  TIDEPOOL_TRY(
      interpret::Executable(compilation_.catalog(), program)
          .call(database_.world(), arguments, [&rows](const std::byte* record) { rows.add(record); }));
  return rows;
}

Result<ResultSet> Console::invoke(const sql::Invocation& invocation, sql::Diagnostics& diagnostics) {
  const loop::Program& program = compilation_.routine(invocation).program;
  std::vector<Constant> values;
  for (const sql::Function& argument : invocation.arguments) {
    std::optional<Constant> value = evaluate(compilation_.catalog(), argument, diagnostics);
    if (!value) return compile_failure(diagnostics);
    values.push_back(std::move(*value));
  }
  std::vector<std::byte> arguments(program.arguments.size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].value)
      detail::store_value(&arguments[program.arguments.offsets[i]], values[i].type, *values[i].value);
  }
  if (invocation.kind != sql::Invocation::Kind::system) return call(program, arguments.data());
  return no_rows(database_.world().call(invocation.routine, arguments.data()));
}

Status Console::step(std::uint64_t frames) {
  for (std::uint64_t frame = 0; frame < frames; ++frame) TIDEPOOL_TRY(database_.frame().step());
  return {};
}

ResultSet Console::lines(const std::string& column, std::string_view text) const {
  ResultSet rows = ResultSet::of_text(compilation_.catalog(), {column});
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    rows.add_text({std::string(line.substr(0, line.find_last_not_of('\r') + 1))});
  }
  return rows;
}

ResultSet Console::tables() const {
  constexpr std::array kKinds = {"persistent", "ephemeral", "event", "singleton"};
  struct Row {
    detail::TextCell name;
    detail::TextCell kind;
    std::int64_t rows = 0;
  };
  const Catalog& catalog = compilation_.catalog();
  const Type text{.kind = TypeKind::string};
  ResultSet result(
      loop::Record::of(catalog, {{"table", text}, {"kind", text}, {"rows", {.kind = TypeKind::int64}}}));
  const planner::Statistics statistics = live_statistics(database_);
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const TableInfo& info = catalog.tables[table];
    const Row row{detail::TextCell::of(info.name),
                  detail::TextCell::of(kKinds[static_cast<std::size_t>(info.kind)]),
                  static_cast<std::int64_t>(statistics.rows[table])};
    result.add(reinterpret_cast<const std::byte*>(&row));
  }
  return result;
}

Result<ResultSet> Console::run_dot_line(const StatementText& statement) {
  std::string_view rest = trimmed(statement.text);
  if (rest.ends_with(';')) rest = trimmed(rest.substr(0, rest.size() - 1));
  const std::string_view word = take_word(rest);
  if (word == ".frames") {
    std::uint64_t frames = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), frames);
    if (error == std::errc() && end == rest.data() + rest.size()) return no_rows(step(frames));
  } else if (word == ".load") {
    const std::string_view table = take_word(rest);
    if (!rest.empty()) return no_rows(csv::load(database_.world(), table, unquoted(rest)));
  } else if (word == ".explain" && !rest.empty()) {
    const Result<planner::Explanation> plan = explain(compilation_, live_statistics(database_),
                                                      {std::string(rest), statement.origin, statement.line});
    if (!plan) return plan.status();
    return lines("plan", planner::to_text(*plan, false));
  } else if (word == ".backup" && !rest.empty()) {
    return no_rows(database_.backup(unquoted(rest)));
  } else if (word == ".digest" && rest.empty()) {
    std::string bytes;
    const std::uint64_t digest = database_.digest();
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(digest >> shift);
    return lines("digest", format_hex(bytes));
  } else if (word == ".tables" && rest.empty()) {
    return tables();
  } else if (word == ".schema" && rest.empty()) {
    return lines("schema", compilation_.catalog().source);
  }
  return Status(Code::invalid_argument,
                concat("cannot run `", trimmed(statement.text),
                       "`; the dot lines are `.frames N`, `.load TABLE FILE`, "
                       "`.backup FILE`, `.explain STATEMENT`, `.digest`, `.tables` and `.schema`"));
}

}  // namespace tidepool::compiler
