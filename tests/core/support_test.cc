// The tests' own helpers.
#include "tests/support/checks.h"
#include "tests/support/waiting.h"

namespace tidepool::testing {
namespace {

TEST_CASE("a failure with no message is not taken for success") {
  CHECK(describe_failure(Status()).empty());
  CHECK(describe_failure(Status(Code::io, "")) == "io: ");
  CHECK(describe_failure(status_of(Result<int>(Status(Code::busy, "")))) == "busy: ");
}

TEST_CASE("a wait ends whether or not its condition comes true") {
  int calls = 0;
  CHECK(becomes_true([&] { return ++calls == 3; }, kPatience));
  CHECK_FALSE(becomes_true([] { return false; }, std::chrono::milliseconds(1)));
}

}  // namespace
}  // namespace tidepool::testing
