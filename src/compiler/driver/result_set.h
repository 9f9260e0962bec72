// The rows of one statement, kept so that they can be printed.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "src/compiler/ir/loop.h"

namespace tidepool::compiler {

class ResultSet {
 public:
  ResultSet() = default;
  explicit ResultSet(loop::Record record) : record_(std::move(record)) {}
  /// Its records point into it.
  ResultSet(ResultSet&&) = default;
  ResultSet& operator=(ResultSet&&) = default;

  /// Columns of text, with no rows yet.
  static ResultSet of_text(const Catalog& catalog, const std::vector<std::string>& names);

  /// Copies a record and the text that it points to.
  void add(const std::byte* record);
  void add_text(const std::vector<std::string>& values);

  const loop::Record& record() const { return record_; }
  const std::vector<loop::Column>& columns() const { return record_.columns; }
  std::size_t size() const { return size_; }
  const std::byte* row(std::size_t position) const { return bytes_.data() + position * record_.size; }
  const std::byte* cell(std::size_t position, std::size_t column) const {
    return row(position) + record_.offsets[column];
  }

 private:
  loop::Record record_;
  std::size_t size_ = 0;
  std::vector<std::byte> bytes_;
  std::deque<std::string> texts_;
};

}  // namespace tidepool::compiler
