// The parts of row references and system parameters that are not templates.
#include "tidepool/parameters.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/results.h"

namespace tidepool {

void detail::abort_on_missing_row() {
  abort_on_missing_value({Code::not_found, "a lookup found no row; test its result before using it"});
}

std::vector<std::uint8_t> detail::owned(std::span<const std::uint8_t> bytes) {
  return {bytes.begin(), bytes.end()};
}

void detail::Manifest::add(const Access& line) {
  access.push_back(line);
  // An id is readable without a line of its own, as in a declared system's manifest.
  if (line.column == catalog.tables[line.table].id_column) access.back().column.reset();
}

void detail::Manifest::add_records(DomainIndex domain) {
  for (const TableIndex table : catalog.domains[domain].tables)
    add({table, std::nullopt, AccessMode::record});
}

Result<std::byte*> Scratch::take(std::size_t count, std::size_t size, std::size_t alignment) const {
  TIDEPOOL_TRY(permit_.world().check_alone("allocate from a Scratch"));
  std::byte* const bytes = permit_.world().system_scratch().data();
  const std::size_t limit = context_->scratch_bytes;
  const std::size_t begin = (context_->scratch_used + alignment - 1) / alignment * alignment;
  if (begin > limit || count > (limit - begin) / size) {
    return Status(Code::out_of_memory,
                  detail::concat("a Scratch of ", limit, " bytes, with ", context_->scratch_used,
                                 " in use, has no room for ", count, " elements of ", size,
                                 " bytes; raise the system's scratch_bytes"));
  }
  context_->scratch_used = begin + count * size;
  return bytes + begin;
}

}  // namespace tidepool
