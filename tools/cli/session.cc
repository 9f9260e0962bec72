// Tells the statements that write the save from those that do not, and opens it to suit.
#include "tools/cli/session.h"

#include <algorithm>
#include <filesystem>

#include "sql/walk.h"
#include "src/base/platform/system.h"
#include "src/compiler/driver/interpreted.h"
#include "src/compiler/driver/reloading.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

bool queues_calls(const sql::System& system) {
  bool found = false;
  const auto look = [&](const sql::Clause& clause) {
    found |= std::holds_alternative<sql::CallCommand>(clause.node);
  };
  sql::for_each_clause(system.clauses, look);
  if (system.statement) sql::for_each_clause(system.statement->effects, look);
  return found;
}

std::string_view word_of(std::string_view text, int position) {
  for (text = compiler::trimmed(text); position > 0; --position)
    text = compiler::trimmed(text.substr(std::min(text.size(), text.find_first_of(compiler::kSpace))));
  return text.substr(0, text.find_first_of(compiler::kSpace));
}

bool writes_scenes(const compiler::StatementText& statement) {
  return word_of(statement.text, 0) == ".save_scene" || word_of(statement.text, 0) == ".erase_scene";
}

std::string_view table_of(std::string_view load) { return load.substr(0, load.find('=')); }

void announce_migration(const std::string& path, const MigrationReport& report) {
  if (report.changes.empty() && report.losses.empty() && report.earlier_format == 0) return;
  std::string message =
      detail::concat("note: `", path, "` was migrated, so an earlier build may no longer open it:\n");
  for (const std::string& change : changes_in(report)) message += detail::concat("  ", change, "\n");
  for (const MigrationReport::Loss& loss : report.losses)
    message += detail::concat("  lose ", loss.subject, ": ", loss.reason, "\n");
  print_message(message);
}

}  // namespace

std::vector<std::string> changes_in(const MigrationReport& report) {
  std::vector<std::string> changes = report.changes;
  if (report.earlier_format != 0)
    changes.push_back(detail::concat("raise the file's format from ", report.earlier_format));
  return changes;
}

SheetFile sheet_file(const Request& request, std::string table, std::string path) {
  SheetFile file{std::move(table), std::move(path)};
  for (const std::string& encoding : request.encodings) {
    if (encoding.starts_with(file.path + "=")) file.encoding = encoding.substr(file.path.size() + 1);
  }
  return file;
}

std::vector<std::string> text_inputs(const Request& request) {
  std::vector<std::string> inputs = {request.statistics};
  for (const std::string& load : request.loads) inputs.push_back(load.substr(load.find('=') + 1));
  for (const Script& script : request.scripts) {
    if (script.is_file) inputs.push_back(script.argument);
  }
  return inputs;
}

