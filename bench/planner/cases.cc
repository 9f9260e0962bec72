// The queries themselves.
#include "bench/planner/cases.h"

#include "planner/cost/costs.h"

namespace bench {

std::vector<Calibration> calibrations() {
  using tidepool::planner::Rule;
  using namespace tidepool::planner::cost;
  const Probe nothing{"SELECT 1"};
  const Probe units{"SELECT sum(xp) FROM Unit"};
  const Probe players{"SELECT sum(gold) FROM Player"};
  const Probe none_pass{"SELECT sum(xp) FROM Unit WHERE health < 0"};
  const Probe none_fetched{"SELECT sum(points) FROM Match WHERE points < 0"};
  const char* by_team = "SELECT team, sum(xp) FROM Unit GROUP BY team";
  const std::string heroes_above =
      "SELECT sum(u.xp) FROM Unit u JOIN Hero h ON h.id = u.hero WHERE h.level > ";
  const std::vector<Rule> probing = {Rule::reorder_joins, Rule::hash_join, Rule::bitmap_join};
  const double heap_steps = 1000 * std::log2(1002) * (1 + std::log(1 + kPlayers / 1000.0));
  return {
      {"kChunkRow", kChunkRow, units, nothing, kUnits},
      {"kRow", kRow, players, nothing, kPlayers},
      {"kAlignedRow",
       kAlignedRow,
       {"SELECT sum(xp) FROM Unit u JOIN Body b ON b.id = u.id WHERE health < 0",
        {Rule::direct_lookup, Rule::bitmap_join, Rule::hash_join},
        "AlignedJoin"},
       none_pass,
       kUnits},
      {"kCompute", kCompute, {"SELECT sum(gold), sum(gold + seen) FROM Player"}, players, 2.0 * kPlayers},
      {"kVectorTest", kVectorTest, none_pass, nothing, kUnits},
      {"kTextTest", kTextTest, {"SELECT sum(gold) FROM Player WHERE name > 'zzzzzzz'"}, players, kPlayers},
      {"kWrongBranch",
       kWrongBranch,
       {heroes_above + "50", probing, "DirectLookup"},
       {heroes_above + "0", probing, "DirectLookup"},
       kUnits / 2.0},
      {"kLookup",
       kLookup,
       {"SELECT sum(g.tier + p.gold) FROM Player p JOIN Guild g ON g.id = p.guild",
        {Rule::reorder_joins, Rule::hash_join, Rule::bitmap_join},
        "DirectLookup"},
       players,
       kPlayers},
      {"kIndexProbe",
       kIndexProbe,
       {"SELECT sum(p.gold) FROM Hero h JOIN Player p ON p.account = h.id * 7919",
        {Rule::reorder_joins, Rule::hash_join},
        "IndexProbe"},
       nothing,
       kHeroes},
      {"kTreeLevel",
       kTreeLevel,
       {"SELECT sum(p.gold) FROM Hero h JOIN Player p ON p.score = h.gold",
        {Rule::reorder_joins, Rule::hash_join},
        "IndexProbe"},
       nothing,
       kHeroes * std::log2(kPlayers)},
      {"kIndexRow",
       kIndexRow,
       {"SELECT sum(gold) FROM Player WHERE score < 200000", {Rule::prefer_scan}, "IndexRange"},
       nothing,
       kPlayers / 5.0},
      {"kHashInsert",
       kHashInsert,
       {"SELECT count(*) FROM (SELECT DISTINCT account FROM Player) a", {}, "HashAggregate"},
       players,
       kPlayers},
      {"kHashFind", kHashFind, {by_team, {Rule::dense_aggregate}, "HashAggregate"}, units, kUnits},
      {"kDenseFind", kDenseFind, {by_team, {}, "DenseAggregate"}, units, kUnits},
      {"kBitmap",
       kBitmap,
       {"SELECT sum(xp) FROM Unit u JOIN Hero h ON h.id = u.hero",
        {Rule::direct_lookup, Rule::hash_join, Rule::reorder_joins},
        "BitmapJoin"},
       units,
       kUnits + kHeroes},
      {"kSortRow",
       kSortRow,
       {"from Player p | sort p.gold | skip 49999 | select p.id", {}, "Sort"},
       players,
       kPlayers},
      {"kCompare",
       kCompare,
       {"from Player p | sort p.gold | take 1000 | select p.id", {}, "TopN"},
       nothing,
       heap_steps},
      {"kSqliteStart",
       kSqliteStart,
       {"SELECT sum(m.points) FROM Guild g JOIN Match m ON m.id = g.id * 37",
        {Rule::reorder_joins, Rule::hash_join, Rule::bitmap_join},
        "SqliteProbe"},
       nothing,
       kGuilds},
      {"kSqliteRow", kSqliteRow, none_fetched, nothing, kMatches},
      {"kSqliteFetch", kSqliteFetch, {"SELECT sum(points) FROM Match"}, none_fetched, kMatches},
  };
}

std::vector<std::string> mixed_queries() {
  return {
      // One table: a scan or an index.
      "SELECT sum(power) FROM Item WHERE kind = 0",
      "SELECT sum(power) FROM Item WHERE kind = 17",
      "SELECT sum(gold) FROM Player WHERE score BETWEEN 5000 AND 6000",
      "SELECT sum(gold) FROM Player WHERE score > 300000",
      "SELECT sum(xp) FROM Unit WHERE team = 3 AND cell IN (5, 50, 500)",
      "SELECT id, score FROM Player WHERE level > 10 ORDER BY score DESC LIMIT 10",
      // Frame rows to saved rows.
      "SELECT sum(h.gold) FROM Unit u JOIN Hero h ON h.id = u.hero",
      "SELECT count(*) FROM Unit u JOIN Hero h ON h.id = u.hero WHERE h.level > 50",
      "SELECT sum(h.gold) FROM Hero h JOIN Unit u ON u.hero = h.id WHERE u.health < 3",
      "SELECT sum(u.xp) FROM Unit u JOIN Hero h ON h.id = u.cell WHERE h.level = 7",
      "SELECT sum(u.xp) FROM Unit u JOIN Player p ON p.id = u.cell WHERE p.score < 2000",
      "SELECT sum(u.xp) FROM Unit u JOIN Guild g ON g.id = u.cell WHERE g.name LIKE 'a%'",
      "SELECT count(*) FROM Unit u JOIN Player p ON p.id = u.hero WHERE p.name LIKE '%ab%'",
      "SELECT sum(i.power) FROM Item i JOIN Unit u ON i.owner = u.hero WHERE u.cell = 42",
      "SELECT count(*) FROM Unit u JOIN Hero h ON h.gold = u.cell WHERE h.level < 20",
      "SELECT h.level, count(*) FROM Unit u JOIN Hero h ON h.id = u.hero GROUP BY h.level",
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): a long statement takes two lines.
      "SELECT u.id, h.gold FROM Unit u JOIN Hero h ON h.id = u.hero WHERE u.health < 30 ORDER BY h.gold "
      "DESC, u.id LIMIT 10",
      // With a second table of the domain.
      "SELECT sum(h.gold) FROM Hero h JOIN Unit u ON u.hero = h.id JOIN Burning f ON f.id = u.id",
      "SELECT sum(h.gold) FROM Unit u JOIN Body b ON b.id = u.id JOIN Hero h ON h.id = u.hero WHERE b.x < "
      "100 AND u.health < 50",
      "SELECT sum(i.power) FROM Item i JOIN Unit u ON u.hero = i.owner JOIN Burning f ON f.id = u.id WHERE "
      "f.heat > 90",
      "SELECT g.tier, count(*) FROM Unit u JOIN Player p ON p.id = u.hero JOIN Guild g ON g.id = p.guild "
      "WHERE u.team = 2 GROUP BY g.tier",
      // With a table on disk.
      "SELECT sum(m.points) FROM Unit u JOIN Match m ON m.hero = u.hero WHERE u.cell = 9",
      "SELECT sum(m.points) FROM Unit u JOIN Match m ON m.hero = u.hero WHERE u.health < 20",
      "SELECT count(*) FROM Unit u JOIN Match m ON m.id = u.hero WHERE m.map = 3 AND u.health < 20",
      "SELECT sum(u.xp) FROM Unit u JOIN Match m ON m.points = u.cell WHERE m.hero = 77",
      "SELECT sum(m.points) FROM Match m JOIN Hero h ON h.id = m.hero WHERE h.level = 100 AND h.gold < 50000",
      "SELECT m.map, sum(f.heat) FROM Match m JOIN Burning f ON f.id = m.id GROUP BY m.map",
      // Saved rows alone, and subqueries.
      "SELECT sum(i.power) FROM Item i JOIN Player p ON p.id = i.owner WHERE p.guild = 12",
      "SELECT sum(p.gold) FROM Player p JOIN Item i ON i.owner = p.id WHERE i.power > 900 AND p.level > 50",
      "SELECT sum(p.gold) FROM Guild g JOIN Player p ON p.guild = g.id WHERE g.tier < 5",
      "SELECT count(*) FROM Guild g WHERE EXISTS (SELECT 1 FROM Burning f WHERE f.heat = g.id)",
      "SELECT count(*) FROM Hero h LEFT JOIN Unit u ON u.cell = h.id WHERE h.level = 3",
  };
}

}  // namespace bench
