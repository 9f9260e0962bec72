// How workers divide a query's scan: each claims stripes of its table in turn. With no table, they are
// stripes of a list that each has made for itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "tidepool/detail/pointers.h"
#include "tidepool/detail/row_buffers.h"
#include "tidepool/detail/run.h"
#include "tidepool/detail/slot_scan.h"

namespace tidepool::detail {

class Table;

inline constexpr std::uint32_t kListStripes = 128;

/// One worker's.
struct alignas(kBlockAlignment) Stripes {
  /// The number of the next stripe, which is higher than the last, or -1.
  std::int32_t claim();

  /// The rows of that stripe, for an ephemeral table and for a persistent one.
  Slice slice;
  SlotScan slots;

  std::uint32_t worker = 0;
  /// For its Workspace. It lasts from query to query.
  Shared<void>* scratch = nullptr;
  /// What it hands over, in that scratch.
  const RowList* rows = nullptr;
  /// How many of those have been taken.
  std::uint32_t taken = 0;

  std::atomic<std::uint32_t>* next = nullptr;
  std::uint32_t count = 0;
  /// Null unless it is ephemeral.
  const Table* table = nullptr;
  /// 0 for a list.
  std::uint64_t words = 0;
  /// The words that `slots` has passed.
  std::uint64_t passed = 0;
};

/// How many workers should share a scan now. Each of the table's rows, or the whole list, is worth `weight`
/// ordinary rows.
std::uint32_t workers_for_scan(World& world, std::optional<TableIndex> table, std::uint32_t weight);

/// Where the workers' rows go, in the order of their stripes. Each row holds that number, as an int32.
struct MergedRows {
  RowList& rows;
  std::size_t stripe_offset;
};

/// Runs `part` on that many workers, and gathers their rows. False if there is one worker, or any fails.
bool gather_rows(World& world, std::optional<TableIndex> table, std::uint32_t workers, MergedRows merged,
                 Status (*part)(const void* context, Stripes& stripes), const void* context);

template <class Part>
bool gather_rows(World& world, std::optional<TableIndex> table, std::uint32_t workers, MergedRows merged,
                 const Part& part) {
  const auto call = [](const void* context, Stripes& stripes) {
    return (*static_cast<const Part*>(context))(stripes);
  };
  return gather_rows(world, table, workers, merged, call, &part);
}

}  // namespace tidepool::detail
