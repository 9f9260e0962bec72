// Sheets as designers keep them: keys, relations, layers, headings and JSON.
#include <algorithm>

#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

class Sheets : public Shell {
 public:
  Sheets() { run("cp \"$SOURCE\"/tests/cli/sheets/* ."); }

  /// The rows with no header, or else the errors.
  std::string rows(const std::string& arguments, const std::string& query = "from Item",
                   const std::string& schema = "items.tide") const {
    const Ran ran = run("tidepool run " + schema + " --format csv " + arguments + " -q '" + query + "'");
    return ran.status == 0 ? ran.out.substr(ran.out.find('\n') + 1) : ran.err;
  }
  std::string load(const std::string& name, const std::string& text,
                   const std::string& columns = "code, price") const {
    write(name, text);
    return rows("--load Item=" + name, "from Item | select { " + columns + " }");
  }
};

void check_has(const std::string& text, const std::string& piece) {
  CHECK_MESSAGE(contains(text, piece), text, " lacks ", piece);
}

TEST_CASE_FIXTURE(Sheets, "each shape of sheet gives its rows") {
  const std::string plain = "1,Lamp,5,1,0,0,0,0,,[]\n2,Rope,3,1,0,0,0,0,,[]\n";
  for (const char* file :
       {"blank-heading.csv", "extra-column.csv", "exponent.csv", "comments-and-types.csv --comments skip"})
    CHECK(rows(std::string("--load Item=") + file) == plain);
  CHECK(rows("--load Item=unreal.csv") == "1,Lamp,5,1,1,0.5,0,0.15,,[]\n2,Rope,3,20,0,0,1,0.025,,[]\n");
  CHECK(rows("--load Item=blank-cells.csv") == "1,Lamp,5,1,0,0,0,0,,[]\n2,Rope,3,20,0,0,0,0,,[]\n");
  CHECK(rows("--load Item=by-name.csv") == "1,Lamp,5,1,0,0,0,0,2,\"[1, 2]\"\n2,Rope,3,1,0,0,0,0,,[]\n");
  CHECK(rows("--load Item=items.json") == "1,Lamp,5,1,1,0.5,0,0,2,\"[1, 2]\"\n2,Rope,3,1,0,0,0,0,,[]\n");
  check_has(run("tidepool run items.tide --load Item=extra-column.csv").err,
            "no column `designer remarks`, so it is ignored");
}

TEST_CASE_FIXTURE(Sheets, "an encoding is named, and never guessed") {
  const std::string codes = "from Item | select code";
  check_has(rows("--load Item=windows-1251.csv"),
            "line 2 is not UTF-8; save the file again as UTF-8, or name its encoding");
  CHECK(rows("--load Item=windows-1251.csv --encoding windows-1251", codes) == "Лампа\nRope\n");
  write("more.csv", "code\n灯\n");
  CHECK(rows("--load Item=windows-1251.csv --load Item=more.csv --encoding windows-1251.csv=cp1251", codes) ==
        "Лампа\nRope\n灯\n");
  write("marked.csv",
        "\xEF\xBB\xBF"
        "code\n灯\n");
  CHECK(rows("--load Item=marked.csv --encoding gbk", codes) == "灯\n");
  check_has(rows("--load Item=more.csv --encoding klingon"), "there is no encoding `klingon`");
  check_has(rows("--load Item=more.csv --encoding other.csv=gbk"), "names no file of a `--load`");
  check_has(load("wide.csv", std::string("c\0o\0d\0e\0\n\0a\0", 12)), "--encoding utf-16le");
}

TEST_CASE_FIXTURE(Sheets, "a row that may be a comment is refused until an option says") {
  check_has(rows("--load Item=comments-and-types.csv"),
            "comments-and-types.csv:4: the row that starts with `#OldLamp` may be a comment");
  CHECK(rows("--load Item=comments-and-types.csv --comments data", "from Item | select code") ==
        "\"#OldLamp\"\nLamp\nRope\n");
  CHECK(load("in.csv", "# code, then price\ncode,price\n# lamps, ropes and such\n\"#ff0000\",1\n#short\n") ==
        "\"#ff0000\",1\n");
  CHECK(load("in.csv", "price,code\n#5,Old\n3,Rope\n") == "Rope,3\n");
  check_has(load("in.csv", "price,code\n#REF!,Lamp\n"), "a spreadsheet's error");
  check_has(load("in.csv", "code,price\nLamp,5\nTotal,5\n\n"),
            "in.csv:3: the row that starts with `Total` may be a total");
  CHECK(load("in.csv", "price,code\n5, Lamp \nTotal,\n") == "Lamp,5\n");
  CHECK(load("in.csv", "code,price\nText,1\n") == "\"Text\",1\n");
}

