// Decides, value by value, whether a change of type keeps it exactly.
#include "storage/table/conversion.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <optional>

#include "storage/table/keys.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {
namespace {

/// Room for any number.
using Scratch = std::array<std::byte, sizeof(std::int64_t)>;

bool is_scaled(TypeKind kind) { return is_of(kind, TypeFamily::scaled); }
bool is_count(TypeKind kind) { return is_whole(kind) || is_scaled(kind); }
bool is_text(TypeKind kind) { return kind == TypeKind::inline_string || is_unbounded(kind); }
std::int64_t one_in(TypeKind kind) { return kind_info(kind).one; }

bool store_if_fits(TypeKind kind, std::byte* cell, std::int64_t value) {
  Scratch trial{};
  return store_integer(kind, trial.data(), value) && store_integer(kind, cell, value);
}

bool copy_count(TypeKind from, std::int64_t count, TypeKind to, std::byte* target) {
  const std::int64_t shared = std::gcd(one_in(from), one_in(to));
  const std::int64_t divisor = one_in(from) / shared;
  const std::int64_t factor = one_in(to) / shared;
  if ((from == TypeKind::uint64 && count < 0) || count % divisor != 0) return false;
  using Limits = std::numeric_limits<std::int64_t>;
  count /= divisor;
  return count <= Limits::max() / factor && count >= Limits::min() / factor &&
         store_if_fits(to, target, count * factor);
}

std::optional<double> exact_double(TypeKind kind, const std::byte* cell) {
  if (is_float(kind)) return *load_part(kind, cell).as_real();
  const std::int64_t count = load_integer(kind, cell);
  const auto value = static_cast<double>(count);
  const bool is_exact =
      value < 0x1p63 && static_cast<std::int64_t>(value) == count && (kind != TypeKind::uint64 || count >= 0);
  const auto one = static_cast<double>(one_in(kind));
  if (!is_exact || std::round(value / one * one) != value) return std::nullopt;
  return value / one;
}

bool store_double(double value, TypeKind kind, std::byte* cell) {
  if (kind == TypeKind::float64) return store(cell, value), true;
  if (kind == TypeKind::float32) {
    const bool fits = !std::isfinite(value) || (std::abs(value) <= std::numeric_limits<float>::max() &&
                                                static_cast<float>(value) == value);
    if (fits) store(cell, static_cast<float>(value));
    return fits;
  }
  const auto one = static_cast<double>(one_in(kind));
  const double count = std::round(value * one);
  return std::abs(count) < 0x1p63 && count / one == value &&
         store_if_fits(kind, cell, static_cast<std::int64_t>(count));
}

bool copy_text(const Type& from, const std::byte* source, const Type& to, std::byte* target) {
  const auto text = *load_part(from.kind, source).as_bytes();
  if (from.kind == TypeKind::inline_string && text.size() > from.length) return false;
  if (is_unbounded(to.kind)) return store(target, TextCell::of(text)), true;
  if (text.size() > to.length) return false;
  store_inline_text(target, to.length, text);
  return true;
}

template <class Item, class Member, class Value>
const Item* find_by(const std::vector<Item>& items, Member Item::*member, const Value& value) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Item& item) { return item.*member == value; });
  return found != items.end() ? &*found : nullptr;
}

// The binder makes sure that no member has another's former name.
const EnumInfo::Member* heir_of(const EnumInfo::Member& member, const EnumInfo& to) {
  const EnumInfo::Member* same = find_by(to.members, &EnumInfo::Member::name, member.name);
  return same != nullptr ? same : find_by(to.members, &EnumInfo::Member::renamed_from, member.name);
}

// The heirs, or null, of the members that had one value. Where they have parted, one that now has a
// stranger's value is a marker, such as `Last`, and takes no rows along.
std::optional<std::int64_t> value_among(const std::vector<const EnumInfo::Member*>& heirs,
                                        const EnumInfo& to) {
  using Member = EnumInfo::Member;
  const auto agrees = [&](const Member* heir) { return heir != nullptr && heir->value == heirs[0]->value; };
  if (std::ranges::all_of(heirs, agrees)) return heirs[0]->value;
  for (const Member* heir : heirs) {
    if (heir == nullptr) break;
    const auto is_stranger = [&](const Member& other) {
      return other.value == heir->value && std::ranges::count(heirs, &other) == 0;
    };
    if (std::ranges::none_of(to.members, is_stranger)) return heir->value;
  }
  return std::nullopt;
}

}  // namespace

