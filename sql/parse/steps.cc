// Parses the steps of pipelines, systems and commands.
#include <algorithm>
#include <utility>

#include "sql/parse/grammar.h"
#include "sql/parse/parser.h"
#include "sql/parse/sql_grammar.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

using StepNode = syntax::Step::Node;
using JoinMethod = syntax::Join::Method;

constexpr std::pair<std::string_view, JoinMethod> kJoinMethods[] = {{"ref", JoinMethod::ref},
                                                                    {"id", JoinMethod::id},
                                                                    {"scan", JoinMethod::scan},
                                                                    {"index", JoinMethod::index}};

constexpr std::pair<std::string_view, Operation> kCompoundAssignments[] = {{"+=", Operation::add},
                                                                           {"-=", Operation::subtract},
                                                                           {"*=", Operation::multiply},
                                                                           {"/=", Operation::divide}};

bool is_word_operator(const Token& token) {
  return token.is("as") || token.is("in") || token.is("like") || token.is("between");
}

bool at_closer(const Cursor& cursor) {
  return cursor.at("}") || cursor.at(")") || cursor.at_end() ||
         cursor.peek().kind == TokenKind::table_attribute;
}

syntax::Expr parse_parenthesised(Cursor& cursor) {
  cursor.expect("(");
  syntax::Expr value = parse_expression(cursor);
  cursor.expect(")");
  return value;
}

syntax::Steps parse_enclosed_steps(Cursor& cursor, std::string_view open, std::string_view close) {
  const Cursor::Nested nested(cursor);
  cursor.expect(open);
  syntax::Steps steps = parse_steps(cursor);
  cursor.expect(close);
  return steps;
}

// One item, or several in braces.
syntax::Items parse_items(Cursor& cursor, Place place = Place::step) {
  syntax::Items items;
  if (!cursor.at("{")) {
    items.push_back(parse_item(cursor, "=", place));
    return items;
  }
  if (cursor.peek(1).is("}"))
    cursor.fail(Problem::syntax_error, cursor.here(), "these braces need at least one item");
  parse_list(cursor, "{", "}", Separator::comma, [&] {
    cursor.check_limit(kColumns, items.size() + 1, cursor.here());
    items.push_back(parse_item(cursor, "="));
  });
  return items;
}

bool accept_including_disabled(Cursor& cursor) {
  return cursor.peek(1).is("disabled") && cursor.accept("including") && cursor.accept("disabled");
}

bool at_alias(const Cursor& cursor) {
  if (cursor.peek().kind != TokenKind::word || cursor.peek().starts_line) return false;
  return !(cursor.at("on") && cursor.peek(1).kind == TokenKind::word && !cursor.peek(1).is("on"));
}

// `join T (predicate)` joins a table, even one called `items`. No alias follows that.
bool at_arguments(const Cursor& cursor, bool is_joined) {
  if (!cursor.peek(1).is("(")) return false;
  std::size_t ahead = 2;
  for (std::size_t depth = 1; is_joined && depth != 0 && cursor.peek(ahead).kind != TokenKind::end; ++ahead) {
    if (cursor.peek(ahead).is("(")) ++depth;
    if (cursor.peek(ahead).is(")")) --depth;
  }
  return !is_joined || (cursor.peek(ahead).kind == TokenKind::word && !cursor.peek(ahead).starts_line &&
                        !cursor.peek(ahead).is("pin"));
}

syntax::Source parse_source(Cursor& cursor, bool is_joined = false) {
  syntax::Source source;
  const Span first = cursor.here();
  if (cursor.peek(1).is("(") && cursor.accept("removed")) {
    source.is_removed = true;
    cursor.expect("(");
    source.origin = cursor.expect_name("a table");
    cursor.expect(")");
  } else if (cursor.at("(")) {
    source.origin = parse_enclosed_steps(cursor, "(", ")");
  } else if (cursor.peek(1).is("(") && cursor.accept("generate")) {
    source.origin = parse_parenthesised(cursor);
  } else if (cursor.at("items") && at_arguments(cursor, is_joined)) {
    cursor.advance();
    source.is_items = true;
    source.origin = parse_parenthesised(cursor);
  } else {
    const bool is_query = at_arguments(cursor, is_joined);
    source.origin = cursor.expect_name("a table");
    if (is_query) source.arguments = parse_arguments(cursor);
  }
  source.including_disabled = accept_including_disabled(cursor);
  if (at_alias(cursor)) source.alias = cursor.take_name();
  source.including_disabled |= accept_including_disabled(cursor);
  source.span = cursor.since(first);
  return source;
}

JoinMethod parse_join_method(Cursor& cursor) {
  for (const auto& [spelling, method] : kJoinMethods) {
    if (cursor.accept(spelling)) return method;
  }
  cursor.fail_expecting("`ref`, `id`, `scan` or `index`",
                        "a plain join has its predicate in parentheses, with no `on`");
  return JoinMethod::plain;
}

