// Lowers a planned routine to a loop program. Each fails only if the program would pass its size limit.
#pragma once

#include "planner/physical/physical.h"
#include "planner/views/plan.h"
#include "src/compiler/ir/loop.h"

namespace tidepool::lower {

Result<loop::Program> lower_query(const Catalog& catalog, const sql::Query& query,
                                  const planner::RoutinePlan& plans);
Result<loop::Program> lower_command(const Catalog& catalog, const sql::Command& command,
                                    const planner::RoutinePlan& plans);
Result<loop::Program> lower_system(const Catalog& catalog, const sql::System& system,
                                   const planner::RoutinePlan& plans);
/// The system must have a `when`.
Result<loop::Program> lower_condition(const Catalog& catalog, const sql::System& system);
Result<loop::Program> lower_function(const Catalog& catalog, const sql::Function& function);
/// Of `plans` it uses only the definitions.
Result<loop::Program> lower_record_function(const Catalog& catalog, const sql::View& view,
                                            const planner::RoutinePlan& plans,
                                            const planner::RecordFunction& function);
/// A function whose arguments are the columns of the table, which lays them out as its record.
Result<loop::Program> lower_index_filter(const Catalog& catalog, const sql::IndexFilter& filter);

}  // namespace tidepool::lower
