// Saves, worlds and running games under content that changes.
#include "tests/content/support.h"

namespace tidepool::testing {
namespace {

using armoury::Item;

const char* const kFirstItems = "code,price\nLamp,5\nRope,3\n";
const char* const kAxeOnTop = "code,price\nAxe,9\nLamp,5\nRope,4\n";

struct Armoury {
  Folder folder;
  Options options{.path = folder / "save.db", .content = folder / "content.db"};

  Armoury() {
    build(kFirstItems);
    Database db = open();
    ask(db, "insert Bag { item = 2 }");
    ask(db, "insert Drop { item = 2 }");
    must(db.save_world("camp"));
  }
  void build(const std::string& items) const { build_content(options.content, {sheet("Item", items)}); }
  Result<Database> attempt() const { return open_armoury(BackEnd::generated, options); }
  Database open() const { return must(attempt()); }
  std::vector<std::uint8_t> content_bytes() const {
    const std::string bytes = bytes_of(options.content);
    return {bytes.begin(), bytes.end()};
  }
};

TEST_CASE_FIXTURE(Armoury, "a save follows a key once, and a reader changes no file") {
  build(kAxeOnTop);
  const std::string before = bytes_of(options.path);
  options.read_only = true;
  {
    Database reader = open();
    CHECK(keys_in(reader, "Bag") == "Rope");
  }
  CHECK((bytes_of(options.path) == before));
  options.read_only = false;
  int steps = 0;
  options.migration.step = [&](MigrationStep& /*step*/) { ++steps; };
  CHECK(open().migration_report().changes == std::vector<std::string>{"follow 1 key of Item to its new id"});
  CHECK(open().migration_report().changes.empty());
  CHECK(steps == 0);
  CHECK(run_sql(options.path, "SELECT item FROM Bag") == "3");
}

TEST_CASE_FIXTURE(Armoury, "a step gives the rows of a key that is gone another") {
  build("code\nCord\nLamp\n");
  CHECK_FAILS(incompatible, "Bag.item: in 1 row it refers to Item `Rope`, which the content no longer has",
              attempt());
  options.migration.step = [](MigrationStep& step) { step.execute("SELECT tidepool_id('Item', 'Twine')"); };
  CHECK(attempt().status().message().find("the content has no Item `Twine`") != std::string::npos);
  options.migration.step = [](MigrationStep& step) {
    step.execute(
        "UPDATE Bag SET item = tidepool_id('Item', 'Cord') FROM tidepool_old_Bag AS old "
        "WHERE old.id = Bag.id AND tidepool_old_key('Item', old.item) = 'Rope'");
    step.accept_loss("Bag.item");
  };
  {
    Database db = open();
    CHECK(keys_in(db, "Bag") == "Cord");
    CHECK_FAILS(incompatible, "Drop.item: in 1 row it refers to Item `Rope`", db.load_world("camp"));
  }
  options.migration.world_step = [](MigrationStep& step) {
    step.execute(
        "UPDATE \"Drop\" SET item = tidepool_id('Item', 'Cord') WHERE id IN "
        "(SELECT id FROM tidepool_old_Drop WHERE tidepool_old_key('Item', item) = 'Rope')");
    step.accept_loss("Drop.item");
  };
  Database db = open();
  must(db.load_world("camp"));
  CHECK(keys_in(db, "Drop") == "Cord");
}

TEST_CASE_FIXTURE(Armoury, "an id that had no row does not come to have one") {
  {
    Database db = open();
    ask(db, "insert Drop { item = 2 }");
    ask(db, "insert Drop { item = 3 }");
    ask(db, "insert Drop { item = -1 }");
    must(db.save_world("camp"));
  }
  build(kAxeOnTop);
  Database db = open();
  must(db.load_world("camp"));
  CHECK(ask(db, "from Drop d | select d.item") == "3;0;-1");
}

TEST_CASE_FIXTURE(Armoury, "scenes, encoded snapshots and backups follow too") {
  std::vector<std::uint8_t> scene;
  std::vector<std::uint8_t> snapshot;
  {
    Database db = open();
    ask(db, "insert Drop { item = 1 }");
    scene = must(db.encode_scene({}));
    snapshot = must(db.encode(must(db.snapshot())));
    must(db.backup(folder / "slot.db"));
  }
  build(kAxeOnTop);
  options.path = folder / "slot.db";
  Database db = open();
  must(db.restore(must(db.decode(snapshot))));
  must(db.decode_scene(scene, {1}));
  CHECK(keys_in(db, "Drop") == "Lamp;Lamp");
  CHECK(keys_in(db, "Bag") == "Rope");
}

TEST_CASE("a save of format 1 takes its first content as the truth") {
  const Folder folder;
  const Options options{.path = folder / "save.db", .content = folder / "content.db"};
  std::filesystem::copy_file(detail::path_of(TIDEPOOL_SOURCE_DIR "/tests/content/bag-1.db"),
                             detail::path_of(options.path));
  std::filesystem::copy_file(detail::path_of(TIDEPOOL_SOURCE_DIR "/tests/content/items-1.db"),
                             detail::path_of(options.content));
  const std::string schema = R"(table Item(source: content) { id: int @id; code: string @unique }
      table Bag { id: int @id; item: int @relation(references: Item.id) })";
  const std::string owned = "from Bag b | join Item i (i.id == b.item) | select { i.id, i.code }";
  CHECK(Interpreted(schema, options).run(owned) == "2,Rope");
  must(load_csv_bytes(Interpreted(schema, {.content = options.content, .write_content = true}).database(),
                      "Item", "code\nAxe\nLamp\nRope\n", "items.csv"));
  CHECK(Interpreted(schema, options).run(owned) == "3,Rope");
}

TEST_CASE("keys are followed where the content's table is renamed, or another column becomes its key") {
  const Folder folder;
  const auto owned = [&](const std::string& table, const std::string& columns, const std::string& rows) {
    const std::string schema = "table " + table + "(source: content) { id: int @id; " + columns +
                               " }\ntable Bag { id: int @id; item: int @relation(references: " + table +
                               ".id) }";
    std::filesystem::remove(detail::path_of(folder / "content.db"));
    must(load_csv_bytes(
        Interpreted(schema, {.content = folder / "content.db", .write_content = true}).database(), table,
        rows, "items.csv"));
    return Interpreted(schema, {.path = folder / "save.db", .content = folder / "content.db"})
        .run(
            "from generate(1) g | filter !exists(from Bag) | insert Bag { item = 2 }; from Bag b | select "
            "b.item");
  };
  CHECK(owned("Item", "code: string @key", "code\nLamp\nRope\n") == "2");
  CHECK(owned("Thing", "code: string @key", "code\nRope\nLamp\n") == "1");
  CHECK(owned("Thing", "code: string @unique; tag: string @key", "code,tag\nLamp,Rope\nAxe,b\nRope,c\n") ==
        "3");
  CHECK(owned("Thing", "label: string @key", "label\nb\nc\n") == "2");
  CHECK(owned("Thing", "label: string @index", "id,label\n1,c\n2,b\n") == "1");
  CHECK(owned("Thing", "label: string @index", "id,label\n1,sea\n2,b\n") == "1");
}

TEST_CASE(
    "a world that is older than its relation or its key takes the first content after them as the truth") {
  const std::string keyed = "table Item(source: content) { id: int @id; code: string @key }\n";
  const std::string related =
      "ephemeral table Drop { id: int @id; item: int @relation(references: Item.id) }";
  for (const std::string& first : {keyed + "ephemeral table Drop { id: int @id; item: int }",
                                   "table Item(source: content) { id: int @id; code: string }\n" + related}) {
    const Folder folder;
    const auto open = [&](const std::string& schema, const std::string& rows) {
      std::filesystem::remove(detail::path_of(folder / "content.db"));
      must(load_csv_bytes(
          Interpreted(schema, {.content = folder / "content.db", .write_content = true}).database(), "Item",
          rows, "items.csv"));
      return Interpreted(schema, {.path = folder / "save.db", .content = folder / "content.db"});
    };
    const std::string dropped = "from Drop d | join Item i (i.id == d.item) | select i.code";
    open(first, "id,code\n1,Lamp\n2,Rope\n").run("insert Drop { item = 2 };\n.save_world camp");
    open(keyed + related, "code\nLamp\nRope\n");
    CHECK(open(keyed + related, "code\nAxe\nLamp\nRope\n").run(".load_world camp\n" + dropped) == "Rope");
    open(keyed + related, "code\nRope\nLamp\n").run(".load_world camp\n.save_world camp");
    CHECK(run_sql(folder / "save.db", "SELECT name FROM tidepool_worlds WHERE kind = 'keys'") == "content");
    CHECK(open(keyed + related, "code\nAxe\nLamp\nRope\n").run(".load_world camp\n" + dropped) == "Rope");
  }
}

TEST_CASE_FIXTURE(Armoury, "a key that is lost does not become the row with id 0") {
  build("id,code\n0,Fist\n1,Lamp\n");
  options.migration.allow_data_loss = true;
  Database db = open();
  must(db.load_world("camp"));
  CHECK(ask(db, "from Bag b | select b.item") == "-1");
  CHECK(ask(db, "from Drop d | select d.item") == "-1");
}

TEST_CASE("a singleton's default holds no id of the content in place") {
  Interpreted tool(R"(table Item(source: content) { id: int @id; code: string @key }
      singleton table Hand { item: int @relation(references: Item.id) })",
                   {.write_content = true});
  must(load_csv_bytes(tool.database(), "Item", "id,code\n0,Fist\n", "items.csv"));
  must(load_csv_bytes(tool.database(), "Item", "code\nAxe\nFist\n", "items.csv"));
  CHECK(tool.run("from Item i | filter i.code == \"Fist\" | select i.id") == "2");
}

