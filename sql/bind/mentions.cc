// Notes what each name stands for, where an editor asks.
#include <algorithm>

#include "sql/bind/binder.h"
#include "sql/parse/lexer.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

// The position of the first whole word in `text` that is `name`.
std::optional<std::uint32_t> find_word(std::string_view text, std::string_view name, bool any_case) {
  for (std::size_t at = 0; at + name.size() <= text.size(); ++at) {
    const std::string_view word = text.substr(at, name.size());
    const std::size_t end = at + name.size();
    if ((any_case ? equal_ignoring_case(word, name) : word == name) &&
        (at == 0 || !is_word_character(text[at - 1])) &&
        (end == text.size() || !is_word_character(text[end])))
      return static_cast<std::uint32_t>(at);
  }
  return std::nullopt;
}

template <class Items>
Span place_among(const Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return item.name.text == name; });
  return found != items.end() ? found->name.span : Span();
}

}  // namespace

// A definition is bound by itself before any use expands it, so the first note of a place is the right one.
void Environment::mention(Span use, Span definition, const Type* type) {
  if (occurrences == nullptr || definition.begin == definition.end) return;
  const std::string_view name = diagnostics.text_of(definition);
  const std::optional<std::uint32_t> at = find_word(diagnostics.text_of(use), name, is_sql);
  if (!at) return;
  // A table with no alias declares its row's name by using its own.
  const Occurrence& declared =
      occurrences->by_place.try_emplace(definition, Occurrence{definition}).first->second;
  const Span place{use.file, use.begin + *at, use.begin + *at + static_cast<std::uint32_t>(name.size())};
  Occurrence& noted = occurrences->by_place.try_emplace(place, Occurrence{declared.definition}).first->second;
  if (type != nullptr && noted.type.empty()) noted.type = catalog.spell(*type);
}

void Environment::mention(Span use, const Entity& entity) {
  if (occurrences == nullptr) return;
  const Entity* first = entity.kind == Entity::Kind::function ? find(entity.declaration->name.text) : &entity;
  mention(use, first->declaration->name.span);
}

Span Environment::definition_of_column(TableIndex index, ColumnIndex column) const {
  if (occurrences == nullptr) return {};
  if (const auto found = declarations.view_columns.find({index, column});
      found != declarations.view_columns.end())
    return found->second;
  const auto tracked = std::ranges::find(catalog.tables, std::optional(index), &TableInfo::removals);
  const Entity* entity = find(tracked != catalog.tables.end() ? tracked->name : table(index).name);
  const auto* written = entity != nullptr ? entity->declaration->as<syntax::Table>() : nullptr;
  return written != nullptr ? place_among(written->columns, table(index).columns[column].name) : Span();
}

Span Environment::definition_of_member(const Type& owner, std::string_view name) const {
  if (occurrences == nullptr) return {};
  if (owner.kind == TypeKind::structure)
    return place_among(find(catalog.structs[owner.target].name)->declaration->as<syntax::Struct>()->fields,
                       name);
  return place_among(find(catalog.enums[owner.target].name)->declaration->as<syntax::Enum>()->members, name);
}

Span Binder::definition_of(const Expr& value) const {
  if (const auto* read = std::get_if<VariableRead>(&value.node))
    return routine.symbols.variables[read->variable].definition;
  if (const auto* read = std::get_if<ColumnRead>(&value.node))
    return environment.definition_of_column(routine.symbols.aliases[read->alias].table, read->column);
  if (const auto* read = std::get_if<SingletonRead>(&value.node))
    return environment.definition_of_column(read->table, read->column);
  if (const auto* read = std::get_if<FieldRead>(&value.node)) {
    const Type& owner = value.operands[0].type;
    return environment.definition_of_member(
        owner, environment.catalog.structs[owner.target].fields[read->field].name);
  }
  if (const auto* lookup = std::get_if<Subquery>(&value.node);
      lookup != nullptr && lookup->kind == Subquery::Kind::value)
    return definition_of(lookup->pipeline->outputs[0].value);
  const bool passes_on = std::holds_alternative<Let>(value.node) || std::holds_alternative<Cast>(value.node);
  return passes_on ? definition_of(value.operands.back()) : Span();
}

void Binder::mention(Span use, const Field& field) {
  if (environment.occurrences == nullptr) return;
  const Span definition =
      field.definition != Span() || !field.value ? field.definition : definition_of(*field.value);
  environment.mention(use, definition, field.value ? &field.value->type : nullptr);
}

void Binder::mention_as(const syntax::Expr& copy, const syntax::Expr& term) {
  if (environment.occurrences == nullptr) return;
  // A column may have its table's name before it in one, and not in the other.
  for (std::size_t i = 0; i < std::min(copy.operands.size(), term.operands.size()); ++i)
    mention_as(copy.operands[i], term.operands[i]);
  const auto name_of = [](const syntax::Expr& expr) {
    if (const auto* member = expr.as<syntax::Member>()) return member->name.span;
    return expr.as<syntax::Call>() != nullptr ? expr.as<syntax::Call>()->function.span : expr.span;
  };
  const Span original = name_of(term);
  const std::map<Span, Occurrence>& known = environment.occurrences->by_place;
  const auto found = known.lower_bound({original.file, original.begin});
  if (found != known.end() && found->first.file == original.file && found->first.end <= original.end)
    environment.mention(name_of(copy), found->second.definition);
}

void Binder::mention(Span use, const Row& row) {
  if (environment.occurrences == nullptr) return;
  environment.mention(use, row.definition);
  const auto declared = environment.occurrences->by_place.find(row.definition);
  if (row.alias && declared != environment.occurrences->by_place.end())
    declared->second.type = environment.table(routine.symbols.aliases[*row.alias].table).name;
}

}  // namespace tidepool::sql