Result<std::unique_ptr<Session>> Session::open(std::shared_ptr<const compiler::Compilation> compilation,
                                               const Request& request, Purpose purpose,
                                               std::span<const compiler::StatementText> script) {
  std::unique_ptr<Session> session(new Session(std::move(compilation), request));
  const auto loads_any = [&](Backing backing) {
    return std::ranges::any_of(
        request.loads, [&](const std::string& load) { return session->loads(table_of(load), backing); });
  };
  // Scenes go to the content file only where there is no save.
  const bool fills_content = request.database.empty() && std::ranges::any_of(script, writes_scenes);
  // With no content file, content is in memory, unless a real save might then come to refer to it.
  session->writes_content_ = request.content.empty() ? request.database.empty() || purpose == Purpose::trial
                                                     : loads_any(Backing::content) || fills_content;

  std::error_code unknown;
  const bool is_missing =
      !request.database.empty() && !std::filesystem::exists(detail::path_of(request.database), unknown);
  const bool writes =
      request.database.empty() || loads_any(Backing::save) || loads_any(Backing::none) ||
      (request.frames > 0 && session->frames_write_save()) ||
      std::ranges::any_of(script, [&](const auto& statement) { return session->writes_save(statement); }) ||
      // Making a save is all that a call with no statement can be for.
      (purpose == Purpose::script && script.empty() && is_missing && request.world.empty()) ||
      // The shell could not open the content for writing a second time.
      (purpose == Purpose::shell && session->writes_content_);
  const Mode mode = purpose == Purpose::trial ? Mode::copying
                    : writes                  ? Mode::writing
                    : is_missing              ? Mode::absent
                                              : Mode::reading;
  if (is_missing && (!request.world.empty() || (mode != Mode::writing && purpose != Purpose::shell)))
    return session->missing_save();
  CsvOptions csv = request.csv;
  csv.progress = [](double share) { show_progress("Loading", share); };
  TIDEPOOL_TRY_VALUE(sheets, session->sheets());
  if (!request.database.empty() && !is_missing && !request.content.empty() && purpose != Purpose::trial)
    TIDEPOOL_TRY(session->fill_content(sheets, csv));
  TIDEPOOL_TRY_VALUE(database, session->open_database(mode));
  session->mode_ = mode;
  session->database_.emplace(std::move(database));
  if (mode == Mode::absent && is_interactive())
    print_message(
        detail::concat("note: there is no file `", request.database, "`, so the first write will make it\n"));

  compiler::Console& console = session->console_.emplace(*session->compilation_, *session->database_);
  console.set_csv_options(csv);
  console.protect(text_inputs(request));
  if (request.database.empty() || is_missing) console.keep_other_saves();
  console.watch_frames([](double share) { return show_progress("Running frames", share), Status(); });
  if (!request.world.empty()) TIDEPOOL_TRY(session->database_->load_world(request.world));
  TIDEPOOL_TRY(load_sheets(*session->database_, std::move(sheets), csv));
  TIDEPOOL_TRY(console.step(request.frames));
  return session;
}

Result<std::vector<SheetFile>> Session::sheets() const {
  std::vector<SheetFile> files;
  for (const std::string& load : request_.loads)
    files.push_back(sheet_file(request_, std::string(table_of(load)), load.substr(load.find('=') + 1)));
  for (const std::string& encoding : request_.encodings) {
    const std::size_t equals = encoding.rfind('=');
    if (equals != std::string::npos &&
        std::ranges::count(files, encoding.substr(0, equals), &SheetFile::path) == 0)
      return Status(Code::not_found,
                    detail::concat("`--encoding ", encoding,
                                   "` names no file of a `--load`; spell its path as that does"));
  }
  return files;
}

// The content's sheets go first, and are taken off the list, so that the save follows them as it opens.
Status Session::fill_content(std::vector<SheetFile>& sheets, const CsvOptions& options) const {
  const auto is_content = [&](const SheetFile& file) { return loads(file.table, Backing::content); };
  std::vector<SheetFile> content;
  std::ranges::copy_if(sheets, std::back_inserter(content), is_content);
  if (std::erase_if(sheets, is_content) == 0) return {};
  if (std::error_code unknown; std::filesystem::equivalent(detail::path_of(request_.database),
                                                           detail::path_of(request_.content), unknown))
    return open_database(Mode::reading).status();
  TIDEPOOL_TRY_VALUE(database, open_with({.content = request_.content,
                                          .write_content = true,
                                          .migration = {.allow_data_loss = request_.allow_data_loss}}));
  return load_sheets(database, std::move(content), options);
}

Result<Database> Session::open_with(const Options& options) const {
  Result<Database> database = compiler::open_interpreted(compilation_, options);
  const Status& failure = database.status();
  if (failure.code() != Code::incompatible || !options.write_content ||
      !failure.message().starts_with(detail::concat("`", options.content, "`")))
    return database;
  return Status(failure.code(), failure.message() +
                                    "\nContent can also be built from nothing: move the file away, and load "
                                    "all of its sheets in one call");
}

