// Look-ups and spellings for the catalog's plain data.
#include "tidepool/catalog.h"

#include <algorithm>
#include <array>

#include "tidepool/detail/arithmetic.h"
#include "tidepool/detail/concat.h"

namespace tidepool {
namespace {

template <class Item>
std::optional<std::uint32_t> position_of(const std::vector<Item>& items, std::string_view name) {
  for (std::uint32_t i = 0; i < items.size(); ++i) {
    if (items[i].name == name) return i;
  }
  return std::nullopt;
}

constexpr bool has_rows_in_order() {
  return std::ranges::all_of(
      detail::kKinds, [](const detail::KindInfo& row) { return &detail::kind_info(row.kind) == &row; });
}
static_assert(has_rows_in_order());
static_assert(detail::kind_info(TypeKind::fixed32).one == detail::kFixed32One &&
              detail::kind_info(TypeKind::fixed64).one == detail::kFixed64One &&
              detail::kind_info(TypeKind::decimal).one == detail::kDecimalOne);

}  // namespace

Type Type::array_of(Type element_type, std::uint32_t count) {
  return {.kind = TypeKind::array,
          .length = count,
          .element = detail::share<const Type>(std::move(element_type))};
}

Type Type::list_of(Type element_type) {
  return {.kind = TypeKind::list, .element = detail::share<const Type>(std::move(element_type))};
}

bool Type::operator==(const Type& other) const {
  return kind == other.kind && nullable == other.nullable && target == other.target &&
         length == other.length && (element == nullptr || *element == *other.element);
}

std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, kPhaseCount> kNames = {"startup", "frame_start", "fixed_update",
                                                                "update",  "late_update", "frame_end"};
  return kNames[static_cast<std::size_t>(phase)];
}

std::optional<ColumnIndex> TableInfo::find_column(std::string_view column_name) const {
  return position_of(columns, column_name);
}

std::optional<TableIndex> Catalog::find_table(std::string_view name) const {
  return position_of(tables, name);
}

std::string Catalog::spell(const Type& type) const {
  if (type.nullable) return spell(type.without_null()) + "?";
  switch (type.kind) {
    case TypeKind::inline_string: return detail::concat("string(", type.length, ")");
    case TypeKind::handle: return detail::concat("handle(", domains[type.target].name, ")");
    case TypeKind::enumeration: return enums[type.target].name;
    case TypeKind::structure: return structs[type.target].name;
    case TypeKind::array: return detail::concat(spell(*type.element), "[", type.length, "]");
    case TypeKind::list: return spell(*type.element) + "[]";
    default: return std::string(detail::kind_info(type.kind).name);
  }
}

}  // namespace tidepool
