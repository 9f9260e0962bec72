// Prints rows, failures and plans in each of the command line's formats.
#pragma once

#include <string>

#include "planner/explain/explain.h"
#include "src/compiler/driver/result_set.h"
#include "tidepool/database.h"

namespace tidepool::cli {

/// An aligned table, with a count of the rows. Empty for a statement that has no columns.
std::string rows_as_table(const Catalog& catalog, const compiler::ResultSet& rows);
/// A header and the rows, in a form that `--load` reads back: a handle is its id, or `none` if it is stale.
/// Empty for a statement that has no columns.
std::string rows_as_csv(const Database& database, const compiler::ResultSet& rows);

/// Each is one line.
std::string rows_as_json(const Catalog& catalog, const compiler::ResultSet& rows);
std::string failure_as_json(const Status& failure);
std::string plan_as_json(const planner::Explanation& plan, bool why);

std::string plan_as_dot(const planner::Explanation& plan, bool why);
/// One page that needs no other file. With a `world`, it has its frames and tables too.
std::string plan_as_html(const planner::Explanation& plan, bool why, std::string_view title,
                         const Database* world);

}  // namespace tidepool::cli
