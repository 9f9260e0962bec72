// Checks on a Status or a Result. They go by its code, so a failure with no message cannot pass.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <utility>

#include "tidepool/status.h"

namespace tidepool::testing {

inline Status status_of(Status status) { return status; }
template <class T>
Status status_of(const Result<T>& result) {
  return result.status();
}

/// Empty for success alone.
inline std::string describe_failure(const Status& status) {
  return status.ok() ? "" : std::string(to_string(status.code())) + ": " + status.message();
}

/// Checks a failure's code, and that its message has this piece.
inline void check_failure(const Status& status, Code code, std::string_view piece) {
  CAPTURE(status.message());
  CAPTURE(std::string(piece));
  CHECK(std::string(to_string(status.code())) == std::string(to_string(code)));
  CHECK(status.message().find(piece) != std::string::npos);
}

}  // namespace tidepool::testing

/// Takes a Status or a Result, and shows its message if it failed.
#define REQUIRE_OK(...) \
  REQUIRE_EQ(::tidepool::testing::describe_failure(::tidepool::testing::status_of(__VA_ARGS__)), "")

/// The same as check_failure(), for a Status or a Result.
#define CHECK_FAILS(expected_code, part, ...)                                       \
  do {                                                                              \
    INFO(#__VA_ARGS__);                                                             \
    ::tidepool::testing::check_failure(::tidepool::testing::status_of(__VA_ARGS__), \
                                       ::tidepool::Code::expected_code, part);      \
  } while (false)

namespace tidepool::testing {

/// The value of a call that must succeed.
inline void must(const Status& status) { REQUIRE_OK(status); }
template <class Value>
Value must(Result<Value> result) {
  must(result.status());
  return *std::move(result);
}

}  // namespace tidepool::testing
