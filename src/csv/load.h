// Fills a table of any kind from a CSV file.
#pragma once

#include <string>
#include <string_view>

#include "tidepool/detail/world.h"

namespace tidepool::csv {

/// Adds the file's rows, or for a singleton sets its one row. A failure names the line and changes nothing.
Status load(detail::World& world, std::string_view table, const std::string& path);

}  // namespace tidepool::csv
