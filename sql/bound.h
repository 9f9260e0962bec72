// The bound tree: what the front end makes of a schema or a statement, and what the planner takes.
// Predicates are bools, and one that is null does not hold.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "sql/bound_expr.h"
#include "sql/sources.h"
#include "tidepool/catalog.h"

namespace tidepool::sql {

struct Definition {
  VariableId variable = 0;
  Expr value;
};

// Where rows come from.

struct TableSource {
  AliasId alias = 0;
};

/// `generate(count) i`. The count is a long and the variable an int. For `items(list) e` the list takes the
/// count's place.
struct GenerateSource {
  Expr count;
  VariableId variable = 0;
  /// Only for `items`.
  std::optional<VariableId> element;
};

/// The operands of a `loop` come last. Each runs once for every row so far, its own included, and reads that
/// row as the variables of their NestedSource.
enum class SetOperator : std::uint8_t { unite, intersect, except, loop };

/// The right side of a set operation. Nulls match each other, and without `all` no row comes twice.
struct SetOperand {
  SetOperator operation = SetOperator::unite;
  bool all = false;
  std::shared_ptr<const Pipeline> pipeline;
};

/// `(pipeline) a`. Each of its outputs becomes a variable, nullable if the source is left-joined.
struct NestedSource {
  std::shared_ptr<const Pipeline> pipeline;
  std::vector<VariableId> variables;
  /// Applied to the pipeline's rows from the left. Their outputs have the types of its own.
  std::vector<SetOperand> operands;
};

using Source = std::variant<TableSource, GenerateSource, NestedSource>;

struct SortKey {
  Expr value;
  bool descending = false;
};

// The stages of a query. Scope is the binder's concern, so `select` is just a Derive.

struct Filter {
  Expr predicate;
};

struct Derive {
  std::vector<Definition> definitions;
};

/// `on ref (h)` arrives as the predicate `HandleOf(alias) == h`, and `on id (e)` as `alias.id == e`.
/// Within the predicate the source's row is there, even in a left join.
struct Join {
  /// Whether it keeps the earlier rows that match nothing, and the source's. A full join does both.
  bool left = false;
  bool right = false;
  Source source;
  std::optional<Expr> predicate;
  /// With `right`: a nullable copy of each earlier variable, which takes its place after the join.
  std::vector<Definition> nullable_copies;
};

/// `concatenate` joins text with nothing between, and is null for no rows.
enum class AggregateFunction : std::uint8_t { count, count_distinct, sum, avg, min, max, list, concatenate };

constexpr bool shows_order(AggregateFunction function) {
  return function == AggregateFunction::list || function == AggregateFunction::concatenate;
}

struct AggregateCall {
  AggregateFunction function = AggregateFunction::count;
  /// Absent for `count()`. For `sum` it already has the result's type: long, ulong, double, fixed64,
  /// decimal or timespan. For `avg` it is a double.
  std::optional<Expr> argument;
  VariableId variable = 0;
  /// SQL's `sum(DISTINCT x)`: each value counts once.
  bool distinct = false;
};

/// `aggregate`, `group keys (aggregate ...)`, and `distinct` (keys and no calls). Only its own variables
/// outlive it. With no keys it gives exactly one row.
struct Aggregate {
  std::vector<Definition> keys;
  std::vector<AggregateCall> calls;
};

struct Sort {
  std::vector<SortKey> keys;
};

/// `skip` and `take`: longs that depend on no row of this pipeline. A negative one counts as 0.
struct Slice {
  std::optional<Expr> skip;
  std::optional<Expr> take;
};

/// `group keys (sort ... | skip ... | take ...)`. Everything in scope outlives it.
struct SlicePerGroup {
  std::vector<Definition> keys;
  std::vector<SortKey> order;
  Slice slice;
};

enum class WindowFunction : std::uint8_t {
  row_number,
  rank,
  dense_rank,
  lag,
  lead,
  first_value,
  last_value,
  ntile,
  aggregate
};

/// The rows of its group that an aggregate, `first_value` or `last_value` sees.
struct WindowFrame {
  /// Rows, runs of peers, or the values of the last sort key, which is a number.
  enum class Unit : std::uint8_t { rows, groups, range };
  Unit unit = Unit::groups;
  /// How far after the current row each end is. Absent for the group's own ends.
  std::optional<double> start;
  std::optional<double> end = 0;

