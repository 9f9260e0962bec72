// The step is the host's own code, so it may do more than a file may, short of ending the transaction.
#include "storage/persistent/migration/step.h"

#include <limits>

#include "storage/persistent/file/sqlite.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// It may use a view or another file by name, but not end the transaction that makes the migration atomic.
Status execute_as_host(const Connection& connection, const std::string& sql) {
  const auto authorise = [](void*, int action, const char*, const char*, const char*, const char*) {
    return action == SQLITE_TRANSACTION ? SQLITE_DENY : SQLITE_OK;
  };
  sqlite3_set_authorizer(connection.handle(), authorise, nullptr);
  connection.set(SQLITE_DBCONFIG_ENABLE_VIEW, true);
  sqlite3_limit(connection.handle(), SQLITE_LIMIT_ATTACHED, std::numeric_limits<int>::max());
  Status done = connection.execute(sql);
  sqlite3_limit(connection.handle(), SQLITE_LIMIT_ATTACHED, 0);
  connection.set(SQLITE_DBCONFIG_ENABLE_VIEW, false);
  sqlite3_set_authorizer(connection.handle(), nullptr, nullptr);
  return done;
}

}  // namespace

std::string set_aside_name(const std::string& table) { return "tidepool_old_" + table; }

Status SqlStep::run(const Callback<void(MigrationStep& step)>& step) {
  if (const Status thrown = step.call(*this); !thrown)
    fail({thrown.code(), concat("the migration's step failed: ", thrown.message())});
  return failure_;
}

void SqlStep::execute(const std::string& sql) {
  if (!failure_.ok()) return;
  const Result<const Connection*> connection = connect_(sql);
  if (!connection) return fail(connection.status());
  const std::int64_t changes = sqlite3_total_changes64((*connection)->handle());
  if (const Status done = execute_as_host(**connection, sql); !done)
    fail({done.code(), concat("the migration step failed: ", done.message())});
  has_changed_rows_ |= sqlite3_total_changes64((*connection)->handle()) != changes;
}

void SqlStep::fail(Status failure) {
  if (failure_.ok()) failure_ = std::move(failure);
}

std::string SqlStep::list_open_losses() const {
  std::string list;
  for (const MigrationReport::Loss& loss : report_.losses) {
    if (!accepted_.contains(loss.subject)) list += concat("\n  ", loss.subject, ": ", loss.reason);
  }
  return list;
}

}  // namespace tidepool::detail
