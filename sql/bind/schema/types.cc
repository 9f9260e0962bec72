// Turns the name of a type into a Type.
#include "sql/bind/schema/types.h"

#include <algorithm>

#include "sql/bind/binder.h"
#include "sql/bind/expression/fold.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sql {
namespace {

std::optional<TypeKind> find_built_in_type(std::string_view name) {
  for (const detail::KindInfo& type : detail::kKinds) {
    if (!name.empty() && type.name == name) return type.kind;
  }
  return std::nullopt;
}

std::optional<std::size_t> evaluate_length(Environment& environment, const syntax::Expr& expr,
                                           const Limit& limit) {
  const std::optional<WholeNumber> length = evaluate_integer(environment, expr);
  if (!length) return std::nullopt;
  if (length->negative || length->magnitude == 0)
    return environment.fail(Problem::invalid_type, expr.span, "a length must be at least 1");
  const auto count = static_cast<std::size_t>(std::min<std::uint64_t>(length->magnitude, limit.most + 1));
  return environment.check_limit(limit, count, expr.span) ? std::optional(count) : std::nullopt;
}

std::optional<Type> resolve_handle(Environment& environment, const syntax::TypeName& name) {
  const auto* target = name.argument ? name.argument->as<syntax::Identifier>() : nullptr;
  if (target == nullptr)
    return environment.fail(Problem::invalid_type, name.span, "a handle needs a table or a domain",
                            "write `handle(Unit)`");
  const Entity* entity = environment.find(target->name);
  if (entity != nullptr && entity->kind == Entity::Kind::domain) {
    environment.mention(name.argument->span, *entity);
    return Type{.kind = TypeKind::handle, .target = entity->index};
  }
  const std::optional<TableIndex> table = environment.find_table({target->name, name.argument->span});
  if (!table) return std::nullopt;
  if (environment.table(*table).kind == TableKind::ephemeral) return environment.handle_type(*table);
  return environment.fail(
      Problem::invalid_type, name.span, concat("there are no handles to ", environment.describe(*table)),
      "handles name ephemeral entities; refer to a persistent row by its id, with `@relation`");
}

std::optional<Type> resolve_declared(Environment& environment, const syntax::Name& name) {
  const Entity* entity = environment.find(name.text);
  if (entity != nullptr && entity->state == Entity::State::failed) return std::nullopt;
  if (entity != nullptr &&
      (entity->kind == Entity::Kind::enumeration || entity->kind == Entity::Kind::structure)) {
    if (!environment.require(*entity, name.span)) return std::nullopt;
    return Type{.kind = entity->kind == Entity::Kind::structure ? TypeKind::structure : TypeKind::enumeration,
                .target = entity->index};
  }
  const bool is_table = entity != nullptr && entity->kind == Entity::Kind::table;
  return environment.fail(
      Problem::unknown_type, name.span, concat("there is no type ", quote(name.text)),
      is_table ? concat("to refer to a row, use `handle(", name.text, ")`, or an id with `@relation`")
               : environment.suggest(name.text, {Entity::Kind::enumeration, Entity::Kind::structure})
                     .among(detail::kKinds)
                     .help());
}

std::optional<Type> resolve_named(Environment& environment, const syntax::TypeName& name) {
  const std::optional<TypeKind> kind = find_built_in_type(name.name.text);
  if (!kind) return resolve_declared(environment, name.name);
  if (kind == TypeKind::handle) return resolve_handle(environment, name);
  if (!name.argument) return Type{.kind = *kind};
  const std::optional<std::size_t> length = evaluate_length(environment, *name.argument, kInlineStringBytes);
  if (!length) return std::nullopt;
  return Type{.kind = TypeKind::inline_string, .length = static_cast<std::uint32_t>(*length)};
}

}  // namespace

bool is_built_in_type(std::string_view name) { return find_built_in_type(name).has_value(); }

