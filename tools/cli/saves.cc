// The subcommands that work on a save as a whole: migrate, verify and recover.
#include <filesystem>

#include "src/compiler/driver/interpreted.h"
#include "tidepool/detail/concat.h"
#include "tidepool/recovery.h"
#include "tools/cli/commands.h"
#include "tools/cli/session.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

void print_losses(const std::vector<MigrationReport::Loss>& losses) {
  for (const MigrationReport::Loss& loss : losses)
    print(detail::concat("lose ", loss.subject, ": ", loss.reason, "\n"));
}

}  // namespace

int migrate(const Request& request) {
  const std::shared_ptr<const compiler::Compilation> compilation = compile_schema(request);
  if (!compilation) return kFailed;
  if (std::error_code error; !std::filesystem::exists(request.database, error))
    return report({Code::not_found,
                   detail::concat("there is no file `", request.database, "` to migrate; check the path")},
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
  const std::vector<std::string> changes = changes_in(plan);
  for (const std::string& change : changes) print(change + "\n");
  if (!database) return report(database.status(), request);
  print_losses(plan.losses);
  print(detail::concat("`", request.database,
                       changes.empty()   ? "` is up to date\n"
                       : request.dry_run ? "` was not changed\n"
                                         : "` was migrated\n"));
  return kSucceeded;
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
