// Highway compiles this file again for each vector target.
#include "src/compiler/interpret/range_tests.h"

#include <bit>
#include <type_traits>

#include "tidepool/detail/cells.h"
#include "tidepool/detail/chunk.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/compiler/interpret/range_tests.cc"
#include "tidepool/detail/each_target.h"
// The order matters.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tidepool::interpret::HWY_NAMESPACE {
namespace {

// An integer lies in a range if its distance from the low end, wrapped, is at most the range's length.
template <class Cell, class Compared>
std::uint64_t one_by_one(const std::byte* cells, std::uint64_t low, std::uint64_t high) {
  std::uint64_t rows = 0;
  for (std::size_t index = detail::kWordRows; index-- > 0;) {
    const auto value = static_cast<Compared>(detail::load<Cell>(cells + index * sizeof(Cell)));
    if constexpr (std::is_integral_v<Compared>) {
      rows = 2 * rows + (static_cast<Cell>(value - low) <= static_cast<Cell>(high - low) ? 1 : 0);
    } else {
      rows = 2 * rows + (std::bit_cast<double>(low) <= value && value <= std::bit_cast<double>(high) ? 1 : 0);
    }
  }
  return rows;
}

#if TIDEPOOL_HAS_LANES
namespace hn = hwy::HWY_NAMESPACE;

template <class Cell, class Compared>
std::uint64_t on_vectors(const std::byte* cells, std::uint64_t low, std::uint64_t high) {
  const hn::CappedTag<Compared, 64 / sizeof(Compared)> tag;
  std::uint64_t rows = 0;
  for (std::size_t index = 0; index < detail::kWordRows; index += hn::Lanes(tag)) {
    const auto stored =
        hn::LoadU(hn::Rebind<Cell, decltype(tag)>(), reinterpret_cast<const Cell*>(cells) + index);
    std::uint64_t bits = 0;
    auto* bytes = reinterpret_cast<std::uint8_t*>(&bits);
    if constexpr (std::is_integral_v<Compared>) {
      const auto distance = hn::Sub(stored, hn::Set(tag, static_cast<Cell>(low)));
      hn::StoreMaskBits(tag, hn::Not(hn::Lt(hn::Set(tag, static_cast<Cell>(high - low)), distance)), bytes);
    } else {
      auto value = hn::Zero(tag);
      if constexpr (std::is_same_v<Cell, double>) {
        value = stored;
      } else {
        value = hn::PromoteTo(tag, stored);
      }
      hn::StoreMaskBits(tag,
                        hn::And(hn::Le(hn::Set(tag, std::bit_cast<double>(low)), value),
                                hn::Le(value, hn::Set(tag, std::bit_cast<double>(high)))),
                        bytes);
    }
    rows |= bits << index;
  }
  return rows;
}
#endif

template <class Cell, class Compared = Cell>
RangeTest pick([[maybe_unused]] bool force_scalar) {
#if TIDEPOOL_HAS_LANES
  if (!force_scalar) return on_vectors<Cell, Compared>;
#endif
  return one_by_one<Cell, Compared>;
}

RangeTest range_test(loop::Kind cells, bool as_doubles, bool force_scalar) {
  if (cells == loop::Kind::float64) return pick<double>(force_scalar);
  if (cells == loop::Kind::float32) return pick<float, double>(force_scalar);
  if (as_doubles) return pick<std::int32_t, double>(force_scalar);
  switch (loop::size_of(cells)) {
    case 1: return pick<std::uint8_t>(force_scalar);
    case 2: return pick<std::uint16_t>(force_scalar);
    case 4: return pick<std::uint32_t>(force_scalar);
    default: return pick<std::uint64_t>(force_scalar);
  }
}

}  // namespace
}  // namespace tidepool::interpret::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tidepool::interpret {

HWY_EXPORT(range_test);

RangeTest find_range_test(loop::Kind cells, bool as_doubles, bool force_scalar) {
  return HWY_DYNAMIC_DISPATCH(range_test)(cells, as_doubles, force_scalar);
}

}  // namespace tidepool::interpret
#endif
