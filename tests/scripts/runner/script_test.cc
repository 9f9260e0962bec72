// Runs each script on the interpreter (as written, with each rule and each pass off, and on each other kind
// of storage) and through generated code on each target, and both with each team of workers. Every run must
// give the expected rows and end on the same digest.
#include "tests/scripts/runner/script.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>

#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/stages.h"
#include "tests/scripts/runner/compiled.h"
#include "tests/support/targets.h"
#include "tests/support/teams.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::scripts {
namespace {

using compiler::ResultSet;
using detail::concat;
using Runner = std::function<Result<ResultSet>(std::size_t step)>;

std::string joined(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "\n    " + line;
  return text;
}

std::vector<std::string> lines_of(const Catalog& catalog, const Result<ResultSet>& rows) {
  if (!rows) return {concat("error: ", rows.status().name(), " ", rows.status().message())};
  std::vector<std::string> lines(rows->size());
  for (std::size_t row = 0; row < rows->size(); ++row) {
    for (std::size_t i = 0; i < rows->columns().size(); ++i) {
      const std::string value = format_value(catalog, rows->columns()[i].type, rows->cell(row, i));
      lines[row] += concat(i > 0 ? ", " : "", value.empty() ? "\"\"" : value);
    }
  }
  return lines;
}

bool is_plan(const Step& step) { return step.statement.text.starts_with(".explain"); }

bool agrees(const Step& step, std::vector<std::string> actual) {
  std::vector<std::string> expected = step.expected;
  const std::string text = joined(actual);
  if (expected.size() == 1 && expected[0].starts_with("error: ")) {
    const std::size_t name_end = std::min(expected[0].find(' ', 7), expected[0].size());
    return text.starts_with(concat("\n    ", expected[0].substr(0, name_end), " ")) &&
           text.find(expected[0].substr(std::min(name_end + 1, expected[0].size()))) != std::string::npos;
  }
  if (is_plan(step)) {
    return !text.starts_with("\n    error") &&
           std::all_of(expected.begin(), expected.end(), [&](const std::string& piece) {
             return piece.starts_with('!') ? text.find(piece.substr(1)) == std::string::npos
                                           : text.find(piece) != std::string::npos;
           });
  }
  if (step.statement.text.find("sort") == std::string::npos) {
    std::sort(expected.begin(), expected.end());
    std::sort(actual.begin(), actual.end());
  }
  return actual == expected;
}

class ScriptCheck {
 public:
  explicit ScriptCheck(const std::string& path) : script_(*read_script(path)) {}

  void interpreted(const std::string& mode, std::string_view disabled, void (*change)(Catalog&) = nullptr,
                   const Options& options = {}) {
    sql::Diagnostics diagnostics;
    std::optional<sql::Schema> schema =
        sql::compile_schema(script_.path, script_.schema, compiler::read_source, diagnostics);
    REQUIRE_MESSAGE(schema, diagnostics.render());
    if (change != nullptr) change(schema->catalog);
    compiler::Settings settings = verifying_settings();
    if (!disabled.empty()) REQUIRE(settings.disable(disabled));
    const auto compilation = compiler::compile(std::move(*schema), settings, diagnostics);
    REQUIRE_MESSAGE(compilation, diagnostics.render());
    Result<Database> database = compiler::open_interpreted(compilation, options);
    REQUIRE_MESSAGE(database, database.status().message());
    compiler::Console console(*compilation, *database);
    check(mode, *database, [&](std::size_t step) { return console.run(script_.steps[step].statement); });
  }

  void generated(const CompiledScript& compiled, const Prepared& prepared, const std::string& mode,
                 const Options& options) {
    const Result<std::shared_ptr<Database>> database = compiled.open(options);
    REQUIRE_MESSAGE(database, database.status().message());
    compiler::Console console(*prepared.compilation, **database);
    check("generated code " + mode, **database, [&](std::size_t step) -> Result<ResultSet> {
      if (!prepared.calls[step]) return console.run(script_.steps[step].statement);
      ResultSet rows(prepared.compilation->routine(prepared.calls[step]->routine).program.outputs);
      // Generated code runs a statement as a system, whose stores stand after a fault. Undoing it with a
      // snapshot gives the state that the interpreter's undo log must reach.
      const std::vector<std::string>& expected = script_.steps[step].expected;
      const bool must_undo = prepared.calls[step]->routine.kind == sql::Invocation::Kind::system &&
                             !expected.empty() && expected[0].starts_with("error:");
      Snapshot before;
      if (must_undo) TIDEPOOL_TRY((*database)->snapshot(before));
      const Status status = compiled.run(**database, step, rows);
      if (must_undo) TIDEPOOL_TRY((*database)->restore(before));
      TIDEPOOL_TRY(status);
      return rows;
    });
  }

  const Script& script() const { return script_; }

