// The queries of `queries.tide`, each with its call through generated code.
#pragma once

#include <string>
#include <vector>

#include "bench/realm/realm.h"
#include "queries.tide.h"

namespace bench {

/// A value for each parameter that a query may have.
struct Arguments {
  int id = 0;
  int account = 0;
  int guild = 0;
  int score = 0;
  int level = 0;
  int region = 0;
  int day = 0;
  std::string name;
};

struct Case {
  std::string kind;
  std::string name;
  tidepool::Status (*compiled)(queries::Database& db, const Arguments& with, Checksum& rows) = nullptr;
};

inline std::vector<Case> game_queries() {
  return {
      {"lookups", "player_by_id",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.player_by_id(with.id, rows); }},
      {"lookups", "player_by_name",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.player_by_name(with.name, rows); }},
      {"lookups", "player_by_account",
       [](auto& db, const Arguments& with, Checksum& rows) {
         return db.player_by_account(with.account, rows);
       }},
      {"lookups", "inventory",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.inventory(with.id, rows); }},
      {"lookups", "roster",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.roster(with.guild, rows); }},
      {"ranges", "rivals",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.rivals(with.score, rows); }},
      {"ranges", "league_size",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.league_size(with.score, rows); }},
      {"ranges", "level_band",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.level_band(with.level, rows); }},
      {"ranges", "matchmaking",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.matchmaking(with.level, rows); }},
      {"ranges", "lapsed",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.lapsed(with.day, rows); }},
      {"top-N", "leaderboard",
       [](auto& db, const Arguments&, Checksum& rows) { return db.leaderboard(rows); }},
      {"top-N", "richest", [](auto& db, const Arguments&, Checksum& rows) { return db.richest(rows); }},
      {"top-N", "best_in_region",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.best_in_region(with.region, rows); }},
      {"top-N", "next_above",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.next_above(with.score, rows); }},
      {"top-N", "strongest_items",
       [](auto& db, const Arguments&, Checksum& rows) { return db.strongest_items(rows); }},
      {"joins", "profile",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.profile(with.id, rows); }},
      {"joins", "armoury",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.armoury(with.guild, rows); }},
      {"joins", "elite_members",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.elite_members(with.level, rows); }},
      {"joins", "relic_holders",
       [](auto& db, const Arguments&, Checksum& rows) { return db.relic_holders(rows); }},
      {"joins", "unarmed",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.unarmed(with.region, rows); }},
      {"groups", "by_level", [](auto& db, const Arguments&, Checksum& rows) { return db.by_level(rows); }},
      {"groups", "guild_wealth",
       [](auto& db, const Arguments&, Checksum& rows) { return db.guild_wealth(rows); }},
      {"groups", "by_region_and_band",
       [](auto& db, const Arguments&, Checksum& rows) { return db.by_region_and_band(rows); }},
      {"groups", "hoarders", [](auto& db, const Arguments&, Checksum& rows) { return db.hoarders(rows); }},
      {"groups", "power_by_tier",
       [](auto& db, const Arguments&, Checksum& rows) { return db.power_by_tier(rows); }},
      {"windows", "ranks", [](auto& db, const Arguments&, Checksum& rows) { return db.ranks(rows); }},
      {"windows", "guild_podiums",
       [](auto& db, const Arguments&, Checksum& rows) { return db.guild_podiums(rows); }},
      {"windows", "running_gold",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.running_gold(with.region, rows); }},
      {"windows", "gaps", [](auto& db, const Arguments&, Checksum& rows) { return db.gaps(rows); }},
      {"windows", "guild_shares",
       [](auto& db, const Arguments&, Checksum& rows) { return db.guild_shares(rows); }},
      {"set operations", "rich_or_high",
       [](auto& db, const Arguments&, Checksum& rows) { return db.rich_or_high(rows); }},
      {"set operations", "armed_veterans",
       [](auto& db, const Arguments&, Checksum& rows) { return db.armed_veterans(rows); }},
      {"set operations", "without_relics",
       [](auto& db, const Arguments&, Checksum& rows) { return db.without_relics(rows); }},
      {"set operations", "highlights",
       [](auto& db, const Arguments&, Checksum& rows) { return db.highlights(rows); }},
      {"set operations", "shared_guilds",
       [](auto& db, const Arguments& with, Checksum& rows) { return db.shared_guilds(with.region, rows); }},
  };
}

inline Case filter_and_count() {
  return {"frame", "wounded",
          [](auto& db, const Arguments& with, Checksum& rows) { return db.wounded(with.level, rows); }};
}

inline Case mixed_join() {
  return {"frame", "veteran_health", [](auto& db, const Arguments& with, Checksum& rows) {
            return db.veteran_health(with.level, rows);
          }};
}

}  // namespace bench
