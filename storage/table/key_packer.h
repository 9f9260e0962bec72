// Packs a key of any columns into 64 bits, so that an index can compare keys without reading their rows.
#pragma once

#include <span>
#include <vector>

#include "storage/table/keys.h"

namespace tidepool::detail {

/// The columns' bits follow each other from the top, each in an order of unsigned numbers, for as long as
/// they fit. So a lower key never has a higher ordinal, though two keys that differ may have the same.
class KeyPacker {
 public:
  /// All the keys that start with some given columns have ordinals from `low` to `high`.
  struct Packed {
    std::uint64_t low = 0;
    std::uint64_t high = ~std::uint64_t{0};
    /// Whether no other key has one of those.
    bool is_exact = true;
    /// -1 or 1 where no stored key can start so, as with 2.5 for an `int`. The given one then lies just
    /// before or after all those from `low` to `high`.
    int offset = 0;
  };

  explicit KeyPacker(std::span<const CellFormat> formats);

  /// Whether ordinals tell all keys apart.
  bool is_exact() const { return fields_.back().is_whole; }

  /// `key_at(part)` gives the Key of each of the first `parts` columns.
  template <class KeyAt>
  Packed pack(std::size_t parts, const KeyAt& key_at) const {
    Packed packed;
    for (std::size_t part = 0; part < parts && packed.is_exact && packed.offset == 0; ++part)
      add(fields_[part], key_at(part), packed);
    return packed;
  }

  /// The same for a key that is one signed or narrow integer, never null. False if it is outside its type.
  bool pack_integer(std::int64_t value, std::uint64_t& ordinal) const {
    const Field& field = fields_[0];
    const std::uint64_t above_lowest =
        (static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63) - field.lowest;
    ordinal = above_lowest << field.spare_bits;
    return above_lowest <= field.highest - field.lowest;
  }

 private:
  struct Field {
    /// The bit that a value has and a null lacks, or 0.
    std::uint64_t presence = 0;
    /// The lowest and highest Key::ordinal that a cell can have.
    std::uint64_t lowest = 0;
    std::uint64_t highest = ~std::uint64_t{0};
    /// How far the value goes up to fill 64 bits, and then down to its place.
    int spare_bits = 0;
    int start = 0;
    /// The bits that are left for later columns.
    std::uint64_t rest = 0;
    bool is_whole = false;
  };

  static void add(const Field& field, const Key& key, Packed& packed) {
    if (key.present) {
      const std::uint64_t ordinal = key.ordinal < field.lowest    ? field.lowest
                                    : key.ordinal > field.highest ? field.highest
                                                                  : key.ordinal;
      packed.offset = ordinal == key.ordinal ? key.offset : ordinal < key.ordinal ? 1 : -1;
      packed.low |= field.presence |
                    (field.start < 64 ? (ordinal - field.lowest) << field.spare_bits >> field.start : 0);
    }
    packed.high = packed.low | field.rest;
    packed.is_exact = field.is_whole;
  }

  std::vector<Field> fields_;
};

}  // namespace tidepool::detail
