// Conversions keep a value or refuse it. Only a float may be rounded.
#include "src/compiler/driver/loose_values.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "storage/table/keys.h"
#include "tidepool/detail/concat.h"

#include "src/base/strings.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::detail {
namespace {

std::string spell(TypeKind kind) {
  if (kind == TypeKind::list) return "a list";
  return kind == TypeKind::handle ? "a handle" : concat("`", Catalog().spell({.kind = kind}), "`");
}

std::string number_text(const LooseValue& value) {
  const Type type{value.kind};
  if (type.is_float()) return format_float(value.real);
  if (type.is_scaled()) return format_scaled(value.kind, value.integer);
  return value.kind == TypeKind::uint64 ? concat(static_cast<std::uint64_t>(value.integer))
                                        : concat(value.integer);
}

Status does_not_fit(const LooseValue& value, TypeKind to) {
  return {Code::overflow, concat(number_text(value), " does not fit ", spell(to))};
}

bool fits_integer(const LooseValue& value, TypeKind to) {
  if (value.kind == TypeKind::uint64 && value.integer < 0) return to == TypeKind::uint64;
  std::array<std::byte, sizeof(std::int64_t)> cell{};
  return store_integer(to, cell.data(), value.integer);
}

Status convert_number(LooseValue& value, TypeKind to) {
  const Type from{value.kind};
  const Type target{to};
  if (target.is_integer()) return fits_integer(value, to) ? Status() : does_not_fit(value, to);
  if (target.is_scaled()) {
    const std::optional<std::int64_t> count = parse_scaled(to, number_text(value));
    if (!count) return does_not_fit(value, to);
    value.integer = *count;
    return {};
  }
  if (value.kind == TypeKind::uint64) {
    value.real = static_cast<double>(static_cast<std::uint64_t>(value.integer));
  } else if (!from.is_float()) {
    value.real = op::scaled_to_double(value.integer, from.is_scaled() ? scale_of(value.kind) : 1);
  }
  const bool is_too_large = to == TypeKind::float32 && std::isfinite(value.real) &&
                            std::abs(value.real) > std::numeric_limits<float>::max();
  return is_too_large ? does_not_fit(value, to) : Status();
}

bool is_parsed_from_text(const Type& type) {
  return type.is_scaled() || type.kind == TypeKind::datetime || type.kind == TypeKind::timespan ||
         type.kind == TypeKind::guid || type.kind == TypeKind::enumeration ||
         type.kind == TypeKind::inline_string;
}

// Bytes pass for any list, which is how C reaches one.
Status check_elements(const Catalog& catalog, const Type& list, const LooseValue& value) {
  if (value.kind == TypeKind::binary) return {};
  const Type& element = *list.element;
  const bool is_scalar = element.is_scalar() && !element.nullable && element.kind != TypeKind::inline_string;
  if (value.kind == TypeKind::list && value.stride == extent_of(catalog, element).size &&
      value.element == (is_scalar ? stored_kind(catalog, element) : TypeKind::structure))
    return {};
  return {Code::invalid_argument,
          concat("it is a `", catalog.spell(list), "`; use a std::vector of its own elements' type")};
}

Status write_list(const Catalog& catalog, const Type& list, const LooseValue& value, std::string& storage,
                  std::byte* cell) {
  std::string bytes(value.bytes.substr(0, kMostValueBytes + 1));
  if (value.kind == TypeKind::string) {
    TIDEPOOL_TRY_VALUE(elements, parse_list(catalog, list, value.bytes));
    bytes = std::move(elements);
  } else {
    TIDEPOOL_TRY(check_elements(catalog, list, value));
  }
  if (bytes.size() > kMostValueBytes) return {Code::overflow, "it is past the limit of 64 MiB in one value"};
  if (!ListFormat(catalog, list).holds(bytes))
    return {Code::invalid_argument,
            concat("these bytes are not the elements of a `", catalog.spell(list), "`")};
  store(cell, TextCell::of(storage.assign(bytes)));
  return {};
}

// `value` has the cell's stored kind.
Status store_loose(const LooseValue& value, std::string& storage, std::byte* cell) {
  if (is_unbounded(value.kind)) {
    if (value.bytes.size() > kMostValueBytes)
      return {Code::overflow, "it is past the limit of 64 MiB in one value"};
    store(cell, TextCell::of(storage.assign(value.bytes)));
  } else if (value.kind == TypeKind::guid) {
    std::memcpy(cell, value.bytes.data(), value.bytes.size());
  } else if (is_float(value.kind)) {
    value.kind == TypeKind::float32 ? store(cell, static_cast<float>(value.real)) : store(cell, value.real);
  } else {
    store_integer(value.kind, cell, value.integer);
  }
  return {};
}

}  // namespace

