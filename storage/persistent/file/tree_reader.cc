// Table trees, cells and records, as SQLite's "Database File Format" gives them. No number in a page is
// trusted.
#include "storage/persistent/file/tree_reader.h"

#include <algorithm>
#include <array>

#include "storage/persistent/file/log.h"
#include "storage/persistent/file/pages.h"

namespace tidepool::detail {
namespace {

// Takes it off the front of `bytes`.
std::uint64_t take_varint(std::string_view& bytes) {
  constexpr int kLongest = 9;
  std::uint64_t number = 0;
  for (int size = 1; !bytes.empty(); ++size) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    if (size == kLongest) return number << 8 | byte;
    number = number << 7 | (byte & 0x7F);
    if (byte < 0x80) break;
  }
  return number;
}

bool parse_record(std::string_view record, std::vector<SqlValue>& values) {
  constexpr std::array<std::size_t, 12> kFixedSizes = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0};
  constexpr std::uint64_t kReal = 7, kZero = 8, kOne = 9;
  values.clear();
  std::string_view types = record;
  const std::uint64_t header_size = take_varint(types);
  if (header_size > record.size() || header_size < record.size() - types.size()) return false;
  std::string_view body = record.substr(header_size);
  types.remove_suffix(body.size());
  while (!types.empty()) {
    const std::uint64_t type = take_varint(types);
    const std::uint64_t size =
        type < kFixedSizes.size() ? kFixedSizes[type] : (type - kFixedSizes.size()) / 2;
    if (size > body.size() || (type > kOne && type < kFixedSizes.size())) return false;
    const std::string_view bytes = body.substr(0, size);
    body.remove_prefix(size);
    if (type >= kFixedSizes.size()) {
      values.push_back(type % 2 == 0 ? SqlValue::blob(bytes) : SqlValue::text(bytes));
    } else if (size == 0) {
      values.push_back(type >= kZero ? SqlValue::integer(type == kOne ? 1 : 0) : SqlValue());
    } else {
      const std::size_t unused_bits = 64 - 8 * size;
      const std::int64_t number =
          static_cast<std::int64_t>(big_endian(bytes, 0, size) << unused_bits) >> unused_bits;
      values.push_back({type == kReal ? SqlValue::Kind::real : SqlValue::Kind::integer, number});
    }
  }
  return body.empty() && !values.empty();
}

// From its start to the end of the page. Empty if the pointer to it leads nowhere.
std::string_view cell_at(std::string_view page, std::size_t pointers, std::size_t index) {
  const std::size_t start = big_endian(page, pointers + 2 * index, 2);
  return start > pointers && start < page.size() ? page.substr(start) : std::string_view();
}

}  // namespace

Result<TreeReader> TreeReader::open(const OsFile& file, bool plays_log) {
  constexpr std::size_t kLeastUsable = 480;
  TreeReader reader(file);
  TIDEPOOL_TRY_VALUE(header, file.read(0, kFileHeaderBytes));
  TIDEPOOL_TRY_VALUE(size, file.size());
  reader.page_size_ = page_size_in(header);
  // Only an extension of SQLite's reserves bytes, so in a save that would be damage.
  const bool is_own = has_application_id(header) || !header.starts_with(kFileMagic);
  reader.usable_size_ =
      std::max<std::uint64_t>(kLeastUsable, reader.page_size_ - (is_own ? 0 : big_endian(header, 20, 1)));
  if (plays_log) {
    TIDEPOOL_TRY_VALUE(log_file, OsFile::open(file.path() + kWalSuffix, OsFile::Access::read));
    TIDEPOOL_TRY_VALUE(log, Log::read(log_file, reader.page_size_));
    reader.logged_pages_ = std::move(log.pages);
    reader.log_ = std::move(log_file);
  }
  reader.times_reached_.resize(size / reader.page_size_ + reader.logged_pages_.size() + 2);
  return reader;
}

Result<std::string> TreeReader::read_page(std::uint64_t page) const {
  const auto logged = logged_pages_.find(page);
  if (logged != logged_pages_.end()) return log_->read(logged->second, usable_size_);
  return file_->read((page - 1) * page_size_, usable_size_);
}

// A damaged pointer into another table's tree must not keep that table from its own page.
bool TreeReader::reach(std::uint64_t page) {
  if (page == 0 || page >= times_reached_.size() || times_reached_[page] == 2) return false;
  ++times_reached_[page];
  return true;
}

