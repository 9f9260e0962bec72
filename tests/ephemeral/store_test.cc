// The untyped store: how ids are dealt, merges, batches, and indexes at sizes that the model test does not
// reach.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "tests/ephemeral/catalogs.h"

namespace tidepool::test {
namespace {

using detail::RawHandle;

constexpr std::int32_t kZero = 0;

// One domain of tables that each hold one int.
Catalog int_tables(int count) {
  Catalog catalog;
  for (int i = 0; i < count; ++i) add_table(catalog, "T" + std::to_string(i), 0, {column("value")});
  return catalog;
}

RawHandle insert(detail::World& world, TableIndex table, std::int32_t value = 0, std::uint32_t id = 0) {
  return *world.ephemeral().insert(world.table(table), bytes_of(value), id);
}

TEST_CASE("ids are reused lowest first, around explicit ones") {
  const auto world = open_world(int_tables(1));
  insert(*world, 0, 0, 3);
  insert(*world, 0, 0, 5000);
  std::vector<RawHandle> made;
  for (int i = 0; i < 6000; ++i) made.push_back(insert(*world, 0));
  CHECK(made[1].id == 2);
  CHECK(made[2].id == 4);
  CHECK(made.back().id == 6002);

  for (const int position : {5500, 10, 700})
    REQUIRE_OK(world->ephemeral().destroy(world->domain(0), made[position]));
  for (const int position : {10, 700, 5500}) CHECK(insert(*world, 0) == RawHandle{made[position].id, 2});
  CHECK(insert(*world, 0).id == 6003);
}

TEST_CASE("the largest id works, and the next is refused") {
  const auto world = open_world(int_tables(1));
  CHECK(world->table(0).find(insert(*world, 0, 7, detail::kMaxEntityId)));
  CHECK_FAILS(invalid_argument, "from 1 to",
              world->ephemeral().insert(world->table(0), bytes_of(kZero), detail::kMaxEntityId + 1));
  CHECK(insert(*world, 0).id == 1);
}

TEST_CASE("entities of one shape are neighbours, however spawns interleave") {
  const auto world = open_world(int_tables(2));
  REQUIRE_OK(play(*world, [&](detail::CommandBuffer& commands) {
    for (int i = 0; i < 20000; ++i) {
      const detail::CommandBuffer::Insertion made = commands.insert(world->table(0));
      detail::store(made.record, i);
      if (i % 10 == 0) detail::store(commands.upsert(world->table(1), made.handle), i);
    }
    return true;
  }));
  int words = 0;
  for (const detail::Chunk* chunk : world->table(1).chunks()) words += std::popcount(chunk->summary);
  CHECK(world->table(1).size() == 2000);
  CHECK(words == 32);
}

TEST_CASE("an id retires after its last generation") {
  const auto world = open_world(int_tables(1));
  const RawHandle first = insert(*world, 0);
  REQUIRE_OK(world->ephemeral().destroy(world->domain(0), first));
  world->domain(0).chunk(0)->generations[first.id] = 0xFFFFFFFF;
  const RawHandle last = insert(*world, 0);
  REQUIRE(last == RawHandle{first.id, 0xFFFFFFFF});
  REQUIRE_OK(world->ephemeral().destroy(world->domain(0), last));

  CHECK(insert(*world, 0).id != first.id);
  CHECK(!world->domain(0).is_alive(first));
  CHECK(!world->domain(0).is_alive(last));
  CHECK_FAILS(constraint, "generations",
              world->ephemeral().insert(world->table(0), bytes_of(kZero), first.id));
}

TEST_CASE("cloning and destroying an entity find its rows in a domain of more than 64 tables") {
  const auto world = open_world(int_tables(130));
  const RawHandle entity = insert(*world, 1);
  insert(*world, 129, 0, entity.id);
  const std::array<TableIndex, 1> last = {129};
  const RawHandle copy = *world->ephemeral().clone(world->domain(0), {entity, last});
  CHECK((world->table(129).find(copy) && !world->table(65).find(copy) && !world->table(1).find(copy)));
  REQUIRE_OK(world->ephemeral().destroy(world->domain(0), copy));
  REQUIRE_OK(world->ephemeral().destroy(world->domain(0), entity));
  CHECK(world->table(1).size() + world->table(129).size() == 0);
}

TEST_CASE("a merge runs only where the row exists, and sees resolved handles") {
  const auto world = open_world(int_tables(2));
  struct Captures {
    std::int32_t amount;
    RawHandle witness;
  };
  RawHandle witness;
  const auto add_amount = [](void* context, detail::Table& table, detail::RowRef row,
                             const std::byte* bytes) -> Status {
    const auto captures = detail::load<Captures>(bytes);
    if (captures.amount < 0) return {Code::overflow, "negative"};
    *static_cast<RawHandle*>(context) = captures.witness;
    return table.store(row.id, 1, bytes_of(detail::load<std::int32_t>(table.cell(row, 1)) + captures.amount));
  };
  const std::array<std::uint32_t, 1> offsets = {offsetof(Captures, witness)};
  const detail::Merge merge{add_amount, &witness, sizeof(Captures), offsets};
  const auto record = [&](std::int32_t amount) {
    return play(*world, [&](detail::CommandBuffer& commands) {
      const detail::CommandBuffer::Insertion made = commands.insert(world->table(0));
      detail::store(made.record, kZero);
      for (int i = 0; i < 3; ++i) {
        const detail::CommandBuffer::Merging merging = commands.upsert(world->table(1), made.handle, merge);
        detail::store(merging.record, 100);
        detail::store(merging.captures, Captures{amount, made.handle});
      }
      return true;
    });
  };

  REQUIRE_OK(record(5));
  REQUIRE(world->table(1).find(witness));
  CHECK(detail::load<std::int32_t>(world->table(1).cell(world->table(1).find(witness), 1)) == 110);
  CHECK_FAILS(overflow, "an effect of system `recorder` failed: negative", record(-1));
  CHECK(world->domain(0).size() == 1);
}

TEST_CASE("a batch that is not committed leaves no trace") {
  Catalog catalog = int_tables(2);
  catalog.tables.push_back({.name = "Ping", .kind = TableKind::event, .columns = {column("value")}});
  const auto world = open_world(catalog);
  const RawHandle old = insert(*world, 0);
  const std::uint64_t before = world->ephemeral().digest();
  {
    detail::Batch batch(world->ephemeral());
    for (int i = 0; i < 5000; ++i) static_cast<void>(*batch.insert(world->table(0), bytes_of(i)));
    REQUIRE_OK(batch.insert(world->table(1), bytes_of(kZero), old.id));
    REQUIRE_OK(batch.append(2, bytes_of(kZero)));
    REQUIRE_OK(batch.append(2, bytes_of(kZero)));
    CHECK_FAILS(already_exists, "already has a row of T1",
                batch.insert(world->table(1), bytes_of(kZero), old.id));
  }
  CHECK(world->ephemeral().digest() == before);
  CHECK(insert(*world, 0) == RawHandle{2, 1});
}

TEST_CASE("events being read stay in place while their table grows") {
  Catalog catalog;
  catalog.tables.push_back({.name = "Ping",
                            .kind = TableKind::event,
                            .columns = {column("value")},
                            .lifetime = EventLifetime::frame});
  const auto world = open_world(catalog);
  detail::store(world->events(0).append(), 42);
  const detail::EventRange first = world->events(0).pending();
  for (int i = 0; i < 10000; ++i) detail::store(world->events(0).append(), i);
  CHECK(first.count == 1);
  CHECK(detail::load<int>(first[0]) == 42);
}

TEST_CASE("an index stays sorted, and allocates nothing, while many rows change keys") {
  for (const IndexKind kind : {IndexKind::bucketed, IndexKind::lookup}) {
    Catalog catalog = int_tables(1);
    catalog.tables[0].indexes = {{"", kind, {1}, 5}};
    const auto world = open_world(catalog);
    detail::Table& table = world->table(0);
    std::vector<std::int32_t> keys(6000);
    for (std::size_t i = 0; i < keys.size(); ++i)
      insert(*world, 0, keys[i] = static_cast<std::int32_t>(i % 5));

    const std::uint64_t allocations = world->memory().allocations();
    std::mt19937 random(1);
    for (const int moves : {1, 30, 2000, 5, 40000, 1000, 100, 3}) {
      bool stored = true;
      for (int move = 0; move < moves; ++move) {
        const auto row = static_cast<std::uint32_t>(random() % keys.size());
        keys[row] = static_cast<std::int32_t>(random() % 5);
        stored &= table.store(row + 1, 1, bytes_of(keys[row])).ok();
      }
      REQUIRE(stored);
      for (std::int32_t key = 0; key < 6; ++key) {
        std::vector<std::uint32_t> expected;
        for (std::uint32_t row = 0; row < keys.size(); ++row) {
          if (keys[row] == key) expected.push_back(row + 1);
        }
        std::vector<std::uint32_t> found;
        for (const std::uint32_t id : detail::IndexCursor(table.key_index(0), std::int64_t{key}))
          found.push_back(id);
        REQUIRE(found == expected);
      }
    }
    CHECK(world->memory().allocations() == allocations);
  }
}

TEST_CASE("a cascade down a very long chain needs no deep stack") {
  Catalog catalog;
  add_table(catalog, "Link", 0, {column("previous", TypeKind::handle, OnDelete::cascade)}).indexes = {
      {"", IndexKind::lookup, {1}}};
  const auto world = open_world(catalog);
  RawHandle last;
  for (int i = 0; i < 200000; ++i) last = *world->ephemeral().insert(world->table(0), bytes_of(last));
  REQUIRE_OK(world->ephemeral().destroy(world->domain(0), world->table(0).handle_of(1)));
  CHECK(world->domain(0).size() == 0);
}

TEST_CASE("code of another format version is told to regenerate") {
  CHECK_FAILS(incompatible, "tidepool compile",
              detail::World::open({.format_version = detail::kFormatVersion + 1}, {}));
}

}  // namespace
}  // namespace tidepool::test
