// Binds names, parameters, members and elements.
#include "sql/bind/expression/names.h"

#include <algorithm>

#include "sql/bind/expression/expressions.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/expression/lists.h"
#include "sql/bind/expression/references.h"
#include "sql/bind/schema/types.h"
#include "sql/bind/sql/terms.h"

namespace tidepool::sql {
namespace {

struct FrameParameter {
  std::string_view name;
  FrameValue value;
  TypeKind kind;
};

constexpr FrameParameter kFrameParameters[] = {
    {"dt", FrameValue::dt, TypeKind::float32},
    {"fixed_dt", FrameValue::fixed_dt, TypeKind::float32},
    {"alpha", FrameValue::alpha, TypeKind::float32},
    {"frame", FrameValue::frame, TypeKind::int64},
    {"fixed_tick", FrameValue::fixed_tick, TypeKind::int64},
};

const FrameParameter* find_frame_parameter(std::string_view name) {
  for (const FrameParameter& parameter : kFrameParameters) {
    if (parameter.name == name) return &parameter;
  }
  return nullptr;
}

// What the nearest scope that knows a name has for it.
struct Lookup {
  std::vector<const Field*> fields;
  /// The row of this name, or for a qualified name that of its qualifier.
  const Row* row = nullptr;
  const Seal* seal = nullptr;
};

Lookup look_up(const Binder& binder, std::string_view qualifier, std::string_view name, bool sees_hidden) {
  const bool any_case = binder.environment.is_sql;
  const Seal* seal = nullptr;
  for (const Scope* scope = binder.scope; scope != nullptr; seal = scope->seal(), scope = scope->outer()) {
    Lookup found{scope->find(qualifier, name, sees_hidden, any_case),
                 scope->find_row(qualifier.empty() ? name : qualifier, sees_hidden, any_case), seal};
    if (found.fields.empty() && found.row == nullptr) continue;
    const bool is_bare_column = qualifier.empty() && !found.fields.empty() && found.fields.front()->is_column;
    for (const Scope* outer = scope->outer(); is_bare_column && outer != nullptr; outer = outer->outer()) {
      const std::vector<const Field*> rivals = outer->find({}, name, false);
      if (!rivals.empty() && rivals.front()->outranks_columns) return {rivals};
    }
    return found;
  }
  return {};
}

std::nullopt_t refuse_sealed(Binder& binder, const Seal& seal, const syntax::Expr& expr) {
  return binder.environment.fail(seal.problem, expr.span, concat(quote(path_of(expr)), ' ', seal.complaint),
                                 std::string(seal.help));
}

Bound read_found(Binder& binder, const Lookup& found, const syntax::Expr& expr) {
  if (found.seal != nullptr) return refuse_sealed(binder, *found.seal, expr);
  const Field& field = *found.fields.front();
  if (found.fields.size() > 1) {
    const auto spell = [](const Field& choice) { return quote(concat(choice.qualifier, '.', choice.name)); };
    return binder.environment.fail(Problem::ambiguous_name, expr.span,
                                   concat(quote(field.name), " is in more than one source"),
                                   concat("write ", spell(field), " or ", spell(*found.fields[1])));
  }
  const auto* member = expr.as<syntax::Member>();
  binder.mention(member != nullptr ? member->name.span : expr.span, field);
  if (field.is_provisional && std::ranges::count(binder.provisional_places, &expr) == 0) {
    return binder.environment.fail(
        Problem::provisional_handle, expr.span,
        concat(quote(field.name), " names an entity that does not exist until the boundary"),
        "it can only be the target of an `upsert`, `clone`, `enable entity` or `disable entity`, or a value "
        "in an `insert`, an `upsert` or an event that is not `frame`");
  }
  return read_field(binder, field, expr.span);
}

// The qualifier is a path such as `u.at`, by which something was selected.
void mention_qualifier(Binder& binder, const syntax::Expr& qualifier) {
  const auto* member = qualifier.as<syntax::Member>();
  const std::string owner = member != nullptr ? path_of(qualifier.operands[0]) : "";
  const std::string name = member != nullptr ? member->name.text : path_of(qualifier);
  if (member != nullptr) mention_qualifier(binder, qualifier.operands[0]);
  for (const Scope* scope = binder.scope; scope != nullptr; scope = scope->outer()) {
    if (const Row* row = member == nullptr ? scope->find_row(name, true, binder.environment.is_sql) : nullptr)
      return binder.mention(qualifier.span, *row);
    for (const Field* field : scope->find(owner, name, true))
      return binder.mention(member != nullptr ? member->name.span : qualifier.span, *field);
  }
  if (const Entity* singleton = binder.environment.find(name))
    binder.environment.mention(qualifier.span, *singleton);
}

std::nullopt_t refuse_dropped(Binder& binder, const syntax::Expr& expr) {
  return binder.environment.fail(
      Problem::unknown_name, expr.span, concat(quote(path_of(expr)), " is no longer in scope"),
      "an earlier `select` dropped it: add it there, or move this stage before it");
}

std::nullopt_t refuse_unknown(Binder& binder, const std::string& name, const syntax::Expr& expr) {
  Environment& environment = binder.environment;
  if (!look_up(binder, {}, name, true).fields.empty()) return refuse_dropped(binder, expr);
  Suggestion suggestion =
      environment.suggest(name, {Entity::Kind::constant, Entity::Kind::enumeration, Entity::Kind::table});
  for (const Scope* scope = binder.scope; scope != nullptr; scope = scope->outer()) {
    if (scope->has_broken_row()) return std::nullopt;
    suggestion.among(scope->rows()).among(scope->fields());
  }
  for (const Scope* scope = binder.scope; scope != nullptr; scope = scope->outer()) {
    const auto field = std::ranges::find(scope->fields(), name, &Field::name);
    if (field != scope->fields().end() && !field->qualifier.empty())
      return environment.fail(Problem::unknown_name, expr.span, concat("there is no ", quote(name), " here"),
                              concat("did you mean `", field->qualifier, '.', name, "`?"));
  }
  const bool is_parameter =
      binder.parameters.contains(name) || (binder.context == Context::system && is_frame_value(name));
  return environment.fail(Problem::unknown_name, expr.span, concat("there is no ", quote(name), " here"),
                          is_parameter ? concat("did you mean `@", name, "`?") : suggestion.help());
}

std::nullopt_t refuse_column(Binder& binder, const Row& row, const syntax::Name& name) {
  if (row.is_broken) return std::nullopt;
  if (row.alias) {
    binder.environment.find_column(binder.routine.symbols.aliases[*row.alias].table, name);
    return std::nullopt;
  }
  Suggestion suggestion = binder.environment.suggest(name.text);
  for (const Field& field : binder.scope->fields()) {
    if (field.qualifier == row.name) suggestion.consider(field.name);
  }
  return binder.environment.fail(
      Problem::unknown_member, name.span, concat(quote(row.name), " has no column ", quote(name.text)),
      suggestion.help(row.name == "excluded" ? "it has the columns that the INSERT gives" : ""));
}

Bound bind_enum_member(Environment& environment, const Entity& entity, const syntax::Name& name, Span span) {
  if (!environment.require(entity, span)) return std::nullopt;
  const EnumInfo& info = environment.catalog.enums[entity.index];
  for (const EnumInfo::Member& member : info.members) {
    if (member.name != name.text) continue;
    const Type type{.kind = TypeKind::enumeration, .target = entity.index};
    environment.mention(name.span, environment.definition_of_member(type, name.text), &type);
    return Expr{Literal{member.value}, type, {}, span};
  }
  return environment.fail(Problem::unknown_member, name.span,
                          concat(quote(info.name), " has no member ", quote(name.text)),
                          environment.suggest(name.text).among(info.members).help());
}

Bound bind_singleton_column(Binder& binder, TableIndex table, const syntax::Name& name, Span span) {
  Environment& environment = binder.environment;
  if (binder.context == Context::constant || binder.context == Context::index_filter) {
    return environment.fail(
        Problem::not_constant, span, concat(environment.describe(table), " cannot be read here"),
        "constants, defaults and index filters read no tables, nor do the functions that they use");
  }
  if (environment.table(table).kind != TableKind::singleton) {
    return environment.fail(Problem::not_a_value, span,
                            concat("no row of ", environment.describe(table), " is in scope by that name"),
                            binder.context == Context::when
                                ? "`when` reads only singletons"
                                : "read it through the alias that `from` or `join` gives it");
  }
  const std::optional<ColumnIndex> column = environment.find_column(table, name);
  if (!column) return std::nullopt;
  return Expr{SingletonRead{table, *column}, environment.table(table).columns[*column].type, {}, span};
}

Bound bind_member_of(Binder& binder, Bound owner, const syntax::Name& name, const syntax::Expr& expr) {
  Environment& environment = binder.environment;
  if (!owner) return std::nullopt;
  if (owner->type.kind != TypeKind::structure)
    return follow_reference(binder, *std::move(owner), std::nullopt, name, expr.span);
  const std::optional<std::uint32_t> field = find_field(environment, owner->type, name);
  if (!field) return std::nullopt;
  Type type =
      nullable_if(owner->type.nullable, environment.catalog.structs[owner->type.target].fields[*field].type);
  return Expr{FieldRead{*field}, std::move(type), operands_of(*std::move(owner)), expr.span};
}

// In `a.target.Body.at`, the table says which of a domain's columns is meant.
Bound bind_struct_field(Binder& binder, const syntax::Name& name, const syntax::Expr& expr) {
  const syntax::Expr& owner = expr.operands[0];
  const auto* step = owner.as<syntax::Member>();
  const Entity* table = step != nullptr ? binder.environment.find(step->name.text) : nullptr;
  const auto is_value = [&](const syntax::Expr& first) {
    return !first.as<syntax::Identifier>() || peek_field(binder, first) != nullptr;
  };
  if (table == nullptr || table->kind != Entity::Kind::table || !is_value(owner.operands[0]))
    return bind_member_of(binder, binder.bind(owner), name, expr);
  Bound first = binder.bind(owner.operands[0]);
  if (first && first->type.kind == TypeKind::handle) {
    binder.environment.mention(step->name.span, *table);
    return follow_reference(binder, *std::move(first), table->index, name, expr.span);
  }
  return bind_member_of(binder, bind_member_of(binder, std::move(first), step->name, owner), name, expr);
}

// What else `qualifier.member` could mean, where a row or a struct in scope is called `qualifier`. In SQL an
// alias hides a table, as it does in every database.
std::optional<std::string> rival_meaning(Binder& binder, const std::string& qualifier,
                                         const std::string& member, const Row* row) {
  Environment& environment = binder.environment;
  const Entity* entity = environment.find(qualifier);
  if (entity == nullptr || entity->state != Entity::State::resolved || environment.is_sql ||
      binder.context == Context::constant || binder.context == Context::index_filter)
    return std::nullopt;
  const auto has_member = [&](const auto& items) {
    return std::any_of(items.begin(), items.end(), [&](const auto& item) { return item.name == member; });
  };
  const Catalog& catalog = environment.catalog;
  if (entity->kind == Entity::Kind::table) {
    const TableInfo& table = catalog.tables[entity->index];
    const bool is_its_row =
        row != nullptr && row->alias && binder.routine.symbols.aliases[*row->alias].table == entity->index;
    if (table.kind == TableKind::singleton && !is_its_row && has_member(table.columns)) return "singleton";
  }
  if (entity->kind == Entity::Kind::enumeration && has_member(catalog.enums[entity->index].members))
    return "enum";
  if (entity->kind == Entity::Kind::constant && row != nullptr && entity->type->kind == TypeKind::structure &&
      has_member(catalog.structs[entity->type->target].fields))
    return "constant";
  return std::nullopt;
}

std::nullopt_t refuse_rival(Binder& binder, const syntax::Expr& expr, const std::string& rival,
                            std::string_view own) {
  const std::string name = quote(path_of(expr.operands[0]));
  return binder.environment.fail(
      Problem::ambiguous_name, expr.span,
      concat(quote(path_of(expr)), " could be of the ", own, ' ', name, " or of the ", rival, ' ', name),
      concat("give the ", own, " another name"));
}

}  // namespace

std::string path_of(const syntax::Expr& expr) {
  if (const auto* identifier = expr.as<syntax::Identifier>()) return identifier->name;
  const auto* member = expr.as<syntax::Member>();
  std::string path = member != nullptr ? path_of(expr.operands[0]) : "";
  if (!path.empty()) path.append(".").append(member->name.text);
  return path;
}

const Field* peek_field(const Binder& binder, const syntax::Expr& expr) {
  const auto* identifier = expr.as<syntax::Identifier>();
  const Lookup found =
      identifier != nullptr ? look_up(binder, {}, identifier->name, binder.sees_hidden) : Lookup();
  return found.fields.size() == 1 ? found.fields.front() : nullptr;
}

const Row* peek_row(const Binder& binder, const syntax::Expr& expr) {
  const auto* identifier = expr.as<syntax::Identifier>();
  return identifier != nullptr ? look_up(binder, identifier->name, {}, binder.sees_hidden).row : nullptr;
}

std::optional<AliasId> bind_alias(Binder& binder, const syntax::Expr& expr) {
  if (const Row* row = peek_row(binder, expr)) {
    binder.mention(expr.span, *row);
    if (const Seal* seal = look_up(binder, row->name, {}, binder.sees_hidden).seal)
      return refuse_sealed(binder, *seal, expr);
    if (row->alias || row->is_broken) return row->alias;
  } else if (!binder.bind(expr)) {
    return std::nullopt;
  }
  return binder.environment.fail(Problem::invalid_target, expr.span,
                                 "this is not the alias of a table's row");
}

bool check_not_missing(Binder& binder, AliasId alias, Span span) {
  if (binder.row_states[alias].presence != RowState::Presence::missing) return true;
  binder.environment.fail(
      Problem::missing_row, span,
      concat(quote(binder.routine.symbols.aliases[alias].name), " has no row in its own `miss` arm"),
      "use it in a later arm");
  return false;
}

Bound read_field(Binder& binder, const Field& field, Span span) {
  Bound value = field.value;
  if (!value) return std::nullopt;
  value->span = span;
  if (const auto* read = std::get_if<ColumnRead>(&value->node); read != nullptr && field.is_column) {
    if (!check_not_missing(binder, read->alias, span)) return std::nullopt;
    value->type =
        nullable_if(binder.row_states[read->alias].presence == RowState::Presence::may_miss, value->type);
  }
  return value;
}

Bound read_handle(Binder& binder, AliasId alias, Span span) {
  Environment& environment = binder.environment;
  const TableIndex table = binder.routine.symbols.aliases[alias].table;
  const std::vector<TableInfo>& tables = environment.catalog.tables;
  if (std::any_of(tables.begin(), tables.end(),
                  [&](const TableInfo& other) { return other.removals == table; }) &&
      binder.row_states[alias].presence == RowState::Presence::found) {
    const std::vector<ColumnInfo>& columns = tables[table].columns;
    return Expr{
        ColumnRead{alias, static_cast<ColumnIndex>(columns.size() - 1)}, columns.back().type, {}, span};
  }
  if (environment.table(table).kind != TableKind::ephemeral) {
    return environment.fail(Problem::invalid_target, span,
                            concat("a row of ", environment.describe(table), " is not an entity"));
  }
  if (!check_not_missing(binder, alias, span)) return std::nullopt;
  return Expr{HandleOf{alias}, environment.handle_type(table), {}, span};
}

bool check_fresh(Binder& binder, const syntax::Name& name) {
  const bool may_hide_outer = binder.context != Context::system;
  for (const Scope* scope = binder.scope; scope != nullptr;
       scope = may_hide_outer ? nullptr : scope->outer()) {
    if (!scope->declares(name.text)) continue;
    binder.environment.fail(Problem::shadowed_name, name.span,
                            concat(quote(name.text), " is already in use here"), "choose another name");
    return false;
  }
  return true;
}

std::optional<VariableId> declare_value(Binder& binder, const syntax::Name& name,
                                        const std::optional<Type>& type, bool is_provisional) {
  if (!check_fresh(binder, name)) return std::nullopt;
  const Entity* entity = binder.environment.find(name.text);
  if (entity != nullptr && entity->kind == Entity::Kind::constant && binder.context == Context::system) {
    binder.environment.fail(Problem::shadowed_name, name.span,
                            concat(quote(name.text), " would hide the constant of that name"),
                            "choose another name");
  }
  if (!type) {
    binder.scope->add(Field{.name = name.text, .definition = name.span});
    return std::nullopt;
  }
  const VariableId variable = binder.add_variable(name.text, *type, name.span);
  binder.scope->add(
      Field{.name = name.text, .value = binder.read(variable, name.span), .is_provisional = is_provisional});
  return variable;
}

bool is_pi(const Binder& binder, const syntax::Expr& expr) {
  const auto* identifier = expr.as<syntax::Identifier>();
  return identifier != nullptr && identifier->name == "pi" && binder.environment.find("pi") == nullptr &&
         look_up(binder, {}, "pi", true).fields.empty();
}

bool is_frame_value(std::string_view name) { return find_frame_parameter(name) != nullptr; }

bool is_inferred(const Binder& binder, std::string_view name) {
  const bool is_frames = binder.context == Context::system && is_frame_value(name);
  return binder.infers_parameters && !is_frames && !binder.parameters.contains(name);
}

Bound bind_node(Binder& binder, const syntax::Identifier& identifier, const syntax::Expr& expr,
                const Hint& hint) {
  Environment& environment = binder.environment;
  const Lookup found = look_up(binder, {}, identifier.name, binder.sees_hidden);
  if (!found.fields.empty()) return read_found(binder, found, expr);
  if (const syntax::Item* item =
          environment.is_sql ? find_aliased(binder.result_columns, identifier.name) : nullptr) {
    environment.mention(expr.span, item->name->span);
    return bind_again(binder, item->value, hint);
  }
  const Entity* entity = environment.find(identifier.name);
  if (entity != nullptr && entity->kind == Entity::Kind::constant)
    return inline_constant(binder, *entity, expr.span);
  if (found.row != nullptr) {
    return environment.fail(
        Problem::not_a_value, expr.span, concat(quote(identifier.name), " is a whole row, not a value"),
        concat("name one of its columns, or write `entity_handle(", identifier.name, ")` for its handle"));
  }
  if (is_pi(binder, expr))
    return binder.bind({syntax::Number{"3.14159265358979323846", true}, {}, expr.span}, hint);
  if (entity == nullptr) return refuse_unknown(binder, identifier.name, expr);
  if (entity->state == Entity::State::failed) return std::nullopt;
  return environment.fail(Problem::not_a_value, expr.span, concat(quote(identifier.name), " is not a value"),
                          entity->kind == Entity::Kind::function ? "call it, with parentheses" : "");
}

Bound bind_node(Binder& binder, const syntax::Parameter& parameter, const syntax::Expr& expr,
                const Hint& hint) {
  Environment& environment = binder.environment;
  const std::string& name = parameter.name;
  if (const auto declared = binder.parameters.find(name); declared != binder.parameters.end()) {
    return read_found(binder, {{&declared->second}}, expr);
  }
  const bool in_system = binder.context == Context::system || binder.context == Context::when;
  const FrameParameter* frame = find_frame_parameter(name);
  if (frame != nullptr && in_system) return Expr{frame->value, {.kind = frame->kind}, {}, expr.span};
  const bool is_numbered = name[0] >= '0' && name[0] <= '9';
  if (is_numbered && !is_inferred(binder, name))
    return environment.fail(Problem::unknown_parameter, expr.span,
                            concat("this is parameter ", name, ", and fewer are declared"),
                            "each `?` is the next parameter; write `?1` to use the first again");
  if (is_numbered && !hint)
    return environment.fail(Problem::cannot_infer_type, expr.span,
                            concat("nothing gives parameter ", name, " a type"),
                            "write one, as in `CAST(? AS INTEGER)`");
  if (is_inferred(binder, name)) {
    if (!hint)
      return environment.fail(Problem::cannot_infer_type, expr.span,
                              concat("nothing gives `@", name, "` a type"),
                              name == "now" ? "only a declared command has the time of day"
                                            : concat("write one, as in `@", name, " as int`"));
    return binder.read(binder.add_parameter(name, hint->is_text() ? kString : hint->without_null()),
                       expr.span);
  }
  if (name == "now" && binder.context == Context::command) {
    if (!binder.now) binder.now = binder.add_variable(name, kDatetime);
    return binder.read(*binder.now, expr.span);
  }
  Suggestion suggestion = environment.suggest(concat('@', name));
  for (const auto& [declared, field] : binder.parameters) suggestion.consider(concat('@', field.name));
  for (const FrameParameter& other : kFrameParameters) {
    if (in_system) suggestion.consider(concat('@', other.name));
  }
  const bool is_bare = !look_up(binder, {}, name, false).fields.empty();
  return environment.fail(
      Problem::unknown_parameter, expr.span, concat("there is no parameter `@", name, "` here"),
      suggestion.help(is_bare            ? concat("did you mean ", quote(name), '?')
                      : frame != nullptr ? "only systems have it"
                      : name == "now"    ? "only commands have it, so that the rest depend on no clock"
                                         : ""));
}

Bound bind_node(Binder& binder, const syntax::Member& member, const syntax::Expr& expr, const Hint&) {
  const std::string qualifier = path_of(expr.operands[0]);
  if (qualifier.empty()) return bind_struct_field(binder, member.name, expr);
  const Lookup found = look_up(binder, qualifier, member.name.text, binder.sees_hidden);
  const std::optional<std::string> rival = rival_meaning(binder, qualifier, member.name.text, found.row);
  if (rival && found.row != nullptr && !found.row->is_broken)
    return refuse_rival(binder, expr, *rival, "alias");
  if (found.row != nullptr) binder.mention(expr.operands[0].span, *found.row);
  // After a `select`, a column keeps its qualifier though the row is gone.
  if (found.row == nullptr && !found.fields.empty() && binder.environment.occurrences != nullptr)
    mention_qualifier(binder, expr.operands[0]);
  if (!found.fields.empty()) return read_found(binder, found, expr);
  if (found.row != nullptr) return refuse_column(binder, *found.row, member.name);
  const Field* owner = peek_field(binder, expr.operands[0]);
  if (owner != nullptr && (!owner->value || owner->value->type.kind == TypeKind::structure))
    return rival ? refuse_rival(binder, expr, *rival, "value") : bind_struct_field(binder, member.name, expr);
  const Entity* entity = binder.environment.find(qualifier);
  if (entity != nullptr && entity->kind == Entity::Kind::enumeration)
    return bind_enum_member(binder.environment, *entity, member.name, expr.span);
  if (entity != nullptr && entity->kind == Entity::Kind::table && entity->state != Entity::State::failed) {
    binder.environment.mention(expr.operands[0].span, *entity);
    return bind_singleton_column(binder, entity->index, member.name, expr.span);
  }
  if (look_up(binder, qualifier, member.name.text, true).row != nullptr) return refuse_dropped(binder, expr);
  return bind_struct_field(binder, member.name, expr);
}

Bound bind_node(Binder& binder, const syntax::Element&, const syntax::Expr& expr, const Hint&) {
  Environment& environment = binder.environment;
  Bound array = binder.bind(expr.operands[0]);
  Bound position = binder.bind_as(expr.operands[1], kLong);
  if (!array || !position) return std::nullopt;
  if (array->type.element == nullptr) {
    return environment.fail(Problem::invalid_operands, expr.span,
                            concat(environment.spell(array->type), " is not an array or a list"));
  }
  const std::optional<WholeNumber> constant = integer_value(*position);
  if (constant && !array->type.is_list() &&
      (constant->negative || constant->magnitude >= array->type.length)) {
    return environment.fail(
        Problem::invalid_literal, position->span,
        concat(environment.spell(array->type), " has the elements 0 to ", array->type.length - 1));
  }
  Type type = nullable_if(array->type.nullable, *array->type.element);
  return Expr{ElementRead{}, std::move(type),
              indexing_operands(binder, *std::move(array), *std::move(position)), expr.span};
}

}  // namespace tidepool::sql
