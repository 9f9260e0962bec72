// A table's indexes: those that it declares, and those that its attributes need.
#include <algorithm>
#include <set>

#include "sql/bind/binder.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/schema/tables.h"
#include "sql/parse/lexer.h"
#include "src/base/hierarchy.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

constexpr std::uint64_t kMostBuckets = 1 << 20;

IndexInfo* find_leading(TableInfo& table, ColumnIndex column, std::optional<IndexKind> kind) {
  for (IndexInfo& index : table.indexes) {
    // A hash of several columns cannot be probed by the first alone.
    const bool serves_first = index.columns.size() == 1 || index.kind == IndexKind::sorted_set ||
                              (index.kind == IndexKind::grouped_sorted && index.columns.size() == 2);
    if (index.columns[0] == column && serves_first && index.filter.empty() &&
        kind.value_or(index.kind) == index.kind)
      return &index;
  }
  return nullptr;
}

}  // namespace

void TableBinder::bind_index(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  const Span span = attribute.name.span;
  const std::size_t earlier = table_.indexes.size() + table_.grids.size();
  if (earlier > kIndexes.most) return;
  environment_.check_limit(kIndexes, earlier + 1, span);
  Options options(environment_, attribute.arguments, attribute.name,
                  {"fields", "kind", "name", "buckets", "range", "filter", "cell"});
  const bool is_unique = attribute.name.text.ends_with("unique");
  if (is_unique) options.forbid("kind", "does not apply to a unique index");
  if (column) options.forbid("fields", "belongs to `@@index` and `@@unique`");
  const syntax::Expr* written_kind = options.value("kind");
  if (written_kind != nullptr && path_of(*written_kind) == "grid") {
    options.forbid("filter", "does not apply to a grid");
    return bind_grid(options, column, span);
  }
  const std::optional<IndexKind> kind = is_unique ? IndexKind::unique : bind_index_kind(options);
  std::optional<std::vector<ColumnIndex>> columns = column ? std::vector{*column} : bind_fields(options);
  if (!kind || !columns) return;

  IndexInfo index{.kind = *kind, .columns = *std::move(columns)};
  if (!bind_index_key(options, index, span)) return;
  if (const syntax::Expr* filter = options.value("filter")) bind_index_filter(*filter, index);
  index.name = bind_index_name(options);
  const auto is_same = [&](const IndexInfo& other) {
    return other.kind == index.kind && other.columns == index.columns && other.filter == index.filter;
  };
  if (std::any_of(table_.indexes.begin(), table_.indexes.end(), is_same))
    environment_.fail(Problem::invalid_index, span, "the table already has this index",
                      "remove one of the two");
  table_.indexes.push_back(std::move(index));
}

void TableBinder::bind_view_indexes() {
  for (const syntax::Attribute& attribute : written_.attributes) {
    const auto is_refused = [](const syntax::Item& option) {
      const std::string kind = option.name && option.name->text == "kind" ? path_of(option.value) : "";
      return (option.name && option.name->text == "filter") || kind == "unique" || kind == "grid";
    };
    if (attribute.name.text == "@@index" && std::ranges::none_of(attribute.arguments, is_refused)) {
      bind_index(attribute, std::nullopt);
    } else {
      environment_.fail(Problem::invalid_index, attribute.name.span,
                        "a view takes only an `@@index` with no filter",
                        "its kind may be `lookup`, `sorted_set` or `grouped_sorted`");
    }
  }
  name_indexes();
}

std::string TableBinder::bind_index_name(const Options& options) {
  const std::optional<syntax::Name> name = options.name("name");
  if (!name) return {};
  const auto has_it = [&](const auto& other) { return fold_case(other.name) == fold_case(name->text); };
  if (std::any_of(table_.indexes.begin(), table_.indexes.end(), has_it) ||
      std::any_of(table_.grids.begin(), table_.grids.end(), has_it)) {
    environment_.fail(Problem::duplicate_name, name->span,
                      concat(quote(table_.name), " already has an index ", quote(name->text)));
  }
  return name->text;
}

