// What every operator has in common: its filters, its meter, and what it must keep for its consumer.
#include "src/compiler/lower/plans/pipelines.h"

#include <algorithm>
#include <cassert>
#include <iterator>

#include "src/compiler/lower/plans/access_paths.h"
#include "src/compiler/lower/plans/aggregates.h"
#include "src/compiler/lower/plans/joins.h"
#include "src/compiler/lower/plans/ordering.h"
#include "src/compiler/lower/plans/outward_search.h"
#include "src/compiler/lower/plans/parts.h"
#include "src/compiler/lower/plans/set_operations.h"
#include "src/compiler/lower/plans/windows.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/stripes.h"

namespace tidepool::lower {

using planner::Plan;
using planner::Reference;

Expr Prelude::variable(const std::string& name, const Expr& initial) {
  const loop::VariableId id = out_.new_variable(name, initial->kind, true);
  block_.push_back({loop::Declare{id, initial}});
  return out_.read(id);
}

void Prelude::add(loop::Block statements) {
  std::move(statements.begin(), statements.end(), std::back_inserter(block_));
}

Pipelines::Pipelines(Builder& out, Expressions& expressions, const planner::RoutinePlan& plans)
    : out_(out), expressions_(expressions), plans_(plans), metering_(out), prelude_(out) {
  out.program().meters = plans.meters;
}

void Pipelines::produce(const Plan& plan, const Needs& needs, const Body& consume) {
  const bool is_gathered = plan.is_shared && parts_ != nullptr && planner::aggregate_of(plan) == nullptr;
  Needs wanted = needs;
  for (const sql::Expr& predicate : plan.filters) plans_.definitions.collect(predicate, wanted);
  for (const sql::AliasId alias :
       plans_.prunes_columns ? std::set<sql::AliasId>() : planner::names_provided_by(plan).aliases) {
    for (ColumnIndex column = 0; column < expressions_.table_of(alias).columns.size(); ++column)
      wanted.insert({Reference::Kind::column, alias, column});
  }
  const auto rows = [&](const Body& each) {
    out_.splice(out_.capture([&] {
      for (std::size_t i = is_gathered ? 0 : plan.ahead.size(); i-- > 0;)
        defer([&, i] { run_ahead_(plan.ahead[i]); });
      if (is_gathered || &plan == striped_ || !planner::is_streaming_join(plan)) {
        const std::vector<Body> work = std::exchange(deferred_, {});
        std::for_each(work.rbegin(), work.rend(), [](const Body& next) { next(); });
      }
      if (is_gathered) return parts_->each_row(plan, needs, each);
      if (&plan == striped_) return add_striped(plan, needs, wanted, each);
      add_operator(plan, wanted, [&] { filter(plan.filters, each); });
    }));
  };
  if (plan.prechecks.empty() || is_gathered) return metering_.around(plan.meter, rows, consume);
  out_.section([&](loop::LabelId done) {
    for (const Plan& part : plan.prechecks) leave_if_empty(part, done);
    metering_.around(plan.meter, rows, consume);
  });
}

void Pipelines::leave_if_empty(const Plan& plan, loop::LabelId end) {
  std::vector<Body> later = std::exchange(deferred_, {});
  out_.section([&](loop::LabelId found) {
    produce(plan, {}, [&] { out_.add(loop::Leave{found}); });
    out_.add(loop::Leave{end});
  });
  deferred_ = std::move(later);
}

void Pipelines::add_operator(const Plan& plan, const Needs& needs, const Body& consume) {
  const auto with_input = [&](auto lowering, const auto& node) { lowering.add(node, plan, needs, consume); };
  match(
      plan.node, [&](const planner::SingleRow&) { consume(); },
      [&](const planner::Project& node) { project(node, plan.children[0], needs, consume); },
      [&](const planner::AlignedJoin&) { AccessPaths(*this).add_aligned(plan, consume); },
      [&](const planner::ProbeUnion& node) { AccessPaths(*this).add(node, plan, consume); },
      [&](const planner::NearbyAccess&) { search_->add(consume); },
      [&](const planner::CheckFaults& node) { check_faults(node, plan, needs, consume); },
      [&](const planner::RowCount& node) { Aggregates(*this).add(node, consume); },
      [&](const planner::LoopJoin& node) { with_input(Joins(*this), node); },
      [&](const planner::HashJoin& node) { with_input(Joins(*this), node); },
      [&](const planner::BitmapJoin& node) { with_input(Joins(*this), node); },
      [&](const planner::OuterJoin& node) { with_input(Joins(*this), node); },
      [&](const planner::HashedLookup& node) { with_input(Joins(*this), node); },
      [&](const planner::SortStep& node) { with_input(Sorts(*this), node); },
      [&](const sql::Slice& node) { with_input(Sorts(*this), node); },
      [&](const planner::GroupSliceStep& node) { with_input(Sorts(*this), node); },
      [&](const planner::IndexGroupSlice& node) { with_input(Sorts(*this), node); },
      [&](const sql::Pick& node) { with_input(Sorts(*this), node); },
      [&](const sql::Aggregate& node) { with_input(Aggregates(*this), node); },
      [&](const planner::DenseAggregate& node) { with_input(Aggregates(*this), node); },
      [&](const planner::SetChain& node) { with_input(SetOperations(*this), node); },
      [&](const planner::WindowStep& node) { with_input(Windows(*this), node); },
      [&](const auto& node) { AccessPaths(*this).add(node, consume); });
}

void Pipelines::add_striped(const Plan& plan, const Needs& needs, const Needs& wanted, const Body& consume) {
  const auto rows = [&](const Body& each) {
    add_operator(plan, wanted, [&] { filter(plan.filters, each); });
  };
  if (plan.stripes == Plan::Stripes::of_table) {
    return each_stripe([&] {
      takes_stripe_ = true;
      rows(consume);
    });
  }
  Scratch listed(out_, "listed");
  out_.add(loop::Reset{listed.id()});
  const Expr size = out_.mutable_variable("size", loop::int64(0));
  rows([&] {
    listed.carry(expressions_, listed.append(), needs, planner::names_provided_by(plan));
    out_.assign(size, loop::apply(Op::add, {size, loop::int64(1)}));
  });
  each_stripe([&] {
    const Expr stripe = loop::convert(stripe_number_, Kind::int64);
    const auto start_of = [&](const Expr& number) {
      return loop::apply(Op::divide,
                         {loop::apply(Op::multiply, {size, number}), loop::int64(detail::kListStripes)});
    };
    const Expr first = out_.bind(start_of(stripe), "first");
    const Expr end = start_of(loop::apply(Op::add, {stripe, loop::int64(1)}));
    const loop::VariableId turn = out_.new_variable("turn", Kind::int32);
    out_.repeat(loop::Counter{turn, out_.bind(loop::apply(Op::subtract, {end, first}), "count")}, [&] {
      listed.restore(
          listed.find_position(loop::apply(Op::add, {first, loop::convert(out_.read(turn), Kind::int64)})));
      consume();
    });
  });
}

void Pipelines::each_stripe(const Body& body) {
  const loop::VariableId stripe = out_.new_variable("stripe", Kind::int32);
  out_.repeat(loop::Counter{stripe, loop::int64(INT32_MAX), true}, [&] {
    stripe_number_ = out_.read(stripe);
    body();
    stripe_number_ = nullptr;
  });
}

// The flag lasts for the statement, since a table that is hashed once raises it only once.
void Pipelines::check_faults(const planner::CheckFaults& node, const Plan& plan, const Needs& needs,
                             const Body& consume) {
  const Expr flag = prelude_.variable("has_faulted", loop::boolean(false));
  std::optional<Scratch> held;
  if (node.waits) out_.add(loop::Reset{held.emplace(out_, "held").id()});
  const Expr outer = expressions_.note_faults_in(flag);
  produce(plan.children[0], needs, [&] {
    if (held)
      return held->carry(expressions_, held->append(), needs, planner::names_provided_by(plan.children[0]));
    expressions_.note_faults_in(outer);
    consume();
    expressions_.note_faults_in(flag);
  });
  expressions_.note_faults_in(nullptr);
  out_.when(flag, [&] { produce(plan.children[1], {}, [] {}); });
  expressions_.note_faults_in(outer);
  if (!held) return;
  const loop::RowId row = held->new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    held->restore(row);
    consume();
  });
}

