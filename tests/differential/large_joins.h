// Twelve large tables that refer to each other, and random joins of them.
#pragma once

#include <string>
#include <vector>

#include "tests/differential/dice.h"

namespace tidepool::differential {

class LargeJoins {
 public:
  /// The seed decides the tables' sizes, stores, links, indexes and rows.
  explicit LargeJoins(std::uint32_t seed);

  std::string tidepool_schema() const;
  /// With the same indexes.
  std::string sqlite_schema() const;
  /// One for each table, which both engines take.
  std::vector<std::string> inserts() const;

  /// Of 2 to 12 tables, with `OR`s, subqueries and lists. Its rows are the same under any plan.
  std::string query();

 private:
  struct Link {
    int parent = 0;
    bool is_indexed = false;
  };
  struct Table {
    int rows = 0;
    bool is_ephemeral = false;
    /// The columns `p0`, `p1` and so on hold ids of smaller tables.
    std::vector<Link> links;
    bool indexes_a = false;
    bool indexes_b = false;
  };
  struct Alias {
    std::string name;
    int table = 0;
  };
  struct Neighbour {
    Alias alias;
    /// The two sides of the equality that links them.
    std::string own;
    std::string other;
  };

  Neighbour neighbour_of(const Alias& alias);
  std::string test_of(const Alias& alias);
  std::string list_below(int count);
  std::string subquery_of(const Alias& alias, int depth);
  std::string condition(const std::vector<Alias>& aliases);
  const Alias& any_of(const std::vector<Alias>& aliases) {
    return aliases[dice_.below(static_cast<int>(aliases.size()))];
  }

  Dice dice_;
  std::vector<Table> tables_;
  int aliases_ = 0;
};

}  // namespace tidepool::differential