std::optional<IndexKind> TableBinder::bind_index_kind(const Options& options) {
  if (!options.has("kind")) return IndexKind::lookup;
  // A grid has no IndexKind, and is bound elsewhere. It is listed for the suggestions.
  constexpr IndexKind kChoices[] = {IndexKind::lookup, IndexKind::bucketed, IndexKind::unique,
                                    IndexKind::sorted_set, IndexKind::grouped_sorted};
  const std::optional<std::size_t> choice =
      options.choice("kind", {"lookup", "bucketed", "unique", "sorted_set", "grouped_sorted", "grid"});
  if (!choice || *choice == std::size(kChoices)) return std::nullopt;
  const Span span = options.value("kind")->span;
  const IndexKind kind = kChoices[*choice];
  if (kind != IndexKind::bucketed || table_.kind != TableKind::persistent) return kind;
  return environment_.fail(Problem::invalid_index, span,
                           concat(environment_.describe(index_), " cannot have this kind of index"),
                           "use `lookup`, `unique`, `sorted_set` or `grouped_sorted`");
}

std::optional<std::vector<ColumnIndex>> TableBinder::bind_fields(const Options& options) {
  if (!options.require("fields", "[a, b]")) return std::nullopt;
  const syntax::Expr& list = *options.value("fields");
  const std::size_t count = list.as<syntax::ArrayLiteral>() ? list.operands.size() : 1;
  if (count == 0)
    return environment_.fail(Problem::invalid_option, list.span, "`fields` needs at least one column");
  std::vector<ColumnIndex> columns;
  for (const syntax::Name& name : options.names("fields")) {
    const std::optional<ColumnIndex> column = environment_.find_column(index_, name);
    if (column && std::find(columns.begin(), columns.end(), *column) != columns.end()) {
      return environment_.fail(Problem::duplicate_name, name.span,
                               concat(quote(name.text), " is listed twice"));
    }
    if (column) columns.push_back(*column);
  }
  if (columns.size() != count) return std::nullopt;
  return columns;
}

// Applies the options that belong to the index's kind, and checks its columns.
bool TableBinder::bind_index_key(Options& options, IndexInfo& index, Span span) {
  options.forbid("cell", "applies only to `kind: grid`");
  if (index.kind != IndexKind::bucketed) options.forbid("buckets", "applies only to `kind: bucketed`");
  if (index.kind != IndexKind::grouped_sorted)
    options.forbid("range", "applies only to `kind: grouped_sorted`");
  if (index.kind == IndexKind::bucketed) {
    index.buckets = static_cast<std::uint32_t>(
        options.require("buckets", "8") ? options.integer("buckets", 1, kMostBuckets).value_or(1) : 1);
  }
  if (index.kind == IndexKind::grouped_sorted) {
    const std::optional<syntax::Name> name =
        options.require("range", "score") ? options.name("range") : std::nullopt;
    const std::optional<ColumnIndex> range = name ? environment_.find_column(index_, *name) : std::nullopt;
    if (!range) return false;
    if (std::find(index.columns.begin(), index.columns.end(), *range) != index.columns.end()) {
      environment_.fail(Problem::invalid_index, name->span,
                        "the `range` column cannot also be one of the fields");
    }
    index.columns.push_back(*range);
  }
  if (index.kind == IndexKind::bucketed && index.columns.size() > 1) {
    environment_.fail(Problem::invalid_index, span, "a bucketed index has one column");
    return false;
  }
  return std::all_of(index.columns.begin(), index.columns.end(),
                     [&](ColumnIndex column) { return check_key_column(index.kind, column, span); });
}

bool TableBinder::check_key_column(IndexKind kind, ColumnIndex column, Span span) {
  const Type& type = column_at(column).type;
  const auto refuse = [&](std::string_view why) {
    environment_.fail(Problem::invalid_index, span,
                      concat(quote(column_at(column).name), " cannot be indexed: ", why));
    return false;
  };
  if (!type.is_scalar()) return refuse("a key is not a struct, an array or a list");
  if (table_.kind == TableKind::persistent) return true;
  if (table_.layout == Layout::external)
    return refuse("the host owns the memory of a table with `storage: external`");
  if (column == table_.id_column) return refuse("it is the id, which already finds its row");
  if (type.nullable && kind == IndexKind::bucketed) return refuse("null has no bucket; use `kind: lookup`");
  if (is_grouped(column)) return refuse("it is in a `@@group`");
  return kind != IndexKind::bucketed || type.is_integer() || type.kind == TypeKind::enumeration ||
         refuse("a bucketed key is an integer or an enum");
}