Status TreeReader::walk(std::uint64_t page, IdRange ids, int depth, const Visit& visit,
                        std::vector<IdRange>& gaps) {
  constexpr int kDeepest = 20;
  constexpr std::size_t kInteriorHeaderBytes = 12;
  if (depth > kDeepest || !reach(page)) return gaps.push_back(ids), Status();
  TIDEPOOL_TRY_VALUE(bytes, read_page(page));
  const std::size_t header = page == 1 ? kFileHeaderBytes : 0;
  if (big_endian(bytes, header, 1) != kTableInterior) {
    TIDEPOOL_TRY_VALUE(is_whole, visit_cells(bytes, header, visit));
    if (!is_whole) gaps.push_back(ids);
    return {};
  }
  const std::size_t cells = std::min<std::size_t>(big_endian(bytes, header + 3, 2), bytes.size() / 2);
  for (std::size_t i = 0; i < cells; ++i) {
    const std::string_view cell = cell_at(bytes, header + kInteriorHeaderBytes, i);
    if (cell.size() <= 4) {
      gaps.push_back(ids);
      continue;
    }
    std::string_view key = cell.substr(4);
    const auto last = static_cast<std::int64_t>(take_varint(key));
    TIDEPOOL_TRY(walk(big_endian(cell, 0), {ids.first, last}, depth + 1, visit, gaps));
    if (last < ids.last) ids.first = last + 1;
  }
  return walk(big_endian(bytes, header + 8), ids, depth + 1, visit, gaps);
}

Result<bool> TreeReader::visit_cells(std::string_view page, std::size_t header, const Visit& visit) {
  constexpr std::size_t kLeafHeaderBytes = 8;
  if (big_endian(page, header, 1) != kTableLeaf) return false;
  bool is_whole = true;
  std::vector<SqlValue> values;
  const std::size_t cells = std::min<std::size_t>(big_endian(page, header + 3, 2), page.size() / 2);
  for (std::size_t i = 0; i < cells; ++i) {
    std::string_view cell = cell_at(page, header + kLeafHeaderBytes, i);
    const std::uint64_t size = take_varint(cell);
    const auto id = static_cast<std::int64_t>(take_varint(cell));
    TIDEPOOL_TRY_VALUE(payload, read_payload(cell, size));
    const bool is_readable = payload && parse_record(*payload, values);
    if (is_readable) TIDEPOOL_TRY(visit(id, values));
    is_whole = is_whole && is_readable;
  }
  return is_whole;
}

// What does not fit in the cell is in a chain of pages, each of which starts with the number of the next.
Result<std::optional<std::string>> TreeReader::read_payload(std::string_view cell, std::uint64_t size) {
  row_ends_in_zeros_ = false;
  const std::size_t most = usable_size_ - 35;
  const std::size_t least = (usable_size_ - 12) * 32 / 255 - 23;
  const std::size_t remainder = size <= most ? size : least + (size - least) % (usable_size_ - 4);
  const std::size_t local = remainder <= most ? remainder : least;
  if (local > cell.size() || size / usable_size_ > times_reached_.size()) return std::optional<std::string>();
  std::string payload(cell.substr(0, local));
  std::uint64_t next = payload.size() < size ? big_endian(cell, local) : 0;
  while (payload.size() < size) {
    if (next == 0) return std::optional<std::string>();
    TIDEPOOL_TRY_VALUE(page, read_page(next));
    if (page.size() < usable_size_) return std::optional<std::string>();
    payload.append(page, 4, size - payload.size());
    next = big_endian(page, 0);
    row_ends_in_zeros_ = page.find_first_not_of('\0') == std::string::npos;
  }
  return std::optional(std::move(payload));
}

Result<std::vector<std::uint64_t>> TreeReader::stray_leaves() {
  TIDEPOOL_TRY_VALUE(first, read_page(1));
  // A free page may still hold rows that were deleted.
  for (std::uint64_t trunk = big_endian(first, 32); reach(trunk);) {
    TIDEPOOL_TRY_VALUE(list, read_page(trunk));
    for (std::size_t i = 0; i < std::min<std::size_t>(big_endian(list, 4), list.size() / 4); ++i)
      reach(big_endian(list, 8 + 4 * i));
    trunk = big_endian(list, 0);
  }
  std::vector<std::uint64_t> leaves;
  for (std::uint64_t page = 2; page < times_reached_.size(); ++page) {
    if (times_reached_[page] != 0) continue;
    TIDEPOOL_TRY_VALUE(bytes, read_page(page));
    if (big_endian(bytes, 0, 1) == kTableLeaf) leaves.push_back(page);
  }
  return leaves;
}

Status TreeReader::read_leaf(std::uint64_t page, const Visit& visit) {
  TIDEPOOL_TRY_VALUE(bytes, read_page(page));
  return visit_cells(bytes, 0, visit).status();
}

}  // namespace tidepool::detail
