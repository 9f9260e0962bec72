// Looks up top-level names and keeps the binder within its budgets.
#include "sql/bind/environment.h"

#include <algorithm>
#include <utility>

#include "src/base/strings.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sql {

std::string_view to_string(TableKind kind) {
  constexpr std::string_view kNames[] = {"persistent", "ephemeral", "event", "singleton"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string Environment::note_on(Span span) const {
  if (!use_site) return {};
  // A bound expression in a definition has the place of the use.
  const bool is_known = resolve_pending && (span.file != use_site->file || span.begin != use_site->begin);
  return concat("this arises in ", quote(expanding->declaration->name.text), ", at ",
                is_known ? diagnostics.where(span) : expanding->location);
}

std::nullopt_t Environment::fail(Problem problem, Span span, std::string message, std::string help) {
  diagnostics.report(problem, use_site.value_or(span), std::move(message), std::move(help), note_on(span));
  return std::nullopt;
}

std::nullopt_t Environment::refuse(Span span, std::string_view feature, std::string help) {
  return fail(Problem::not_supported, span, concat("not supported yet: ", feature), std::move(help));
}

bool Environment::check_limit(const Limit& limit, std::size_t count, Span span) {
  return count <= limit.most || diagnostics.check_limit(limit, count, use_site.value_or(span), note_on(span));
}

bool Environment::spend(std::size_t terms, Span span) {
  return spent_ <= kExpansion.most && check_limit(kExpansion, spent_ += terms, span);
}

const Entity* Environment::find(std::string_view name) const {
  const auto found = declarations.names.find(name);
  if (found != declarations.names.end()) return &found->second;
  for (std::size_t i = 0; is_sql && i < catalog.tables.size(); ++i) {
    const std::string& spelled = catalog.tables[i].name;
    if (spelled != name && equal_ignoring_case(spelled, name)) return find(spelled);
  }
  return nullptr;
}

const Entity* Environment::find_routine(std::string_view name) const {
  const auto found = declarations.routines.find(name);
  return found != declarations.routines.end() ? &found->second : nullptr;
}

bool Environment::require(const Entity& entity, Span use) {
  mention(use, entity);
  if (entity.state == Entity::State::resolving) {
    fail(Problem::recursive_definition, use,
         concat(quote(entity.declaration->name.text), " is defined in terms of itself"),
         entity.kind >= Entity::Kind::function
             ? "nothing that is called can be recursive; to walk a tree or a graph, use `loop`"
             : "constants, types and views cannot be recursive");
  }
  if (entity.state == Entity::State::pending) {
    // It is checked on its own, wherever it is first used.
    const Override own_language(is_sql, false);
    const Nested nested(*this, use);
    const Override own_blame(use_site, std::nullopt);
    if (nested) resolve_pending(entity);
  }
  failed_uses_ += entity.state == Entity::State::resolved ? 0 : 1;
  return entity.state == Entity::State::resolved;
}

Suggestion Environment::suggest(std::string_view name, std::initializer_list<Entity::Kind> kinds) const {
  if (diagnostics.is_full()) return Suggestion();
  Suggestion suggestion(name);
  for (const Declarations::Names* names : {&declarations.names, &declarations.routines}) {
    for (const auto& [candidate, entity] : *names) {
      if (std::find(kinds.begin(), kinds.end(), entity.kind) != kinds.end()) suggestion.consider(candidate);
    }
  }
  return suggestion;
}

std::optional<TableIndex> Environment::find_table(const syntax::Name& name, std::optional<TableKind> likely) {
  const Entity* entity = find(name.text);
  if (entity != nullptr && entity->state == Entity::State::failed)
    return mention(name.span, *entity), std::nullopt;
  if (entity != nullptr && entity->kind == Entity::Kind::table)
    return require(*entity, name.span) ? std::optional(entity->index) : std::nullopt;
  Suggestion suggestion = likely ? Suggestion(name.text) : suggest(name.text, {Entity::Kind::table});
  for (const auto& [candidate, other] : declarations.names) {
    if (!likely || diagnostics.is_full()) break;
    if (other.kind == Entity::Kind::table && other.state == Entity::State::resolved &&
        table(other.index).kind == likely)
      suggestion.consider(candidate);
  }
  return fail(Problem::unknown_table, name.span, concat("there is no table ", quote(name.text)),
              find_routine(name.text) != nullptr && find_routine(name.text)->kind == Entity::Kind::query
                  ? concat("to read the query, give it brackets and an alias, as in `", name.text, "(...) a`")
                  : suggestion.help());
}

std::optional<ColumnIndex> Environment::find_column(TableIndex index, const syntax::Name& name) {
  std::optional<ColumnIndex> column = table(index).find_column(name.text);
  for (ColumnIndex i = 0; !column && is_sql && i < table(index).columns.size(); ++i) {
    if (equal_ignoring_case(table(index).columns[i].name, name.text)) column = i;
  }
  if (column) mention(name.span, definition_of_column(index, *column), &table(index).columns[*column].type);
  if (column) return is_broken(index, *column) ? std::nullopt : column;
  return fail(Problem::unknown_member, name.span,
              concat(quote(table(index).name), " has no column ", quote(name.text)),
              suggest(name.text).among(table(index).columns).help());
}

std::string Environment::describe(TableIndex index) const {
  if (table(index).backing == Backing::view) return concat("the view ", quote(table(index).name));
  return concat("the ", to_string(table(index).kind), " table ", quote(table(index).name));
}

Environment::Nested::Nested(Environment& environment, Span span, std::size_t levels)
    : environment_(environment), levels_(levels) {
  environment.depth_ += levels;
  if (!environment.reported_depth_)
    environment.reported_depth_ = !environment.check_limit(kInlinedNesting, environment.depth_, span);
}

}  // namespace tidepool::sql
