// Binds, plans and interprets one statement at a time.
#include "src/compiler/driver/console.h"

#include <algorithm>

#include "src/base/files.h"
#include "src/base/platform/os_file.h"
#include "src/base/removals.h"
#include "src/base/strings.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/driver/interpreted.h"
#include "src/runtime/scheduler/frame_runner.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/reload.h"
#include "tidepool/report.h"

namespace tidepool::compiler {
namespace {

using detail::concat;

// Takes the first word off `text`.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  text = trimmed(text.substr(word.size()));
  return word;
}

Result<ResultSet> no_rows(Status status) {
  if (!status.ok()) return status;
  return ResultSet();
}

// While it lasts, the warnings of queued calls that fail are gathered into one.
class FailedCalls {
 public:
  explicit FailedCalls(detail::World& world) : world_(world) {
    world_.runner().waiting_calls().divert_log([this](std::string_view line) {
      if (count_++ == 0) first_ = line;
    });
  }
  FailedCalls(const FailedCalls&) = delete;
  FailedCalls& operator=(const FailedCalls&) = delete;
  ~FailedCalls() {
    world_.runner().waiting_calls().divert_log({});
    if (count_ == 0) return;
    world_.log(LogLevel::warning,
               count_ == 1 ? first_ : concat(first_, " (and ", count_ - 1, " more failed)"));
  }

 private:
  detail::World& world_;
  std::uint64_t count_ = 0;
  std::string first_;
};

}  // namespace

std::string unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

const Compilation& Console::compilation() const {
  const Compilation* reloaded = live_code(database_).reloaded.get();
  return reloaded != nullptr ? *reloaded : opened_;
}

Result<ResultSet> Console::run(const StatementText& statement) {
  const detail::DefaultFloatMode float_mode;
  if (trimmed(statement.text).starts_with('.')) return run_dot_line(statement);
  sql::Diagnostics diagnostics;
  const std::optional<sql::Statement> bound = sql::compile_statement(
      compilation().schema, statement.origin, statement.text, diagnostics, statement.line);
  if (!bound) return compile_failure(diagnostics);
  if (const auto* invocation = std::get_if<sql::Invocation>(&*bound)) return invoke(*invocation, diagnostics);

  const planner::Statistics statistics = live_statistics(database_);
  const std::optional<Routine> routine =
      compile_statement({compilation().schema, statistics, compilation().settings}, *bound, diagnostics);
  if (!routine) return compile_failure(diagnostics);
  if (!routine->program.arguments.columns.empty()) {
    return Status(Code::invalid_argument,
                  concat("nothing gives `@", routine->program.arguments.columns[0].name,
                         "` a value; write the value in its place"));
  }
  const auto* system = std::get_if<sql::AdHocSystem>(&*bound);
  if (system == nullptr) return call(routine->program, nullptr);
  interpret::Executable code(compilation().catalog(), routine->program, budget_.get(),
                             interpret::Undoable::yes);
  return no_rows(database_.world().run_once(system->info, code_of(code)));
}

Result<ResultSet> Console::call(const loop::Program& program, const std::byte* arguments) {
  ResultSet rows(program.outputs);
  TIDEPOOL_TRY(interpret::Executable(compilation().catalog(), program, budget_.get())
                   .call(database_.world(), arguments, [&](const std::byte* record) {
                     if (!budget_ || budget_->keep(program.outputs.size)) rows.add(record);
                   }));
  return rows;
}

Result<ResultSet> Console::invoke(const sql::Invocation& invocation, sql::Diagnostics& diagnostics) {
  const loop::Program& program = compilation().routine(invocation).program;
  std::vector<Constant> values;
  std::vector<std::byte> arguments(program.arguments.size);
  if (!evaluate_arguments(compilation().catalog(), invocation, program.arguments, values, arguments.data(),
                          diagnostics))
    return compile_failure(diagnostics);
  if (invocation.kind != sql::Invocation::Kind::system) return call(program, arguments.data());
  ResultSet rows(program.outputs);
  TIDEPOOL_TRY(call_system(database_.world(), invocation.routine, program, arguments.data(),
                           [&](const std::byte* record) { rows.add(record); }));
  return rows;
}

Status Console::step(std::uint64_t frames) {
  const FailedCalls failed(database_.world());
  for (std::uint64_t frame = 0; frame < frames; ++frame) {
    if (frame_watcher_)
      TIDEPOOL_TRY(frame_watcher_(static_cast<double>(frame) / static_cast<double>(frames)));
    TIDEPOOL_TRY(database_.frame().step());
  }
  return {};
}

ResultSet Console::lines(const std::string& column, std::string_view text) const {
  ResultSet rows = ResultSet::of_text(compilation().catalog(), {column});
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
  const Catalog& catalog = compilation().catalog();
  const Type text{.kind = TypeKind::string};
  ResultSet result(
      loop::Record::of(catalog, {{"table", text}, {"kind", text}, {"rows", {.kind = TypeKind::int64}}}));
  const planner::Statistics statistics = live_statistics(database_);
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (detail::serves_tracking(catalog, table)) continue;
    const TableInfo& info = catalog.tables[table];
    const Row row{detail::TextCell::of(info.name),
                  detail::TextCell::of(
                      info.backing == Backing::view ? "view" : kKinds[static_cast<std::size_t>(info.kind)]),
                  static_cast<std::int64_t>(statistics.rows[table])};
    result.add(reinterpret_cast<const std::byte*>(&row));
  }
  return result;
}

