// The limits that keep compilation quick and its recursion shallow, whatever the text.
#pragma once

#include <cstddef>

namespace tidepool::sql {

/// One count that the compiler caps, with the words that a diagnostic uses for it.
struct Limit {
  std::size_t most;
  const char* what;
};

inline constexpr Limit kSourceBytes{16 << 20, "bytes of source (16 MiB)"};
inline constexpr Limit kNesting{200, "levels of nesting"};
inline constexpr Limit kInlinedNesting{400, "levels of nesting once definitions are expanded"};
inline constexpr Limit kExpansion{400'000, "terms from expanding definitions, structs and rows"};
inline constexpr Limit kNameBytes{255, "bytes in a name"};
inline constexpr Limit kSteps{1024, "stages, clauses and match arms in one declaration"};
inline constexpr Limit kJoinSources{64, "sources in one join"};
inline constexpr Limit kViewSteps{128, "sources, groupings and sorts in one view"};
inline constexpr Limit kViewKeys{128, "scalars in the keys that a view groups or sorts by"};
inline constexpr Limit kParameters{64, "parameters or arguments"};
inline constexpr Limit kTables{4096, "tables"};
inline constexpr Limit kColumns{1024, "columns"};
inline constexpr Limit kIndexes{1024, "indexes on a table"};
inline constexpr Limit kEnumMembers{4096, "members in an enum"};
inline constexpr Limit kLeaves{4096, "scalars in one value"};
inline constexpr Limit kValueBytes{64 << 20, "bytes in one value (64 MiB)"};
inline constexpr Limit kInlineStringBytes{65535, "bytes in a `string(N)`"};
inline constexpr Limit kRowBytes{256 << 10, "bytes in a row that is not persistent (256 KiB)"};
inline constexpr Limit kPersistentRowBytes{256 << 20, "bytes in the fixed part of a row (256 MiB)"};
inline constexpr Limit kOverloads{64, "functions of one name"};
inline constexpr Limit kLoopRows{1 << 24, "rows from one recursion"};
inline constexpr Limit kListedRows{1024, "row values in a list"};
inline constexpr Limit kProbeKeys{16, "keys in the `in` list of an index join"};

}  // namespace tidepool::sql
