// What each subcommand does, apart from how its flags are parsed. Each returns the exit status.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/compiler/driver/stages.h"
#include "tidepool/csv.h"

namespace tidepool::cli {

inline constexpr int kSucceeded = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongCall = 2;

/// A `-q` text or a `-f` file.
struct Script {
  bool is_file = false;
  std::string argument;
};

/// The flags of every subcommand. Each reads those that it offers.
struct Request {
  std::string schema;
  std::vector<std::string> mods;
  std::string format;
  /// Rules and passes.
  std::vector<std::string> disabled;
  /// The file that `--stats` reads, and the one that `stats` or `recover` writes.
  std::string statistics;
  std::string output_file;

  std::string database;
  std::string content;
  std::string world;
  std::string recording;
  /// Each is TABLE=FILE.
  std::vector<std::string> loads;
  CsvOptions csv;
  /// Each is NAME, for all files, or FILE=NAME.
  std::vector<std::string> encodings;
  /// Those to infer a schema from.
  std::vector<std::string> files;
  std::uint64_t frames = 0;
  std::uint32_t workers = 1;
  std::uint32_t schema_version = 0;

  std::string output_folder;
  std::string cpp_namespace;
  std::string depfile;
  std::uint32_t parts = 1;

  /// A name or a statement.
  std::string subject;
  compiler::Stage stage = compiler::Stage::physical;
  bool schedule = false;
  bool why = false;
  bool analyze = false;

  std::uint16_t port = 0;

  bool dry_run = false;
  bool allow_data_loss = false;

  /// In the order given.
  std::vector<Script> scripts;
};

int check(const Request& request);
int compile(const Request& request);
int explain(const Request& request);
int infer(const Request& request);
int inspect(const Request& request);
int migrate(const Request& request);
int recover(const Request& request);
int replay(const Request& request);
int run(const Request& request);
int serve_editor(const Request& request);
int shell(const Request& request);
int stats(const Request& request);
int verify(const Request& request);

/// Prints the failure, if it is one, and returns the exit status.
int report(const Status& status, const Request& request);
/// Null after it has printed why not. Warnings are printed either way. `planned_for` gets the statistics.
std::shared_ptr<const compiler::Compilation> compile_schema(const Request& request,
                                                            planner::Statistics* planned_for = nullptr);
/// The same, or with no schema that of the save, whose version it then puts in the request.
std::shared_ptr<const compiler::Compilation> compile_schema_or_save(Request& request);

}  // namespace tidepool::cli