Status Console::check_output(const std::string& path) const {
  TIDEPOOL_TRY(check_is_no_input(path, compilation().schema.files));
  return check_is_no_input(path, inputs_);
}

Status Console::back_up(const std::string& path) {
  if (own_backups_ && !own_backups_->contains(path) && detail::file_exists(path)) {
    return {Code::already_exists, concat("`", path,
                                         "` exists, and this call did not start from a save; name the one to "
                                         "copy with `--db`, or delete `",
                                         path, "` first")};
  }
  TIDEPOOL_TRY(database_.backup(path));
  if (own_backups_) own_backups_->insert(path);
  return {};
}

Result<ResultSet> Console::reload(std::string_view path) {
  TIDEPOOL_TRY_VALUE(report, tidepool::reload(database_, unquoted(path)));
  return lines("reloaded", report.summary());
}

Result<ResultSet> Console::run_dot_line(const StatementText& statement) {
  std::string_view rest = trimmed(statement.text);
  if (rest.ends_with(';')) rest = trimmed(rest.substr(0, rest.size() - 1));
  const std::string_view word = take_word(rest);
  if (std::optional<Result<ResultSet>> done = run_world_line(word, rest)) return *std::move(done);
  if (word == ".frames") {
    std::uint64_t frames = 0;
    if (parse_into(rest, frames)) return no_rows(step(frames));
  } else if (Scene scene; word == ".scene" && parse_into(rest, scene.number)) {
    database_.world().ephemeral().enter_scene(scene);
    return ResultSet();
  } else if (word == ".unload" && parse_into(rest, scene.number)) {
    return no_rows(database_.unload_scene(scene));
  } else if (word == ".trim" && rest.empty()) {
    return no_rows(database_.trim_memory());
  } else if (word == ".reload" && !rest.empty()) {
    return reload(rest);
  } else if (word == ".load") {
    const std::string_view table = take_word(rest);
    if (!rest.empty())
      return no_rows(load_sheets(database_, {{std::string(table), unquoted(rest)}}, csv_options_));
  } else if (word == ".explain" && !rest.empty()) {
    const Result<planner::Explanation> plan = explain(compilation(), live_statistics(database_),
                                                      {std::string(rest), statement.origin, statement.line});
    if (!plan) return plan.status();
    return lines("plan", planner::to_text(*plan, false));
  } else if ((word == ".backup" || word == ".report" || word == ".trace") && !rest.empty()) {
    const std::string path = unquoted(rest);
    TIDEPOOL_TRY(check_output(path));
    if (word == ".backup") return no_rows(back_up(path));
    return no_rows(word == ".report" ? write_report(database_, path) : write_trace(database_, path));
  } else if (word == ".snapshot" && rest.empty()) {
    return no_rows(database_.snapshot(snapshot_));
  } else if (word == ".restore" && (rest.empty() || rest == "keep")) {
    if (snapshot_.empty()) return Status(Code::refused, "there is nothing to restore; run `.snapshot` first");
    return no_rows(database_.restore(snapshot_, {.keep_calls = !rest.empty()}));
  } else if (word == ".hold" && (rest == "on" || rest == "off")) {
    return no_rows(database_.frame().hold_calls(rest == "on"));
  } else if (std::int64_t frame = 0; word == ".confirm" && parse_into(rest, frame)) {
    return no_rows(database_.frame().confirm(frame));
  } else if (word == ".digest" && rest.empty()) {
    std::string bytes;
    const std::uint64_t digest = database_.digest();
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(digest >> shift);
    return lines("digest", format_hex(bytes));
  } else if (word == ".tables" && rest.empty()) {
    return tables();
  } else if (word == ".schema" && rest.empty()) {
    return lines("schema", compilation().catalog().source);
  }
  return Status(
      Code::invalid_argument,
      concat("cannot run `", trimmed(statement.text),
             "`; the dot lines are `.frames N`, `.load TABLE FILE`, "
             "`.reload FILE`, `.backup FILE`, `.explain STATEMENT`, `.digest`, "
             "`.report FILE`, `.trace FILE`, `.snapshot`, `.restore "
             "[keep]`, `.hold on|off`, `.confirm FRAME`, `.scene N`, "
             "`.unload N`, `.save_world NAME`, `.load_world NAME`, `.worlds`, `.erase_world NAME`, "
             "`.save_scene NAME N`, `.load_scene NAME N`, `.saved_scenes`, `.erase_scene NAME`, "
             "`.export_scene FILE N`, "
             "`.import_scene FILE N`, `.record`, `.save_recording FILE`, `.trim`, `.tables` and `.schema`"));
}

}  // namespace tidepool::compiler
