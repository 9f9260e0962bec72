// In each table `a` is even over 1,000 values, `b` is skewed over 50, `c` follows `a`, and `s` follows `b`.
#include "tests/differential/large_joins.h"

#include <algorithm>
#include <array>

namespace tidepool::differential {
namespace {

using std::to_string;

constexpr std::array kSizes = {25, 60, 200, 500, 1000, 2000, 3000, 5000, 8000, 10000, 15000, 20000};

std::string name_of(int table) { return "t" + to_string(table); }

// A number below `count` for the row `i`, as SQL.
std::string even(int stream, int count) {
  return text(
      {"((i * ", to_string(7919 + 104 * stream), " + i * i % 1009 * 31) % 65521 % ", to_string(count), ")"});
}

std::string skewed(int stream, int count) {
  return text(
      {"(", even(stream, count), " * ", even(stream + 1, 100), " * ", even(stream + 2, 100), " / 9801)"});
}

}  // namespace

LargeJoins::LargeJoins(std::uint32_t seed) : dice_(seed) {
  for (const int rows : kSizes) {
    Table table{rows, dice_.one_in(2), {}, dice_.one_in(2), dice_.one_in(2)};
    const int earlier = static_cast<int>(tables_.size());
    for (int links = std::min(earlier, 2 + dice_.below(2)); links > 0; --links)
      table.links.push_back({dice_.below(earlier), !dice_.one_in(4)});
    tables_.push_back(std::move(table));
  }
}

std::string LargeJoins::tidepool_schema() const {
  std::string schema;
  for (int i = 0; const Table& table : tables_) {
    schema += text({table.is_ephemeral ? "ephemeral " : "", "table ", name_of(i++), " { id: int @id; a: int",
                    table.indexes_a ? " @index(kind: sorted_set)" : "", "; b: int",
                    table.indexes_b ? " @index(kind: lookup)" : "", "; c: int; s: string"});
    for (int j = 0; const Link& link : table.links)
      schema += text({"; p", to_string(j++), ": int", link.is_indexed ? " @index(kind: lookup)" : ""});
    schema += " }\n";
  }
  return schema;
}

std::string LargeJoins::sqlite_schema() const {
  std::string schema;
  for (int i = 0; const Table& table : tables_) {
    const std::string name = name_of(i++);
    const auto index = [&](bool is_indexed, const std::string& column) {
      return is_indexed ? text({"CREATE INDEX ", name, column, " ON ", name, " (", column, ");"}) : "";
    };
    std::string indexes = index(table.indexes_a, "a") + index(table.indexes_b, "b");
    schema +=
        text({"CREATE TABLE ", name, " (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER, c INTEGER, s TEXT"});
    for (int j = 0; const Link& link : table.links) {
      const std::string column = "p" + to_string(j++);
      schema += text({", ", column, " INTEGER"});
      indexes += index(link.is_indexed, column);
    }
    schema += ");" + indexes;
  }
  return schema;
}

std::vector<std::string> LargeJoins::inserts() const {
  std::vector<std::string> inserts;
  for (int i = 0; const Table& table : tables_) {
    const int stream = 20 * i;
    std::string values =
        text({"i, ", even(stream, 1000), ", ", skewed(stream + 1, 50), ", ", even(stream, 1000),
              " / 10 + i % 3, 'tag' || ", skewed(stream + 1, 50), " || '-' || (i % 4)"});
    for (int j = 0; const Link& link : table.links) {
      ++j;
      values += ", 1 + " + ((i + j) % 3 == 0 ? skewed : even)(stream + 4 * j, tables_[link.parent].rows);
    }
    inserts.push_back(
        text({"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ",
              to_string(table.rows), ") INSERT INTO ", name_of(i++), " SELECT ", values, " FROM n"}));
  }
  return inserts;
}

// More often a parent than a child, so that most joins stay small enough to run.
LargeJoins::Neighbour LargeJoins::neighbour_of(const Alias& alias) {
  const std::string name = "x" + to_string(aliases_++);
  std::vector<Neighbour> parents;
  std::vector<Neighbour> children;
  for (int i = 0; i < std::ssize(tables_); ++i) {
    for (int j = 0; const Link& link : tables_[i].links) {
      const std::string column = ".p" + to_string(j++);
      if (i == alias.table) parents.push_back({{name, link.parent}, name + ".id", alias.name + column});
      if (link.parent == alias.table) children.push_back({{name, i}, name + column, alias.name + ".id"});
    }
  }
  const auto& choices = parents.empty() || (!children.empty() && dice_.one_in(3)) ? children : parents;
  return choices[dice_.below(static_cast<int>(choices.size()))];
}

std::string LargeJoins::list_below(int count) {
  std::string list = to_string(dice_.below(count));
  for (int more = dice_.one_in(4) ? 70 + dice_.below(200) : 1 + dice_.below(6); more > 0; --more)
    list += ", " + to_string(dice_.below(count));
  return text({" IN (", list, ")"});
}

std::string LargeJoins::test_of(const Alias& alias) {
  const Table& table = tables_[alias.table];
  const auto below = [&](int count) { return to_string(dice_.below(count)); };
  const int start = dice_.below(1000);
  switch (dice_.below(table.links.empty() ? 9 : 10)) {
    case 0: return text({alias.name, ".a = ", below(1000)});
    case 1: return text({alias.name, ".a", dice_.pick({" < ", " > "}), below(1000)});
    case 2:
      return text({alias.name, ".a BETWEEN ", to_string(start), " AND ", to_string(start + dice_.below(60))});
    case 3: return text({alias.name, ".b", dice_.pick({" = ", " = ", " <> "}), below(25)});
    case 4: return text({alias.name, ".c", dice_.pick({" = ", " < ", " >= "}), below(100)});
    case 5: return text({alias.name, ".a", list_below(1000)});
    case 6:
      return text({alias.name, ".id",
                   dice_.one_in(2) ? list_below(table.rows)
                                   : text({dice_.pick({" = ", " = ", " < "}), below(table.rows)})});
    case 7: return text({alias.name, ".s = 'tag", below(12), "-", below(4), "'"});
    case 8: return text({alias.name, ".s LIKE 'tag", below(12), "%'"});
    default: return text({alias.name, ".p0 = ", below(tables_[table.links[0].parent].rows)});
  }
}

std::string LargeJoins::subquery_of(const Alias& alias, int depth) {
  const Neighbour inner = neighbour_of(alias);
  std::string rows = text({" FROM ", name_of(inner.alias.table), " ", inner.alias.name});
  std::string test = test_of(inner.alias);
  if (dice_.one_in(4)) {
    const Neighbour next = neighbour_of(inner.alias);
    rows += text(
        {" JOIN ", name_of(next.alias.table), " ", next.alias.name, " ON ", next.own, " = ", next.other});
    test = test_of(next.alias);
  }
  if (depth > 0 && dice_.one_in(5)) test += " AND " + subquery_of(inner.alias, depth - 1);
  const std::string correlated = text({rows, " WHERE ", inner.own, " = ", inner.other, " AND ", test, ")"});
  switch (dice_.below(7)) {
    case 0:
    case 1: return "EXISTS (SELECT 1" + correlated;
    case 2: return "NOT EXISTS (SELECT 1" + correlated;
    case 3:
      return text({alias.name, ".b <= (SELECT ",
                   dice_.one_in(2) ? "count(*)" : text({"max(", inner.alias.name, ".b)"}), correlated});
    default:
      return text({inner.other, dice_.one_in(4) ? " NOT" : "", " IN (SELECT ", inner.own, rows, " WHERE ",
                   test, ")"});
  }
}

std::string LargeJoins::condition(const std::vector<Alias>& aliases) {
  const Alias& one = any_of(aliases);
  const Alias& other = any_of(aliases);
  switch (dice_.below(10)) {
    case 0: return text({"(", test_of(one), " OR ", test_of(one), ")"});
    case 1:
      return text({"(", test_of(one), " OR ", dice_.one_in(3) ? subquery_of(one, 0) : test_of(other), ")"});
    case 2:
      return text({"((", test_of(one), " AND ", test_of(other), ") OR (", test_of(one), " AND ",
                   test_of(other), "))"});
    case 3:
    case 4: return subquery_of(one, 1);
    default: return test_of(one);
  }
}

std::string LargeJoins::query() {
  aliases_ = 1;
  std::vector<Alias> aliases = {{"x0", dice_.below(static_cast<int>(tables_.size()))}};
  std::string from = text({" FROM ", name_of(aliases[0].table), " x0"});
  std::string where;
  const auto require = [&](const std::string& term) {
    where += (where.empty() ? " WHERE " : " AND ") + term;
  };
  for (int joins = 1 + dice_.below(11); joins > 0; --joins) {
    const Neighbour next = neighbour_of(any_of(aliases));
    const std::string source = text({name_of(next.alias.table), " ", next.alias.name});
    const std::string link = text({next.own, " = ", next.other});
    const int form = dice_.below(12);
    if (form < 6) {
      from += text({form == 0 ? " LEFT JOIN " : " JOIN ", source, " ON ", link});
    } else {
      from += ", " + source;
      require(form > 6 ? link
                       : text({"((", link, " AND ", test_of(next.alias), ") OR (", link, " AND ",
                               test_of(any_of(aliases)), "))"}));
    }
    aliases.push_back(next.alias);
  }
  for (int conditions = 1 + dice_.below(4); conditions > 0; --conditions) require(condition(aliases));
  const std::string one = any_of(aliases).name;
  const std::string other = any_of(aliases).name;
  switch (dice_.below(4)) {
    case 0: return text({"SELECT ", one, ".b, count(*), max(", other, ".a)", from, where, " GROUP BY 1"});
    case 1:
      return text({"SELECT ", one, ".a", from, where, " ORDER BY 1", dice_.pick({"", " DESC"}), " LIMIT 10"});
    default: return text({"SELECT count(*), sum(", one, ".c)", from, where});
  }
}

}  // namespace tidepool::differential
