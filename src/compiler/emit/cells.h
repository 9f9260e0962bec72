// The C++ names of scalars, of the cells of tables, and of the members of records.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/emit/identifiers.h"
#include "src/compiler/ir/loop.h"
#include "tidepool/detail/layout.h"

namespace tidepool::emit {

std::string_view cpp_kind(loop::Kind kind);
/// The argument of `Codec` for a cell of this type, in a row or record.
std::string codec_of(const Type& type);
/// The name of the member for each column of a record.
std::vector<std::string> member_names(const loop::Record& record);

/// Names each table cell that some function uses, and then defines them all in the namespace `cell`.
class CellNames {
 public:
  CellNames(const Catalog& catalog, std::string_view cpp_namespace)
      : catalog_(catalog), qualifier_(detail::concat("::", cpp_namespace, "::")) {}

  const Catalog& catalog() const { return catalog_; }
  std::string name(TableIndex table, const loop::Cell& cell);
  /// The type of a row that is a `reference`, such as "RowRef", by which a debugger knows its table.
  std::string row_type(TableIndex table, std::string_view reference) const;
  const detail::TableLayout& layout(TableIndex table);
  void write(CodeWriter& out) const;

 private:
  struct Entry {
    std::string name;
    std::string type;
  };
  const Catalog& catalog_;
  std::string qualifier_;
  Identifiers identifiers_;
  std::map<TableIndex, detail::TableLayout> layouts_;
  std::map<std::tuple<TableIndex, ColumnIndex, std::uint32_t, loop::Kind>, Entry> entries_;
};

}  // namespace tidepool::emit
