// Parsing numbers, and the width of text in a terminal.
#include "src/base/strings.h"

#include <doctest/doctest.h>

#include <limits>

#include "src/base/utf8.h"

namespace tidepool {
namespace {

TEST_CASE("a number is parsed whole or not at all") {
  CHECK(parse_number<double>("-1.5e3") == -1500);
  CHECK(parse_number<double>("5e-324") == std::numeric_limits<double>::denorm_min());
  CHECK(parse_number<float>("0.1") == 0.1F);
  for (const char* text : {"", "1.5x", "0x10", "+1", " 1", "1e999"}) CHECK_FALSE(parse_number<double>(text));
  CHECK_FALSE(parse_number<float>("1e39"));
  CHECK_FALSE(parse_number<unsigned char>("256"));
}

TEST_CASE("an emoji of several parts is one glyph of two cells") {
  for (const std::string_view emoji :
       {"\U0001F600", "\u2705", "\u2764\uFE0F", "\U0001F44D\U0001F3FD", "\U0001F1EF\U0001F1F5",
        "\U0001F468\u200D\U0001F469\u200D\U0001F467"}) {
    const std::string text = std::string(emoji) + "a";
    CAPTURE(text);
    CHECK((first_glyph(text).bytes == emoji));
    CHECK(first_glyph(text).cells == 2);
  }
  CHECK(first_glyph("e\u0301x").bytes.size() == 3);
  CHECK(first_glyph("e\u0301x").cells == 1);
  for (const char* text : {"\xFF", "\xED\xA0\x80", "\xC0\x80", "\x1B", "\xC2\x9B"})
    CHECK_FALSE(first_glyph(text).is_printable);
}

}  // namespace
}  // namespace tidepool
