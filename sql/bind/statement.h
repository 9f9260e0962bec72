// Binds one console statement.
#pragma once

#include "sql/bound.h"
#include "sql/diagnostics.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// After an error the result is incomplete and must not be used.
Statement bind_statement(const Schema& schema, const syntax::Statement& statement,
                         const std::vector<syntax::Field>& parameters, Diagnostics& diagnostics);

}  // namespace tidepool::sql
