// The two output streams.
#pragma once

#include <string_view>

namespace tidepool::cli {

void print(std::string_view result);
void print_message(std::string_view message);

/// Whether everything that was printed reached stdout.
bool finish_output();

/// Whether messages go to a terminal, and NO_COLOR is not set.
bool messages_take_colour();

}  // namespace tidepool::cli