TEST_CASE_FIXTURE(Sheets, "a whole number may be a real, unless it has lost digits") {
  write("s.tide", "table Item(source: content) { id: int @id; n: long; d: decimal }");
  write("in.csv", "n,d\n1.5E+06,12.5%\n1.23456789012E+11,1e-2\n-2e0,(50%)\n1E+12,0\n");
  check_has(rows("--load Item=in.csv", "from Item", "s.tide"), "in.csv:4: column `d`");
  write("in.csv", "n,d\n1.5E+06,12.5%\n1.23456789012E+11,1e-2\n1E+12,-50 %\n");
  CHECK(rows("--load Item=in.csv", "from Item", "s.tide") ==
        "1,1500000,0.125\n2,123456789012,0.01\n3,1000000000000,-0.5\n");
  for (const auto& [cell, cause] : {std::pair("1.23457E+11", "rounded"),
                                    {"1.5E+00", "whole number"},
                                    {"100%", "percentage"},
                                    {"1e99", "whole number"}}) {
    write("in.csv", std::string("n\n") + cell + "\n");
    check_has(rows("--load Item=in.csv", "from Item", "s.tide"), cause);
  }
}

TEST_CASE_FIXTURE(Sheets, "headings match loosely, and a slip is refused") {
  write(
      "s.tide",
      R"(table Item { id: int @id; hp: int; share: float @heading("HP %"); cost: int @heading("Цена"); tier2: int; speed: int })");
  write("in.csv", "HP,HP %,ЦЕНА:,tier3,mp\n1,0.5,3,4,5\n");
  CHECK(rows("--load Item=in.csv", "from Item", "s.tide") == "1,1,0.5,3,0,0\n");
  write("in.csv", "hp,sped\n1,2\n");
  check_has(rows("--load Item=in.csv", "from Item", "s.tide"), "no column `sped`; if it is `speed`");
  CHECK(load("in.csv", "code;;\nLamp;;\n") == "Lamp,0\n");
  check_has(load("in.csv", "code,tint,tint.r\n"), "names `tint.r` twice");
  check_has(load("in.csv", "price\n1\n"), "the header leaves out `code`, which is the key");
}

TEST_CASE_FIXTURE(Sheets, "a struct or a list may be one cell, as any engine writes it") {
  const std::string columns = "tint, tags";
  CHECK(load("in.csv",
             "code,tint,tags\na,\"Color(1, 0.5, 0)\",\"(1,2)\"\nb,(G=2),()\nc,\"{\"\"b\"\": 3}\",[7]\n",
             columns) == "1,0.5,0,\"[1, 2]\"\n0,2,0,[]\n0,0,3,[7]\n");
  check_has(load("in.csv", "code,tint\na,\"(R=1,A=1)\"\n"), "`Tint` has no field `A`");
  check_has(load("in.csv", "code,tint\na,\"(1,2)\"\n"), "expected the field `b`");
  check_has(load("in.csv", "code,tags\na,\"1,2\"\n"), "expected brackets");
}

TEST_CASE_FIXTURE(Sheets, "a failed load lists every error, up to a limit") {
  const std::string errors = load(
      "in.csv", "code,price,made_from,tags\nLamp,x,Rop,[y]\n,1,,\nRope,2,9,\nLamp,3,,\nOil\nAxe,1,Lamp,\n");
  for (const char* piece : {"in.csv:2: column `price`",
                            "in.csv:2: column `made_from`: cannot read `Rop`: no row of Item has that code",
                            "in.csv:2: column `tags`", "in.csv:3: the row leaves out `code`",
                            "in.csv:4: column `made_from` refers to Item 9",
                            "in.csv:5: the key `Lamp` is already on line 2", "in.csv:6: the row has 1 cells"})
    check_has(errors, piece);
  CHECK(std::ranges::count(errors, '\n') == 7);
  std::string many = "code,price\n";
  for (int row = 0; row < 500; ++row) many += std::to_string(row) + ",x\n";
  CHECK(std::ranges::count(load("in.csv", many), '\n') == 101);
}

TEST_CASE_FIXTURE(Sheets, "a blank id takes none that a later row gives") {
  CHECK(load("in.csv", "id,code\n,a\n,b\n1,c\n3,d\n,e\n", "id, code") == "1,c\n2,a\n3,d\n4,b\n5,e\n");
  write("s.tide", "table Item { id: int @id; n: int }\nephemeral table Unit { id: int @id; n: int }");
  write("in.csv", "id,n\n,1\n1,2\n,3\n");
  for (const std::string table : {"Item", "Unit"})
    CHECK(rows("--load " + table + "=in.csv", "from " + table, "s.tide") == "1,2\n2,1\n3,3\n");
}

