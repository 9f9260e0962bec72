// The subcommands that work on a save as a whole: migrate, verify and recover.
#include <algorithm>

#include "src/base/platform/os_file.h"
#include "src/compiler/driver/interpreted.h"
#include "src/runtime/snapshot/world_saver.h"
#include "storage/persistent/saved_source.h"
#include "tidepool/detail/concat.h"
#include "tidepool/recovery.h"
#include "tools/cli/commands.h"
#include "tools/cli/session.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

void print_losses(const std::vector<MigrationReport::Loss>& losses, std::string_view prefix = "") {
  for (const MigrationReport::Loss& loss : losses)
    print(detail::concat(prefix, "lose ", loss.subject, ": ", loss.reason, "\n"));
}

// The step sees the plan even if its losses then stop the open. With no content file, its tables are left
// empty.
Result<Database> open_migrated(const std::shared_ptr<const compiler::Compilation>& compilation,
                               const Request& request, MigrationReport& plan) {
  // The only warnings are of losses, which are listed with the changes.
  const auto log = [](LogLevel level, std::string_view line) {
    if (level != LogLevel::warning) print_message(detail::concat("tidepool: ", line, "\n"));
  };
  Result<Database> database = compiler::open_interpreted(
      compilation, {.path = request.database,
                    .content = request.content,
                    .durability = request.dry_run ? Durability::none : Durability::sync,
                    .write_content = request.content.empty(),
                    .migration = {.schema_version = request.schema_version,
                                  .allow_data_loss = request.allow_data_loss,
                                  .step = [&plan](MigrationStep& step) { plan = step.report(); }},
                    .log = log});
  if (database) plan = database->migration_report();
  return database;
}

// Converts each world and scene as loading it would, lists what that takes, and returns the exit status.
int try_worlds(const Database& database, const Request& request) {
  int status = kSucceeded;
  for (const detail::WorldKind kind : {detail::WorldKind::world, detail::WorldKind::scene}) {
    const auto saved = kind == detail::WorldKind::world ? database.worlds() : database.saved_scenes();
    if (!saved) return report(saved.status(), request);
    for (const SavedWorld& world : *saved) {
      MigrationReport plan;
      const Status loaded =
          database.world().saver().decode_saved(kind, world.name, {.report = &plan}).status();
      const std::string prefix = detail::concat(to_string(kind), " ", world.name, ": ");
      for (const std::string& change : plan.changes) print(detail::concat(prefix, change, "\n"));
      if (loaded) print_losses(plan.losses, prefix);
      if (loaded && !plan.losses.empty())
        print(prefix + "it is not rewritten, so each load must allow this loss until it is saved again\n");
      if (loaded && plan.changes.empty() && plan.losses.empty()) print(prefix + "no change\n");
      status = std::max(status, report(loaded, request));
    }
  }
  return status;
}

// The worlds are tried on a copy, and even if the save's own tables would be refused.
int try_worlds(const std::shared_ptr<const compiler::Compilation>& compilation, const Request& request) {
  const Result<detail::SavedSource> source = detail::read_saved_source(request.database);
  if (!source || !source->may_have_worlds) return kSucceeded;
  Request trial = request;
  trial.dry_run = true;
  MigrationReport plan;
  if (const Result<Database> copy = open_migrated(compilation, trial, plan))
    return try_worlds(*copy, request);
  trial.allow_data_loss = true;
  const Result<Database> lossy = open_migrated(compilation, trial, plan);
  return lossy ? try_worlds(*lossy, request) : kSucceeded;
}

}  // namespace

int migrate(const Request& request) {
  const std::shared_ptr<const compiler::Compilation> compilation = compile_schema(request);
  if (!compilation) return kFailed;
  if (!detail::file_exists(request.database))
    return report({Code::not_found,
                   detail::concat("there is no file `", request.database, "` to migrate; check the path")},
                  request);
  const int worlds = try_worlds(compilation, request);
  if (worlds != kSucceeded && !request.dry_run) return worlds;
  MigrationReport plan;
  const Result<Database> database = open_migrated(compilation, request, plan);
  if (!database && !request.dry_run) return report(database.status(), request);
  const std::vector<std::string> changes = changes_in(plan);
  for (const std::string& change : changes) print(change + "\n");
  if (!database) return report(database.status(), request);
  print_losses(plan.losses);
  print(detail::concat("`", request.database,
                       changes.empty() && worlds == kSucceeded ? "` is up to date\n"
                       : request.dry_run                       ? "` was not changed\n"
                                                               : "` was migrated\n"));
  return worlds;
}

int verify(const Request& request) {
  const Status verdict = tidepool::verify(request.database);
  if (verdict) print(detail::concat("`", request.database, "` is whole\n"));
  return report(verdict, request);
}

int recover(const Request& request) {
  const Result<RecoveryReport> recovered = tidepool::recover(request.database, request.output_file);
  if (!recovered) return report(recovered.status(), request);
  for (const RecoveryReport::Table& table : recovered->tables)
    print(detail::concat("keep ", table.name, ": ", table.rows, table.rows == 1 ? " row\n" : " rows\n"));
  print_losses(recovered->losses);
  print(detail::concat("`", request.output_file,
                       recovered->losses.empty() ? "` has all of `" : "` has what could be read of `",
                       request.database, "`\n"));
  return kSucceeded;
}

}  // namespace tidepool::cli
