// Saved worlds of two million entities: how long the caller is held, how much is written, and how long a load
// is.
#include <filesystem>
#include <fstream>
#include <string>

#include "bench/measure.h"
#include "worlds.tide.h"

namespace bench {
namespace {

constexpr std::size_t kEntities = 2'000'000;
constexpr std::size_t kChunkIds = 4096;
constexpr int kRounds = 7;

using Pawns = std::vector<tidepool::Handle<worlds::Pawn>>;

// All that the process has passed to the kernel to write: the log, and the file at each checkpoint.
double written_bytes() {
  std::ifstream counters("/proc/self/io");
  std::string name;
  double count = 0;
  while (counters >> name >> count && name != "wchar:") continue;
  return count;
}

Pawns populate(worlds::Database& db) {
  const auto body = [](std::size_t i) {
    return worlds::Body{.at = {static_cast<float>(i), 1}, .velocity = {1, 2}};
  };
  const auto vitals = [](std::size_t i) {
    return worlds::Vitals{.health = static_cast<int>(i), .is_asleep = i % 3 == 0};
  };
  return *db.spawn_many(kEntities, body, vitals, worlds::Mind{.job = 5});
}

// Changes every column of every row, in one chunk of each `interval`.
void change_chunks(worlds::Database& db, const Pawns& pawns, std::size_t interval) {
  for (const auto pawn : pawns) {
    if (pawn.id / kChunkIds % interval != 0) continue;
    auto body = *db.table<worlds::Body>().find(pawn);
    auto vitals = *db.table<worlds::Vitals>().find(pawn);
    auto mind = *db.table<worlds::Mind>().find(pawn);
    body.at.x += 1;
    body.velocity.y += 1;
    vitals.hunger += 1;
    vitals.is_asleep = !vitals.is_asleep;
    mind.job = ++vitals.health;
    mind.target = pawns[static_cast<std::size_t>(vitals.health) % kEntities];
  }
}

void compare_saving(worlds::Database& db, const Pawns& pawns) {
  tidepool::Snapshot snapshot;
  const double cold_snapshot = microseconds_of([&] { require(db.snapshot(snapshot)); });
  double before = written_bytes();
  const double first = microseconds_of([&] { require(db.save_world("autosave")); });
  const double first_write = microseconds_of([&] { require(db.flush()); });
  const double whole = written_bytes() - before;
  std::printf(
      "The first save: %.1f ms, the first snapshot %.1f ms (%.2f x); %.0f ms to write %.1f MB, for a world "
      "of %.1f MB\n",
      first / 1e3, cold_snapshot / 1e3, first / cold_snapshot, first_write / 1e3, whole / 1e6,
      static_cast<double>(db.worlds()->front().bytes) / 1e6);
  std::vector<double> snapshots, saves, writes;
  before = written_bytes();
  for (int round = 0; round < kRounds; ++round) {
    change_chunks(db, pawns, 100);
    snapshots.push_back(microseconds_of([&] { require(db.snapshot(snapshot)); }));
    saves.push_back(microseconds_of([&] { require(db.save_world("autosave")); }));
    writes.push_back(microseconds_of([&] { require(db.flush()); }));
  }
  const double part = (written_bytes() - before) / kRounds;
  std::printf(
      "After 1%% of the chunks change: %.1f ms, snapshot %.1f ms (%.2f x); %.0f ms to write %.2f MB "
      "(%.1f%%)\n",
      median(saves) / 1e3, median(snapshots) / 1e3, median_ratio(saves, snapshots), median(writes) / 1e3,
      part / 1e6, 100 * part / whole);
}

void compare_loading(worlds::Database& db) {
  const std::uint64_t digest = db.digest();
  const std::vector<std::uint8_t> bytes = *db.encode(*db.snapshot());
  std::vector<double> loads, decodes;
  for (int round = 0; round < kRounds; ++round) {
    decodes.push_back(microseconds_of([&] { require(db.restore(*db.decode(bytes))); }));
    require(db.reset_frame_state());
    loads.push_back(microseconds_of([&] { require(db.load_world("autosave")); }));
  }
  if (db.digest() != digest) require({tidepool::Code::corrupt, "the loaded world differs"});
  std::printf("load_world %.0f ms; decode and restore %.0f ms\n", median(loads) / 1e3, median(decodes) / 1e3);
}

}  // namespace
}  // namespace bench

int main() {
  const std::filesystem::path path = std::filesystem::temp_directory_path() / "tidepool-bench-worlds.db";
  std::filesystem::remove(path);
  {
    worlds::Database db =
        *worlds::Database::open({.path = path, .durability = tidepool::Durability::background});
    bench::compare_saving(db, bench::populate(db));
    bench::compare_loading(db);
  }
  std::filesystem::remove(path);
}
