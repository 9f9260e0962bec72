// How a schema's names, types and text are spelled in generated C++.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tidepool/catalog.h"

namespace tidepool::emit {

/// Where a name is declared, which decides what it must keep clear of.
enum class NameScope : std::uint8_t {
  member,    ///< A column, struct field, enum member, parameter or local.
  global,    ///< A table, domain, enum, struct, const or fn, in the generated namespace.
  database,  ///< A query, command or `on call` system: a method of the generated Database.
};

/// Whether C++, a common macro or the generated API has taken the name. The lists are closed, so other macros
/// are left to without_macros().
bool is_reserved(std::string_view name, NameScope scope);

/// The name itself, with a trailing `_` if it is reserved. A reserved
/// name that already ends in underscores gets one more too, so different names stay different.
std::string cpp_name(std::string_view name, NameScope scope = NameScope::member);

/// A table's row struct, and a domain's tag. An implicit domain's tag is its table's row struct.
std::string table_name(const Catalog& catalog, TableIndex table);
std::string domain_name(const Catalog& catalog, DomainIndex domain);

/// The type as a row struct holds it: `std::string` for `string`, `std::array` for arrays, and so on.
/// `qualifier`, such as "::game::", goes before the schema's own types. Give it wherever a member could
/// hide one, as in `Tier Tier;`.
std::string cpp_type(const Catalog& catalog, const Type& type, std::string_view qualifier = "");

/// The element of the std::vector or std::span for a `binary` or a list. No bools lie side by side in a
/// vector, so they are bytes.
std::string cpp_element(const Catalog& catalog, const Type& type, std::string_view qualifier = "");
/// Its elements as expressions of that type, with commas between.
std::string cpp_elements(const Catalog& catalog, const Type& type, const std::vector<std::uint8_t>& bytes,
                         std::string_view qualifier = "");

/// An expression of cpp_type() for a value in its memory layout, exact to the bit. Not for an
/// unbounded type.
std::string cpp_value(const Catalog& catalog, const Type& type, const std::uint8_t* bytes,
                      std::string_view qualifier = "");

/// An enumerator of the catalog, in full, such as "tidepool::Layout::packed".
std::string cpp_enum(TypeKind value);
std::string cpp_enum(TableKind value);
std::string cpp_enum(Layout value);
std::string cpp_enum(EventLifetime value);
std::string cpp_enum(Residency value);
std::string cpp_enum(Backing value);
std::string cpp_enum(OnDelete value);
std::string cpp_enum(IndexKind value);
std::string cpp_enum(Phase value);
std::string cpp_enum(AccessMode value);

/// A quoted literal with exactly these bytes, in ASCII. Pass the size along if they may include a zero.
std::string string_literal(std::string_view bytes);

}  // namespace tidepool::emit
