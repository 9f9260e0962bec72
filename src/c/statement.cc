// Prepares, binds and runs the C API's statements.
#include "src/c/statement.h"

#include "src/c/values.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

Status prepare_into(const TidepoolDatabase& handle, const char* text, const TidepoolPrepareOptions* given,
                    TidepoolStatement** statement) {
  Database& database = handle.session->database;
  if (text == nullptr || statement == nullptr) return null_argument(text == nullptr ? "text" : "statement");
  TIDEPOOL_TRY_VALUE(chosen, read_options(given, offsetof(TidepoolPrepareOptions, allow_systems)));
  PrepareOptions options{text_or_empty(chosen.parameters), chosen.allow_writes};
  if (chosen.work_limit != 0) options.limits.work = chosen.work_limit;
  if (chosen.memory_limit != 0) options.limits.memory = chosen.memory_limit;
  TIDEPOOL_TRY_VALUE(prepared, detail::prepare_loosely(database, text, options, chosen.allow_systems != 0));
  *statement = new TidepoolStatement{handle.failure, handle.session, std::move(prepared)};
  for (const ValueInfo& column : (*statement)->prepared.columns())
    (*statement)->types.push_back(database.catalog().spell(column.type));
  return {};
}

Status bind_named(PreparedStatement& prepared, std::string_view name, const TidepoolValue& value) {
  if (name.starts_with('@')) name.remove_prefix(1);
  const detail::LooseLayout& parameters = detail::parameters_of(prepared);
  const std::optional<std::size_t> position = parameters.find(name);
  // Binding words the refusal of an unknown name.
  if (!position) return detail::bind_loosely(prepared, name, {});
  const Result<detail::LooseValue> loose = loose_for(parameters.scalars[*position].type.kind, value);
  if (loose) return detail::bind_loosely(prepared, name, *loose);
  return {loose.status().code(), detail::concat("cannot bind `@", name, "`: ", loose.status().message())};
}

TidepoolCode bind_value(TidepoolStatement* statement, const char* name, const TidepoolValue& value) {
  return tidepool_bind(statement, name, &value);
}

}  // namespace
}  // namespace tidepool::c

using tidepool::c::bind_value;

TidepoolCode tidepool_prepare(TidepoolDatabase* database, const char* text,
                              const TidepoolPrepareOptions* options, TidepoolStatement** statement) {
  if (statement != nullptr) *statement = nullptr;
  return tidepool::c::with_session(database, [&](tidepool::c::Session& /*session*/) {
    return tidepool::c::prepare_into(*database, text, options, statement);
  });
}

void tidepool_finalize(TidepoolStatement* statement) {
  if (statement != nullptr && statement->is_running) {
    statement->is_finalized = true;
  } else {
    delete statement;
  }
}

const char* tidepool_statement_message(const TidepoolStatement* statement) {
  return statement != nullptr ? statement->failure->message()
                              : "the statement is null; give one that tidepool_prepare() made";
}

TidepoolCode tidepool_bind(TidepoolStatement* statement, const char* name, const TidepoolValue* value) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  if (name == nullptr || value == nullptr)
    return statement->failure->note(tidepool::c::null_argument(name == nullptr ? "name" : "value"));
  return statement->failure->note(tidepool::c::bind_named(statement->prepared, name, *value));
}

TidepoolCode tidepool_bind_null(TidepoolStatement* statement, const char* name) {
  return bind_value(statement, name, {TIDEPOOL_NULL});
}

TidepoolCode tidepool_bind_bool(TidepoolStatement* statement, const char* name, bool value) {
  return bind_value(statement, name, {TIDEPOOL_BOOL, value ? 1 : 0});
}

TidepoolCode tidepool_bind_integer(TidepoolStatement* statement, const char* name, int64_t value) {
  return bind_value(statement, name, {TIDEPOOL_INTEGER, value});
}

TidepoolCode tidepool_bind_unsigned(TidepoolStatement* statement, const char* name, uint64_t value) {
  return bind_value(statement, name, {TIDEPOOL_UNSIGNED, static_cast<int64_t>(value)});
}

TidepoolCode tidepool_bind_double(TidepoolStatement* statement, const char* name, double value) {
  return bind_value(statement, name, {.kind = TIDEPOOL_DOUBLE, .real = value});
}

TidepoolCode tidepool_bind_text(TidepoolStatement* statement, const char* name, const char* text,
                                size_t size) {
  return bind_value(statement, name, {.kind = TIDEPOOL_TEXT, .bytes = text, .size = size});
}

TidepoolCode tidepool_bind_binary(TidepoolStatement* statement, const char* name, const void* bytes,
                                  size_t size) {
  return bind_value(statement, name,
                    {.kind = TIDEPOOL_BINARY, .bytes = static_cast<const char*>(bytes), .size = size});
}

TidepoolCode tidepool_bind_handle(TidepoolStatement* statement, const char* name, TidepoolHandle value) {
  return bind_value(statement, name, {.kind = TIDEPOOL_HANDLE, .handle = value});
}

TidepoolCode tidepool_run(TidepoolStatement* statement) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  // An observer or a subscriber may close the database too, which then ends after the run.
  const std::shared_ptr<tidepool::c::Session> session = statement->session.lock();
  statement->texts.clear();
  statement->rows = {};
  if (session == nullptr)
    return statement->failure->note(
        {tidepool::Code::refused, "the statement's database is closed; prepare it again"});
  const bool was_running = std::exchange(statement->is_running, true);
  tidepool::Result<tidepool::ResultRows> rows = statement->prepared.run();
  statement->is_running = was_running;
  if (rows) statement->rows = std::move(*rows);
  const TidepoolCode code = statement->failure->note(rows.status());
  if (statement->is_finalized) tidepool_finalize(statement);
  return code;
}

TidepoolCode tidepool_spawned(TidepoolStatement* statement, TidepoolHandle* entity) {
  if (statement == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  if (entity == nullptr) return statement->failure->note(tidepool::c::null_argument("entity"));
  const tidepool::detail::RawHandle spawned = tidepool::detail::last_spawned(statement->prepared);
  if (!spawned) {
    return statement->failure->note({tidepool::Code::not_found,
                                     "the last run inserted no entity; for a persistent row's id use "
                                     "`RETURNING id`, and in a system `return`"});
  }
  *entity = tidepool::c::to_c(spawned);
  return TIDEPOOL_OK;
}