  /// Otherwise it holds every row from the first to the current one, its last peer or the last of all.
  bool slides() const { return start || end.value_or(0) != 0; }
};

struct WindowCall {
  WindowFunction function = WindowFunction::row_number;
  WindowFrame frame = {};
  /// The argument and the variable of any function, and which aggregate it is if it is one.
  AggregateCall call;
  /// For `ntile`, a long. For `lag` and `lead`: a long, and the value where the group has no such row.
  std::optional<Expr> offset;
  std::optional<Expr> fallback;
};

/// Gives each row values from the ordered rows that share its keys. Everything in scope outlives it.
struct Window {
  std::vector<Expr> keys;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

/// `pick weight using random`: keeps the first row at which the sum of the weights so far passes the share
/// `random / 2^32` of their total. The weight is a double, and counts only if it is above 0. `random` is a
/// uint that depends on no row of this pipeline.
struct Pick {
  Expr weight;
  Expr random;
};

using Stage = std::variant<Filter, Derive, Join, Aggregate, Sort, Slice, SlicePerGroup, Window, Pick>;

struct Output {
  std::string name;
  Expr value;
};

struct Pipeline {
  /// Absent where there is one row and no table, as in `select 1`.
  std::optional<Source> source;
  std::vector<Stage> stages;
  /// Unique names. Empty under `exists` and for the rows that a command picks.
  std::vector<Output> outputs;
  /// For a declared query that is used as a source: derived columns that come ahead of even the source.
  std::vector<Definition> arguments = {};
};

// The clauses of a system, and the effects of a command.

struct Clause;

/// A join in a system. It runs the later clauses once for each match, in order.
struct SystemJoin {
  enum class Method : std::uint8_t {
    same_entity,  ///< By id within a domain: the row of the entity of the alias `other`.
    handle,       ///< `on ref (key)`.
    id,           ///< `on id (key)`, or an id equality across domains. The key is a long, maybe null.
    scan,         ///< `on scan (predicate)`, `join generate(n) i` and `join (pipeline) a`.
    index,        ///< `on index (predicate)`.
    any,          ///< The rows that a scan would give, by an index where that is sure to give the same.
  };
  Method method = Method::scan;
  Source source;
  /// A `left join`, or one with a `miss` arm: with no match the later clauses run once without the row.
  bool keeps_misses = false;
  AliasId other = 0;
  std::optional<Expr> key;
  /// The whole predicate for `scan`, `index` and `any`; for the other methods, what else must hold.
  std::optional<Expr> predicate;
  /// `pin (name)`: a position in the table's indexes, and past those in its grids.
  std::optional<std::uint32_t> pinned_index;
  /// `| sort [-]key | take K` after an `index` join to a persistent table. The key is one of its columns.
  std::optional<SortKey> order;
  std::optional<Expr> take;
  Span span;
  /// It finds the row that leads each row of the pipeline that the clause before it joins.
  bool finds_leader = false;
  /// It is the `from` of a statement.
  bool is_from = false;
};

/// `draw variable from state`, where `state` is a place as in Assignment, of type uint.
struct Draw {
  VariableId variable = 0;
  Expr state;
};

struct Match {
  struct Arm {
    /// Absent for `_`. `miss a` arrives as `!RowFound(a)`. A statement or a procedure whose filters and joins
    /// must not steer what follows it is a Match of just such an arm.
    std::optional<Expr> guard;
    std::vector<Clause> body;
  };
  std::vector<Arm> arms;
};

/// `place += x` arrives as `place = place + x`. A place is a ColumnRead or a SingletonRead, perhaps under
/// FieldReads and ElementReads, with the declared type. Nothing is stored to a missing row.
struct Assignment {
  Expr place;
  Expr value;
};

/// Reads everything, then stores.
struct Set {
  std::vector<Assignment> assignments;
};

/// One value for each column of the table; absent where it is omitted and takes its default.
using Payload = std::vector<std::optional<Expr>>;

struct SendEvent {
  TableIndex table = 0;
  Payload payload;
};

/// `result` is a provisional handle for an ephemeral table, and the new id for a persistent one.
struct Insert {
  TableIndex table = 0;
  Payload payload;
  std::optional<VariableId> result;
};

/// `else set { ... }`. `existing` is the row that is already there: the only one that it stores to.
struct Merge {
  AliasId existing = 0;
  Set set;
};

struct Upsert {
  TableIndex table = 0;
  /// The entity's handle. Absent where a key finds the row.
  std::optional<Expr> target;
  /// The unique index that finds the row. Absent with a target, and to find a persistent row by its id.
  std::optional<std::uint32_t> unique_index;
  Payload payload;
  std::optional<Merge> merge;
  /// For SQL, on a persistent table: whether to merge, and the row's id, or null if nothing was stored.
  std::optional<Expr> updates = {};
  std::optional<VariableId> result = {};
};

/// A recorded change to the row of `table` for the entity `target`, a handle, or to the whole entity.
struct ChangeEntity {
  enum class Kind : std::uint8_t {
    delete_row,
    delete_entity,
    enable,
    disable,
    enable_entity,
    disable_entity,
    clone
  };
  Kind kind = Kind::delete_row;
  TableIndex table = 0;
  Expr target;
  /// A clone's provisional handle.
  std::optional<VariableId> result;