TEST_CASE_FIXTURE(Sheets, "layers replace rows by key, and keep their places") {
  write("dlc.json", R"([{"code": "Axe", "price": 9, "made_from": "Lamp"}, {"code": "Lamp", "price": 1}])");
  write("mod.csv", "code,price\nAxe,2\n");
  CHECK(rows("--load Item=by-name.csv --load Item=dlc.json",
             "from Item | select { id, code, price, made_from }") == "1,Lamp,1,\n2,Rope,3,\n3,Axe,9,1\n");
  CHECK(rows("--load Item=by-name.csv --load Item=dlc.json --load Item=mod.csv",
             "from Item | select { id, price }") == "1,1\n2,3\n3,2\n");
  write("s.tide", "table Item(source: content) { id: int @id; price: int }");
  write("a.csv", "id,price\n1,1\n2,2\n");
  write("b.csv", "id,price\n2,7\n,8\n");
  CHECK(rows("--load Item=a.csv --load Item=b.csv", "from Item", "s.tide") == "1,1\n2,7\n3,8\n");
}

TEST_CASE_FIXTURE(Sheets, "relations hold in any order of files, across stores, or nothing is loaded") {
  write(
      "s.tide",
      R"(table Item(source: content) { id: int @id; code: string @key; best: int? @relation(references: Shop.id) }
      table Shop(source: content) { id: int @id; name: string @unique; sells: int @relation(references: Item.id) }
      table Extra(source: content) { id: int @id @relation(references: Item.id); weight: int }
      table Bag { id: int @id; item: int @relation(references: Item.id) }
      ephemeral table Drop { id: int @id; item: int @relation(references: Item.id); near: handle(Pit) }
      ephemeral table Pit { id: int @id; depth: int })");
  write("i.csv", "code,best\nLamp,\nRope,Quay\n");
  write("s.csv", "name,sells\nQuay,Rope\n");
  write("e.csv", "id,weight\nRope,7\n");
  write("b.csv", "item\nRope\n");
  write("d.csv", "item,near\nRope,4\n");
  write("p.csv", "id,depth\n4,1\n");
  const std::string all =
      "--load Drop=d.csv --load Bag=b.csv --load Extra=e.csv --load Shop=s.csv --load Item=i.csv --load "
      "Pit=p.csv";
  CHECK(rows(all,
             "from Drop d | join Bag b | join Shop s | join Extra e | join Pit p on ref (d.near) | select { "
             "d.item, b.item, s.sells, e.id, p.id }",
             "s.tide") == "2,2,2,2,4\n");
  write("b.csv", "item\nTwine\n");
  check_has(rows("--content c.db " + all, "from Item", "s.tide"), "b.csv:2:");
  CHECK(rows("--content c.db", "from Item", "s.tide").empty());

  REQUIRE(rows("--content c.db --load Shop=s.csv --load Item=i.csv --load Extra=e.csv", "from Shop",
               "s.tide") == "1,Quay,2\n");
  write("i.csv", "code\nAxe\nLamp\nRope\n");
  CHECK(rows("--content c.db --load Item=i.csv", "from Shop s | join Extra e | select { s.sells, e.id }",
             "s.tide") == "3,3\n");
  write("i.csv", "code\nAxe\nLamp\nOil\n");
  check_has(rows("--content c.db --load Item=i.csv", "from Shop", "s.tide"),
            "Shop.sells of row 1 refers to Item `Rope`, which the new rows lack");
}

TEST_CASE_FIXTURE(Sheets, "a number that could be a key or an id is settled or refused") {
  write("s.tide",
        "table Item(source: content) { id: int @id; number: int @key; next: int? @relation(references: "
        "Item.id) }");
  const auto next = [&](const std::string& text) {
    write("in.csv", text);
    return rows("--load Item=in.csv", "from Item | filter next != null | select next", "s.tide");
  };
  CHECK(next("number,next\n2,1\n1,\n") == "2\n");
  check_has(next("number,next\n7,1\n"), "no row of Item has that number");
  check_has(next("id,number,next\n1,2,1\n2,1,\n"), "say which by ending the heading in `.id` or `.number`");
  CHECK(next("id,number,next.id\n1,2,1\n2,1,\n") == "1\n");
  CHECK(next("id,number,next.number\n1,2,1\n2,1,\n") == "2\n");
}

