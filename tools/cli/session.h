// The database of one call of the command line. It opens the save for writing only once something writes it,
// so that looking at a save never makes, migrates or locks one.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/compiler/driver/console.h"
#include "tidepool/sheets.h"
#include "tools/cli/commands.h"

namespace tidepool::cli {

/// The files that the call reads besides its schema, its save and its content.
std::vector<std::string> text_inputs(const Request& request);

/// With the encoding that the call names for it.
SheetFile sheet_file(const Request& request, std::string table, std::string path);

/// Its changes, and that of the file's format.
std::vector<std::string> changes_in(const MigrationReport& report);

class Session {
 public:
  enum class Purpose : std::uint8_t {
    trial,   ///< Whatever it writes goes to a copy.
    script,  ///< Its statements are all known as it opens.
    shell,
  };

  /// Also loads the request's files, and steps its frames. The request must outlive it.
  static Result<std::unique_ptr<Session>> open(std::shared_ptr<const compiler::Compilation> compilation,
                                               const Request& request, Purpose purpose,
                                               std::span<const compiler::StatementText> script = {});

  Database& database() { return *database_; }
  compiler::Console& console() { return *console_; }

  Result<compiler::ResultSet> run(const compiler::StatementText& statement);
  /// Flushes. It also fails if the save is still not there.
  Status finish();

 private:
  enum class Mode : std::uint8_t { copying, absent, reading, writing };

  Session(std::shared_ptr<const compiler::Compilation> compilation, const Request& request)
      : compilation_(std::move(compilation)), request_(request) {}

  const sql::Schema& schema() const {
    return console_ ? console_->compilation().schema : compilation_->schema;
  }
  bool writes_save(const compiler::StatementText& statement) const;
  bool loads(std::string_view table, Backing backing) const;
  bool frames_write_save() const;
  Result<Database> open_with(const Options& options) const;
  Result<Database> open_database(Mode mode) const;
  Result<std::vector<SheetFile>> sheets() const;
  Status fill_content(std::vector<SheetFile>& sheets, const CsvOptions& options) const;
  Status start_writing();
  Status missing_save() const;

  std::shared_ptr<const compiler::Compilation> compilation_;
  const Request& request_;
  Mode mode_ = Mode::reading;
  bool writes_content_ = false;
  bool has_failed_backup_ = false;
  std::optional<Database> database_;
  std::optional<compiler::Console> console_;
};

}  // namespace tidepool::cli
