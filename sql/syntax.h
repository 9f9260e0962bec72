// The syntax tree: what a parser makes of text, and what the binder takes. Nothing in it is resolved.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sql/bound.h"

namespace tidepool::sql::syntax {

struct Name {
  std::string text;
  Span span;
};

struct Expr;
struct Step;
using Steps = std::vector<Step>;

struct TypeName {
  enum class Kind : std::uint8_t { named, array, list, nullable };
  Kind kind = Kind::named;
  Name name;
  /// What an array or a list holds, or what is nullable.
  std::shared_ptr<const TypeName> inner;
  /// An array's length, or the argument of `string(N)` and `handle(T)`.
  std::shared_ptr<const Expr> argument;
  Span span;
};

// Expressions. An operator arrives as the Operation that it stands for.

struct Number {
  /// With its sign, if it is negative.
  std::string digits;
  bool is_real = false;
};

struct Text {
  std::string bytes;
  bool is_binary = false;
};

enum class Keyword : std::uint8_t { true_value, false_value, null, none };

struct Identifier {
  std::string name;
};

/// `@name`. SQL's `?` has its number, from 1, for a name.
struct Parameter {
  std::string name;
};

/// Operand 0, then `.name`.
struct Member {
  Name name;
};

/// Operand 0, then `[operand 1]`.
struct Element {};

/// Operand 0 `between` operand 1 `and` operand 2.
struct Between {};

struct Conversion {
  TypeName type;
};

struct Over;
struct Call {
  Name function;
  /// SQL's `f(DISTINCT x)` and `f(x) OVER (...)`.
  bool distinct = false;
  std::shared_ptr<const Over> over;
};

struct ArrayLiteral {};

/// One operand for each of `fields`.
struct StructLiteral {
  Name type;
  std::vector<Name> fields;
};

struct Subquery {
  sql::Subquery::Kind kind = sql::Subquery::Kind::exists;
  std::shared_ptr<const Steps> steps;
  /// For one value of SQL's `(a, b) = (SELECT ...)`.
  std::uint32_t column = 0;
  std::uint32_t columns = 1;
};

struct Expr {
  using Node = std::variant<Number, Text, Keyword, Identifier, Parameter, Operation, Member, Element, Between,
                            Conversion, Call, ArrayLiteral, StructLiteral, Subquery>;
  Node node;
  std::vector<Expr> operands;
  Span span;
  /// The levels of the tree from here down, which the parser keeps within kNesting.
  std::uint32_t height = 1;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

/// A value that may have a name: `name = value`, or `name: value` among options.
struct Item {
  std::optional<Name> name;
  Expr value;
};
using Items = std::vector<Item>;

// Steps: the stages of a query, the clauses of a system and the statements of a command.

struct Source {
  /// A table, the count of `generate(n)`, the list of `items(l)`, or a nested pipeline.
  std::variant<Name, Expr, Steps> origin;
  std::optional<Name> alias;
  bool including_disabled = false;
  Span span;
  /// `removed(table)`.
  bool is_removed = false;
  bool is_items = false;
  /// For a declared query, whose name `origin` is.
  std::optional<Items> arguments = {};
  /// SQL's joins in parentheses: the steps are a From and its Joins, whose names stay in scope.
  bool is_join_group = false;
};

struct From {
  Source source;
};

struct Join {
  enum class Method : std::uint8_t { plain, ref, id, scan, index };
  Method method = Method::plain;
  bool left = false;
  bool right = false;
  Source source;
  /// The key for `ref` and `id`, and otherwise the predicate.
  std::optional<Expr> condition;
  std::optional<Name> pin;
  /// SQL's USING, and NATURAL.
  std::vector<Name> shared_columns = {};
  bool is_natural = false;
};

struct Filter {
  Expr predicate;
};

struct Derive {
  Items items;
};

struct Select {
  Items items;
};

struct Aggregate {
  Items items;
};

struct Group {
  Items keys;
  Steps body;
};

struct Sort {
  struct Key {
    Expr value;
    bool descending = false;
  };
  std::vector<Key> keys;
};

struct Skip {
  Expr count;
};

struct Take {
  Expr count;
};

struct Distinct {};
struct Combine {
  SetOperator operation = SetOperator::unite;
  bool all = false;
  Steps operand;
};

struct Loop {
  Steps body;
};

struct Pick {
  Expr weight;
  Expr random;
};

struct Let {
  Name name;
  Expr value;
};

struct Draw {
  Name name;
  Expr state;
};

struct Match {
  /// With neither `miss` nor `guard`, it is the `_` arm.
  struct Arm {
    std::optional<Name> miss;
    std::optional<Expr> guard;
    Steps body;
    Span span;
  };
  std::vector<Arm> arms;
};

struct Set {
  struct Assignment {
    Expr place;
    /// The operation of a compound assignment.
    std::optional<Operation> operation;
    Expr value;
  };
  std::vector<Assignment> assignments;
};

struct Event {
  Name table;
  Items payload;
};

struct Insert {
  Name table;
  Items payload;
  /// From `let result = insert ...`.
  std::optional<Name> result;
};

struct Upsert {
  Name table;
  std::optional<Expr> target;
  Items payload;
  std::optional<Set> merge;
};

/// `delete`, `enable` or `disable`, of `target`, `table for target` or `entity target`, or `clone target`.
struct Change {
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
  std::optional<Name> table;
  Expr target;
  /// From `let result = clone ...`.
  std::optional<Name> result;
};

/// A step that names a procedure, a command or `print`, or a console's call of any declared routine.
struct Invocation {
  Name routine;
  Items arguments;
  /// Whether the word `call` comes first.
  bool has_call = false;
  /// From `let result = routine(...)`.
  std::optional<Name> result = {};
};

struct Require {
  Expr condition;
  Name failure;
};

struct Return {
  Expr value;
};

// SQL. A whole query or change is one step, so it stands wherever a pipeline can.

/// The name under which the arms of `CASE x WHEN ...` read `x`.
inline constexpr std::string_view kCaseSubject = "the subject of CASE";

// Calls that the parser makes. It takes the first three away wherever they have a meaning.
inline constexpr std::string_view kRowValue = "row value";
inline constexpr std::string_view kCollateBinary = "collate binary";
inline constexpr std::string_view kCollateNocase = "collate nocase";
/// Text in lower case, and any other value as it is.
inline constexpr std::string_view kWithoutCase = "without case";

inline bool is_call(const Expr& expr, std::string_view function) {
  return expr.as<Call>() != nullptr && expr.as<Call>()->function.text == function;
}

struct OrderTerm {
  Expr value;
  bool descending = false;
  /// Whether nulls go to the other end from where the direction puts them.
  bool moves_nulls = false;
  bool ignores_case = false;
};
struct Over {
  std::vector<Expr> partition;
  std::vector<OrderTerm> order;
  WindowFrame frame;
};
/// `*`, or `qualifier.*`.
struct Star {
  Name qualifier;
};
using ResultColumns = std::vector<std::variant<Item, Star>>;
/// One SELECT, up to its set operator or ORDER BY.
struct SelectCore {
  /// How it combines with the cores before it.
  SetOperator operation = SetOperator::unite;
  bool all = false;
  bool distinct = false;
  ResultColumns columns;
  /// A From and its Joins, or nothing.
  Steps sources;
  std::optional<Expr> where;
  std::vector<Expr> group;
  std::optional<Expr> having;
  Span span;
};
/// One entry of a WITH.
struct CommonTable {
  Name name;
  std::vector<Name> columns;
  Steps query;
  bool may_recur = false;
};
struct SqlQuery {
  std::vector<CommonTable> with;
  std::vector<SelectCore> cores;
  std::vector<OrderTerm> order;
  std::optional<Expr> limit;
  std::optional<Expr> offset;
};
struct SqlChange {
  enum class Kind : std::uint8_t { insert, update, erase };
  /// ON CONFLICT, or OR IGNORE. DO NOTHING has no assignments.
  struct Conflict {
    std::vector<Name> key;
    Set set;
    std::optional<Expr> where;
    Span span;
  };

