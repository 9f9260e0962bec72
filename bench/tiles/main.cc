// Three stencils over a tile map, in generated code, on the interpreter and by hand. The arms take turns, and
// nothing is printed unless every tile ends the same in all of them.
#include <array>

#include "bench/interpreted.h"
#include "bench/tiles/by_hand.h"
#include "tiles.tide.h"

namespace bench {
namespace {

constexpr int kTurns = 20;
constexpr int kFramesInTurn = 10;

struct Stencil {
  const char* system;
  void (*by_hand)(Tiles&);
  /// Generated, interpreted and by hand.
  std::array<std::vector<double>, 3> microseconds{};
};

// Calls `visit` with each cell of the database and the same of the arrays.
template <class Visit>
void pair_cells(tidepool::Database& database, Tiles& arrays, const Visit& visit) {
  database.table<tiles::Heat>().each([&](auto tile) { visit(tile.degrees, arrays.degrees[tile.id]); });
  database.table<tiles::Life>().each([&](auto tile) { visit(tile.is_alive, arrays.is_alive[tile.id]); });
  database.table<tiles::Flow>().each([&](auto tile) {
    visit(tile.cost, arrays.cost[tile.id]);
    visit(tile.distance, arrays.distance[tile.id]);
    visit(tile.way, arrays.way[tile.id]);
  });
}

void run_frame(tidepool::Database& database, std::span<Stencil> stencils, std::size_t arm) {
  require(database.frame().step());
  for (const tidepool::SystemReport& system : database.frame().last_report().systems) {
    for (Stencil& stencil : stencils) {
      if (system.name == stencil.system)
        stencil.microseconds[arm].push_back(static_cast<double>(system.nanoseconds) / 1000);
    }
  }
}

void compare() {
  std::array<tidepool::Database, 2> databases = {*tiles::Database::open({}),
                                                 open_interpreted("bench/tiles/tiles.tide", {})};
  std::array<Stencil, 3> stencils = {{{"diffuse", diffuse}, {"live", live}, {"flow", flow}}};
  Tiles arrays;
  for (tidepool::Database& database : databases) require(database.frame().step());
  pair_cells(databases[0], arrays, [](const auto& cell, auto& copy) { copy = cell; });
  for (int turn = 0; turn < kTurns; ++turn) {
    for (std::size_t arm = 0; arm < databases.size(); ++arm) {
      for (int frame = 0; frame < kFramesInTurn; ++frame) run_frame(databases[arm], stencils, arm);
    }
    for (int frame = 0; frame < kFramesInTurn; ++frame) {
      for (Stencil& stencil : stencils)
        stencil.microseconds[2].push_back(microseconds_of([&] { stencil.by_hand(arrays); }));
    }
  }
  bool agree = databases[0].digest() == databases[1].digest();
  pair_cells(databases[0], arrays, [&](const auto& cell, const auto& copy) {
    agree &= cell == static_cast<std::decay_t<decltype(cell)>>(copy);
  });
  if (!agree) require({tidepool::Code::corrupt, "the arms disagree"});
  std::printf("Tiles, %d by %d: all arms agree\n  %-10s %12s %12s %10s %20s\n", kSide, kSide, "median us",
              "generated", "interpreted", "by hand", "generated / by hand");
  for (const Stencil& stencil : stencils) {
    const auto& [generated, interpreted, by_hand] = stencil.microseconds;
    std::printf("  %-10s %12.1f %12.1f %10.1f %20.2f\n", stencil.system, median(generated),
                median(interpreted), median(by_hand), median_ratio(generated, by_hand));
  }
}

}  // namespace
}  // namespace bench

int main() { bench::compare(); }
