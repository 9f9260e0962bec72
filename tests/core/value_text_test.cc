// Structs to text and back.
#include "tidepool/detail/value_text.h"

#include <doctest/doctest.h>

#include "tests/support/checks.h"
#include "tidepool/inline_string.h"

namespace tidepool {
namespace {

TEST_CASE("text in a struct reads back as it was") {
  const Catalog catalog{.structs = {{"Sign", {{"words", {.kind = TypeKind::inline_string, .length = 8}}}}}};
  const Type sign{.kind = TypeKind::structure};
  for (const char* words : {"plain", "", " a ", "a, b", "x = 1}", "\"\\", "null"}) {
    const InlineString<8> written = *InlineString<8>::from(words);
    const std::string text = format_value(catalog, sign, reinterpret_cast<const std::byte*>(&written));
    InlineString<8> read = "other";
    REQUIRE_OK(parse_composite(catalog, sign, text, reinterpret_cast<std::byte*>(&read)));
    CHECK_MESSAGE(read == written, text);
  }
}

}  // namespace
}  // namespace tidepool
