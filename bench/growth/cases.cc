// The cases, on the interpreter, since several make their schemas at run time.
#include "bench/growth/cases.h"

#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>

#include "bench/measure.h"
#include "src/compiler/driver/console.h"
#include "src/compiler/driver/interpreted.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace bench {
namespace {

using tidepool::Code;
using tidepool::detail::concat;
using Compiled = std::shared_ptr<const tidepool::compiler::Compilation>;

// Processor time, which other programs on the machine hardly move.
template <class Work>
double thread_seconds_of(Work&& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
  };
  const double start = now();
  work();
  return now() - start;
}

Compiled compile(const std::string& schema) {
  tidepool::sql::Diagnostics diagnostics;
  Compiled compiled = tidepool::compiler::compile("growth.tide", schema, {}, diagnostics);
  if (!compiled) require({Code::compile, diagnostics.render()});
  return compiled;
}

class Game {
 public:
  explicit Game(Compiled compiled, const tidepool::Options& options = {})
      : compiled_(std::move(compiled)), database_(tidepool::compiler::open_interpreted(compiled_, options)) {
    require(database_.status());
  }

  tidepool::Database& database() { return *database_; }

  /// Gives the first value of the result, if there is one.
  std::string run(const std::string& statement) {
    const auto rows = tidepool::compiler::Console(*compiled_, *database_).run({statement, "growth"});
    require(rows.status());
    return rows->size() != 0
               ? tidepool::format_value(database_->catalog(), rows->columns()[0].type, rows->cell(0, 0))
               : "";
  }

  void expect(const std::string& query, std::int64_t wanted) {
    if (const std::string found = run(query); found != concat(wanted))
      require({Code::corrupt, concat("`", query, "` gives ", found, ", and not ", wanted)});
  }

 private:
  Compiled compiled_;
  tidepool::Result<tidepool::Database> database_;
};

// The same scenes go at both sizes, so the ratio should be near 1.
double unload_scenes(int scenes) {
  constexpr int kEntities = 100;
  constexpr std::uint32_t kUnloaded = 500;
  Game game(
      compile(concat("ephemeral table Prop { id: int @id; room: int }\n"
                     "system fill(room: int) on call { from generate(",
                     kEntities, ") i | insert Prop { room = @room } }")));
  tidepool::Database& database = game.database();
  for (std::int32_t room = 1; room <= scenes; ++room) {
    require(database.in_scene({static_cast<std::uint32_t>(room)}, [&] {
      return database.world().call(0, reinterpret_cast<const std::byte*>(&room));
    }));
  }
  const double seconds = thread_seconds_of([&] {
    for (std::uint32_t room = 1; room <= kUnloaded; ++room) require(database.unload_scene({2 * room}));
  });
  game.expect("select count(*) from Prop", (scenes - std::int64_t{kUnloaded}) * kEntities);
  game.expect(concat("select count(*) from Prop where room % 2 = 0 and room <= ", 2 * kUnloaded), 0);
  return seconds;
}

