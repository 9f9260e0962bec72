// The rows that the query tests share.
#pragma once

#include <doctest/doctest.h>

#include <string>

#include "guild.tide.h"
#include "tidepool/prepare.h"

namespace tidepool::testing {

template <class T>
T required(Result<T> result) {
  REQUIRE_MESSAGE(result.ok(), result.status().message());
  return *std::move(result);
}

inline bool contains(std::string_view text, std::string_view piece) {
  return text.find(piece) != std::string_view::npos;
}

inline bool fails(const Status& status, Code code, std::string_view piece) {
  const bool as_expected = status.code() == code && contains(status.message(), piece);
  if (!as_expected) MESSAGE(status.name(), ": ", status.message());
  return as_expected;
}

/// Player n has n gold and a level from 1 to 5. The units go round the players, and their health round 0
/// to 99.
struct Guild {
  explicit Guild(int players = 400, int units = 400) {
    for (int id = 1; id <= players; ++id) {
      guild::Player player{.id = id,
                           .name = "p" + std::to_string(id % 97),
                           .level = 1 + id % 5,
                           .gold = id,
                           .role = static_cast<guild::Role>(id % 3)};
      if (id % 4 == 0) player.mentor = id - 1;
      REQUIRE(db.table<guild::Player>().insert(player).ok());
    }
    for (int i = 0; i < units; ++i)
      REQUIRE(db.spawn(guild::Unit{
                           .owner = 1 + i % players, .health = i % 100, .at = {static_cast<float>(i), 0.5F}})
                  .ok());
  }

  void change(const std::string& text) {
    required(required(prepare(db, text, {.allow_writes = true})).run());
  }
  std::string plan(const std::string& text) { return required(prepare(db, text)).explain(); }
  std::int64_t number(const std::string& text) {
    return required(required(required(prepare(db, text)).run())[0].get<std::int64_t>(0));
  }

  guild::Database db = required(guild::Database::open({}));
};

}  // namespace tidepool::testing
