// The physical plan: how a pipeline runs. Lowering turns it into loops, and `explain` prints it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "planner/context.h"
#include "planner/logical/logical.h"

namespace tidepool::planner {

// Access paths, which have no children.

struct SingleRow {};

/// `column <operation> value`, for SQLite to apply to a table on disk. It skips a test that it would
/// evaluate differently, so each also stays among the plan's filters.
struct PushedTest {
  ColumnIndex column = 0;
  sql::Operation operation = sql::Operation::equal;
  sql::Expr value;
};

struct Scan {
  sql::AliasId alias = 0;
  std::vector<PushedTest> pushed;
  /// From the highest id down. Only for a persistent table.
  bool descending = false;
  /// Whether it stands in for a sort.
  bool gives_order = false;
};

struct DirectLookup {
  sql::AliasId alias = 0;
  /// An id, or a handle.
  sql::Expr key;
};

/// The rows with these ids. Each distinct one is looked up once, in this order.
struct ListedLookup {
  sql::AliasId alias = 0;
  std::vector<sql::Expr> ids;
};

/// The rows whose ids lie between two longs, in id order, and perhaps others: the plan's filters test them
/// all again. It scans if there are more such ids than rows.
struct IdRange {
  sql::AliasId alias = 0;
  sql::Expr low;
  sql::Expr high;
};

/// One row, in which each variable is the number of rows that the alias would give.
struct RowCount {
  sql::AliasId alias = 0;
  std::vector<sql::VariableId> variables;
};

struct RangeBound {
  sql::Expr value;
  bool inclusive = true;
};

/// The rows of an index whose leading columns equal a key, in index order and then id order.
struct IndexAccess {
  sql::AliasId alias = 0;
  std::uint32_t index = 0;
  std::vector<sql::Expr> equal;
  /// An `in` list for the column after those. Each distinct value is probed once, in this order.
  std::vector<sql::Expr> any_of;
  /// Or bounds on that column.
  std::optional<RangeBound> lower;
  std::optional<RangeBound> upper;
  bool descending = false;
  /// Sorts the rows of each key by id, where the index would order them by a later column.
  bool in_id_order = false;
  /// Sorts all its rows by id, across keys too.
  bool as_scanned = false;
  std::vector<PushedTest> pushed;

  bool has_many_keys() const { return any_of.size() > 1 || (!any_of.empty() && any_of[0].type.is_list()); }
  /// Whether the key fixes every column of the index.
  bool is_probe(const TableInfo& table) const {
    return equal.size() + (any_of.empty() ? 0 : 1) == table.indexes[index].columns.size();
  }
};

/// The rows of a grid index that are in a box, and perhaps others: the plan's filters test them all again.
struct BoxAccess {
  sql::AliasId alias = 0;
  std::uint32_t grid = 0;
  /// For each axis. An absent bound leaves that side open.
  std::vector<std::optional<sql::Expr>> low;
  std::vector<std::optional<sql::Expr>> high;
  /// The box is over the `old()` coordinates.
  bool old = false;
  bool in_id_order = true;
};

/// The rows of a grid index within some reach of a centre, and perhaps others. The SortStep above sets the
/// reach.
struct NearbyAccess {
  sql::AliasId alias = 0;
  std::uint32_t grid = 0;
  /// A float for each axis, or nothing for one that is left open.
  std::vector<std::optional<sql::Expr>> centre;
  /// A table in which each entity must also have a row. If that has very few, no search is tried.
  std::optional<sql::AliasId> partner;
};

/// The rows that any of its children find, each once and in id order. They are access paths of its table.
struct ProbeUnion {
  sql::AliasId alias = 0;
};

// Joins. The first child drives.

/// When a join reads its second child.
enum class Building : std::uint8_t {
  at_once,  ///< Whatever else happens, since that child or another can fault.
  ahead,    ///< Just before the driver starts, in the order of the joins. Having no rows ends an inner join.
  on_demand,  ///< For the first row that needs it.
};

/// Its children are Scans of one domain, walked together.
struct AlignedJoin {};

/// Runs its second child once for each row of its first.
struct LoopJoin {
  bool left = false;
};

/// Hashes its second child, then looks up each row of its first.
struct HashJoin {
  bool left = false;
  std::vector<sql::Expr> probe_keys;
  std::vector<sql::Expr> build_keys;
  /// What else a pair of rows must satisfy to match.
  std::vector<sql::Expr> conditions;
  Building building = Building::ahead;
};

/// Sets a bit for the id of each row of its second child, then tests the key of each row of its first. The
/// row of a key that passes is fetched again only if more than its id is read.
struct BitmapJoin {
  sql::AliasId alias = 0;
  sql::Expr key;
  Building building = Building::ahead;
};

/// A hash join, perhaps with no keys, that ends with the rows of its second child that matched nothing.
struct OuterJoin {
  HashJoin join;
};

/// The rows of its first child. If a test among them faulted quietly, it runs its second, which may fault.
struct CheckFaults {
  /// It gives no row until it has checked, since a row that is missing would change the order.
  bool waits = false;
};

// Operators with one child. So are the logical Steps, which need no further choice.

/// Hashes its child the first time that it runs in a statement, and each time gives the rows with one key.
struct HashedLookup {
  std::vector<sql::Expr> probe_keys;
  std::vector<sql::Expr> build_keys;
};

/// Finds each row's group in an array, by its keys' places in their spans. A key outside its span is hashed.
struct DenseAggregate {
  struct Span {
    std::int64_t first = 0;
    std::uint32_t count = 0;
  };
  sql::Aggregate aggregate;
  /// What finds a row's group: a key, or the id of a row that decides some keys, which spares hashing text.
  struct Finder {
    sql::Expr value;
    Span span;
    /// Its position among the keys, if it is one.
    std::optional<std::size_t> key;
  };
  std::vector<Finder> finders;
  /// By the variable of a call that takes each integer once: where those lie.
  std::map<sql::VariableId, Span> distinct_spans;

