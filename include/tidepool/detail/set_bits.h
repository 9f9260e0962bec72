// The positions of a word's set bits, as a range.
#pragma once

#include <bit>
#include <cstdint>

namespace tidepool::detail {

/// Lowest first, each added to `base`.
class SetBits {
 public:
  struct End {};

  constexpr explicit SetBits(std::uint64_t bits, std::uint32_t base = 0) : bits_(bits), base_(base) {}

  constexpr SetBits begin() const { return *this; }
  static constexpr End end() { return {}; }
  constexpr bool operator!=(End /*end*/) const { return bits_ != 0; }
  constexpr std::uint32_t operator*() const {
    return base_ + static_cast<std::uint32_t>(std::countr_zero(bits_));
  }
  constexpr void operator++() { bits_ &= bits_ - 1; }

 private:
  std::uint64_t bits_;
  std::uint32_t base_;
};

}  // namespace tidepool::detail
