// Binds a command, statement by statement.
#include <algorithm>

#include "sql/bind/query/pipeline.h"
#include "sql/bind/routines.h"
#include "sql/bind/sql/statements.h"
#include "sql/bind/system/clauses.h"
#include "sql/walk.h"

namespace tidepool::sql {
namespace {

using Steps = std::span<const syntax::Step>;

bool has_clause(const Clause& clause, bool (*is_wanted)(const Clause&)) {
  bool found = false;
  for_each_clause({clause}, [&](const Clause& inner) { found |= is_wanted(inner); });
  return found;
}

// A statement keeps hold of the rows that it changes, and another command might delete them.
void check_commands_come_last(Environment& environment, const std::vector<Clause>& effects) {
  for (const Clause& clause : effects) {
    if (&clause != &effects.back() && has_clause(clause, [](const Clause& inner) {
          return std::holds_alternative<InnerCommand>(inner.node);
        })) {
      environment.fail(Problem::misplaced_step, clause.span,
                       "where a pipeline changes its own rows, a command must be its last step",
                       "move it to the end, or to a statement of its own");
    } else if (const auto* choice = std::get_if<Match>(&clause.node)) {
      for (const Match::Arm& arm : choice->arms) check_commands_come_last(environment, arm.body);
    }
  }
}

// A pipeline that picks rows, then the effects for each.
Apply bind_pipeline_statement(Binder& binder, Steps steps) {
  const auto first_effect = std::find_if(steps.begin(), steps.end(), is_effect);
  PipelineBinder rows(binder);
  rows.bind_stages({steps.begin(), first_effect});
  if (first_effect == steps.end()) {
    binder.environment.fail(Problem::misplaced_step, steps.back().span, "this pipeline changes nothing",
                            "end it with `| set`, `| insert`, `| delete` or another effect");
  }
  Apply apply{rows.take(), bind_clauses(binder, {first_effect, steps.end()})};
  const auto changes_row = [](const Clause& inner) {
    return std::holds_alternative<Set>(inner.node) || std::holds_alternative<EraseRow>(inner.node);
  };
  if (std::ranges::any_of(apply.effects,
                          [&](const Clause& clause) { return has_clause(clause, changes_row); }))
    check_commands_come_last(binder.environment, apply.effects);
  return apply;
}

// Its names stay in scope, so nothing may skip their definitions.
Apply bind_lone_effects(Binder& binder, Steps steps) {
  for (const syntax::Step& step : steps) {
    if (step.as<syntax::Filter>()) {
      binder.environment.fail(Problem::misplaced_step, step.keyword.span,
                              "`filter` has no rows to choose among here",
                              "start the line with `|` to continue a pipeline, or use `require` or `match`");
    }
  }
  return {std::nullopt, bind_clauses(binder, steps)};
}

void bind_statement(Binder& binder, Steps steps, bool is_last, CommandBody& command) {
  const syntax::Step& first = steps.front();
  if (const auto* require = first.as<syntax::Require>(); require != nullptr && steps.size() == 1) {
    if (Bound condition = binder.bind_predicate(require->condition))
      command.statements.emplace_back(Require{*std::move(condition), require->failure.text});
  } else if (const auto* result = first.as<syntax::Return>(); result != nullptr && steps.size() == 1) {
    if (!is_last)
      binder.environment.fail(Problem::misplaced_step, first.keyword.span,
                              "`return` must be a command's last statement");
    command.result = binder.bind(result->value);
  } else if (first.as<syntax::SqlChange>()) {
    Apply change = bind_sql_change(binder, first);
    if (change.returning && !is_last)
      binder.environment.fail(Problem::misplaced_step, first.span,
                              "only the last statement can have RETURNING");
    if (change.returning && change.returning->result)
      command.result = binder.read(*change.returning->result, first.span);
    command.statements.emplace_back(std::move(change));
  } else {
    command.statements.emplace_back(first.as<syntax::From>() ? bind_pipeline_statement(binder, steps)
                                                             : bind_lone_effects(binder, steps));
  }
}

}  // namespace

bool is_effect(const syntax::Step& step) {
  return step.as<syntax::Set>() || step.as<syntax::Event>() || step.as<syntax::Insert>() ||
         step.as<syntax::Upsert>() || step.as<syntax::Change>() || step.as<syntax::Draw>() ||
         step.as<syntax::Match>() || step.as<syntax::Invocation>() || step.as<syntax::SqlChange>();
}

void bind_command_body(Binder& binder, Steps steps, Command& command) {
  bind_command_statements(binder, steps, command);
  command.now = binder.now;
}

void bind_command_statements(Binder& binder, Steps steps, CommandBody& body) {
  while (!steps.empty() && binder.count_step(steps.front().span)) {
    const auto next =
        std::find_if(steps.begin() + 1, steps.end(), [](const syntax::Step& step) { return !step.piped; });
    bind_statement(binder, {steps.begin(), next}, next == steps.end(), body);
    steps = {next, steps.end()};
  }
}

Command bind_command(Environment& environment, const syntax::Declaration& declaration) {
  const syntax::Command& written = *declaration.as<syntax::Command>();
  Command command{{declaration.name.text, declaration.name.span}};
  Binder binder(environment, command, Context::command);
  binder.declare_parameters(written.parameters);
  bind_command_body(binder, written.steps, command);
  return command;
}

}  // namespace tidepool::sql
