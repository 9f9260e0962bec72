// The `tidepool` command line: its subcommands, flags and help.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "src/base/platform/console.h"
#include "src/base/strings.h"
#include "tidepool/options.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "tidepool " TIDEPOOL_VERSION);
    add_mods(add("check", check, "Report every problem in a schema", "tidepool check game.tide"));
    add_compile();
    add_explain();
    add_run();
    add_shell();
    add_inspect();
    add_stats();
    add_infer();
    add_migrate();
    add_replay();
    add_save_checks();
    // Clients pass this flag.
    add_bare("lsp", serve_editor, "Serve an editor, as a language server on standard input and output",
             "tidepool lsp")
        .add_flag("--stdio")
        ->description("It is the only transport");
  }

  int execute(const std::vector<std::string>& arguments) {
    try {
      // CLI11 takes them from the back, without the program's name.
      app_.parse(
          std::vector<std::string>(arguments.rbegin(), arguments.rend() - (arguments.empty() ? 0 : 1)));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0 && app_.get_subcommands().empty() && arguments.size() > 1)
        return refuse_subcommand(arguments[1]);
      return app_.exit(error) == 0 ? kSucceeded : kWrongCall;
    }
    return action_(request_);
  }

 private:
  using Action = int (*)(const Request&);

  int refuse_subcommand(const std::string& word) const {
    const std::string names = join_text(app_.get_subcommands({}), ", ",
                                        [](const CLI::App* command) { return command->get_name(); });
    print_message("error: `" + word + "` is no subcommand; there are: " + names +
                  "\nRun with --help for more information.\n");
    return kWrongCall;
  }

  CLI::App& add_bare(const std::string& name, Action action, const std::string& summary,
                     const std::string& example) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.footer("Example:\n" + example);
    command.parse_complete_callback([this, action] { action_ = action; });
    return command;
  }

  CLI::App& add(const std::string& name, Action action, const std::string& summary,
                const std::string& example) {
    CLI::App& command = add_bare(name, action, summary, example);
    command.add_option("schema", request_.schema, "The .tide file")->required()->type_name("SCHEMA");
    return command;
  }

  void add_mods(CLI::App& command) {
    command
        .add_option("--mod", request_.mods, "Add a mod's tables and routines to the schema; may be repeated")
        ->type_name("FILE")
        ->allow_extra_args(false);
  }

  void add_save(CLI::App& command) {
    command.add_option("--db", request_.database, "The save file")->required()->type_name("FILE");
  }

  void add_schema_version(CLI::App& command) {
    command
        .add_option("--schema-version", request_.schema_version,
                    "The schema's version, which migrating a save that has one needs")
        ->type_name("N");
  }

  void add_data_loss(CLI::App& command) {
    command.add_flag("--allow-data-loss", request_.allow_data_loss,
                     "Migrate a save, or load a world, even if values would be lost");
  }

  void add_sheet_options(CLI::App& command) {
    const auto set_decimal = [this](const std::string& mark) {
      request_.csv.decimal = mark == "point" ? CsvOptions::Decimal::point : CsvOptions::Decimal::comma;
    };
    const auto set_dates = [this](const std::string& order) {
      request_.csv.dates =
          order == "day-first" ? CsvOptions::Dates::day_first : CsvOptions::Dates::month_first;
    };
    command
        .add_option_function<std::string>("--decimal", set_decimal,
                                          "The decimal mark of CSV files that leave it in doubt")
        ->type_name("MARK")
        ->check(CLI::IsMember({"point", "comma"}));
    command
        .add_option_function<std::string>("--dates", set_dates,
                                          "How to read 1/2/2026 in CSV files that leave it in doubt")
        ->type_name("ORDER")
        ->check(CLI::IsMember({"day-first", "month-first"}));
    const auto set_comments = [this](const std::string& use) {
      request_.csv.comments = use == "skip" ? CsvOptions::Comments::skip : CsvOptions::Comments::data;
    };
    command
        .add_option_function<std::string>("--comments", set_comments,
                                          "What a row that starts with # is, where it could be either")
        ->type_name("USE")
        ->check(CLI::IsMember({"skip", "data"}));
    const auto set_encodings = [this](const std::vector<std::string>& names) {
      for (const std::string& name : names) {
        if (name.find('=') == std::string::npos && !std::exchange(request_.csv.encoding, name).empty())
          throw CLI::ValidationError("--encoding", "one is for all files; give the others as FILE=NAME");
      }
      request_.encodings = names;
    };
    command
        .add_option_function<std::vector<std::string>>(
            "--encoding", set_encodings,
            "The encoding of files with no byte order mark, or of one file. The default is UTF-8")
        ->type_name("[FILE=]NAME")
        ->allow_extra_args(false);
  }

  void add_data(CLI::App& command) {
    const auto is_pair = [](const std::string& load) {
      const std::size_t equals = load.find('=');
      return equals != std::string::npos && equals > 0 && equals + 1 < load.size()
                 ? ""
                 : "expected TABLE=FILE.csv";
    };
    const auto is_count = [](const std::string& count) {
      const bool fits =
          !count.empty() && count.size() < 19 && count.find_first_not_of("0123456789") == std::string::npos;
      return fits ? "" : "expected a count, such as 60";
    };
    command.add_option("--db", request_.database, "The save file. Without it the database is in memory")
        ->type_name("FILE");
    add_schema_version(command);
    command
        .add_option("--content", request_.content,
                    "The file of the `source: content` tables. A --load of one of them writes it")
        ->type_name("FILE");
    command.add_option("--world", request_.world, "Start from the world that --db has under this name")
        ->type_name("NAME")
        ->needs("--db")
        ->check([](const std::string& name) { return name.empty() ? "expected a name" : ""; });
    add_data_loss(command);
    command.add_option("--load", request_.loads, "Fill a table from a CSV or JSON file; may be repeated")
        ->type_name("TABLE=FILE")
        ->allow_extra_args(false)
        ->check(is_pair);
    add_sheet_options(command);
    command
        .add_option_function<std::string>(
            "--frames", [this](const std::string& count) { request_.frames = std::stoull(count); },
            "Step this many frames after loading")
        ->type_name("N")
        ->check(is_count);
    command
        .add_option("--workers", request_.workers,
                    "Run systems on this many threads. The results are the same")
        ->type_name("N")
        ->check(CLI::Range(1U, kMostWorkers));
    add_mods(command);
    add_switches(command);
  }

  void add_switches(CLI::App& command) {
    const std::vector<std::string_view> names = compiler::switch_names();
    command
        .add_option("--disable", request_.disabled, "Switch a planner rule or a pass off; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false)
        ->check(CLI::IsMember(std::vector<std::string>(names.begin(), names.end())));
  }

  void add_statistics(CLI::App& command) {
    command
        .add_option("--stats", request_.statistics,
                    "Plan for the statistics that `tidepool stats` or a game recorded")
        ->type_name("FILE");
  }

  void add_format(CLI::App& command, const std::vector<std::string>& formats) {
    command.add_option("--format", request_.format, "The default is " + formats[0])
        ->type_name("FORMAT")
        ->check(CLI::IsMember(formats));
  }

  void add_compile() {
    CLI::App& command = add("compile", compile, "Write a schema's C++ header and source",
                            "tidepool compile game.tide -o gen");
    command.add_option("-o,--output", request_.output_folder, "The folder for the files")
        ->required()
        ->type_name("DIR");
    command.add_option("--namespace", request_.cpp_namespace, "The default is the schema's file name")
        ->type_name("NAME");
    command
        .add_option("--parts", request_.parts,
                    "Share the code among this many source files, which compile in parallel")
        ->type_name("N")
        ->check(CLI::Range(1U, 256U));
    command
        .add_option("--depfile", request_.depfile, "Also list the schema and its imports, for a build system")
        ->type_name("FILE");
    add_statistics(command);
    add_switches(command);
  }

  void add_explain() {
    CLI::App& command =
        add("explain", explain, "Show the plan of a query, command or system, or the schedule",
            "tidepool explain arena.tide wounded_veterans --why");
    CLI::Option* name = command.add_option("name", request_.subject, "A declared query, command or system")
                            ->type_name("NAME");
    CLI::Option* text =
        command.add_option("-q,--query", request_.subject, "A statement")->type_name("TEXT")->excludes(name);
    CLI::Option* schedule =
        command
            .add_flag("--schedule", request_.schedule, "Each phase's systems, their order and their plans")
            ->excludes(name)
            ->excludes(text);
    command
        .add_flag("--analyze", request_.analyze,
                  "Run it on a copy of the data, and show actual rows and times")
        ->excludes(schedule);
    command.add_flag("--why", request_.why,
                     "Also show the alternatives that lost, and what would make it faster");
    add_stage(command)->excludes(schedule);
    add_format(command, {"text", "json", "dot", "html"});
    add_statistics(command);
    add_data(command);
    command.final_callback([this] {
      if (request_.subject.empty() && !request_.schedule)
        throw CLI::RequiredError("A NAME, -q TEXT or --schedule");
      const bool is_text = request_.format.empty() || request_.format == "text";
      if (request_.stage != compiler::Stage::physical && (request_.why || request_.analyze || !is_text))
        throw CLI::ValidationError(
            "--stage", "only the physical stage has --why, --analyze and formats other than text");
    });
  }

  CLI::Option* add_stage(CLI::App& command) {
    const std::string names =
        join_text(compiler::kStageNames, ", ", [](const auto& stage) { return stage.first; });
    const auto choose = [this, names](const std::string& word) {
      const auto stage =
          std::ranges::find_if(compiler::kStageNames, [&](const auto& item) { return item.first == word; });
      if (stage == compiler::kStageNames.end())
        throw CLI::ValidationError("--stage", detail::concat("`", word, "` is no stage; there are: ", names));
      request_.stage = stage->second;
    };
    return command
        .add_option_function<std::string>("--stage", choose,
                                          "What to show: " + names + ". The default is physical")
        ->type_name("STAGE");
  }

  void add_run() {
    CLI::App& command = add("run", run, "Open a database, load it, step frames and run statements",
                            "tidepool run arena.tide --load Player=players.csv --frames 200 -q 'outcome()'");
    CLI::Option* texts = command.add_option("-q,--query", texts_, "Statements; may be repeated")
                             ->type_name("TEXT")
                             ->allow_extra_args(false);
    CLI::Option* files = command.add_option("-f,--file", files_, "A script of statements")
                             ->type_name("SCRIPT")
                             ->allow_extra_args(false);
    add_format(command, {"table", "csv", "json"});
    add_data(command);
    command.final_callback([this, &command, texts, files] {
      auto text = texts_.begin();
      auto file = files_.begin();
      for (const CLI::Option* option : command.parse_order()) {
        if (option == texts && text != texts_.end()) request_.scripts.push_back({false, *text++});
        if (option == files && file != files_.end()) request_.scripts.push_back({true, *file++});
      }
    });
  }

  // A save carries its schema.
  void add_data_and_optional_schema(CLI::App& command) {
    command.get_option("schema")->required(false)->description(
        "The .tide file. Without it, the one stored in --db");
    add_data(command);
    command.final_callback([this] {
      if (request_.schema.empty() && request_.database.empty())
        throw CLI::RequiredError("A SCHEMA or --db FILE");
    });
  }

  void add_shell() {
    CLI::App& command = add("shell", shell, "Type statements at a database", "tidepool shell --db save.db");
    add_format(command, {"table", "csv", "json"});
    add_data_and_optional_schema(command);
  }

  void add_inspect() {
    CLI::App& command = add("inspect", inspect, "Look at a copy of a database in a browser, and play it",
                            "tidepool inspect game.tide --db save.db --world autosave");
    command.add_option("--port", request_.port, "The default is any that is free")->type_name("N");
    add_data_and_optional_schema(command);
  }

  void add_stats() {
    CLI::App& command = add("stats", stats, "Record a database's statistics, for `compile --stats`",
                            "tidepool stats game.tide --db save.db --frames 600 -o game.stats");
    command.add_option("-o,--output", request_.output_file, "The file to write")
        ->required()
        ->type_name("FILE");
    add_data(command);
  }

  void add_infer() {
    CLI::App& command = add_bare("infer", infer, "Print a schema for CSV, JSON or SQLite files",
                                 "tidepool infer items.csv recipes.json > content.tide");
    command.add_option("files", request_.files, "The files")->required()->type_name("FILE");
    add_sheet_options(command);
  }

  void add_migrate() {
    CLI::App& command = add("migrate", migrate, "Bring a save up to a schema, and list the changes",
                            "tidepool migrate game.tide --db save.db --dry-run");
    add_save(command);
    add_mods(command);
    add_schema_version(command);
    command.add_option("--content", request_.content, "The content file, whose keys the save is to follow")
        ->type_name("FILE");
    command.add_flag("--dry-run", request_.dry_run, "Try it on a copy, and leave the file as it is");
    add_data_loss(command);
  }

  void add_replay() {
    CLI::App& command =
        add("replay", replay, "Play a recording again, and name the first frame and table that differ",
            "tidepool replay game.tide bug.recording");
    command.add_option("recording", request_.recording, "A standalone recording")
        ->required()
        ->type_name("FILE");
    add_mods(command);
    add_switches(command);
  }

  void add_save_checks() {
    add_save(add_bare("verify", verify, "Check every page, index and row of a save",
                      "tidepool verify --db save.db"));
    CLI::App& command =
        add_bare("recover", recover, "Copy all that can be read of a damaged save to a new one",
                 "tidepool recover --db save.db -o rescued.db");
    add_save(command);
    command.add_option("-o,--output", request_.output_file, "The new save, which must not be there yet")
        ->required()
        ->type_name("NEW");
  }

  CLI::App app_{"Tidepool: one database for a game's frame state and its saves", "tidepool"};
  Request request_;
  std::vector<std::string> texts_;
  std::vector<std::string> files_;
  Action action_ = nullptr;
};

}  // namespace
}  // namespace tidepool::cli

int main(int count, char** arguments) try {
  const tidepool::detail::StandardStreams streams;
  const int status =
      tidepool::cli::CommandLine().execute(tidepool::detail::program_arguments(count, arguments));
  if (tidepool::cli::finish_output()) return status;
  tidepool::cli::print_message("error: cannot write the results to stdout\n");
  return tidepool::cli::kFailed;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return tidepool::cli::kFailed;
}