syntax::Name parse_pin(Cursor& cursor) {
  cursor.expect("(");
  const Span span = cursor.here();
  syntax::Name name = cursor.peek().kind == TokenKind::string ? syntax::Name{cursor.take_literal(), span}
                                                              : cursor.expect_name("an index's name");
  cursor.expect(")");
  return name;
}

StepNode parse_join(Cursor& cursor) {
  const Token& word = cursor.previous();
  syntax::Join join{.left = word.is("left") || word.is("full"), .right = word.is("right") || word.is("full")};
  if (join.right || (join.left && !cursor.accept("lookup"))) cursor.expect("join");
  const bool is_lookup = cursor.previous().is("lookup");
  join.source = parse_source(cursor, true);
  if (is_lookup && !(cursor.at("on") && cursor.peek(1).is("id"))) cursor.fail_expecting("`on id (...)`");
  if (cursor.accept("on")) join.method = parse_join_method(cursor);
  if (join.method != JoinMethod::plain || cursor.at("(")) join.condition = parse_parenthesised(cursor);
  if (cursor.accept("pin")) join.pin = parse_pin(cursor);
  return join;
}

StepNode parse_group(Cursor& cursor) {
  return syntax::Group{parse_items(cursor, Place::group_key), parse_enclosed_steps(cursor, "(", ")")};
}

template <SetOperator kOperator>
StepNode parse_combine(Cursor& cursor) {
  return syntax::Combine{kOperator, cursor.accept("all"), parse_enclosed_steps(cursor, "(", ")")};
}

StepNode parse_sort(Cursor& cursor) {
  syntax::Sort sort;
  for (syntax::Item& item : parse_items(cursor)) {
    if (item.name) cursor.fail(Problem::syntax_error, item.name->span, "a sort key takes no name");
    const Operation* operation = item.value.as<Operation>();
    const bool descending = operation != nullptr && *operation == Operation::negate;
    sort.keys.push_back({std::move(descending ? item.value.operands[0] : item.value), descending});
  }
  return sort;
}

syntax::Set parse_assignments(Cursor& cursor) {
  syntax::Set set;
  parse_list(cursor, "{", "}", Separator::comma_or_line, [&] {
    syntax::Set::Assignment assignment{.place = parse_expression(cursor)};
    for (const auto& [spelling, operation] : kCompoundAssignments) {
      if (cursor.at(spelling)) assignment.operation = operation;
    }
    if (!assignment.operation && !cursor.at("=")) cursor.fail_expecting("`=`, `+=`, `-=`, `*=` or `/=`");
    cursor.advance();
    assignment.value = parse_expression(cursor);
    set.assignments.push_back(std::move(assignment));
  });
  return set;
}

syntax::Items parse_any_payload(Cursor& cursor) {
  return cursor.at("{") ? parse_payload(cursor) : syntax::Items();
}

syntax::Insert parse_insert(Cursor& cursor) {
  return {cursor.expect_name("a table"), parse_any_payload(cursor)};
}

// Whether a target starts this far ahead, on the same line.
bool at_target(const Cursor& cursor, std::size_t ahead) {
  const Token& token = cursor.peek(ahead);
  return !token.starts_line && (token.kind == TokenKind::word || token.kind == TokenKind::attribute);
}

syntax::Change parse_clone(Cursor& cursor) {
  return {.kind = syntax::Change::Kind::clone, .target = parse_expression(cursor, Place::target)};
}

StepNode parse_let(Cursor& cursor) {
  syntax::Name name = cursor.expect_name("a name");
  cursor.expect("=");
  if (cursor.at_callable()) {
    syntax::Invocation call = parse_invocation(cursor);
    call.result = std::move(name);
    return call;
  }
  if (at_target(cursor, 1) && !is_word_operator(cursor.peek(1)) && cursor.accept("insert")) {
    syntax::Insert insert = parse_insert(cursor);
    insert.result = std::move(name);
    return insert;
  }
  if (at_target(cursor, 1) && !is_word_operator(cursor.peek(1)) && cursor.accept("clone")) {
    syntax::Change clone = parse_clone(cursor);
    clone.result = std::move(name);
    return clone;
  }
  return syntax::Let{std::move(name), parse_expression(cursor, Place::step)};
}

StepNode parse_draw(Cursor& cursor) {
  syntax::Name name = cursor.expect_name("a name");
  cursor.expect("from");
  return syntax::Draw{std::move(name), parse_expression(cursor, Place::step)};
}

StepNode parse_pick(Cursor& cursor) {
  syntax::Expr weight = parse_expression(cursor, Place::step);
  cursor.expect("using");
  return syntax::Pick{std::move(weight), parse_expression(cursor, Place::step)};
}

