// What a grid needs of its table beyond what other indexes do, since it reads all the rows at once.
#pragma once

#include "storage/table/index.h"

namespace tidepool::detail {

class GridRows : public IndexedRows {
 public:
  /// Is given a multiple of kWordRows, and a bit for each number from there on that has a row.
  using VisitWord = absl::FunctionRef<void(std::uint32_t first, std::uint64_t rows)>;

  virtual const TableInfo& table_info() const = 0;
  /// These three count the disabled rows too. The words come in ascending order.
  virtual std::size_t row_count() const = 0;
  virtual bool has_row(std::uint32_t row) const = 0;
  virtual void each_word(VisitWord visit) const = 0;
  /// The bytes from one row's cell to that of the next number in its word, or 0 if that may lie anywhere.
  virtual std::size_t stride(ColumnIndex column) const = 0;
  /// Turns rows in the order of their numbers into rows in id order.
  virtual void order_by_id(std::span<std::uint32_t> rows) const = 0;

 protected:
  ~GridRows() = default;
};

}  // namespace tidepool::detail
