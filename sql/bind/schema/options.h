// Reads the `(name: value, ...)` lists of tables, attributes and systems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bind/environment.h"

namespace tidepool::sql {

using Words = std::initializer_list<std::string_view>;

/// Each reader gives nothing if the option is absent, and also reports it if its value is wrong.
class Options {
 public:
  /// Reports the items that are unnamed, repeated or not `known`. `owner` is what they are options of.
  Options(Environment& environment, const syntax::Items& items, const syntax::Name& owner, Words known);

  bool has(std::string_view name) const { return items_.contains(name); }
  /// Reports it if it is absent, with `example` as its value in the help.
  bool require(std::string_view name, std::string_view example) const;
  /// Reports and drops it if it is there. `reason` follows the option's name.
  void forbid(std::string_view name, std::string_view reason);
  /// Of an option that is there.
  Span span(std::string_view name) const { return items_.find(name)->second->name->span; }

  const syntax::Expr* value(std::string_view name) const;
  /// The position of its value among `choices`.
  std::optional<std::size_t> choice(std::string_view option, Words choices) const;
  std::optional<std::uint64_t> integer(std::string_view name, std::uint64_t least, std::uint64_t most) const;
  /// A name, a dotted path or a string.
  std::optional<syntax::Name> name(std::string_view option) const;
  /// One of those, or several in brackets.
  std::vector<syntax::Name> names(std::string_view option) const;

 private:
  Environment& environment_;
  const syntax::Name& owner_;
  std::map<std::string, const syntax::Item*, std::less<>> items_;
  bool has_strays_ = false;
};

std::optional<std::size_t> read_choice(Environment& environment, const syntax::Name& word, Words choices);
std::optional<syntax::Name> read_name(Environment& environment, const syntax::Expr& value);
/// The arguments of a `@renamed_from`: one name or several, in brackets or not.
std::vector<syntax::Name> read_former_names(Environment& environment, const syntax::Attribute& attribute);
/// The one unnamed argument of an attribute such as `@default(1)`.
const syntax::Expr* sole_argument(Environment& environment, const syntax::Attribute& attribute);

}  // namespace tidepool::sql
