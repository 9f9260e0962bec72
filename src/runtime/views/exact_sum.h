// A sum of doubles that is never rounded, so that taking a term out again leaves no trace of it.
#pragma once

#include <array>
#include <cstdint>

namespace tidepool::detail {

/// All zero bytes are the sum of no terms.
class ExactSum {
 public:
  /// `times` is 1, or -1 to take out a term that was added.
  void add(double term, int times);
  /// The nearest double. An infinity or a NaN among the terms acts as in IEEE addition.
  double value() const;

 private:
  /// Doubles span 2098 bits. The rest is room for carries and the sign.
  using Limbs = std::array<std::uint64_t, 34>;

  static void add_at(Limbs& limbs, std::size_t position, std::uint64_t amount, bool subtracts);

  /// A two's complement count of 2^-1074, lowest limb first.
  Limbs limbs_{};
  /// How many terms are +infinity, and how many -infinity. A NaN counts as both.
  std::array<std::int64_t, 2> unbounded_{};
};

}  // namespace tidepool::detail
