// Divides an angle of any size by pi / 2, with every bit that its sine needs.
#pragma once

namespace tidepool::detail {

struct QuarterTurns {
  /// The nearest whole number, modulo 4.
  double whole = 0;
  /// The rest, from -1/2 to 1/2, is the sum of these.
  double high = 0;
  double low = 0;
};

/// The angle is finite, and at least 1 in size.
QuarterTurns quarter_turns_in(double angle);

}  // namespace tidepool::detail