Status convert(LooseValue& value, TypeKind to) {
  if (value.kind == to) return {};
  const Type from{value.kind};
  const Type target{to};
  if (!from.is_number() || !target.is_number() || (target.is_integer() && !from.is_integer()))
    return {Code::invalid_argument, concat(spell(value.kind), " does not convert to ", spell(to))};
  TIDEPOOL_TRY(convert_number(value, to));
  value.kind = to;
  return {};
}

LooseLayout::LooseLayout(std::shared_ptr<const Catalog> owner, const loop::Record& record)
    : catalog(std::move(owner)) {
  for (std::size_t i = 0; i < record.columns.size(); ++i) {
    for (sheets::Part& scalar :
         sheets::scalars_of(*catalog, record.columns[i].name, record.columns[i].type, record.offsets[i])) {
      infos.push_back({scalar.header, scalar.type.with_null(!scalar.flags.empty())});
      kinds.push_back(stored_kind(*catalog, scalar.type));
      cells.push_back({scalar.offset, scalar.flags.empty() ? Cell::kNeverNull : scalar.flags[0],
                       scalar.flags.size() <= 1 ? kinds.back() : TypeKind::structure});
      scalars.push_back(std::move(scalar));
    }
  }
}

double widen_float(float value) {
  const DefaultFloatMode float_mode;
  DefaultFloatMode::pin(&value);
  double wide = value;
  DefaultFloatMode::pin(&wide);
  return wide;
}

float narrow_float(double value) {
  const DefaultFloatMode float_mode;
  DefaultFloatMode::pin(&value);
  auto narrow = static_cast<float>(value);
  DefaultFloatMode::pin(&narrow);
  return narrow;
}

std::optional<std::size_t> LooseLayout::find(std::string_view name) const {
  auto found =
      std::find_if(infos.begin(), infos.end(), [&](const ValueInfo& info) { return info.name == name; });
  if (found == infos.end())
    found = std::find_if(infos.begin(), infos.end(),
                         [&](const ValueInfo& info) { return equal_ignoring_case(info.name, name); });
  return found != infos.end() ? std::optional<std::size_t>(found - infos.begin()) : std::nullopt;
}

std::string LooseLayout::names() const {
  std::string all;
  for (const ValueInfo& info : infos) all += concat(all.empty() ? "" : ", ", info.name);
  return all.empty() ? "none" : all;
}

LooseValue LooseLayout::read(std::size_t position, const std::byte* record) const {
  const sheets::Part& scalar = scalars[position];
  const TypeKind kind = kinds[position];
  LooseValue value{kind == TypeKind::inline_string ? TypeKind::string : kind};
  for (const std::uint32_t flag : scalar.flags) value.is_null |= !load<bool>(record + flag);
  if (value.is_null) return value;
  const std::byte* cell = record + scalar.offset;
  if (is_float(kind)) {
    value.real = kind == TypeKind::float32 ? load<float>(cell) : load<double>(cell);
  } else if (is_bytes(kind)) {
    value.bytes = *load_part(kind, cell).as_bytes();
  } else {
    value.integer = load_integer(kind, cell);
  }
  return value;
}

