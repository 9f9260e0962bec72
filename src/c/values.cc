// Each kind of value that is read can be written back to the column that it came from.
#include "src/c/values.h"

#include <algorithm>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::c {
namespace {

Result<detail::LooseValue> loose_bytes(TypeKind target, const TidepoolValue& value) {
  if (value.bytes == nullptr && value.size != 0)
    return Status(Code::invalid_argument, "a value with a size must not be null");
  const std::string_view bytes(value.bytes != nullptr ? value.bytes : "", value.size);
  if (value.kind == TIDEPOOL_TEXT) return detail::LooseValue{.kind = TypeKind::string, .bytes = bytes};
  if (target != TypeKind::guid) return detail::LooseValue{.kind = TypeKind::binary, .bytes = bytes};
  if (bytes.size() == sizeof(Guid)) return detail::LooseValue{.kind = TypeKind::guid, .bytes = bytes};
  return Status(Code::invalid_argument, detail::concat("a guid has 16 bytes, not ", bytes.size()));
}

TidepoolValue enum_value(const EnumInfo& info, std::int64_t number) {
  const auto member = std::ranges::find(info.members, number, &EnumInfo::Member::value);
  if (member == info.members.end()) return {TIDEPOOL_ENUM, number};
  return {
      .kind = TIDEPOOL_ENUM, .integer = number, .bytes = member->name.c_str(), .size = member->name.size()};
}

}  // namespace

Result<detail::LooseValue> loose_for(TypeKind target, const TidepoolValue& value) {
  using detail::LooseValue;
  switch (value.kind) {
    case TIDEPOOL_NULL: return LooseValue{.is_null = true};
    case TIDEPOOL_BOOL: return detail::loosen(value.integer != 0);
    case TIDEPOOL_INTEGER:
      return LooseValue{.kind = detail::is_of(target, detail::TypeFamily::time) ? target : TypeKind::int64,
                        .integer = value.integer};
    case TIDEPOOL_ENUM: return detail::loosen(value.integer);
    case TIDEPOOL_UNSIGNED: return detail::loosen(static_cast<std::uint64_t>(value.integer));
    case TIDEPOOL_DOUBLE: return detail::loosen(value.real);
    case TIDEPOOL_TEXT:
    case TIDEPOOL_BINARY: return loose_bytes(target, value);
    case TIDEPOOL_HANDLE: return detail::loosen(from_c(value.handle));
    default:
      return Status(Code::invalid_argument,
                    detail::concat("the value's `kind` is ", value.kind, "; give a TidepoolValueKind"));
  }
}

TidepoolValue value_at(const detail::LooseLayout& layout, std::size_t position, const std::byte* record) {
  const detail::DefaultFloatMode float_mode;
  const Type& type = layout.scalars[position].type;
  detail::LooseValue loose = layout.read(position, record);
  if (loose.is_null) return {TIDEPOOL_NULL};
  if (type.kind == TypeKind::boolean) return {TIDEPOOL_BOOL, loose.integer};
  if (type.kind == TypeKind::uint64) return {TIDEPOOL_UNSIGNED, loose.integer};
  if (type.kind == TypeKind::enumeration)
    return enum_value(layout.catalog->enums[type.target], loose.integer);
  if (type.kind == TypeKind::handle)
    return {.kind = TIDEPOOL_HANDLE, .handle = to_c(detail::tighten<detail::RawHandle>(loose))};
  if (detail::is_bytes(type.kind)) {
    return {.kind = type.is_text() ? TIDEPOOL_TEXT : TIDEPOOL_BINARY,
            .bytes = loose.bytes.empty() ? "" : loose.bytes.data(),
            .size = loose.bytes.size()};
  }
  if (!type.is_float() && !type.is_scaled()) return {TIDEPOOL_INTEGER, loose.integer};
  // Every number converts to a double.
  static_cast<void>(detail::convert(loose, TypeKind::float64));
  return {.kind = TIDEPOOL_DOUBLE, .real = loose.real};
}

}  // namespace tidepool::c
