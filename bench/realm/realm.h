// The rows of the query and planner benchmarks.
#pragma once

#include <string>

#include "bench/realm/checksum.h"
#include "tidepool/database.h"

namespace bench {

inline constexpr int kGuilds = 500;
inline constexpr int kPlayers = 50'000;
inline constexpr int kItems = 100'000;
inline constexpr int kHeroes = 10'000;
inline constexpr int kMatches = 20'000;
inline constexpr int kUnits = 100'000;
/// Scores lie below this.
inline constexpr int kScores = 1'000'000;

/// Ends with check_statistics().
void fill_realm(tidepool::Database& database);

std::string player_name(int id);

}  // namespace bench