// Each row has a square of a board to itself, in scattered order. It counts the rows within one and a half
// squares, which are those on the squares around it, and then shifts within its square.
double search_and_move(int rows) {
  const auto side = static_cast<std::int64_t>(std::sqrt(rows));
  Game game(compile(R"(
      ephemeral table Ant { id: int @id; x: float; y: float; near: int; @@index(fields: [x, y], kind: grid, cell: 12) }
      system crawl(phase: update) {
          from Ant a
          | let seen = (from Ant b
              | filter b.x between a.x - 12 and a.x + 12 && b.y between a.y - 12 and a.y + 12
              | aggregate { n = count() })
          | set { a.near = seen.n as int, a.x += 1, a.y += 1 }
      })"));
  // A prime that divides neither side visits every square once.
  game.run(concat("from generate(", side * side, ") i | let square = (i as long) * 7919 % ", side * side,
                  " | insert Ant { x = (square % ", side, " * 8) as float, y = ((square - square % ", side,
                  ") * 8 / ", side, ") as float, near = 0 }"));
  const double seconds = thread_seconds_of([&] { require(game.database().frame().step()); });
  game.expect("select sum(near) from Ant", (3 * side - 2) * (3 * side - 2));
  game.expect("from Ant a | filter (a.x as int) % 8 == 1 | aggregate { n = count() }", side * side);
  return seconds;
}

// The first `changed` tables have one more column.
Compiled compile_tables(int tables, int changed) {
  std::string schema;
  for (int table = 0; table < tables; ++table) {
    schema += concat("table T", table, " { id: int @id; name: string; score: int @index",
                     table < changed ? "; extra: int @default(7)" : "", " }\n");
  }
  return compile(schema);
}

double migrate(int tables, int changed) {
  const std::filesystem::path folder = "bench-growth-files";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  const tidepool::Options options{.path = (folder / "save.db").string()};
  {
    Game before(compile_tables(tables, 0), options);
    require(before.database().transaction([&] {
      for (int table = 0; table < tables; ++table) {
        TIDEPOOL_TRY(tidepool::load_csv_bytes(before.database(), concat("T", table),
                                              concat("name,score\na,1\nb,", table, "\n"), "rows"));
      }
      return tidepool::Status();
    }));
  }
  const Compiled compiled = compile_tables(tables, changed);
  std::optional<Game> after;
  const double seconds = thread_seconds_of([&] { after.emplace(compiled, options); });
  after->expect(concat("select sum(score + extra) from T", changed - 1), changed + 14);
  after->expect(concat("select sum(score) from T", tables - 1), tables);
  if (std::ssize(after->database().migration_report().changes) != changed)
    require({Code::corrupt, "the migration does not report one change for each table"});
  after.reset();
  std::filesystem::remove_all(folder);
  return seconds;
}

double load_chain(int rows) {
  Game game(compile(concat(
      "ephemeral table Link { id: int @id; parent: handle(Link) @parent(depth: depth, max_depth: ", rows,
      "); depth: int }")));
  std::string text = "id,parent\n";
  for (int id = 1; id <= rows; ++id) text += concat(id, ",", id < rows ? concat(id + 1) : "none", "\n");
  const double seconds = thread_seconds_of(
      [&] { require(tidepool::load_csv_bytes(game.database(), "Link", std::move(text), "chain")); });
  game.expect(concat("select count(*) from Link where id + depth = ", rows), rows);
  return seconds;
}

// The same entities go at both sizes, so the ratio should be near 1.
double clear_handles(int rows) {
  constexpr int kDestroyed = 5000;
  Game game(compile("ephemeral table Pawn { id: int @id; friends: handle(Pawn)[3] @on_delete(clear) }"));
  game.run(concat("from generate(", rows, ") i | insert Pawn { friends = [none, none, none] }"));
  game.run("from Pawn a | join Pawn b on id (a.id + 1) | set { a.friends[1] = entity_handle(b) }");
  tidepool::detail::World& world = game.database().world();
  const double seconds = thread_seconds_of([&] {
    for (std::uint32_t id = 2; id <= 2 * kDestroyed; id += 2)
      require(world.ephemeral().destroy(world.domain(0), world.domain(0).find(id)));
  });
  game.expect("from Pawn a | filter a.friends[1] == none | aggregate { n = count() }", kDestroyed + 1);
  return seconds;
}

constexpr std::array kCases = {
    GrowthCase{"Unload 500 scenes of N, each of 100 entities", 1000, unload_scenes},
    GrowthCase{"A system searches a grid and moves its N rows", 100000, search_and_move},
    GrowthCase{"Add one column in a save of N tables", 200, [](int tables) { return migrate(tables, 1); }},
    GrowthCase{"Change every table in a save of N", 80, [](int tables) { return migrate(tables, tables); }},
    GrowthCase{"Load a chain of N rows from CSV, children first", 6000, load_chain},
    GrowthCase{"Destroy 5,000 of N entities that arrays refer to", 20000, clear_handles},
};

}  // namespace

std::span<const GrowthCase> growth_cases() { return kCases; }

}  // namespace bench
