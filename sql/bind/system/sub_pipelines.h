// Binds the pipelines whose rows get a name among the clauses of a system or a command.
#pragma once

#include <string_view>
#include <vector>

#include "sql/bind/system/effects.h"

namespace tidepool::sql {

/// `let name = (pipeline)`: the first row as a record. With one column, the name is that value too.
BoundClause bind_record(Binder& binder, const syntax::Name& name, const syntax::Expr& pipeline);

/// `join (pipeline) a`, in a system. Where the pipeline still has the row that it started `from`, `a` is that
/// row, so it can be stored to and deleted.
std::vector<Clause> bind_pipeline_join(Binder& binder, const syntax::Join& join, bool keeps_misses,
                                       Span span);

/// Adds to `scope` a joined pipeline's row as it is once it is known to be there. Does nothing for another
/// row.
void declare_found(const Binder& binder, std::string_view name, Scope& scope);

}  // namespace tidepool::sql
