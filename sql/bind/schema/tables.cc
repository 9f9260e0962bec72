// A table's options, columns and id.
#include "sql/bind/schema/tables.h"

#include <algorithm>
#include <limits>

#include "sql/bind/schema/types.h"
#include "sql/parse/lexer.h"
#include "src/base/former_names.h"
#include "src/base/strings.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sql {
namespace {

constexpr std::uint64_t kMostRows = std::numeric_limits<std::int64_t>::max();

// The options that belong to one kind of table.
constexpr std::pair<std::string_view, TableKind> kOptionOwners[] = {
    {"ids", TableKind::ephemeral},     {"layout", TableKind::ephemeral}, {"storage", TableKind::ephemeral},
    {"track", TableKind::ephemeral},   {"lifetime", TableKind::event},   {"residency", TableKind::persistent},
    {"source", TableKind::persistent},
};

bool is_word(const syntax::Expr* value, syntax::Keyword keyword) {
  return value != nullptr && value->as<syntax::Keyword>() && *value->as<syntax::Keyword>() == keyword;
}

void bind_ephemeral_options(Options& options, TableInfo& table) {
  if (options.choice("storage", {"external"})) {
    table.layout = Layout::external;
    for (const std::string_view name : {"layout", "track"})
      options.forbid(name, "does not apply to `storage: external`");
  }
  if (options.choice("layout", {"aligned", "packed"}) == 1U) table.layout = Layout::packed;
  table.dense_ids = options.choice("ids", {"dense"}).has_value();
  // add_removal_tables() gives it its place.
  if (options.choice("track", {"changes"})) table.removals = 0;
}

void bind_persistent_options(Environment& environment, Options& options, TableInfo& table) {
  if (options.choice("residency", {"memory", "disk"}) == 1U) {
    table.residency = Residency::disk;
    options.forbid("persistence", "does not apply to a table with `residency: disk`");
  }
  if (options.choice("source", {"content"})) {
    table.backing = Backing::content;
    options.forbid("persistence", "does not apply to a table with `source: content`");
  }
  if (is_word(options.value("persistence"), syntax::Keyword::none)) {
    table.backing = Backing::none;
  } else if (options.has("persistence")) {
    environment.fail(Problem::invalid_option, options.value("persistence")->span, "expected `none`",
                     "without this option the table is saved");
  }
}

// The file format gives each scalar of a value an SQLite column of its own, up to this many. A larger value
// is one blob, in which its fields have no names.
constexpr std::size_t kMostSpreadScalars = 64;

// A nullable struct or array has a flag besides.
std::size_t count_scalars(const Catalog& catalog, const Type& type) {
  std::size_t count = type.is_composite() && !type.nullable ? 0 : 1;
  if (type.kind == TypeKind::array) count += type.length * count_scalars(catalog, *type.element);
  if (type.kind != TypeKind::structure) return count;
  for (const StructInfo::Field& field : catalog.structs[type.target].fields)
    count += count_scalars(catalog, field.type);
  return count;
}

// Names two fields of one struct, anywhere within `type`, that differ only by case.
std::optional<std::string> find_case_clash(const Catalog& catalog, const Type& type) {
  if (innermost(type).kind != TypeKind::structure) return std::nullopt;
  const StructInfo& structure = catalog.structs[innermost(type).target];
  std::map<std::string, std::string_view> names;
  for (const StructInfo::Field& field : structure.fields) {
    if (const auto [rival, is_new] = names.emplace(fold_case(field.name), field.name); !is_new)
      return concat(quote(structure.name), " has the fields ", quote(rival->second), " and ",
                    quote(field.name));
    if (std::optional<std::string> clash = find_case_clash(catalog, field.type)) return clash;
  }
  return std::nullopt;
}

}  // namespace

TableBinder::TableBinder(Environment& environment, Declarations& declarations, Schema& schema,
                         const Entity& entity)
    : environment_(environment),
      declarations_(declarations),
      schema_(schema),
      name_(entity.declaration->name),
      written_(entity.declaration->as<syntax::View>() ? entity.declaration->as<syntax::View>()->table
                                                      : *entity.declaration->as<syntax::Table>()),
      index_(entity.index),
      table_(schema.catalog.tables[entity.index]) {}

void TableBinder::bind_shape() {
  bind_options();
  for (const syntax::Field& field : written_.columns) {
    if (!environment_.check_limit(kColumns, table_.columns.size() + 1, field.name.span)) break;
    bind_column(field);
  }
  check_row_size();
  if (table_.id_column || (table_.kind != TableKind::persistent && table_.kind != TableKind::ephemeral))
    return;
  environment_.fail(Problem::invalid_id, name_.span, concat(quote(name_.text), " has no id column"),
                    "add `id: int @id`");
}

// A save remembers which renames it has had. A snapshot does not, so there the old name must be out of use.
void TableBinder::bind_former_name(const syntax::Name& former) {
  const auto is_rival = [&](const TableInfo& other) {
    return other.kind != TableKind::persistent &&
           (other.name == former.text || was_named(other, former.text));
  };
  if (table_.kind != TableKind::persistent && std::ranges::any_of(schema_.catalog.tables, is_rival)) {
    environment_.fail(Problem::duplicate_name, former.span,
                      concat("a table is called ", quote(former.text), ", or is already renamed from it"),
                      "a snapshot could not tell them apart, so choose another name for that table");
  }
  add_former_name(table_, former.text);
}