  bool is_of_entity() const {
    return kind != Kind::delete_row && kind != Kind::enable && kind != Kind::disable;
  }
};

/// `delete a` for a persistent row, in a command.
struct EraseRow {
  AliasId alias = 0;
};

/// Queues the command at this position of Schema::commands, with a value for each of its parameters.
struct CallCommand {
  std::uint32_t command = 0;
  std::string name;
  std::vector<Expr> arguments;
};

struct CommandBody;

/// One command inside another. To the walks over clauses it has only its arguments, since its statements are
/// planned and run by themselves.
struct InnerCommand {
  std::string name;
  std::vector<Definition> arguments;
  std::shared_ptr<const CommandBody> body;
  std::optional<VariableId> result = {};
};

/// A string that is not null, for the log.
struct Print {
  Expr line;
};

/// The result of an `on call` system.
struct Return {
  Expr value;
};

/// `let` is a Derive. A Filter in a match arm ends that arm only.
struct Clause {
  std::variant<Filter, Derive, SystemJoin, Draw, Match, Set, SendEvent, Insert, Upsert, ChangeEntity,
               EraseRow, CallCommand, InnerCommand, Print, Return>
      node;
  Span span;
};

// Declarations.

struct Routine {
  std::string name;
  Span span;
  Symbols symbols;
  std::vector<VariableId> parameters;
  /// What its spans lie in. Null for one that the compiler made up.
  std::shared_ptr<const Sources> sources = {};
};

enum class ResultShape : std::uint8_t { many, one, optional };

/// Integer arithmetic is checked, in 64 bits.
struct Query : Routine {
  ResultShape shape = ResultShape::many;
  Pipeline pipeline;
  /// What a declared query reads.
  std::vector<Access> access;
};

/// The pipeline's outputs are the first columns of `table`. Integer arithmetic is checked, in 64 bits.
struct View : Routine {
  TableIndex table = 0;
  Pipeline pipeline;
  /// For each output, the domain whose entity ids it holds, if it does.
  std::vector<std::optional<DomainIndex>> id_domains;
};

/// `| sort [-]a.col` on the driver: a walk of the bucketed index at this position in its table.
struct DriverOrder {
  std::uint32_t index = 0;
  bool descending = false;
};

/// SQL's RETURNING. It reads a persistent row after each effect, or before one that deletes it.
struct Returning {
  AliasId alias = 0;
  /// For each effect, the id of its row.
  std::vector<Expr> ids;
  std::vector<Output> outputs;
  /// In a declared command: takes the one output, or null, in place of giving rows.
  std::optional<VariableId> result;
};

/// Picks the rows, then runs the effects for each. With no pipeline the effects run once, and the
/// variables that they define stay in scope for later statements.
struct Apply {
  std::optional<Pipeline> rows;
  std::vector<Clause> effects;
  std::optional<Returning> returning = {};
};

/// Integer arithmetic wraps. Its phase, order and manifest are in Catalog::systems, at the same position.
struct System : Routine {
  std::optional<Expr> when;
  /// Absent where the clauses run once.
  std::optional<Source> driver;
  std::optional<DriverOrder> order;
  std::vector<Clause> clauses;
  /// In place of all those: an SQL statement, which runs as a command's does, with its arithmetic.
  std::optional<Apply> statement;
};

struct Require {
  Expr condition;
  std::string failure;
};

struct CommandBody {
  std::vector<std::variant<Require, Apply>> statements;
  /// The closing `return`.
  std::optional<Expr> result;
};

/// Integer arithmetic is checked, in 64 bits.
struct Command : Routine, CommandBody {
  /// Stands for `@now`, if that is read.
  std::optional<VariableId> now;
};

/// A `fn`, or a `const` (which has no parameters), with a system's arithmetic.
struct Function : Routine {
  Expr value;
};

struct Extern {
  std::string name;
  std::vector<Variable> parameters;
  Type result;
  std::string location;
  std::string comment;
};

/// A `@default`, of the column's type. The compiler evaluates it into ColumnInfo::default_value.
struct ColumnDefault {
  TableIndex table = 0;
  ColumnIndex column = 0;
  Function function;
};

/// A partial index's filter, over alias 0, with a query's arithmetic.
struct IndexFilter {
  TableIndex table = 0;
  std::uint32_t index = 0;
  Function function;
};

struct Declarations;

struct Schema {
  Catalog catalog;
  std::vector<Function> constants;
  /// Those that need no database, which C++ can call.
  std::vector<Function> functions;
  std::vector<Extern> externs;
  std::vector<ColumnDefault> defaults;
  std::vector<IndexFilter> index_filters;
  std::vector<Query> queries;
  /// Each comes after those that it reads.
  std::vector<View> views;
  std::vector<System> systems;
  std::vector<Command> commands;
  /// The schema's file, then each file that it imports, and then those of `mods`.
  std::vector<std::string> files;
  std::vector<SourceFile> mods;
  /// The routines that those declare.
  std::set<std::string> mod_routines;
  /// The `///` comments of tables, types and domains by name, and of their members as `Name.member`.
  std::map<std::string, std::string> comments;
  /// The front end's own record of the names, for binding console statements.
  std::shared_ptr<const Declarations> declarations;
};

/// A call of a declared routine from a console, with constant arguments of the parameters' types.
struct Invocation {
  enum class Kind : std::uint8_t { query, command, system };
  Kind kind = Kind::query;
  /// A position in the schema's queries, commands or systems.
  std::uint32_t routine = 0;
  std::vector<Function> arguments;
};

/// A pipeline that writes ephemeral tables: a system that runs once.
struct AdHocSystem {
  System system;
  SystemInfo info;
};

using Statement = std::variant<Query, AdHocSystem, Command, Invocation>;

}  // namespace tidepool::sql
