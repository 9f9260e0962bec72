// Matches names, converts records, and words what changed and what was lost.
#include "storage/table/table_conversion.h"

#include <algorithm>
#include <map>

#include "src/base/content.h"
#include "src/base/strings.h"
#include "storage/table/table_shape.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::detail {
namespace {

std::string counted(std::int64_t count, std::string_view unit) {
  return concat(count, " ", unit, count == 1 ? "" : "s");
}

std::vector<Naming> namings_of(const std::vector<ColumnInfo>& columns) {
  std::vector<Naming> namings;
  namings.reserve(columns.size());
  for (const ColumnInfo& column : columns) namings.emplace_back(column);
  return namings;
}

class NameMatcher {
 public:
  NameMatcher(std::span<const Naming> old, TableKind kind)
      : old_(old), ignores_case_(kind == TableKind::persistent), taken_(old.size()) {
    for (std::uint32_t i = 0; i < old.size(); ++i) positions_.emplace(key(old[i].name), i);
  }

  std::optional<std::uint32_t> claim(std::string_view name) {
    const std::optional<std::uint32_t> found = find(name);
    if (!found || taken_[*found]) return std::nullopt;
    taken_[*found] = true;
    return found;
  }

  std::optional<std::uint32_t> claim_former(const Naming& wanted) {
    for (std::size_t i = wanted.former.size(); i-- > 0;) {
      const std::string& former = wanted.former[i];
      const auto has_seen_it = [&](std::string_view name) {
        const std::optional<std::uint32_t> found = find(name);
        return found && std::ranges::count(old_[*found].former, as_word(former)) != 0;
      };
      if (has_seen_it(wanted.name) || std::ranges::any_of(wanted.former, has_seen_it)) continue;
      if (const std::optional<std::uint32_t> source = claim(former)) return source;
    }
    return std::nullopt;
  }

 private:
  std::string key(std::string_view name) const { return ignores_case_ ? fold_case(name) : std::string(name); }
  std::optional<std::uint32_t> find(std::string_view name) const {
    const auto found = positions_.find(key(name));
    return found != positions_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::span<const Naming> old_;
  bool ignores_case_;
  std::vector<bool> taken_;
  std::map<std::string, std::uint32_t> positions_;
};

}  // namespace

Sources match_by_name(std::span<const Naming> old, std::span<const Naming> wanted, TableKind kind) {
  NameMatcher matcher(old, kind);
  Sources sources;
  for (const Naming& naming : wanted) sources.push_back(matcher.claim_former(naming));
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!sources[i]) sources[i] = matcher.claim(wanted[i].name);
  }
  return sources;
}

std::string as_word(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return letter == ' ' || letter == '\n'; }, '_');
  return name;
}

MigrationReport::Loss possible_downgrade(std::string subject, std::string_view change) {
  return {std::move(subject), concat(change,
                                     "; no value is lost, but the save may be a newer build's, so raise "
                                     "`schema_version` (`--schema-version`) if this is an upgrade")};
}

MigrationReport::Loss dropped_table(std::string table, std::int64_t count, std::string_view unit) {
  return {std::move(table), concat("the schema saves no such table, but it has ", counted(count, unit),
                                   "; if it was renamed, say so with `renamed_from`")};
}

TableConversion::TableConversion(const Catalog& from, const TableInfo& old, const Catalog& to,
                                 const TableInfo& wanted, const HandleMap* handles)
    : from_(from),
      old_(old),
      to_(to),
      wanted_(wanted),
      values_(from, to, handles),
      old_layout_(lay_out_table(from, old)),
      layout_(lay_out_table(to, wanted)),
      sources_(match_by_name(namings_of(old.columns), namings_of(wanted.columns), wanted.kind)),
      misfits_(wanted.columns.size()),
      defaults_(default_record(to, wanted)) {
  if (wanted.id_column) match_ids();
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const ColumnInfo& info = wanted.columns[column];
    keeps_type_.push_back(!is_stored(column) ||
                          (sources_[column] && values_.is_same(old_column(column).type, info.type)));
    zeroless_.push_back(info.default_value ? nullptr : enum_without_zero(to, info.type));
  }
}

