// One table's way from a damaged file to a new one.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/persistent/file/tree_reader.h"
#include "storage/persistent/row_codec.h"

namespace tidepool::detail {

class TableRescue {
 public:
  /// The table must be in `target` already. `described` is its entry in the file's `catalog`, or null for
  /// another program's table, whose values cannot be checked.
  static Result<std::unique_ptr<TableRescue>> start(const Connection& target, const std::string& name,
                                                    const Catalog& catalog, const TableInfo* described);

  const std::string& name() const { return name_; }
  /// Null for another program's table.
  const RowCodec* codec() const { return codec_.get(); }

  /// `root` is 0 if it is not known.
  Status copy_tree(TreeReader& reader, std::uint64_t root);
  bool has_gaps() const { return !gaps_.empty(); }
  /// Whether such a row could be one of those that copy_tree() did not reach.
  bool could_have(std::int64_t id, std::span<SqlValue> values);
  /// Passes over a row that the table cannot hold.
  Status copy_row(std::int64_t id, std::span<SqlValue> values);

  /// For when the table's checksum is wrong: takes out the rows that end in a page of zeros.
  Status drop_doubtful_rows();

  /// Which rows are missing, as far as is known. Empty if none is.
  std::string describe_loss() const;

 private:
  TableRescue(const Connection& target, std::string name) : target_(target), name_(std::move(name)) {}
  bool fits(std::int64_t id, std::span<SqlValue> values);

  const Connection& target_;
  std::string name_;
  /// In the order of a record's values.
  std::vector<DeclaredColumn> columns_;
  /// The column that is the row's id, or past the end.
  std::size_t id_column_ = 0;
  /// By their number of values: a row lacks the columns that were added after it was written.
  std::map<std::size_t, Statement> inserts_;

  std::unique_ptr<TableShape> shape_;
  std::unique_ptr<RowCodec> codec_;
  /// For each of the codec's columns, its place in `columns_`.
  std::vector<std::size_t> places_;
  std::vector<SqlValue> ordered_;
  std::vector<std::byte> record_;

  std::vector<IdRange> gaps_;
  std::vector<IdRange> refused_;
  std::vector<std::int64_t> doubtful_;
};

}  // namespace tidepool::detail
