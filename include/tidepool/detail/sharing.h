// What the compiler proved about running a system on other threads or in pieces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// The default is that of a system of which nothing is known.
struct Sharing {
  enum class Threads : std::uint8_t {
    owner,  ///< It runs on the database's own thread.
    one,    ///< It may run on a worker, beside systems that it does not conflict with.
    many,   ///< Slices of its driver may also run side by side.
  };
  /// An integer in a singleton's record that the system only adds to.
  struct Counter {
    TableIndex table = 0;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };
  struct Probe {
    TableIndex table = 0;
    std::uint32_t index = 0;
  };

  Threads threads = Threads::owner;
  /// Other than by running out of memory.
  bool can_fault = true;
  /// Its driver is a range of positions, and a run over an empty slice does nothing but measure it.
  bool has_positions = false;
  /// The tables of a driver that goes by id.
  std::vector<TableIndex> driver = {};
  std::vector<Counter> counters = {};
  /// The grids that it searches, by their position in TableInfo::grids. They catch up with their tables
  /// before it starts.
  std::vector<Probe> grids = {};
  /// The tables in which it stirs or quiets words: see quiet_words.h.
  std::vector<TableIndex> stirred = {};
  /// It may share a pass over each chunk with its neighbours.
  bool may_fuse = false;
  /// Why not, for reports.
  std::string unfused = "it is hand-written";
  /// The table that has the row which a fault names.
  std::optional<TableIndex> row_table = {};
};

}  // namespace tidepool::detail
