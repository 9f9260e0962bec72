// The reserved words of generated code, and the spelling of types and constants.
#include "src/compiler/emit/names.h"

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using detail::load;

// Each list has a space on both sides of every word. They are closed: adding or removing a word would change
// a name in some game's generated code.
constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t"
    " class compl concept const consteval constexpr constinit const_cast continue co_await co_return co_yield"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend"
    " goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename typeof "
    "union"
    " unsigned using virtual void volatile wchar_t while xor xor_eq std tidepool TidepoolCells ";

// Macros that replace a bare word, from the C library, compilers and <windows.h>.
constexpr std::string_view kObjectMacros =
    " NULL EOF NAN INFINITY HUGE_VAL BUFSIZ RAND_MAX CHAR_BIT INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN "
    "SIZE_MAX"
    " FLT_MAX FLT_MIN DBL_MAX DBL_MIN M_PI M_E EDOM ERANGE EINVAL EIO EPERM EBUSY EAGAIN NDEBUG DEBUG TRUE "
    "FALSE"
    " ERROR DELETE IN OUT OPTIONAL CONST VOID ABSOLUTE RELATIVE TRANSPARENT OPAQUE INFINITE IGNORE NEAR FAR"
    " DOMAIN OVERFLOW UNDERFLOW BIG_ENDIAN LITTLE_ENDIAN BYTE_ORDER errno stdin stdout stderr linux unix i386"
    " near far pascal cdecl interface ";

// Macros that replace a word only before a parenthesis, so that columns may keep these names.
constexpr std::string_view kFunctionMacros =
    " min max check verify ensure assert offsetof alloca setjmp va_arg va_copy va_end va_start major minor ";

constexpr std::string_view kGlobalNames = " Database Row RowView detail hwy ";

// The methods that Database had in its first release. A routine hides any that came later, and keeps its
// name.
constexpr std::string_view kDatabaseNames =
    " Database adopt_thread backup catalog clone decode destroy destroy_many digest each encode flush frame"
    " in_scene is_alive memory_report migration_report move_to_scene observe open reset_frame_state resolve"
    " restore scene_of scenes singleton snapshot spawn spawn_many statistics subscribe table transaction"
    " unload_scene ";

// The C library's families of macros, such as INT32_MAX, SIGINT, ENOENT and M_SQRT2.
bool is_in_macro_family(std::string_view name) {
  constexpr std::string_view kPrefixes =
      "INT8_ INT16_ INT32_ INT64_ UINT8_ UINT16_ UINT32_ UINT64_ INTPTR_ LLONG_ ULONG_ SHRT_"
      " CHAR_M UCHAR_ FLT_ DBL_ FP_ M_PI M_SQRT M_LN M_LOG EXIT_FAILURE EXIT_SUCCESS SEEK_CUR SEEK_END "
      "SEEK_SET PATH_MAX NAME_MAX"
      " LINE_MAX ENO EACCES EEXIST SIGINT SIGKILL SIGTERM SIGSEGV SIGABRT CLOCK_REALTIME LC_ HWY_ TIDEPOOL_ "
      "_Pragma ";
  for (std::size_t at = 0, end = 0; (end = kPrefixes.find(' ', at)) != std::string_view::npos; at = end + 1) {
    if (name.starts_with(kPrefixes.substr(at, end - at))) return true;
  }
  return false;
}