  Kind kind = Kind::insert;
  std::vector<CommonTable> with;
  Name table;
  /// The columns that it stores to. Empty in an INSERT that gives them all.
  std::vector<Name> columns;
  /// The rows of VALUES, or the one row of an UPDATE's new values.
  std::vector<std::vector<Expr>> values;
  /// The rows that it works on: a From of the table or of an INSERT's query, perhaps a Join for an UPDATE's
  /// FROM, and perhaps a Filter.
  Steps rows;
  std::optional<Conflict> conflict;
  ResultColumns returning;
};

struct Step {
  using Node = std::variant<From, Join, Filter, Derive, Select, Aggregate, Group, Sort, Skip, Take, Distinct,
                            Let, Draw, Match, Set, Event, Insert, Upsert, Change, Require, Return, Combine,
                            SqlQuery, SqlChange, Pick, Invocation, Loop>;
  Node node;
  /// The word that opens it.
  Name keyword;
  Span span;
  /// Whether a `|` joins it to the step before. In a command, any other step starts a statement.
  bool piped = false;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

// Declarations.

/// `@name(arguments)` or `@@name(arguments)`. The name keeps its signs.
struct Attribute {
  Name name;
  Items arguments;
};

/// A column, a struct's field or a parameter.
struct Field {
  Name name;
  TypeName type;
  std::vector<Attribute> attributes;
};

struct Import {
  std::string path;
};

struct Constant {
  std::optional<TypeName> type;
  Expr value;
};

struct Function {
  std::vector<Field> parameters;
  std::optional<TypeName> result;
  std::vector<Let> lets = {};
  /// Absent for an `extern fn`.
  std::optional<Expr> value = {};
};

struct Procedure {
  std::vector<Field> parameters;
  std::optional<TypeName> result;
  Steps steps = {};
};

struct Enum {
  struct Member {
    Name name;
    std::optional<Expr> value;
    std::vector<Attribute> attributes;
  };
  std::optional<TypeName> underlying;
  std::vector<Member> members;
};

struct Struct {
  std::vector<Field> fields;
};

struct Table {
  TableKind kind = TableKind::persistent;
  Items options;
  std::vector<Field> columns;
  std::vector<Attribute> attributes;
};

struct Domain {
  Items options;
  std::vector<Name> tables;
};

/// `extend domain`.
struct Extension {
  std::vector<Name> tables;
};

/// `extend table`.
struct TableExtension {
  Table table;
};

struct Query {
  std::vector<Field> parameters;
  /// The word after `->`.
  std::optional<Name> shape;
  Steps steps;
};

struct View {
  Steps steps;
  /// It has only attributes.
  Table table = {};
};

struct System {
  bool on_call = false;
  Items options;
  std::vector<Field> parameters;
  std::optional<TypeName> result;
  Steps steps;
};

struct Command {
  std::vector<Field> parameters;
  Steps steps;
};

/// A declaration whose error has been reported. Its name is kept so that its uses add no more.
struct Broken {};

struct Declaration {
  using Node = std::variant<Broken, Import, Constant, Function, Enum, Struct, Table, Domain, Query, System,
                            Command, View, Procedure, Extension, TableExtension>;
  Node node;
  Name name;
  Span span;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

using Statement = std::variant<Steps, Invocation>;

}  // namespace tidepool::sql::syntax
