// CSV in and out.
#include "tests/cli/shell.h"

namespace tidepool::testing {
namespace {

const char* const kSchema = R"(
enum Tier: byte { Low, High }
struct Vec2 { x: float; y: float }
table Item { id: int @id; name: string; price: double @default(2); tier: Tier; rare: bool; note: string? }
table Odd { id: long @id; text: string?; bytes: binary; at: Vec2?; slots: int[2]; when: datetime; cost: decimal }
ephemeral table Node { id: int @id; parent: handle(Node) @parent(depth: depth, max_depth: 3); depth: int; n: byte }
table Sale { id: int @id; count: long?; price: double?; day: datetime? }
ephemeral table Aim { id: int @id; at: handle(Aim) }
event table Ping(lifetime: frame) { n: int }
singleton table Setting { a: int @default(1); b: int @default(2) }
)";

class Loader : public Shell {
 public:
  Loader() { write("s.tide", kSchema); }

  Ran load(const std::string& table, const std::string& contents) const {
    write("in.csv", contents);
    return run("tidepool run s.tide --format csv --load " + table + "=in.csv -q 'from " + table + "'");
  }

  void refuses(const std::string& table, const std::string& contents, const std::string& piece) const {
    write("in.csv", contents);
    check_refusal(*this, "tidepool run s.tide --load " + table + "=in.csv", 1, piece);
  }
};

std::string utf16(const std::u16string& text) {
  std::string bytes = "\xFF\xFE";
  for (const char16_t unit : text) bytes += {static_cast<char>(unit & 0xFF), static_cast<char>(unit >> 8)};
  return bytes;
}

TEST_CASE("each way of saving a sheet gives the same rows") {
  const std::string clean =
      "id,name,price,tier,rare,note\n1,Épée,1.5,High,true,\n2,\"a, \"\"b\"\"\",20,Low,false,\"\"\n";
  const Loader loader;
  for (const std::string& variant : {
           clean,
           "\xEF\xBB\xBF" + clean,
           std::string("id, name, price, tier, rare, note\n1, Épée, 1.5, High, true, \n2, \"a, \"\"b\"\"\", "
                       "20, Low, false, \"\"\n"),
           std::string("id;name;price;tier;rare;note\r\n1;Épée;1,5;HIGH;TRUE;\r\n;;;;;\r\n2;\"a, "
                       "\"\"b\"\"\";20;0;FALSE;\"\""),
           std::string("Shop stock\n\n Note ,Rare,TIER,Price,Name,ID,\r,1,Tier.High, 1.50 "
                       ",Épée,1.0,\r\"\",no,low,2e1,\"a, \"\"b\"\"\",,\r"),
           utf16(u"id\tname\tprice\ttier\trare\tnote\n1\tÉpée\t1.5\tHigh\ttrue\t\n2\t\"a, "
                 u"\"\"b\"\"\"\t20\tLow\tfalse\t\"\"\n"),
       }) {
    const Ran ran = loader.load("Item", variant);
    CAPTURE(variant);
    CAPTURE(ran.err);
    CHECK(ran.out == clean);
  }
}

TEST_CASE(
    "a title may be a column's name, a file may end in Ctrl-Z, and one column may have decimal commas") {
  const Loader loader;
  CHECK(loader.load("Sale", "Price\ncount,price\n3,1.5\n\x1A").out == "id,count,price,day\n1,3,1.5,\n");
  loader.refuses("Sale", "price\n1,5\n", "--decimal comma");
  CHECK(
      loader.run("tidepool run s.tide --format csv --decimal comma --load Sale=in.csv -q 'from Sale'").out ==
      "id,count,price,day\n1,,1.5,\n");
}

TEST_CASE("a view, and the table behind removed(), cannot be loaded") {
  const Loader loader;
  loader.write("s.tide",
               "ephemeral table U(track: changes) { id: int @id; k: int }\nview V { from U u | select u.k }");
  loader.refuses("V", "k\n7\n", "it is a view");
  loader.refuses("removed_U", "k\n7\n", "the schema has: U, V\n");
  CHECK(loader.run("tidepool run s.tide --format csv --load U=in.csv -q .tables").out ==
        "table,kind,rows\nU,ephemeral,1\nV,view,1\n");
}

TEST_CASE("where a file quotes everything, an empty cell is still null") {
  CHECK(Loader().load("Item", "\"name\",\"note\"\n\"\",\"\"\n").out ==
        "id,name,price,tier,rare,note\n1,\"\",2,Low,false,\n");
}

TEST_CASE("numbers and dates are read as people write them") {
  const Loader loader;
  const auto column = [&](const std::string& name, const std::string& cells, const std::string& flags = "") {
    loader.write("in.csv", name + "\t# remark\n" + cells);
    const Ran ran =
        loader.run("tidepool run s.tide --format csv --load Sale=in.csv -q 'from Sale s | select s." + name +
                   "' " + flags);
    return ran.status == 0 ? ran.out.substr(name.size() + 1) : ran.err;
  };
  CHECK(column("price", "1,234.5\tdear\n1,234\n1.234\n12,34,567\n(2.5)\n−1e3\nNULL\n") ==
        "1234.5\n1234\n1.234\n1234567\n-2.5\n-1000\nNULL\n");
  CHECK(column("price", "1.234\n1,234\n1.234,5\n1 234,5\n1\u00A0234\n1'234\n") ==
        "1234\n1.234\n1234.5\n1234.5\n1234\n1234\n");
  CHECK(column("price", "1.234\n") == "1.234\n");
  CHECK(column("price", "1.234\n1,234\n", "--decimal comma") == "1234\n1.234\n");
  CHECK(column("count", "1,000\n1,234\n") == "1000\n1234\n");
  CHECK(column("count", "1.000\n2.000.000\n") == "1000\n2000000\n");
  for (const char* doubtful : {"1,234\n", "1.5\n2,5\n1.234\n"})
    CHECK(contains(column("price", doubtful), "thousands or decimals"));
  for (const char* doubtful : {"1,000\n", "1.234\n"})
    CHECK(contains(column("count", doubtful), "thousands or decimals"));
  for (const char* broken : {"1,23,4\n", "1 2\n", "1..2\n", "()\n", "%\n"})
    CHECK(contains(column("price", broken), "expected a number"));
  CHECK(contains(column("price", "1.5\n", "--decimal comma"), "expected a decimal comma"));

  for (const char* spelling :
       {"2026/3/1 14:30", "01.03.2026 14:30:00", "1 Mar 2026 2:30 PM", "Sunday, March 1st, 2026 at 2:30pm",
        "01-MAR-2026 14:30 UTC", "2026-03-01 15:30:00 +0100"}) {
    CAPTURE(spelling);
    CHECK(column("day", spelling) == "2026-03-01T14:30:00Z\n");
  }
  CHECK(column("day", "1/2/2026\n13/2/2026\n") == "2026-02-01T00:00:00Z\n2026-02-13T00:00:00Z\n");
  CHECK(column("day", "1/2/2026 12:05 AM\n2/13/2026\n") == "2026-01-02T00:05:00Z\n2026-02-13T00:00:00Z\n");
  CHECK(column("day", "1/2/2026\n", "--dates month-first") == "2026-01-02T00:00:00Z\n");
  CHECK(contains(column("day", "2/2/2026\n1/2/2026\n"),
                 "in.csv:3: column `day`: cannot read `1/2/2026`: the day or the month"));
  for (const char* broken : {"1/13/26", "30 Feb 2026", "46082", "1 Mar 2026 13:00 PM"})
    CHECK(contains(column("day", broken), "expected a date"));
}

TEST_CASE("output loads back unchanged, and a formula stays text") {
  const std::string written =
      "id,text,bytes,at.x,at.y,slots[0],slots[1],when,cost\n"
      "1,\"'=1+1\",00ff,1,-2.5,3,-4,2026-03-01T12:00:00.5Z,1.0001\n"
      "2,\"''-two\nlines\",\"\",,,0,0,1970-01-01T00:00:00Z,0\n"
      "3,,ab,NaN,-Infinity,0,0,1970-01-01T00:00:00Z,-3\n";
  const Loader loader;
  CHECK(loader.load("Odd", written).out == written);
  CHECK(contains(
      loader.run("tidepool run s.tide --format json --load Odd=in.csv -q 'from Odd o | select o.text'").out,
      R"([["=1+1"], ["'-two\nlines"], [null]])"));
}

TEST_CASE("every kind of table loads, with defaults for omitted columns") {
  const Loader loader;
  CHECK(loader.load("Item", "name\nrope\n").out == "id,name,price,tier,rare,note\n1,rope,2,Low,false,\n");
  CHECK(loader.load("Setting", "b\n5\n").out == "a,b\n1,5\n");
  CHECK(loader.load("Ping", "n\n4\n5\n").out == "n\n4\n5\n");
}

TEST_CASE("an enum column may be omitted only if that leaves it null or a member") {
  const Loader loader;
  loader.write("s.tide", R"(
    enum Rank { First = 1, Second }
    struct Medal { rank: Rank; year: int }
    table Bare { id: int @id; n: int; rank: Rank }
    table Kept { id: int @id; n: int; rank: Rank @default(Rank.Second); best: Rank?; medal: Medal? }
  )");
  loader.refuses("Bare", "n\n1\n", "in.csv:1: the header leaves out `rank`, and 0 is no member of Rank");
  loader.refuses("Kept", "medal.year\n1990\n", "in.csv:2: the row leaves out `medal.rank`");
  CHECK(loader.load("Kept", "n\n1\n").out == "id,n,rank,best,medal.rank,medal.year\n1,1,Second,,,\n");
}

TEST_CASE("an extra column that can be no misspelling is ignored, with a warning") {
  const Ran ran = Loader().load("Setting", "a,Remarks,b\n3,to do,4\n");
  CHECK(ran.out == "a,b\n3,4\n");
  CHECK(contains(ran.err, "in.csv:1: `Setting` has no column `Remarks`, so it is ignored"));
}

TEST_CASE("a handle is an id, which may belong to a later row") {
  const Loader loader;
  const std::string written = "id,parent,depth,n\n1,3,2,0\n3,7,1,2\n7,none,0,1\n";
  CHECK(loader.load("Node", written).out == written);
  CHECK(loader.load("Aim", "id,at\n1,2\n2,1\n3,3\n").out == "id,at\n1,2\n2,1\n3,3\n");
  CHECK(loader
            .run("tidepool run s.tide --format csv --load Aim=in.csv -q 'from Aim a | filter a.id == 2 | "
                 "delete a' "
                 "-q 'insert Aim { at = none }; from Aim'")
            .out == "id,at\n1,none\n2,none\n3,3\n");
  loader.refuses("Aim", "id,at\n1,5:1\n", "expected an entity's id");
  loader.refuses("Node", "id,parent\n1,2\n2,1\n", "would close a cycle");
}

TEST_CASE("a file that cannot be read for sure is refused with its line and cause") {
  const Loader loader;
  loader.refuses("Item", "", "the file is empty");
  loader.refuses("Item", "id,nmae\n1,x\n", "in.csv:1: `Item` has no column `nmae`");
  loader.refuses("Item", "id,ID\n", "twice");
  loader.refuses("Item", "id,name\n1,\"x\n2,y\n", "in.csv:2: a quote is never closed");
  loader.refuses("Item", "id,name\n1,\"x\ny\"\n2\n", "in.csv:4: the row has 1 cells");
  loader.refuses("Item", "id,name\n1,a,b\n", "has no heading");
  loader.refuses("Item", "id;price\n1;1,234\n", "thousands or decimals");
  loader.refuses("Item", "id,tier\n1,Mid\n", "a member of `Tier`");
  loader.refuses("Item", "name\né\n\xE9\n", "line 3 is not UTF-8");
  loader.refuses("Node", "n\n256\n", "from 0 to 255");
  loader.refuses("Node", "id,parent\n1,2\n", "in.csv:2: a handle refers to the id 2");
  loader.refuses("Setting", "a\n1\n2\n", "takes one row");
}

TEST_CASE("a failed load changes nothing") {
  const Loader loader;
  loader.write("twice.csv", "id\n1\n2\n1\n");
  const Ran ran = loader.run(
      "tidepool run s.tide --format csv -q '.load Item twice.csv' -q '.load Node twice.csv' "
      "-q 'from Item i | select i.id' -q 'from Node n | select n.id'");
  CHECK(ran.status == 1);
  CHECK(contains(ran.err, "twice.csv:4:"));
  CHECK(ran.out == "id\n\nid\n");
}

}  // namespace
}  // namespace tidepool::testing
