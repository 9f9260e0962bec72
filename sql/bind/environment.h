// What every part of the binder shares: the schema so far, the diagnostics, and the budgets.
//
// A binding function that gives nothing has made sure that an error is reported, now or earlier. Its
// caller goes on with whatever does not depend on the result, and reports nothing more about it.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sql/bind/schema/declarations.h"
#include "sql/diagnostics.h"
#include "sql/occurrences.h"
#include "sql/wording.h"

namespace tidepool::sql {

/// Gives a variable a value until the end of the block.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  ~Override() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

class Environment {
 public:
  Environment(const Catalog& known_catalog, const Declarations& known_names, Diagnostics& sink)
      : catalog(known_catalog), declarations(known_names), diagnostics(sink) {}

  const Catalog& catalog;
  const Declarations& declarations;
  Diagnostics& diagnostics;
  /// Resolves a pending entity. Unset once the schema is complete.
  std::function<void(const Entity&)> resolve_pending;
  /// While a definition is being inlined, the outermost use, which takes the blame for any error, and the
  /// innermost definition.
  std::optional<Span> use_site;
  const Entity* expanding = nullptr;
  /// Set while an SQL statement is being bound. A definition that it uses keeps the rules of its own
  /// language.
  bool is_sql = false;
  /// Until then a definition can read no table.
  bool has_tables = true;
  /// Null unless an editor asks. The calls that fill it are then nearly free.
  Occurrences* occurrences = nullptr;

  /// Rises with each error, and with each use of something that had one.
  std::size_t failures() const { return diagnostics.error_count() + failed_uses_; }

  std::nullopt_t fail(Problem problem, Span span, std::string message, std::string help = {});
  std::nullopt_t refuse(Span span, std::string_view feature, std::string help = {});
  bool check_limit(const Limit& limit, std::size_t count, Span span);
  /// Charges `terms` to the budget for expansion. False from the time that it runs out.
  bool spend(std::size_t terms, Span span);
  /// The same for naming or copying a row's columns, which is cheap enough that ordinary schemas pay little.
  bool spend_on_columns(std::size_t columns, Span span) { return spend(columns / 16, span); }

  const Entity* find(std::string_view name) const;
  const Entity* find_routine(std::string_view name) const;
  /// Whether `entity` can be used, resolving it first if need be.
  bool require(const Entity& entity, Span use);
  /// Starts with the declared names of these kinds. It does no work for an error that will not be shown.
  Suggestion suggest(std::string_view name, std::initializer_list<Entity::Kind> kinds = {}) const;

  /// For an unknown name it suggests only tables of `likely`, if that is given.
  std::optional<TableIndex> find_table(const syntax::Name& name, std::optional<TableKind> likely = {});
  std::optional<ColumnIndex> find_column(TableIndex index, const syntax::Name& name);
  bool is_broken(TableIndex table, ColumnIndex column) const {
    return declarations.broken_columns.contains({table, column});
  }
  const TableInfo& table(TableIndex index) const { return catalog.tables[index]; }
  Type handle_type(TableIndex index) const {
    return {.kind = TypeKind::handle, .target = table(index).domain};
  }

  /// Notes that the name declared at `definition` is written within `use`, if it is: the binder makes up some
  /// uses.
  void mention(Span use, Span definition, const Type* type = nullptr);
  void mention(Span use, const Entity& entity);
  /// Where a column, a struct's field or an enum's member is declared. Empty without `occurrences`.
  Span definition_of_column(TableIndex index, ColumnIndex column) const;
  Span definition_of_member(const Type& owner, std::string_view name) const;

  /// The type's spelling, in backticks.
  std::string spell(const Type& type) const { return quote(catalog.spell(type)); }
  /// "the ephemeral table `Unit`".
  std::string describe(TableIndex index) const;

  /// Counts levels of the binder's recursion for as long as it lives. False past the limit.
  class Nested {
   public:
    Nested(Environment& environment, Span span, std::size_t levels = 1);
    Nested(const Nested&) = delete;
    ~Nested() { environment_.depth_ -= levels_; }
    explicit operator bool() const { return environment_.depth_ <= kInlinedNesting.most; }

   private:
    Environment& environment_;
    std::size_t levels_;
  };

 private:
  std::string note_on(Span span) const;

  std::size_t failed_uses_ = 0;
  std::size_t depth_ = 0;
  std::size_t spent_ = 0;
  bool reported_depth_ = false;
};

/// "persistent", "ephemeral", "event" or "singleton".
std::string_view to_string(TableKind kind);

}  // namespace tidepool::sql
