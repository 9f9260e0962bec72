// Lists every name that a table's parts go by.
#include "src/import/headings.h"

#include <algorithm>

#include "src/base/content.h"
#include "src/base/strings.h"
#include "src/base/utf8.h"
#include "src/import/sheet.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sheets {

Targets::Targets(const Catalog& catalog, const TableInfo& table) {
  const detail::TableLayout layout = detail::lay_out_table(catalog, table);
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    const ColumnInfo& info = table.columns[column];
    const bool is_stored = layout.columns[column].size != 0;
    wholes_.push_back(targets_.size());
    for (Part& part : parts_of(catalog, info.name, info.type,
                               is_stored ? layout.columns[column].record_offset : layout.record.size))
      targets_.push_back({std::move(part), column, static_cast<std::uint32_t>(targets_.size())});
  }
  part_count_ = targets_.size();
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    const std::optional<TableIndex> referred = table.columns[column].references;
    const std::optional<ColumnIndex> key =
        referred ? detail::key_column(catalog.tables[*referred]) : std::nullopt;
    if (!key) continue;
    const TableInfo& other = catalog.tables[*referred];
    for (const auto& [named, reference] :
         {std::pair(*other.id_column, Reference::id), {*key, Reference::key}}) {
      Target target = whole(column);
      target.part.header += "." + other.columns[named].name;
      target.reference = reference;
      exact_.emplace(target.part.header, targets_.size());
      targets_.push_back(std::move(target));
    }
  }
  // A `@heading` wins over another column's name.
  for (const bool by_heading : {true, false}) {
    for (const Target& target : parts()) {
      const ColumnInfo& info = table.columns[target.column];
      if (by_heading && info.heading.empty()) continue;
      const std::string name =
          by_heading ? info.heading + target.part.header.substr(info.name.size()) : target.part.header;
      exact_.emplace(name, target.position);
      const std::string letters = letters_and_digits(name);
      const auto [first, last] = loose_.equal_range(letters);
      const auto is_this = [&](const auto& entry) { return entry.second == target.position; };
      if (!letters.empty() && std::none_of(first, last, is_this)) loose_.emplace(letters, target.position);
    }
  }
}

const Target* Targets::find(std::string_view heading) const {
  heading = trimmed(heading);
  if (const auto found = exact_.find(heading); found != exact_.end()) return &targets_[found->second];
  if (heading.starts_with('#')) return nullptr;
  const std::string letters = letters_and_digits(heading);
  if (loose_.count(letters) <= 1)
    return loose_.contains(letters) ? &targets_[loose_.find(letters)->second] : nullptr;
  // Punctuation tells them apart, as it does `HP` from `HP %`.
  const auto is_alike = [&](const auto& entry) { return equal_ignoring_case(entry.first, heading); };
  return std::ranges::count_if(exact_, is_alike) == 1
             ? &targets_[std::ranges::find_if(exact_, is_alike)->second]
             : nullptr;
}

std::vector<const Target*> Targets::near(std::string_view heading) const {
  const std::string letters = letters_and_digits(heading);
  const auto without_digits = [](std::string text) {
    std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
    return text;
  };
  std::vector<const Target*> found;
  for (const auto& [name, position] : loose_) {
    // One letter makes another word of `hp`, and another number makes another column of `tier2`.
    const std::size_t slips = name.size() < 4 ? 0 : name.size() < 8 ? 1 : 2;
    if (std::max(name.size(), letters.size()) - std::min(name.size(), letters.size()) > slips) continue;
    if (name != letters && without_digits(name) == without_digits(letters)) continue;
    if (edit_distance(name, letters) <= slips) found.push_back(&targets_[position]);
  }
  return found;
}

}  // namespace tidepool::sheets
