// Reads and declares the names in scope.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// The text of a name or a chain of members, such as "p.at.x". Empty for any other expression.
std::string path_of(const syntax::Expr& expr);

/// The field that `expr`, a bare name, stands for, if it stands for just one. It reports nothing.
const Field* peek_field(const Binder& binder, const syntax::Expr& expr);
/// The row that `expr`, a bare name, stands for, if any. It reports nothing.
const Row* peek_row(const Binder& binder, const syntax::Expr& expr);
/// The alias of a table's row that `expr` must name.
std::optional<AliasId> bind_alias(Binder& binder, const syntax::Expr& expr);

/// A field's value here, where its row may be missing.
Bound read_field(Binder& binder, const Field& field, Span span);
/// `entity_handle(alias)`, for a row of an ephemeral table.
Bound read_handle(Binder& binder, AliasId alias, Span span);
/// Reports the use of a row within its own `miss` arm.
bool check_not_missing(Binder& binder, AliasId alias, Span span);

/// Reports a new alias or value whose name is taken. A query's may hide those of the queries around it.
bool check_fresh(Binder& binder, const syntax::Name& name);
/// Adds a named value to the scope. With no type, only the name is added, after an error.
std::optional<VariableId> declare_value(Binder& binder, const syntax::Name& name,
                                        const std::optional<Type>& type, bool is_provisional = false);

/// Whether it is the built-in constant, which is typed as a literal is.
bool is_pi(const Binder& binder, const syntax::Expr& expr);
/// Whether `@name` is one of the values that every system has.
bool is_frame_value(std::string_view name);
/// Whether a use of `@name` would declare it.
bool is_inferred(const Binder& binder, std::string_view name);

}  // namespace tidepool::sql