template <class Float, class Bits>
std::string float_value(const std::byte* cell, std::string_view type, std::string_view suffix) {
  const auto value = load<Float>(cell);
  if (!std::isfinite(value)) {
    return concat("std::bit_cast<", type, ">(std::uint", sizeof(Bits) * 8, "_t{", load<Bits>(cell), "U})");
  }
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  return concat(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", suffix);
}

// The most negative value has no literal of its own type.
template <class Integer>
std::string signed_value(const std::byte* cell) {
  const auto value = load<Integer>(cell);
  return value == std::numeric_limits<Integer>::min() ? concat("(", value + 1, " - 1)") : concat(value);
}

std::string number_value(TypeKind kind, const std::byte* cell) {
  switch (kind) {
    case TypeKind::int8: return concat(int{load<std::int8_t>(cell)});
    case TypeKind::uint8: return concat(int{load<std::uint8_t>(cell)});
    case TypeKind::int16: return concat(load<std::int16_t>(cell));
    case TypeKind::uint16: return concat(load<std::uint16_t>(cell));
    case TypeKind::int32:
    case TypeKind::fixed32: return signed_value<std::int32_t>(cell);
    case TypeKind::uint32: return concat(load<std::uint32_t>(cell), "U");
    case TypeKind::uint64: return concat(load<std::uint64_t>(cell), "U");
    case TypeKind::float32: return float_value<float, std::uint32_t>(cell, "float", "F");
    case TypeKind::float64: return float_value<double, std::uint64_t>(cell, "double", "");
    default: return signed_value<std::int64_t>(cell);
  }
}

// `count` values separated by commas.
template <class Item>
std::string list_of(std::size_t count, Item item) {
  return join_first(count, ", ", item);
}

std::string enum_value(const EnumInfo& enumeration, const std::string& type, const std::byte* cell) {
  const std::string number = number_value(enumeration.underlying, cell);
  for (const EnumInfo::Member& member : enumeration.members) {
    const std::string value = concat(member.value);
    if (number == value || number == value + "U") return concat(type, "::", cpp_name(member.name));
  }
  return concat("static_cast<", type, ">(", number, ")");
}

// `names` are in the enum's order.
template <class Enum>
std::string enumerator(std::string_view type, Enum value, std::initializer_list<std::string_view> names) {
  return concat("tidepool::", type, "::", names.begin()[static_cast<std::size_t>(value)]);
}

Type element_of(const Type& type) {
  const bool has_bytes = !type.is_list() || *type.element == Type{.kind = TypeKind::boolean};
  return has_bytes ? Type{.kind = TypeKind::uint8} : *type.element;
}

}  // namespace

bool is_reserved(std::string_view name, NameScope scope) {
  const std::string word = concat(" ", name, " ");
  const auto in = [&](std::string_view list) { return list.find(word) != std::string_view::npos; };
  if (in(kKeywords) || in(kObjectMacros) || is_in_macro_family(name)) return true;
  if (scope == NameScope::member) return false;
  return in(kFunctionMacros) || in(scope == NameScope::global ? kGlobalNames : kDatabaseNames);
}

std::string cpp_name(std::string_view name, NameScope scope) {
  const std::string_view stem = name.substr(0, name.find_last_not_of('_') + 1);
  return concat(name, is_reserved(stem, scope) ? "_" : "");
}

std::string table_name(const Catalog& catalog, TableIndex table) {
  return cpp_name(catalog.tables[table].name, NameScope::global);
}

std::string domain_name(const Catalog& catalog, DomainIndex domain) {
  return cpp_name(catalog.domains[domain].name, NameScope::global);
}

std::string cpp_type(const Catalog& catalog, const Type& type, std::string_view qualifier) {
  if (type.nullable)
    return concat("tidepool::Nullable<", cpp_type(catalog, type.without_null(), qualifier), ">");
  switch (type.kind) {
    case TypeKind::inline_string: return concat("tidepool::InlineString<", type.length, ">");
    case TypeKind::handle:
      return concat("tidepool::Handle<", qualifier, domain_name(catalog, type.target), ">");
    case TypeKind::enumeration:
      return concat(qualifier, cpp_name(catalog.enums[type.target].name, NameScope::global));
    case TypeKind::structure:
      return concat(qualifier, cpp_name(catalog.structs[type.target].name, NameScope::global));
    case TypeKind::array:
      return concat("std::array<", cpp_type(catalog, *type.element, qualifier), ", ", type.length, ">");
    case TypeKind::list: return concat("std::vector<", cpp_element(catalog, type, qualifier), ">");
    default: return std::string(detail::kind_info(type.kind).cpp_name);
  }
}

std::string cpp_element(const Catalog& catalog, const Type& type, std::string_view qualifier) {
  return cpp_type(catalog, element_of(type), qualifier);
}

std::string cpp_elements(const Catalog& catalog, const Type& type, const std::vector<std::uint8_t>& bytes,
                         std::string_view qualifier) {
  const Type element = element_of(type);
  const std::size_t stride = detail::extent_of(catalog, element).size;
  return list_of(bytes.size() / stride,
                 [&](std::size_t i) { return cpp_value(catalog, element, &bytes[i * stride], qualifier); });
}

