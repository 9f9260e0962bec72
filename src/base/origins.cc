// A line is the file's name and then its names, with spaces between. A mod's has a mark among them.
#include "src/base/origins.h"

#include <algorithm>

#include "src/base/former_names.h"
#include "src/base/platform/system.h"
#include "src/base/strings.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

constexpr std::string_view kModMark = "(mod)";

template <class Item>
FormerNames all_names(const Item& item) {
  FormerNames names = former_names(item);
  names.push_back(item.name);
  return names;
}

TableInfo added_columns(const Origin& origin, const TableInfo& table) {
  TableInfo share{.name = table.name, .kind = table.kind, .domain = table.domain};
  if (table.id_column) {
    share.columns.push_back(table.columns[*table.id_column]);
    share.id_column = 0;
  }
  std::ranges::copy_if(table.columns, std::back_inserter(share.columns),
                       [&](const ColumnInfo& column) { return origin.has_column(table.name, column.name); });
  return share;
}

}  // namespace

std::string Origin::line() const {
  std::string text = file.empty() ? "-" : file;
  std::ranges::replace_if(
      text, [](char letter) { return letter == ' ' || letter == '\n'; }, '_');
  for (const std::string& name : names) text += " " + name;
  return is_mod ? concat(text, ' ', kModMark, '\n') : text + "\n";
}

bool Origin::has_column(std::string_view table, std::string_view column) const {
  return names.contains(concat(table, ".", column));
}

bool Origin::is_in(const Catalog& catalog) const {
  const bool has_tables =
      std::ranges::any_of(names, [](const std::string& name) { return name.find('.') == std::string::npos; });
  for (const TableInfo& table : catalog.tables) {
    for (const std::string& name : all_names(table)) {
      if (has_table(name)) return true;
      const auto added = names.lower_bound(name + ".");
      if (has_tables || added == names.end() || !added->starts_with(name + ".")) continue;
      for (const ColumnInfo& column : table.columns) {
        if (std::ranges::any_of(all_names(column),
                                [&](const std::string& old) { return has_column(name, old); }))
          return true;
      }
    }
  }
  return false;
}

std::vector<Origin> parse_origins(std::string_view text) {
  std::vector<Origin> origins;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() < 2) continue;
    origins.push_back({std::string(words[0])});
    for (std::size_t i = 1; i < words.size(); ++i) origins.back().names.emplace(words[i]);
    origins.back().is_mod = origins.back().names.erase(std::string(kModMark)) != 0;
  }
  return origins;
}

std::vector<Origin> absent_origins(std::string_view text, const Catalog& catalog) {
  std::vector<Origin> origins = parse_origins(text);
  const std::vector<Origin> present = parse_origins(catalog.origins);
  const auto is_present = [&](const Origin& origin) {
    return origin.is_in(catalog) || std::ranges::count(present, origin.file, &Origin::file) != 0;
  };
  if (std::erase_if(origins, is_present) == 0) origins.clear();
  return origins;
}

// The command line names a mod by its path, and a game may leave out the folder or the extension.
Status check_mod_owners(std::string_view text, const Catalog& catalog, Stored stored,
                        std::string_view title) {
  const std::vector<Origin> present = parse_origins(catalog.origins);
  const auto stem = [](const Origin& origin) { return path_of(origin.file).stem(); };
  for (const Origin& owner : parse_origins(text)) {
    if (!owner.is_mod || std::ranges::count(present, stem(owner), stem) != 0) continue;
    for (const Origin& rival : present) {
      const auto shared = std::ranges::find_if(owner.names, [&](const std::string& name) {
        const std::optional<TableIndex> table =
            rival.has_table(name) ? catalog.find_table(name) : std::nullopt;
        return table &&
               (catalog.tables[*table].kind == TableKind::persistent) == (stored == Stored::saved_tables);
      });
      if (!rival.is_mod || shared == owner.names.end()) continue;
      return {Code::incompatible,
              concat(title, " has the table `", *shared, "` of the mod `", owner.file, "`, and the mod `",
                     rival.file,
                     "` declares one too; rename that table, or if these are one mod, give it its old name")};
    }
  }
  return {};
}

Catalog share_of(const Origin& origin, const Catalog& stored, const std::vector<Origin>& absent) {
  Catalog share{.enums = stored.enums, .structs = stored.structs, .domains = stored.domains};
  std::vector<std::optional<TableIndex>> positions(stored.tables.size());
  const auto add = [&](TableIndex index) {
    positions[index] = static_cast<TableIndex>(share.tables.size());
    share.tables.push_back(stored.tables[index]);
  };
  for (TableIndex index = 0; index < stored.tables.size(); ++index) {
    const TableInfo& table = stored.tables[index];
    if (origin.has_table(table.name)) {
      add(index);
      if (table.removals) add(*table.removals);
    } else if (std::ranges::none_of(absent,
                                    [&](const Origin& other) { return other.has_table(table.name); })) {
      TableInfo columns = added_columns(origin, table);
      if (columns.columns.size() > (table.id_column ? 1 : 0)) share.tables.push_back(std::move(columns));
    }
  }
  for (TableInfo& table : share.tables) {
    if (table.removals) table.removals = positions[*table.removals];
    for (ColumnInfo& column : table.columns) {
      if (column.references) column.references = positions[*column.references];
    }
  }
  return share;
}

}  // namespace tidepool::detail
