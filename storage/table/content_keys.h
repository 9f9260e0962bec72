// The key behind each id of a content table, which lets whatever holds ids follow them through a patch.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

struct KeyList {
  /// The names that the table and its key had.
  std::string table;
  std::string column;
  /// As format_value() writes them. An id with none had no row.
  std::map<std::int64_t, std::optional<std::string>> keys = {};
};

/// By the content tables' positions in today's catalog.
using ContentKeys = std::map<TableIndex, KeyList>;
using HeldIds = std::map<TableIndex, std::set<std::int64_t>>;

/// Those of several tables are simply joined.
std::string serialise_keys(const KeyList& list);
/// Nothing if they are damaged. It leaves out the lists of tables that are gone.
std::optional<ContentKeys> parse_keys(const Catalog& catalog, std::string_view text);
/// The entries for just these ids. An empty list says nothing of them, and is left out.
ContentKeys only_held(const ContentKeys& lists, const HeldIds& held);

/// Adds what `more` says of the ids that `lists` lacks.
void supplement(ContentKeys& lists, ContentKeys more);

/// What became of some ids of one content table.
struct Renumbering {
  KeyList before;
  /// Those that have changed. One has no new id if its key is gone, or if it had no row and would now have
  /// one.
  std::map<std::int64_t, std::optional<std::int64_t>> moved = {};
  /// An id that has no row, for what referred to a key that is gone.
  std::int64_t vacant_id = 0;

  std::optional<std::int64_t> follow(std::int64_t id) const {
    const auto found = moved.find(id);
    return found != moved.end() ? found->second : id;
  }
  /// Null if it had no row.
  const std::string* old_key(std::int64_t id) const {
    const auto found = before.keys.find(id);
    return found != before.keys.end() && found->second ? &*found->second : nullptr;
  }
};

/// How today's content differs from that which a save or a world last had.
struct ContentPatch {
  const Catalog* catalog = nullptr;
  std::map<TableIndex, Renumbering> tables = {};
  /// Today's id for a key.
  std::function<Result<std::optional<std::int64_t>>(TableIndex table, const std::string& key)> find = {};

  bool moves_any() const;
  /// Adds a line for each table with keys that have moved.
  void describe(MigrationReport& report) const;
};

}  // namespace tidepool::detail
