// The C API, as a binding for another language would call it.
#include "tidepool/c.h"

#include <doctest/doctest.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <string>

namespace tidepool::testing {
namespace {

constexpr const char* kZoo = R"(
  enum Diet: byte { Grass = 1, Meat }
  struct Vec { x: float; y: float }
  ephemeral table Beast { id: int @id; at: Vec; age: int; mate: handle(Beast) @default(none); litter: int? }
  ephemeral table Rare(layout: packed) { id: int @id; at: Vec; age: int }
  table Keeper { id: int @id; name: string @unique; diet: Diet; badge: binary; pay: decimal; since: datetime; big: ulong; awake: bool; note: int? }
  system age(phase: fixed_update) { from Beast b | set { b.age += 1 } }
  system breed(n: int) on call {
    from generate(@n) i | insert Beast { at = Vec { x = i, y = -i }, age = i } | insert Rare { at = Vec { x = i, y = -i }, age = i }
  }
  command fire(id: int) { require exists(from Keeper k | filter k.id == @id) else NoSuchKeeper }
  system sack(phase: update) { from Beast b | filter b.litter == 13 | call fire(9) }
)";

using DatabaseOwner = std::unique_ptr<TidepoolDatabase, decltype(&tidepool_close)>;
using StatementOwner = std::unique_ptr<TidepoolStatement, decltype(&tidepool_finalize)>;

DatabaseOwner open_zoo(const TidepoolOptions* options = nullptr) {
  TidepoolDatabase* db = nullptr;
  const TidepoolCode code = tidepool_open(kZoo, options, &db);
  REQUIRE_MESSAGE(code == TIDEPOOL_OK, std::string(tidepool_failure_message(db)));
  return {db, tidepool_close};
}

StatementOwner prepared(const DatabaseOwner& db, const char* text, const char* parameters = nullptr) {
  const TidepoolPrepareOptions options{sizeof(options), parameters, true};
  TidepoolStatement* statement = nullptr;
  const TidepoolCode code = tidepool_prepare(db.get(), text, &options, &statement);
  REQUIRE_MESSAGE(code == TIDEPOOL_OK, std::string(tidepool_failure_message(db.get())));
  return {statement, tidepool_finalize};
}

bool says(const DatabaseOwner& db, const char* piece) {
  return std::strstr(tidepool_failure_message(db.get()), piece) != nullptr;
}

std::string text_at(const StatementOwner& statement, std::size_t column) {
  const char* text = nullptr;
  std::size_t size = 0;
  REQUIRE(tidepool_get_text(statement.get(), 0, column, &text, &size) == TIDEPOOL_OK);
  return {text, size};
}

TEST_CASE("every sort of value goes in and comes back through C") {
  const DatabaseOwner db = open_zoo();
  const StatementOwner hire = prepared(db,
                                       "insert Keeper { name = @name, diet = @diet, badge = @badge, pay = "
                                       "@pay, since = @since, big = @big, awake = @awake, note = @note }",
                                       "note: int?");
  const std::string name("a\0'b", 4);
  CHECK(tidepool_run(hire.get()) == TIDEPOOL_INVALID_ARGUMENT);
  CHECK(tidepool_bind_text(hire.get(), "name", name.data(), name.size()) == TIDEPOOL_OK);
  CHECK(tidepool_bind_text(hire.get(), "diet", "Meat", 4) == TIDEPOOL_OK);
  CHECK(tidepool_bind_binary(hire.get(), "badge", "\xff\0", 2) == TIDEPOOL_OK);
  CHECK(tidepool_bind_double(hire.get(), "pay", 2.5) == TIDEPOOL_OK);
  CHECK(tidepool_bind_text(hire.get(), "since", "1970-01-01T00:00:01Z", 20) == TIDEPOOL_OK);
  CHECK(tidepool_bind_integer(hire.get(), "big", -1) == TIDEPOOL_OVERFLOW);
  CHECK(tidepool_bind_unsigned(hire.get(), "big", UINT64_MAX) == TIDEPOOL_OK);
  CHECK(tidepool_bind_bool(hire.get(), "awake", true) == TIDEPOOL_OK);
  CHECK(tidepool_bind_null(hire.get(), "note") == TIDEPOOL_OK);
  REQUIRE(tidepool_run(hire.get()) == TIDEPOOL_OK);
  CHECK(tidepool_run(hire.get()) == TIDEPOOL_ALREADY_EXISTS);

  const StatementOwner all =
      prepared(db, "SELECT name, diet, badge, pay, since, big, awake, note FROM Keeper");
  REQUIRE(tidepool_run(all.get()) == TIDEPOOL_OK);
  CHECK(tidepool_row_count(all.get()) == 1);
  CHECK(tidepool_column_count(all.get()) == 8);
  CHECK(std::string(tidepool_column_name(all.get(), 7)) == "note");
  CHECK(std::string(tidepool_column_type(all.get(), 7)) == "int?");
  CHECK(tidepool_column_name(all.get(), 8) == nullptr);
  CHECK(text_at(all, 0) == name);
  CHECK(text_at(all, 1) == "Meat");
  const auto integer = [&](std::size_t column) {
    std::int64_t value = -7;
    const TidepoolCode code = tidepool_get_integer(all.get(), 0, column, &value);
    return std::pair<TidepoolCode, long long>(code, value);
  };
  CHECK(integer(0) == std::pair(TIDEPOOL_INVALID_ARGUMENT, -7LL));
  CHECK(integer(1) == std::pair(TIDEPOOL_OK, 2LL));
  CHECK(integer(4) == std::pair(TIDEPOOL_OK, 1'000'000LL));
  CHECK(integer(5) == std::pair(TIDEPOOL_OVERFLOW, -7LL));
  CHECK(integer(6) == std::pair(TIDEPOOL_OK, 1LL));
  CHECK(integer(8) == std::pair(TIDEPOOL_NOT_FOUND, -7LL));
  CHECK(integer(7) == std::pair(TIDEPOOL_INVALID_ARGUMENT, -7LL));
  CHECK(says(db, "`note` is null"));
  CHECK((tidepool_is_null(all.get(), 0, 7) && !tidepool_is_null(all.get(), 0, 0) &&
         !tidepool_is_null(all.get(), 1, 7)));
  const void* bytes = nullptr;
  std::size_t size = 0;
  REQUIRE(tidepool_get_binary(all.get(), 0, 2, &bytes, &size) == TIDEPOOL_OK);
  CHECK(std::string(static_cast<const char*>(bytes), size) == std::string("\xff\0", 2));
  double pay = 0;
  std::uint64_t big = 0;
  CHECK((tidepool_get_double(all.get(), 0, 3, &pay) == TIDEPOOL_OK && pay == 2.5));
  CHECK((tidepool_get_unsigned(all.get(), 0, 5, &big) == TIDEPOOL_OK && big == UINT64_MAX));
}

TEST_CASE("frames, scripts and handles work from C") {
  const TidepoolOptions options{.size = sizeof(options), .fixed_step = 0.25};
  const DatabaseOwner db = open_zoo(&options);
  REQUIRE(tidepool_execute(db.get(), "breed(3);\n.snapshot") == TIDEPOOL_OK);
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  REQUIRE(tidepool_digest(db.get(), &before) == TIDEPOOL_OK);
  REQUIRE(tidepool_pump(db.get(), 1) == TIDEPOOL_OK);
  REQUIRE(tidepool_step(db.get()) == TIDEPOOL_OK);
  CHECK(tidepool_pump(db.get(), -1) == TIDEPOOL_INVALID_ARGUMENT);

  const StatementOwner oldest = prepared(db, "from Beast b | sort -b.age | take 1 | select entity_handle(b)");
  TidepoolHandle handle{};
  REQUIRE(tidepool_run(oldest.get()) == TIDEPOOL_OK);
  REQUIRE(tidepool_get_handle(oldest.get(), 0, 0, &handle) == TIDEPOOL_OK);
  const StatementOwner age = prepared(db, "from Beast b | filter entity_handle(b) == @who | select b.age");
  REQUIRE(tidepool_bind_handle(age.get(), "who", handle) == TIDEPOOL_OK);
  REQUIRE(tidepool_run(age.get()) == TIDEPOOL_OK);
  CHECK(text_at(age, 0) == "7");

  CHECK(tidepool_execute(db.get(), ".restore\nfire(9); breed(1)") == TIDEPOOL_REQUIREMENT_FAILED);
  CHECK(std::string(tidepool_failure_name(db.get())) == "NoSuchKeeper");
  REQUIRE(tidepool_digest(db.get(), &after) == TIDEPOOL_OK);
  CHECK(after == before);
  CHECK(tidepool_flush(db.get()) == TIDEPOOL_OK);
  CHECK(tidepool_trim_memory(db.get()) == TIDEPOOL_OK);
}

TEST_CASE("chunks show each enabled row once, in either layout") {
  const DatabaseOwner db = open_zoo();
  REQUIRE(tidepool_execute(db.get(),
                           "breed(5000); from Beast b | filter b.age % 7 == 0 | disable b; from Rare r | "
                           "filter r.age % 7 == 0 | delete r") == TIDEPOOL_OK);
  const std::array<TidepoolColumn, 2> columns = {{{"at.y", "float"}, {"age", "int"}}};
  using Ages = std::map<std::uint32_t, int>;
  const TidepoolChunkFunction collect = [](void* context, const TidepoolChunk* chunk) {
    for (std::uint32_t slot = 0; slot < (chunk->size + 63) / 64 * 64; ++slot) {
      if ((chunk->mask[slot / 64] >> slot % 64 & 1) == 0) continue;
      const auto cell = [&](int column) {
        return static_cast<const char*>(chunk->columns[column].first) + slot * chunk->columns[column].stride;
      };
      const int age = *reinterpret_cast<const int*>(cell(1));
      const bool agrees = *reinterpret_cast<const float*>(cell(0)) == static_cast<float>(-age) &&
                          chunk->generations[slot] == 1;
      (*static_cast<Ages*>(context))[chunk->first_id + slot] += agrees ? age : -1;
    }
    return true;
  };
  Ages expected;
  for (int age = 0; age < 5000; ++age) {
    if (age % 7 != 0) expected[age + 1] = age;
  }
  for (const char* table : {"Beast", "Rare"}) {
    Ages ages;
    REQUIRE(tidepool_each_chunk(db.get(), table, columns.data(), 2, collect, &ages) == TIDEPOOL_OK);
    CHECK(ages == expected);
    int calls = 0;
    const TidepoolChunkFunction stop = [](void* count, const TidepoolChunk* /*chunk*/) {
      return ++*static_cast<int*>(count) < 0;
    };
    CHECK(tidepool_each_chunk(db.get(), table, nullptr, 0, stop, &calls) == TIDEPOOL_OK);
    CHECK(calls == 1);
  }

  const auto refusal = [&](const char* table, TidepoolColumn column, const char* piece) {
    return tidepool_each_chunk(db.get(), table, &column, 1, collect, nullptr) != TIDEPOOL_OK &&
           says(db, piece);
  };
  CHECK(refusal("Beast", {"age", "float"}, "Beast.age is `int`, not `float`"));
  CHECK(refusal("Beast", {"litter", "int"}, "may be null"));
  CHECK(refusal("Beast", {"at", "Vec"}, "it has: at.x, at.y, age"));
  CHECK(refusal("Beast", {"age", nullptr}, "must not be null"));
  CHECK(refusal("Keeper", {"pay", "decimal"}, "is not ephemeral"));
  CHECK(refusal("Ghost", {"age", "int"}, "no table is named"));
}

TEST_CASE("worlds and scenes are saved, listed and loaded from C") {
  const DatabaseOwner db = open_zoo();
  const auto digest = [&] {
    std::uint64_t value = 0;
    REQUIRE(tidepool_digest(db.get(), &value) == TIDEPOOL_OK);
    return value;
  };
  const auto listed = [&](decltype(&tidepool_worlds) list) {
    std::string names;
    const auto add = [](void* context, const TidepoolSavedWorld* world) {
      *static_cast<std::string*>(context) += world->name + std::to_string(world->frame);
      return true;
    };
    REQUIRE(list(db.get(), add, &names) == TIDEPOOL_OK);
    return names;
  };
  REQUIRE(tidepool_execute(db.get(), "breed(3);\n.frames 2") == TIDEPOOL_OK);
  const std::uint64_t saved = digest();
  REQUIRE(tidepool_save_world(db.get(), "zoo") == TIDEPOOL_OK);
  REQUIRE(tidepool_save_scene(db.get(), "herd", 0) == TIDEPOOL_OK);
  CHECK(listed(tidepool_worlds) + listed(tidepool_saved_scenes) == "zoo2herd2");
  REQUIRE(tidepool_load_scene(db.get(), "herd", 1) == TIDEPOOL_OK);
  CHECK(digest() != saved);
  REQUIRE(tidepool_load_world(db.get(), "zoo") == TIDEPOOL_OK);
  CHECK(digest() == saved);
  REQUIRE(tidepool_erase_world(db.get(), "zoo") == TIDEPOOL_OK);
  REQUIRE(tidepool_erase_scene(db.get(), "herd") == TIDEPOOL_OK);
  CHECK(listed(tidepool_worlds) + listed(tidepool_saved_scenes) == "");
  CHECK(tidepool_load_world(db.get(), "zoo") == TIDEPOOL_NOT_FOUND);
  CHECK(tidepool_save_world(db.get(), nullptr) == TIDEPOOL_INVALID_ARGUMENT);
}

TEST_CASE("a queued call that fails reaches the log") {
  std::string log;
  TidepoolOptions options{
      .size = sizeof(options), .durability = TIDEPOOL_DURABILITY_NONE, .log_context = &log};
  options.log = [](void* text, TidepoolLogLevel /*level*/, const char* message) {
    *static_cast<std::string*>(text) = message;
  };
  const DatabaseOwner db = open_zoo(&options);
  REQUIRE(tidepool_execute(db.get(), "breed(1); from Beast b | set { b.litter = 13 }") == TIDEPOOL_OK);
  CHECK(tidepool_step(db.get()) == TIDEPOOL_OK);
  CHECK(log.starts_with("a queued call of `fire` failed in frame 0"));
  CHECK(tidepool_pump(db.get(), 0.01) == TIDEPOOL_OK);
  CHECK(log.starts_with("a queued call of `fire` failed in frame 1"));

  options.durability = 3;
  TidepoolDatabase* refused = nullptr;
  CHECK(tidepool_open("", &options, &refused) == TIDEPOOL_INVALID_ARGUMENT);
  tidepool_close(refused);
}

TEST_CASE("mistakes in C are refused, and handles may be freed in any order") {
  TidepoolDatabase* broken = nullptr;
  CHECK(tidepool_open("table T { id: itn @id }", nullptr, &broken) == TIDEPOOL_COMPILE);
  CHECK(std::strstr(tidepool_failure_message(broken), "schema:1:15") != nullptr);
  CHECK(tidepool_step(broken) == TIDEPOOL_REFUSED);
  tidepool_close(broken);
  const TidepoolOptions unsized{};
  CHECK(tidepool_open("", &unsized, &broken) == TIDEPOOL_INVALID_ARGUMENT);
  tidepool_close(broken);
  CHECK(tidepool_step(nullptr) == TIDEPOOL_INVALID_ARGUMENT);
  CHECK(tidepool_run(nullptr) == TIDEPOOL_INVALID_ARGUMENT);

  DatabaseOwner db = open_zoo();
  TidepoolStatement* none = nullptr;
  CHECK(tidepool_prepare(db.get(), "DELETE FROM Keeper", nullptr, &none) == TIDEPOOL_REFUSED);
  CHECK(tidepool_prepare(db.get(), nullptr, nullptr, &none) == TIDEPOOL_INVALID_ARGUMENT);
  const TidepoolPrepareOptions brief{.size = sizeof(brief), .work_limit = 10};
  REQUIRE(tidepool_prepare(db.get(), "from generate(100000) i", &brief, &none) == TIDEPOOL_OK);
  CHECK(tidepool_run(none) == TIDEPOOL_LIMIT_EXCEEDED);
  tidepool_finalize(none);

  REQUIRE(tidepool_execute(db.get(), "breed(1)") == TIDEPOOL_OK);
  const StatementOwner count = prepared(db, "SELECT count(*) FROM Beast");
  REQUIRE(tidepool_run(count.get()) == TIDEPOOL_OK);
  const TidepoolChunkFunction misbehave = [](void* context, const TidepoolChunk* /*chunk*/) {
    DatabaseOwner& owner = *static_cast<DatabaseOwner*>(context);
    CHECK(tidepool_step(owner.get()) == TIDEPOOL_REFUSED);
    CHECK(tidepool_execute(owner.get(), "DELETE FROM Beast") == TIDEPOOL_REFUSED);
    owner.reset();
    return true;
  };
  CHECK(tidepool_each_chunk(db.get(), "Beast", nullptr, 0, misbehave, &db) == TIDEPOOL_OK);
  CHECK(text_at(count, 0) == "1");
  CHECK(tidepool_run(count.get()) == TIDEPOOL_REFUSED);
}

}  // namespace
}  // namespace tidepool::testing
