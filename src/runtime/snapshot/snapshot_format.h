// An encoded snapshot: frame state by name and value, free of any layout. docs/file-format.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/runtime/scheduler/clock.h"
#include "src/runtime/scheduler/schedule.h"
#include "tidepool/migration.h"

namespace tidepool::detail {

inline constexpr std::string_view kSnapshotMagic = "TIDESNAP";
inline constexpr std::uint32_t kSnapshotVersion = 2;
/// Stands where a table has its TableKind.
inline constexpr std::uint8_t kSnapshotEnum = 0xFF;

/// The frame state that is outside the store.
struct FrameProgress {
  Clock::Position clock;
  bool has_started = false;
};

/// One scalar of a table's record.
struct NamedLeaf {
  std::string column;
  std::string former_column;
  /// Its offset is in the record.
  Leaf leaf;
  /// As a schema spells it, and for an enum its integer.
  std::string type;
  std::uint32_t size = 0;
  const EnumInfo* enumeration = nullptr;
  /// Whether it is a handle with `@on_delete` or `@parent`.
  bool follows_deletes = false;
};

std::vector<NamedLeaf> named_leaves(const Catalog& catalog, const TableInfo& table);

std::vector<std::uint8_t> encode_state(EphemeralStore& store, const Schedule& schedule,
                                       const FrameProgress& progress);
/// Fills a new store, which has the schedule's readers. After a failure it must be thrown away.
/// `losses` gets what was left out because the schema has no place for it.
Result<FrameProgress> decode_state(EphemeralStore& store, const Schedule& schedule,
                                   std::span<const std::uint8_t> bytes,
                                   std::vector<MigrationReport::Loss>& losses);

}  // namespace tidepool::detail
