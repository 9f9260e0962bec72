// examples/colony, headless.
#include <filesystem>
#include <random>

#include "royalty.tide.h"
#include "src/compiler/driver/console.h"
#include "tests/persistent/support.h"
#include "tests/support/schemas.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/reload.h"
#include "tidepool/sheets.h"

namespace tidepool::testing {
namespace {

namespace fs = std::filesystem;

Database interpret(const std::string& file, const Options& options) {
  const std::vector<detail::ExternCode> externs = must(royalty::Database::open()).world().program().externs;
  return must(compiler::open_interpreted(compile_file("examples/colony/" + file), options, nullptr, externs));
}

std::string ask(Database& db, const std::string& statement) {
  static const auto kSchema = compile_file("examples/colony/royalty.tide");
  const compiler::ResultSet rows = must(compiler::Console(*kSchema, db).run({statement}));
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows.columns().size(); ++column)
      text += format_value(db.catalog(), rows.columns()[column].type, rows.cell(row, column)) + ";";
  }
  return text;
}

// The patch has whole sheets, in place of those of the first release.
std::string build_content(const std::string& path, bool is_patched) {
  const fs::path root = TIDEPOOL_SOURCE_DIR "/examples/colony";
  std::vector<SheetFile> files;
  for (const fs::path& sheet : fs::directory_iterator(root / "sheets")) {
    const fs::path patched = root / "patch" / sheet.filename();
    files.push_back({sheet.stem().string(), (is_patched && fs::exists(patched) ? patched : sheet).string()});
  }
  royalty::Database tool = must(royalty::Database::open({.content = path, .write_content = true}));
  must(load_sheets(tool, files));
  return path;
}

void play(Database& db, int ticks) {
  for (int tick = 0; tick < ticks; ++tick) REQUIRE_OK(db.frame().step());
}

TEST_CASE("the colony plays alike on both back ends") {
  const Folder folder;
  const Options options{.content = build_content(folder / "content.db", false)};
  royalty::Database generated = must(royalty::Database::open(options));
  Database interpreted = interpret("royalty.tide", options);
  for (int turn = 0; turn < 10; ++turn) {
    play(generated, 50);
    play(interpreted, 50);
    REQUIRE(generated.digest() == interpreted.digest());
  }
  CHECK_MESSAGE(generated.digest() == 0x8416dd870629fbd7U, "it is the same on every platform");
  CHECK(ask(generated, "history()") == ask(interpreted, "history()"));
  CHECK(ask(generated,
            "from Chronicle c | filter starts_with(c.entry, \"Disc\") | sort c.id | select c.tick") ==
        "20;50;90;150;270;");
  CHECK(ask(generated,
            "select { health_of(kind_named(\"Guard\")), health_of(kind_named(\"Raider\")), "
            "strength_of(kind_named(\"Chief\")), faction_of(kind_named(\"Guard\")) }") == "90;20;25;1;");
  // The guard has the things of three kinds. What it cannot wear is in its pack.
  CHECK(ask(generated,
            "from Item i | filter i.inside.name == \"Guard 0\" && i.worn != null | sort i.worn | select "
            "i.def.name") == "Sword;Mail;Pack;");
  CHECK(ask(generated,
            "from Item i | filter i.inside.inside.name == \"Guard 0\" && i.def.name == \"Ration\" "
            "| select i.inside.def.name") == "Pack;");
  CHECK(must(generated.stock()).at(0).count > 10);
  CHECK(ask(generated, "from Opinion o | sort o.of | select { o.of.name, o.score < 0 }") ==
        "Colony;true;Pirates;true;");
  CHECK_FALSE(must(generated.peers()).empty());
}

TEST_CASE("reloading the colony's own source at random frames changes no digest") {
  const Folder folder;
  const Options options{.content = build_content(folder / "content.db", false)};
  royalty::Database plain = must(royalty::Database::open(options));
  royalty::Database reloaded = must(royalty::Database::open(options));
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int turn = 0; turn < 12; ++turn) {
    CHECK(must(reload(reloaded, TIDEPOOL_SOURCE_DIR "/examples/colony/royalty.tide")).summary() ==
          "nothing changed");
    const auto frames = static_cast<int>(random() % 50);
    play(plain, frames);
    play(reloaded, frames);
    REQUIRE(plain.digest() == reloaded.digest());
  }
}

TEST_CASE("the colony's autosave survives a patch, and a spell without its DLC") {
  const Folder folder;
  const std::string belongings = "from Item i | sort i.id | select { i.id, i.def.name, i.inside.name }";
  const std::string honours =
      "from Pawn p | filter p.honour > 0 | sort p.name | select { p.name, p.honour, p.kind.name, "
      "entity_handle(p).style }";
  std::vector<std::string> before;
  {
    royalty::Database db = must(royalty::Database::open(
        {.path = folder / "save.db", .content = build_content(folder / "1.db", false)}));
    play(db, 330);
    must(db.save_world("autosave"));
    before = {ask(db, belongings), ask(db, honours), ask(db, "peers()")};
    REQUIRE(before[1].ends_with("Knight;"));
  }
  const Options patched{.path = folder / "save.db", .content = build_content(folder / "2.db", true)};
  {
    Database base = interpret("colony.tide", patched);
    must(base.load_world("autosave"));
    must(base.save_world("at once"));
    play(base, 20);
    must(base.save_world("autosave"));
  }
  royalty::Database db = must(royalty::Database::open(patched));
  CHECK(ask(db, "peers()") == before[2]);
  must(db.load_world("at once"));
  CHECK(ask(db, belongings) == before[0]);
  must(db.load_world("autosave"));
  CHECK(ask(db, honours) == before[1]);
  play(db, 100);
}

}  // namespace
}  // namespace tidepool::testing