std::string cpp_value(const Catalog& catalog, const Type& type, const std::uint8_t* bytes,
                      std::string_view qualifier) {
  const auto* cell = reinterpret_cast<const std::byte*>(bytes);
  const std::string spelled = cpp_type(catalog, type, qualifier);
  if (type.nullable) {
    const bool present = bytes[detail::presence_offset(catalog, type)] != 0;
    return concat(spelled, "(", present ? cpp_value(catalog, type.without_null(), bytes, qualifier) : "",
                  ")");
  }
  switch (type.kind) {
    case TypeKind::boolean: return bytes[0] != 0 ? "true" : "false";
    case TypeKind::fixed32:
    case TypeKind::fixed64:
    case TypeKind::decimal: return concat(spelled, "::from_raw(", number_value(type.kind, cell), ")");
    case TypeKind::datetime:
    case TypeKind::timespan: return concat(spelled, "{", number_value(type.kind, cell), "}");
    case TypeKind::guid:
      return concat(spelled, "{{", list_of(16, [&](std::size_t i) { return int{bytes[i]}; }), "}}");
    case TypeKind::inline_string:
      return concat(spelled, "(", string_literal(detail::load_inline_text(cell)), ")");
    case TypeKind::handle: return concat(spelled, "{}");
    case TypeKind::enumeration: return enum_value(catalog.enums[type.target], spelled, cell);
    case TypeKind::structure: {
      const StructInfo& structure = catalog.structs[type.target];
      const detail::StructLayout layout = detail::lay_out_struct(catalog, structure);
      const auto field = [&](std::size_t i) {
        return cpp_value(catalog, structure.fields[i].type, bytes + layout.offsets[i], qualifier);
      };
      return concat(spelled, "{", list_of(structure.fields.size(), field), "}");
    }
    case TypeKind::array: {
      const std::size_t stride = detail::extent_of(catalog, *type.element).size;
      const auto element = [&](std::size_t i) {
        return cpp_value(catalog, *type.element, bytes + i * stride, qualifier);
      };
      return concat(spelled, "{{", list_of(type.length, element), "}}");
    }
    default: return number_value(type.kind, cell);
  }
}

std::string cpp_enum(TypeKind value) {
  return enumerator("TypeKind", value,
                    {"boolean",     "int8",      "uint8",   "int16",         "uint16",  "int32",   "uint32",
                     "int64",       "uint64",    "float32", "float64",       "fixed32", "fixed64", "decimal",
                     "datetime",    "timespan",  "guid",    "inline_string", "string",  "binary",  "handle",
                     "enumeration", "structure", "array",   "list"});
}

std::string cpp_enum(TableKind value) {
  return enumerator("TableKind", value, {"persistent", "ephemeral", "event", "singleton"});
}

std::string cpp_enum(Layout value) { return enumerator("Layout", value, {"aligned", "packed", "external"}); }

std::string cpp_enum(EventLifetime value) {
  return enumerator("EventLifetime", value, {"until_read", "frame", "next_frame"});
}

std::string cpp_enum(Residency value) { return enumerator("Residency", value, {"memory", "disk"}); }

std::string cpp_enum(Backing value) {
  return enumerator("Backing", value, {"save", "none", "content", "view"});
}

std::string cpp_enum(OnDelete value) {
  return enumerator("OnDelete", value, {"nothing", "restrict", "cascade", "set_null", "clear", "destroy"});
}

std::string cpp_enum(IndexKind value) {
  return enumerator("IndexKind", value, {"lookup", "bucketed", "unique", "sorted_set", "grouped_sorted"});
}

std::string cpp_enum(AccessMode value) {
  return enumerator("AccessMode", value, {"read", "write", "append", "record", "watch"});
}

std::string cpp_enum(Phase value) { return concat("tidepool::Phase::", to_string(value)); }

std::string string_literal(std::string_view bytes) {
  std::string literal = "\"";
  for (const char letter : bytes) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      literal += "\\n";
    } else if (letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?')) {
      literal += {'\\', letter};
    } else if (code >= ' ' && code < 0x7F) {
      literal += letter;
    } else {
      // Three octal digits end the escape, whatever follows. A hexadecimal one would run on.
      literal += concat("\\", code >> 6, code >> 3 & 7, code & 7);
    }
  }
  return literal + '"';
}

}  // namespace tidepool::emit
