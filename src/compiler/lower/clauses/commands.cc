// Lowers the statements of a command, which may be inside another's.
#include <algorithm>

#include "src/compiler/lower/clauses/clauses.h"
#include "src/compiler/lower/plans/access_paths.h"
#include "src/compiler/lower/values/buffers.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::lower {
namespace {

using planner::Reference;
using planner::References;

// Unique keys are checked when a command's statement ends, so that one can shift or swap them.
void check_keys_after(Builder& out, const Body& statement) {
  using Action = loop::Effect::Action;
  const auto earlier = std::ssize(out.block());
  statement();
  std::set<TableIndex> written;
  loop::for_each_statement(
      loop::Block(out.block().begin() + earlier, out.block().end()), [&](const loop::Statement& step) {
        const auto* effect = std::get_if<loop::Effect>(&step.node);
        if (effect != nullptr && effect->action >= Action::save_new && effect->action <= Action::save_update)
          written.insert(effect->table);
      });
  for (const TableIndex table : written) {
    if (std::ranges::count(out.catalog().tables[table].indexes, IndexKind::unique, &IndexInfo::kind) != 0)
      out.add(loop::Effect{.action = Action::check_keys, .table = table});
  }
}

}  // namespace

// A persistent row is found again by its id, so that it shows what earlier rows did to it; one that they
// deleted is skipped.
void Lowering::apply_to_rows(const sql::Apply& statement) {
  const planner::Plan& plan = plans_.pipelines.at(&*statement.rows);
  planner::Names names = planner::names_provided_by(plan);
  References needs;
  // Derived columns are computed as the rows are picked, before any effect can change what they read.
  References derived;
  const std::optional<sql::Returning>& returning = statement.returning;
  for (std::size_t i = 0; returning && i < returning->ids.size(); ++i)
    plans_.definitions.collect(returning->ids[i], needs);
  planner::for_each_expr(statement.effects, [&](const sql::Expr& expr) {
    plans_.definitions.collect(expr, needs);
    planner::Definitions().collect(expr, derived);
  });
  std::erase_if(derived, [&](const Reference& read) {
    return read.kind != Reference::Kind::variable || plans_.definitions.find(read.owner) == nullptr;
  });
  for (const Reference& read : derived) {
    needs.insert(read);
    names.variables.insert(read.owner);
  }
  std::set<sql::AliasId> changed;
  planner::for_each_clause(statement.effects, [&](const sql::Clause& clause) {
    if (const auto* erase = std::get_if<sql::EraseRow>(&clause.node)) changed.insert(erase->alias);
    const auto* set = std::get_if<sql::Set>(&clause.node);
    for (std::size_t i = 0; set != nullptr && i < set->assignments.size(); ++i) {
      changed.insert(planner::reference_of(planner::root_of(set->assignments[i].place))->owner);
    }
  });
  const auto id_of = [&](sql::AliasId alias) {
    return Reference{Reference::Kind::column, alias, *expressions_.table_of(alias).id_column};
  };
  const auto is_singleton = [&](sql::AliasId alias) {
    return expressions_.table_of(alias).kind == TableKind::singleton;
  };
  for (const sql::AliasId alias : changed) {
    if (!is_singleton(alias)) needs.insert(id_of(alias));
  }

  const Value result = returning && returning->result ? start_result(*returning->result) : Value();
  Scratch picked(out_, "picked");
  out_.add(loop::Reset{picked.id()});
  pipelines_.produce(plan, needs, [&] { picked.carry(expressions_, picked.append(), needs, names); });
  const loop::RowId row = picked.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    picked.restore(row);
    Expr survives = loop::boolean(true);
    for (const sql::AliasId alias : changed) {
      if (is_singleton(alias)) {
        expressions_.open_row(alias);
        continue;
      }
      const Expr was_found = expressions_.found(alias);
      const Expr is_found = AccessPaths(pipelines_).find(alias, expressions_.read(id_of(alias)));
      survives = loop::both(survives, loop::either(loop::negation(was_found), is_found));
      expressions_.set_found(alias, was_found);
    }
    out_.when(survives, [&] {
      if (!returning) return clauses(statement.effects);
      for (std::size_t i = 0; i < statement.effects.size(); ++i) {
        const sql::Clause& effect = statement.effects[i];
        const bool erases = std::holds_alternative<sql::EraseRow>(effect.node);
        const bool adds = !erases && !std::holds_alternative<sql::Set>(effect.node);
        const Value known_id = adds ? Value() : out_.bind(expressions_.value(returning->ids[i]), "id");
        if (!erases) clauses({&effect, 1});
        return_row(*returning, adds ? expressions_.value(returning->ids[i]) : known_id, result);
        if (erases) clauses({&effect, 1});
      }
    });
  });
}

// Its first leaf says whether a row has come, and the rest are the variable's.
Value Lowering::start_result(sql::VariableId variable) {
  Value result = out_.zero(expressions_.type_of(Reference::variable(variable)));
  for (Expr& leaf : result.leaves) leaf = out_.mutable_variable("returned", leaf);
  out_.scope().values.insert_or_assign(Reference::variable(variable), result);
  result.leaves.insert(result.leaves.begin(), out_.mutable_variable("has_returned", loop::boolean(false)));
  return result;
}

void Lowering::return_row(const sql::Returning& returning, const Value& id, const Value& result) {
  out_.splice(out_.capture([&] {
    out_.when(AccessPaths(pipelines_).find(returning.alias, id), [&] {
      if (!returning.result) return yield(returning.outputs);
      out_.fail_if(
          result.leaves[0], Code::constraint,
          "a command returns one value, but its RETURNING has more than one row; narrow the statement");
      out_.assign(result.leaves[0], loop::boolean(true));
      const Value value = expressions_.value(returning.outputs[0].value).as(result.type.nullable);
      for (std::size_t i = 0; i < value.leaves.size(); ++i)
        out_.assign(result.leaves[i + 1], out_.lasting(value.leaves[i]));
    });
  }));
}

void Lowering::run(const sql::CommandBody& command, const Body& give_result) {
  for (const auto& statement : command.statements) {
    subqueries_.statement([&] {
      match(
          statement,
          [&](const sql::Require& require) {
            out_.fail_if(loop::negation(expressions_.holds(require.condition)), Code::requirement_failed,
                         detail::concat("the requirement ", require.failure, " failed"), require.failure);
          },
          [&](const sql::Apply& step) {
            check_keys_after(out_, [&] { step.rows ? apply_to_rows(step) : clauses(step.effects); });
          });
    });
  }
  if (command.result) subqueries_.statement(give_result);
}

void Lowering::apply(const sql::InnerCommand& node) {
  apply(sql::Derive{node.arguments});
  run(*node.body, [&] {
    const Value result = expressions_.value(*node.body->result);
    if (node.result) expressions_.define(*node.result, result);
  });
}

}  // namespace tidepool::lower
