// The text forms of dates, durations, guids and fixed-point numbers.
#include "tidepool/detail/scalar_text.h"

#include <doctest/doctest.h>

#include <random>

namespace tidepool {
namespace {

TEST_CASE("known spellings") {
  CHECK(parse_datetime("1970-01-02") == 86'400'000'000);
  CHECK(parse_datetime("2001-09-09T03:46:40.5+02:00") == 1'000'000'000'500'000);
  CHECK(format_datetime(-1) == "1969-12-31T23:59:59.999999Z");
  CHECK(parse_timespan("1.5s") == 1'500'000);
  CHECK(parse_timespan("-1.00:00:01") == -86'401'000'000);
  CHECK(format_timespan(3'661'250'000) == "01:01:01.25");
  CHECK(parse_scaled(TypeKind::fixed32, "-1.5") == -98304);
  CHECK(parse_scaled(TypeKind::decimal, "12.5e-1") == 12500);
  CHECK(format_scaled(TypeKind::fixed32, 6554) == "0.1");
  CHECK(format_guid(*parse_guid("{00112233-4455-6677-8899-AABBCCDDEEFF}")) ==
        "00112233-4455-6677-8899-aabbccddeeff");
}

TEST_CASE("text that would lose or invent a value is refused") {
  for (const char* text : {"2026-02-30", "2026-01-01T24:00", "26-01-01", "2026-01-01x", ""}) {
    CHECK_FALSE(parse_datetime(text));
  }
  for (const char* text : {"1:60:00", "0.5us", "s", "12"}) CHECK_FALSE(parse_timespan(text));
  CHECK_FALSE(parse_scaled(TypeKind::decimal, "0.00001"));
  CHECK_FALSE(parse_scaled(TypeKind::fixed32, "32768"));
  CHECK_FALSE(parse_scaled(TypeKind::fixed64, "1e999"));
  CHECK_FALSE(parse_guid("0011"));
}

TEST_CASE("every count reads back from its text") {
  std::mt19937_64 random(2);
  std::vector<std::int64_t> counts = {0, -1, INT64_MIN, INT64_MAX};
  for (int i = 0; i < 2000; ++i) counts.push_back(static_cast<std::int64_t>(random()) >> (i % 64));
  for (const std::int64_t count : counts) {
    REQUIRE(parse_datetime(format_datetime(count)) == count);
    REQUIRE(parse_timespan(format_timespan(count)) == count);
    for (const TypeKind kind : {TypeKind::fixed32, TypeKind::fixed64, TypeKind::decimal}) {
      const std::int64_t stored = kind == TypeKind::fixed32 ? static_cast<std::int32_t>(count) : count;
      REQUIRE(parse_scaled(kind, format_scaled(kind, stored)) == stored);
    }
  }
}

}  // namespace
}  // namespace tidepool
