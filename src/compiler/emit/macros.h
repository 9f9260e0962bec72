// Keeps the macros of the C library, the platform and the game away from the names in generated code.
#pragma once

#include <string>
#include <string_view>

namespace tidepool::emit {

/// `code` between lines that undefine every name in it, and lines that bring back those that were macros. So
/// an enum member `EPIPE` compiles whatever was included first, with no list of macros to keep. `code` must
/// have no `#include`, since the header would miss those macros.
std::string without_macros(std::string_view code);

}  // namespace tidepool::emit