bool Conversion::copy(const Type& from, const std::byte* source, const Type& to, std::byte* target) const {
  if (from.nullable || to.nullable) return copy_nullable(from, source, to, target);
  if (from.kind != to.kind) return copy_scalar(from, source, to, target);
  switch (from.kind) {
    case TypeKind::structure:
      return copy_struct(from_.structs[from.target], source, to_.structs[to.target], target);
    case TypeKind::array: return copy_array(from, source, to, target);
    case TypeKind::enumeration:
      return copy_enum(from_.enums[from.target], source, to_.enums[to.target], target);
    default: return copy_scalar(from, source, to, target);
  }
}

bool Conversion::narrows(const Type& from, const Type& to) const {
  if (from.nullable && !to.nullable) return true;
  if (is_text(from.kind) && is_text(to.kind))
    return !is_unbounded(to.kind) && (is_unbounded(from.kind) || to.length < from.length);
  if (from.kind != to.kind) return narrows_number(from, to);
  if (from.kind == TypeKind::array) return to.length < from.length || narrows(*from.element, *to.element);
  if (from.kind == TypeKind::structure) {
    return std::ranges::any_of(from_.structs[from.target].fields, [&](const StructInfo::Field& old) {
      const auto* field = find_by(to_.structs[to.target].fields, &StructInfo::Field::name, old.name);
      return field == nullptr || narrows(old.type, field->type);
    });
  }
  if (from.kind != TypeKind::enumeration) return false;
  const EnumInfo& before = from_.enums[from.target];
  return std::ranges::any_of(before.members, [&](const EnumInfo::Member& member) {
    Scratch source{}, target{};
    store(source.data(), member.value);
    return !copy_enum(before, source.data(), to_.enums[to.target], target.data());
  });
}

const EnumInfo* Conversion::unfilled_enum(const Type& from, const std::byte* source, const Type& to) const {
  if (!to.is_composite()) {
    const EnumInfo* info = enum_without_zero(to_, to);
    Scratch trial{};
    return info != nullptr && !copy(from, source, to, trial.data()) ? info : nullptr;
  }
  if (from.kind != to.kind || (from.nullable && !load<bool>(source + presence_offset(from_, from))))
    return enum_without_zero(to_, to);
  const EnumInfo* found = nullptr;
  if (to.kind == TypeKind::array) {
    if (to.length > from.length) found = enum_without_zero(to_, *to.element);
    const std::size_t stride = extent_of(from_, *from.element).size;
    for (std::size_t i = 0; found == nullptr && i < std::min(from.length, to.length); ++i)
      found = unfilled_enum(*from.element, source + i * stride, *to.element);
    return found;
  }
  const std::vector<StructInfo::Field>& before = from_.structs[from.target].fields;
  const StructLayout layout = lay_out_struct(from_, from_.structs[from.target]);
  for (const StructInfo::Field& field : to_.structs[to.target].fields) {
    const StructInfo::Field* old = find_by(before, &StructInfo::Field::name, field.name);
    found =
        old == nullptr
            ? enum_without_zero(to_, field.type)
            : unfilled_enum(old->type, source + layout.offsets[static_cast<std::size_t>(old - before.data())],
                            field.type);
    if (found != nullptr) break;
  }
  return found;
}

// Tries the smallest step and the largest value of each size, where `from` can hold them.
bool Conversion::narrows_number(const Type& from, const Type& to) const {
  const TypeKind kind = stored_kind(from_, from);
  if (kind == stored_kind(to_, to)) return false;
  if (kind == TypeKind::float32) return to.kind != TypeKind::float64;
  if (!is_count(kind) || kind == TypeKind::uint64) return true;
  constexpr std::array<std::int64_t, 9> kTrials = {1,          -1,        INT8_MAX,   UINT8_MAX, INT16_MAX,
                                                   UINT16_MAX, INT32_MAX, UINT32_MAX, INT64_MAX};
  return std::ranges::any_of(kTrials, [&](std::int64_t trial) {
    Scratch source{}, target{};
    return store_integer(kind, source.data(), trial) && !copy_scalar(from, source.data(), to, target.data());
  });
}

std::set<std::string> Conversion::renamed_members(const Type& from, const Type& to) const {
  using Member = EnumInfo::Member;
  std::set<std::string> renames;
  if (from.kind != to.kind) return renames;
  if (from.kind == TypeKind::array) return renamed_members(*from.element, *to.element);
  if (from.kind == TypeKind::structure) {
    for (const StructInfo::Field& old : from_.structs[from.target].fields) {
      if (const auto* field = find_by(to_.structs[to.target].fields, &StructInfo::Field::name, old.name))
        renames.merge(renamed_members(old.type, field->type));
    }
  } else if (from.kind == TypeKind::enumeration) {
    const EnumInfo& before = from_.enums[from.target];
    const EnumInfo& after = to_.enums[to.target];
    for (const Member& member : before.members) {
      const Member* heir = heir_of(member, after);
      if (heir != nullptr && heir->name != member.name)
        renames.insert(concat(before.name, ".", member.name, " to ", heir->name));
    }
  }
  return renames;
}

