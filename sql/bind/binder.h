// The state of binding one routine, and the way in to binding its expressions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sql/bind/environment.h"
#include "sql/bind/expression/build.h"
#include "sql/bind/scope.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// What kind of text is being bound. It decides the arithmetic and what may be read.
enum class Context : std::uint8_t { constant, index_filter, when, function, system, query, command };

constexpr bool reads_tables(Context context) { return context >= Context::function; }

/// The type that a literal should take if it can. It never forces a conversion.
using Hint = std::optional<Type>;

/// What is known of an alias's row at the place being bound.
struct RowState {
  enum class Presence : std::uint8_t { found, may_miss, missing };
  Presence presence = Presence::found;
  /// It comes from a join, so `miss` applies to it.
  bool is_joined = false;
  bool row_deleted = false;
  bool entity_deleted = false;
};

/// Collects the aggregate calls in the items of one `aggregate`.
struct Aggregation {
  /// The scope of their arguments.
  Scope* input = nullptr;
  std::vector<AggregateCall> calls;
  /// In SQL: each GROUP BY term, and the read of its key.
  std::vector<std::pair<const syntax::Expr*, Expr>> keys;
};

/// Collects the window calls of one `derive` item or one SELECT.
struct Windows {
  struct Entry {
    /// Null for the window that a pipeline's `group` and `sort` make.
    const syntax::Over* over = nullptr;
    Window window;
  };

  std::vector<Entry> entries;
};

/// The entries of a WITH that can be named here.
struct CommonTables {
  std::span<const syntax::CommonTable> tables;
  /// What is around the WITH.
  const CommonTables* outer = nullptr;
  Scope* scope = nullptr;
  /// The entry of a WITH RECURSIVE that is being bound.
  const syntax::CommonTable* recurring = nullptr;
  /// In a SELECT of it that names it: where it does so, and the row that it stands for.
  const syntax::Source* recursion = nullptr;
  std::span<const VariableId> newest_row = {};
};

class Binder {
 public:
  Binder(Environment& shared, Routine& bound, Context kind)
      : environment(shared), routine(bound), context(kind) {
    bound.sources = shared.diagnostics.sources();
  }
  Binder(const Binder&) = delete;

  Environment& environment;
  Routine& routine;
  Context context;
  Scope* scope = &outermost_;
  /// In the order of Symbols::aliases.
  std::vector<RowState> row_states;
  /// Set where aggregate calls are allowed.
  Aggregation* aggregation = nullptr;
  /// Set where window functions are allowed.
  Windows* windows = nullptr;
  const CommonTables* common_tables = nullptr;
  /// In SQL: the columns of the SELECT, whose aliases stand in for names that nothing else has.
  std::span<const syntax::Item> result_columns;
  /// Set in a sort, which may use what a `select` has dropped.
  bool sees_hidden = false;
  /// Set for a console statement, which may have explicit ephemeral ids.
  bool is_console = false;
  /// Set where a parameter that is not declared takes its type from its first use.
  bool infers_parameters = false;
  /// The names that may be provisional handles, in the value that is being bound.
  std::vector<const syntax::Expr*> provisional_places;
  /// Arguments that were bound to choose among overloads. The next bind() of each takes it from here.
  std::map<const syntax::Expr*, Expr> bound_early;
  /// What each `@name` stands for. One that is declared is also there under its number, for SQL's `?`.
  using Parameters = std::map<std::string, Field, std::less<>>;
  Parameters parameters;
  /// Stands for `@now`, once that is read.
  std::optional<VariableId> now;
  /// For each tracked singleton that `changed` is asked of, the answer.
  std::map<TableIndex, VariableId> watched_singletons;

  Arithmetic arithmetic() const;

  Bound bind(const syntax::Expr& expr, const Hint& hint = {});
  /// With exactly the type `target`, as for a store.
  Bound bind_as(const syntax::Expr& expr, const Type& target);
  /// A bool, which may be nullable.
  Bound bind_predicate(const syntax::Expr& expr);
  /// Operands that meet in one operation: each literal takes the type of the others, or else `hint`.
  std::optional<std::vector<Expr>> bind_together(std::span<const syntax::Expr> exprs, const Hint& hint);
  /// The right side of an operation whose left side, of type `left`, is already bound.
  Bound bind_beside(const Type& left, const syntax::Expr& expr);

  VariableId add_variable(std::string name, Type type, Span definition = {});
  /// One that carries on an output of a pipeline.
  VariableId add_variable(const Output& output, Type type);
  VariableId add_parameter(const std::string& name, Type type, Span definition = {});
  /// Adds the parameters that a routine declares.
  void declare_parameters(const std::vector<syntax::Field>& declared);
  Expr read(VariableId variable, Span span) const;

  /// For editors: where the column, field or variable that `value` reads got its name. Otherwise empty.
  Span definition_of(const Expr& value) const;
  void mention(Span use, const Field& field);
  void mention(Span use, const Row& row);
  /// The names of `copy`, which is not bound, are those of a term that is the same and was.
  void mention_as(const syntax::Expr& copy, const syntax::Expr& term);

  /// Counts one stage, clause or arm. False past the limit.
  bool count_step(Span span);

 private:
  Scope outermost_;
  std::size_t steps_ = 0;
};

/// Whether it may be copied freely: it costs nothing, and defines no name.
bool is_cheap(const Expr& expr);

/// Makes values safe to use several times, by naming those that cost something to compute.
class SharedValues {
 public:
  explicit SharedValues(Binder& binder) : binder_(binder) {}

  /// An expression for `value` that may be copied freely within the body given to `wrap`.
  Expr share(Expr value, std::string name);
  Bound wrap(Bound body) &&;

 private:
  Binder& binder_;
  std::vector<Definition> definitions_;
};

}  // namespace tidepool::sql