StepNode parse_match(Cursor& cursor) {
  syntax::Match match;
  cursor.expect("{");
  while (!at_closer(cursor)) {
    syntax::Match::Arm arm;
    const Span first = cursor.here();
    if (cursor.peek(1).kind == TokenKind::word && cursor.peek(2).is("=>") && cursor.accept("miss")) {
      arm.miss = cursor.take_name();
    } else if (!cursor.accept("_")) {
      arm.guard = parse_expression(cursor);
    }
    arm.span = cursor.since(first);
    cursor.expect("=>");
    arm.body = parse_enclosed_steps(cursor, "{", "}");
    match.arms.push_back(std::move(arm));
    if (!cursor.accept(",")) cursor.accept(";");
  }
  cursor.expect("}");
  return match;
}

StepNode parse_upsert(Cursor& cursor) {
  syntax::Upsert upsert{.table = cursor.expect_name("a table")};
  if (cursor.accept("for")) upsert.target = parse_expression(cursor, Place::target);
  upsert.payload = parse_any_payload(cursor);
  if (cursor.accept("else")) {
    cursor.expect("set");
    upsert.merge = parse_assignments(cursor);
  }
  return upsert;
}

template <syntax::Change::Kind kOfRow, syntax::Change::Kind kOfEntity>
StepNode parse_change(Cursor& cursor) {
  syntax::Change change{.kind = kOfRow};
  if (cursor.peek(1).is("for")) {
    change.table = cursor.expect_name("a table");
    cursor.advance();
  } else if (at_target(cursor, 1) && cursor.accept("entity")) {
    change.kind = kOfEntity;
  }
  change.target = parse_expression(cursor, Place::target);
  return change;
}

StepNode parse_require(Cursor& cursor) {
  syntax::Expr condition = parse_expression(cursor, Place::step);
  cursor.expect("else");
  return syntax::Require{std::move(condition), cursor.expect_name("the name of the failure")};
}

StepNode parse_call(Cursor& cursor) {
  syntax::Invocation call = parse_invocation(cursor);
  call.has_call = true;
  return call;
}

template <class Kind>
StepNode parse_with_value(Cursor& cursor) {
  return Kind{parse_expression(cursor, Place::step)};
}

template <class Kind>
StepNode parse_with_items(Cursor& cursor) {
  return Kind{parse_items(cursor)};
}

struct StepRule {
  std::string_view name;
  /// Runs after the keyword.
  StepNode (*parse)(Cursor&) = nullptr;
  /// Whether the word is an ordinary name wherever an expression could go on with it.
  bool yields_to_names = false;
};

constexpr StepRule kSteps[] = {
    {"from", [](Cursor& cursor) -> StepNode { return syntax::From{parse_source(cursor)}; }},
    {"join", parse_join},
    {"left", parse_join},
    {"lookup", parse_join},
    {"filter", parse_with_value<syntax::Filter>},
    {"derive", parse_with_items<syntax::Derive>},
    {"select", parse_with_items<syntax::Select>},
    {"aggregate", parse_with_items<syntax::Aggregate>},
    {"group", parse_group},
    {"sort", parse_sort},
    {"skip", parse_with_value<syntax::Skip>},
    {"take", parse_with_value<syntax::Take>},
    {"distinct", [](Cursor&) -> StepNode { return syntax::Distinct{}; }},
    {"let", parse_let},
    {"draw", parse_draw},
    {"match", parse_match},
    {"set", [](Cursor& cursor) -> StepNode { return parse_assignments(cursor); }},
    {"event",
     [](Cursor& cursor) -> StepNode {
       return syntax::Event{cursor.expect_name("an event table"), parse_any_payload(cursor)};
     }},
    {"insert", [](Cursor& cursor) -> StepNode { return parse_insert(cursor); }},
    {"upsert", parse_upsert},
    {"delete", parse_change<syntax::Change::Kind::delete_row, syntax::Change::Kind::delete_entity>},
    {"enable", parse_change<syntax::Change::Kind::enable, syntax::Change::Kind::enable_entity>},
    {"disable", parse_change<syntax::Change::Kind::disable, syntax::Change::Kind::disable_entity>},
    {"require", parse_require},
    {"return", parse_with_value<syntax::Return>},
    {"right", parse_join},
    {"full", parse_join},
    {"union", parse_combine<SetOperator::unite>},
    {"intersect", parse_combine<SetOperator::intersect>},
    {"except", parse_combine<SetOperator::except>},
    {"pick", parse_pick},
    {"call", parse_call},
    {"loop", [](Cursor& cursor) -> StepNode { return syntax::Loop{parse_enclosed_steps(cursor, "(", ")")}; },
     true},
    {"clone", [](Cursor& cursor) -> StepNode { return parse_clone(cursor); }, true},
};

