// What the tests of inboxes, outputs and runners share.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harbour.tide.h"
#include "tests/ephemeral/support.h"

namespace tidepool::test {

inline constexpr double kTick = 1.0 / 60;

/// Ships in the seats from 0, at 0, with a speed of 1.
inline void launch_ships(Database& db, int count) {
  for (int seat = 0; seat < count; ++seat)
    REQUIRE_OK(db.spawn(harbour::Ship{.seat = seat, .x = 0, .speed = 1}));
}

inline harbour::Database open_harbour(int ships, Options options = {}) {
  harbour::Database db = *harbour::Database::open(std::move(options));
  launch_ships(db, ships);
  return db;
}

inline Options logging_to(std::vector<std::string>& lines) {
  Options options;
  options.log = [&lines](LogLevel /*level*/, std::string_view message) { lines.emplace_back(message); };
  return options;
}

inline std::int64_t steers(Database& db) { return db.singleton<harbour::Tally>().steers; }

/// Adds a system that fails in the frame with this number.
inline void fail_in_frame(Database& db, std::int64_t number) {
  REQUIRE_OK(
      db.frame().add_system({.name = "reef", .phase = Phase::late_update}, [number](const Frame& time) {
        return time.frame == number ? Status(Code::constraint, "aground") : Status();
      }));
}

}  // namespace tidepool::test
