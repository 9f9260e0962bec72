// Files and places as the protocol has them: URIs, and lines with columns in UTF-16 units.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "sql/sources.h"

namespace tidepool::lsp {

using Json = nlohmann::json;

/// A URI of another scheme than `file`, such as an unsaved buffer's, is its own path.
std::string path_of_uri(const std::string& uri);
std::string uri_of_path(const std::string& path);

/// A position past the end of its line or its file is taken as that end.
std::uint32_t offset_of(const sql::Sources& sources, std::uint32_t file, const Json& position);
Json range_of(const sql::Sources& sources, sql::Span span);
Json location_of(const sql::Sources& sources, sql::Span span);

}  // namespace tidepool::lsp