 private:
  // Plans are checked in the first run only, which is the script as written.
  void check(const std::string& mode, const Database& database, const Runner& run) {
    for (std::size_t i = 0; i < script_.steps.size() && !failed_before_; ++i) {
      const Step& step = script_.steps[i];
      if (digest_ && is_plan(step)) continue;
      const std::vector<std::string> actual = lines_of(database.catalog(), run(i));
      const bool passed = agrees(step, actual);
      failed_ |= !passed;
      CHECK_MESSAGE(passed, concat(script_.path, ":", step.statement.line, " with ", mode, "\n  > ",
                                   step.statement.text, "\n  expected:", joined(step.expected),
                                   "\n  actual:", joined(actual)));
    }
    if (!digest_) digest_ = database.digest();
    if (!failed_)
      CHECK_MESSAGE(database.digest() == *digest_,
                    concat(script_.path, " ends on another digest with ", mode));
    failed_before_ = failed_;
  }

  Script script_;
  std::optional<std::uint64_t> digest_;
  bool failed_ = false;
  bool failed_before_ = false;
};

void pack_tables(Catalog& catalog) {
  for (TableInfo& table : catalog.tables) {
    if (table.kind == TableKind::ephemeral && table.layout == Layout::aligned) table.layout = Layout::packed;
  }
}

void move_tables_to_disk(Catalog& catalog) {
  for (TableIndex index = 0; index < catalog.tables.size(); ++index) {
    const auto reads_it = [&](const SystemInfo& system) {
      return std::any_of(system.access.begin(), system.access.end(),
                         [&](const Access& access) { return access.table == index; });
    };
    TableInfo& table = catalog.tables[index];
    const bool can_move =
        table.kind == TableKind::persistent && table.backing == Backing::save && table.grids.empty();
    if (can_move && std::none_of(catalog.systems.begin(), catalog.systems.end(), reads_it))
      table.residency = Residency::disk;
  }
}

// Every statement, system and view prints at every stage.
void check_stages(const Script& script, const Prepared& prepared) {
  const compiler::Compilation& compilation = *prepared.compilation;
  std::vector<std::string> subjects;
  for (std::size_t step = 0; step < script.steps.size(); ++step) {
    if (prepared.calls[step]) subjects.push_back(script.steps[step].statement.text);
  }
  for (const sql::System& system : compilation.schema.systems) subjects.push_back(system.name);
  for (const sql::View& view : compilation.schema.views) subjects.push_back(view.name);
  const planner::Statistics statistics = planner::Statistics::from_hints(compilation.catalog());
  for (const std::string& subject : subjects) {
    for (const auto& stage : compiler::kStageNames) {
      const Result<std::string> text =
          compiler::print_stage(compilation, statistics, {subject}, stage.second);
      CHECK_MESSAGE((text && text->ends_with('\n')),
                    concat(script.path, ": no ", stage.first, " stage for ", subject));
    }
  }
}

TEST_CASE("scripts") {
  const std::vector<CompiledScript> all = compiled_scripts();
  for (const auto& file : std::filesystem::directory_iterator(TIDEPOOL_SOURCE_DIR "/tests/scripts")) {
    const auto is_it = [&](const CompiledScript& script) {
      return script.name == file.path().stem().string();
    };
    const bool is_built = file.path().extension() != ".script" || std::any_of(all.begin(), all.end(), is_it);
    CHECK_MESSAGE(is_built, concat("add ", file.path().string(), " to tests/scripts/meson.build"));
  }
  for (const CompiledScript& compiled : all) {
    SUBCASE(std::string(compiled.name).c_str()) {
      ScriptCheck check(concat(TIDEPOOL_SOURCE_DIR "/tests/scripts/", compiled.name, ".script"));
      check.interpreted("the interpreter", {});
      for (const std::string_view name : compiler::switch_names())
        check.interpreted(concat(name, " off"), name);
      check.interpreted("packed tables", {}, pack_tables);
      check.interpreted("packed tables in batches", "small_loops", pack_tables);
      check.interpreted("tables on disk", {}, move_tables_to_disk);
      const Result<Prepared> prepared = prepare(check.script());
      check_stages(check.script(), *prepared);
      testing::on_each_target([&](const std::string& target, bool force_scalar) {
        // A script's tables are small, and would otherwise seldom be run in batches.
        check.interpreted("the interpreter on " + target, "small_loops", nullptr,
                          {.force_scalar = force_scalar});
        check.generated(compiled, *prepared, "on " + target, {.force_scalar = force_scalar});
      });
      testing::with_each_team([&](const std::string& team, const Options& options) {
        check.interpreted("the interpreter and " + team, {}, nullptr, options);
        check.generated(compiled, *prepared, "and " + team, options);
      });
    }
  }
}

}  // namespace
}  // namespace tidepool::scripts
