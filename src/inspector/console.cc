// The console: statements, their plans, and completion.
#include "sql/completion.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/driver/live.h"
#include "src/inspector/requests.h"
#include "tidepool/prepare.h"

namespace tidepool::inspector {

Result<Json> run_statement(const Request& request) {
  constexpr std::size_t kMostRows = 500;
  constexpr std::size_t kMostBytes = 1000;
  const std::string text = request.text("text");
  Json columns = Json::array();
  Json rows = Json::array();
  std::size_t total = 0;
  Status errand = request.mailbox.run([&](Database& database) -> Status {
    Result<PreparedStatement> statement = prepare(
        database, text, {.allow_writes = request.options.allow_writes, .limits = request.options.limits});
    // The message for a write is to name the inspector's own option.
    if (statement.status().code() == Code::refused) TIDEPOOL_TRY(request.check_may_write());
    TIDEPOOL_TRY(statement.status());
    const Catalog& catalog = database.catalog();
    for (const ValueInfo& column : statement->columns()) {
      Json& heading = columns.emplace_back(Json{{"name", column.name}, {"type", catalog.spell(column.type)}});
      if (column.type.kind == TypeKind::handle)
        heading["table"] = catalog.tables[catalog.domains[column.type.target].tables.front()].name;
    }
    return statement->run([&](const ResultRow& row) {
      if (++total > kMostRows) return;
      Json& cells = rows.emplace_back(Json::array());
      for (std::size_t i = 0; i < columns.size(); ++i)
        cells.push_back(*row.is_null(i) ? Json() : Json(row.format(i)->substr(0, kMostBytes)));
    });
  });
  if (!errand) return errand;
  return Json{{"columns", std::move(columns)}, {"rows", std::move(rows)}, {"total", total}};
}

Result<Json> explain_statement(const Request& request) {
  const compiler::StatementText statement{request.text("text")};
  std::string text;
  TIDEPOOL_TRY(request.mailbox.run([&](Database& database) -> Status {
    TIDEPOOL_TRY_VALUE(compilation, compiler::live_compilation(database));
    TIDEPOOL_TRY_VALUE(plan,
                       compiler::explain(*compilation, compiler::live_statistics(database), statement,
                                         {.analyzed = &database, .live_limits = request.options.limits}));
    text = planner::to_text(plan, false);
    return {};
  }));
  return Json{{"plan", text}};
}

// The text comes in two parts, so that no offset has to be counted alike on both sides.
Result<Json> complete_statement(const Request& request) {
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  const std::string before = request.text("before");
  const sql::Completions found = sql::complete(
      before + request.text("after"), before.size(), [&](std::string draft, sql::Diagnostics& diagnostics) {
        sql::compile_statement(compilation->schema, "statement", std::move(draft), diagnostics);
      });
  return Json{{"word", before.substr(found.begin)}, {"names", found.names}};
}

}  // namespace tidepool::inspector
