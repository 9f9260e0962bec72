// Appends statements to a loop program, and holds language values as the scalars that they are made of.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "planner/logical/references.h"
#include "src/compiler/ir/loop.h"
#include "tidepool/detail/layout.h"

namespace tidepool::lower {

using loop::Expr;
using loop::Kind;
using loop::Op;

/// A value of any type: one expression for each of the type's leaves. Those under a null mean nothing.
struct Value {
  Type type;
  std::vector<Expr> leaves;

  static Value scalar(Type scalar_type, Expr value) { return {std::move(scalar_type), {std::move(value)}}; }

  Expr present() const { return type.nullable ? leaves.front() : loop::boolean(true); }
  /// The value of a scalar, whether or not it is present.
  const Expr& bare() const { return leaves.back(); }
  Value without_null() const;
  /// The same value, null unless `presence` holds as well. `presence` is ignored if `nullable` is false.
  Value as(bool nullable, const Expr& presence = loop::boolean(true)) const;
};

class Scratch;

/// What a subquery has found. For an `in`: whether it has any row and any null, and its set.
struct Answer {
  Value value;
  std::shared_ptr<const Scratch> members = {};
};

/// What the names of the bound tree stand for at one point of the program.
struct Scope {
  /// The aliases whose rows can be read here.
  std::map<sql::AliasId, loop::RowId> rows;
  /// Variables, columns that came through a buffer, and `found` for each alias that may be missing.
  std::map<planner::Reference, Value> values;
  /// Of the subqueries that have run ahead.
  std::map<const sql::Pipeline*, Answer> answers;
};

using Body = std::function<void()>;

/// A cell, for a failure to name.
struct Subject {
  /// `row` is an integer, or null where there is no id.
  Subject(const TableInfo& table, ColumnIndex column, const Expr& row);

  /// As in Builder::fail_with().
  std::string text;
  std::vector<Expr> values;
};

class Builder {
 public:
  /// While one lasts, the statements that are added come from its span. The outermost stays in force after
  /// that, so that a query's test is where its condition is.
  class At {
   public:
    At(Builder& out, sql::Span span) : out_(out), outer_(out.span_) {
      if (span.begin != span.end) out.span_ = span;
      ++out.open_spans_;
    }
    At(const At&) = delete;
    ~At() {
      if (--out_.open_spans_ != 0) out_.span_ = outer_;
    }

   private:
    Builder& out_;
    sql::Span outer_;
  };

  Builder(const Catalog& catalog, const sql::Routine& routine, loop::Program::Role role);

  const Catalog& catalog() const { return catalog_; }
  loop::Program& program() { return program_; }
  Scope& scope() { return scope_; }
  /// Fails if the program outgrew the limit on its size or nesting.
  Result<loop::Program> finish();

  template <class Node>
  void add(Node node) {
    ++size_;
    block_->push_back({std::move(node), location()});
  }

  /// The statements that `body` adds. What it adds to the scope ends with them.
  loop::Block capture(const Body& body);
  void splice(loop::Block statements);
  /// What has been added to the innermost block so far.
  const loop::Block& block() const { return *block_; }
  /// Lowers both branches, since either may add fields to a buffer, but drops one that cannot be taken.
  void when(const Expr& condition, const Body& then, const Body& otherwise = nullptr);
  void fail_if(const Expr& condition, Code code, std::string message, std::string name = {});
  /// The message has a slot for each value: see failure_with().
  void fail_with(const Expr& condition, Code code, std::string message, std::vector<Expr> values);
  /// Runs `body`, which lowers a value that is to be stored there. Failures to fit then name the place.
  void storing_to(Subject place, const Body& body);
  /// As fail_with(), for a value that does not fit.
  void fail_to_fit(const Expr& condition, const std::string& problem, std::vector<Expr> values = {});
  void repeat(loop::Loop::Source source, const Body& body, bool drives = false);
  /// Passes `body` the label that leaves it.
  void section(const std::function<void(loop::LabelId)>& body);

  loop::VariableId new_variable(std::string name, Kind kind, bool is_mutable = false);
  Expr read(loop::VariableId variable) const;
  /// Declares a variable that assign() may change.
  Expr mutable_variable(std::string name, Expr initial);
  void assign(const Expr& variable, Expr value);
  /// The value as it is now, cheap to use many times.
  Expr bind(Expr value, std::string name = "value");
  Value bind(const Value& value, const std::string& name);
  Expr make_text(loop::MakeText::Function function, Expr first, Expr second = loop::text(""));
  /// The same, where `first` is followed by `size` bytes that are zero but for the fields.
  Expr make_text(loop::MakeText::Function function, Expr first, std::uint32_t size,
                 std::vector<loop::Field> fields);
  Expr add_text(loop::MakeText made);
  /// Joins two texts or lists of the language's.
  Expr concatenate(const Expr& first, const Expr& second);
  /// From now on, text that outlives its statement is copied, because the row that holds it may change.
  void protect_text() { protects_text_ = copies_text_ = true; }
  /// From now on, only text that outlives its row is copied, because a cursor may reuse the row's memory.
  void expect_passing_rows() { copies_text_ = true; }
  /// The value in a form that outlives its row.
  Expr lasting(Expr value);

  loop::RowId new_row(loop::Row row);

  std::vector<detail::Leaf> leaves(const Type& type) const { return detail::leaves_of(catalog_, type); }
  /// Null, or else 0, empty or `none`.
  Value zero(const Type& type) const;
  /// The leaves of `value`, with zeros under each null.
  std::vector<Expr> canonical(const Value& value);
  /// Leaves that order, match and hash as the value does: nulls first, NaN last, and -0 as 0.
  std::vector<Expr> key_of(const Value& value);
  /// If `text` is a table's `string(N)` cell: integers that hold its size, and at least its first `bytes`
  /// bytes. They can be compared on vectors. Otherwise none.
  std::vector<Expr> words_of(const Expr& text, std::size_t bytes) const;
  /// Appends a field of `column` for each leaf of `value`.
  void add_fields(std::uint32_t column, const Value& value, std::vector<loop::Field>& fields);

 private:
  loop::SourceLocation location() const;

  const Catalog& catalog_;
  const sql::Sources* sources_;
  sql::Span span_;
  std::size_t open_spans_ = 0;
  loop::Program program_;
  loop::Block* block_ = &program_.body;
  Scope scope_;
  std::size_t size_ = 0;
  std::size_t depth_ = 0;
  bool too_large_ = false;
  bool protects_text_ = false;
  bool copies_text_ = false;
  /// The variables that make_text() declared, which last already.
  std::set<loop::VariableId> made_texts_;
  /// The load that each variable of text stands for, if it is one.
  std::map<std::uint64_t, Expr> loaded_texts_;
  std::optional<Subject> stored_to_;
};

inline Expr byte_count(Expr text) { return loop::apply(Op::byte_count, Kind::int64, {std::move(text)}); }

loop::Cell cell_of(std::uint32_t column, const detail::Leaf& leaf);

/// Joins `parts` with `join` as a balanced tree, so that a long list is not a deep one.
Expr reduce(const std::vector<Expr>& parts, Expr (*join)(Expr, Expr), Expr none);

}  // namespace tidepool::lower
