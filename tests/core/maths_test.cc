// The maths functions beside the C library's, and the edges of integer arithmetic.
#include "tidepool/detail/maths.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cfloat>
#include <map>
#include <numbers>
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

// In units of the last place of a T near `exact`.
template <class T>
long double error_of(T actual, long double exact) {
  const auto nearest = static_cast<T>(exact);
  if (!std::isfinite(nearest)) return close(actual, nearest, 0) ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(exact), std::numeric_limits<T>::min_exponent - 1);
  return std::fabs(actual - exact) / std::ldexp(1.0L, exponent + 1 - std::numeric_limits<T>::digits);
}

template <class T>
void check_accuracy() {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  std::map<std::string, long double> worst;
  const auto note = [&](const char* name, T actual, long double exact) {
    const long double error = error_of(actual, exact);
    if (!(error <= worst[name])) worst[name] = error;
  };
  for (int i = 0; i < 30000; ++i) {
    const int range = std::numeric_limits<T>::max_exponent;
    const int exponent = static_cast<int>(unit(random) * (i % 3 == 0 ? range : 12));
    // Some are beside a multiple of a right angle, or beside 1, where most digits cancel.
    const auto x = static_cast<T>(i % 7 == 0 ? i * std::numbers::pi_v<long double> / 2
                                             : std::ldexp(unit(random), exponent));
    const auto near_one = static_cast<T>(1 - std::ldexp(std::fabs(unit(random)), -(i % 50)));
    const auto share = i % 2 == 0 ? near_one : static_cast<T>(unit(random));
    const T size = i % 4 == 0 ? near_one : std::fabs(x);
    const auto y = static_cast<T>(unit(random) * (i % 4 == 0 ? 1e6 : 30));
    const auto power = static_cast<T>(unit(random) * range * 0.75);
    using Exact = long double;
    note("sin", op::sin(x), std::sin(Exact{x}));
    note("cos", op::cos(x), std::cos(Exact{x}));
    note("tan", op::tan(x), std::tan(Exact{x}));
    note("asin", op::asin(share), std::asin(Exact{share}));
    note("acos", op::acos(share), std::acos(Exact{share}));
    note("atan", op::atan(x), std::atan(Exact{x}));
    note("atan2", op::atan2(y, x), std::atan2(Exact{y}, Exact{x}));
    note("exp", op::exp(power), std::exp(Exact{power}));
    note("log", op::log(size), std::log(Exact{size}));
    note("log2", op::log2(size), std::log2(Exact{size}));
    note("pow", op::pow(size, y), std::pow(Exact{size}, Exact{y}));
    note("round", op::round(x), std::round(x));
  }
  for (const auto& entry : worst) CHECK_MESSAGE(entry.second <= 2, entry.first);
}

// MinGW's `long double` functions are the x87's, which are far out for large angles.
bool has_exact_library() {
  const volatile long double angle = 1e22L;
  return std::fabs(std::sin(angle) + 0.85220084976718880L) < 1e-15L;
}

TEST_CASE("maths functions of floats are within 2 ulp" * doctest::skip(!has_exact_library())) {
  check_accuracy<float>();
}

// It needs a `long double` that has more digits.
TEST_CASE("maths functions of doubles are within 2 ulp" *
          doctest::skip(LDBL_MANT_DIG == DBL_MANT_DIG || !has_exact_library())) {
  check_accuracy<double>();
}

TEST_CASE("fixed-point functions are within a step") {
  std::mt19937_64 random(3);
  for (const std::int64_t one : {std::int64_t{1} << 16, std::int64_t{1} << 32}) {
    const auto unit = static_cast<double>(one);
    double worst = 0;
    for (int i = 0; i < 5000; ++i) {
      const auto draw = [&] {
        return static_cast<std::int64_t>(random()) >> (one > 65536 ? 20 : 32) >> (i % 28);
      };
      const std::int64_t a = draw();
      const std::int64_t b = draw();
      const double x = static_cast<double>(a) / unit;
      const auto note = [&](std::int64_t count, double exact) {
        worst = std::max(worst, std::fabs(static_cast<double>(count) - exact * unit));
      };
      note(op::fixed_sin(a, one), std::sin(x));
      note(op::fixed_cos(a, one), std::cos(x));
      note(op::fixed_atan2(b, a, one), std::atan2(static_cast<double>(b) / unit, x));
      note(op::fixed_sqrt(a, one), a > 0 ? std::sqrt(x) : 0);
    }
    CHECK(worst <= 1);
  }
}

TEST_CASE("special values match the C library") {
  const std::initializer_list<double> values = {0.0, -0.0, 1,    -1,        2,          -2,  3,
                                                -3,  0.5,  -0.5, kInfinity, -kInfinity, NAN, 1e300};
  for (const double a : values) {
    for (const double b : values) {
      CAPTURE(a);
      CAPTURE(b);
      CHECK(close(op::pow(a, b), std::pow(a, b), 5e-16));
      CHECK(close(op::atan2(a, b), std::atan2(a, b), 1e-15));
    }
    CAPTURE(a);
    CHECK(close(op::exp(a), std::exp(a), 5e-16));
    CHECK(close(op::exp(-a), std::exp(-a), 5e-16));
    CHECK(close(op::log(a), std::log(a), 5e-16));
    CHECK(close(op::log2(a), std::log2(a), 5e-16));
    CHECK(close(op::tan(a), std::tan(a), 5e-16));
    CHECK(close(op::asin(a), std::asin(a), 5e-16));
    CHECK(close(op::acos(a), std::acos(a), 5e-16));
    CHECK(close(op::atan(a), std::atan(a), 5e-16));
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
  CHECK(misses(op::Function::tan, [](T a, T /*b*/) { return op::tan(a); }) == 0);
  CHECK(misses(op::Function::asin, [](T a, T /*b*/) { return op::asin(a); }) == 0);
  CHECK(misses(op::Function::acos, [](T a, T /*b*/) { return op::acos(a); }) == 0);
  CHECK(misses(op::Function::atan, [](T a, T /*b*/) { return op::atan(a); }) == 0);
  CHECK(misses(op::Function::log2, [](T a, T /*b*/) { return op::log2(a); }) == 0);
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
