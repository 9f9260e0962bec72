// Makes small tables with nulls, duplicates, skew and gaps in their ids. Some are empty.
#include "tests/differential/data.h"

#include <algorithm>
#include <array>

namespace tidepool::differential {
namespace {

constexpr int kTables = 4;
// Statements compare any two tables' ids, so no schema has two domains.
constexpr std::array kMixed = {Storage::ephemeral, Storage::resident, Storage::disk, Storage::resident};

std::string make_insert(Dice& dice, const Table& table, bool is_long) {
  constexpr std::array kSizes = {0, 1, 3, 6, 6, 9, 9, 14};
  const int rows = is_long ? 128 + dice.below(100) : kSizes[dice.below(kSizes.size())];
  const bool is_skewed = dice.one_in(3);
  std::string values;
  for (int row = 0, id = 1; row < rows; ++row, id += dice.one_in(4) ? 2 : 1) {
    values += text({row > 0 ? ", (" : "(", std::to_string(id)});
    for (std::size_t i = 1; i < table.columns.size(); ++i) {
      const Column& column = table.columns[i];
      const bool is_common = is_skewed && column.kind == Kind::integer && !dice.one_in(4);
      values += ", " + (column.nullable && dice.one_in(4) ? "NULL"
                        : is_common                       ? "2"
                                                          : make_literal(dice, column.kind));
    }
    values += ")";
  }
  return rows == 0 ? "" : text({"INSERT INTO ", table.name, " VALUES ", values});
}

// Gives the table about half of these indexes.
void make_indexes(Dice& dice, Table& table) {
  static constexpr std::string_view kChoices[] = {"[a], kind: lookup",
                                                  "[b], kind: lookup",
                                                  "[b], kind: sorted_set",
                                                  "[c], kind: sorted_set",
                                                  "[f], kind: sorted_set",
                                                  "[g], kind: sorted_set",
                                                  "[s], kind: sorted_set",
                                                  "[a, b], kind: lookup",
                                                  "[b, c], kind: sorted_set",
                                                  "[s, b], kind: lookup",
                                                  "[a], kind: grouped_sorted, range: c",
                                                  "[b], kind: grouped_sorted, range: f",
                                                  "[s], kind: lookup, filter: b > 1"};
  for (const std::string_view choice : kChoices) {
    if (!dice.one_in(2)) continue;
    table.indexes += text({"@@index(fields: ", std::string(choice), ", name: \"index_",
                           std::to_string(dice.below(1 << 30)), "\")\n"});
  }
}

}  // namespace

std::string make_literal(Dice& dice, Kind kind) {
  if (kind == Kind::integer) return std::to_string(dice.below(9) - 2);
  // Sums and products of these are exact, so no plan can round them differently.
  if (kind == Kind::real) return dice.pick({"-1.5", "0.0", "0.25", "1.0", "2.0", "2.5", "4.0"});
  return dice.pick({"''", "'p'", "'pq'", "'Pq'", "'q'", "'qrp'", "' r'", "'r''s'"});
}

std::vector<Table> make_tables(Dice& dice, bool are_long) {
  std::vector<Table> tables;
  for (int i = 0; i < kTables; ++i) {
    Table table{"t" + std::to_string(i),
                {{"id", Kind::integer, "int"},
                 {"a", Kind::integer, dice.pick({"int", "short", "long"}), true},
                 {"b", Kind::integer, dice.pick({"int", "sbyte", "long"})},
                 {"c", Kind::integer, dice.pick({"int", "long"}), dice.one_in(2)},
                 {"f", Kind::real, "double", dice.one_in(2)},
                 {"g", Kind::real, "float", dice.one_in(2)},
                 {"s", Kind::text, dice.pick({"string(8)", "string(12)"}), !dice.one_in(3)}}};
    table.insert = make_insert(dice, table, are_long);
    make_indexes(dice, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

std::string tidepool_schema(const std::vector<Table>& tables, Storage storage, bool indexed) {
  std::string schema = storage == Storage::ephemeral ? "entity domain Shared { t0, t1, t2, t3 }\n" : "";
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Table& table = tables[i];
    const Storage own = storage == Storage::mixed ? kMixed.at(i) : storage;
    schema += text({own == Storage::ephemeral ? "ephemeral " : "", "table ", table.name,
                    own == Storage::disk ? "(residency: disk)" : "", " {\n"});
    for (const Column& column : table.columns) {
      const bool is_unbounded = column.type == "string(12)";
      schema += text({column.name, ": ", is_unbounded ? "string" : column.type, column.nullable ? "?" : "",
                      column.name == "id" ? " @id\n" : "\n"});
    }
    if (indexed) schema += table.indexes;
    schema += "}\n";
  }
  return schema;
}

std::string sqlite_schema(const std::vector<Table>& tables) {
  constexpr std::array kTypes = {" INTEGER", " REAL", " TEXT"};
  std::string schema;
  for (const Table& table : tables) {
    schema += "CREATE TABLE " + table.name;
    for (const Column& column : table.columns)
      schema += text(
          {column.name == "id" ? " (" : ", ", column.name, kTypes[static_cast<std::size_t>(column.kind)]});
    schema += ");";
  }
  return schema;
}

}  // namespace tidepool::differential
