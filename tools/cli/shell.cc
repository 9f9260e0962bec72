// Gathers lines into statements, and deals with Ctrl-C and the shell's own dot lines.
#include "tools/cli/shell.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <optional>

#include "sql/front_end.h"
#include "src/base/platform/console.h"
#include "tidepool/detail/concat.h"
#include "tools/cli/line_editor.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

constexpr std::string_view kShellHelp =
    R"(End a pipeline, SQL, an effect or a call with `;`. It may take several lines.
  from Unit u | filter u.health < 30 | take 5;
  SELECT count(*) FROM Unit;
Tab completes a name, Up and Ctrl-R recall earlier statements, and Ctrl-C cancels.

.tables              List the tables
.schema              Show the schema
.explain STATEMENT   Show a plan
.frames N            Step N frames
.load TABLE FILE     Fill a table from a CSV or JSON file
.reload FILE         Take the edited routines of the schema
.backup FILE         Copy the save
.digest              Show a checksum of the frame state
.report FILE         Write the last frames, the tables and the schedule as HTML
.trace FILE          Write the last frames in the Chrome trace format
.snapshot, .restore  Remember the frame state, and go back to it
.restore keep        Go back even though calls have been committed since
.hold on|off         Keep the calls of frames waiting until they are confirmed
.confirm FRAME       Commit the calls of the frames up to this one
.scene N, .unload N  Put new entities in a scene, and destroy those of one
.save_world NAME     Keep the frame state in the save; also .load_world and .erase_world
.save_scene NAME N   Keep one scene there; also .load_scene NAME N and .erase_scene NAME
.worlds              List the saved worlds; .saved_scenes lists the scenes
.export_scene FILE N Write a scene to a file of its own; also .import_scene FILE N
.record              Record the frames from now on, for .save_recording FILE
.trim                Give unused memory back
.timer on|off        Show how long each statement takes
.quit                Leave, as Ctrl-D does
)";

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a signal handler can reach nothing
// else.
std::atomic<bool> interrupted = false;

// A second Ctrl-C ends the program, for work that does not look at the flag.
bool note_interrupt() { return !interrupted.exchange(true); }

std::string history_path() {
  const std::optional<std::string> home = detail::home_folder();
  return detail::environment_variable("TIDEPOOL_HISTORY").value_or(home ? *home + "/.tidepool_history" : "");
}

std::set<std::string> names_in(const compiler::Compilation& compilation) {
  std::set<std::string> names = {
      ".backup",         ".digest",      ".explain",      ".frames",       ".help",         ".load",
      ".quit",           ".report",      ".restore",      ".schema",       ".snapshot",     ".tables",
      ".timer",          ".trace",       ".scene",        ".unload",       ".hold",         ".confirm",
      ".trim",           ".save_world",  ".load_world",   ".erase_world",  ".worlds",       ".save_scene",
      ".load_scene",     ".erase_scene", ".saved_scenes", ".export_scene", ".import_scene", ".record",
      ".save_recording", ".reload"};
  for (const TableInfo& table : compilation.catalog().tables) {
    names.insert(table.name);
    for (const ColumnInfo& column : table.columns) names.insert(column.name);
  }
  for (const auto* routines : {&compilation.queries, &compilation.commands, &compilation.systems}) {
    for (const compiler::Routine& routine : *routines) names.insert(routine.program.name);
  }
  return names;
}

// Whether a word after this text would begin a statement of its own.
bool is_complete(const std::string& text) {
  const std::vector<sql::ScriptStatement> statements = sql::split_script(text + "\nnext");
  return !statements.empty() && statements.back().text == "next";
}

class Conversation {
 public:
  using Perform = std::function<bool(const compiler::StatementText&)>;

  Conversation(const compiler::Compilation& compilation, const Perform& perform) : perform_(perform) {
    if (!is_interactive()) return;
    editor_ = LineEditor::make(names_in(compilation), history_path());
    is_timed_ = true;
    detail::catch_interrupts(note_interrupt);
    print_message("End a statement with `;`. Type .help for more, or .quit to leave.\n");
  }

  bool hold() {
    std::string text;
    for (std::string line; !has_quit_;) {
      const LineEditor::Outcome outcome = read(text.empty() ? "tidepool> " : "     ...> ", line);
      if (outcome != LineEditor::Outcome::line && editor_) print_message("\n");
      if (outcome == LineEditor::Outcome::ended) break;
      text = outcome == LineEditor::Outcome::cancelled ? "" : text + line;
      if (is_complete(text)) run_all(std::exchange(text, {}));
    }
    // A script may leave out its last `;`, but what someone broke off typing must not run.
    if (!editor_) run_all(text);
    return editor_ || !has_failed_;
  }

 private:
  LineEditor::Outcome read(const char* prompt, std::string& line) {
    interrupted = false;
    if (editor_) return editor_->read(prompt, line);
    if (!std::getline(std::cin, line)) return LineEditor::Outcome::ended;
    line += '\n';
    return LineEditor::Outcome::line;
  }

  void run_all(const std::string& text) {
    const std::vector<sql::ScriptStatement> statements = sql::split_script(text);
    if (editor_ && !statements.empty()) editor_->remember(text.substr(0, text.find_last_not_of('\n') + 1));
    for (const sql::ScriptStatement& statement : statements) {
      if (!has_quit_ && !interrupted) run({statement.text, "input", lines_before_ + statement.first_line});
    }
    if (!editor_) lines_before_ += static_cast<std::uint32_t>(std::count(text.begin(), text.end(), '\n'));
  }

  void run(const compiler::StatementText& statement) {
    const std::string word = statement.text.substr(0, statement.text.find_last_not_of("; \r") + 1);
    if (word == ".quit" || word == ".exit") {
      has_quit_ = true;
    } else if (word == ".help") {
      print(kShellHelp);
    } else if (word == ".timer on" || word == ".timer off") {
      is_timed_ = word == ".timer on";
    } else {
      const auto start = std::chrono::steady_clock::now();
      const bool succeeded = perform_(statement);
      const auto tenths = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(100);
      if (succeeded && is_timed_) print_message(detail::concat("(", tenths / 10, ".", tenths % 10, " ms)\n"));
      has_failed_ |= !succeeded;
    }
    has_failed_ |= !finish_output();
  }

  const Perform& perform_;
  std::unique_ptr<LineEditor> editor_;
  std::uint32_t lines_before_ = 0;
  bool is_timed_ = false;
  bool has_quit_ = false;
  bool has_failed_ = false;
};

}  // namespace

bool converse(const compiler::Compilation& compilation, compiler::Console& console,
              const std::function<bool(const compiler::StatementText&)>& perform) {
  console.set_limits({.work = 0, .memory = 0, .interrupt = &interrupted});
  console.watch_frames([](double share) -> Status {
    show_progress("Running frames", share);
    return interrupted ? Status(Code::interrupted, "interrupted between two frames") : Status();
  });
  return Conversation(compilation, perform).hold();
}

}  // namespace tidepool::cli
