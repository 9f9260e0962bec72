// A stamp is the first cell of a table with one row, so it is alone on a page that never moves.
#include "storage/persistent/file/stamp.h"

#include "storage/persistent/file/pages.h"
#include "storage/table/keys.h"

#include "src/base/strings.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kStampDigits = 16;

bool parse_stamp_number(std::string_view digits, std::uint64_t& number) {
  return parse_into(digits.substr(0, kStampDigits), number, 16);
}

}  // namespace

CommitStamp CommitStamp::next(std::string_view checksums) const {
  return {scramble(commit + hash_bytes(checksums)), commit};
}

std::string format_stamp(CommitStamp stamp) {
  return std::string(kStampPrefix) + hex_of(stamp.commit) + hex_of(stamp.parent);
}

std::optional<CommitStamp> parse_stamp(std::string_view text) {
  CommitStamp stamp;
  const bool is_stamp = text.size() >= kStampBytes && text.starts_with(kStampPrefix) &&
                        parse_stamp_number(text.substr(kStampPrefix.size()), stamp.commit) &&
                        parse_stamp_number(text.substr(kStampPrefix.size() + kStampDigits), stamp.parent);
  return is_stamp ? std::optional(stamp) : std::nullopt;
}

std::optional<CommitStamp> stamp_in_page(std::string_view page) {
  // A cell's size, its row's id and the types of its three values come first.
  constexpr std::size_t kMostBytesBefore = 24;
  if (big_endian(page, 0, 1) != kTableLeaf || big_endian(page, 3, 2) != 1) return std::nullopt;
  const std::string_view cell = page.substr(std::min<std::size_t>(big_endian(page, 8, 2), page.size()));
  const std::size_t at = cell.substr(0, kMostBytesBefore + kStampPrefix.size()).find(kStampPrefix);
  return at != std::string_view::npos ? parse_stamp(cell.substr(at)) : std::nullopt;
}

Result<CommitStamp> StampFinder::read(const OsFile& file) {
  if (page_size_ == 0) {
    TIDEPOOL_TRY_VALUE(header, file.read(0, kFileHeaderBytes));
    page_size_ = page_size_in(header);
  }
  for (std::uint64_t tries = page_ != 0 ? 0 : 1;; ++tries) {
    const std::uint64_t page = tries == 0 ? page_ : tries;
    TIDEPOOL_TRY_VALUE(bytes, file.read((page - 1) * page_size_, page_size_));
    if (const std::optional<CommitStamp> stamp = stamp_in_page(bytes)) return page_ = page, *stamp;
    if (tries != 0 && bytes.empty()) return CommitStamp();
  }
}

std::string hex_of(std::uint64_t number) {
  std::string digits(kStampDigits, '0');
  for (std::size_t i = kStampDigits; i-- > 0; number >>= 4) digits[i] = "0123456789abcdef"[number & 15];
  return digits;
}

}  // namespace tidepool::detail
