// JSON and JSON Lines as sheets. They are in the compiler library, so that a game carries no JSON parser.
#pragma once

#include "src/import/sheet.h"

namespace tidepool::sheets {

inline constexpr std::size_t kDeepestJson = 64;

/// By the ending of its name: `.json`, `.jsonl` and `.ndjson` are JSON, and anything else is CSV.
Opener opener_for(std::string_view name);

}  // namespace tidepool::sheets
