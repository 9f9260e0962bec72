// Finds the names that may stand at a place in a text, by asking the binder.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/diagnostics.h"

namespace tidepool::sql {

struct Completions {
  /// Where the word that they are to replace begins. It ends at the cursor.
  std::size_t begin = 0;
  /// Sorted, and whether or not they start with that word.
  std::vector<std::string> names;
};

/// `bind` compiles variants of `text`, which may be unfinished, as a schema or as a statement.
Completions complete(std::string_view text, std::size_t cursor,
                     const std::function<void(std::string text, Diagnostics&)>& bind);

}  // namespace tidepool::sql
