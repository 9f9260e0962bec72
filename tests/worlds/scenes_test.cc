// Scenes that are saved, and loaded into their own world and into others.
#include "tests/persistent/support.h"

namespace tidepool::testing {
namespace {

const std::string kLevel = R"(
  struct Link { to: handle(Node); weight: int }
  ephemeral table Node {
    id: int @id; name: string(8); depth: int
    parent: handle(Node) @default(none) @parent(depth: depth, max_depth: 7) @on_delete(cascade)
    foe: handle(Node) @default(none) @on_delete(clear)
  }
  ephemeral table Path(layout: packed) { id: int @id; link: Link }
  entity domain Thing { Node, Path }
  ephemeral table Lamp { id: int @id; holder: handle(Node) }
)";

// A hero stays outside scene 1, whose guard has him for a foe. The cave's id is above its child's.
const std::string kBuild = R"(
  insert Node { name = "hero" };
  .scene 1
  from Node h | let g = insert Node { name = "guard", foe = entity_handle(h) } | insert Lamp { holder = g };
  from Node g | filter g.name == "guard" | let c = insert Node { name = "cave" }
    | upsert Path for c { link = Link { to = entity_handle(g), weight = 3 } };
  from Node g | join Node c on scan (g.name == "guard" && c.name == "cave") | set { g.parent = entity_handle(c) };
  from Lamp l | disable l;
  .scene 0
)";

const std::string kGuards = R"(
  from Lamp l including disabled | join Node g on ref (l.holder) | join Path p on ref (g.parent)
  | left join Node f on ref (g.foe) | select { g.depth, own = p.link.to == l.holder, foe = f.name ?? "-" })";

TEST_CASE("a scene loads any number of times, each with handles of its own") {
  Interpreted game(kLevel);
  game.run(kBuild + ".save_scene cave 1\n.load_scene cave 2\n.load_scene cave 2");
  CHECK(game.run(kGuards) == "1,true,hero;1,true,hero;1,true,hero");
  CHECK(game.run("from Lamp") == "");
  CHECK(game.run("from Lamp l including disabled | group l.holder (aggregate { n = count() }) | select n") ==
        "1;1;1");
  CHECK(game.run(".unload 2\nfrom Node | aggregate { n = count() }") == "3");
  CHECK(game.run(".unload 1\nfrom Node h | delete entity h; insert Node { name = \"other\" };\n.load_scene "
                 "cave 0\n" +
                 kGuards) == "1,true,-");
  CHECK(game.database().scenes() == std::vector<Scene>{{0}});
  CHECK(must(game.database().worlds()).empty());
  CHECK_FAILS(not_found, "no saved world named `cave`", game.database().load_world("cave"));
  game.run(".erase_scene cave");
  CHECK_FAILS(not_found, "no saved scene named `cave`", game.database().load_scene("cave", {1}));
}

TEST_CASE("a handle that left a scene reaches its entity only in the world that it was saved from") {
  const Folder folder;
  const Options options{.path = folder / "save.db"};
  Interpreted(kLevel, options).run(kBuild + ".save_scene cave 1\n.unload 1\n.save_world w");
  CHECK(Interpreted(kLevel, options).run(".load_world w\n.load_scene cave 1\n" + kGuards) == "1,true,hero");
  CHECK(
      Interpreted(kLevel, options).run("insert Node { name = \"twin\" };\n.load_scene cave 1\n" + kGuards) ==
      "1,true,-");
}

TEST_CASE("scenes come from the content file, unless the save has one of that name") {
  const Folder folder;
  std::string schema = kLevel;
  SUBCASE("with no content table") {}
  SUBCASE("with one") { schema += "table Kind(source: content) { id: int @id }"; }
  Interpreted(schema, {.content = folder / "content.db", .write_content = true})
      .run(kBuild + ".save_scene cave 1\n.save_scene hero 0");
  const std::string content = bytes_of(folder / "content.db");
  Interpreted game(schema, {.path = folder / "save.db", .content = folder / "content.db"});
  CHECK(game.run(".load_scene cave 1\n" + kGuards) == "1,true,-");
  game.run("from Node n | set { n.name = \"looted\" };\n.save_scene cave 1\n.unload 1");
  CHECK(must(game.database().saved_scenes()).size() == 2);
  CHECK(game.run(".load_scene cave 1\nfrom Node | select name") == "looted;looted");
  CHECK(game.run(".unload 1\n.erase_scene cave\n.load_scene cave 1\nfrom Node | sort name | select name") ==
        "cave;guard");
  CHECK_FAILS(refused, "`cave` is in the content file", game.database().erase_scene("cave"));
  CHECK((bytes_of(folder / "content.db") == content));
}

TEST_CASE("a scene's own bytes are converted as a world is, and load whole or not at all") {
  Interpreted tool(kLevel);
  tool.run(kBuild);
  const std::vector<std::uint8_t> bytes = must(tool.database().encode_scene({1}));
  CHECK_FAILS(invalid_argument, "decode_scene()", tool.database().decode(bytes));

  const auto edited = [](std::string_view before, std::string_view after) {
    return std::string(kLevel).replace(kLevel.find(before), before.size(), after);
  };
  Interpreted moved(edited("Node, Path }", "Node, Path, Lamp }"));
  REQUIRE_OK(moved.database().decode_scene(bytes, {5}));
  CHECK(moved.run(kGuards) == "1,true,-");
  CHECK_FAILS(incompatible, "Node.name: its value does not fit",
              Interpreted(edited("string(8)", "string(4)")).database().decode_scene(bytes, {1}));

  Interpreted full(edited("table Lamp", "table Lamp(max_capacity: 1)"));
  Database& db = full.database();
  REQUIRE_OK(db.decode_scene(bytes, {1}));
  const std::uint64_t digest = db.digest();
  CHECK_FAILS(constraint, "max_capacity", db.decode_scene(bytes, {2}));
  CHECK_FAILS(corrupt, "damaged", db.decode_scene(std::span(bytes).first(bytes.size() - 1), {2}));
  CHECK(db.digest() == digest);
}

}  // namespace
}  // namespace tidepool::testing