bool Conversion::copy_nullable(const Type& from, const std::byte* source, const Type& to,
                               std::byte* target) const {
  const auto flag = from.nullable ? load<std::uint8_t>(source + presence_offset(from_, from)) : 1;
  if (flag > 1) return false;
  if (flag == 0) {
    if (to.nullable) std::memset(target, 0, extent_of(to_, to).size);
    return to.nullable;
  }
  const bool kept = copy(from.without_null(), source, to.without_null(), target);
  const bool partly_kept = from.is_composite() && from.kind == to.kind;
  if (to.nullable && (kept || partly_kept)) store(target + presence_offset(to_, to), true);
  return kept;
}

bool Conversion::copy_struct(const StructInfo& from, const std::byte* source, const StructInfo& to,
                             std::byte* target) const {
  const StructLayout from_layout = lay_out_struct(from_, from);
  const StructLayout to_layout = lay_out_struct(to_, to);
  bool kept = true;
  for (std::size_t i = 0; i < from.fields.size(); ++i) {
    const StructInfo::Field* field = find_by(to.fields, &StructInfo::Field::name, from.fields[i].name);
    kept &= field != nullptr &&
            copy(from.fields[i].type, source + from_layout.offsets[i], field->type,
                 target + to_layout.offsets[static_cast<std::size_t>(field - to.fields.data())]);
  }
  return kept;
}

bool Conversion::copy_array(const Type& from, const std::byte* source, const Type& to,
                            std::byte* target) const {
  const std::size_t from_stride = extent_of(from_, *from.element).size;
  const std::size_t to_stride = extent_of(to_, *to.element).size;
  const std::size_t count = std::min(from.length, to.length);
  bool kept = to.length >= from.length;
  if (*from.element == *to.element && from.element->is_number() && !from.element->nullable) {
    std::memcpy(target, source, count * from_stride);
    return kept;
  }
  for (std::size_t i = 0; i < count; ++i)
    kept &= copy(*from.element, source + i * from_stride, *to.element, target + i * to_stride);
  return kept;
}

std::optional<std::int64_t> carry_enum(const EnumInfo& from, std::int64_t value, const EnumInfo& to) {
  using Member = EnumInfo::Member;
  if (&from == &to) return value;
  std::vector<const Member*> heirs;
  for (const Member& member : from.members) {
    if (member.value == value) heirs.push_back(heir_of(member, to));
  }
  if (!heirs.empty()) return value_among(heirs, to);
  const Member* holder = find_by(to.members, &Member::value, value);
  const bool is_taken =
      holder != nullptr && (find_by(from.members, &Member::name, holder->name) != nullptr ||
                            find_by(from.members, &Member::name, holder->renamed_from) != nullptr);
  return is_taken ? std::nullopt : std::optional(value);
}

bool Conversion::copy_enum(const EnumInfo& from, const std::byte* source, const EnumInfo& to,
                           std::byte* target) const {
  const std::optional<std::int64_t> value = carry_enum(from, load_integer(from.underlying, source), to);
  if (!value) return false;
  if (to.underlying == TypeKind::uint64) return store(target, *value), true;
  return store_if_fits(to.underlying, target, *value);
}

bool Conversion::copy_scalar(const Type& from, const std::byte* source, const Type& to,
                             std::byte* target) const {
  if (from.is_composite() || to.is_composite()) return false;
  if (is_text(from.kind) && is_text(to.kind)) return copy_text(from, source, to, target);
  const TypeKind from_kind = stored_kind(from_, from);
  const TypeKind to_kind = stored_kind(to_, to);
  if (from_kind == TypeKind::boolean && load<std::uint8_t>(source) > 1) return false;
  if (from_kind == to_kind) return std::memcpy(target, source, extent_of(to_, to).size), true;
  if (is_count(from_kind) && is_count(to_kind))
    return copy_count(from_kind, load_integer(from_kind, source), to_kind, target);
  if (!(is_count(from_kind) || is_float(from_kind)) || !(is_count(to_kind) || is_float(to_kind)))
    return false;
  const std::optional<double> value = exact_double(from_kind, source);
  return value && store_double(*value, to_kind, target);
}

}  // namespace tidepool::detail
