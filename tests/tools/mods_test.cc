// Mods of a built game.
#include "tidepool/mods.h"

#include "tests/tools/forge.h"

namespace tidepool::testing {
namespace {

const std::vector<Mod> kRunes = {{"runes.tide", R"(
import "forge.tide"
enum Sign { sun, moon }
ephemeral table Rune(track: changes) { id: int @id; sign: Sign; glow: int }
extend domain Thing { Rune }
ephemeral table Wisp { id: int @id; age: int }
ephemeral table Haze { id: int @id }
entity domain Ghost { Haze }
table Lore { id: int @id; smith: int @relation(references: Smith.id); words: string }
view Glow { from Rune r | aggregate { total = sum(r.glow) } }
)"},
                                 {"carving.tide", R"(
import "runes.tide"
system carve(phase: late_update) { from Ore o | filter o.heat == 2 | upsert Rune for o { sign = Sign.moon, glow = purity(o.metal) } | call learn() }
system blow_out(phase: frame_start) { from Rune r | lookup Spark s on id (1) | set { s.life = -1 } }
command learn() { insert Lore { smith = 1, words = "moon" } }
)"}};

Result<forge::Database> open_modded(const std::string& path, std::span<const Mod> mods) {
  return tidepool::open_with_mods<forge::Database>({.path = path}, mods, {.work = 1'000'000});
}

TEST_CASE("a mod's tables and routines join a built game, its save and its worlds") {
  const Folder folder;
  std::uint64_t digest = 0;
  {
    forge::Database db = must(open_modded(folder / "save.db", kRunes));
    must(db.table<forge::Smith>().insert({.id = 1, .name = "smith"}));
    must(db.pour("kept", {}));
    const auto doomed = must(db.spawn(forge::Ore{}));
    play(db, 3);
    CHECK(ask(db, "from Rune r | sort r.glow | select { r.sign, r.glow }") == "moon;1;moon;24;");
    must(db.destroy(doomed));
    play(db, 1);
    CHECK(ask(db, "from Glow g | select g.total") == "24;");
    CHECK(ask(db, "from Hottest h | select h.heat") == "4;");
    CHECK(must(db.hot(0)) == std::vector<forge::hot::Row>{{4, "kept"}});
    CHECK(must(db.pay(1, 2)) == 2);
    must(db.save_world("modded"));
    digest = db.digest();
  }
  {
    forge::Database plain = must(forge::Database::open({.path = folder / "save.db"}));
    must(plain.load_world("modded"));
    CHECK(must(plain.hot(0)).size() == 1);
    must(plain.save_world("modded"));
  }
  forge::Database db = must(open_modded(folder / "save.db", kRunes));
  must(db.load_world("modded"));
  CHECK(db.digest() == digest);
  CHECK(ask(db, "from Lore l | select l.words") == "moon;moon;");
  CHECK(
      Draft().edit("kHeating = 1", "kHeating = 5").edit("s.coins += @coins", "s.coins -= @coins").load(db) ==
      "changed pay, warm");
  play(db, 1);
  must(db.pay(1, 1));
  CHECK(ask(db, "from Ore o | join Rune r (r.id == o.id) | select o.heat") == "9;");
  CHECK(must(db.purse(1))->coins == 1);
}

TEST_CASE("a built system that skips quiet rows sees what a mod stores") {
  forge::Database db = must(open_modded("", kRunes));
  must(db.table<forge::Smith>().insert({.id = 1, .name = "smith"}));
  must(db.frame().set_enabled("share", false));
  must(db.spawn(forge::Spark{.life = 5}));
  must(db.spawn(forge::Ore{}));
  play(db, 4);
  CHECK(ask(db, "from Spark s | aggregate count()") == "0;");
}

TEST_CASE("a mod is held to its limits") {
  const Mod spin[] = {{"spin",
                       "system spin(phase: frame_end) { from generate(2000000000) i | set { Furnace.melted = "
                       "Furnace.melted * 3 + i } }"}};
  forge::Database db = must(open_modded("", spin));
  CHECK_FAILS(limit_exceeded, "system `spin` failed", db.frame().step());
  Draft().edit("kHeating = 1", "kHeating = 5").load(db);
  CHECK_FAILS(limit_exceeded, "1000000 steps", db.frame().step());
  const Mod flood[] = {
      {"flood", "system flood(phase: update) { from generate(900000) i | insert Spark { life = i } }"}};
  db = must(tidepool::open_with_mods<forge::Database>({.workers = 2}, flood, {.memory = 1 << 20}));
  CHECK_FAILS(limit_exceeded, "bytes of memory", db.frame().step());
  CHECK(db.table<forge::Spark>().size() == 0);
}

TEST_CASE("a mod does not take over the tables of another") {
  for (const std::string kind : {"", "ephemeral "}) {
    const Folder folder;
    const auto visit = [&](const std::string& name) -> Result<std::string> {
      const std::vector<Mod> mods = {{name, kind + "table Setting { id: int @id; n: int }"}};
      TIDEPOOL_TRY_VALUE(db, open_modded(folder / "save.db", std::span(mods).first(name.empty() ? 0 : 1)));
      TIDEPOOL_TRY(name == "first" ? attempt(db, "insert Setting { n = 7 }").status()
                                   : db.load_world("world"));
      TIDEPOOL_TRY(db.save_world("world"));
      return name.empty() ? "" : ask(db, "from Setting s | select s.n");
    };
    must(visit("first"));
    CHECK_FAILS(incompatible, "`Setting` of the mod `first`, and the mod `second`", visit("second"));
    must(visit(""));
    CHECK_FAILS(incompatible, "`Setting` of the mod `first`, and the mod `second`", visit("second"));
    CHECK(must(visit("mods/first.tide")) == "7;");
  }
}

TEST_CASE("a mod that a built game cannot take is refused before the save is made") {
  const Folder folder;
  const auto open = [&](const std::string& source) {
    return open_modded(folder / "save.db", std::vector<Mod>{{"bad.tide", source}});
  };
  CHECK_FAILS(compile, "bad.tide:2:18: error", open("\nquery q() { from Nothing n }"));
  CHECK_FAILS(compile, "already declared", open("system warm(phase: update) { set { Furnace.fuel = 1 } }"));
  CHECK_FAILS(incompatible, "the column `Ore.luck` is new",
              open("extend table Ore { luck: int @default(0) }"));
  CHECK_FAILS(incompatible, "domain of `Spark`", open("entity domain Air { Spark }"));
  CHECK_FAILS(incompatible, "extern fn quit() -> int", open("extern fn quit() -> int"));
  CHECK_FAILS(invalid_argument, "a name of its own",
              open_modded(folder / "save.db", std::vector<Mod>{{"a", ""}, {"a", ""}}));
  CHECK(folder.list().empty());
}

}  // namespace
}  // namespace tidepool::testing
