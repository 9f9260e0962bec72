// Matches scalars by name, and widens them where the schema has.
#include "src/runtime/snapshot/record_conversion.h"

#include <algorithm>
#include <map>
#include <set>

#include "storage/table/conversion.h"
#include "storage/table/keys.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// The kind of a stored scalar, if it can be converted to `to`.
std::optional<TypeKind> convertible_kind(const NamedLeaf& from, const NamedLeaf& to) {
  const Type& target = to.leaf.type;
  if (from.enumeration != nullptr && to.enumeration != nullptr) return TypeKind::enumeration;
  if (target.kind == TypeKind::inline_string)
    return from.type.starts_with("string(") && from.size >= sizeof(std::uint16_t) ? std::optional(target.kind)
                                                                                  : std::nullopt;
  if (from.type == to.type) return from.size == to.size ? std::optional(target.kind) : std::nullopt;
  for (const KindInfo& info : kKinds) {
    const Type type{.kind = info.kind};
    if (!(type.is_integer() || type.is_float()) || info.name != from.type || info.size != from.size) continue;
    const bool keeps_values = target.kind == TypeKind::float64
                                  ? from.size <= 4
                                  : target.is_integer() && type.is_integer() && from.size < to.size &&
                                        (type.is_unsigned() || !target.is_unsigned());
    if (keeps_values) return type.kind;
  }
  return std::nullopt;
}

using Paths = std::map<std::string, const NamedLeaf*>;

Paths by_path(const std::vector<NamedLeaf>& leaves) {
  Paths paths;
  for (const NamedLeaf& leaf : leaves) paths[leaf.column + leaf.leaf.path] = &leaf;
  return paths;
}

// Whether a scalar that is not stored would start as an enum's 0 that is no member.
bool lacks_member(const TableInfo& table, const NamedLeaf& scalar) {
  return scalar.enumeration != nullptr && !table.columns[*table.find_column(scalar.column)].default_value &&
         std::ranges::count(scalar.enumeration->members, 0, &EnumInfo::Member::value) == 0;
}

// The offsets of the flags of the nullable values that a scalar is in.
std::vector<std::uint32_t> flags_around(const Paths& record, const NamedLeaf& scalar) {
  std::vector<std::uint32_t> flags;
  const std::string& path = scalar.leaf.path;
  for (std::size_t size = 0; size <= path.size(); ++size) {
    if (size < path.size() && path[size] != '.' && path[size] != '[') continue;
    const auto flag = record.find(scalar.column + path.substr(0, size) + "?");
    if (flag != record.end() && flag->second->size == 1) flags.push_back(flag->second->leaf.offset);
  }
  return flags;
}

}  // namespace

Result<RecordConversion> RecordConversion::plan(const Catalog& catalog, const TableInfo& table,
                                                const std::vector<NamedLeaf>& stored) {
  RecordConversion result;
  result.table_ = table.name;
  result.defaults_ = default_record(catalog, table);
  const Paths by_name = by_path(stored);
  std::set<std::string> columns;
  for (const NamedLeaf& leaf : stored) columns.insert(leaf.column);
  const std::vector<NamedLeaf> wanted = named_leaves(catalog, table);
  const Paths wanted_by_name = by_path(wanted);
  std::map<std::string, bool> is_matched;
  for (std::size_t i = wanted.size(); i-- > 0;) {
    const NamedLeaf& to = wanted[i];
    const std::string& column =
        !to.former_column.empty() && columns.contains(to.former_column) ? to.former_column : to.column;
    const auto found = by_name.find(column + to.leaf.path);
    if (columns.contains(column)) is_matched[column] |= found != by_name.end();
    if (found == by_name.end()) {
      // A value that has become nullable is there.
      const auto is_under = [&](const ScalarCopy& step) {
        return step.to && step.to->column == to.column &&
               step.to->leaf.path.starts_with(to.leaf.path.substr(0, to.leaf.path.size() - 1));
      };
      if (to.leaf.guards != 0 && std::any_of(result.steps_.begin(), result.steps_.end(), is_under))
        result.defaults_[to.leaf.offset] = std::byte{1};
      if (lacks_member(table, to)) result.unfilled_.push_back({to, flags_around(wanted_by_name, to)});
      continue;
    }
    const NamedLeaf& from = *found->second;
    const std::optional<TypeKind> kind = convertible_kind(from, to);
    if (!kind) return result.refuse(to, concat("was `", from.type, "` and is now `", to.type, "`"));
    result.steps_.push_back({from, to, *kind});
    if (kind == TypeKind::enumeration) result.steps_.back().flags = flags_around(by_name, from);
  }
  for (const auto& [column, matched] : is_matched) {
    if (!matched) return result.refuse({column}, "has a type of another shape");
  }
  result.plan_unused(stored);
  return result;
}

