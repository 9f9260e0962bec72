// Text and lists through the C++ API, on generated code and on the interpreter.
#include <cstring>

#include "tests/ephemeral/support.h"
#include "tests/support/allocations.h"
#include "tests/support/schemas.h"
#include "text.tide.h"
#include "tidepool/csv.h"
#include "tidepool/inbox.h"
#include "tidepool/prepare.h"
#include "tidepool/recording.h"

namespace tidepool::test {
namespace {

using testing::must;
using text::Camp;
using text::Diary;
using text::Pawn;
using text::Said;
using text::Step;
using Person = Handle<text::Folk>;
using Steps = std::vector<Step>;

template <class Test>
void on_both_back_ends(Test test, const Options& options = {}) {
  static const auto kSchema = testing::compile_file("tests/ephemeral/text.tide");
  text::Database compiled = must(text::Database::open(options));
  Database interpreted = must(compiler::open_interpreted(kSchema, options));
  test(compiled);
  test(interpreted);
  CHECK(compiled.digest() == interpreted.digest());
}

TEST_CASE("a row's text and lists read as views, and change in place") {
  text::Database db = must(text::Database::open());
  const Person ada = must(db.spawn(Pawn{.name = "ada", .path = {{1, 2}, {3, 4}}}, Diary{}));
  const auto row = *db.table<Pawn>().find(ada);
  const std::string_view name = row.name;
  const std::span<const Step> path = row.path;
  CHECK(name == "ada");
  CHECK(path.size() == 2);
  CHECK(db.table<const Diary>().find(ada)->words == "dear diary");

  row.name += " lovelace";
  row.path.push_back({5, 6});
  row.path.insert(0, row.path.back());
  row.path.erase(1);
  row.path.replace(1, {7, 8});
  row.path += row.path;
  row.path.pop_back();
  row.motto = "onward";
  const Pawn whole = row;
  CHECK(whole == Pawn{"ada lovelace", {{5, 6}, {7, 8}, {5, 6}, {5, 6}, {7, 8}}, {}, "onward"});
  CHECK(db.table<Pawn>().by_name("ada lovelace").size() == 1);
  CHECK(db.table<Pawn>().by_name("ada").empty());
  CHECK(db.table<Pawn>().by_motto("onward").first()->id == row.id);

  row.motto = std::nullopt;
  row.path = {{9, 9}};
  db.table<const Pawn>().each_chunk([](const auto& chunk) {
    CHECK(chunk.columns.name[1] == "ada lovelace");
    CHECK(chunk.columns.path[1][0] == Step{9, 9});
    CHECK(!chunk.columns.motto[1]);
  });
}

TEST_CASE("a change that is refused names the cell and changes nothing") {
  text::Database db = must(text::Database::open({.log = [](LogLevel, std::string_view) {}}));
  REQUIRE_OK(db.spawn(Pawn{.name = "ada"}));
  const auto row = *db.table<Pawn>().find(must(db.spawn(Pawn{.name = "ad", .path = {{1, 1}}})));
  const std::uint64_t digest = db.digest();
  const std::string huge(detail::kMostValueBytes - 1, 'x');
  CHECK_FAILS(already_exists, "Pawn 1 already has name = ada", row.name += "a");
  CHECK_FAILS(out_of_range, "the index 1 is outside Pawn.path of row 2, whose length is 1",
              row.path.erase(1));
  CHECK_FAILS(out_of_range, "the index 3 is outside Pawn.path", row.path.insert(3, {}));
  CHECK_FAILS(out_of_range, "is outside Pawn.path", row.path.erase(0, SIZE_MAX));
  CHECK_FAILS(overflow, "Pawn.name of row 2 would hold 67108865 bytes", row.name += huge);
  CHECK_FAILS(overflow, "Said.words would hold", db.table<Said>().append({huge + "xx"}));
  CHECK_FAILS(overflow, "Camp.title would hold", db.singleton<Camp>().title += huge);
  CHECK(db.digest() == digest);
}

TEST_CASE("the digest sees a list's values, and not its padding") {
  const auto digest_with = [](int fill, int y) {
    text::Database db = must(text::Database::open());
    Pawn pawn{.path = Steps(1)};
    std::memset(static_cast<void*>(pawn.path.data()), fill, sizeof(Step));
    pawn.path[0].x = 1;
    pawn.path[0].y = y;
    REQUIRE_OK(db.spawn(pawn));
    return db.digest();
  };
  CHECK(digest_with(0, 2) == digest_with(0xFF, 2));
  CHECK(digest_with(0, 2) != digest_with(0, 3));
}

TEST_CASE("lists pass in and out of queries, commands, functions and saved tables") {
  text::Database db = must(text::Database::open());
  REQUIRE_OK(db.spawn(Pawn{.name = "ada", .path = {{1, 2}}, .rank = 2}));
  REQUIRE_OK(db.spawn(Pawn{.name = "bo", .rank = 4}));
  CHECK(must(db.paths(text::PRIMES)) == std::vector<text::paths::Row>{{"ada", {{1, 2}}}});
  CHECK(must(text::doubled(text::PRIMES)) == std::vector{2, 3, 5, 2, 3, 5});
  CHECK(must(db.stash(std::array{8, 9}, "done")) == std::vector{8, 9});
  CHECK(text::Chest(*db.table<text::Chest>().find(1)).items == Steps{{1, 8}, {1, 9}});
  REQUIRE_OK(db.restock(std::array{3}));
  CHECK(db.singleton<Camp>().stock == std::array{1, 2, 3});

  REQUIRE_OK(db.table<text::Shelf>().insert({.weights = {0.5, -1}}));
  CHECK(must(db.table<text::Shelf>().find(1)).weights == std::vector{0.5, -1.0});

  PreparedStatement pawns =
      must(prepare(db, "from Pawn p | filter p.rank in @ranks | select { p.path, n = [p.rank] as int[] }"));
  REQUIRE_OK(pawns.bind("ranks", std::vector{2}));
  const ResultRows rows = must(pawns.run());
  CHECK(must(rows[0].get<Steps>(0)) == Steps{{1, 2}});
  CHECK(must(rows[0].get<std::vector<int>>(1)) == std::vector{2});
  CHECK_FAILS(invalid_argument, "it is a `int[]`", rows[0].get<std::vector<float>>(1));
  CHECK_FAILS(invalid_argument, "it is a `int[]`", pawns.bind("ranks", std::vector{2.0}));
  REQUIRE_OK(pawns.bind("ranks", "[4, 2]"));
  CHECK(must(pawns.run()).size() == 2);
}

TEST_CASE("recorded rows, events and calls keep their text after its source is gone") {
  on_both_back_ends([](Database& db) {
    const Recipe<text::Folk> recipe = Recipe<text::Folk>().with(Pawn{.name = std::string(40, 'r')});
    REQUIRE_OK(
        db.frame().add_system({.name = "settle", .phase = Phase::startup},
                              [recipe](Commands<text::Folk> commands, Emit<Said> said, Write<Camp> camp) {
                                const Person first = commands.spawn(recipe);
                                commands.spawn(Pawn{.name = std::string(50, 'p'), .friends = {first, first}});
                                said.append({std::string(60, 's')});
                                camp->stock.push_back(3);
                                camp->note = "settled";
                                camp->day = 7;
                              }));
    std::string heard;
    REQUIRE_OK(db.frame().add_system({.name = "listen", .phase = Phase::frame_end}, [&](Read<Said> said) {
      said.each([&](const auto& event) { heard += event.words; });
    }));
    REQUIRE_OK(db.frame().step());
    REQUIRE_OK(db.frame().step());
    CHECK(heard == std::string(60, 's') + "camp");
    CHECK(db.table<text::Chest>().find(1)->items.size() == 3);
    const Person first =
        db.table<Pawn>().handle_of(db.table<Pawn>().by_name(std::string(40, 'r')).first()->id);
    const auto second = db.table<Pawn>().by_name(std::string(50, 'p')).first();
    CHECK(second->friends == std::array{first, first});
    REQUIRE_OK(db.destroy(first));
    CHECK(second->friends.empty());
  });
}

void add_talkers(Database& db, std::size_t count) {
  REQUIRE_OK(db.spawn_many(count, [](std::size_t i) {
    return Pawn{.name = "pawn " + std::to_string(i), .path = Steps(i % 5), .rank = -1};
  }));
}

TEST_CASE("frames that write text allocate nothing once warm") {
  on_both_back_ends([](Database& db) {
    add_talkers(db, 200);
    for (int frame = 0; frame < 20; ++frame) REQUIRE_OK(db.frame().step());
    const std::uint64_t before = testing::allocations() + db.world().memory().allocations();
    bool stepped = true;
    for (int frame = 0; frame < 50; ++frame) stepped &= db.frame().step().ok();
    CHECK(testing::allocations() + db.world().memory().allocations() == before);
    CHECK(stepped);
    CHECK(db.singleton<Camp>().title == "pawn 199's");
  });
}

TEST_CASE("workers give the world that one thread does") {
  std::vector<std::uint64_t> digests;
  for (const std::uint32_t workers : {1, 3}) {
    const auto play = [&](Database& db) {
      add_talkers(db, 500);
      for (int frame = 0; frame < 3; ++frame) REQUIRE_OK(db.frame().step());
      digests.push_back(db.digest());
    };
    Options options;
    options.workers = workers;
    options.min_rows_per_worker = 64;
    on_both_back_ends(play, options);
  }
  CHECK(digests.front() == digests.back());
}

TEST_CASE("an inbox and a recording copy the text of events") {
  text::Database db = must(text::Database::open());
  text::Database replayed = must(text::Database::open());
  std::string heard;
  for (text::Database* each : {&db, &replayed}) {
    REQUIRE_OK(each->frame().add_system(
        {.name = "listen", .phase = Phase::fixed_update},
        [&](Read<Said> said) { said.each([&](const Said& event) { heard += event.words; }); }));
  }
  const Inbox inbox = must(Inbox::open(db));
  const Recording recording = must(Recording::start(db));
  REQUIRE_OK(inbox.send(Said{std::string(30, 'a')}));
  REQUIRE_OK(db.frame().step());
  REQUIRE_OK(recording.replay(replayed, 0));
  CHECK(heard == std::string(60, 'a'));
}

TEST_CASE("a sheet gives lists as they are printed") {
  text::Database db = must(text::Database::open());
  REQUIRE_OK(load_csv_bytes(
      db, "Pawn", "id,name,path,friends\n1,ada,\"[{x = 1, y = 2}, {y = 4, x = 3}]\",\"[2, 1]\"\n2,bo,,[]\n",
      "pawns"));
  const Person ada = db.table<Pawn>().handle_of(1);
  CHECK(Pawn(*db.table<Pawn>().find(ada)) ==
        Pawn{"ada", {{1, 2}, {3, 4}}, {db.table<Pawn>().handle_of(2), ada}});
  REQUIRE_OK(load_csv_bytes(db, "Camp", "title,stock\nfort,\"[ 7,8 ]\"\n", "camp"));
  CHECK(Camp(db.singleton<Camp>()) == Camp{"fort", {7, 8}});
  CHECK_FAILS(invalid_argument, "pawns:2: column `path`",
              load_csv_bytes(db, "Pawn", "name,path\ncy,[{z = 1}]\n", "pawns"));
  CHECK_FAILS(invalid_argument, "expected `,` or `]` at character 3",
              load_csv_bytes(db, "Camp", "stock\n[1\n", "camp"));
}

TEST_CASE("a table with no text takes no memory for any") {
  text::Database db = must(text::Database::open());
  CHECK(db.memory_report().text_bytes == 0);
  REQUIRE_OK(db.in_scene({1}, [&] { return add_talkers(db, 5000), Status(); }));
  CHECK(db.memory_report().text_bytes > 5000 * 8);
  REQUIRE_OK(db.unload_scene({1}));
  REQUIRE_OK(db.trim_memory());
  CHECK(db.memory_report().text_bytes == 0);
}

}  // namespace
}  // namespace tidepool::test
