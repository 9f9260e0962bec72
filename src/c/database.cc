// The C API's calls on a whole database.
#include "src/c/session.h"
#include "src/compiler/driver/interpreted.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {

static_assert(static_cast<int>(Code::exception) == TIDEPOOL_EXCEPTION);
static_assert(static_cast<int>(Durability::none) == TIDEPOOL_DURABILITY_NONE);
static_assert(static_cast<int>(LogLevel::print) == TIDEPOOL_LOG_PRINT);

TidepoolCode LastFailure::note(Status status) {
  if (status.ok()) return TIDEPOOL_OK;
  ++count_;
  name_ = status.name();
  status_ = std::move(status);
  return static_cast<TidepoolCode>(status_.code());
}

Status LastFailure::returned(TidepoolCode code, std::uint64_t count_before, std::string_view who) const {
  if (code == TIDEPOOL_OK) return {};
  if (count_ != count_before && code == static_cast<TidepoolCode>(status_.code())) return status_;
  return {failure_code(code), detail::concat(who, " returned the code ", static_cast<int>(code),
                                             "; give it a message with tidepool_fail()")};
}

Code failure_code(TidepoolCode code) {
  const int number = code;
  return number > TIDEPOOL_OK && number <= TIDEPOOL_EXCEPTION ? static_cast<Code>(number)
                                                              : Code::invalid_argument;
}

Status null_argument(std::string_view name) {
  return {Code::invalid_argument, detail::concat("`", name, "` must not be null")};
}

namespace {

Status open_session(const char* schema, const TidepoolOptions* given, TidepoolDatabase& into) {
  if (schema == nullptr) return null_argument("schema");
  TIDEPOOL_TRY_VALUE(chosen, read_options(given));
  if (chosen.durability > TIDEPOOL_DURABILITY_NONE)
    return {Code::invalid_argument,
            detail::concat("`durability` is ", chosen.durability, "; give a TidepoolDurability")};
  Options options{
      .path = text_or_empty(chosen.path),
      .content = text_or_empty(chosen.content),
      .read_only = chosen.read_only,
      .durability = static_cast<Durability>(chosen.durability),
      .migration = {.schema_version = chosen.schema_version, .allow_data_loss = chosen.allow_data_loss},
      .memory_limit = chosen.memory_limit};
  if (chosen.fixed_step != 0) options.fixed_step = chosen.fixed_step;
  if (chosen.workers != 0) options.workers = chosen.workers;
  if (chosen.log != nullptr) {
    options.log = [log = chosen.log, context = chosen.log_context](LogLevel level, std::string_view message) {
      log(context, static_cast<TidepoolLogLevel>(level), std::string(message).c_str());
    };
  }

  sql::Diagnostics diagnostics;
  const std::shared_ptr<const compiler::Compilation> compilation =
      compiler::compile("schema", schema, {}, diagnostics);
  if (compilation == nullptr) return compiler::compile_failure(diagnostics);
  TIDEPOOL_TRY_VALUE(database, compiler::open_interpreted(compilation, std::move(options)));
  into.session = std::make_shared<Session>(compilation, std::move(database));
  return {};
}

Status wrap_session(Database* database, TidepoolDatabase& into) {
  if (database == nullptr) return null_argument("database");
  TIDEPOOL_TRY(database->world().check_open("wrap a database"));
  TIDEPOOL_TRY(database->world().check_thread("wrap a database"));
  TIDEPOOL_TRY_VALUE(schema, compiler::live_schema(*database));
  into.session = std::make_shared<Session>(schema, *database);
  return {};
}

}  // namespace
}  // namespace tidepool::c

using tidepool::Status;
using tidepool::c::null_argument;
using tidepool::c::Session;
using tidepool::c::with_session;

const char* tidepool_version() { return TIDEPOOL_VERSION; }

TidepoolCode tidepool_open(const char* schema, const TidepoolOptions* options, TidepoolDatabase** database) {
  if (database == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  *database = new TidepoolDatabase;
  return (*database)->failure->note(tidepool::c::open_session(schema, options, **database));
}

TidepoolCode tidepool_wrap(tidepool::Database* database, TidepoolDatabase** handle) {
  if (handle == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  *handle = new TidepoolDatabase;
  return (*handle)->failure->note(tidepool::c::wrap_session(database, **handle));
}

void tidepool_close(TidepoolDatabase* database) {
  if (database != nullptr && database->session != nullptr) database->session->end_callbacks();
  delete database;
}

const char* tidepool_failure_message(const TidepoolDatabase* database) {
  return database != nullptr
             ? database->failure->message()
             : "the database, or the place for it, is null; give the one that tidepool_open() sets";
}

const char* tidepool_failure_name(const TidepoolDatabase* database) {
  return database != nullptr ? database->failure->name() : "invalid_argument";
}

TidepoolCode tidepool_fail(TidepoolDatabase* database, TidepoolCode code, const char* message) {
  if (database == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  if (message == nullptr) return database->failure->note(null_argument("message"));
  return database->failure->note({tidepool::c::failure_code(code), message});
}

TidepoolCode tidepool_step(TidepoolDatabase* database) {
  return with_session(database, [](Session& session) { return session.database.frame().step(); });
}

TidepoolCode tidepool_pump(TidepoolDatabase* database, double seconds) {
  return with_session(database, [&](Session& session) { return session.database.frame().pump(seconds); });
}

TidepoolCode tidepool_execute(TidepoolDatabase* database, const char* script) {
  return with_session(database, [&](Session& session) -> Status {
    if (script == nullptr) return null_argument("script");
    TIDEPOOL_TRY_VALUE(console, session.console());
    for (tidepool::sql::ScriptStatement& statement : tidepool::sql::split_script(script))
      TIDEPOOL_TRY(console->run({std::move(statement.text), "script", statement.first_line}).status());
    return {};
  });
}

TidepoolCode tidepool_flush(TidepoolDatabase* database) {
  return with_session(database, [](Session& session) { return session.database.flush(); });
}

TidepoolCode tidepool_trim_memory(TidepoolDatabase* database) {
  return with_session(database, [](Session& session) { return session.database.trim_memory(); });
}

TidepoolCode tidepool_digest(TidepoolDatabase* database, uint64_t* digest) {
  return with_session(database, [&](Session& session) -> Status {
    if (digest == nullptr) return null_argument("digest");
    *digest = session.database.digest();
    return {};
  });
}

TidepoolCode tidepool_transaction(TidepoolDatabase* database, TidepoolTransactionFunction function,
                                  void* context) {
  return with_session(database, [&](Session& session) -> Status {
    if (function == nullptr) return null_argument("function");
    // The function may close the handle.
    const std::shared_ptr<const tidepool::c::LastFailure> failure = database->failure;
    return session.database.transaction([&] {
      const std::uint64_t failures = failure->count();
      const TidepoolCode code = function(context);
      tidepool::detail::DefaultFloatMode::enforce();
      return failure->returned(code, failures, "the transaction's function");
    });
  });
}

TidepoolCode tidepool_backup(TidepoolDatabase* database, const char* path) {
  return with_session(database, [&](Session& session) {
    return path != nullptr ? session.database.backup(path) : null_argument("path");
  });
}
