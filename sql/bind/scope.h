// The names that an expression can see: the rows of a pipeline, their columns, and named values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/bind/expression/build.h"
#include "sql/problems.h"

namespace tidepool::sql {

struct Field {
  std::string name;
  /// What may be written before it and a dot: its alias, or the path that it was selected by.
  std::string qualifier;
  /// What reading it gives. Absent if its definition had an error.
  Bound value;
  /// A source's column, which a named value of the same name hides.
  bool is_column = false;
  bool is_provisional = false;
  /// A record's field, which its bare name does not find.
  bool needs_qualifier = false;
  /// A view's id, which is among the outputs only where it is named.
  bool is_implicit = false;
  /// Nullable only because its row may be missing.
  bool is_null_if_missed = false;
  /// A function's parameter or `let`, which no column of a pipeline inside the function hides.
  bool outranks_columns = false;
  /// Where it got its name, unless its value's name is its own.
  Span definition = {};
  std::uint32_t layer = 0;
};

struct Row {
  std::string name;
  /// Absent for a nested pipeline, and for a source that had an error.
  std::optional<AliasId> alias;
  bool is_broken = false;
  /// For a pipeline that a system joins, if it may miss: a value that is null when it has.
  Bound marker;
  Span definition = {};
  std::uint32_t layer = 0;
};

/// Why the names of the enclosing scope, though they exist, cannot be read from here.
struct Seal {
  Problem problem;
  /// Follows the name.
  std::string_view complaint;
  std::string_view help;
};

class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr, const Seal* seal = nullptr) : outer_(outer), seal_(seal) {}

  const Scope* outer() const { return outer_; }
  const Seal* seal() const { return seal_; }

  void add(Field field);
  void add(Row row);
  /// Hides all that is here, as `select` does. Only a sort still sees it.
  void start_layer() { ++layer_; }
  void replace_value(std::size_t field, Expr value) { fields_[field].value = std::move(value); }
  /// Its bare name no longer finds it, nor does SQL's bare `*`.
  void require_qualifier(std::size_t field) { fields_[field].needs_qualifier = true; }
  /// Puts `merged` where the field `left` is, which from now on needs its qualifier.
  void merge_into(std::size_t left, Field merged);
  /// Puts `leaders` first, in place of any visible fields with the same name and qualifier.
  void lead_with(std::vector<Field> leaders);

  /// The best matches for `name`, or for `qualifier.name`. Several mean that it is ambiguous.
  std::vector<const Field*> find(std::string_view qualifier, std::string_view name, bool sees_hidden,
                                 bool any_case = false) const;
  const Row* find_row(std::string_view name, bool sees_hidden, bool any_case = false) const;
  /// Whether a row or a value that is not a column has this name.
  bool declares(std::string_view name) const;
  /// Whether a source had an error, so that any name might have been one of its columns.
  bool has_broken_row() const;

  std::vector<const Field*> visible_fields() const;
  const std::vector<Field>& fields() const { return fields_; }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  void index_fields();

  const Scope* outer_;
  const Seal* seal_;
  std::vector<Field> fields_;
  std::vector<Row> rows_;
  /// By name, in lower case.
  std::multimap<std::string, std::size_t, std::less<>> positions_;
  std::uint32_t layer_ = 0;
};

}  // namespace tidepool::sql
