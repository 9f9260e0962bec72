// The constants of a long `in` list, sorted as the program is compiled and kept in it as bytes.
#pragma once

#include <span>

#include "src/compiler/lower/values/builder.h"

namespace tidepool::lower {

/// A key is an int64 or text. None is there twice.
class SortedKeys {
 public:
  /// Each of `items` is a planner::listed_constant().
  SortedKeys(Builder& out, std::span<const sql::Expr> items);

  std::int64_t size() const { return size_; }
  Expr at(const Expr& position) const;
  /// A binary search, with no branch.
  Expr contains(const Expr& key) const;

 private:
  Expr number_at(const Expr& position) const;

  Builder& out_;
  std::int64_t size_ = 0;
  /// The keys, or for text where each starts and the last ends.
  Expr numbers_;
  Expr text_;
};

}  // namespace tidepool::lower