Result<Database> Session::open_database(Mode mode) const {
  Result<Database> database = open_with(
      {.path = request_.database,
       .content = request_.content,
       .read_only = mode == Mode::reading,
       .durability = mode == Mode::copying || mode == Mode::absent ? Durability::none : Durability::sync,
       .write_content = writes_content_,
       .migration = {.schema_version = request_.schema_version, .allow_data_loss = request_.allow_data_loss},
       .workers = request_.workers});
  if (database && mode == Mode::writing) announce_migration(request_.database, database->migration_report());
  return database;
}

bool Session::loads(std::string_view table, Backing backing) const {
  const Catalog& catalog = compilation_->catalog();
  const std::optional<TableIndex> index = catalog.find_table(table);
  return index && catalog.tables[*index].kind == TableKind::persistent &&
         catalog.tables[*index].backing == backing;
}

bool Session::frames_write_save() const {
  for (std::size_t i = 0; i < schema().systems.size(); ++i) {
    if (schema().catalog.systems[i].phase && queues_calls(schema().systems[i])) return true;
  }
  return false;
}

// One that does not compile writes nothing.
bool Session::writes_save(const compiler::StatementText& statement) const {
  if (const std::string_view word = word_of(statement.text, 0); word.starts_with('.')) {
    const std::string_view table = word_of(statement.text, 1);
    const bool is_about_calls = word == ".hold" || word == ".confirm";
    // A recording would end if the save had to be opened again.
    const bool needs_own_save = word == ".save_world" || word == ".erase_world" || word == ".record";
    return needs_own_save || writes_scenes(statement) || (word == ".frames" && frames_write_save()) ||
           (is_about_calls && std::ranges::any_of(schema().systems, queues_calls)) ||
           (word == ".load" && (loads(table, Backing::save) || loads(table, Backing::none)));
  }
  sql::Diagnostics diagnostics;
  const std::optional<sql::Statement> bound =
      sql::compile_statement(schema(), statement.origin, statement.text, diagnostics);
  return bound &&
         match(
             *bound, [](const sql::Query&) { return false; }, [](const sql::Command&) { return true; },
             [](const sql::AdHocSystem& node) { return queues_calls(node.system); },
             [&](const sql::Invocation& call) {
               return call.kind == sql::Invocation::Kind::command ||
                      (call.kind == sql::Invocation::Kind::system &&
                       queues_calls(schema().systems[call.routine]));
             });
}

// The save is read again, and the frame state is carried over.
Status Session::start_writing() {
  TIDEPOOL_TRY_VALUE(frame_state, database_->snapshot());
  TIDEPOOL_TRY_VALUE(writable, open_database(Mode::writing));
  if (const auto& reloaded = compiler::live_code(*database_).reloaded)
    TIDEPOOL_TRY(compiler::take_routines(writable, reloaded));
  TIDEPOOL_TRY(writable.restore(frame_state));
  writable.world().ephemeral().enter_scene(database_->world().ephemeral().entered_scene());
  *database_ = std::move(writable);
  mode_ = Mode::writing;
  return {};
}

Status Session::missing_save() const {
  return {Code::not_found,
          detail::concat("there is no file `", request_.database, "` to read; check the path")};
}

Result<compiler::ResultSet> Session::run(const compiler::StatementText& statement) {
  if (word_of(statement.text, 0) == ".backup") {
    Result<compiler::ResultSet> done = mode_ == Mode::absent ? missing_save() : console_->run(statement);
    has_failed_backup_ = !done;
    return done;
  }
  if ((mode_ != Mode::writing || has_failed_backup_) && writes_save(statement)) {
    if (has_failed_backup_) {
      return Status(Code::refused, detail::concat(statement.origin, ":", statement.line,
                                                  ": this would write the save, and the backup before it "
                                                  "failed; make a backup that succeeds first"));
    }
    TIDEPOOL_TRY(start_writing());
  }
  return console_->run(statement);
}

Status Session::finish() { return mode_ == Mode::absent ? missing_save() : database_->flush(); }

}  // namespace tidepool::cli
