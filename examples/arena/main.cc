// The Arena's host. It keeps its players in a save file, pumps frames, and reads the match with the
// compiled queries.
//
//   arena SAVE_FILE [UNITS [SHOTS_PER_TICK [FRAMES]]]
#include <algorithm>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "arena.tide.h"

namespace {

constexpr int kPlayers = 1000;
constexpr double kFrameSeconds = 1.0 / 60;

struct Match {
  std::string save_file;
  int units = 100'000;
  int shots_per_tick = 256;
  int frames = 720;
};

struct Point {
  float x = 0;
  float y = 0;
};

// The same rows as players.csv. A later run finds them in the save.
tidepool::Status enrol_players(arena::Database& db) {
  return db.transaction([&]() -> tidepool::Status {
    for (int id = 1; id <= kPlayers; ++id) {
      const std::string name = "player" + std::to_string(10'000 + id).substr(1);
      TIDEPOOL_TRY(db.table<arena::Player>().insert({.id = id, .name = name, .level = id % 50 + 1}).status());
    }
    return {};
  });
}

tidepool::Status run_frames(arena::Database& db, int frames) {
  std::vector<double> microseconds;
  for (int frame = 0; frame < frames; ++frame) {
    const auto start = std::chrono::steady_clock::now();
    TIDEPOOL_TRY(db.frame().pump(kFrameSeconds));
    microseconds.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }
  const double first = microseconds.front();
  std::sort(microseconds.begin(), microseconds.end());
  std::cout << std::fixed << std::setprecision(0) << "Frame times: median "
            << microseconds[microseconds.size() / 2] << " us, 99th percentile "
            << microseconds[microseconds.size() * 99 / 100] << " us, first (with startup) " << first
            << " us\n";
  return {};
}

tidepool::Status show_results(const arena::Database& db) {
  const auto outcome = db.outcome();
  if (!outcome) return outcome.status();
  for (const arena::outcome::Row& row : *outcome) {
    std::cout << "Outcome: fired " << row.fired << ", hits " << row.hits << ", expired " << row.expired
              << ", lost " << row.lost << ", deaths " << row.deaths << ", units alive " << row.units
              << ", health " << row.health.value_or(0) << ", position " << row.position.value_or(0) << "\n";
  }
  std::cout << "Wounded veterans, from frame state joined to the save:\n";
  return db.wounded_veterans(40, 5, [](const auto& row) {
    std::cout << "  " << row.name << " (level " << row.level << ") in seat " << row.seat << " has health "
              << row.health << "\n";
  });
}

tidepool::Status play(const Match& match) {
  auto opened = arena::Database::open({.path = match.save_file});
  if (!opened) return opened.status();
  arena::Database& db = *opened;

  const bool is_new_save = db.table<arena::Player>().size() == 0;
  if (is_new_save) TIDEPOOL_TRY(enrol_players(db));
  std::cout << (is_new_save ? "Saved " : "Loaded ") << db.table<arena::Player>().size() << " players "
            << (is_new_save ? "to " : "from ") << match.save_file << "\n"
            << "Playing " << match.frames << " frames with " << match.units << " units\n";
  db.singleton<arena::Setting>() = {
      .units = match.units, .players = kPlayers, .shots_per_tick = match.shots_per_tick};

  std::vector<Point> screen(static_cast<std::size_t>(match.units) + 1);
  TIDEPOOL_TRY(db.frame().add_system({.name = "present", .phase = tidepool::Phase::late_update},
                                     [&](tidepool::Read<arena::Body> bodies) {
                                       bodies.each([&](auto body) { screen[body.seat] = {body.x, body.y}; });
                                     }));
  TIDEPOOL_TRY(run_frames(db, match.frames));
  return show_results(db);
}

bool read_count(std::string_view text, int& count) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  return error == std::errc() && end == text.data() + text.size() && count > 0;
}

}  // namespace

int main(int count, char** arguments) {
  Match match{.save_file = count > 1 ? arguments[1] : ""};
  const std::array counts = {&match.units, &match.shots_per_tick, &match.frames};
  bool is_valid = count >= 2 && count <= 5;
  for (int i = 2; is_valid && i < count; ++i) is_valid = read_count(arguments[i], *counts[i - 2]);
  if (!is_valid) {
    std::cerr << "usage: arena SAVE_FILE [UNITS [SHOTS_PER_TICK [FRAMES]]], where each count is at least 1\n";
    return 2;
  }
  const tidepool::Status status = play(match);
  if (!status) std::cerr << "error: " << status.message() << "\n";
  return status ? 0 : 1;
}
