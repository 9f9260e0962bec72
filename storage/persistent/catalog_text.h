// A catalog as files keep it: all that decides what rows mean, as lines of words.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::detail {

class RowCodec;

/// These tables of a save or a content file, sorted by name.
std::string serialise_catalog(const Catalog& catalog, std::span<const RowCodec* const> tables);
/// All the tables of one that was parsed.
std::string serialise_catalog(const Catalog& catalog);
/// The enums, structs and tables, without their indexes. Nothing if the text is damaged.
std::optional<Catalog> parse_catalog(std::string_view text);

/// The same two for the domains and the tables of frame state. A column that has `@parent` or any
/// `@on_delete` is read back as having OnDelete::clear.
std::string serialise_frame_catalog(const Catalog& catalog);
std::optional<Catalog> parse_frame_catalog(std::string_view text);

/// The table without the columns that are the host's memory, which is all but the id of an external one.
TableInfo without_lent_columns(const TableInfo& table);

}  // namespace tidepool::detail
