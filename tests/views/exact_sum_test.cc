// The sum that views keep of floats.
#include "src/runtime/views/exact_sum.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace tidepool::detail {
namespace {

double sum_of(std::initializer_list<double> terms) {
  ExactSum sum;
  for (const double term : terms) sum.add(term, 1);
  return sum.value();
}

TEST_CASE("an exact sum rounds once, at the end") {
  using Limits = std::numeric_limits<double>;
  CHECK(sum_of({}) == 0);
  CHECK(sum_of({1e100, 1, -1e100}) == 1);
  CHECK(sum_of({Limits::max(), Limits::max(), -Limits::max()}) == Limits::max());
  CHECK(sum_of({Limits::max(), Limits::max()}) == Limits::infinity());
  CHECK(sum_of({Limits::denorm_min(), -3 * Limits::denorm_min()}) == -2 * Limits::denorm_min());
  CHECK(sum_of({1, 0x1p-53}) == 1);
  CHECK(sum_of({1, 0x1p-53, 0x1p-900}) == 1 + 0x1p-52);
  CHECK(sum_of({-Limits::infinity(), 5}) == -Limits::infinity());
  CHECK(std::isnan(sum_of({Limits::infinity(), -Limits::infinity()})));
}

TEST_CASE("an exact sum of two terms is the processor's, whatever has been in it") {
  std::mt19937_64 random(1);
  ExactSum sum;
  for (int round = 0; round < 20'000; ++round) {
    const auto first = std::bit_cast<double>(random());
    const auto second = std::bit_cast<double>(std::bit_cast<std::uint64_t>(round % 2 == 0 ? first : -first) ^
                                              random() >> (1 + random() % 12));
    const auto passing = std::bit_cast<double>(random());
    for (const double term : {first, passing, second}) sum.add(term, 1);
    sum.add(passing, -1);
    REQUIRE((std::isnan(first + second) ? std::isnan(sum.value()) : sum.value() == first + second));
    for (const double term : {first, second}) sum.add(term, -1);
  }
}

}  // namespace
}  // namespace tidepool::detail
