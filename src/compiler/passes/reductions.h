// Finds the steps of a loop that gather integers, and so give the same result in any order.
#pragma once

#include <optional>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::loop {

/// `variable = op(variable, term)`, where `op` is `add`, `lesser` or `greater_of`.
struct Reduction {
  VariableId variable = 0;
  Op op = Op::add;
  Expr term;

  bool counts() const { return op == Op::add && is_constant(term) && term->number == 1; }
};

std::optional<Reduction> reduction_of(const Assign& assign);

/// The sums that are all that `branch` does, if their terms can be computed even where its condition fails.
/// Otherwise none. Adding a masked term is quicker than a branch that is guessed wrong.
std::vector<Reduction> maskable_sums(const Program& program, const If& branch);

}  // namespace tidepool::loop
