// One case for each type, in each direction.
#include "tidepool/detail/value_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <limits>

#include "src/base/numbers.h"
#include "src/base/strings.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool {
namespace {

using detail::concat;
using detail::load;
using detail::load_integer;
using detail::store;
using detail::store_integer;
using detail::with_integer;

// Whether the text would read back the same with no quotes.
bool is_bare_word(std::string_view text) {
  return !text.empty() && text != "null" && text.find_first_of(",=]})\"") == std::string_view::npos &&
         absl::StripAsciiWhitespace(absl::string_view(text.data(), text.size())).size() == text.size();
}

std::string format_part(const Catalog& catalog, const Type& type, const std::byte* cell, bool is_in_list) {
  if (is_null(catalog, type, cell)) return "null";
  if (type.element != nullptr) {
    const std::size_t stride = detail::extent_of(catalog, *type.element).size;
    const auto list = type.is_list() ? load<detail::TextCell>(cell) : detail::TextCell();
    const std::byte* const first = type.is_list() ? reinterpret_cast<const std::byte*>(list.data) : cell;
    const auto element = [&](std::size_t i) {
      return format_part(catalog, *type.element, first + i * stride, is_in_list || type.is_list());
    };
    return concat("[", join_first(type.is_list() ? list.size / stride : type.length, ", ", element), "]");
  }
  if (type.kind != TypeKind::structure) {
    const std::string text = format_value(catalog, type, cell);
    return type.is_text() && (is_in_list || !is_bare_word(text))
               ? concat('"', absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), '"')
               : text;
  }
  const std::vector<StructInfo::Field>& fields = catalog.structs[type.target].fields;
  const detail::StructLayout layout = detail::lay_out_struct(catalog, catalog.structs[type.target]);
  const auto field = [&](std::size_t i) {
    return concat(fields[i].name, " = ",
                  format_part(catalog, fields[i].type, cell + layout.offsets[i], is_in_list));
  };
  return concat("{", join_first(fields.size(), ", ", field), "}");
}

Status expected(std::string what) { return {Code::invalid_argument, "expected " + std::move(what)}; }

template <class T>
bool read_number(std::string_view text, std::byte* cell) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  // A spreadsheet may write a whole number as 5.0.
  const std::size_t point = text.find('.');
  if (std::is_integral_v<T> && point != std::string_view::npos &&
      text.find_first_not_of('0', point + 1) == std::string_view::npos) {
    text = text.substr(0, point);
  }
  const std::optional<T> value = parse_number<T>(text);
  store(cell, value.value_or(T{}));
  return value.has_value();
}

Status parse_integer(TypeKind kind, std::string_view text, std::byte* cell) {
  return with_integer(kind, [&]<class T>(T) {
    if (read_number<T>(text, cell)) return Status();
    return expected(
        concat("a whole number from ", std::numeric_limits<T>::min(), " to ", std::numeric_limits<T>::max()));
  });
}

Status parse_bool(std::string_view text, std::byte* cell) {
  for (const auto& [yes, no] : {std::pair{"true", "false"}, {"1", "0"}, {"yes", "no"}}) {
    store(cell, equal_ignoring_case(text, yes));
    if (load<bool>(cell) || equal_ignoring_case(text, no)) return {};
  }
  return expected("true or false");
}

Status parse_enum(const EnumInfo& enumeration, std::string_view text, std::byte* cell) {
  const std::vector<EnumInfo::Member>& members = enumeration.members;
  if (text.starts_with(enumeration.name + ".")) text.remove_prefix(enumeration.name.size() + 1);
  if (const std::size_t scope = text.rfind("::"); scope != std::string_view::npos)
    text.remove_prefix(scope + 2);
  const auto is_like = [&](const EnumInfo::Member& member) { return equal_ignoring_case(member.name, text); };
  auto found = std::find_if(members.begin(), members.end(),
                            [&](const EnumInfo::Member& member) { return member.name == text; });
  if (found == members.end() && std::count_if(members.begin(), members.end(), is_like) == 1) {
    found = std::find_if(members.begin(), members.end(), is_like);
  }
  if (found != members.end()) {
    store_integer(enumeration.underlying, cell, found->value);
    return {};
  }
  if (parse_integer(enumeration.underlying, text, cell)) return {};
  return expected(
      concat("a member of `", enumeration.name, "`", members.empty() ? "" : ", such as " + members[0].name));
}

