// A copy of a database's frame state, for rollback and quick saves.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace tidepool {
namespace detail {
class Imager;
}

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
};

}  // namespace tidepool
