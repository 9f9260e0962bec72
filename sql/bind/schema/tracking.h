// Change tracking: the tables of removals, and what a system may ask of a tracked table.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// Appends an event table for each table with `track: changes`. A schema cannot name these.
void add_removal_tables(Environment& environment, Declarations& declarations, Catalog& catalog);

/// The table that `removed(name)` reads.
std::optional<TableIndex> find_removals(Binder& binder, const syntax::Name& name);

/// Has the system keep a copy of each singleton that it asks `changed` of, in a singleton of its own, and
/// start by comparing the two. Values are compared, since the host stores to a singleton through a plain
/// reference.
void watch_singletons(Binder& binder, System& system, Catalog& catalog);

/// `changed(alias)`, `added(alias)` or `changed(Singleton)`.
Bound bind_mark(Binder& binder, Operation mark, std::string_view function, const syntax::Expr& call);

}  // namespace tidepool::sql
