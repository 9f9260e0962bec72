// What a schema's top-level names stand for. It outlives the compilation, for console statements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sql/parse/cursor.h"
#include "sql/syntax.h"

namespace tidepool::sql {

struct Entity {
  enum class Kind : std::uint8_t {
    broken,
    table,
    domain,
    enumeration,
    structure,
    constant,
    function,
    query,
    command,
    system,
    procedure,
    extension
  };
  /// Definitions may use each other in any order, so each is resolved on first use.
  enum class State : std::uint8_t { pending, resolving, resolved, failed };

  Kind kind = Kind::broken;
  State state = State::resolved;
  const syntax::Declaration* declaration = nullptr;
  /// Its position among those of its kind, in the catalog or the schema.
  std::uint32_t index = 0;
  /// A constant's type, or the declared result of a function or a procedure.
  std::optional<Type> type;
  struct Parameter {
    Type type;
    /// For one that takes a row of this table, by its alias.
    std::optional<TableIndex> row = {};
    bool operator==(const Parameter&) const = default;
  };
  std::vector<Parameter> parameters;
  /// An integer constant's value.
  std::optional<Expr> folded;
  /// The functions of this name. Resolving the name resolves their signatures, and resolving one checks its
  /// body.
  std::vector<Entity> overloads;
  /// As in "game.tide:3:4", for the console, which does not have the schema's text.
  std::string location;
};

/// How much a type expands to.
struct Footprint {
  std::size_t leaves = 1;
  std::size_t depth = 0;
};

struct Declarations {
  using Names = std::map<std::string, Entity, std::less<>>;

  std::vector<syntax::Declaration> syntax;
  /// Tables, domains, types, constants and functions.
  Names names;
  /// Queries, commands, systems and procedures.
  Names routines;
  Callables callables;
  /// The singletons with `track: changes`.
  std::set<TableIndex> tracked_singletons;
  /// In the order of Catalog::structs.
  std::vector<Footprint> struct_footprints;
  /// Columns whose type was refused. Their uses are not checked.
  std::set<std::pair<TableIndex, ColumnIndex>> broken_columns;
  /// Where each column of a view got its name.
  std::map<std::pair<TableIndex, ColumnIndex>, Span> view_columns;
};

}  // namespace tidepool::sql
