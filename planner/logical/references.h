// What an expression reads, and what a part of a plan provides.
#pragma once

#include <compare>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "sql/walk.h"

namespace tidepool::planner {

/// A column number that stands for a row's position in its event table, which breaks ties in a sort.
inline constexpr ColumnIndex kRowPosition = ~ColumnIndex{0};

/// One thing that an expression can read.
struct Reference {
  enum class Kind : std::uint8_t { column, handle, found, variable, singleton, frame };
  Kind kind = Kind::column;
  /// An alias, variable, table or FrameValue, according to the kind.
  std::uint32_t owner = 0;
  ColumnIndex column = 0;
  bool old = false;

  static Reference variable(sql::VariableId id) { return {Kind::variable, id}; }
  static Reference found(sql::AliasId alias) { return {Kind::found, alias}; }
  /// Whether it needs the alias's row itself, and whether it concerns an alias at all.
  bool is_of_row() const { return kind == Kind::column || kind == Kind::handle; }
  bool is_of_alias() const { return is_of_row() || kind == Kind::found; }
  auto operator<=>(const Reference&) const = default;  // NOLINT(modernize-use-nullptr)
};

using References = std::set<Reference>;

/// What `expr` itself reads, if it is a leaf that reads something.
std::optional<Reference> reference_of(const sql::Expr& expr);

/// A set of aliases and variables.
struct Names {
  std::set<sql::AliasId> aliases;
  std::set<sql::VariableId> variables;

  void add(const Names& other);
  void add(const sql::Source& source);
  bool provide(const Reference& reference) const;
  bool provide_any(const References& references) const;
};

/// A query's `derive` and `select` columns. They have no place in a plan: each is computed where it is
/// first read, so filters and joins move freely past them.
class Definitions {
 public:
  void add(const sql::Definition& definition);
  const sql::Expr* find(sql::VariableId variable) const;

  /// Adds what `expr` reads from around it, looking through derived columns and into subqueries.
  void collect(const sql::Expr& expr, References& references) const;
  void collect(const sql::Pipeline& pipeline, References& references) const;
  References reads(const sql::Expr& expr) const;

  /// The expression that `expr` stands for, if it only names a derived column.
  const sql::Expr& resolve(const sql::Expr& expr) const;

 private:
  struct Entry {
    sql::Expr value;
    References reads;
  };
  std::map<sql::VariableId, Entry> entries_;
};

struct TableColumn {
  TableIndex table = 0;
  ColumnIndex column = 0;
  auto operator<=>(const TableColumn&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// For a column of an alias or of a singleton.
TableColumn table_column_of(const sql::Symbols& symbols, const Reference& reference);
/// Those that the system stores to, and those that the engine stores with them.
std::set<TableColumn> stored_columns(const Catalog& catalog, const sql::System& system);

using sql::ExprVisitor;
using sql::for_each_clause;
using sql::for_each_expr;

/// Visits `expr` and its operands, parents first, but not the inside of a subquery.
void for_each_node(const sql::Expr& expr, const ExprVisitor& visit);

/// The column or singleton column that the place of an assignment is part of.
const sql::Expr& root_of(const sql::Expr& place);

}  // namespace tidepool::planner