bool LooseLayout::write_plainly(std::size_t position, const LooseValue& value, std::byte* record) const {
  const Cell& cell = cells[position];
  if (value.is_null || value.kind != cell.kind || cell.presence != Cell::kNeverNull) return false;
  if (cell.kind == TypeKind::int32) store(record + cell.offset, static_cast<std::int32_t>(value.integer));
  if (cell.kind == TypeKind::int64) store(record + cell.offset, value.integer);
  return cell.kind == TypeKind::int32 || cell.kind == TypeKind::int64;
}

Status LooseLayout::write(std::size_t position, const LooseValue& value, std::string& storage,
                          std::byte* record) const {
  const sheets::Part& scalar = scalars[position];
  if (value.is_null) {
    if (scalar.flags.empty())
      return {Code::invalid_argument,
              "it cannot be null; declare it with a `?` in PrepareOptions::parameters"};
    store(record + scalar.flags.back(), false);
    return {};
  }
  if (scalar.type.is_list()) {
    TIDEPOOL_TRY(write_list(*catalog, scalar.type, value, storage, record + scalar.offset));
  } else if (value.kind == TypeKind::string && is_parsed_from_text(scalar.type)) {
    std::string text(value.bytes);
    TIDEPOOL_TRY(parse_scalar(*catalog, scalar.type, text, record + scalar.offset));
  } else {
    LooseValue converted = value;
    TIDEPOOL_TRY(convert(converted, stored_kind(*catalog, scalar.type)));
    TIDEPOOL_TRY(store_loose(converted, storage, record + scalar.offset));
  }
  for (const std::uint32_t flag : scalar.flags) store(record + flag, true);
  return {};
}

}  // namespace tidepool::detail

namespace tidepool {

using detail::concat;

namespace {

Status no_column(const detail::LooseLayout& layout, std::string_view wanted) {
  return {Code::not_found, concat("the result has no column ", wanted, "; it has: ", layout.names())};
}

}  // namespace

const detail::LooseLayout& ResultRow::layout() const {
  return static_cast<const detail::LooseLayout&>(*cells_);
}

std::span<const ValueInfo> ResultRow::columns() const { return layout().infos; }

Result<std::size_t> ResultRow::position_of(std::string_view name) const {
  if (const std::optional<std::size_t> position = layout().find(name)) return *position;
  return no_column(layout(), concat("`", name, "`"));
}

Result<bool> ResultRow::is_null(std::size_t position) const {
  if (position >= layout().infos.size()) return no_column(layout(), concat(position));
  return layout().read(position, record_).is_null;
}

Result<std::string> ResultRow::format(std::size_t position) const {
  const detail::DefaultFloatMode float_mode;
  if (position >= layout().infos.size()) return no_column(layout(), concat(position));
  if (layout().read(position, record_).is_null) return std::string("null");
  const sheets::Part& scalar = layout().scalars[position];
  return format_value(*layout().catalog, scalar.type, record_ + scalar.offset);
}

Status ResultRow::read(std::size_t position, bool may_be_null, detail::LooseValue& value) const {
  const detail::DefaultFloatMode float_mode;
  if (position >= layout().infos.size()) return no_column(layout(), concat(position));
  const detail::LooseValue wanted = std::exchange(value, layout().read(position, record_));
  const TypeKind kind = wanted.kind;
  const bool is_list = value.kind == TypeKind::list;
  if (value.is_null ? may_be_null
                    : (value.kind == kind && !is_list) ||
                          (kind == TypeKind::int64 && value.kind == TypeKind::int32)) [[likely]]
    return {};
  Status status = value.is_null ? Status(Code::invalid_argument, "it is null; read it as a std::optional")
                  : is_list
                      ? detail::check_elements(*layout().catalog, layout().scalars[position].type, wanted)
                      : detail::convert(value, kind);
  if (status.ok()) return status;
  return {status.code(),
          concat("cannot read the column `", layout().infos[position].name, "`: ", status.message())};
}

}  // namespace tidepool