  /// Whether two groups so found may have the same keys, and are merged afterwards.
  bool regroups() const {
    return std::ranges::any_of(finders, [](const Finder& finder) { return !finder.key; });
  }
};

/// Names the outputs of a nested source.
struct Project {
  std::vector<sql::Definition> outputs;
};

/// Slices each group of an IndexAccess, and skips the rest of a group without reading it.
struct IndexGroupSlice {
  std::vector<sql::Definition> keys;
  sql::Slice slice;
  /// How many of the index's first columns tell its groups apart.
  std::uint32_t group_columns = 0;
};

struct Rejected {
  /// The operator that lost, and what else tells it from the winner.
  std::string op;
  std::string detail;
  double cost = 0;
};

struct Plan {
  std::variant<SingleRow, Scan, DirectLookup, IndexAccess, sql::GenerateSource, AlignedJoin, LoopJoin,
               HashJoin, Project, sql::Aggregate, SortStep, sql::Slice, GroupSliceStep, IndexGroupSlice,
               OuterJoin, SetChain, WindowStep, BoxAccess, sql::Pick, HashedLookup, ListedLookup, RowCount,
               BitmapJoin, DenseAggregate, IdRange, ProbeUnion, CheckFaults, NearbyAccess>
      node;
  std::vector<Plan> children;
  /// Tested in order on each row that the operator produces.
  std::vector<sql::Expr> filters;
  /// Estimates for one run, after the filters. The cost includes the children's.
  double rows = 1;
  double cost = 0;
  std::vector<Rejected> rejected;
  /// Set where the run is to count its rows and time.
  std::optional<std::uint32_t> meter = {};
  /// Those of the filters' subqueries that are to run before the driver starts, so that its loop is simple.
  std::vector<sql::Expr> ahead = {};
  /// Workers may divide the rows of its driver among them. At most one operator of a query has this.
  bool is_shared = false;
  /// Below or at that one: whether this operator's rows are what they divide, as stripes of the table that it
  /// scans, or of a list of its rows that each worker makes.
  enum class Stripes : std::uint8_t { none, of_table, of_list };
  Stripes stripes = Stripes::none;
  /// Cheap parts of this join that may well have no row. Each is run first, up to one row, and if it has none
  /// the join has none either.
  std::vector<Plan> prechecks = {};
};

/// The aliases and variables that `plan` defines.
Names names_provided_by(const Plan& plan);

/// Visits each whole expression of `plan`, without and with those of its children.
void for_each_own_expr(const Plan& plan, const ExprVisitor& visit);
void for_each_expr(const Plan& plan, const ExprVisitor& visit);

/// Null unless it is an aggregate with a child.
const sql::Aggregate* aggregate_of(const Plan& plan);

/// Whether it is a join that gives its rows as its first child gives them.
bool is_streaming_join(const Plan& plan);

/// `child` under one more operator.
Plan above(Plan child, decltype(Plan::node) node, double rows, double own_cost);

/// Whether `plan` goes straight to its rows by a key, and does not scan.
bool probes(const Plan& plan);

/// The table whose rows `plan` starts from.
std::optional<sql::AliasId> driver_of(const Plan& plan);

/// A second plan for a compiled query, taken at the call if one table has few rows beside another.
struct Alternative {
  sql::AliasId small = 0;
  sql::AliasId large = 0;
  /// It is taken where the rows of `small` are fewer than this many times those of `large`.
  double ratio = 0;
  Plan plan;
};

/// Everything chosen for one query, system, command or function. It points into the bound tree.
struct RoutinePlan {
  Definitions definitions;
  /// A query's pipeline, those of a command's statements, and each subquery.
  std::map<const sql::Pipeline*, Plan> pipelines;
  PlannedSubqueries subqueries;
  /// A system's driver.
  Plan driver;
  /// The access path of each of a system's joins. One that is part of the driver's AlignedJoin is a
  /// SingleRow, with the rest of its predicate as filters.
  std::map<const sql::SystemJoin*, Plan> joins;
  std::optional<Alternative> alternative;
  /// Whether a sort or a hash table keeps only the columns that are read later.
  bool prunes_columns = true;
  /// If an operator is shared by workers: its cost for each row of the table that they divide, or for a list
  /// the whole of it.
  double shared_row_cost = 0;
  /// Of every pipeline, times its expected runs.
  double cost = 0;
  /// How many meters there are, and those that count the rows that pass a system's filters and joins.
  std::uint32_t meters = 0;
  std::map<const sql::Clause*, std::uint32_t> clause_meters;
};

/// Gives a meter to each operator, and to each filter and join among `clauses`.
void add_meters(RoutinePlan& plans, const std::vector<sql::Clause>& clauses = {});

}  // namespace tidepool::planner
