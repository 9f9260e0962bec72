// Questions about a system's manifest: what it allows, and whether another may stand in for it.
#pragma once

#include <span>
#include <string>

#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Whether the manifest grants this access. A write grants a read, and any access to a table grants
/// knowing which rows it has.
bool allows(std::span<const Access> manifest, const Access& access);

/// Whether it grants this mode on every stored column of the table.
bool allows_whole_table(const Catalog& catalog, std::span<const Access> manifest, TableIndex table,
                        AccessMode mode);

/// A substitute must write and send what the original does, and read and record nothing more.
Status check_substitute(const Catalog& catalog, const SystemInfo& original,
                        std::span<const Access> substitute);

/// Such as "writes Body.x".
std::string describe(const Catalog& catalog, const Access& access);

}  // namespace tidepool::detail
