// Keeps text as text in HTML and in JSON.
#pragma once

#include <string>
#include <string_view>

namespace tidepool::report {

std::string html_text(std::string_view text);
/// With its quotes. JSON has no way to hold bytes that are not UTF-8, so each becomes U+FFFD.
std::string json_text(std::string_view text);
/// With this many decimal places, in any locale.
std::string fixed(double number, int places);

}  // namespace tidepool::report