TEST_CASE("a sheet that could be read as the wrong rows is refused, or says what it passes over") {
  std::string warnings;
  const auto log = [&](LogLevel /*level*/, std::string_view line) { warnings += line; };
  Database db = must(open_armoury(BackEnd::generated, {.write_content = true, .log = log}));
  const auto json = [&](const char* text) { return load_sheets(db, {{"Item", "sheet.json", text}}); };
  must(json(R"({"code": "Sword", "price": 3, "effects": [{"kind": "fire"}]})"));
  CHECK(ask(db, "from Item i | select { i.code, i.price }") == "Sword,3");
  CHECK_FAILS(invalid_argument, "may be one row, or have its rows in `parts`",
              json(R"({"code": "Sword", "parts": [{"code": "Hilt"}]})"));
  must(json(R"({"items": [{"code": "Lamp"}], "dlc": [{"code": "Crown"}]})"));
  CHECK(warnings.find("`dlc` is ignored") != std::string::npos);

  CHECK_FAILS(invalid_argument, "sheet.csv:1: this row looks like data",
              load_sheets(db, {sheet("Item", "Axe,9\ncode,price\nRope,3\n")}));
  must(load_sheets(db, {sheet("Item", "What it is,What it costs\ncode,price\nRope,3\n")}));
  CHECK(warnings.find("sheet.csv:1: this row is above the header") != std::string::npos);

  CHECK_FAILS(not_found, "no row of Item has that code",
              load_sheets(db, {sheet("Item", "code,made_from\nAxe,\nRope,1\n")}));
  CHECK_FAILS(already_exists, "the id 1 of `Crown` is that of `Axe`",
              load_sheets(db, {sheet("Item", "id,code\n1,Axe\n"), sheet("Item", "id,code\n1,Crown\n")}));
}

