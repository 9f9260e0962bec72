// The parameters of a definition, and the arguments that a use gives them.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// As they are written. A constant has none.
const std::vector<syntax::Field>& parameters_of(const Entity& callee);

/// For a function or a procedure, whose parameters may be rows. Fills in its parameters and its result.
bool resolve_signature(Environment& environment, Entity& callee,
                       const std::optional<syntax::TypeName>& result);

/// The argument for each of the callee's parameters, in their order.
std::optional<std::vector<const syntax::Expr*>> match_arguments(Environment& environment,
                                                                const Entity& callee,
                                                                const syntax::Items& arguments, Span span);

/// The alias that `argument` is, which must be of a row of `table`.
std::optional<AliasId> bind_row_argument(Binder& binder, const syntax::Expr& argument, TableIndex table);

/// A value, or a row.
struct Argument {
  Field value = {};
  std::optional<AliasId> row = {};
};

/// What a definition is checked with on its own: a new variable or alias for each parameter.
std::vector<Argument> stand_in_arguments(Binder& binder, const Entity& callee);

/// Makes the parameters stand for the arguments. A function's are bare names, and the values of the rest are
/// `@name`.
void declare_arguments(Binder& binder, const Entity& callee, std::vector<Argument> arguments);

}  // namespace tidepool::sql
