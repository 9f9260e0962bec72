// What the passes and the back ends ask about an operation.
#pragma once

#include <optional>

#include "src/compiler/ir/loop_expr.h"

namespace tidepool::loop {

std::size_t operand_count(Op op);
/// The kinds that a function takes, all of one. Those of a `Fixed` one are its own affair.
enum class OperandKinds : std::uint8_t { Numbers, Integers, Floats, Everything, Fixed };  // NOLINT
OperandKinds operand_kinds(Op op);

/// Whether it evaluates the operands after its first only if they decide the result.
bool is_lazy(Op op);
/// Whether it costs about one instruction and cannot trap, so that computing it needlessly is no loss.
bool is_cheap(Op op);
/// Whether it costs so much that it pays to skip a vector in which no lane needs it.
bool is_costly(Op op);
/// Whether `Lanes` has this function for this kind. The rest run lane by lane.
bool has_vector_form(const Node& node);
/// For `less` and the other orderings: the one that holds just when it does not, given no NaN.
std::optional<Op> opposite_ordering(Op op);

}  // namespace tidepool::loop