TEST_CASE_FIXTURE(Armoury, "content that is written beside an open save keeps the ids that are held") {
  options.content.clear();
  options.write_content = true;
  {
    Database db = open();
    CHECK_FAILS(constraint, "Bag.item refers to Item `Rope` by the id 2",
                load_sheets(db, {sheet("Item", "id,code\n2,Axe\n")}));
    CHECK_FAILS(constraint, "Bag.item refers to Item `Rope` by the id 2",
                load_sheets(db, {sheet("Item", "id,code\n7,Rope\n")}));
    must(load_sheets(db, {sheet("Item", "code\nAxe\nOil\nLamp\nRope\n")}));
    CHECK(ask(db, "from Item i | select i.code") == "Axe;Rope;Oil;Lamp");
    CHECK_FAILS(constraint, "Bag.item refers to Item `Rope`",
                load_sheets(db, {sheet("Item", "code\nAxe\n")}));
    ask(db, "insert Bag { item = 1 }");
  }
  options = {.path = options.path, .content = folder / "content.db"};
  build("code\nRope\nLamp\nAxe\n");
  Database db = open();
  CHECK(keys_in(db, "Bag") == "Rope;Axe");
}

TEST_CASE_FIXTURE(Armoury, "content opens from bytes, which need not outlast the open") {
  build_content(options.content, {sheet("Item", kAxeOnTop), sheet("Lore", "code,about\nknots,Rope\n")});
  std::vector<std::uint8_t> bytes = content_bytes();
  const auto open_bytes = [&](std::size_t size) {
    return open_armoury(BackEnd::interpreter, {.path = options.path, .content_bytes = {bytes.data(), size}});
  };
  for (const std::size_t size : {std::size_t{10}, std::size_t{4096}, bytes.size() - 1})
    CHECK_FAILS(corrupt, "the content in memory", open_bytes(size));
  Database db = must(open_bytes(bytes.size()));
  std::ranges::fill(bytes, 0);
  CHECK(keys_in(db, "Bag") == "Rope");
  CHECK(keys_in(db, "Lore", "about") == "Rope");
  CHECK_FAILS(refused, "`source: content`", db.table<Item>().insert({.code = "Oil"}));
  CHECK_FAILS(invalid_argument, "give the new content's bytes", db.reload_content());
  CHECK_FAILS(invalid_argument, "takes the place of `content`",
              open_armoury(BackEnd::generated, {.content = options.content, .content_bytes = bytes}));
}

