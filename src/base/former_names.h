// The names that a table, column, field, member or domain has had, as one list.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tidepool {

using FormerNames = std::vector<std::string>;

/// The oldest first.
template <class Item>
FormerNames former_names(const Item& item) {
  FormerNames names = item.earlier_names;
  if (!item.renamed_from.empty()) names.push_back(item.renamed_from);
  return names;
}

template <class Item>
bool was_named(const Item& item, std::string_view name) {
  return (!name.empty() && item.renamed_from == name) || std::ranges::count(item.earlier_names, name) != 0;
}

/// It becomes the latest.
template <class Item>
void add_former_name(Item& item, std::string_view name) {
  if (!item.renamed_from.empty()) item.earlier_names.push_back(std::move(item.renamed_from));
  item.renamed_from = name;
}

}  // namespace tidepool