void TableConversion::match_ids() {
  std::optional<ColumnIndex>& id = sources_[*wanted_.id_column];
  if (wanted_.kind == TableKind::ephemeral) {
    std::ranges::replace(sources_, old_.id_column, std::optional<ColumnIndex>());
    id.reset();
  }
  if (!id && !is_kept(*old_.id_column)) id = old_.id_column;
}

void TableConversion::follow(const ContentPatch& patch, TableIndex table) {
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const std::optional<TableIndex> content = content_of(to_, table, column);
    const auto found = content ? patch.tables.find(*content) : patch.tables.end();
    if (found != patch.tables.end() && !found->second.moved.empty() && sources_[column] &&
        is_stored(column) && old_column(column).type.is_integer())
      followers_.push_back({column, *content, &found->second});
  }
}

bool TableConversion::renumber(Follower& follower, std::byte* cell) {
  const Type& type = wanted_.columns[follower.column].type;
  if (is_null(to_, type, cell)) return true;
  const std::int64_t id = load_integer(type.kind, cell);
  const std::optional<std::int64_t> moved = follower.renumbering->follow(id);
  if (moved && store_integer(type.kind, cell, *moved)) return true;
  // A default would be some other row of the content.
  std::fill_n(cell, layout_.columns[follower.column].size, std::byte{0});
  if (!type.nullable && !store_integer(type.kind, cell, follower.renumbering->vacant_id))
    std::fill_n(cell, layout_.columns[follower.column].size, std::byte{0xFF});
  if (moved) return false;
  has_lost_id_ |= follower.column == wanted_.id_column;
  if (const std::string* key = follower.renumbering->old_key(id)) {
    ++follower.losses;
    follower.lost_keys.insert(*key);
  }
  return true;
}

void TableConversion::report_lost_keys(const Follower& follower, MigrationReport& report) const {
  constexpr std::size_t kMostListed = 10;
  if (follower.losses == 0) return;
  const std::vector<std::string_view> keys(follower.lost_keys.begin(), follower.lost_keys.end());
  const std::string listed = join_first(std::min(keys.size(), kMostListed), ", ",
                                        [&](std::size_t i) { return concat("`", keys[i], "`"); });
  report.losses.push_back(
      {subject(wanted_.columns[follower.column].name),
       concat("in ", counted(follower.losses, "row"), " it refers to ", to_.tables[follower.content].name,
              " ", listed,
              keys.size() > kMostListed ? concat(" and ", keys.size() - kMostListed, " more") : "",
              ", which the content no longer has")});
}

bool TableConversion::is_kept(ColumnIndex old_column) const {
  return std::ranges::find(sources_, old_column) != sources_.end();
}

bool TableConversion::is_same() const {
  if (old_.columns.size() != sources_.size() || !followers_.empty()) return false;
  if (wanted_.id_column && sources_[*wanted_.id_column] != old_.id_column) return false;
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!keeps_type_[column] ||
        (is_stored(column) && old_column(column).name != wanted_.columns[column].name))
      return false;
  }
  return true;
}

bool TableConversion::keeps_records() const {
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!keeps_type_[column] ||
        old_layout_.columns[*sources_[column]].record_offset != layout_.columns[column].record_offset)
      return false;
  }
  return old_layout_.record.size == layout_.record.size && followers_.empty();
}

bool TableConversion::renames() const {
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!sources_[column]) continue;
    const ColumnInfo& wanted = wanted_.columns[column];
    if (old_column(column).name != wanted.name ||
        !values_.renamed_parts(old_column(column).type, wanted.type).empty())
      return true;
  }
  return old_.name != wanted_.name;
}

std::string TableConversion::subject(std::string_view column) const {
  return concat(wanted_.name, ".", column);
}

