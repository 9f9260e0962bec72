// Finds where each cell of a program's rows lies.
#pragma once

#include <map>
#include <vector>

#include "src/compiler/interpret/machine.h"
#include "tidepool/detail/layout.h"

namespace tidepool::interpret {

/// Whether a cell's bytes are just those of its value in a frame. Inline text and guids are not.
inline bool is_plain(const Type& type) {
  return type.kind != TypeKind::inline_string && type.kind != TypeKind::guid;
}

class Layouts {
 public:
  /// Both must outlive it.
  Layouts(const Catalog& catalog, const loop::Program& program);

  /// Without the cell's `extra`.
  CellPlace place_of(loop::RowId row, const loop::Cell& cell);
  const detail::TableLayout& of_table(TableIndex table);
  const detail::StructLayout& of_buffer(loop::BufferId buffer) const { return buffers_[buffer]; }

 private:
  const Catalog& catalog_;
  const loop::Program& program_;
  std::vector<detail::StructLayout> buffers_;
  std::map<TableIndex, detail::TableLayout> tables_;
};

}  // namespace tidepool::interpret