Status keep_count(std::optional<std::int64_t> count, TypeKind kind, std::byte* cell,
                  std::string_view example) {
  if (!count) return expected(std::string(example));
  store_integer(kind, cell, *count);
  return {};
}

}  // namespace

bool is_null(const Catalog& catalog, const Type& type, const std::byte* cell) {
  return type.nullable && !load<bool>(cell + detail::presence_offset(catalog, type));
}

std::string format_value(const Catalog& catalog, const Type& type, const std::byte* cell) {
  if (is_null(catalog, type, cell)) return "null";
  if (!type.is_scalar()) return format_part(catalog, type, cell, false);
  if (type.is_scaled()) return format_scaled(type.kind, load_integer(type.kind, cell));
  switch (type.kind) {
    case TypeKind::boolean: return load<bool>(cell) ? "true" : "false";
    case TypeKind::float32: return format_float(load<float>(cell));
    case TypeKind::float64: return format_float(load<double>(cell));
    case TypeKind::datetime: return format_datetime(load<std::int64_t>(cell));
    case TypeKind::timespan: return format_timespan(load<std::int64_t>(cell));
    case TypeKind::guid: return format_guid(load<GuidBytes>(cell));
    case TypeKind::inline_string: return std::string(detail::load_inline_text(cell));
    case TypeKind::string: return std::string(load<detail::TextCell>(cell).view());
    case TypeKind::binary: return format_hex(load<detail::TextCell>(cell).view());
    case TypeKind::handle: {
      const auto handle = load<detail::RawHandle>(cell);
      return handle ? concat(handle.id, ":", handle.generation) : "none";
    }
    case TypeKind::enumeration: {
      const EnumInfo& enumeration = catalog.enums[type.target];
      for (const EnumInfo::Member& member : enumeration.members) {
        if (member.value == load_integer(enumeration.underlying, cell)) return member.name;
      }
      return format_value(catalog, {.kind = enumeration.underlying}, cell);
    }
    default: return with_integer(type.kind, [&]<class T>(T) { return concat(load<T>(cell)); });
  }
}

Status parse_scalar(const Catalog& catalog, const Type& type, std::string& text, std::byte* cell) {
  if (type.is_scaled()) {
    return keep_count(
        parse_scaled(type.kind, text), type.kind, cell,
        concat("a number that `", catalog.spell(type.without_null()), "` can hold, such as 12.5"));
  }
  switch (type.kind) {
    case TypeKind::boolean: return parse_bool(text, cell);
    case TypeKind::float32:
      return read_number<float>(text, cell) ? Status()
                                            : expected("a number that a float can hold, such as 1.5");
    case TypeKind::float64:
      return read_number<double>(text, cell) ? Status() : expected("a number such as 1.5");
    case TypeKind::datetime:
      return keep_count(parse_datetime(text), type.kind, cell,
                        "a date such as 2026-03-01 or 2026-03-01T12:30:00Z");
    case TypeKind::timespan:
      return keep_count(parse_timespan(text), type.kind, cell, "a duration such as 01:30:00 or 2.5s");
    case TypeKind::enumeration: return parse_enum(catalog.enums[type.target], text, cell);
    case TypeKind::guid: {
      const std::optional<GuidBytes> guid = parse_guid(text);
      if (guid) store(cell, *guid);
      return guid ? Status() : expected("a guid of 32 hex digits");
    }
    case TypeKind::inline_string:
      if (text.size() > type.length) return expected(concat("at most ", type.length, " bytes of text"));
      detail::store_inline_text(cell, type.length, text);
      return {};
    case TypeKind::binary: {
      std::optional<std::string> bytes = parse_hex(text);
      if (!bytes) return expected("pairs of hex digits");
      text = std::move(*bytes);
      [[fallthrough]];
    }
    case TypeKind::string: store(cell, detail::TextCell::of(text)); return {};
    default: return parse_integer(type.kind, text, cell);
  }
}

}  // namespace tidepool
