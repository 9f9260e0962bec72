// Binds a whole schema.
#pragma once

#include <vector>

#include "sql/front_end.h"
#include "sql/parse/cursor.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// After an error the result is incomplete and must not be used.
Schema bind_schema(std::vector<syntax::Declaration> declarations, Callables callables,
                   Diagnostics& diagnostics, const SchemaOptions& options);

}  // namespace tidepool::sql