void TableBinder::bind_options() {
  Options options(environment_, written_.options, name_,
                  {"capacity", "max_capacity", "ids", "layout", "storage", "track", "lifetime", "residency",
                   "persistence", "source", "renamed_from"});
  for (const auto& [option, kind] : kOptionOwners) {
    if (kind != table_.kind && !(option == "track" && table_.kind == TableKind::singleton))
      options.forbid(option, concat("applies only to ", to_string(kind), " tables"));
  }
  if (table_.kind == TableKind::singleton) {
    for (const std::string_view option : {"capacity", "max_capacity"})
      options.forbid(option, "does not apply to a singleton, which has one row");
  }
  table_.capacity = options.integer("capacity", 0, kMostRows).value_or(0);
  table_.max_capacity = options.integer("max_capacity", 1, kMostRows).value_or(0);
  if (table_.max_capacity != 0 && table_.capacity > table_.max_capacity) {
    environment_.fail(
        Problem::invalid_option, options.span("capacity"),
        concat("a `capacity` of ", table_.capacity, " is above the `max_capacity` of ", table_.max_capacity),
        "lower the estimate, or raise the limit");
  }
  table_.lifetime = static_cast<EventLifetime>(
      options.choice("lifetime", {"until_read", "frame", "next_frame"}).value_or(0));
  bind_ephemeral_options(options, table_);
  if (table_.kind == TableKind::singleton && std::exchange(table_.removals, std::nullopt))
    declarations_.tracked_singletons.insert(index_);
  bind_persistent_options(environment_, options, table_);
  for (const syntax::Name& former : options.names("renamed_from")) bind_former_name(former);

  const DomainInfo* domain = table_.dense_ids ? &schema_.catalog.domains[table_.domain] : nullptr;
  if (domain != nullptr && domain->tables.size() > 1) {
    environment_.fail(
        Problem::invalid_domain, options.span("ids"),
        concat("a table with `ids: dense` owns its domain, but this one shares ", quote(domain->name)),
        "take it out of the domain");
  }
}

void TableBinder::bind_column(const syntax::Field& field) {
  const auto column = static_cast<ColumnIndex>(table_.columns.size());
  const std::string& name = field.name.text;
  const auto [rival, is_new] =
      column_keys_.emplace(table_.kind == TableKind::persistent ? fold_case(name) : name, column);
  if (!is_new) {
    const std::string& taken = column_at(rival->second).name;
    environment_.fail(Problem::duplicate_name, field.name.span,
                      concat(quote(table_.name), " already has a column ", quote(taken)),
                      taken != name ? "SQLite ignores case in names" : "");
    if (taken == name) return;
  }
  const std::optional<Type> type = bind_column_type(field);
  if (!type) declarations_.broken_columns.emplace(index_, column);
  table_.columns.push_back({name, type.value_or(kInt)});
  fields_.push_back(&field);
  for (const syntax::Attribute& attribute : field.attributes) {
    if (attribute.name.text == "@id") bind_id(attribute, column);
  }
}

std::optional<Type> TableBinder::bind_column_type(const syntax::Field& field) {
  std::optional<Type> type = resolve_type(environment_, field.type);
  if (!type) return std::nullopt;
  if (table_.kind == TableKind::persistent && holds_handle(schema_.catalog, *type)) {
    return environment_.fail(Problem::invalid_column_type, field.type.span,
                             concat("a persistent table cannot hold a handle",
                                    innermost(*type).kind == TypeKind::structure
                                        ? concat(", and ", environment_.spell(innermost(*type)), " has one")
                                        : "",
                                    ": entities do not outlive the run"),
                             "let the ephemeral row hold the persistent row's id");
  }
  if (table_.kind == TableKind::persistent && table_.backing != Backing::none && !type->is_list() &&
      count_scalars(schema_.catalog, *type) <= kMostSpreadScalars) {
    if (const std::optional<std::string> clash = find_case_clash(schema_.catalog, *type)) {
      return environment_.fail(
          Problem::duplicate_name, field.type.span, *clash,
          "a save has a column for each field, and SQLite ignores case in names; rename one");
    }
  }
  if (table_.layout == Layout::external && type->is_unbounded()) {
    return environment_.fail(
        Problem::invalid_column_type, field.type.span,
        concat("the host owns the memory of a table with `storage: external`, so it holds no ",
               environment_.spell(*type)),
        type->is_text() ? "give it a size, as in `string(32)`" : "use an array, as in `byte[32]`");
  }
  return type;
}

void TableBinder::bind_id(const syntax::Attribute& attribute, ColumnIndex column) {
  if (table_.kind == TableKind::event || table_.kind == TableKind::singleton)
    return;  // bind_attribute reports it.
  const Options none(environment_, attribute.arguments, attribute.name, {});
  if (table_.id_column && table_.id_column != column) {
    environment_.fail(Problem::invalid_id, attribute.name.span,
                      concat(quote(column_at(*table_.id_column).name), " is already this table's id"),
                      "for a key of several columns, use `@@unique(fields: [...])`");
    return;
  }
  table_.id_column = column;
  if (column_at(column).type == kInt || column_at(column).type == kLong) return;
  environment_.fail(Problem::invalid_id, fields_[column]->type.span, "an id is an `int` or a `long`");
  declarations_.broken_columns.emplace(index_, column);
  column_at(column).type = kInt;
}

void TableBinder::check_row_size() {
  const Limit& limit = table_.kind == TableKind::persistent ? kPersistentRowBytes : kRowBytes;
  std::uint64_t bytes = 0;
  for (ColumnIndex column = 0; column < table_.columns.size(); ++column) {
    const Type& type = column_at(column).type;
    if (column != table_.id_column) bytes += detail::extent_of(schema_.catalog, type).size;
    if (!environment_.check_limit(limit, bytes, span_of(column))) return;
  }
}

}  // namespace tidepool::sql
