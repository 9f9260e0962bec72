// What the C API needs of a prepared statement beyond prepare.h. It is defined in prepare.cc.
#pragma once

#include "src/compiler/driver/loose_values.h"
#include "tidepool/prepare.h"

namespace tidepool::detail {

/// As prepare(), but the statement notes what it spawns. With `allow_systems` it may call an `on call`
/// system, which no limit holds.
Result<PreparedStatement> prepare_loosely(Database& database, std::string_view text,
                                          const PrepareOptions& options, bool allow_systems);

const LooseLayout& parameters_of(const PreparedStatement& statement);
const LooseLayout& columns_of(const PreparedStatement& statement);
/// The row in the layout of its statement's columns.
const std::byte* record_of(const ResultRow& row);
Status bind_loosely(PreparedStatement& statement, std::string_view name, const LooseValue& value);

/// The entity of the last `insert` or `clone` of the last run, or `none`.
RawHandle last_spawned(const PreparedStatement& statement);

}  // namespace tidepool::detail