std::optional<Type> resolve_type(Environment& environment, const syntax::TypeName& name) {
  if (name.kind == syntax::TypeName::Kind::named) return resolve_named(environment, name);
  const Environment::Nested nested(environment, name.span);
  const std::optional<Type> inner = nested ? resolve_type(environment, *name.inner) : std::nullopt;
  if (!inner) return std::nullopt;
  if (name.kind == syntax::TypeName::Kind::array) {
    const std::optional<std::size_t> length = evaluate_length(environment, *name.argument, kLeaves);
    return length ? make_array_type(environment, *inner, *length, name.span) : std::nullopt;
  }
  if (name.kind == syntax::TypeName::Kind::list) return make_list_type(environment, *inner, name.span);
  if (inner->kind == TypeKind::handle)
    return environment.fail(Problem::invalid_type, name.span, "a handle cannot be nullable",
                            "remove the `?`: an absent handle is `none`");
  return inner->with_null();
}

bool check_fixed_size(Environment& environment, const Type& type, std::string_view holder, Span span) {
  if (!type.is_unbounded()) return true;
  environment.fail(Problem::invalid_type, span, concat(holder, " cannot hold ", environment.spell(type)),
                   type.is_text() ? "use `string(N)`, which has a fixed size"
                                  : "use an array, which has a fixed size, or a table with a row for each");
  return false;
}

std::optional<Type> make_list_type(Environment& environment, const Type& element, Span span) {
  return check_fixed_size(environment, element, "a list", span) ? std::optional(Type::list_of(element))
                                                                : std::nullopt;
}

std::optional<Type> make_array_type(Environment& environment, const Type& element, std::size_t length,
                                    Span span) {
  if (!check_fixed_size(environment, element, "an array", span)) return std::nullopt;
  const Footprint inner = footprint_of(environment.declarations, element);
  if (!check_footprint(environment, {inner.leaves * length, inner.depth + 1}, span)) return std::nullopt;
  Type type = Type::array_of(element, static_cast<std::uint32_t>(length));
  if (!environment.check_limit(kValueBytes, detail::extent_of(environment.catalog, type).size, span))
    return std::nullopt;
  return type;
}

Footprint footprint_of(const Declarations& declarations, const Type& type) {
  if (type.kind == TypeKind::structure) return declarations.struct_footprints[type.target];
  if (type.kind != TypeKind::array) return {};
  const Footprint element = footprint_of(declarations, *type.element);
  return {element.leaves * type.length, element.depth + 1};
}

bool check_footprint(Environment& environment, Footprint footprint, Span span) {
  return environment.check_limit(kLeaves, footprint.leaves, span) &&
         environment.check_limit(kNesting, footprint.depth, span);
}

const Type& innermost(const Type& type) { return type.element != nullptr ? innermost(*type.element) : type; }

bool holds_handle(const Catalog& catalog, const Type& type) {
  return !detail::handles_in(catalog, type).empty();
}

std::optional<std::uint32_t> find_field(Environment& environment, const Type& type,
                                        const syntax::Name& name) {
  const StructInfo& structure = environment.catalog.structs[type.target];
  for (std::uint32_t i = 0; i < structure.fields.size(); ++i) {
    if (structure.fields[i].name != name.text) continue;
    environment.mention(name.span, environment.definition_of_member(type, name.text),
                        &structure.fields[i].type);
    return i;
  }
  return environment.fail(Problem::unknown_member, name.span,
                          concat(quote(structure.name), " has no field ", quote(name.text)),
                          environment.suggest(name.text).among(structure.fields).help());
}

std::optional<WholeNumber> evaluate_integer(Environment& environment, const syntax::Expr& expr,
                                            const Type& type) {
  Routine scratch;
  const Bound value = Binder(environment, scratch, Context::constant).bind(expr, type);
  if (!value) return std::nullopt;
  if (!value->type.is_integer())
    return environment.fail(Problem::type_mismatch, expr.span,
                            concat("expected an integer, but this is ", environment.spell(value->type)));
  if (const std::optional<WholeNumber> number = fold_integer(*value)) return number;
  return environment.fail(Problem::not_constant, expr.span, "this integer cannot be worked out here",
                          "use only integer arithmetic on literals and constants, with no division by zero");
}

}  // namespace tidepool::sql
