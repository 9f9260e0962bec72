// The unique indexes that other programs put on a schema's tables.
#pragma once

#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

/// The names of those that could refuse a row which the schema accepts.
Result<std::vector<std::string>> stricter_indexes(const Connection& connection, const RowCodec& table);

/// Fails as `incompatible` if there is one, since a commit that memory has accepted might never be written.
Status check_no_stricter_index(const Connection& connection, std::span<const RowCodec* const> tables);

}  // namespace tidepool::detail
