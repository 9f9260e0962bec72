// The running state of one aggregate: a count of the rows seen, then the leaves of its sum, extreme or list.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/compiler/lower/values/buffers.h"

namespace tidepool::lower {

class Accumulator {
 public:
  /// `has_few_rows` promises fewer than 2^32, so that a sum of 32-bit values cannot overflow.
  Accumulator(Builder& out, Expressions& expressions, const sql::AggregateCall& call,
              bool has_few_rows = false);

  sql::VariableId variable() const { return call_.variable; }

  /// Takes its count of rows from `other` if both see every row. `other` must start first, and outlive it.
  bool share_count(const Accumulator& other);

  /// One of these starts the state. In variables, the `row` of the other functions means nothing.
  void keep_in_variables();
  void keep_in(Scratch& groups, loop::RowId row);
  /// Starts the variables again, for another group.
  void restart();

  /// `group_key` tells the groups apart, for counting each distinct value once in each.
  void add_row(loop::RowId row, const std::vector<Expr>& group_key);
  Value result(loop::RowId row);

  /// Where groups have places below `places`, and its distinct values are likely to lie in `span`, a bit
  /// stands for each pair. `place` is then to be set before each add_row().
  void count_densely(planner::DenseAggregate::Span span, std::uint32_t places);
  void set_place(Expr place) { place_ = std::move(place); }

  /// The fields of a buffer that hold a state. There may be none for the count of rows.
  struct Stored {
    std::vector<std::uint32_t> fields;
    bool counts = true;
  };
  Stored stored_fields() const { return {fields_, counts_}; }
  /// The state that is in variables.
  const std::vector<Expr>& state() const { return variables_; }
  /// Adds the rows of another state of this call, which planner::can_merge().
  void merge(loop::RowId row, const std::vector<Expr>& state);
  static std::vector<Expr> read(const Scratch& rows, loop::RowId row, const Stored& stored);

 private:
  Type value_type() const;
  Expr get(std::size_t slot) const;
  void set(std::size_t slot, const Expr& value);
  void count();
  Value stored() const;
  void add_if_new(const Value& value, const std::vector<Expr>& group_key);
  void add_value(const Value& value);
  void add_extreme(const Value& value);
  void keep_extreme(const Value& value);
  /// Whether it is the least or greatest of integers, which starts at the far end of their range.
  bool is_integer_extreme() const;
  bool is_wide_sum() const;
  bool sees_every_row() const { return !distinct_ && (!call_.argument || !call_.argument->type.nullable); }

  Builder& out_;
  Expressions& expressions_;
  const sql::AggregateCall& call_;
  std::string name_;
  bool has_few_rows_;
  /// A group has a row, so the count is left out where it would only say so.
  bool counts_ = true;
  const Accumulator* counter_ = nullptr;
  std::vector<Expr> initial_;
  std::optional<Scratch> distinct_;
  /// See count_densely().
  std::optional<Scratch> bits_;
  planner::DenseAggregate::Span span_;
  std::uint32_t places_ = 0;
  Expr place_;
  std::vector<Expr> variables_;
  Scratch* groups_ = nullptr;
  std::vector<std::uint32_t> fields_;
  loop::RowId row_ = 0;
};

}  // namespace tidepool::lower
