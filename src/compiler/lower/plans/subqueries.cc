// Lowers pipelines inside expressions and clauses. One that reads nothing of the current row runs at most
// once in a statement, when it is first needed.
#include "src/compiler/lower/plans/subqueries.h"

#include <algorithm>
#include <utility>

#include "planner/logical/predicates.h"
#include "src/compiler/lower/plans/joins.h"
#include "src/compiler/lower/values/lists.h"

namespace tidepool::lower {

Subqueries::Subqueries(Pipelines& pipelines) : OperatorLowering(pipelines) {
  expressions_.on_subquery([this](const sql::Expr& expr) { return subquery(expr); });
  expressions_.on_list_search([this](const sql::Expr& expr) { return search_parameter(expr); });
  pipelines.on_ahead([this](const sql::Expr& expr) {
    Answer early = answer(expr);
    out_.scope().answers.emplace(std::get<sql::Subquery>(expr.node).pipeline.get(), std::move(early));
  });
}

void Subqueries::statement(const Body& body) {
  // It may be that of a command inside another's statement.
  const planner::References outer = std::exchange(fixed_, {});
  loop::Block outer_prelude = pipelines_.prelude().take();
  for (const auto& [reference, value] : out_.scope().values) fixed_.insert(reference);
  // What the statement defines stays in scope after it.
  Scope after = out_.scope();
  loop::Block steps = out_.capture([&] {
    body();
    after = out_.scope();
  });
  out_.splice(pipelines_.prelude().take());
  out_.splice(std::move(steps));
  out_.scope() = std::move(after);
  pipelines_.prelude().add(std::move(outer_prelude));
  fixed_ = outer;
}

void Subqueries::begin_whole_program() {
  for (const auto& [reference, value] : out_.scope().values) fixed_.insert(reference);
}

// A query's prelude only declares variables, with constants.
void Subqueries::end_whole_program() {
  const loop::Block prelude = pipelines_.prelude().take();
  out_.program().body.insert(out_.program().body.begin(), prelude.begin(), prelude.end());
}

bool Subqueries::is_uncorrelated(const sql::Pipeline& pipeline) const {
  if (clauses_ && clauses_->can_change(pipeline)) return false;
  Needs reads;
  plans_.definitions.collect(pipeline, reads);
  return std::all_of(reads.begin(), reads.end(), [&](const planner::Reference& reference) {
    return fixed_.contains(reference) || reference.kind == planner::Reference::Kind::singleton ||
           reference.kind == planner::Reference::Kind::frame;
  });
}

// A variable that lasts as long as the subquery's answer does.
Expr Subqueries::state(const sql::Pipeline& pipeline, const std::string& name, const Expr& initial) {
  return is_uncorrelated(pipeline) ? pipelines_.prelude().variable(name, initial)
                                   : out_.mutable_variable(name, initial);
}

void Subqueries::evaluate(const sql::Pipeline& pipeline, const Body& body) {
  if (!is_uncorrelated(pipeline)) return body();
  if (clauses_ && clauses_->runs_ahead) {
    // A fault must wait for a row that asks.
    bool faults = false;
    sql::for_each_expr(pipeline, [&](const sql::Expr& expr) { faults |= planner::can_fault(expr); });
    if (!faults) {
      return pipelines_.prelude().add(out_.capture(body));
    }
  }
  const Expr known = state(pipeline, "known", loop::boolean(false));
  out_.when(loop::negation(known), [&] {
    // A fault that is passed over quietly leaves it unfinished.
    body();
    out_.assign(known, loop::boolean(true));
  });
}

Value Subqueries::subquery(const sql::Expr& expr) {
  const auto& node = std::get<sql::Subquery>(expr.node);
  if (node.kind == sql::Subquery::Kind::record) return record(node);
  const Answer found = answer(expr);
  return node.kind == sql::Subquery::Kind::contains ? contains(expr, found) : found.value;
}

Answer Subqueries::answer(const sql::Expr& expr) {
  const auto& node = std::get<sql::Subquery>(expr.node);
  const sql::Pipeline& pipeline = *node.pipeline;
  if (const auto early = out_.scope().answers.find(&pipeline); early != out_.scope().answers.end())
    return early->second;
  if (node.kind == sql::Subquery::Kind::contains) return gather_members(pipeline);
  const bool exists = node.kind == sql::Subquery::Kind::exists;

  Value result = out_.zero(expr.type);
  for (Expr& leaf : result.leaves) leaf = state(pipeline, exists ? "exists" : "answer", leaf);
  evaluate(pipeline, [&] {
    out_.section([&](loop::LabelId done) {
      pipelines_.produce(
          plans_.pipelines.at(&pipeline),
          exists ? Needs() : plans_.definitions.reads(pipeline.outputs[0].value), [&] {
            const std::vector<Expr> leaves =
                exists ? std::vector{loop::boolean(true)}
                       : expressions_.value(pipeline.outputs[0].value).as(expr.type.nullable).leaves;
            for (std::size_t i = 0; i < leaves.size(); ++i)
              out_.assign(result.leaves[i], out_.lasting(leaves[i]));
            out_.add(loop::Leave{done});
          });
    });
  });
  return {result};
}

std::vector<sql::Definition> Subqueries::wanted_outputs(const sql::Pipeline& pipeline,
                                                        const std::vector<sql::VariableId>& variables) const {
  std::vector<sql::Definition> outputs;
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (!clauses_ || clauses_->variables_read.contains(variables[i]))
      outputs.push_back({variables[i], pipeline.outputs[i].value});
  }
  return outputs;
}

