// The few facts of SQLite's "Database File Format" that are needed to read a file which SQLite cannot, or
// must not yet.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace tidepool::detail {

inline constexpr std::string_view kFileMagic = {"SQLite format 3\0", 16};
inline constexpr std::size_t kFileHeaderBytes = 100;
/// "TIDE", for tools that tell files apart by their header.
inline constexpr std::uint32_t kApplicationId = 0x54494445;

/// The first byte of a page of a table's tree.
inline constexpr std::uint8_t kTableInterior = 5;
inline constexpr std::uint8_t kTableLeaf = 13;

/// Bytes past the end count as zeros.
inline std::uint64_t big_endian(std::string_view bytes, std::size_t offset, std::size_t size = 4) {
  std::uint64_t number = 0;
  for (std::size_t at = offset; at < offset + size; ++at)
    number = number << 8 | (at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0);
  return number;
}

/// The size that Tidepool makes, if the header gives none that is possible.
inline std::size_t page_size_in(std::string_view header) {
  const std::uint64_t size = big_endian(header, 16, 2);
  return size == 1 ? 65536 : size >= 512 && std::has_single_bit(size) ? size : 4096;
}

inline bool is_in_wal_mode(std::string_view header) { return big_endian(header, 19, 1) == 2; }
inline bool has_application_id(std::string_view header) { return big_endian(header, 68) == kApplicationId; }

}  // namespace tidepool::detail
