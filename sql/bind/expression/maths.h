// The functions of numbers, and of structs of numbers.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// For an operation of the families `numbers`, `fractions` and `floats`.
Bound bind_maths(Binder& binder, const OperationInfo& function, const syntax::Expr& call, const Hint& hint);

/// A function that is written out in terms of others. include/tidepool/maths.h has the same steps, for the
/// same bits.
struct Formula {
  class Terms;

  std::string_view name;
  std::size_t arguments;
  /// Whether it is of structs. The others take them field by field.
  bool is_of_vectors;
  Bound (*write)(Terms& terms, std::span<const Expr> arguments);
};

std::span<const Formula> all_formulas();
const Formula* find_formula(std::string_view name);
Bound bind_formula(Binder& binder, const Formula& formula, const syntax::Expr& call, const Hint& hint);

/// `length` of a struct.
Bound vector_length(Binder& binder, Expr vector, const Hint& hint);

}  // namespace tidepool::sql
