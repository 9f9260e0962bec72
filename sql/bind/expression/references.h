// `a.owner.name`: a column of the row that a handle or a `@relation` leads to.
#pragma once

#include "sql/bind/binder.h"

namespace tidepool::sql {

/// It is null where there is no row. `table` is the one of a handle's domain that the text names, if it does.
Bound follow_reference(Binder& binder, Expr reference, std::optional<TableIndex> table,
                       const syntax::Name& column, Span span);

}  // namespace tidepool::sql
