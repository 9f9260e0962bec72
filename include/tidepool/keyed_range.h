// Which rows of an index a `by_` call stands for, in a table of either store.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tidepool/detail/key_arguments.h"

namespace tidepool {

/// The rows that have the `kKeys` given keys, in the order of the index's other columns and then of ids.
/// Nulls come first and NaN last, and count as below and above every bound. `Range` is the class that reads
/// them, which looks at the table each time. It holds copies of its keys and bounds, so the arguments need
/// not outlive it. Making or copying one allocates only for text or binary of more than 256 bytes.
template <class Range, std::size_t kKeys, class Bound, class Key>
class KeyedRange {
  static constexpr bool kHasBounds = !std::is_same_v<Bound, detail::NoBound>;

 public:
  // Each of these returns a narrower range. The bounds are on the first column that has no key.

  Range at_least(const Bound& value) const requires kHasBounds { return bounded(0, value, true); }
  Range above(const Bound& value) const requires kHasBounds { return bounded(0, value, false); }
  Range at_most(const Bound& value) const requires kHasBounds { return bounded(1, value, true); }
  Range below(const Bound& value) const requires kHasBounds { return bounded(1, value, false); }
  Range descending() const {
    Range reversed = static_cast<const Range&>(*this);
    reversed.descending_ = true;
    return reversed;
  }
  /// The first `rows` in the range's final direction.
  Range take(std::size_t rows) const {
    Range limited = static_cast<const Range&>(*this);
    limited.limit_ = rows;
    return limited;
  }

 protected:
  KeyedRange(std::uint32_t index, const std::array<Key, kKeys>& keys) : index_(index), keys_(keys) {}

  /// The range as a cursor takes it, for the length of one read.
  struct Probe {
    explicit Probe(const KeyedRange& owner)
        : range{.index = owner.index_, .equal = keys, .descending = owner.descending_} {
      std::size_t position = 0;
      for (const Key& key : owner.keys_) keys[position++] = key;
      if constexpr (kHasBounds) {
        for (const std::size_t side : {0, 1}) {
          const Edge& edge = owner.edges_[side];
          if (edge.is_set) {
            bounds[side] = edge.value;
            (side == 0 ? range.lower : range.upper) = detail::KeyRange::Bound{&bounds[side], edge.inclusive};
          }
        }
      }
    }
    Probe(const Probe&) = delete;
    Probe& operator=(const Probe&) = delete;

    std::array<detail::KeyPart, kKeys> keys;
    std::array<detail::KeyPart, kHasBounds ? 2 : 0> bounds;
    detail::KeyRange range;
  };

  std::size_t limit() const { return limit_; }

 private:
  struct Edge {
    detail::KeptKey<Bound> value{};
    bool is_set = false;
    bool inclusive = true;
  };

  Range bounded(std::size_t side, const Bound& value, bool inclusive) const {
    Range narrower = static_cast<const Range&>(*this);
    narrower.edges_[side] = {detail::to_key(value), true, inclusive};
    return narrower;
  }

  std::uint32_t index_;
  bool descending_ = false;
  std::size_t limit_ = SIZE_MAX;
  std::array<Key, kKeys> keys_;
  std::array<Edge, kHasBounds ? 2 : 0> edges_;
};

}  // namespace tidepool
