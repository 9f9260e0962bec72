// Expands the uses of definitions.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// While it lives, the binder is inside a definition that is used at `use`, and sees none of the user's
/// names.
class Expansion {
 public:
  Expansion(Binder& binder, const Entity& definition, Span use);

 private:
  Scope scope_;
  Override<Scope*> inside_;
  Override<std::optional<Span>> site_;
  Override<const Entity*> definition_;
  Override<bool> own_language_;
  Override<bool> no_inference_;
  Override<bool> no_hidden_;
  Override<Binder::Parameters> own_parameters_;
  Override<Aggregation*> no_aggregates_;
  Override<Windows*> no_windows_;
  Override<const CommonTables*> no_entries_;
  Override<std::span<const syntax::Item>> no_aliases_;
};

Bound inline_constant(Binder& binder, const Entity& constant, Span use);
/// `function` is one overload, and `call` has as many arguments.
Bound inline_function(Binder& binder, const Entity& function, const syntax::Expr& call);
/// Its `let`s and its value, where its parameters are in scope.
Bound bind_function_body(Binder& binder, const Entity& function);

/// Reports a call that does not have from `least` to `most` arguments.
bool check_argument_count(Environment& environment, const syntax::Expr& call, std::size_t least,
                          std::size_t most);

}  // namespace tidepool::sql
