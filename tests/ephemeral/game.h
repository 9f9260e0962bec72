// Opens game.tide for the tests of the typed API.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "game.tide.h"
#include "tests/ephemeral/support.h"

namespace tidepool::test {

using ActorHandle = Handle<game::Actor>;
using Ints = std::vector<int>;

inline game::Database open_game(Options options = {}) {
  Result<game::Database> opened = game::Database::open(std::move(options));
  REQUIRE_OK(opened);
  return *std::move(opened);
}

/// The ids that a table, a probe or a join visits.
template <class Source>
Ints ids_of(Source&& source) {
  Ints ids;
  std::forward<Source>(source).each([&](auto row, auto...) { ids.push_back(row.id); });
  return ids;
}

}  // namespace tidepool::test
