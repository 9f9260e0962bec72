// Binds where rows come from, for queries and systems alike, and puts their names in scope.
#pragma once

#include <optional>

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// `may_miss` is for a left join. It makes the variables of a nested pipeline nullable; a table's row
/// stays found, for the join's predicate, until the caller says otherwise.
std::optional<Source> bind_source(Binder& binder, const syntax::Source& source, bool may_miss = false,
                                  bool may_read_beside = true);

/// The rows of `first` combined with each operand's, with every column at the type that all can take. Its
/// variables are new, and in no scope. `span` is blamed if the columns do not match.
std::optional<NestedSource> make_set_source(Binder& binder, Pipeline first,
                                            std::vector<std::pair<SetOperand, Pipeline>> operands, Span span);

/// Whether its rows are those of a pipeline in parentheses or of a declared query.
bool is_pipeline(const Binder& binder, const syntax::Source& source);
/// The rows of the declared query that it names.
std::optional<Pipeline> expand_query(Binder& binder, const syntax::Source& source);

/// Brings one column of each pipeline to their common type. A bare null takes any.
bool unify_column(Binder& binder, const std::vector<Pipeline*>& inputs, std::size_t column, Span span);

/// A new alias that is in no scope.
AliasId add_alias(Binder& binder, std::string name, TableIndex table, bool including_disabled = false);
/// Whether a row's columns can be named without it.
enum class Columns : bool { bare, qualified };
void declare_row(Binder& binder, const syntax::Name& name, AliasId alias, Columns naming);
/// Adds an alias of `table`, with its columns, to the scope.
AliasId declare_alias(Binder& binder, const syntax::Name& name, TableIndex table,
                      bool including_disabled = false);

/// The key of an `on ref` or `on id` join, bound before the source is in scope: a handle, or an integer.
Bound bind_join_key(Binder& binder, const syntax::Join& join);

/// The alias of `source` if it is a table.
std::optional<AliasId> alias_of(const std::optional<Source>& source);

/// Reports a `pin` on a join that is not `on index`, and a `left join` of `generate`.
void check_join_form(Binder& binder, const syntax::Join& join);

/// As `WITH t(name)` does.
void name_output(Binder& binder, Output& output, const syntax::Name& name);

}  // namespace tidepool::sql