Value Subqueries::record(const sql::Subquery& node) {
  const sql::Pipeline& pipeline = *node.pipeline;
  const std::vector<sql::Definition> outputs = wanted_outputs(pipeline, node.variables);
  const Expr found = state(pipeline, "found", loop::boolean(false));
  std::vector<Value> fields;
  for (const sql::Definition& output : outputs) {
    const planner::Reference field = planner::Reference::variable(output.variable);
    for (Expr& leaf : fields.emplace_back(out_.zero(expressions_.type_of(field))).leaves)
      leaf = state(pipeline, expressions_.name_of(field), leaf);
  }
  evaluate(pipeline, [&] {
    out_.section([&](loop::LabelId done) {
      pipelines_.produce(plans_.pipelines.at(&pipeline), with({}, outputs), [&] {
        for (std::size_t i = 0; i < outputs.size(); ++i) {
          const Value value = expressions_.value(outputs[i].value).as(fields[i].type.nullable);
          for (std::size_t leaf = 0; leaf < value.leaves.size(); ++leaf)
            out_.assign(fields[i].leaves[leaf], out_.lasting(value.leaves[leaf]));
        }
        out_.assign(found, loop::boolean(true));
        out_.add(loop::Leave{done});
      });
    });
  });
  for (std::size_t i = 0; i < outputs.size(); ++i) expressions_.define(outputs[i].variable, fields[i]);
  return Value::scalar({.kind = TypeKind::boolean}, found);
}

void Subqueries::join(const sql::NestedSource& source, const Body& consume) {
  const sql::Pipeline& pipeline = *source.pipeline;
  const std::vector<sql::Definition> outputs = wanted_outputs(pipeline, source.variables);
  Needs carried;
  for (const sql::Definition& output : outputs) carried.insert(planner::Reference::variable(output.variable));
  Scratch picked(out_, "picked");
  evaluate(pipeline, [&] {
    out_.add(loop::Reset{picked.id()});
    pipelines_.produce(plans_.pipelines.at(&pipeline), with({}, outputs), [&] {
      for (const sql::Definition& output : outputs)
        expressions_.define(output.variable, expressions_.value(output.value));
      picked.carry(expressions_, picked.append(), carried,
                   {.variables = {source.variables.begin(), source.variables.end()}});
    });
  });
  const loop::RowId row = picked.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    picked.restore(row);
    consume();
  });
}

// A list that stays the same for the whole statement is made into a set, once.
std::optional<Value> Subqueries::search_parameter(const sql::Expr& expr) {
  const std::optional<planner::Reference> read = planner::reference_of(expr.operands[1]);
  if (clauses_ || !planner::searches_integers(expr) || !read || !fixed_.contains(*read)) return std::nullopt;
  const Value list = expressions_.value(expr.operands[1]);
  Scratch members(out_, "members");
  const Expr known = pipelines_.prelude().variable("known", loop::boolean(false));
  out_.when(loop::negation(known), [&] {
    out_.assign(known, loop::boolean(true));
    out_.add(loop::Reset{members.id()});
    Lists(out_, list.type).each(list.bare(), [&](const Expr& /*position*/, const Value& element) {
      members.add_member(loop::convert(element.bare(), Kind::int64));
    });
  });
  const Value subject = out_.bind(expressions_.value(expr.operands[0]), "subject");
  const Expr listed =
      out_.mutable_variable("listed", members.has_member(loop::convert(subject.bare(), Kind::int64)));
  return Value::scalar({.kind = TypeKind::boolean}, listed)
      .as(expr.type.nullable, loop::both(subject.present(), list.present()));
}

Answer Subqueries::gather_members(const sql::Pipeline& pipeline) {
  const std::vector<sql::Expr> item = {pipeline.outputs[0].value};
  const auto kept = std::make_shared<Scratch>(out_, "members");
  Scratch& members = *kept;
  const bool is_integer = item[0].type.is_integer();
  const Expr rows = state(pipeline, "rows", loop::int64(0));
  const Expr any_null = state(pipeline, "any_null", loop::boolean(false));
  evaluate(pipeline, [&] {
    out_.add(loop::Reset{members.id()});
    pipelines_.produce(plans_.pipelines.at(&pipeline), with({}, item), [&] {
      const JoinKey key = Joins(pipelines_).join_key(item);
      out_.assign(rows, increment(rows));
      out_.when(loop::negation(key.present), [&] { out_.assign(any_null, loop::boolean(true)); });
      out_.when(key.usable, [&] {
        if (is_integer) return members.add_member(key.parts[0]);
        members.find_or_append(key.parts, [](loop::RowId /*row*/) {});
      });
    });
  });
  return {{{}, {compare(Op::greater, rows, loop::int64(0)), any_null}}, kept};
}

// `x in (pipeline)` is true on a match, false for no rows, and otherwise null if either side has a null.
Value Subqueries::contains(const sql::Expr& expr, const Answer& set) {
  const Expr& any_row = set.value.leaves[0];
  const Expr& any_null = set.value.leaves[1];
  const JoinKey key = Joins(pipelines_).join_key({expr.operands[0]});
  Expr listed;
  if (expr.operands[0].type.is_integer()) {
    listed = out_.bind(loop::both(key.usable, set.members->has_member(key.parts[0])), "listed");
  } else {
    listed = out_.mutable_variable("listed", loop::boolean(false));
    out_.when(key.usable, [&] {
      set.members->each_match(key.parts,
                              [&](loop::RowId /*row*/) { out_.assign(listed, loop::boolean(true)); });
    });
  }
  const Expr known = loop::either(loop::either(listed, loop::negation(any_row)),
                                  loop::both(key.present, loop::negation(any_null)));
  return Value::scalar({.kind = TypeKind::boolean}, listed).as(expr.type.nullable, known);
}

}  // namespace tidepool::lower
