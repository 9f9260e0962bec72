// Which file of a schema declared each table and added column. That tells the data of a DLC or a mod that is
// absent, which lies dormant until it returns, from that of a table which has been dropped.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool::detail {

struct Origin {
  /// From the folder of the schema's first file. Files are renamed and moved, so another path proves nothing.
  std::string file;
  /// Each is `Table`, or `Table.column` for a column that it adds to a table.
  std::set<std::string> names = {};
  /// The host named it, so its name does prove something.
  bool is_mod = false;

  /// Its line of Catalog::origins.
  std::string line() const;
  bool has_table(const std::string& table) const { return names.contains(table); }
  bool has_column(std::string_view table, std::string_view column) const;
  /// Whether the catalog has any of its tables, or if it has none, of its columns. Former names count.
  bool is_in(const Catalog& catalog) const;
};

std::vector<Origin> parse_origins(std::string_view text);
/// Those that are not in the catalog, by their names or their paths. None if none is in it, since it is then
/// another game's.
std::vector<Origin> absent_origins(std::string_view text, const Catalog& catalog);

enum class Stored : bool { frame_state, saved_tables };
/// Fails if one of the catalog's mods would take over a table of another, which `text` lists and which is
/// absent. `title` is the save or the world.
Status check_mod_owners(std::string_view text, const Catalog& catalog, Stored stored, std::string_view title);

/// A stored catalog with only the origin's tables, and the ids and its columns of those that it adds to. The
/// types and the domains keep their positions. It leaves out columns of the tables that are among `absent`.
Catalog share_of(const Origin& origin, const Catalog& stored, const std::vector<Origin>& absent);

}  // namespace tidepool::detail
