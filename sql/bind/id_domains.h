// Refuses to match the ids of one domain with those of another. Each domain numbers its entities by itself,
// so such a join would pair rows that have nothing to do with each other.
#pragma once

#include "sql/bound.h"
#include "sql/diagnostics.h"

namespace tidepool::sql {

/// Both take a tree that was bound without errors. The first also fills View::id_domains.
void check_id_domains(Schema& schema, Diagnostics& diagnostics);
void check_id_domains(const Schema& schema, const Statement& statement, Diagnostics& diagnostics);

}  // namespace tidepool::sql
