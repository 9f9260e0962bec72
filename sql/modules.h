// What the files of one schema add to each other's tables, and which of them each table and column is from.
#pragma once

#include <string>
#include <vector>

#include "sql/diagnostics.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// The text of Catalog::origins. `root` is the path of the schema's first file, and the last `mods` files are
/// mods.
std::string list_origins(const std::vector<syntax::Declaration>& declarations, const std::string& root,
                         std::size_t mods, const Diagnostics& diagnostics);

/// Moves the columns and indexes of each `extend table` to the end of its table's.
void extend_tables(std::vector<syntax::Declaration>& declarations, Diagnostics& diagnostics);

}  // namespace tidepool::sql
