// Grows expressions and SELECTs at random, each level with less room to nest than the last.
#include "tests/differential/statements.h"

#include <algorithm>

namespace tidepool::differential {
namespace {

/// Columns that an expression may name, with their qualifiers.
using Columns = std::vector<Column>;
using Kinds = std::vector<Kind>;

Columns operator+(Columns first, const Columns& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Writer {
 public:
  Writer(Dice& dice, std::vector<Table> tables, bool may_fault = false)
      : dice_(dice), tables_(std::move(tables)), may_fault_(may_fault) {}

  Query query() {
    std::string with;
    if (dice_.one_in(8)) {
      const Kinds kinds = {Kind::integer, any_kind()};
      with = text({"WITH w AS (", nested_select(kinds, {}, 1), ") "});
      tables_.push_back({"w", result_columns(kinds)});
    } else if (dice_.one_in(7)) {
      with = recursion();
    }
    Kinds kinds(1 + dice_.below(3));
    for (Kind& kind : kinds) kind = any_kind();
    const bool is_ordered = dice_.one_in(2);
    return {text({with, compound(kinds, {}, 2), is_ordered ? order_by(kinds.size()) : ""}), is_ordered, true};
  }

  // Simple tests and then aggregates, groups or the best rows: what runs on vectors.
  Query scan() {
    From rows = source({}, 0);
    if (dice_.one_in(3)) {
      const From next = source({}, 0);
      rows.text +=
          text({" JOIN ", next.text, " ON ", next.columns[0].name, " = ", rows.columns[dice_.below(4)].name});
      rows.columns = rows.columns + next.columns;
    }
    const auto number = [&] { return column(dice_.one_in(4) ? Kind::real : Kind::integer, rows.columns); };
    std::string from = " FROM " + rows.text;
    for (int tests = dice_.below(4), i = 0; i < tests; ++i) {
      from +=
          text({i == 0 ? " WHERE " : " AND ",
                dice_.one_in(4) ? predicate(rows.columns, 0)
                                : text({number(), dice_.pick({" = ", " <> ", " < ", " <= ", " > ", " >= "}),
                                        make_literal(dice_, dice_.one_in(4) ? Kind::real : Kind::integer)})});
    }
    if (dice_.one_in(3)) {
      return {text({"SELECT ", number(), ", ", rows.columns[0].name, from, " ORDER BY 1",
                    dice_.pick({"", " DESC"}), ", 2", dice_.pick({"", " LIMIT 5", " LIMIT 70 OFFSET 3"})}),
              true, true};
    }
    std::string list = "count(*)";
    while (dice_.one_in(2))
      list += text({dice_.pick({", sum(", ", min(", ", max(", ", count("}), number(), ")"});
    const std::string key = dice_.one_in(4) ? number() : "";
    return {text({"SELECT ", key.empty() ? "" : key + ", ", list, from, key.empty() ? "" : " GROUP BY 1"}),
            false, true};
  }

  std::string value(Kind kind, const Columns& scope, int depth) {
    if (depth <= 0 || dice_.one_in(3))
      return dice_.one_in(5) ? make_literal(dice_, kind) : column(kind, scope);
    const auto same = [&] { return value(kind, scope, depth - 1); };
    switch (dice_.below(12)) {
      case 0:
        return text({"CASE WHEN ", predicate(scope, depth - 1), " THEN ", same(),
                     dice_.one_in(2) ? " ELSE " + same() : "", " END"});
      case 1:
        return text({"CASE ", value(Kind::integer, scope, depth - 1), " WHEN 2 THEN ", same(), " WHEN ",
                     column(Kind::integer, scope), " THEN NULL ELSE ", same(), " END"});
      case 2:
        return text(
            {dice_.pick({"coalesce(", "IFNULL(", "nullif(", "min(", "max("}), same(), ", ", same(), ")"});
      case 3:
        return text(
            {"(", select({kind}, scope, depth - 1), " ORDER BY 1", dice_.pick({"", " DESC"}), " LIMIT 1)"});
      case 4: return aggregate_subquery(kind, scope, depth - 1);
      default: return operation(kind, scope, depth - 1);
    }
  }

  std::string predicate(const Columns& scope, int depth) {
    const Kind kind = any_kind();
    const auto operand = [&] { return value(kind, scope, depth - 1); };
    const auto literal = [&] { return make_literal(dice_, kind); };
    const auto maybe_not = [&] { return dice_.pick({" ", " ", " NOT "}); };
    const auto comparison = [&] {
      return dice_.pick({" = ", " = ", " <> ", " < ", " <= ", " > ", " >= ", " IS ", " IS NOT "});
    };
    // The product overflows for 6 and more.
    if (may_fault_ && dice_.one_in(4))
      return text({column(Kind::integer, scope), " * 1537228672809129302", dice_.pick({" > 0", " < 1"})});
    switch (dice_.below(depth > 0 ? 22 : 9)) {
      case 0: return text({operand(), " IS", maybe_not(), "NULL"});
      case 1: return text({operand(), maybe_not(), "BETWEEN ", literal(), " AND ", operand()});
      case 2:
        return text({operand(), maybe_not(), "IN (", literal(), ", ", operand(), ", ",
                     dice_.one_in(4) ? "NULL" : literal(), ")"});
      case 3:
        return text({column(Kind::text, scope), maybe_not(), "LIKE ",
                     dice_.pick({"'p%'", "'%Q'", "'_'", "'%r%'", "'%q_'", "'%rq%' ESCAPE 'r'",
                                 "'pp_' ESCAPE 'p'", "'%%p_' ESCAPE '%'"})});
      case 4: return text({column(Kind::integer, scope), comparison(), value(Kind::real, scope, depth - 1)});
      case 5:
      case 6: return text({column(kind, scope), comparison(), literal()});
      case 9:
      case 10:
        return text({"(", predicate(scope, depth - 1), dice_.pick({" AND ", " OR "}),
                     predicate(scope, depth - 1), ")"});
      case 11: return text({"NOT (", predicate(scope, depth - 1), ")"});
      case 12:
      case 13: return text({maybe_not(), "EXISTS (", compound({kind}, scope, depth - 1), ")"});
      case 14:
        return text({operand(), maybe_not(), "IN (",
                     compound({kind}, dice_.one_in(2) ? scope : Columns(), depth - 1), ")"});
      case 15: {
        const std::string shared = predicate(scope, 0);
        return text({"((", shared, " AND ", predicate(scope, 0), ") OR (", predicate(scope, 0), " AND ",
                     shared, "))"});
      }
      case 16: {
        const std::string subject = column(kind, scope);
        return text({"(", subject, " = ", literal(), " OR ", subject, " = ", operand(), ")"});
      }
      case 18:
      case 19: {
        const Kinds kinds = {kind, Kind::integer};
        const auto row = [&] { return text({"(", operand(), ", ", value(Kind::integer, scope, 0), ")"}); };
        switch (dice_.below(6)) {
          case 0:
            return text({"(", row(), maybe_not(), "IN (",
                         select(kinds, dice_.one_in(2) ? scope : Columns(), 0), "))"});
          case 1:
            return text(
                {"(", row(), maybe_not(), "IN (VALUES (", literal(), ", 2), (", literal(), ", NULL)))"});
          case 2: return text({"(", row(), maybe_not(), "BETWEEN ", row(), " AND ", row(), ")"});
          case 3:
            return text({"(", row(), comparison(), "(", select(kinds, scope, 0), " ORDER BY 1, 2 LIMIT 1))"});
          default: return text({"(", row(), comparison(), row(), ")"});
        }
      }
      case 20:
        return text({column(Kind::text, scope), " COLLATE NOCASE",
                     dice_.one_in(3) ? dice_.pick({" IN ('PQ', 'Q')", " BETWEEN 'P' AND 'PZ'"})
                                     : comparison() + column(Kind::text, scope)});
      case 21:
        return text({"(", column(kind, scope), " = ", literal(), " OR ", column(Kind::integer, scope),
                     comparison(), make_literal(dice_, Kind::integer), ")"});
      case 17: return text({column(kind, scope), maybe_not(), "IN (", long_list(kind), ")"});
      default: return text({operand(), comparison(), operand()});
    }
  }

 private:
  struct From {
    std::string text;
    Columns columns;
    /// Terms that tell every row from the others. Empty if there are none.
    std::string identity;
  };

  Kind any_kind() { return dice_.one_in(3) ? (dice_.one_in(2) ? Kind::real : Kind::text) : Kind::integer; }

  static Columns result_columns(const Kinds& kinds) {
    Columns columns;
    for (const Kind kind : kinds) columns.push_back({"v" + std::to_string(columns.size()), kind});
    return columns;
  }

  std::string column(Kind kind, Columns scope) {
    std::erase_if(scope, [&](const Column& column) { return column.kind != kind; });
    return scope.empty() ? make_literal(dice_, kind)
                         : scope[dice_.below(static_cast<int>(scope.size()))].name;
  }

  // More keys than are compared one by one, most of which no row has.
  std::string long_list(Kind kind) {
    std::string list = make_literal(dice_, kind);
    for (int i = 0; i < 70; ++i) {
      const std::string absent = std::to_string(i % 2 == 0 ? 20 + i : -20 - i);
      list += ", " + (dice_.one_in(30)     ? make_literal(dice_, kind)
                      : kind == Kind::text ? text({"'p", absent, "'"})
                                           : absent);
    }
    return list;
  }

  std::string operation(Kind kind, const Columns& scope, int depth) {
    const auto of = [&](Kind operand) { return value(operand, scope, depth); };
    const int choice = dice_.below(6);
    if (kind == Kind::text) {
      if (choice < 2)
        return text({"(", of(kind), " || ", dice_.one_in(3) ? column(any_kind(), scope) : of(kind), ")"});
      if (choice == 2 && dice_.one_in(2))
        return dice_.one_in(2) ? text({"CAST(", column(any_kind(), scope), " AS TEXT)"})
                               : text({"replace(", of(kind), ", 'p', ", of(kind), ")"});
      if (choice < 4) return text({dice_.pick({"upper(", "lower(", "trim("}), of(kind), ")"});
      return text(
          {"substr(", of(kind), ", ", of(Kind::integer), choice == 4 ? ", " + of(Kind::integer) : "", ")"});
    }
    if (choice == 0 && dice_.one_in(3)) {
      return text({"CAST(", dice_.pick({"", "' ' || "}), column(any_kind(), scope), " || ",
                   column(Kind::text, scope), kind == Kind::real ? " AS REAL)" : " AS INTEGER)"});
    }
    if (choice == 0) return text({dice_.pick({"abs(", "-("}), of(kind), ")"});
    if (kind == Kind::real) {
      if (choice == 1) return text({"(", of(kind), dice_.pick({" / 2)", " / 0)", " % 2)"})});
      if (choice == 2) return text({"round(", of(kind), ")"});
      return text({"(", of(dice_.one_in(2) ? kind : Kind::integer), dice_.pick({" + ", " - ", " * "}),
                   of(kind), ")"});
    }
    if (choice == 1)
      return dice_.one_in(2) ? text({"length(", of(Kind::text), ")"})
                             : text({"CAST(", of(Kind::real), " AS INTEGER)"});
    if (choice == 3 && dice_.one_in(2)) {
      return dice_.one_in(3) ? text({"instr(", of(Kind::text), ", ", column(Kind::text, scope), ")"})
                             : text({"((", of(kind), dice_.pick({" << ", " >> "}), column(kind, scope),
                                     dice_.pick({"", " * 16"}), ") % 11)"});
    }
    if (choice == 2) return text({"((", predicate(scope, depth), ") + 1)"});
    return text({"(", of(kind), dice_.pick({" + ", " - ", " * ", " / ", " % ", " & "}), of(kind), ")"});
  }

  std::string aggregate(Kind kind, const Columns& scope, bool may_be_distinct = true) {
    const std::string distinct = may_be_distinct && dice_.one_in(4) ? "DISTINCT " : "";
    if (kind == Kind::integer && dice_.one_in(2))
      return dice_.one_in(2) ? "count(*)" : text({"count(", distinct, column(any_kind(), scope), ")"});
    // The order of its parts is open, but their length is not.
    if (kind == Kind::integer && may_be_distinct && dice_.one_in(6))
      return text({"length(group_concat(", distinct, "'#' || ", column(any_kind(), scope),
                   distinct.empty() ? dice_.pick({"", ", '; '"}) : "", "))"});
    if (kind == Kind::real && dice_.one_in(5))
      return text({"total(", distinct, column(dice_.one_in(2) ? kind : Kind::integer, scope), ")"});
    // An average is rounded down to a number of eighths, which keeps later sums exact.
    if (kind == Kind::real && may_be_distinct && dice_.one_in(3))
      return text({"(CAST(avg(", distinct, column(Kind::integer, scope), ") * 8 AS INTEGER) / 8.0)"});
    return text({kind == Kind::text || dice_.one_in(2) ? dice_.pick({"min(", "max("}) : "sum(", distinct,
                 value(kind, scope, dice_.one_in(4) ? 1 : 0), ")",
                 dice_.one_in(5) ? text({" FILTER (WHERE ", predicate(scope, 0), ")"}) : ""});
  }

  std::string aggregate_subquery(Kind kind, const Columns& outer, int depth) {
    const From rows = from(outer, depth);
    return text({"(SELECT ", aggregate(kind, rows.columns), rows.text, ")"});
  }

  std::string sliding_frame() {
    if (dice_.one_in(4))
      return dice_.pick(
          {" 1 PRECEDING", " BETWEEN 3 PRECEDING AND 1 PRECEDING", " BETWEEN 1 FOLLOWING AND 2 FOLLOWING",
           " BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING", " BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"});
    return text({" BETWEEN ", dice_.pick({"UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW"}), " AND ",
                 dice_.pick({"CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING"})});
  }

  std::string window(Kind kind, const From& rows) {
    const std::string partition =
        dice_.one_in(3) ? "" : text({"PARTITION BY ", column(any_kind(), rows.columns), " "});
    const std::string order =
        text({"ORDER BY ", column(any_kind(), rows.columns), dice_.pick({"", " DESC", " NULLS LAST"})});
    const auto operand = [&] { return column(kind, rows.columns); };
    if (rows.identity.empty() || dice_.one_in(2)) {
      const std::string call = kind == Kind::integer && dice_.one_in(2)
                                   ? dice_.pick({"rank()", "dense_rank()"})
                                   : aggregate(kind, rows.columns, false);
      if (dice_.one_in(3)) {
        return text({call, " OVER (", partition, "ORDER BY ",
                     column(dice_.one_in(2) ? Kind::real : Kind::integer, rows.columns), " + 0",
                     dice_.pick({"", " DESC", " NULLS LAST"}), dice_.pick({" RANGE", " GROUPS"}),
                     sliding_frame(), ")"});
      }
      return text({call, " OVER (", partition, dice_.one_in(4) ? "" : order, ")"});
    }
    const std::string over =
        text({" OVER (", partition, order, rows.identity,
              dice_.one_in(2) ? " ROWS" + sliding_frame()
                              : dice_.pick({"", " ROWS UNBOUNDED PRECEDING",
                                            " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"}),
              ")"});
    switch (dice_.below(4)) {
      case 0:
        return text({dice_.pick({"lag(", "lead("}), operand(), dice_.one_in(2) ? ", 2, " + operand() : "",
                     ")", over});
      case 1: return text({dice_.pick({"first_value(", "last_value("}), operand(), ")", over});
      default:
        return text({kind == Kind::integer && dice_.one_in(2)
                         ? dice_.pick({"row_number()", "ntile(2)", "ntile(4)"})
                         : aggregate(kind, rows.columns, false),
                     over});
    }
  }

  From source(const Columns& outer, int depth) {
    const std::string alias = "x" + std::to_string(aliases_++);
    Table table = tables_[dice_.below(static_cast<int>(tables_.size()))];
    if (depth > 0 && dice_.one_in(5)) {
      const Kinds kinds = {Kind::integer, any_kind()};
      table = {text({"(", nested_select(kinds, outer, depth - 1), ")"}), result_columns(kinds)};
    }
    From rows{text({table.name, " ", alias}), table.columns,
              table.columns[0].name == "id" ? text({", ", alias, ".id"}) : ""};
    for (Column& column : rows.columns)
      column.name = text({dice_.one_in(9) ? "X" : "x", alias.substr(1), ".", column.name});
    return rows;
  }

  // A source, or two in parentheses.
  From joined_source(const Columns& outer, int depth) {
    From first = source(outer, depth);
    if (!dice_.one_in(8)) return first;
    const From second = source({}, 0);
    return {text({"(", first.text, dice_.pick({" JOIN ", " JOIN ", " LEFT JOIN "}), second.text, " ON ",
                  first.columns[0].name, " = ", column(Kind::integer, second.columns), ")"}),
            first.columns + second.columns, ""};
  }

  std::string equality(const Columns& one, const Columns& other) {
    if (dice_.one_in(4) && other[0].kind != Kind::text) return text({one[0].name, " = ", other[0].name});
    const Kind kind = any_kind();
    return text({column(kind, one), " = ", column(kind, other)});
  }

  // FROM and WHERE.
  From from(const Columns& outer, int depth) {
    From rows = source(outer, depth);
    std::string where;
    const auto require = [&](const std::string& term) {
      where += text({where.empty() ? " WHERE " : " AND ", term});
    };
    for (int joins = dice_.below(depth + 2); joins > 0; --joins) {
      const From next = joined_source(outer, depth);
      const std::string kind = dice_.pick(
          {", ", ", ", " JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "});
      std::string on =
          dice_.one_in(6) ? predicate(rows.columns + next.columns, 0) : equality(rows.columns, next.columns);
      rows.columns = rows.columns + next.columns;
      if (dice_.one_in(4)) on += " AND " + predicate(rows.columns, depth - 1);
      // SQLite 3.40 drops a later right join's rows if an inner join has a constant term that is false.
      const bool is_plain =
          std::count(on.begin(), on.end(), ' ') == 2 && on.find_first_of("xX") != std::string::npos;
      if (kind == " JOIN " && !is_plain) on = text({"(", on, ") OR ", next.columns[0].name, " > 1000000"});
      if (kind == ", ") require(on);
      // The first table and this one have the same columns, unless one is a subquery.
      const bool shares = rows.columns.size() == 2 * next.columns.size() && !next.identity.empty() &&
                          rows.identity.size() == next.identity.size() && kind != ", " && joins == 1 &&
                          dice_.one_in(2);
      rows.text += text({kind, next.text,
                         kind == ", " ? ""
                         : shares     ? dice_.pick({" USING (a)", " USING (a, s)"})
                                      : " ON " + on});
      rows.identity = rows.identity.empty() || next.identity.empty() ? "" : rows.identity + next.identity;
    }
    if (!outer.empty() && !dice_.one_in(4)) require(equality(rows.columns, outer));
    while (dice_.one_in(3)) require(predicate(dice_.one_in(2) ? rows.columns : rows.columns + outer, depth));
    rows.text = text({" FROM ", rows.text, where});
    return rows;
  }

  std::string select(const Kinds& kinds, const Columns& outer, int depth) {
    const From rows = from(outer, depth);
    const bool groups = dice_.one_in(4);
    Columns keys;
    std::string tail;
    for (int count = groups ? dice_.below(3) : 0; count > 0; --count) {
      Column key = rows.columns[dice_.below(static_cast<int>(rows.columns.size()))];
      tail += text({keys.empty() ? " GROUP BY " : ", ", key.name});
      keys.push_back(std::move(key));
    }
    if (!keys.empty() && dice_.one_in(3))
      tail += text({" HAVING ", aggregate(Kind::integer, rows.columns), " > 1 OR ", predicate(keys, 0)});
    std::string list;
    for (const Column& result : result_columns(kinds)) {
      const std::string item =
          groups ? (dice_.one_in(2) ? aggregate(result.kind, rows.columns) : value(result.kind, keys, depth))
          : dice_.one_in(7) ? window(result.kind, rows)
                            : value(result.kind, rows.columns + outer, depth);
      list += text({list.empty() ? "" : ", ", item, " AS ", result.name});
    }
    return text({dice_.one_in(6) ? "SELECT DISTINCT " : "SELECT ", list, rows.text, tail});
  }

  std::string compound(const Kinds& kinds, const Columns& outer, int depth) {
    std::string whole = select(kinds, outer, depth);
    for (int odds = 6; dice_.one_in(odds); odds = 2)
      whole += text({dice_.pick({" UNION ", " UNION ALL ", " INTERSECT ", " EXCEPT "}),
                     select(kinds, outer, depth - 1)});
    return whole;
  }

  // A walk along a table's columns. It ends because the columns hold few values or, where repeats are kept,
  // because it counts its steps. The statement is then likely to read it.
  std::string recursion() {
    const Kinds kinds = {Kind::integer, any_kind()};
    const bool keeps_repeats = dice_.one_in(3);
    const From first = source({}, 0);
    std::string whole = text({"WITH RECURSIVE r(v0, v1, steps) AS (SELECT ", column(kinds[0], first.columns),
                              ", ", column(kinds[1], first.columns), ", 0 FROM ", first.text, " WHERE ",
                              predicate(first.columns, 0)});
    const Columns reached = {{"r.v0", kinds[0]}, {"r.v1", kinds[1]}};
    for (int steps = 1 + dice_.below(2); steps > 0; --steps) {
      const From next = source({}, 0);
      const Columns both = next.columns + reached;
      whole +=
          text({keeps_repeats ? " UNION ALL" : " UNION", " SELECT ", column(kinds[0], next.columns), ", ",
                column(kinds[1], both), keeps_repeats ? ", steps + 1" : ", 1", " FROM r",
                dice_.pick({" JOIN ", " JOIN ", " LEFT JOIN "}), next.text,
                " ON r.v0 = ", keeps_repeats ? next.columns[0].name : column(Kind::integer, next.columns),
                " WHERE steps < 2", dice_.one_in(2) ? " AND " + predicate(both, 0) : ""});
    }
    tables_.insert(tables_.end(), tables_.size(), {"r", result_columns(kinds)});
    return whole + ") ";
  }

  std::string nested_select(const Kinds& kinds, const Columns& outer, int depth) {
    return text({compound(kinds, outer, depth), dice_.one_in(4) ? order_by(kinds.size()) : ""});
  }

  std::string order_by(std::size_t columns) {
    std::string order;
    for (std::size_t i = columns; i > 0; --i)
      order += text({order.empty() ? " ORDER BY " : ", ",
                     dice_.one_in(3) ? "v" + std::to_string(i - 1) : std::to_string(i),
                     dice_.pick({"", "", " DESC", " DESC", " DESC NULLS FIRST"})});
    return order + dice_.pick({"", "", " LIMIT 3", " LIMIT 4 OFFSET 2", " LIMIT -1 OFFSET 1"});
  }

  Dice& dice_;
  std::vector<Table> tables_;
  bool may_fault_;
  int aliases_ = 0;
};

// An INSERT, UPDATE or DELETE on `target`. `new_id` is above any id that it holds.
// An ephemeral table's change cannot read a table on disk.
// Subqueries read only the other tables: SQLite lets some see the rows that their statement has changed.
std::string make_change(Dice& dice, const std::vector<Table>& tables, const Table& target, int new_id) {
  std::vector<Table> others = tables;
  std::erase_if(others, [&](const Table& table) {
    return table.name == target.name || table.name == kOnDiskWhenMixed;
  });
  const std::string source = others[0].name;
  Writer writer(dice, std::move(others));
  Columns own = target.columns;
  for (Column& column : own) column.name = text({target.name, ".", column.name});
  const std::string where = " WHERE " + writer.predicate(own, 1);
  const std::string number = text({"(", writer.value(Kind::integer, own, 2), ") % 7"});
  switch (dice.below(5)) {
    case 2:
      return text({"UPDATE ", target.name, " SET (a, b) = (o.a, ", target.name, ".b - o.b % 2) FROM ", source,
                   " o", where, " AND o.id = ", target.name, ".c"});
    case 0: return text({"DELETE FROM ", target.name, where, " AND id % 2 = 0"});
    case 1:
      return text({"INSERT INTO ", target.name, " SELECT id + ", std::to_string(new_id), ", ", number,
                   ", b, c, g, f, s FROM ", target.name, where, " AND id < 5 AND f + g IS NOT NULL"});
    default: return text({"UPDATE ", target.name, " SET b = coalesce(a, 3), a = ", number, where});
  }
}

// Frees some places in a long table, and takes a few of them again out of order.
std::string make_gaps(Dice& dice, const Table& target, int new_id) {
  if (dice.one_in(2))
    return text({"DELETE FROM ", target.name, " WHERE id % 90 = ", std::to_string(dice.below(90))});
  return text({"INSERT INTO ", target.name, " SELECT id + ", std::to_string(100 * new_id),
               ", a, b, c, f, g, s FROM ", target.name, " WHERE id < 4"});
}

}  // namespace

Trial make_trial(std::uint32_t seed, int queries, bool may_fault) {
  constexpr int kQueriesForEachChange = 6;
  const bool is_long = seed % 8 == 4;
  Dice dice(seed);
  Trial trial{make_tables(dice, is_long)};
  const auto change = [&](const std::string& statement, const Table& table) {
    trial.statements.push_back({.text = statement, .is_compiled = statement != table.insert});
    trial.statements.push_back({"SELECT * FROM " + table.name});
  };
  for (const Table& table : trial.tables) {
    if (!table.insert.empty()) change(table.insert, table);
  }
  for (int i = 1; i <= queries; ++i) {
    Writer writer(dice, trial.tables, may_fault);
    trial.statements.push_back(is_long ? writer.scan() : writer.query());
    if (i % kQueriesForEachChange != 0) continue;
    const Table& target = trial.tables[dice.below(static_cast<int>(trial.tables.size()))];
    change(is_long ? make_gaps(dice, target, 10 * i) : make_change(dice, trial.tables, target, 10 * i),
           target);
  }
  return trial;
}

}  // namespace tidepool::differential
