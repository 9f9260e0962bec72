// The attributes of columns and tables, other than indexes.
#include <algorithm>
#include <set>

#include "sql/bind/binder.h"
#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/schema/tables.h"
#include "sql/bind/schema/types.h"
#include "src/base/former_names.h"

namespace tidepool::sql {
namespace {

constexpr std::uint64_t kDeepestHierarchy = 65535;

constexpr unsigned bit(TableKind kind) { return 1U << static_cast<unsigned>(kind); }
constexpr unsigned kPersistent = bit(TableKind::persistent);
constexpr unsigned kEphemeral = bit(TableKind::ephemeral);
constexpr unsigned kAnyKind = ~0U;

// An array's default may be one value for all of its elements.
Bound bind_default_value(Binder& binder, const syntax::Expr& written, const Type& type) {
  if (type.kind != TypeKind::array) return binder.bind_as(written, type);
  const Type& leaf = innermost(type);
  const auto* keyword = written.as<syntax::Keyword>();
  const bool is_whole = written.as<syntax::ArrayLiteral>() ||
                        (type.nullable && keyword != nullptr && *keyword == syntax::Keyword::null);
  Bound value = binder.bind(written, is_whole ? type : leaf);
  if (!value || value->type.kind == TypeKind::array)
    return value ? convert(binder, *std::move(value), type) : std::nullopt;
  value = convert(binder, *std::move(value), leaf);
  if (!value ||
      !binder.environment.spend(footprint_of(binder.environment.declarations, type).leaves, written.span))
    return std::nullopt;

  std::vector<const Type*> arrays;
  for (const Type* array = &type; array->kind == TypeKind::array; array = array->element.get())
    arrays.push_back(array);
  SharedValues shared(binder);
  for (; !arrays.empty(); arrays.pop_back()) {
    const Expr element = shared.share(*std::move(value), "element");
    value = cast_exactly({Compose{}, arrays.back()->without_null(),
                          std::vector<Expr>(arrays.back()->length, element), written.span},
                         *arrays.back());
  }
  return std::move(shared).wrap(std::move(value));
}

}  // namespace

void TableBinder::bind_attributes() {
  // Indexes check their columns against the groups, so those come first.
  for (const syntax::Attribute& attribute : written_.attributes) {
    if (attribute.name.text == "@@group") bind_attribute(attribute, std::nullopt);
  }
  for (ColumnIndex column = 0; column < table_.columns.size(); ++column) {
    std::set<std::string_view> seen;
    for (const syntax::Attribute& attribute : fields_[column]->attributes) {
      if (!seen.insert(attribute.name.text).second && attribute.name.text != "@index") {
        environment_.fail(Problem::duplicate_name, attribute.name.span,
                          concat("this column already has ", quote(attribute.name.text)));
      } else if (!environment_.is_broken(index_, column)) {
        bind_attribute(attribute, column);
      }
    }
  }
  for (const syntax::Attribute& attribute : written_.attributes) {
    if (attribute.name.text != "@@group") bind_attribute(attribute, std::nullopt);
  }
  add_key_index();
  add_implied_indexes();
  name_indexes();
}

void TableBinder::bind_attribute(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  struct Rule {
    std::string_view name;
    unsigned kinds;
    void (TableBinder::*bind)(const syntax::Attribute&, std::optional<ColumnIndex>);
  };
  static constexpr Rule kRules[] = {
      {"@id", kPersistent | kEphemeral, nullptr},
      {"@default", kAnyKind, &TableBinder::bind_default},
      {"@relation", kAnyKind, &TableBinder::bind_relation},
      {"@renamed_from", kAnyKind, &TableBinder::bind_renamed_from},
      {"@key", kPersistent, &TableBinder::bind_key},
      {"@heading", kAnyKind, &TableBinder::bind_heading},
      {"@parent", kEphemeral, &TableBinder::bind_parent},
      {"@on_delete", kEphemeral, &TableBinder::bind_on_delete},
      {"@index", kPersistent | kEphemeral, &TableBinder::bind_index},
      {"@unique", kPersistent | kEphemeral, &TableBinder::bind_index},
      {"@@index", kPersistent | kEphemeral, &TableBinder::bind_index},
      {"@@unique", kPersistent | kEphemeral, &TableBinder::bind_index},
      {"@@group", kEphemeral, &TableBinder::bind_group},
  };
  const syntax::Name& name = attribute.name;
  const Rule* rule = std::find_if(std::begin(kRules), std::end(kRules),
                                  [&](const Rule& entry) { return entry.name == name.text; });
  if (rule == std::end(kRules)) {
    environment_.fail(Problem::unknown_option, name.span, concat("there is no attribute ", quote(name.text)),
                      environment_.suggest(name.text).among(kRules).help());
  } else if ((rule->kinds & bit(table_.kind)) == 0) {
    environment_.fail(Problem::misplaced_option, name.span,
                      concat(quote(name.text), " does not apply to ", environment_.describe(index_)),
                      name.text == "@on_delete" && table_.kind == TableKind::persistent
                          ? "write `@relation(references: T.id, on_delete: cascade)`"
                          : "remove it");
  } else if (rule->bind != nullptr) {
    (this->*rule->bind)(attribute, column);
  }
}

void TableBinder::bind_default(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  column_at(*column).has_default = true;
  if (column == table_.id_column) {
    environment_.fail(Problem::misplaced_option, attribute.name.span,
                      "an id has no default: it is assigned when it is left out", "remove it");
    return;
  }
  const syntax::Expr* written = sole_argument(environment_, attribute);
  if (written == nullptr) return;
  Function function{{concat(table_.name, '.', column_at(*column).name), written->span}};
  Binder binder(environment_, function, Context::constant);
  Bound value = bind_default_value(binder, *written, column_at(*column).type);
  if (!value) return;
  function.value = *std::move(value);
  schema_.defaults.push_back({index_, *column, std::move(function)});
}

void TableBinder::bind_renamed_from(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  for (const syntax::Name& former : read_former_names(environment_, attribute)) {
    const auto has_it = [&](const ColumnInfo& other) { return was_named(other, former.text); };
    if (std::ranges::any_of(table_.columns, has_it)) {
      environment_.fail(Problem::duplicate_name, former.span,
                        concat("another column is already renamed from ", quote(former.text)));
    }
    // As for a table's former name, a snapshot does not remember which renames it has had.
    if (table_.kind != TableKind::persistent && table_.find_column(former.text)) {
      environment_.fail(Problem::duplicate_name, former.span,
                        concat(quote(former.text), " is still the name of a column"),
                        "a snapshot could not tell them apart, so choose another name for that column");
    }
    add_former_name(column_at(*column), former.text);
  }
}

std::optional<TableIndex> TableBinder::bind_referenced_table(const syntax::Expr& reference) {
  const auto* member = reference.as<syntax::Member>();
  const auto* owner = member != nullptr ? reference.operands[0].as<syntax::Identifier>() : nullptr;
  if (owner == nullptr)
    return environment_.fail(Problem::invalid_option, reference.span,
                             "expected a table's id column, such as `Player.id`");
  const std::optional<TableIndex> target = environment_.find_table({owner->name, reference.operands[0].span});
  if (target && environment_.table(*target).backing == Backing::view)
    return environment_.fail(Problem::invalid_relation, reference.span,
                             concat("nothing can refer to ", environment_.describe(*target)),
                             "refer to a table that it reads");
  const std::optional<ColumnIndex> column =
      target ? environment_.find_column(*target, member->name) : std::nullopt;
  if (!column) return std::nullopt;
  if (column != environment_.table(*target).id_column) {
    return environment_.fail(
        Problem::invalid_relation, reference.span,
        concat("a relation refers to an id, and ", quote(path_of(reference)), " is not one"));
  }
  if (table_.kind == TableKind::persistent && environment_.table(*target).kind != TableKind::persistent) {
    return environment_.fail(Problem::invalid_relation, reference.span,
                             concat("nothing persistent may refer to ", environment_.describe(*target)),
                             "let the ephemeral row hold the persistent row's id");
  }
  if (table_.kind == TableKind::persistent && table_.backing != Backing::none &&
      environment_.table(*target).backing == Backing::none) {
    return environment_.fail(
        Problem::invalid_relation, reference.span,
        concat("a saved row cannot refer to ", environment_.describe(*target), ", which is not saved"),
        "its ids start again in each run, so save both tables or neither");
  }
  return target;
}

void TableBinder::bind_relation(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  Options options(environment_, attribute.arguments, attribute.name, {"references", "on_delete"});
  ColumnInfo& info = column_at(*column);
  if (!info.type.is_integer()) {
    environment_.fail(Problem::invalid_relation, attribute.name.span,
                      concat("a relation holds an id, but this column is ", environment_.spell(info.type)),
                      info.type.kind == TypeKind::handle ? "a handle needs no `@relation`"
                                                         : "make it an `int` or a `long`");
    return;
  }
  if (options.require("references", "Player.id"))
    info.references = bind_referenced_table(*options.value("references"));
  if (table_.kind != TableKind::persistent)
    return options.forbid("on_delete",
                          "applies only between persistent tables: here a relation is a planning hint");
  constexpr OnDelete kActions[] = {OnDelete::restrict, OnDelete::cascade, OnDelete::set_null};
  info.on_delete = kActions[options.choice("on_delete", {"restrict", "cascade", "set_null"}).value_or(0)];
  if (info.on_delete == OnDelete::set_null && !info.type.nullable) {
    environment_.fail(Problem::invalid_relation, options.span("on_delete"),
                      "`set_null` needs a nullable column",
                      concat("make it ", environment_.spell(info.type.with_null())));
  }
}

void TableBinder::bind_on_delete(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  const syntax::Expr* written = sole_argument(environment_, attribute);
  const auto action = written != nullptr ? read_choice(environment_, {path_of(*written), written->span},
                                                       {"cascade", "clear", "destroy"})
                                         : std::nullopt;
  if (!action) return;
  constexpr OnDelete kActions[] = {OnDelete::cascade, OnDelete::clear, OnDelete::destroy};
  if (!holds_handle(schema_.catalog, column_at(*column).type)) {
    environment_.fail(Problem::invalid_relation, attribute.name.span,
                      "`@on_delete` applies to a column that holds handles");
  } else if (table_.layout == Layout::external && column_at(*column).type.is_composite()) {
    environment_.fail(
        Problem::invalid_relation, attribute.name.span,
        "the host owns the memory of a table with `storage: external`, so it has no `@on_delete`");
  } else if (kActions[*action] != OnDelete::clear && table_.dense_ids) {
    environment_.fail(Problem::invalid_relation, written->span,
                      "a table with `ids: dense` has no delete, so nothing can cascade to it", "use `clear`");
  } else {
    column_at(*column).on_delete = kActions[*action];
  }
}

void TableBinder::bind_parent(const syntax::Attribute& attribute, std::optional<ColumnIndex> column) {
  const Options options(environment_, attribute.arguments, attribute.name, {"depth", "max_depth"});
  const auto refuse = [&](Span span, std::string message) {
    environment_.fail(Problem::invalid_hierarchy, span, std::move(message));
  };
  if (table_.hierarchy)
    return refuse(attribute.name.span, concat(quote(table_.name), " already has a `@parent` column"));
  if (column_at(*column).type != environment_.handle_type(index_))
    return refuse(attribute.name.span, concat("a parent column is a `handle(", table_.name, ")`"));
  if (!options.require("depth", "depth") || !options.require("max_depth", "15")) return;
  const std::optional<syntax::Name> depth_name = options.name("depth");
  const std::optional<ColumnIndex> depth =
      depth_name ? environment_.find_column(index_, *depth_name) : std::nullopt;
  const std::optional<std::uint64_t> max_depth = options.integer("max_depth", 1, kDeepestHierarchy);
  if (!depth || !max_depth) return;
  const Type& type = column_at(*depth).type;
  if (!type.is_integer() || type.nullable || depth == table_.id_column)
    return refuse(depth_name->span, "the depth is an integer column of its own, and not nullable");
  if (!fits({false, *max_depth}, type))
    return refuse(options.span("max_depth"), concat("this depth does not fit ", environment_.spell(type)));
  table_.hierarchy = HierarchyInfo{*column, *depth, static_cast<std::uint32_t>(*max_depth)};
  if (column_at(*column).on_delete == OnDelete::nothing) column_at(*column).on_delete = OnDelete::clear;
}

void TableBinder::bind_group(const syntax::Attribute& attribute, std::optional<ColumnIndex>) {
  const Options options(environment_, attribute.arguments, attribute.name, {"fields"});
  const std::optional<std::vector<ColumnIndex>> columns = bind_fields(options);
  if (!columns) return;
  const auto refuse = [&](std::string message) {
    environment_.fail(Problem::invalid_group, attribute.name.span, std::move(message));
  };
  if (table_.layout == Layout::external) return refuse("the host lays out a table with `storage: external`");
  for (const ColumnIndex column : *columns) {
    if (column == table_.id_column) return refuse("the id is not stored, so it cannot be in a group");
    if (is_grouped(column)) return refuse(concat(quote(column_at(column).name), " is already in a group"));
  }
  table_.groups.push_back(*columns);
}

bool TableBinder::is_grouped(ColumnIndex column) const {
  return std::any_of(table_.groups.begin(), table_.groups.end(), [&](const auto& group) {
    return std::find(group.begin(), group.end(), column) != group.end();
  });
}

}  // namespace tidepool::sql
