// Maps each kind of scalar onto an order of unsigned integers and bytes.
#include "storage/table/keys.h"

#include <xxhash.h>

#include <limits>

#include "tidepool/detail/overloaded.h"

namespace tidepool::detail {
namespace {

constexpr std::uint64_t kTopBit = std::uint64_t{1} << 63;
constexpr Key kBeforeAll{true, 0, {}, -1};
constexpr Key kAfterAll{true, std::numeric_limits<std::uint64_t>::max(), {}, 1};

Key float_key(double value) {
  if (std::isnan(value)) return {true, std::numeric_limits<std::uint64_t>::max()};
  const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : value);
  return {true, (bits & kTopBit) != 0 ? ~bits : bits | kTopBit};
}

Key text_key(std::string_view text) {
  std::uint64_t head = 0;
  if (text.size() >= sizeof(head)) {
    // Compilers make one load and a byte swap of this.
    const auto byte = [&](int i) {
      return std::uint64_t{static_cast<std::uint8_t>(text[i])} << (56 - 8 * i);
    };
    return {true, byte(0) | byte(1) | byte(2) | byte(3) | byte(4) | byte(5) | byte(6) | byte(7), text};
  }
  for (std::size_t i = 0; i < text.size(); ++i)
    head |= std::uint64_t{static_cast<std::uint8_t>(text[i])} << (56 - 8 * i);
  return {true, head, text};
}

}  // namespace

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Key CellFormat::other_key(const KeyPart& part) const {
  return part.visit(
      Overloaded{[](std::string_view text) { return text_key(text); },
                 [&](double value) { return is_float(kind) ? float_key(value) : integer_key(value); },
                 [&](std::int64_t value) {
                   if (is_float(kind)) return float_key(static_cast<double>(value));
                   if (kind != TypeKind::uint64) return signed_key(value);
                   return value < 0 ? kBeforeAll : Key{true, static_cast<std::uint64_t>(value)};
                 },
                 [&](std::uint64_t value) {
                   if (is_float(kind)) return float_key(static_cast<double>(value));
                   if (kind == TypeKind::uint64) return Key{true, value};
                   if (kind == TypeKind::handle) return signed_key(static_cast<std::int64_t>(value));
                   return value >= kTopBit ? kAfterAll : signed_key(static_cast<std::int64_t>(value));
                 }});
}

Key CellFormat::integer_key(double value) const {
  if (!(value < 0x1p64)) return kAfterAll;
  if (value < -0x1p63) return kBeforeAll;
  const double whole = std::floor(value);
  Key near =
      whole < 0 ? other_key(static_cast<std::int64_t>(whole)) : other_key(static_cast<std::uint64_t>(whole));
  if (near.offset == 0 && whole != value) near.offset = 1;
  return near;
}

}  // namespace tidepool::detail