TEST_CASE_FIXTURE(Sheets, "a saved row keeps its item through a patch, in the same call too") {
  write("s.tide",
        "import \"items.tide\"\ntable Bag { id: int @id; item: int @relation(references: Item.id) }");
  const std::string files = "--content c.db --db save.db ";
  const std::string owned = "from Bag b | left join Item i (i.id == b.item) | select { b.item, i.code }";
  REQUIRE(rows(files + "--load Item=by-name.csv -q 'insert Bag { item = 2 }'", owned, "s.tide") ==
          "2,Rope\n");
  write("in.csv", "id,code\n2,Axe\n7,Rope\n");
  CHECK(rows(files + "--load Item=in.csv", owned, "s.tide") == "7,Rope\n");
  CHECK(run("tidepool migrate s.tide --db save.db").out == "`save.db` is up to date\n");
  check_has(run("tidepool migrate s.tide " + files).out, "follow 1 key of Item to its new id");
  write("in.csv", "code\nAxe\n");
  check_has(rows(files + "--load Item=in.csv", owned, "s.tide"),
            "Bag.item: in 1 row it refers to Item `Rope`");
  CHECK(rows(files + "--allow-data-loss", owned, "s.tide") == "0,\n");

  write("s.tide",
        "table Item(source: content) { id: int @id; code: string }\ntable Bag { id: int @id; item: int "
        "@relation(references: Item.id) }");
  check_has(rows("--load Item=in.csv", "from Item", "s.tide"),
            "mark the column that names each row `@key`, or give each row an id");
}

TEST_CASE_FIXTURE(Sheets, "JSON may hold its rows in any usual way") {
  const std::string lamp = R"({"code": "Lamp", "Price": 5.0})";
  const std::string rope = R"({"price": "3", "code": "Rope", "tint": null})";
  for (const std::string& text :
       {"[" + lamp + ",\r\n" + rope + "] // the end", "[null, " + lamp + ", " + rope + "]",
        lamp + "\n\n" + rope, R"({"version": [1], "rows": [)" + lamp + "," + rope + "]}",
        R"({"other": [{"code": "x"}], "items": [)" + lamp + "," + rope + "]}",
        std::string(R"({"$schema": "x", "Lamp": {"price": 5}, "Rope": {"price": 3}})"),
        std::string(R"({"Item": {"Lamp": {"price": 5}, "Rope": {"price": 3, "notes": {"a": [1]}}}})")})
    CHECK_MESSAGE(load("in.json", text) == "Lamp,5\nRope,3\n", text);
  CHECK(load("in.jsonl", lamp + "\n" + rope + "\n") == "Lamp,5\nRope,3\n");
  CHECK(load("in.json", R"({"code": "'=1", "drop_chance": 1.234, "tint": {"r": 2, "g": null}})",
             "code, drop_chance, tint.r") == "\"''=1\",1.234,2\n");
  CHECK(load("in.json", "[]").empty());
}

TEST_CASE_FIXTURE(Sheets, "JSON that cannot be read is refused with its place and cause") {
  check_has(load("in.json", "[{\"code\": \"a\"},\n {\"code\": \"b\", \"price\": [1]}]"),
            "in.json:2:22: column `price`: cannot read `[1]`: expected one `int`");
  check_has(load("in.json", R"([{"code": "a"},])"), "JSON has no comma after the last item");
  check_has(load("in.json", R"([{"code": "a")"), "unexpected end of input");
  check_has(load("in.json", R"([{"code": "a", "code": "b"}])"), "the row gives it twice");
  check_has(load("in.json", R"([{"code": "a", "price": 1}, {"code": "b", "prise": 1}])"), "if it is `price`");
  check_has(load("in.json", R"([{"name": "a"}])"), "the row names no column of `Item`");
  check_has(load("in.json", "[[1, 2]]"), "expected a row");
  check_has(load("in.json", " "), "the file is empty");
}

TEST_CASE_FIXTURE(Sheets, "input past a limit is refused without being held") {
  check_has(load("in.json", R"([{"tags": )" + std::string(1 << 20, '[')), "nested past the limit of 64");
  check_has(load("in.csv", "code" + std::string(1 << 20, ',')), "past the limit of 65536 cells");
  check_has(run("truncate -s 2G huge.json && tidepool run items.tide --load Item=huge.json").err,
            "past the limit of 1024 MiB");
}

TEST_CASE("the manual's way from sheets to a patched game shows what each step prints") {
  const Shell shell;
  shell.run("cp -r \"$SOURCE\"/examples/shop/* .");
  const std::string page = shell.read(TIDEPOOL_SOURCE_DIR "/docs/content.md");
  int count = 0;
  for (std::size_t at = page.find("\n$ "); at != std::string::npos; at = page.find("\n$ ", at + 1), ++count) {
    const std::size_t output = page.find('\n', at + 1) + 1;
    const std::size_t end = std::min(page.find("\n$ ", output - 1), page.find("```", output));
    const Ran ran = shell.run("PATH=\"$BUILD/examples/shop:$PATH\"\n" + page.substr(at + 3, output - at - 3));
    CHECK(ran.out + ran.err == page.substr(output, end - output));
  }
  CHECK(count == 9);
  CHECK(shell.read("content.tide") == shell.read(TIDEPOOL_SOURCE_DIR "/examples/shop/content.tide"));
}

}  // namespace
}  // namespace tidepool::testing
