// The step is the host's own code, so it may do more than a file may, short of ending the transaction.
#include "storage/persistent/migration/step.h"

#include <limits>

#include "src/base/content.h"
#include "storage/persistent/file/sqlite.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

std::string text_of(sqlite3_value* value) {
  const auto* const text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  return {text != nullptr ? text : "", static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

// Nothing after it has set the call's result: an error, or null for a null.
std::optional<TableIndex> keyed_table(sqlite3_context* call, sqlite3_value** arguments) {
  const Catalog* const catalog = static_cast<const ContentPatch*>(sqlite3_user_data(call))->catalog;
  const std::string name = text_of(arguments[0]);
  const std::optional<TableIndex> table = catalog != nullptr ? catalog->find_table(name) : std::nullopt;
  if (table && is_content(catalog->tables[*table]) && key_column(catalog->tables[*table]))
    return sqlite3_value_type(arguments[1]) != SQLITE_NULL ? table : std::nullopt;
  sqlite3_result_error(call, concat("the schema has no content table `", name, "` with a key").c_str(), -1);
  return std::nullopt;
}

void call_old_key(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  const auto& patch = *static_cast<const ContentPatch*>(sqlite3_user_data(call));
  const std::optional<TableIndex> table = keyed_table(call, arguments);
  if (!table || !patch.tables.contains(*table)) return;
  if (const std::string* key = patch.tables.at(*table).old_key(sqlite3_value_int64(arguments[1])))
    sqlite3_result_text64(call, key->data(), key->size(), SQLITE_STATIC, SQLITE_UTF8);
}

void call_id_of_key(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  const std::optional<TableIndex> table = keyed_table(call, arguments);
  if (!table) return;
  const std::string key = text_of(arguments[1]);
  const auto id = static_cast<const ContentPatch*>(sqlite3_user_data(call))->find(*table, key);
  if (id && *id) return sqlite3_result_int64(call, **id);
  const std::string message = id ? concat("the content has no ", text_of(arguments[0]), " `", key, "`")
                                 : std::string(id.status().message());
  sqlite3_result_error(call, message.c_str(), -1);
}

// With no patch, it takes the functions away again.
void define_key_functions(const Connection& connection, const ContentPatch* patch) {
  for (const auto& [name, function] :
       {std::pair("tidepool_old_key", &call_old_key), {"tidepool_id", &call_id_of_key}}) {
    sqlite3_create_function(connection.handle(), name, 2, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            const_cast<ContentPatch*>(patch), patch != nullptr ? function : nullptr, nullptr,
                            nullptr);
  }
}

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
  define_key_functions(**connection, &patch_);
  const Status done = execute_as_host(**connection, sql);
  define_key_functions(**connection, nullptr);
  if (!done) fail({done.code(), concat("the migration step failed: ", done.message())});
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
