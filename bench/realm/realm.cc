// Fills the tables with seeded random rows.
#include "bench/realm/realm.h"

#include "bench/realm/declared.h"
#include "tidepool/detail/concat.h"
#include "tidepool/prepare.h"
#include "tidepool/random.h"

namespace bench {
namespace {

using tidepool::detail::concat;

tidepool::PreparedStatement writer(tidepool::Database& database, const std::string& text) {
  auto statement = tidepool::prepare(database, text, {.allow_writes = true, .limits = {0, 0}});
  require(statement.status());
  return *std::move(statement);
}

// A number below `count` for the row `i`. Each stream is unrelated to the others.
std::string roll(int stream, int count, const char* row = "i") {
  return concat("rand_int(rand_hash(", stream, ", ", row, "), ", count, ")");
}

void add_named(tidepool::Database& database, int count, const std::string& text) {
  tidepool::PreparedStatement insert = writer(database, text);
  require(database.transaction([&]() -> tidepool::Status {
    for (int id = 1; id <= count; ++id) {
      TIDEPOOL_TRY(insert.bind("id", id));
      TIDEPOOL_TRY(insert.bind("name", player_name(id)));
      TIDEPOOL_TRY(insert.run().status());
    }
    return {};
  }));
}

}  // namespace

std::string player_name(int id) {
  std::string name;
  for (std::uint32_t bits = static_cast<std::uint32_t>(id) * 2654435761U; name.size() < 7; bits /= 26)
    name += static_cast<char>('a' + bits % 26);
  return name;
}

void fill_realm(tidepool::Database& database) {
  add_named(database, kGuilds,
            concat("insert Guild { id = @id, name = @name, tier = ", roll(1, 10, "@id"), " }"));
  add_named(database, kPlayers,
            concat("insert Player { id = @id, name = @name, account = @id * 7919, guild = 1 + ",
                   roll(2, kGuilds, "@id"), ", level = 1 + ", roll(3, 100, "@id"),
                   ", region = ", roll(4, 16, "@id"), ", score = ", roll(5, kScores, "@id"),
                   ", gold = ", roll(6, 100'000, "@id"), ", rating = (", roll(7, 24'000, "@id"),
                   " as double) / 8.0, seen = ", roll(8, 365, "@id"), " }"));
  const auto add = [&](int count, const std::string& effects) {
    require(writer(database, concat("from generate(", count, ") i | ", effects)).run().status());
  };
  // Half of all items are of one kind.
  add(kItems, concat("insert Item { owner = 1 + ", roll(9, kPlayers), ", kind = ", roll(10, 2), " * (1 + ",
                     roll(11, 200), "), power = ", roll(12, 1000), " }"));
  add(kHeroes, concat("insert Hero { level = 1 + ", roll(13, 100), ", gold = ", roll(14, 100'000), " }"));
  add(kMatches, concat("insert Match { hero = 1 + ", roll(15, kHeroes), ", map = ", roll(16, 20),
                       ", points = ", roll(17, 5000), " }"));
  add(kUnits, concat("let u = insert Unit { hero = 1 + ", roll(18, kHeroes), ", health = ", roll(19, 100),
                     ", xp = ", roll(20, 1'000'000'000), ", team = ", roll(21, 8),
                     ", cell = ", roll(22, 5000), " } | upsert Body for u { x = ", roll(23, 1000),
                     " as float, y = ", roll(24, 1000), " as float }"));
  require(writer(database, concat("from Unit u | filter ", roll(25, 100, "u.id"),
                                  " == 0 | upsert Burning for u { heat = u.health }"))
              .run()
              .status());
  check_statistics(database, TIDEPOOL_SOURCE_DIR "/bench/realm/realm.stats");
}

}  // namespace bench
