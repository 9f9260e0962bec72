// Binds the effects of systems and commands.
#pragma once

#include <optional>

#include "sql/bind/binder.h"

namespace tidepool::sql {

using ClauseNode = decltype(Clause::node);
using BoundClause = std::optional<ClauseNode>;

// stores.cc
BoundClause bind_clause(Binder& binder, const syntax::Set& set, const syntax::Step&);
BoundClause bind_clause(Binder& binder, const syntax::Draw& draw, const syntax::Step& step);
/// With `only`, the row that an `else set` merges into, every store must be to that row.
std::optional<Set> bind_set(Binder& binder, const syntax::Set& set, std::optional<AliasId> only = {});

// effects.cc
BoundClause bind_clause(Binder& binder, const syntax::Event& event, const syntax::Step&);
BoundClause bind_clause(Binder& binder, const syntax::Insert& insert, const syntax::Step&);
BoundClause bind_clause(Binder& binder, const syntax::Upsert& upsert, const syntax::Step& step);
BoundClause bind_clause(Binder& binder, const syntax::Change& change, const syntax::Step& step);

/// Reports a table that this kind of routine may not change.
bool check_writable(Binder& binder, TableIndex index, Span span);
/// Reports an effect on an alias whose entity is deleted by now, or, if `needs_row`, whose row is.
bool check_not_deleted(Binder& binder, AliasId alias, bool needs_row, Span span);

}  // namespace tidepool::sql
