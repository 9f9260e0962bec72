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
    system
  };
  /// Types, constants and functions may use each other in any order, so each is resolved on first use.
  enum class State : std::uint8_t { pending, resolving, resolved, failed };

  Kind kind = Kind::broken;
  State state = State::resolved;
  const syntax::Declaration* declaration = nullptr;
  /// Its position among those of its kind, in the catalog or the schema.
  std::uint32_t index = 0;
  /// A constant's type, or a function's declared result.
  std::optional<Type> type;
  std::vector<Type> parameters;
  /// An integer constant's value.
  std::optional<Expr> folded;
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
  /// Queries, commands and systems.
  Names routines;
  /// In the order of Catalog::structs.
  std::vector<Footprint> struct_footprints;
  /// Columns whose type was refused. Their uses are not checked.
  std::set<std::pair<TableIndex, ColumnIndex>> broken_columns;
};

}  // namespace tidepool::sql