const StepRule* find_step_rule(const Token& token) {
  const auto* rule = std::find_if(std::begin(kSteps), std::end(kSteps),
                                  [&](const StepRule& entry) { return token.is(entry.name); });
  return rule != std::end(kSteps) ? rule : nullptr;
}

bool is_step_word(const Token& token) {
  const StepRule* rule = find_step_rule(token);
  return rule != nullptr && !rule->yields_to_names;
}

syntax::Step parse_step(Cursor& cursor, bool piped) {
  const StepRule* rule = find_step_rule(cursor.peek());
  if (rule == nullptr && cursor.peek().kind == TokenKind::word && cursor.peek(1).is("(") &&
      (cursor.at_callable() || !at_step(cursor, 2))) {
    syntax::Invocation call = parse_invocation(cursor);
    const syntax::Name name = call.routine;
    return {std::move(call), name, cursor.since(name.span), piped};
  }
  if (rule == nullptr) {
    cursor.fail_expecting("a stage or an effect", Suggestion(cursor.peek().text).among(kSteps).help());
    return {};
  }
  syntax::Step step{.keyword = cursor.take_name(), .piped = piped};
  step.node = rule->parse(cursor);
  step.span = cursor.since(step.keyword.span);
  return step;
}

// After an error, goes on from the next line that starts with a `|` of this pipeline, if there is one.
void recover_at_pipe(Cursor& cursor, std::uint32_t level) {
  const auto at_next_step = [&] {
    return cursor.peek().level == level && cursor.peek().starts_line && at_pipe(cursor);
  };
  cursor.recover([&] { return at_next_step() || cursor.peek().level < level || at_declaration(cursor); });
  if (!at_next_step()) cursor.give_up();
}

}  // namespace

syntax::Items parse_arguments(Cursor& cursor) {
  syntax::Items arguments;
  parse_list(cursor, "(", ")", Separator::comma, [&] { arguments.push_back(parse_item(cursor, "=")); });
  return arguments;
}

syntax::Invocation parse_invocation(Cursor& cursor) {
  return {cursor.expect_name("a command"), parse_arguments(cursor)};
}

bool is_step_name(std::string_view word) { return find_step_rule({.text = word}) != nullptr; }

bool at_step(const Cursor& cursor, std::size_t ahead) {
  if (!is_step_word(cursor.peek(ahead))) return false;
  const Token& next = cursor.peek(ahead + 1);
  if (cursor.peek(ahead).is("distinct")) return !next.is(".");
  if (next.kind != TokenKind::symbol) return !is_word_operator(next);
  return next.is("{") || next.is("(") || next.is("[") || next.is("-") || next.is("+") || next.is("!") ||
         next.is("~");
}

bool at_pipe(const Cursor& cursor) {
  if (!cursor.at("|") || cursor.peek(1).kind != TokenKind::word) return false;
  if (cursor.peek().starts_line && !cursor.peek(2).is(".")) return true;
  if (is_step_word(cursor.peek(1))) return !cursor.peek(2).is(".");
  if (cursor.at_callable(1) || (cursor.peek(1).is("loop") && cursor.peek(2).is("(") && at_step(cursor, 3)))
    return true;
  // Any other step, or a misspelt one: no operand is followed by another.
  const Token& next = cursor.peek(2);
  if (next.starts_line || next.kind == TokenKind::end) return false;
  return next.kind == TokenKind::symbol ? next.is("{") : !is_word_operator(next) && !next.is("else");
}

syntax::Steps parse_steps(Cursor& cursor) {
  if (cursor.peek().is_sql) return parse_sql_statements(cursor);
  if (cursor.at("SELECT") || cursor.at("INSERT") || cursor.at("UPDATE") || cursor.at("DELETE")) {
    cursor.refuse(cursor.here(), "SQL inside a system or a pipeline",
                  "SQL can be a console statement, or the whole body of a query, a view or a command");
  }
  syntax::Steps steps;
  const std::uint32_t level = cursor.peek().level;
  for (bool piped = false; piped || !at_closer(cursor); piped = cursor.accept("|")) {
    if (!piped && !steps.empty() && at_declaration(cursor)) break;
    steps.push_back(parse_step(cursor, piped));
    const bool ended = cursor.accept(";") || cursor.peek().starts_line || cursor.at("|") || at_closer(cursor);
    if (!ended) {
      cursor.fail_expecting("`|` or the end of the line", cursor.at("=")   ? "use `==` to compare"
                                                          : cursor.at(",") ? "put several items in braces"
                                                                           : "");
    }
    if (cursor.failed()) recover_at_pipe(cursor, level);
  }
  return steps;
}

}  // namespace tidepool::sql
