// Random tables: their columns, their declarations for each engine, and their rows.
#pragma once

#include <string>
#include <vector>

#include "tests/differential/dice.h"

namespace tidepool::differential {

enum class Kind : std::uint8_t { integer, real, text };

struct Column {
  std::string name;
  Kind kind = Kind::integer;
  /// As a schema spells it, without the `?`.
  std::string type;
  bool nullable = false;
};

struct Table {
  std::string name;
  /// The first is the id.
  std::vector<Column> columns;
  /// Empty if the table is.
  std::string insert;
  /// The attributes that index it.
  std::string indexes;
};

enum class Storage : std::uint8_t { ephemeral, resident, disk, mixed };

inline constexpr const char* kOnDiskWhenMixed = "t2";

/// Long ones fill several vectors.
std::vector<Table> make_tables(Dice& dice, bool are_long);
/// From a small range, so that values repeat and match.
std::string make_literal(Dice& dice, Kind kind);

std::string tidepool_schema(const std::vector<Table>& tables, Storage storage, bool indexed);
std::string sqlite_schema(const std::vector<Table>& tables);

}  // namespace tidepool::differential
