// The parts of row references and system parameters that are not templates.
#include "tidepool/parameters.h"

#include "tidepool/detail/concat.h"

namespace tidepool {

void detail::abort_on_missing_row() {
  abort_on_missing_value({Code::not_found, "a lookup found no row; test its result before using it"});
}

Status detail::CellAddress::check_writable() const {
  if (world == nullptr) return {Code::refused, "cannot write a singleton that the system did not declare"};
  if (world->is_shared()) return world->check_alone("write an indexed column, a text or a list");
  if (id == 0 || world->table(table).contains(id)) return {};
  return {Code::stale_handle, "cannot write through a reference to a deleted row"};
}

Status detail::CellAddress::store(const std::byte* value) const {
  TIDEPOOL_TRY(check_writable());
  return id != 0 ? world->table(table).store(id, column, value)
                 : world->ephemeral().store_singleton(table, column, value);
}

Status detail::CellAddress::splice(const Splice& change) const {
  TIDEPOOL_TRY(check_writable());
  return id != 0 ? world->table(table).splice(id, column, change)
                 : world->ephemeral().splice_singleton(table, column, change);
}

Assigned detail::CellAddress::report(Status outcome) const {
  if (!outcome && world != nullptr) world->report(outcome, id != 0 ? std::int64_t{id} : Run::kNoRow);
  return Assigned(std::move(outcome));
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
