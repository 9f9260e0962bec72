// The two output streams.
#pragma once

#include <string_view>

namespace tidepool::cli {

void print(std::string_view result);
void print_message(std::string_view message);

/// Whether everything that was printed reached stdout.
bool finish_output();

/// Whether someone is typing at a terminal, and sees the messages there.
bool is_interactive();

/// Shows how far some work has got, if it takes long and messages go to a terminal. Whatever is printed next
/// takes its place.
void show_progress(std::string_view work, double share);

/// Whether messages go to a terminal, and NO_COLOR is not set.
bool messages_take_colour();

}  // namespace tidepool::cli
