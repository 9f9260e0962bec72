// Gives each column of a key its bits.
#include "storage/table/key_packer.h"

namespace tidepool::detail {

KeyPacker::KeyPacker(std::span<const CellFormat> formats) {
  constexpr std::uint64_t kZero = std::uint64_t{1} << 63;
  int used = 0;
  for (const CellFormat& format : formats) {
    Field& field = fields_.emplace_back();
    if (format.presence != CellFormat::kNeverNull && used++ < 64) field.presence = kZero >> (used - 1);
    const KindInfo& stored = kind_info(kind_info(format.kind).stored_as);
    const int bits = is_whole(stored.kind) ? 8 * stored.size : 64;
    if (bits < 64) {
      const std::uint64_t values = std::uint64_t{1} << bits;
      field.lowest = kZero - (stored.family == TypeFamily::signed_integer ? values / 2 : 0);
      field.highest = field.lowest + values - 1;
    }
    field.spare_bits = 64 - bits;
    field.start = used;
    used += bits;
    field.rest = used < 64 ? ~std::uint64_t{0} >> used : 0;
    field.is_whole = used <= 64 && !is_bytes(format.kind);
  }
}

}  // namespace tidepool::detail
