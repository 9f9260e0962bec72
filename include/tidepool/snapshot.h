// Copies of a database's frame state: snapshots in memory, and worlds in the save.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "tidepool/date_time.h"
#include "tidepool/detail/pointers.h"

namespace tidepool {

struct MigrationReport;

namespace detail {
class Imager;
struct CallMark;
struct DormantState;
}  // namespace detail

struct RestoreOptions {
  /// Restores even though `call`s have been committed since the snapshot. Their writes stay in the save, so
  /// frames that are played again will make them a second time, unless they are replayed from a Recording.
  bool keep_calls = false;
};

/// For frame state that may be of another schema: an encoded snapshot, a saved world or a scene.
struct DecodeOptions {
  /// Leaves out the values that the schema has no place for, and logs them.
  /// `Options::migration.allow_data_loss` does the same for every call.
  bool allow_data_loss = false;
  /// If it is given, it gets the changes and the losses, even when those make the call fail.
  MigrationReport* report = nullptr;
};

/// A world or a scene that is in the save.
struct SavedWorld {
  std::string name;
  DateTime saved_at;
  /// The frames that had run.
  std::int64_t frame = 0;
  std::uint64_t bytes = 0;
  std::uint32_t schema_version = 0;
};

/// Empty until Database::snapshot() fills it. It may outlive the database, and takes its memory from
/// `operator new`.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(Snapshot&& other) noexcept { *this = std::move(other); }
  Snapshot& operator=(Snapshot&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(calls_, other.calls_);
    std::swap(dormant_, other.dormant_);
    return *this;
  }
  ~Snapshot() { delete[] bytes_; }

  bool empty() const { return size_ == 0; }
  /// The bytes that a snapshot or a restore copies.
  std::size_t size() const { return size_; }

 private:
  friend class detail::Imager;

  std::byte* bytes_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  /// Null if it was decoded.
  detail::Shared<detail::CallMark> calls_;
  detail::Shared<const detail::DormantState> dormant_;
};

}  // namespace tidepool
