// The maths functions beside the C library's, and the edges of integer arithmetic.
#include "tidepool/detail/maths.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "tests/support/targets.h"
#include "tidepool/random.h"

namespace {

namespace op = tidepool::detail::op;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (actual == expected) return std::signbit(actual) == std::signbit(expected);
  return std::fabs(actual - expected) <= tolerance * std::fabs(expected);
}

TEST_CASE("maths functions are within a few ulps of the C library") {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  double worst_wave = 0;
  int misses = 0;
  for (int i = 0; i < 20000; ++i) {
    const double x = unit(random) * std::pow(10, i % 12 - 2);
    const double y = unit(random) * 30;
    worst_wave =
        std::max({worst_wave, std::fabs(op::sin(x) - std::sin(x)), std::fabs(op::cos(x) - std::cos(x))});
    misses += close(op::atan2(y, x), std::atan2(y, x), 1e-15) ? 0 : 1;
    misses += close(op::pow(std::fabs(x), y), std::pow(std::fabs(x), y), 1e-13) ? 0 : 1;
    misses += close(op::exp(y * 23), std::exp(y * 23), 5e-16) ? 0 : 1;
    misses += close(op::log(std::fabs(x)), std::log(std::fabs(x)), 5e-16) ? 0 : 1;
    misses += op::round(x) == std::round(x) ? 0 : 1;
  }
  CHECK(worst_wave < 1e-15);
  CHECK(misses == 0);
}

TEST_CASE("special values match the C library") {
  const std::initializer_list<double> values = {0.0, -0.0, 1,    -1,        2,          -2,  3,
                                                -3,  0.5,  -0.5, kInfinity, -kInfinity, NAN, 1e300};
  for (const double a : values) {
    for (const double b : values) {
      CAPTURE(a);
      CAPTURE(b);
      CHECK(close(op::pow(a, b), std::pow(a, b), 1e-13));
      CHECK(close(op::atan2(a, b), std::atan2(a, b), 1e-15));
    }
    CAPTURE(a);
    CHECK(close(op::exp(a), std::exp(a), 5e-16));
    CHECK(close(op::exp(-a), std::exp(-a), 5e-16));
    CHECK(close(op::log(a), std::log(a), 5e-16));
  }
  CHECK(op::exp(-745.0) == std::numeric_limits<double>::denorm_min());
  CHECK(close(op::log(5e-324), std::log(5e-324), 5e-16));
  CHECK(op::pow(3.0, 5.0) == 243);
  CHECK(op::round(0.49999997F) == 0);
  CHECK(op::round(-2.5F) == -3);
  CHECK(std::isnan(op::sin(kInfinity)));
}

template <class T>
void check_arrays() {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> special = {0,
                                  -T{0},
                                  1,
                                  -1,
                                  2,
                                  -3,
                                  0.5,
                                  -0.5,
                                  64,
                                  65,
                                  1e6,
                                  2e6,
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::quiet_NaN(),
                                  Limits::max(),
                                  Limits::min(),
                                  Limits::denorm_min()};
  std::vector<T> first;
  std::vector<T> second;
  for (const T a : special) {
    first.insert(first.end(), special.size(), a);
    second.insert(second.end(), special.begin(), special.end());
  }
  std::mt19937_64 random(2);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (int i = 0; i < 9001; ++i) {
    first.push_back(static_cast<T>(unit(random) * std::pow(10, i % 14 - 5)));
    second.push_back(
        static_cast<T>(i % 5 == 0 ? std::floor(unit(random) * 70) : unit(random) * (i % 3 == 0 ? 200 : 3)));
  }
  const auto misses = [&](op::Function function, auto scalar) {
    std::vector<T> results(first.size());
    op::apply(function, first.data(), second.data(), results.data(), results.size());
    int count = 0;
    for (std::size_t i = 0; i < results.size(); ++i)
      count += close(results[i], scalar(first[i], second[i]), 0) ? 0 : 1;
    return count;
  };
  CHECK(misses(op::Function::sin, [](T a, T /*b*/) { return op::sin(a); }) == 0);
  CHECK(misses(op::Function::cos, [](T a, T /*b*/) { return op::cos(a); }) == 0);
  CHECK(misses(op::Function::exp, [](T a, T /*b*/) { return op::exp(a); }) == 0);
  CHECK(misses(op::Function::log, [](T a, T /*b*/) { return op::log(a); }) == 0);
  CHECK(misses(op::Function::atan2, [](T a, T b) { return op::atan2(a, b); }) == 0);
  CHECK(misses(op::Function::pow, [](T a, T b) { return op::pow(a, b); }) == 0);
}

TEST_CASE("maths functions give the same bits on every vector target") {
  tidepool::testing::on_each_target([](const std::string& target, bool /*force_scalar*/) {
    CAPTURE(target);
    check_arrays<float>();
    check_arrays<double>();
  });
}

TEST_CASE("conversions from floats saturate, and integers wrap") {
  CHECK(op::convert<std::int32_t>(3e9F) == INT32_MAX);
  CHECK(op::convert<std::int32_t>(-3e9) == INT32_MIN);
  CHECK(op::convert<std::int32_t>(NAN) == 0);
  CHECK(op::convert<std::uint8_t>(-0.5) == 0);
  CHECK(op::convert<std::uint8_t>(254.9) == 254);
  CHECK(op::convert<std::uint64_t>(1e30) == UINT64_MAX);
  CHECK(op::divide(INT32_MIN, -1) == INT32_MIN);
  CHECK(op::remainder(INT32_MIN, -1) == 0);
  CHECK(op::shift_left(1, 33) == 2);
  CHECK(op::rescale_rounded(5, 1, -10) == -1);
  CHECK(op::rescale(-19, 1, 10) == -1);
  CHECK(op::rescale_overflows(INT64_MAX, 2, 1));
}

TEST_CASE("draw is xorshift32") {
  std::uint32_t state = 0;
  CHECK(tidepool::draw(state) == 270369);
  CHECK(tidepool::draw(state) == 67634689);
  CHECK(tidepool::rand_int(UINT32_MAX, 10) == 9);
  CHECK(tidepool::rand_float(UINT32_MAX) < 1);
  CHECK(tidepool::rand_hash(1, 2, 3) != tidepool::rand_hash(1, 3, 2));
}

}  // namespace
