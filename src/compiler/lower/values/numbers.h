// Lowers arithmetic and conversions on single scalars, with the checks that each needs.
#pragma once

#include "src/compiler/lower/values/builder.h"

namespace tidepool::lower {

/// Arithmetic in one type. Faults are raised only where `active` holds, since a null operand's value
/// means nothing.
class Numbers {
 public:
  /// With `checked`, overflow is a fault. Otherwise integers wrap.
  Numbers(Builder& out, const Type& type, bool checked, Expr active)
      : out_(out), type_(type.without_null()), checked_(checked), active_(std::move(active)) {}

  /// For an operation whose operands and result are numbers of the type.
  Expr compute(sql::Operation operation, const std::vector<Expr>& operands);
  /// From another scalar type to this one.
  Expr convert(const Expr& value, const Type& from);
  /// `total` + `term`, for a running total. Its fault names neither, since they depend on the order of the
  /// rows.
  Expr accumulate(const Expr& total, const Expr& term);
  /// `what` has a slot for each of `values`, which are of any integer kind.
  void overflow_if(const Expr& condition, const std::string& what = "a value", std::vector<Expr> values = {});

 private:
  /// What stands for a number of this type in a message.
  std::string slot() const;
  Expr exact(Op op, Op overflows, Expr left, Expr right);
  Expr add(Expr left, Expr right);
  Expr subtract(Expr left, Expr right);
  Expr multiply(Expr left, Expr right);
  Expr divide(Op op, Expr left, Expr right);
  Expr signed_unary(Op op, Expr value);
  Expr to_whole(sql::Operation operation, Expr value);
  /// With a `symbol`, it is the product or the quotient of two numbers of this type.
  Expr rescale(Expr value, Expr times, Expr over, char symbol = 0);
  Expr narrow(Expr value);
  Expr round_count(const Expr& count, const Expr& places);
  bool is_checked() const { return checked_ && !type_.is_float(); }
  Kind kind() const;
  Expr one() const;

  Builder& out_;
  Type type_;
  bool checked_;
  Expr active_;
  bool names_operands_ = true;
};

}  // namespace tidepool::lower
