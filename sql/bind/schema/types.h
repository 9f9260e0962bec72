// Resolves the names of types, and keeps values within the limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sql/bind/environment.h"
#include "sql/bind/expression/type_rules.h"

namespace tidepool::sql {

std::optional<Type> resolve_type(Environment& environment, const syntax::TypeName& name);
bool is_built_in_type(std::string_view name);

std::optional<Type> make_array_type(Environment& environment, const Type& element, std::size_t length,
                                    Span span);

Footprint footprint_of(const Declarations& declarations, const Type& type);
bool check_footprint(Environment& environment, Footprint footprint, Span span);

/// What is left when every array around it is taken away.
const Type& innermost(const Type& type);
/// Whether it is a handle, or has one in a field or an element.
bool holds_handle(const Catalog& catalog, const Type& type);
/// Refuses a `string`, `binary` or list as a part of `holder`.
bool check_fixed_size(Environment& environment, const Type& type, std::string_view holder, Span span);
std::optional<Type> make_list_type(Environment& environment, const Type& element, Span span);

/// The position of a field in the struct `type`.
std::optional<std::uint32_t> find_field(Environment& environment, const Type& type, const syntax::Name& name);

/// The value of a constant integer expression, in which literals take `type` if they can.
std::optional<WholeNumber> evaluate_integer(Environment& environment, const syntax::Expr& expr,
                                            const Type& type = kLong);

}  // namespace tidepool::sql
