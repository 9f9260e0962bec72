// The C++ name of everything that one generated function refers to.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/compiler/emit/cells.h"

namespace tidepool::emit {

/// How a function is called. Its parameters are those of its role, in `function.cc`.
struct Signature {
  std::string name;
  /// The struct that holds its arguments, with a member for each. Empty if they come as a record's bytes.
  std::string arguments;
  /// The struct that it yields. `RecordBytes` for a record.
  std::string row;
  /// Goes before the name of this one function, where there is one for each target.
  std::string prefix;
};

class Locals {
 public:
  struct Table {
    std::string table;
    /// What finds its rows.
    std::string view;
  };
  struct Buffer {
    std::string name;
    /// The struct of its rows, and that struct's members.
    std::string row_type;
    std::vector<std::string> fields;
  };

  Locals(const loop::Program& program, Signature signature, CellNames& cells);

  const Catalog& catalog() const { return cells_.catalog(); }
  const loop::Program& program() const { return program_; }
  const Signature& signature() const { return signature_; }
  const loop::Row& row_info(loop::RowId row) const { return program_.rows[row]; }
  const TableInfo& table_info(loop::RowId row) const { return catalog().tables[row_info(row).source]; }

  /// A name that nothing else in the function has.
  std::string fresh(std::string_view hint) { return identifiers_.local(hint); }

  const std::string& variable(loop::VariableId id) const { return variables_[id]; }
  const std::string& row(loop::RowId id) const { return rows_[id]; }
  /// The start of the declaration of a table's row, up to its value.
  std::string declared_row(loop::RowId id, std::string_view reference = "RowRef") const {
    return detail::concat("const ", cells_.row_type(row_info(id).source, reference), " ", row(id), " = ");
  }
  const Buffer& buffer(loop::BufferId id) const { return buffers_[id]; }
  const Buffer& buffer_of(loop::RowId id) const { return buffers_[row_info(id).source]; }
  /// `bytes`, as a pointer of the type that this row of a buffer has.
  std::string as_row(loop::RowId id, const std::string& bytes) const;
  std::string merge(std::size_t position) const;
  Signature part(std::size_t position) const;

  CellNames& cells() const { return cells_; }
  std::string cell(loop::RowId id, const loop::Cell& part) const {
    return cells_.name(row_info(id).source, part);
  }
  /// The cells of the row that `body` loads or stores, as template arguments.
  std::string cells_used(const loop::Block& body, loop::RowId id) const;

  /// Writes the declarations that a function starts with, which give the names below.
  void declare(CodeWriter& out);

  const Table& table(TableIndex index) const { return tables_.at(index); }
  const Table& table_of(loop::RowId id) const { return table(row_info(id).source); }
  const std::string& outbox(TableIndex index) const { return outboxes_.at(index); }
  /// The array of a resident column, or null if the function keeps none for this cell.
  const std::string* column(loop::RowId id, const loop::Cell& part) const;

 private:
  void declare_rows(CodeWriter& out);
  void declare_table(CodeWriter& out, TableIndex index);
  void declare_columns(CodeWriter& out);
  void declare_effect_targets(CodeWriter& out);
  void declare_buffers(CodeWriter& out) const;

  const loop::Program& program_;
  Signature signature_;
  CellNames& cells_;
  Identifiers identifiers_;
  std::vector<std::string> variables_;
  std::vector<std::string> rows_;
  std::vector<Buffer> buffers_;
  std::map<TableIndex, Table> tables_;
  std::map<TableIndex, std::string> outboxes_;
  std::map<std::pair<TableIndex, ColumnIndex>, std::string> columns_;
};

}  // namespace tidepool::emit