Result<std::byte*> TableConversion::convert(const std::byte* old_record, std::int64_t id,
                                            std::span<const ColumnIndex> unfit) {
  record_ = defaults_;
  values_.forget_lists();
  has_lost_id_ = false;
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!sources_[column] && zeroless_[column] != nullptr) return refuse_unfilled(column, *zeroless_[column]);
    if (!sources_[column] || !is_stored(column)) continue;
    const std::byte* const value = old_record + old_layout_.columns[*sources_[column]].record_offset;
    std::byte* const cell = record_.data() + layout_.columns[column].record_offset;
    const bool may_fit = std::ranges::find(unfit, column) == unfit.end();
    const auto follower = std::ranges::find(followers_, column, &Follower::column);
    if (may_fit && keeps_type_[column] && follower == followers_.end()) {
      copy_cell(cell, value, layout_.columns[column].size);
      continue;
    }
    const Type& before = old_column(column).type;
    const ColumnInfo& wanted = wanted_.columns[column];
    if (const EnumInfo* unfilled =
            wanted.default_value ? nullptr : values_.unfilled_enum(before, value, wanted.type))
      return refuse_unfilled(column, *unfilled);
    if (may_fit && values_.copy(before, value, wanted.type, cell) &&
        (follower == followers_.end() || renumber(*follower, cell)))
      continue;
    if (misfits_[column].count++ == 0) misfits_[column].first_id = id;
  }
  return record_.data();
}

Status TableConversion::refuse_unfilled(ColumnIndex column, const EnumInfo& enumeration) const {
  return {Code::incompatible,
          concat("rows have no value that fits ", subject(wanted_.columns[column].name),
                 ", and 0 is no member of ", enumeration.name, "; give it a `@default`",
                 sources_[column] ? ", or if a member was renamed, say so with `@renamed_from`" : "")};
}

void forget_dropped_column(MigrationReport& report, const std::string& subject) {
  std::erase(report.changes, "drop column " + subject);
  std::erase_if(report.losses, [&](const MigrationReport::Loss& loss) { return loss.subject == subject; });
}

void TableConversion::leave_other_columns() {
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    if (!sources_[column]) zeroless_[column] = nullptr;
  }
}

void TableConversion::describe(MigrationReport& report, bool with_types) const {
  if (old_.name != wanted_.name)
    report.changes.push_back(concat("rename table ", old_.name, " to ", wanted_.name));
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const ColumnInfo& wanted = wanted_.columns[column];
    if (!sources_[column]) report.changes.push_back("add column " + subject(wanted.name));
    if (!sources_[column] || !is_stored(column)) continue;
    const ColumnInfo& old = old_column(column);
    if (old.name != wanted.name)
      report.changes.push_back(concat("rename column ", subject(old.name), " to ", wanted.name));
    if (!with_types || keeps_type_[column]) continue;
    const std::string before = from_.spell(old.type);
    const std::string after = to_.spell(wanted.type);
    report.changes.push_back(concat("convert column ", subject(wanted.name),
                                    before == after ? " to the new " : concat(" from ", before, " to "),
                                    after));
    for (const std::string& rename : values_.renamed_parts(old.type, wanted.type))
      report.changes.push_back(concat("rename ", rename, " in ", subject(wanted.name)));
  }
}

void TableConversion::report_misfits(MigrationReport& report, bool suspects_downgrade) const {
  for (const Follower& follower : followers_) report_lost_keys(follower, report);
  for (ColumnIndex column = 0; column < sources_.size(); ++column) {
    const ColumnInfo& wanted = wanted_.columns[column];
    const auto& [count, first_id] = misfits_[column];
    if (count != 0) {
      report.losses.push_back(
          {subject(wanted.name),
           concat("its value does not fit ", to_.spell(wanted.type), " in ", counted(count, "row"),
                  wanted_.id_column ? concat(", such as id ", first_id) : "",
                  wanted.type.kind == TypeKind::enumeration
                      ? "; if a member was renamed, say so with `@renamed_from`"
                  : wanted.type.kind == TypeKind::structure
                      ? "; if a field was renamed, say so with `@renamed_from`"
                      : "")});
    } else if (suspects_downgrade && sources_[column] &&
               values_.narrows(old_column(column).type, wanted.type)) {
      report.losses.push_back(
          possible_downgrade(subject(wanted.name),
                             concat("the schema's ", to_.spell(wanted.type), " is narrower than its type")));
    }
  }
}

void TableConversion::report_dropped(MigrationReport& report, std::string_view column,
                                     std::int64_t values) const {
  report.changes.push_back("drop column " + subject(column));
  if (values == 0) return;
  report.losses.push_back(
      {subject(column), concat("the schema has no such column, but it has a value in ",
                               counted(values, "row"), "; if it was renamed, say so with `@renamed_from`")});
}

}  // namespace tidepool::detail
