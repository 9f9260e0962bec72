// A copy of a database's frame state, for rollback and quick saves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tidepool/detail/pointers.h"

namespace tidepool {
namespace detail {
class Imager;
struct CallMark;
}  // namespace detail

struct RestoreOptions {
  /// Restores even though `call`s have been committed since the snapshot. Their writes stay in the save, so
  /// frames that are played again will make them a second time, unless they are replayed from a Recording.
  bool keep_calls = false;
};

struct DecodeOptions {
  /// Leaves out the values that the schema has no place for, and logs them.
  /// `Options::migration.allow_data_loss` does the same for every decode.
  bool allow_data_loss = false;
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
};

}  // namespace tidepool