void TableBinder::bind_index_filter(const syntax::Expr& filter, IndexInfo& index) {
  index.filter = environment_.diagnostics.text_of(filter.span);
  if (!environment_.spend_on_columns(table_.columns.size(), filter.span)) return;
  Function function{{table_.name, filter.span}};
  Binder binder(environment_, function, Context::index_filter);
  declare_alias(binder, name_, index_);
  Bound predicate = binder.bind_predicate(filter);
  if (!predicate) return;
  std::set<ColumnIndex> read;
  bool reads_entity = false;
  for_each_node(*predicate, [&](const Expr& node) {
    if (const auto* column = std::get_if<ColumnRead>(&node.node)) read.insert(column->column);
    reads_entity |= std::holds_alternative<HandleOf>(node.node);
  });
  if (table_.kind == TableKind::ephemeral &&
      (reads_entity || (table_.id_column && read.contains(*table_.id_column)))) {
    environment_.fail(Problem::invalid_index, filter.span,
                      "the filter of an ephemeral table's index reads only the row's own values",
                      "its id and its handle belong to the entity");
    return;
  }
  index.filter_columns.assign(read.begin(), read.end());
  function.value = *std::move(predicate);
  schema_.index_filters.push_back(
      {index_, static_cast<std::uint32_t>(table_.indexes.size()), std::move(function)});
}

// Deleting a row must find the rows that refer to it.
void TableBinder::add_implied_indexes() {
  for (ColumnIndex column = 0; column < table_.columns.size(); ++column) {
    if (column_at(column).on_delete == OnDelete::nothing || column == table_.id_column) continue;
    // The store keeps an index of its own on the handles in a struct, an array or a list.
    if (table_.kind == TableKind::ephemeral && !column_at(column).type.is_scalar()) continue;
    if (find_leading(table_, column, std::nullopt) != nullptr ||
        !check_key_column(IndexKind::lookup, column, span_of(column)))
      continue;
    table_.indexes.push_back({.kind = IndexKind::lookup, .columns = {column}});
  }
  if (table_.hierarchy) add_depth_index();
}

void TableBinder::add_depth_index() {
  const ColumnIndex depth = table_.hierarchy->depth;
  const std::uint32_t buckets = table_.hierarchy->max_depth + 1;
  if (column_at(depth).has_default)
    environment_.fail(Problem::invalid_hierarchy, span_of(depth),
                      "the engine maintains the depth, so it has no default");
  const auto is_unique_on_depth = [&](const IndexInfo& index) {
    return index.kind == IndexKind::unique && detail::depends_on(index, depth);
  };
  if (std::ranges::any_of(table_.indexes, is_unique_on_depth))
    environment_.fail(Problem::invalid_hierarchy, span_of(depth),
                      "the engine maintains the depth, so it cannot be part of a unique key",
                      "use the parent in its place");
  if (const IndexInfo* declared = find_leading(table_, depth, IndexKind::bucketed)) {
    if (declared->buckets < buckets)
      environment_.fail(Problem::invalid_hierarchy, span_of(depth),
                        concat("the depth's index needs ", buckets, " buckets"),
                        "remove it: `@parent` builds its own");
  } else if (table_.layout != Layout::external &&
             check_key_column(IndexKind::bucketed, depth, span_of(depth))) {
    table_.indexes.push_back({.kind = IndexKind::bucketed, .columns = {depth}, .buckets = buckets});
  }
}

// An index with no name is called after its columns.
void TableBinder::name_indexes() {
  std::set<std::string> taken;
  for (const IndexInfo& index : table_.indexes) taken.insert(fold_case(index.name));
  for (const GridInfo& grid : table_.grids) taken.insert(fold_case(grid.name));
  const auto name_after = [&](std::string& name, const std::vector<ColumnIndex>& columns) {
    if (!name.empty()) return;
    std::string stem;
    for (const ColumnIndex column : columns) stem += concat(stem.empty() ? "" : "_", column_at(column).name);
    name = stem;
    for (int copy = 2; !taken.insert(fold_case(name)).second; ++copy) name = concat(stem, '_', copy);
  };
  for (IndexInfo& index : table_.indexes) name_after(index.name, index.columns);
  for (GridInfo& grid : table_.grids) {
    std::vector<ColumnIndex> columns;
    for (const GridInfo::Axis& axis : grid.axes) {
      if (columns.empty() || columns.back() != axis.column) columns.push_back(axis.column);
    }
    name_after(grid.name, columns);
  }
}

}  // namespace tidepool::sql
