// The identity of an entity: an id, and the generation that tells it from earlier owners of the id.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>  // for std::hash, at a small part of the cost of <functional>

namespace tidepool {

/// Refers to one entity of `Domain`, or to `none`. A handle to a destroyed entity is *stale*: every
/// lookup misses it, even after its id is reused. It means something only to the database that made it.
template <class Domain>
struct Handle {
  std::uint32_t id = 0;
  std::uint32_t generation = 0;

  /// Whether this is anything but `none`. `Database::is_alive` says whether the entity still exists.
  constexpr explicit operator bool() const { return id != 0; }
  /// By id and then generation, so that a handle can be a key.
  constexpr auto operator<=>(const Handle&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The type of `none`.
struct NoHandle {
  template <class Domain>
  constexpr operator Handle<Domain>() const {
    return {};
  }
  template <class Domain>
  constexpr bool operator==(Handle<Domain> handle) const {
    return !handle;
  }
};

/// The handle to nothing, in any domain.
inline constexpr NoHandle none;

namespace detail {

/// A handle whose domain is known from elsewhere.
using RawHandle = Handle<void>;

inline constexpr std::uint32_t kMaxEntityId = 0x7FFFFFFF;
/// Set in the id of a provisional handle, which stands for an insert that has not been played yet.
inline constexpr std::uint32_t kProvisionalBit = 0x80000000;

template <class To, class From>
constexpr Handle<To> handle_cast(Handle<From> handle) {
  return {handle.id, handle.generation};
}

template <class Domain>
constexpr RawHandle raw(Handle<Domain> handle) {
  return handle_cast<void>(handle);
}

template <class Domain>
constexpr bool is_provisional(Handle<Domain> handle) {
  return (handle.id & kProvisionalBit) != 0;
}

/// The handle as an index key: its eight bytes, read as a little-endian integer.
template <class Domain>
constexpr std::uint64_t index_key(Handle<Domain> handle) {
  return std::uint64_t{handle.generation} << 32 | handle.id;
}

}  // namespace detail
}  // namespace tidepool

template <class Domain>
struct std::hash<tidepool::Handle<Domain>> {
  std::size_t operator()(tidepool::Handle<Domain> handle) const noexcept {
    // The odd factor spreads generations over the bits that a 32-bit size keeps.
    return std::size_t{handle.generation} * 0x9E3779B1U + handle.id;
  }
};