void Pipelines::project(const planner::Project& node, const Plan& input, Needs needs, const Body& consume) {
  std::vector<sql::Definition> wanted;
  for (const sql::Definition& output : node.outputs) {
    if (needs.contains(Reference::variable(output.variable))) wanted.push_back(output);
  }
  for (const sql::Definition& output : wanted) plans_.definitions.collect(output.value, needs);
  produce(input, needs, [&] {
    for (const sql::Definition& output : wanted)
      expressions_.define(output.variable, expressions_.value(output.value));
    consume();
  });
}

void Pipelines::drive(const Plan& plan, const Body& consume) {
  assert(!driving_);
  driving_ = true;
  produce(plan, {}, [&] {
    driving_ = false;
    consume();
  });
}

void Pipelines::filter(const std::vector<sql::Expr>& predicates, const Body& consume, std::size_t first) {
  if (first == predicates.size()) return consume();
  out_.when(expressions_.holds(predicates[first]), [&] { filter(predicates, consume, first + 1); });
}

Needs OperatorLowering::with(Needs needs, const std::vector<sql::Expr>& exprs) const {
  for (const sql::Expr& expr : exprs) plans_.definitions.collect(expr, needs);
  return needs;
}

Needs OperatorLowering::with(Needs needs, const std::vector<sql::Definition>& definitions) const {
  for (const sql::Definition& definition : definitions) plans_.definitions.collect(definition.value, needs);
  return needs;
}

}  // namespace tidepool::lower
