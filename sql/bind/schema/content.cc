// `@key` and `@heading`, which tie a table to the sheets that fill it.
#include "src/base/content.h"

#include <algorithm>

#include "sql/bind/schema/tables.h"

namespace tidepool::sql {

void TableBinder::bind_key(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  const Options none(environment_, attribute.arguments, attribute.name, {});
  if (!table_.key_column) {
    table_.key_column = column;
    return;
  }
  environment_.fail(
      Problem::invalid_index, attribute.name.span,
      concat(quote(column_at(*table_.key_column).name), " is already the key of ", quote(table_.name)),
      "make this column `@unique`");
}

// It runs after the other attributes, any of which may be the key's `@relation` or `@unique`.
void TableBinder::add_key_index() {
  if (!table_.key_column) return;
  const ColumnIndex column = *table_.key_column;
  const ColumnInfo& info = column_at(column);
  const auto refuse = [&](std::string_view why, std::string help) {
    environment_.fail(Problem::invalid_index, span_of(column),
                      concat(quote(info.name), " cannot be the key: ", why), std::move(help));
  };
  if (column == table_.id_column)
    return refuse("it is the id", "a sheet that gives each row an id needs no `@key`");
  if (info.references)
    return refuse("the id that it holds may change", "make it `@unique`, or make it the table's `@id`");
  if (info.type.nullable)
    return refuse("every row needs one", concat("make it ", environment_.spell(info.type.without_null())));
  if (!detail::unique_index_on(table_, column) &&
      check_key_column(IndexKind::unique, column, span_of(column)))
    table_.indexes.push_back({.kind = IndexKind::unique, .columns = {column}});
}

void TableBinder::bind_heading(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  const syntax::Expr* written = sole_argument(environment_, attribute);
  if (written == nullptr) return;
  const auto* heading = written->as<syntax::Text>();
  if (heading == nullptr || heading->is_binary || heading->bytes.empty()) {
    environment_.fail(Problem::invalid_option, written->span,
                      "expected a sheet's heading in quotes, such as \"damage/shot\"");
  } else if (std::ranges::count(table_.columns, heading->bytes, &ColumnInfo::heading) != 0) {
    environment_.fail(Problem::duplicate_name, written->span,
                      concat("another column already has the heading ", quote(heading->bytes)));
  } else {
    column_at(*column).heading = heading->bytes;
  }
}

}  // namespace tidepool::sql
