// Changes to source text that are likely to leave it valid, so that a fuzzer gets past the front end.
#pragma once

#include <string>
#include <string_view>

namespace tidepool::fuzz {

/// Changes one word, number, operator or pipeline stage. The same seed gives the same change.
std::string reword(std::string_view text, unsigned seed);

}  // namespace tidepool::fuzz
