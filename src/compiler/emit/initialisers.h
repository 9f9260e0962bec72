// Spells plain data as C++ initialisers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/base/strings.h"
#include "src/compiler/emit/names.h"
#include "tidepool/detail/concat.h"

namespace tidepool::emit {

template <class Item, class Spell>
std::string braced(const std::vector<Item>& items, Spell spell) {
  return "{" + join_text(items, ", ", spell) + "}";
}

inline std::string number(std::uint64_t value) { return detail::concat(value, value > INT32_MAX ? "U" : ""); }
inline std::string numbers(const std::vector<std::uint32_t>& values) { return braced(values, number); }

/// Builds `{.a = 1, .b = 2}`. Fields must be added in their struct's order.
class Fields {
 public:
  Fields& add(std::string_view name, const std::string& value, bool wanted = true) {
    if (wanted) text_ += detail::concat(text_.empty() ? "." : ", .", name, " = ", value);
    return *this;
  }
  Fields& text(std::string_view name, const std::string& value) {
    const bool has_zero = value.find('\0') != std::string::npos;
    return add(name,
               has_zero ? detail::concat("{", string_literal(value), ", ", value.size(), "}")
                        : string_literal(value),
               !value.empty());
  }
  Fields& count(std::string_view name, std::uint64_t value) { return add(name, number(value), value != 0); }
  Fields& flag(std::string_view name, bool value) { return add(name, "true", value); }
  Fields& position(std::string_view name, std::optional<std::uint32_t> value) {
    return add(name, number(value.value_or(0)), value.has_value());
  }
  Fields& names(std::string_view name, const std::vector<std::string>& values) {
    // Spelled out, since two bare literals in braces could be taken for a pair of iterators.
    return add(name,
               braced(values,
                      [](const std::string& value) {
                        return detail::concat("std::string(", string_literal(value), ")");
                      }),
               !values.empty());
  }
  template <class Enum>
  Fields& choice(std::string_view name, Enum value) {
    return add(name, cpp_enum(value), value != Enum{});
  }

  std::string done() const { return detail::concat("{", text_, "}"); }

 private:
  std::string text_;
};

inline std::string spell_type(const Type& type) {
  if (type.kind == TypeKind::array) {
    return detail::concat("tidepool::Type::array_of(", spell_type(*type.element), ", ", type.length, ")",
                          type.nullable ? ".with_null()" : "");
  }
  if (type.is_list())
    return detail::concat("tidepool::Type::list_of(", spell_type(*type.element), ")",
                          type.nullable ? ".with_null()" : "");
  return Fields()
      .add("kind", cpp_enum(type.kind))
      .flag("nullable", type.nullable)
      .count("target", type.target)
      .count("length", type.length)
      .done();
}

}  // namespace tidepool::emit