void RecordConversion::plan_unused(const std::vector<NamedLeaf>& stored) {
  const Paths by_name = by_path(stored);
  std::set<std::string> columns;
  std::set<std::string> paths;
  std::set<std::uint32_t> flags;
  for (const ScalarCopy& step : steps_) {
    columns.insert(step.from.column);
    paths.insert(step.from.column + step.from.leaf.path);
    for (const std::uint32_t flag : flags_around(by_name, step.from)) flags.insert(flag);
  }
  for (const NamedLeaf& leaf : stored) {
    const std::string path = leaf.column + leaf.leaf.path;
    if (paths.contains(path)) continue;
    if (!path.ends_with('?')) {
      unused_.push_back({columns.contains(leaf.column) ? path : leaf.column, flags_around(by_name, leaf)});
    } else if (leaf.size == 1 && flags.contains(leaf.leaf.offset)) {
      // The value under this flag is kept, but is no longer nullable.
      steps_.push_back({.from = leaf, .flags = flags_around(by_name, leaf)});
    }
  }
}

void RecordConversion::find_losses(const std::byte* stored, std::set<std::string>& paths) const {
  const auto is_null = [&](std::uint32_t flag) { return stored[flag] == std::byte{0}; };
  for (const Unused& unused : unused_) {
    if (std::ranges::none_of(unused.flags, is_null)) paths.insert(unused.path);
  }
}

bool RecordConversion::may_hold_dead_handles(std::string_view column) const {
  return std::ranges::any_of(steps_, [&](const ScalarCopy& step) {
    return step.to && step.to->column == column && !step.from.follows_deletes;
  });
}

Status RecordConversion::refuse(const NamedLeaf& leaf, std::string_view cause) const {
  return {Code::incompatible,
          concat("cannot decode the snapshot: ", table_, ".", leaf.column, leaf.leaf.path, " ", cause,
                 "; give the column its old type, or a new name to start it at its default")};
}

Result<std::byte*> RecordConversion::apply(const std::byte* stored) {
  record_ = defaults_;
  const auto is_null = [&](std::uint32_t flag) { return stored[flag] == std::byte{0}; };
  for (const ScalarCopy& step : steps_) {
    if (std::none_of(step.flags.begin(), step.flags.end(), is_null))
      TIDEPOOL_TRY(apply(step, stored + step.from.leaf.offset));
  }
  for (const auto& [leaf, flags] : unfilled_) {
    if (std::ranges::any_of(flags, [&](std::uint32_t flag) { return record_[flag] == std::byte{0}; }))
      continue;
    return Status(Code::incompatible, concat("cannot decode the snapshot: ", table_, ".", leaf.column,
                                             leaf.leaf.path, " is new, and 0 is no member of ",
                                             leaf.enumeration->name, "; give the column a `@default`"));
  }
  return record_.data();
}

Status RecordConversion::apply_enum(const ScalarCopy& step, const std::byte* value, std::byte* cell) const {
  const std::int64_t number = load_integer(step.from.enumeration->underlying, value);
  const std::optional<std::int64_t> carried =
      carry_enum(*step.from.enumeration, number, *step.to->enumeration);
  if (carried && store_integer(step.to->enumeration->underlying, cell, *carried)) return {};
  return refuse(*step.to, concat("holds the value ", number, " of ", step.from.enumeration->name,
                                 ", whose member is gone, or was renamed with no `@renamed_from`"));
}

Status RecordConversion::apply(const ScalarCopy& step, const std::byte* value) {
  if (!step.to)
    return *value != std::byte{0} ? Status() : refuse(step.from, "holds a null, and is no longer nullable");
  const Type& type = step.to->leaf.type;
  std::byte* const cell = record_.data() + step.to->leaf.offset;
  if (step.kind == TypeKind::enumeration) return apply_enum(step, value, cell);
  if (step.kind == TypeKind::inline_string) {
    const std::string_view text = load_inline_text(value);
    if (text.size() > std::min<std::size_t>(type.length, step.from.size - sizeof(std::uint16_t)))
      return refuse(*step.to, concat("holds ", text.size(), " bytes, which no longer fit"));
    store_inline_text(cell, type.length, text);
  } else if (step.kind == TypeKind::boolean) {
    store(cell, *value != std::byte{0});
  } else if (step.kind == type.kind) {
    std::memcpy(cell, value, step.from.size);
  } else if (type.kind == TypeKind::float64) {
    store(cell, step.kind == TypeKind::float32 ? load<float>(value)
                                               : static_cast<double>(load_integer(step.kind, value)));
  } else {
    store_integer(type.kind, cell, load_integer(step.kind, value));
  }
  return {};
}

}  // namespace tidepool::detail
