// Prints bound trees as short text for the cases to match. On the way it checks that each node keeps its
// contract, that stores have their targets' types, and that each variable is defined once, before its uses.
#pragma once

#include <string>

#include "sql/bound.h"

namespace tidepool::sql::testing {

std::string print(const Schema& schema);
std::string print(const Catalog& catalog, const Statement& statement);

}  // namespace tidepool::sql::testing
