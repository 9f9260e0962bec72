// Scratch rows in a loop program: how values get into a sort, a hash table or a heap, and out again.
#pragma once

#include "src/compiler/lower/values/expressions.h"

namespace tidepool::lower {

/// One buffer of the program. Its fields are added as the code that fills it is lowered.
class Scratch {
 public:
  using Use = loop::Buffer::Use;

  /// A list becomes a hash table or a set when it is first used as one.
  Scratch(Builder& out, std::string name, Use use = Use::list);

  /// A list with the fields of `other`, which is a buffer of another program, and that carries the same.
  Scratch(Builder& out, std::string name, const Scratch& other);

  loop::BufferId id() const { return id_; }
  /// Names a row of this buffer. The caller adds the statement that declares it.
  loop::RowId new_row(std::string name) const;

  std::uint32_t add_field(std::string name, Kind kind);
  /// Adds a field for each value, and stores them in `row`.
  std::vector<std::uint32_t> store_new(loop::RowId row, const std::string& name,
                                       const std::vector<Expr>& values);
  Expr get(loop::RowId row, std::uint32_t field) const;
  void set(loop::RowId row, std::uint32_t field, Expr value) const;

  /// Appends a row that has no key.
  loop::RowId append() const;
  /// The value whose leaves are these fields of `row`.
  Value get(loop::RowId row, const Type& type, const std::vector<std::uint32_t>& fields) const;

  /// Stores in `row` those of `needs` that `names` provide. What was carried before keeps its fields.
  void carry(Expressions& expressions, loop::RowId row, const planner::References& needs,
             const planner::Names& names);
  /// Has carry() use a field that already holds this scalar.
  void keep_in(const planner::Reference& reference, const Type& type, std::uint32_t field) {
    carried_[reference] = {type, {field}};
  }
  /// Fills `row` as carry() would for a `left join` that missed.
  void carry_nothing(loop::RowId row) const;
  /// Brings what was carried back into scope, from `row`.
  void restore(loop::RowId row) const;

  /// Declares the row whose key is `key`. The first call adds the key's fields. `initialise` runs for a new
  /// row.
  loop::RowId find_or_append(const std::vector<Expr>& key, const std::function<void(loop::RowId)>& initialise,
                             Expr place = nullptr);
  /// Runs `body` for each row whose key is `key`.
  void each_match(const std::vector<Expr>& key, const std::function<void(loop::RowId)>& body) const;
  /// Appends a row that each_match() can find.
  loop::RowId append_keyed(const std::vector<Expr>& key);
  /// Declares the row that has this many before it, which may be missing.
  loop::RowId find_position(Expr position) const;

  /// For a buffer that is a set of integers.
  void add_member(const Expr& value) const;
  /// It reads the set when it is evaluated.
  Expr has_member(const Expr& value) const;

 private:
  struct Carried {
    Type type;
    std::vector<std::uint32_t> fields;
  };

  void use_as(Use use) const;
  loop::Cell cell(std::uint32_t field) const;
  Expr has_key(loop::RowId row, const std::vector<Expr>& key) const;

  Builder& out_;
  loop::BufferId id_;
  std::map<planner::Reference, Carried> carried_;
  std::vector<std::uint32_t> key_fields_;
};

/// Remembers a key from one row to the next, to tell where each run of equal keys starts.
class RunKey {
 public:
  RunKey(Builder& out, Expressions& expressions, std::vector<sql::Expr> keys);

  /// Whether this row's key differs from the last row's. Before the first row the key is all zeros.
  Expr changes();

 private:
  Builder& out_;
  Expressions& expressions_;
  std::vector<sql::Expr> keys_;
  std::vector<Expr> previous_;
};

inline Expr increment(const Expr& count) { return loop::apply(Op::add, {count, loop::int64(1)}); }

/// Whether the key `first` sorts before `second`. Each part is compared in its own direction.
Expr precedes(const std::vector<Expr>& first, const std::vector<Expr>& second,
              const std::vector<bool>& descending);

Expr all_equal(const std::vector<Expr>& first, const std::vector<Expr>& second);

}  // namespace tidepool::lower
