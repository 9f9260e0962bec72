// What the console and prepared statements share.
#include "src/compiler/driver/statements.h"

#include <algorithm>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::compiler {
namespace {

using detail::concat;

std::optional<Routine> compile_declared(const Environment& environment, sql::Invocation::Kind kind,
                                        std::size_t position, sql::Diagnostics& diagnostics) {
  const sql::Schema& schema = environment.schema;
  switch (kind) {
    case sql::Invocation::Kind::query:
      return compile_routine(environment, schema.queries[position], diagnostics);
    case sql::Invocation::Kind::command:
      return compile_routine(environment, schema.commands[position], diagnostics);
    case sql::Invocation::Kind::system: break;
  }
  return compile_routine(environment, schema.systems[position], schema.catalog.systems[position],
                         diagnostics);
}

// The declared routine that `name` is, if it is a lone word.
Result<std::optional<sql::Invocation>> find_declared(const sql::Schema& schema, std::string_view name) {
  std::optional<sql::Invocation> found;
  std::vector<std::string> names;
  const auto search = [&](const auto& routines, sql::Invocation::Kind kind) {
    for (std::uint32_t i = 0; i < routines.size(); ++i) {
      if (routines[i].name == name) found = {kind, i};
      names.push_back(routines[i].name);
    }
  };
  search(schema.queries, sql::Invocation::Kind::query);
  search(schema.commands, sql::Invocation::Kind::command);
  search(schema.systems, sql::Invocation::Kind::system);
  for (const sql::View& view : schema.views) names.push_back("the view " + view.name);
  if (found || name.empty() || name.find_first_of(" \t\r\n(") != std::string_view::npos) return found;
  return Status(Code::not_found, concat("no query, command or system is named `", name, "`; the schema has: ",
                                        names.empty() ? "none" : join_text(names, ", ")));
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

Status compile_failure(const sql::Diagnostics& diagnostics) {
  const std::vector<sql::Diagnostic>& items = diagnostics.items();
  const auto first = std::find_if(items.begin(), items.end(), [](const sql::Diagnostic& item) {
    return item.severity() == sql::Severity::error;
  });
  return {Code::compile, std::string(trimmed(diagnostics.render())), std::string(first->code())};
}

std::optional<std::size_t> find_view(const sql::Schema& schema, const StatementText& statement) {
  for (std::size_t i = 0; i < schema.views.size(); ++i) {
    if (schema.catalog.tables[schema.views[i].table].name == trimmed(statement.text)) return i;
  }
  return std::nullopt;
}

Result<sql::Statement> bind_or_name(const sql::Schema& schema, const StatementText& statement,
                                    sql::Diagnostics& diagnostics, std::string_view parameters) {
  const Result<std::optional<sql::Invocation>> declared = find_declared(schema, trimmed(statement.text));
  if (!declared) return declared.status();
  if (*declared) return sql::Statement(**declared);
  std::optional<sql::Statement> bound = sql::compile_statement(schema, statement.origin, statement.text,
                                                               diagnostics, statement.line, parameters);
  if (!bound) return compile_failure(diagnostics);
  return std::move(*bound);
}

std::optional<Routine> compile_statement(const Environment& environment, const sql::Statement& statement,
                                         sql::Diagnostics& diagnostics) {
  return match(
      statement,
      [&](const sql::AdHocSystem& node) {
        return compile_routine(environment, node.system, node.info, diagnostics);
      },
      [&](const sql::Invocation& node) {
        return compile_declared(environment, node.kind, node.routine, diagnostics);
      },
      [&](const auto& node) { return compile_routine(environment, node, diagnostics); });
}

bool evaluate_arguments(const Catalog& catalog, const sql::Invocation& call, const loop::Record& parameters,
                        std::vector<Constant>& values, std::byte* record, sql::Diagnostics& diagnostics) {
  for (const sql::Function& argument : call.arguments) {
    std::optional<Constant> value = evaluate(catalog, argument, diagnostics);
    if (!value) return false;
    values.push_back(std::move(*value));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].value)
      detail::store_value(record + parameters.offsets[i], values[i].type, *values[i].value);
  }
  return true;
}

Status call_system(detail::World& world, std::uint32_t system, const loop::Program& program,
                   const std::byte* arguments, const std::function<void(const std::byte*)>& keep) {
  const std::vector<loop::Column>& outputs = program.outputs.columns;
  detail::Returned returned{.is_handle = !outputs.empty() && outputs[0].type.kind == TypeKind::handle};
  TIDEPOOL_TRY(world.call_as_statement(system, arguments, &returned));
  if (outputs.empty()) return {};
  const detail::TextCell text = detail::TextCell::of(returned.bytes);
  if (!outputs[0].type.is_unbounded()) returned.bytes.resize(program.outputs.size);
  keep(outputs[0].type.is_unbounded() ? reinterpret_cast<const std::byte*>(&text)
                                      : reinterpret_cast<const std::byte*>(returned.bytes.data()));
  return {};
}

}  // namespace tidepool::compiler
