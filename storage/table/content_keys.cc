// The stored form of key lists, which docs/file-format.md describes.
#include "storage/table/content_keys.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "src/base/content.h"
#include "src/base/former_names.h"
#include "src/base/strings.h"

namespace tidepool::detail {
namespace {

// Content is rebuilt, so nothing makes a schema say that a table was renamed. If it does not, the list can
// still only be that of the one table which is referred to and has none.
ContentKeys match_to_tables(const Catalog& catalog, std::vector<KeyList> lists) {
  ContentKeys matched;
  std::vector<TableIndex> unlisted;
  for (TableIndex table = 0; table < catalog.tables.size() && !lists.empty(); ++table) {
    const TableInfo& info = catalog.tables[table];
    if (!is_content(info)) continue;
    FormerNames names = former_names(info);
    names.push_back(info.name);
    const auto list = std::ranges::find_first_of(lists, names, equal_ignoring_case, &KeyList::table);
    if (list == lists.end()) {
      if (key_column(info) && is_referred_to(catalog, table)) unlisted.push_back(table);
      continue;
    }
    matched.emplace(table, std::move(*list));
    lists.erase(list);
  }
  if (lists.size() == 1 && unlisted.size() == 1) matched.emplace(unlisted[0], std::move(lists[0]));
  return matched;
}

}  // namespace

std::string serialise_keys(const KeyList& list) {
  std::string text = list.keys.empty() ? "" : concat("table ", list.table, " ", list.column, "\n");
  for (const auto& [id, key] : list.keys)
    text += concat(id, key ? " " + absl::Utf8SafeCEscape(*key) : "", "\n");
  return text;
}

std::optional<ContentKeys> parse_keys(const Catalog& catalog, std::string_view text) {
  std::vector<KeyList> lists;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("table ")) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (words.size() != 3) return std::nullopt;
      lists.push_back({std::string(words[1]), std::string(words[2])});
      continue;
    }
    const std::size_t space = line.find(' ');
    const std::optional<std::int64_t> id = parse_number<std::int64_t>(line.substr(0, space));
    if (lists.empty() || !id) return std::nullopt;
    std::optional<std::string>& key = lists.back().keys.try_emplace(lists.back().keys.end(), *id)->second;
    if (space != std::string_view::npos &&
        !absl::CUnescape(std::string(line.substr(space + 1)), &key.emplace()))
      return std::nullopt;
  }
  return match_to_tables(catalog, std::move(lists));
}

ContentKeys only_held(const ContentKeys& lists, const HeldIds& held) {
  ContentKeys narrowed;
  for (const auto& [table, ids] : held) {
    const auto list = lists.find(table);
    if (list == lists.end() || list->second.keys.empty()) continue;
    KeyList& kept = narrowed[table] = {list->second.table, list->second.column};
    for (const std::int64_t id : ids) {
      const auto found = list->second.keys.find(id);
      kept.keys.emplace_hint(kept.keys.end(), id,
                             found != list->second.keys.end() ? found->second : std::nullopt);
    }
  }
  return narrowed;
}

void supplement(ContentKeys& lists, ContentKeys more) {
  lists.merge(more);
  for (auto& [table, list] : more) {
    if (KeyList& own = lists.at(table); own.column == list.column) own.keys.merge(list.keys);
  }
}

bool ContentPatch::moves_any() const {
  return std::ranges::any_of(tables, [](const auto& entry) { return !entry.second.moved.empty(); });
}

void ContentPatch::describe(MigrationReport& report) const {
  for (const auto& [table, renumbering] : tables) {
    const auto count =
        std::ranges::count_if(renumbering.moved, [](const auto& move) { return move.second.has_value(); });
    if (count == 0) continue;
    report.changes.push_back(concat("follow ", count, count == 1 ? " key of " : " keys of ",
                                    catalog->tables[table].name,
                                    count == 1 ? " to its new id" : " to their new ids"));
  }
}

}  // namespace tidepool::detail
