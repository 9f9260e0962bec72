// Every type comes back from the file exactly, and sorts the same on both residencies.
#include <bit>
#include <limits>
#include <vector>

#include "saves.tide.h"
#include "tests/persistent/support.h"

namespace tidepool::testing {
namespace {

template <class T>
using Limits = std::numeric_limits<T>;

template <class Row>
Row lowest_values() {
  Row row{
      .id = Limits<std::int64_t>::min(), .tiny = -128, .small = -32768, .big = Limits<std::int64_t>::min()};
  row.single = Limits<float>::lowest();
  row.real = Limits<double>::denorm_min();
  row.fix = Fixed32::from_raw(Limits<std::int32_t>::min());
  row.moment = {Limits<std::int64_t>::min()};
  row.maybe_text = "";
  row.maybe_bytes = std::vector<std::uint8_t>();
  row.maybe_number = 0;
  row.maybe_gear = saves::Gear{};
  return row;
}

template <class Row>
Row highest_values() {
  Row row{.id = Limits<std::int64_t>::max(),
          .flag = true,
          .tiny = 127,
          .octet = 255,
          .small = 32767,
          .word = 65535,
          .count = Limits<std::uint32_t>::max(),
          .big = (std::int64_t{1} << 53) + 1,
          .huge = Limits<std::uint64_t>::max(),
          .single = 0.1F,
          .real = Limits<double>::infinity()};
  row.wide = Fixed64::from_raw(Limits<std::int64_t>::max());
  row.money = Decimal::from_raw(12345);
  row.span = {-1};
  row.token = *Guid::parse("00112233-4455-6677-8899-aabbccddeeff");
  row.tier = saves::Tier::High;
  row.tag = "a\0b\xFF!";
  row.text = std::string("'); DROP\0TABLE \xC3", 16);
  row.bytes = {0, 255, 0};
  row.maybe_text = "12";
  row.gear = {{1.5F, -2}, saves::Tier::Low, "sixsix", std::int16_t{-3}};
  row.triple = {1, 2, 3};
  row.bag[39] = row.gear;
  return row;
}

template <class Row>
void save(const std::string& path, const std::vector<Row>& rows) {
  saves::Database db = must(saves::Database::open({.path = path}));
  must(db.transaction([&] {
    for (const Row& row : rows) must(db.table<Row>().insert(row));
    return Status();
  }));
}

template <class Range>
std::vector<std::int64_t> ids_of(const Range& range) {
  std::vector<std::int64_t> ids;
  static_cast<void>(range.each([&](const auto& row) { ids.push_back(row.id); }));
  return ids;
}

using Ids = std::vector<std::int64_t>;

TEST_CASE_TEMPLATE("the extremes of every type survive a reopening", Row, saves::Sample, saves::DiskSample) {
  const Folder folder;
  const std::vector<Row> rows = {lowest_values<Row>(), Row{.id = 1}, highest_values<Row>()};
  save(folder / "save.db", rows);
  saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
  const auto table = db.table<Row>();
  for (const Row& row : rows) CHECK(Row(*table.find(row.id)) == row);
  CHECK(ids_of(table.by_token(rows[2].token)) == Ids{rows[2].id});
  CHECK(ids_of(table.by_bytes(rows[2].bytes)) == Ids{rows[2].id});
  CHECK(ids_of(table.by_tier(saves::Tier::High)) == Ids{rows[2].id});
  CHECK(ids_of(table.by_text("")) == Ids{rows[0].id, 1});

  Row swapped = rows[2];
  swapped.id = rows[0].id;
  must(table.update(swapped));
  saves::Database reopened = must(saves::Database::open({.path = folder / "save.db", .read_only = true}));
  CHECK(Row(*reopened.table<Row>().find(swapped.id)) == swapped);
}

TEST_CASE_TEMPLATE("floats keep their bits, with NaN last and -0 as 0", Row, saves::Sample,
                   saves::DiskSample) {
  const double nan = Limits<double>::quiet_NaN();
  const double infinity = Limits<double>::infinity();
  const std::vector<double> reals = {3,   -nan, -1,  infinity, std::bit_cast<double>(0x7FF0000000000123),
                                     0.0, -0.0, nan, -infinity};
  const std::vector<std::uint32_t> singles = {0x7FC00000, 0xFFC00000, 0x7F800001, 0x80000000, 1,
                                              0x7F800000, 0,          0,          0};
  std::vector<Row> rows;
  for (std::size_t i = 0; i < reals.size(); ++i)
    rows.push_back({.single = std::bit_cast<float>(singles[i]), .real = reals[i]});
  const Folder folder;
  save(folder / "save.db", rows);
  saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
  const auto table = db.table<Row>();
  for (std::size_t i = 0; i < reals.size(); ++i) {
    const Row row = *table.find(static_cast<std::int64_t>(i) + 1);
    CHECK(std::bit_cast<std::uint64_t>(row.real) == std::bit_cast<std::uint64_t>(reals[i]));
    CHECK(std::bit_cast<std::uint32_t>(row.single) == singles[i]);
  }
  CHECK(ids_of(table.by_real()) == Ids{9, 3, 6, 7, 1, 4, 2, 5, 8});
  CHECK(ids_of(table.by_real(0.0)) == Ids{6, 7});
  CHECK(ids_of(table.by_real(nan).descending()) == Ids{8, 5, 2});
  CHECK(ids_of(table.by_real().above(0).at_most(infinity)) == Ids{1, 4});
}

TEST_CASE_TEMPLATE("ulongs and texts sort by value", Row, saves::Sample, saves::DiskSample) {
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  const Folder folder;
  save<Row>(folder / "save.db", {{.huge = ~std::uint64_t{0}, .text = "\xFF"},
                                 {.huge = kHalf, .text = std::string("abcdefgh\0", 9)},
                                 {.huge = kHalf - 1, .text = "abcdefgh"},
                                 {.huge = 10000000000000000000U, .text = "10"},
                                 {.huge = 0, .text = "9"}});
  saves::Database db = must(saves::Database::open({.path = folder / "save.db"}));
  CHECK(ids_of(db.table<Row>().by_huge()) == Ids{5, 3, 2, 4, 1});
  CHECK(ids_of(db.table<Row>().by_huge().above(kHalf - 1).below(~std::uint64_t{0})) == Ids{2, 4});
  CHECK(ids_of(db.table<Row>().by_text()) == Ids{4, 5, 3, 2, 1});
}

TEST_CASE("sqlite3 can read each type") {
  const Folder folder;
  save<saves::Sample>(folder / "save.db", {highest_values<saves::Sample>()});
  CHECK(
      run_sql(folder / "save.db",
              R"(SELECT huge, money, token, tier, "gear.at.x", "gear.label", "maybe_gear?", "maybe_gear.tier",
                          "triple[2]", typeof(bag) FROM Sample)") ==
      "18446744073709551615,12345,00112233-4455-6677-8899-aabbccddeeff,2,1.5,sixsix,0,null,3,blob");
}

TEST_CASE("a cell of the wrong type or range is an error that names it") {
  const Folder folder;
  save<saves::Sample>(folder / "good.db", {{.id = 4}});
  save<saves::DiskSample>(folder / "good.db", {{.id = 4}});
  for (const auto& [column, value] : std::vector<std::pair<std::string, std::string>>{
           {"flag", "2"},
           {"tiny", "128"},
           {"word", "-1"},
           {"big", "1.5"},
           {"big", "'many'"},
           {"huge", "-1"},
           {"huge", "x'31'"},
           {"single", "1e300"},
           {"real", "'NaN:0'"},
           {"real", "9007199254740993"},
           {"token", "'abc'"},
           {"tier", "256"},
           {"tag", "'sixsix'"},
           {"text", "x'00'"},
           {"bytes", "'text'"},
           {"maybe_number", "'x'"},
           {"bag", "x'00'"},
           {"bag", "CAST(printf('%.*c', length(bag), 'z') AS BLOB)"}}) {
    const std::string path = folder / "bad.db";
    const std::string change = detail::concat(" SET ", column, " = ", value);
    write_bytes(path, bytes_of(folder / "good.db"));
    run_sql(path, "UPDATE DiskSample" + change);
    check_failure(must(saves::Database::open({.path = path})).table<saves::DiskSample>().find(4).status(),
                  Code::corrupt, detail::concat("DiskSample.", column, " of row 4"));
    run_sql(path, "UPDATE Sample" + change);
    check_failure(saves::Database::open({.path = path}).status(), Code::corrupt,
                  detail::concat(" Sample.", column, " of row 4"));
  }
}

}  // namespace
}  // namespace tidepool::testing
