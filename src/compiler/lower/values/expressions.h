// Lowers bound expressions: reads of rows and variables, operators, and stores to places.
#pragma once

#include <optional>
#include <utility>

#include "planner/physical/physical.h"
#include "src/compiler/lower/values/lists.h"

namespace tidepool::lower {

/// For `equal` and the four orderings.
Op comparison_of(sql::Operation operation);

class Expressions {
 public:
  using SubqueryLowering = std::function<Value(const sql::Expr&)>;

  /// With `checked`, integer overflow is a fault.
  Expressions(Builder& out, const sql::Symbols& symbols, const planner::Definitions& definitions,
              bool checked)
      : out_(out), symbols_(symbols), definitions_(definitions), checked_(checked) {}

  void check_overflow() { checked_ = true; }
  void on_subquery(SubqueryLowering lowering) { lower_subquery_ = std::move(lowering); }
  /// It is offered each `x in list`, and may have a quicker way than to try each element.
  using ListSearch = std::function<std::optional<Value>(const sql::Expr&)>;
  void on_list_search(ListSearch search) { search_set_ = std::move(search); }

  /// Sets the bool that a quiet fault is to raise, which may be null, and returns the one before.
  Expr note_faults_in(Expr flag) { return std::exchange(fault_flag_, std::move(flag)); }

  Value value(const sql::Expr& expr);
  /// The same, but it means something and may fault only where `condition` holds.
  Value value_if(const Expr& condition, const sql::Expr& expr);
  /// Brings into scope the derived columns that `expr` names.
  void compute_derived(const sql::Expr& expr);
  /// Whether a predicate is true, and not false or null.
  Expr holds(const sql::Expr& predicate);
  /// A long that is at least 0, where null counts as 0.
  Expr count(const sql::Expr& expr);

  /// What `reference` stands for, in its declared type. It is zero in a missing row.
  Value read(const planner::Reference& reference);
  Type type_of(const planner::Reference& reference) const;
  std::string name_of(const planner::Reference& reference) const;
  void define(sql::VariableId variable, const Value& value);
  /// Makes these the program's arguments, and brings them into scope.
  void take_arguments(const std::vector<planner::Reference>& references);

  /// Whether the alias has a row here.
  Expr found(sql::AliasId alias) const;
  void set_found(sql::AliasId alias, Expr found);
  const TableInfo& table_of(sql::AliasId alias) const;
  /// Brings a new row into scope for the alias. The caller adds the statement that declares it.
  loop::RowId open_row(sql::AliasId alias);
  /// How many rows a scan of an ephemeral or persistent table would give, as an int64.
  Expr size_of(sql::AliasId alias);
  /// Makes `old()` of this column read the buffer, which holds a copy of it by id.
  void set_shadow(TableIndex table, ColumnIndex column, loop::BufferId buffer);

  /// Part of a column of one row.
  struct Place {
    loop::RowId row = 0;
    /// Its `type` is the part's, which may be a struct, an array or nullable.
    loop::Cell cell;
    /// Whether the row is there, and whether the nullable values around the part are.
    Expr row_found;
    Expr present;
    /// For a part of a list: the column's cell and its bytes. The offsets of `cell` are then within those.
    std::optional<loop::Field> list;
  };
  /// Absent unless `expr` is a column of a row that is in scope, or part of one. A part of a list has a place
  /// only to be stored to.
  std::optional<Place> place_of(const sql::Expr& expr, bool is_stored = false);
  /// A field for each leaf of `value` at `place`.
  std::vector<loop::Field> fields_at(const Place& place, const Value& value);
  /// What `append`, `remove`, `remove_at` or `+` does to its first operand, none of which is null.
  Splice splice_of(const sql::Expr& expr);

 private:
  Value lower(const sql::Expr& expr);
  Value literal(const sql::Literal& node, const Type& type) const;
  Value part(const sql::Expr& expr);
  Value compose(const sql::Expr& expr);
  /// In its own type, which lower() gives only as far as its leaves tell.
  Value exactly(const sql::Expr& expr);
  Value convert(const Value& from, const Type& type, bool checked);
  Expr element_index(const sql::Expr& expr, const Expr& active);

  std::optional<Place> column_place(const planner::Reference& reference);
  Value load(const Place& place);
  Value read_variable(sql::VariableId variable);

  // In operators.cc.
  Value operation(sql::Operation operation, const sql::Expr& expr);
  Value strict_operation(sql::Operation operation, const sql::Expr& expr);
  Value logical(bool is_and, const sql::Expr& expr);
  Value choose(const Expr& condition, const Type& type, const std::function<Value()>& then,
               const std::function<Value()>& otherwise);
  Value only_if(const Expr& condition, const Type& type, const std::function<Value()>& compute);
  Value quietly(const sql::Expr& expr);
  Value in_list(const sql::Expr& expr);
  Expr equal(const Value& left, const Value& right);
  /// The same, where two nulls are equal.
  Expr is_same(const Value& left, const Value& right);

  // In text.cc.
  Expr text_operation(sql::Operation operation, const sql::Expr& expr, const std::vector<Expr>& operands);
  Expr text_of(const Value& scalar, bool is_as_sqlite = false);
  /// Null unless one is a constant and the other has Builder::words_of().
  Expr equal_words(const Expr& left, const Expr& right);
  Value call_host(const sql::Expr& expr);

  // In lists.cc.
  /// Cheap to use many times within one expression.
  Value fixed(const sql::Expr& expr);
  /// Operand 1, once it is checked to be within the list that is operand 0.
  Expr list_position(const sql::Expr& expr, const Value& list);
  Value list_element(const sql::Expr& expr);
  Value list_operation(sql::Operation operation, const sql::Expr& expr);
  Splice splice_of(const sql::Expr& expr, const Value& list);
  Value membership(const sql::Expr& expr);
  Expr equal_lists(const Value& left, const Value& right);
  Expr convert_to_list(const Value& from, const Type& to, bool checked);

  Builder& out_;
  const sql::Symbols& symbols_;
  const planner::Definitions& definitions_;
  bool checked_;
  Expr fault_flag_;
  SubqueryLowering lower_subquery_;
  ListSearch search_set_;
  std::map<TableIndex, loop::RowId> singleton_rows_;
  std::map<std::pair<TableIndex, ColumnIndex>, loop::BufferId> shadows_;
};

}  // namespace tidepool::lower
