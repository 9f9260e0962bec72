// Runs a constant as a query of one row and no table, and reads the row back as a literal.
#include "src/compiler/driver/folding.h"

#include "src/compiler/interpret/executable.h"
#include "src/compiler/lower/lower.h"
#include "storage/table/keys.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::compiler {
namespace {

sql::Literal literal_at(const Catalog& catalog, const Type& type, const std::byte* cell) {
  if (is_null(catalog, type, cell)) return {};
  return detail::load_part(detail::stored_kind(catalog, type), cell)
      .visit(Overloaded{[](std::string_view text) { return sql::Literal{std::string(text)}; },
                        [&](std::int64_t number) {
                          if (type.kind == TypeKind::boolean) return sql::Literal{number != 0};
                          const bool is_unsigned = type.is_unsigned() || type.kind == TypeKind::handle;
                          return is_unsigned ? sql::Literal{static_cast<std::uint64_t>(number)}
                                             : sql::Literal{number};
                        },
                        [](auto number) { return sql::Literal{number}; }});
}

std::optional<sql::Literal> fold(const Catalog& catalog, const sql::Expr& constant) {
  const sql::Query query{.pipeline = {.outputs = {{"value", constant}}}};
  planner::RoutinePlan plans;
  plans.pipelines.emplace(&query.pipeline, planner::Plan());
  const Result<loop::Program> program = lower::lower_query(catalog, query, plans);
  if (!program) return std::nullopt;
  std::optional<sql::Literal> value;
  const Status status =
      interpret::Executable(catalog, *program).evaluate(nullptr, [&](const std::byte* record) {
        value = literal_at(catalog, constant.type, record);
      });
  return status.ok() ? value : std::nullopt;
}

}  // namespace

planner::Environment with_folding(planner::Environment environment) {
  environment.evaluate = [&catalog = environment.schema.catalog](const sql::Expr& constant) {
    return fold(catalog, constant);
  };
  return environment;
}

}  // namespace tidepool::compiler
