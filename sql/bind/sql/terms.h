// How SQL's clauses refer to each other's terms: by alias, by position, or by saying the same thing.
#pragma once

#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// Whether the two are written alike, apart from case and from a qualifier that only one of them has.
bool is_same_term(const syntax::Expr& a, const syntax::Expr& b);
/// Whether the two have the same partition and order.
bool is_same_window(const syntax::Over& a, const syntax::Over& b);
/// Whether `expr` calls an aggregate that gathers the rows of its own SELECT.
bool has_aggregate(const Environment& environment, const syntax::Expr& expr);
/// In lower case. It does not look into subqueries or windows.
void add_names_outside_aggregates(const Environment& environment, const syntax::Expr& expr,
                                  std::set<std::string>& names);

/// The name and the qualifier of a term that is a column. The name is empty for any other term.
Field column_named_by(const Binder& binder, const syntax::Expr& term);
syntax::Expr read_qualified(const Field& column, Span span);
/// The columns, with each `*` spelt out from the binder's scope.
std::optional<syntax::Items> expand_stars(Binder& binder, const syntax::ResultColumns& columns, Span span);
/// A name for a result column that is not among `taken`, to which it is added in lower case.
std::string name_column(const Binder& binder, const syntax::Item& item, std::set<std::string>& taken);
const syntax::Item* find_aliased(std::span<const syntax::Item> items, std::string_view name);
/// Charges for binding the text at `span` once more. False when the budget has run out.
bool spend_on_repeat(Environment& environment, Span span);
/// Binds a result column's value where another clause names it.
Bound bind_again(Binder& binder, const syntax::Expr& value, const Hint& hint);

/// Appends the keys that sort by `value` as `term` asks. False after an error.
bool add_sort_keys(Binder& binder, Bound value, const syntax::OrderTerm& term, std::vector<SortKey>& keys);

}  // namespace tidepool::sql