TEST_CASE_FIXTURE(Armoury, "a reload changes rows and views, and no id that is held" *
                               doctest::skip(!has_posix_files())) {
  for (const BackEnd back_end : {BackEnd::generated, BackEnd::interpreter}) {
    build(kFirstItems);
    options.durability = Durability::none;
    Database db = must(open_armoury(back_end, options));
    must(db.load_world("camp"));
    const Snapshot before = must(db.snapshot());
    build_content(options.content, {sheet("Item", "code,price,made_from\nAxe,9,Rope\nRope,4,\n"),
                                    sheet("Lore", "code,about\nchopping,Axe\n")});
    must(db.reload_content());
    const std::string items = "from Item i | select { i.id, i.code, i.price, i.made_from }";
    CHECK(ask(db, items) == "2,Rope,4,null;3,Axe,9,2");
    CHECK(ask(db, "from Dear d | select d.code") == "Axe");
    CHECK(keys_in(db, "Lore", "about") == "Axe");
    must(db.restore(before));
    CHECK(keys_in(db, "Drop") == "Rope");

    build("code\nAxe\n");
    CHECK_FAILS(constraint, "Bag.item refers to Item `Rope`", db.reload_content());
    write_bytes(options.content, "not a database at all, but long enough to be looked at");
    CHECK_FAILS(corrupt, "content.db", db.reload_content());
    CHECK(ask(db, items) == "2,Rope,4,null;3,Axe,9,2");
    CHECK(keys_in(db, "Lore", "about") == "Axe");
    CHECK_FAILS(refused, "`source: content`", db.table<Item>().erase(3));

    build(kFirstItems);
    must(db.reload_content(content_bytes()));
    CHECK(ask(db, items) == "1,Lamp,5,null;2,Rope,3,null");
    CHECK(ask(db, "from Lore").empty());
  }
}

}  // namespace
}  // namespace tidepool::testing
