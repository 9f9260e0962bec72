// The language's random functions, for C++. They give the same bits as a declared system.
#pragma once

#include <concepts>
#include <cstdint>

namespace tidepool {

/// Takes one xorshift32 step and returns the new state. A state of 0 is first set to 1.
constexpr std::uint32_t draw(std::uint32_t& state) {
  if (state == 0) state = 1;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return state;
}

/// A number from 0 to `count` - 1.
constexpr std::int32_t rand_int(std::uint32_t drawn, std::int32_t count) {
  return static_cast<std::int32_t>((std::uint64_t{drawn} * static_cast<std::uint64_t>(count)) >> 32);
}

/// A number that is at least 0 and below 1.
constexpr float rand_float(std::uint32_t drawn) {
  return static_cast<float>(static_cast<std::int32_t>(drawn >> 8)) * 0x1p-24F;
}

/// `low + rand_float(drawn) * (high - low)`.
constexpr float rand_float(std::uint32_t drawn, float low, float high) {
  return low + rand_float(drawn) * (high - low);
}

namespace detail {

/// Folds one key into a running hash, with SplitMix64's constants.
constexpr std::uint64_t rand_mix(std::uint64_t hash, std::uint64_t key) {
  hash = (hash ^ key) + 0x9E3779B97F4A7C15U;
  hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9U;
  hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EBU;
  return hash ^ (hash >> 31);
}

}  // namespace detail

/// A drawn value that depends only on its arguments, so that no other entity's draws can shift it.
template <std::integral Seed, std::integral... Keys>
constexpr std::uint32_t rand_hash(Seed seed, Keys... keys) {
  std::uint64_t hash = detail::rand_mix(0, static_cast<std::uint64_t>(seed));
  ((hash = detail::rand_mix(hash, static_cast<std::uint64_t>(keys))), ...);
  return static_cast<std::uint32_t>(hash >> 32);
}

}  // namespace tidepool
