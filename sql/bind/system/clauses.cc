// The clauses that steer: `filter`, `let` and `match`.
#include "sql/bind/system/clauses.h"

#include <algorithm>

#include "sql/bind/expression/names.h"
#include "sql/bind/system/effects.h"
#include "sql/bind/system/invocations.h"
#include "sql/bind/system/statements.h"
#include "sql/bind/system/sub_pipelines.h"
#include "sql/bind/system/system_join.h"

namespace tidepool::sql {
namespace {

using Presence = RowState::Presence;

BoundClause bind_clause(Binder& binder, const syntax::Filter& filter, const syntax::Step&) {
  Bound predicate = binder.bind_predicate(filter.predicate);
  if (!predicate) return std::nullopt;
  return Filter{*std::move(predicate)};
}

BoundClause bind_clause(Binder& binder, const syntax::Let& let, const syntax::Step&) {
  const auto* subquery = let.value.as<syntax::Subquery>();
  if (subquery != nullptr && subquery->kind == Subquery::Kind::value)
    return bind_record(binder, let.name, let.value);
  Bound value = binder.bind(let.value);
  const std::optional<VariableId> variable =
      declare_value(binder, let.name, value ? Hint(value->type) : std::nullopt);
  if (!variable) return std::nullopt;
  Derive derive;
  derive.definitions.push_back({*variable, *std::move(value)});
  return derive;
}

std::optional<AliasId> bind_missed_alias(Binder& binder, const syntax::Name& name) {
  const std::optional<AliasId> alias = bind_alias(binder, {syntax::Identifier{name.text}, {}, name.span});
  if (!alias || binder.row_states[*alias].is_joined || binder.row_states[*alias].presence != Presence::found)
    return alias;
  return binder.environment.fail(Problem::invalid_target, name.span,
                                 concat(quote(name.text), " always has a row"),
                                 "`miss` takes the alias of a join");
}

// Puts back what was known of the rows before a branch. The aliases made within it stay, out of scope.
void restore(Binder& binder, const std::vector<RowState>& states) {
  std::copy(states.begin(), states.end(), binder.row_states.begin());
}

Match::Arm bind_arm(Binder& binder, const syntax::Match::Arm& arm) {
  Match::Arm bound;
  const Row* row = arm.miss ? peek_row(binder, {syntax::Identifier{arm.miss->text}}) : nullptr;
  if (row != nullptr && row->marker) bound.guard = make_null_test(*row->marker);
  if (row != nullptr) binder.mention(arm.miss->span, *row);
  const std::optional<AliasId> missed =
      arm.miss && !bound.guard ? bind_missed_alias(binder, *arm.miss) : std::nullopt;
  if (missed)
    bound.guard = make_operation(Operation::logical_not, kBool,
                                 operands_of(Expr{RowFound{*missed}, kBool, {}, arm.span}), arm.span);
  if (arm.guard) bound.guard = binder.bind_predicate(*arm.guard);

  const std::vector<RowState> before = binder.row_states;
  if (missed) binder.row_states[*missed].presence = Presence::missing;
  Scope scope(binder.scope);
  const Override inside(binder.scope, &scope);
  bound.body = bind_clauses(binder, arm.body);
  open_last_block(bound.body);
  restore(binder, before);
  if (missed) binder.row_states[*missed].presence = Presence::found;
  return bound;
}

BoundClause bind_clause(Binder& binder, const syntax::Match& match, const syntax::Step&) {
  const std::vector<RowState> before = binder.row_states;
  Match bound;
  Scope found(binder.scope);
  const Override inside(binder.scope, &found);
  bool is_complete = false;
  for (const syntax::Match::Arm& arm : match.arms) {
    if (!binder.count_step(arm.span)) break;
    if (is_complete)
      binder.environment.fail(Problem::misplaced_step, arm.span, "this arm is never reached",
                              "move the `_` arm to the end");
    is_complete = !arm.miss && !arm.guard;
    bound.arms.push_back(bind_arm(binder, arm));
    if (arm.miss) declare_found(binder, arm.miss->text, found);
  }
  restore(binder, before);
  return bound;
}

BoundClause bind_clause(Binder& binder, const syntax::Sort&, const syntax::Step& step) {
  if (binder.context == Context::command) {
    return binder.environment.fail(Problem::misplaced_step, step.keyword.span,
                                   "`sort` cannot follow an effect",
                                   "a command picks its rows first: move it before the effects");
  }
  return binder.environment.fail(
      Problem::invalid_order, step.keyword.span, "a system never sorts, and there is no index to walk here",
      "`sort` may follow the driver, or a join `on index` to a persistent table. To sort other rows, join a "
      "pipeline: `join (from T t | sort ... | take 1) a`");
}

template <class Other>
BoundClause bind_clause(Binder& binder, const Other&, const syntax::Step& step) {
  const bool in_system = binder.context == Context::system;
  const std::string_view help =
      step.as<syntax::Return>()
          ? "it is the last statement of a command, a procedure or an `on call` system, on a line of its own"
      : step.as<syntax::Require>() ? "it is a statement of a command, on a line of its own"
      : step.as<syntax::From>()    ? "it can only start a pipeline"
      : step.as<syntax::Derive>()  ? "name a value with `let`"
      : in_system
          ? "it is a stage of a pipeline, as in `join (from T t | ...) a` or `let r = (from T t | ...)`"
          : "a command picks its rows first: put it after `from` and before the effects";
  // It may have been meant to bring names into scope.
  binder.scope->add(Row{.is_broken = true});
  return binder.environment.fail(
      Problem::misplaced_step, step.keyword.span,
      concat(quote(step.keyword.text), " cannot stand here in a ", in_system ? "system" : "command"),
      std::string(help));
}

}  // namespace

std::vector<Clause> bind_clauses(Binder& binder, std::span<const syntax::Step> steps) {
  std::vector<Clause> clauses;
  while (!steps.empty() && binder.count_step(steps.front().span)) {
    const syntax::Step& step = steps.front();
    if (step.as<syntax::From>() && !step.piped && binder.context == Context::system) {
      const auto end = std::ranges::find(steps.subspan(1), false, &syntax::Step::piped);
      const std::vector<RowState> before = binder.row_states;
      Scope own(binder.scope);
      const Override inside(binder.scope, &own);
      append_block(clauses, bind_from(binder, {steps.begin(), end}), step.span);
      restore(binder, before);
      steps = {end, steps.end()};
      continue;
    }
    steps = steps.subspan(1);
    if (const auto* call = step.as<syntax::Invocation>()) {
      bind_invocation(binder, *call, step, clauses);
      continue;
    }
    if (step.as<syntax::Join>() && binder.context == Context::system) {
      for (Clause& clause : bind_system_join(binder, step, steps)) clauses.push_back(std::move(clause));
      continue;
    }
    BoundClause clause =
        std::visit([&](const auto& node) { return bind_clause(binder, node, step); }, step.node);
    if (clause) clauses.push_back({*std::move(clause), step.span});
  }
  return clauses;
}

}  // namespace tidepool::sql
