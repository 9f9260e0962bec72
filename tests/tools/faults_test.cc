// What a fault says of where it happened, and what of a schema reaches its generated files.
#include "src/compiler/emit/emitter.h"
#include "tests/tools/forge.h"

namespace tidepool::testing {
namespace {

TEST_CASE("a fault gives its place, its entity and its values, alike on both back ends") {
  on_both_back_ends({}, [](Database& db) {
    must(db.destroy(must(db.spawn(forge::Spark{}))));
    const auto spark = must(db.spawn(forge::Spark{}));
    db.singleton<forge::Furnace>().fuel = 0;
    CHECK(db.frame().step().message() ==
          detail::concat("system `share` failed at row ", spark.id, " of Spark (entity ", spark.id, ':',
                         spark.generation,
                         "): forge.tide:46:22: division by zero in 700 / 0; test the divisor first"));
  });
}

TEST_CASE("on the interpreter, a fault follows its line through a reload") {
  Database db = interpret_forge();
  CHECK(Draft().edit("// A small", "\n\n// A small").load(db) == "nothing changed");
  must(db.spawn(forge::Spark{}));
  db.singleton<forge::Furnace>().fuel = 0;
  CHECK_FAILS(division_by_zero, "forge.tide:48:22", db.frame().step());
}

TEST_CASE("a command's fault gives its place and its values") {
  forge::Database db = must(forge::Database::open());
  must(db.table<forge::Smith>().insert({.id = 1, .name = "smith", .coins = INT32_MAX}));
  const std::string compiled = db.pay(1, 2).status().message();
  CHECK(compiled.starts_with("forge.tide:66:"));
  CHECK(compiled.find("overflow: 2147483649 does not fit `int`") != std::string::npos);
  Database interpreted = interpret_forge();
  must(interpreted.table<forge::Smith>().insert({.id = 1, .name = "smith", .coins = INT32_MAX}));
  CHECK(attempt(interpreted, "pay(1, 2)").status().message() == compiled);
}

TEST_CASE("each kind of fault names its values as they are written") {
  Database db = interpret_forge();
  ask(db, "insert Mould { parent = none, grade = 1 }");
  const auto one = [&](const std::string& value) { return attempt(db, "from Mould m | select " + value); };
  CHECK_FAILS(overflow, "statement:1:23: overflow: 9223372036854775807 + 1 does not fit",
              one("9223372036854775807 + m.grade"));
  CHECK_FAILS(overflow, "18446744073709551615 * 2",
              one("18446744073709551615 as ulong * (m.grade + 1) as ulong"));
  CHECK_FAILS(division_by_zero, "in 2.5 / 0", one("2.5 as decimal / (m.grade - 1) as decimal"));
  CHECK_FAILS(out_of_range, "index 3 is not from 0 to 1", one("[7, 8][m.grade + 2]"));
  // A column counts characters, and the store is refused by the table.
  CHECK_FAILS(
      constraint, "statement:2:29: Mould.grade cannot be 9",
      attempt(db, "from Mould m\n| filter \"\xC3\xA9\xF0\x9F\x94\xA5\" != \"x{}\"    | set { m.grade = 9 }"));
}

TEST_CASE("comments reach the header, and lines the source") {
  const emit::Files files = must(emit::generate(compiler::module_of(*compile_file("tests/tools/forge.tide")),
                                                {"forge.tide", "forge", 1, "gen/"}));
  for (const char* piece :
       {"/// What a thing is made of.\nenum class Metal", "/// Soft, and dear.\n  gold = 1",
        "/// A lump in the furnace.\n/// It ends in a backslash \\ .\nstruct Ore {",
        "/// In degrees.\n  std::int32_t heat", "in a frame.\ninline constexpr std::int32_t kHeating",
        "from some heat on.\n  auto hot(", "labelled ore.\n  auto pour("})
    CHECK_MESSAGE(files.header.find(piece) != std::string::npos, piece);
  CHECK(files.header.find("#line") == std::string::npos);
  int returns = 0;
  for (std::size_t at = 0; (at = files.source.find(" \"gen/forge.tide.cc\"\n", at + 1)) != std::string::npos;
       ++returns) {
    const std::string_view before = std::string_view(files.source).substr(0, at);
    CHECK(before.ends_with(detail::concat("#line ", std::ranges::count(before, '\n') + 2)));
  }
  CHECK(returns > 5);
}

}  // namespace
}  // namespace tidepool::testing
