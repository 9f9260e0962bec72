// Checks a file against its own description, and so needs no schema.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "storage/persistent/integrity/checksums.h"
#include "storage/persistent/stored_schema.h"

namespace tidepool::detail {

/// The tables that have a checksum, in their order.
std::vector<std::string> summed_tables(const Catalog& catalog);

/// Fails as `corrupt` unless the file has each table of its catalog, with the columns that it was made with.
Status check_declarations(const Connection& connection, const Catalog& catalog);

/// Reads every row. Each counts as Tidepool would write it, so the integer 2 in a float column is 2.0. A row
/// with a cell that does not fit counts as it is, and `misfit` gets the first such.
Result<std::uint64_t> sum_rows(const Connection& connection, const RowCodec& table, Status* misfit = nullptr);
Status wrong_checksum(const Connection& connection, const std::string& table);

enum class Reread : std::uint8_t { edited_tables, all_tables };

/// What the file's checksums should now be. A table that is read, and that nobody has edited, must match its
/// own.
Result<std::vector<std::uint64_t>> current_sums(const Connection& connection, const Catalog& catalog,
                                                const Checksums& recorded, Reread reread);

/// Inside a write transaction: gives the file its triggers and these sums, as the commit after `last`.
Result<Checksums> write_checksums(const Connection& connection, const Catalog& catalog, CommitStamp last,
                                  std::span<const std::uint64_t> sums);

/// Checks every page, index, row and world, and gives the checksums as they should now be. `on_damage` gets
/// each problem, and returns success to go on to the next. Without it, the first ends the check.
Result<Checksums> check_database(const Connection& connection,
                                 const std::function<Status(Status damage)>& on_damage = {});

}  // namespace tidepool::detail
