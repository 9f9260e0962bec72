// A view's table has the pipeline's outputs, then an id, and an index on the keys of its last grouping.
#include "sql/bind/schema/views.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "sql/bind/query/pipeline.h"
#include "sql/bind/schema/tables.h"
#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

bool check_column_names(Environment& environment, const Pipeline& pipeline) {
  const auto is_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  for (const Output& output : pipeline.outputs) {
    const std::string& name = output.name;
    if (!name.empty() && name[0] > '9' && std::all_of(name.begin(), name.end(), is_word)) continue;
    environment.fail(Problem::missing_value, output.value.span,
                     concat("a view's column cannot be called ", quote(name)),
                     "give it a name of its own, with `select { name = ... }` or with AS in SQL");
    return false;
  }
  return true;
}

// Nothing unless each of the keys is a scalar that the view has as a column.
std::vector<ColumnIndex> group_key_columns(const Pipeline& pipeline) {
  std::vector<VariableId> keys;
  std::map<VariableId, VariableId> copied_from;
  const auto origin_of = [&](const Expr& value) -> std::optional<VariableId> {
    const auto* read = std::get_if<VariableRead>(&value.node);
    if (read == nullptr || !value.type.is_scalar()) return std::nullopt;
    const auto copy = copied_from.find(read->variable);
    return copy != copied_from.end() ? copy->second : read->variable;
  };
  for (const Stage& stage : pipeline.stages) {
    if (const auto* aggregate = std::get_if<Aggregate>(&stage)) {
      keys.clear();
      for (const Definition& key : aggregate->keys) keys.push_back(key.variable);
    } else if (const auto* derive = std::get_if<Derive>(&stage)) {
      for (const Definition& definition : derive->definitions) {
        if (const std::optional<VariableId> origin = origin_of(definition.value))
          copied_from[definition.variable] = *origin;
      }
    }
  }
  std::vector<ColumnIndex> columns;
  for (const VariableId key : keys) {
    const auto output = std::find_if(pipeline.outputs.begin(), pipeline.outputs.end(),
                                     [&](const Output& other) { return origin_of(other.value) == key; });
    if (output == pipeline.outputs.end()) return {};
    columns.push_back(static_cast<ColumnIndex>(output - pipeline.outputs.begin()));
  }
  return columns;
}

void shape_table(const Pipeline& pipeline, TableInfo& table) {
  for (const Output& output : pipeline.outputs) table.columns.push_back({output.name, output.value.type});
  IndexInfo index{.columns = group_key_columns(pipeline)};
  for (const ColumnIndex column : index.columns)
    index.name += concat(index.name.empty() ? "" : "_", table.columns[column].name);
  if (!index.columns.empty()) table.indexes.push_back(std::move(index));
  std::string id = "row_id";
  const auto has_it = [&](const ColumnInfo& column) { return fold_case(column.name) == id; };
  while (std::any_of(table.columns.begin(), table.columns.end(), has_it)) id += '_';
  table.id_column = static_cast<ColumnIndex>(table.columns.size());
  table.columns.push_back({id, kLong});
}

}  // namespace

bool bind_view(Environment& environment, Declarations& declarations, const Entity& entity, Schema& schema) {
  const syntax::Declaration& declaration = *entity.declaration;
  View view{{declaration.name.text, declaration.name.span}, entity.index};
  Binder binder(environment, view, Context::query);
  std::optional<Pipeline> pipeline =
      bind_pipeline(binder, declaration.as<syntax::View>()->steps, view.span, Outputs::all);
  if (!pipeline || !check_column_names(environment, *pipeline)) return false;
  shape_table(*pipeline, schema.catalog.tables[view.table]);
  for (ColumnIndex column = 0; column < pipeline->outputs.size(); ++column)
    declarations.view_columns[{view.table, column}] = binder.definition_of(pipeline->outputs[column].value);
  TableBinder(environment, declarations, schema, entity).bind_view_indexes();
  view.pipeline = join_subqueries(binder, *std::move(pipeline));
  schema.views.push_back(std::move(view));
  return true;
}

}  // namespace tidepool::sql
