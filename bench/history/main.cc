// Snapshots beside a memcpy, and a system that skips untouched rows beside a full pass.
#include <cstring>
#include <random>

#include "arena.tide.h"
#include "bench/measure.h"
#include "history.tide.h"
#include "tests/support/allocations.h"

namespace bench {
namespace {

constexpr int kRounds = 200;

// The rows' own cells and a generation for each entity: no bitmap, stamp, spare slot or index.
std::size_t live_bytes(tidepool::Database& db) {
  std::size_t bytes = 0;
  const tidepool::Catalog& catalog = db.catalog();
  for (tidepool::TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (catalog.tables[table].kind != tidepool::TableKind::ephemeral) continue;
    bytes += std::size_t{db.world().table(table).size()} * db.world().table(table).layout().record.size;
  }
  for (const auto& domain : db.memory_report().domains) bytes += domain.rows * sizeof(std::uint32_t);
  return bytes;
}

// `text_bytes` is the length of all text and lists. `play` changes the world.
template <class Play>
void compare_snapshots(const char* name, tidepool::Database& db, std::size_t text_bytes, Play play) {
  const std::uint64_t digest = db.digest();
  tidepool::Snapshot snapshot = *db.snapshot();
  play();
  require(db.restore(snapshot));
  if (db.digest() != digest) require({tidepool::Code::corrupt, "the restored world differs"});

  std::vector<std::byte> from(live_bytes(db) + text_bytes, std::byte{1});
  std::vector<std::byte> to(from.size());
  std::vector<double> copies(kRounds);
  std::vector<double> copies_back(kRounds);
  std::vector<double> saves(kRounds);
  std::vector<double> restores(kRounds);
  const auto allocated = [&] { return tidepool::testing::allocations() + db.world().memory().allocations(); };
  const std::uint64_t before = allocated();
  for (int round = 0; round < kRounds; ++round) {
    copies[round] = microseconds_of([&] { std::memcpy(to.data(), from.data(), from.size()); });
    // A restore finds both its sides just used, so its baseline does too.
    copies_back[round] = microseconds_of([&] { std::memcpy(from.data(), to.data(), from.size()); });
    saves[round] = microseconds_of([&] { require(db.snapshot(snapshot)); });
    restores[round] = microseconds_of([&] { require(db.restore(snapshot)); });
  }
  const auto allocations = static_cast<unsigned long long>(allocated() - before);
  std::printf("%s: %zu live bytes, %zu in a snapshot, %llu allocations\n", name, from.size(), snapshot.size(),
              allocations);
  std::printf("snapshot %.0f us, memcpy %.0f us (%.2f x); restore %.0f us, memcpy back %.0f us (%.2f x)\n",
              median(saves), median(copies), median(saves) / median(copies), median(restores),
              median(copies_back), median(restores) / median(copies_back));
}

void snapshot_arena() {
  arena::Database db = *arena::Database::open();
  db.singleton<arena::Setting>() = {100'000, 1000, 256};
  for (int frame = 0; frame < 200; ++frame) require(db.frame().step());
  compare_snapshots("The Arena", db, 0, [&] { require(db.frame().step()); });
}

// Every name and path has been replaced five times, so the heap is as a running game would leave it.
void snapshot_text() {
  history::Database db = *history::Database::open();
  const auto pawns = *db.spawn_many(100'000, history::Pawn{});
  std::mt19937 random(1);
  std::size_t text_bytes = 0;
  const auto rewrite = [&] {
    text_bytes = 0;
    for (const auto pawn : pawns) {
      const std::string name(4 + random() % 21, 'n');
      const std::vector<history::Tile> path(random() % 41);
      const auto row = *db.table<history::Pawn>().find(pawn);
      require(row.name.set(name));
      require(row.path.set(path));
      text_bytes += name.size() + path.size() * sizeof(history::Tile);
    }
  };
  for (int round = 0; round < 5; ++round) rewrite();
  compare_snapshots("Names and paths", db, text_bytes, rewrite);
}

void compare_tracking() {
  constexpr std::size_t kRows = 1'000'000;
  history::Database db = *history::Database::open();
  const auto things = *db.spawn_many(kRows, history::Body{}, history::Sprite{});
  require(db.place_changed());
  std::mt19937 random(1);
  std::vector<double> some;
  std::vector<double> all;
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < kRows / 1000; ++i)
      db.table<history::Body>().find(things[random() % kRows])->x += 1;
    some.push_back(microseconds_of([&] { require(db.place_changed()); }));
    const std::uint64_t digest = round == 0 ? db.digest() : 0;
    all.push_back(microseconds_of([&] { require(db.place_all()); }));
    if (round == 0 && db.digest() != digest) require({tidepool::Code::corrupt, "the two systems disagree"});
  }
  std::printf(
      "0.1%% of a million rows touched at random: changed %.1f us, full pass %.0f us (%.1f x faster)\n",
      median(some), median(all), median(all) / median(some));
}

}  // namespace
}  // namespace bench

int main() {
  bench::snapshot_arena();
  bench::snapshot_text();
  bench::compare_tracking();
}
