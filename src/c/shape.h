// One table as the C API sees it: named scalars, which it moves between fields and a record.
#pragma once

#include <absl/container/inlined_vector.h>

#include "src/c/values.h"
#include "tidepool/detail/command_buffer.h"

namespace tidepool::c {

/// Enough for most rows, so that a warm frame allocates nothing.
template <class Item>
using Few = absl::InlinedVector<Item, 16>;

/// Whether a value may be the handle of a spawn that has not been played. Only a boundary can rewrite one.
enum class Provisional : bool { refused, allowed };

class TableShape {
 public:
  TableShape(const std::shared_ptr<const Catalog>& catalog, TableIndex table);

  /// An ephemeral table's id is not stored, and so is not found.
  Result<std::size_t> find(const char* name) const;
  bool is_entity_id(std::string_view name) const;

  /// Makes record() a new row with these fields.
  Status make(const TidepoolRow& row, const detail::CommandBuffer& commands, Provisional provisional);
  /// Sets one scalar of record().
  Status put(std::size_t position, const TidepoolValue& value, const detail::CommandBuffer& commands,
             Provisional provisional);
  /// Where a row is put together. It and its text last until the next of those calls.
  std::byte* record() { return record_.data(); }
  std::byte* cell(ColumnIndex column) { return record() + layout.columns[column].record_offset; }

  /// Every scalar of a record. They point into it.
  Few<TidepoolField> fields_of(const std::byte* record) const;

  const TableIndex index;
  const TableInfo& info;
  const detail::TableLayout layout;
  const detail::LooseLayout scalars;
  /// For each scalar, its column and its type as a schema spells it.
  std::vector<ColumnIndex> columns;
  std::vector<std::string> types;

 private:
  Status put_value(std::size_t position, TidepoolValue value, const detail::CommandBuffer& commands,
                   Provisional provisional);

  std::vector<std::byte> defaults_;
  std::vector<std::byte> record_;
  std::vector<std::string> texts_;
  /// For each scalar, where the innermost nullable value that it is or is in starts.
  std::vector<std::uint32_t> nullable_starts_;
  /// The scalars whose default is no member of their enum.
  std::vector<std::size_t> required_;
};

/// The entity that a handle stands for by now, or the handle itself if its spawn is still to be played.
detail::RawHandle resolved(const detail::CommandBuffer& commands, TidepoolHandle handle);
/// Says why a handle reaches no entity of the domain.
Status stale_handle(const DomainInfo& domain, detail::RawHandle entity);

}  // namespace tidepool::c
