// Builds the logical plan of a pipeline, one stage at a time.
#include "planner/logical/logical.h"

#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"
#include "sql/compile_limits.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

class LogicalBuilder {
 public:
  LogicalBuilder(const Catalog& catalog, const sql::Symbols& symbols, const Rules& rules, Purpose purpose,
                 Definitions& definitions)
      : catalog_(catalog), symbols_(symbols), rules_(rules), purpose_(purpose), definitions_(definitions) {}

  LogicalPlan build(const sql::Pipeline& pipeline) {
    add(sql::Derive{pipeline.arguments});
    joins_left_ = std::ranges::count_if(
        pipeline.stages, [](const sql::Stage& stage) { return std::holds_alternative<sql::Join>(stage); });
    if (pipeline.source) add_relation(*pipeline.source, false);
    for (const sql::Stage& stage : pipeline.stages) {
      std::visit([this](const auto& node) { add(node); }, stage);
      if (purpose_ == Purpose::query && !std::holds_alternative<sql::Derive>(stage))
        can_fault_ = can_fault_ || faults_.in(stage);
    }
    return std::move(plan_);
  }

 private:
  LogicalBuilder for_nested() const { return {catalog_, symbols_, rules_, purpose_, definitions_}; }

  void add(const sql::Filter& filter) {
    close_steps();
    split_conjunction(filter.predicate, plan_.filters);
  }

  void add(const sql::Derive& derive) {
    for (const sql::Definition& definition : derive.definitions) definitions_.add(definition);
  }

  void add(const sql::Join& join) {
    --joins_left_;
    if (join.right) return add_outer_join(join);
    close_steps();
    add_relation(join.source, join.left);
    if (join.predicate) {
      split_conjunction(*join.predicate, join.left ? plan_.relations.back().on : plan_.conditions);
    }
  }

  // The plan so far and the source become the two inputs of one relation.
  void add_outer_join(const sql::Join& join) {
    Combination both{.inputs = {Subplan{{std::exchange(plan_, {})}, join.nullable_copies}}};
    for (const sql::Definition& copy : join.nullable_copies) provides_.variables.insert(copy.variable);
    // Its outputs must stay variables of their own, which are null for a row that it misses.
    add_relation(join.source, false, false);
    both.inputs.push_back({{std::move(plan_)}});
    OuterPairing pairing{.full = join.left};
    if (join.predicate) split_conjunction(*join.predicate, pairing.on);
    both.how = std::move(pairing);
    plan_ = {};
    plan_.relations.push_back({.source = std::move(both), .provides = provides_});
    plan_.relations[0].can_fault = can_fault_ || (purpose_ == Purpose::query && faults_.in(sql::Stage(join)));
    sorted_ = false;
  }

  void add(const sql::Window& window) {
    // Its own sort makes one just before it needless.
    const bool sorts = !window.keys.empty() || !window.order.empty();
    if (sorts && !plan_.steps.empty() && std::holds_alternative<SortStep>(plan_.steps.back()))
      plan_.steps.pop_back();
    plan_.steps.emplace_back(WindowStep{window, ties_});
    for (const sql::WindowCall& call : window.calls) provides_.variables.insert(call.call.variable);
    if (sorts) sorted_ = window.keys.empty();
  }

  // `list` shows the order of its rows, so that must not be left to the plan.
  void order_for_lists(const sql::Aggregate& aggregate) {
    const auto gathers = [](const sql::AggregateCall& call) { return sql::shows_order(call.function); };
    const bool counts_up = plan_.steps.empty() && plan_.relations.size() == 1 &&
                           std::holds_alternative<sql::GenerateSource>(plan_.relations[0].source);
    if (purpose_ == Purpose::view || sorted_ || counts_up || ties_.empty() ||
        std::ranges::none_of(aggregate.calls, gathers))
      return;
    sql::Sort sort;
    for (const sql::Expr& tie : ties_) sort.keys.push_back({tie});
    add(sort);
  }

  void add(const sql::Aggregate& aggregate) {
    order_for_lists(aggregate);
    plan_.steps.emplace_back(aggregate);
    sorted_ = false;
    ties_.clear();
    for (const sql::Definition& key : aggregate.keys) {
      provides_.variables.insert(key.variable);
      ties_.push_back(read(key.variable));
    }
    for (const sql::AggregateCall& call : aggregate.calls) provides_.variables.insert(call.variable);
  }

  void add(const sql::Sort& sort) {
    plan_.steps.emplace_back(SortStep{{sort.keys, ties_}});
    sorted_ = true;
  }

  void add(const sql::Pick& pick) {
    plan_.steps.emplace_back(PickStep{pick, sorted_ ? std::nullopt : std::optional(Ordering{.ties = ties_})});
  }

  void add(const sql::Slice& slice) {
    // `skip | take` is one slice.
    auto* previous = plan_.steps.empty() ? nullptr : std::get_if<sql::Slice>(&plan_.steps.back());
    if (previous != nullptr && !previous->take && !slice.skip) {
      previous->take = slice.take;
    } else {
      plan_.steps.emplace_back(slice);
    }
  }

  void add(const sql::SlicePerGroup& slice) {
    for (const sql::Definition& key : slice.keys) definitions_.add(key);
    plan_.steps.emplace_back(GroupSliceStep{slice.keys, {slice.order, ties_}, slice.slice});
    sorted_ = false;
  }

  // Makes the plan so far the first relation of a new one.
  void close_steps() {
    if (plan_.steps.empty()) return;
    Relation earlier{.source = Subplan{{std::move(plan_)}}, .provides = provides_, .can_fault = can_fault_};
    plan_ = {.relations = {std::move(earlier)}, .keeps_order = sorted_};
  }

  void add_relation(const sql::Source& source, bool left, bool may_flatten = true) {
    Relation relation{.left = left, .can_fault = purpose_ == Purpose::query && faults_.in(source)};
    can_fault_ |= relation.can_fault;
    relation.provides.add(source);
    match(
        source,
        [&](const sql::TableSource& table) {
          relation.source = table;
          add_tie(table.alias, left);
        },
        [&](const sql::GenerateSource& generate) {
          relation.source = generate;
          definitions_.collect(generate.count, relation.reads);
          ties_.push_back(read(generate.variable));
        },
        [&](const sql::NestedSource& nested) {
          nested.operands.empty() ? nest(nested, relation) : combine(nested, relation);
        });
    provides_.add(relation.provides);
    if (!may_flatten || !flatten(relation)) plan_.relations.push_back(std::move(relation));
  }

  // The tables of a nested pipeline that only joins and filters become this plan's own, and its outputs
  // derived columns.
  bool flatten(Relation& relation) {
    auto* nested = std::get_if<Subplan>(&relation.source);
    if (nested == nullptr || purpose_ != Purpose::query || !rules_.allow(Rule::flatten) || relation.left ||
        relation.can_fault)
      return false;
    LogicalPlan& inner = nested->plan[0];
    const auto relations = std::ssize(plan_.relations) + std::ssize(inner.relations) + joins_left_;
    if (!inner.steps.empty() || inner.keeps_order || inner.relations.empty() || inner.relations[0].left ||
        std::cmp_greater(relations, sql::kJoinSources.most))
      return false;
    add(sql::Derive{nested->outputs});
    std::ranges::move(inner.relations, std::back_inserter(plan_.relations));
    std::ranges::move(inner.conditions, std::back_inserter(plan_.conditions));
    std::ranges::move(inner.filters, std::back_inserter(plan_.conditions));
    return true;
  }

  void nest(const sql::NestedSource& nested, Relation& relation) {
    LogicalBuilder inner = for_nested();
    Subplan subplan{{inner.build(*nested.pipeline)}};
    for (std::size_t i = 0; i < nested.variables.size(); ++i) {
      subplan.outputs.push_back({nested.variables[i], nested.pipeline->outputs[i].value});
      if (relation.left) ties_.push_back(read(nested.variables[i]));
    }
    if (!relation.left) {
      relation.provides.add(inner.provides_);
      ties_.insert(ties_.end(), inner.ties_.begin(), inner.ties_.end());
    }
    if (plan_.relations.empty()) plan_.keeps_order = sorted_ = inner.sorted_;
    definitions_.collect(*nested.pipeline, relation.reads);
    relation.source = std::move(subplan);
  }

  void combine(const sql::NestedSource& nested, Relation& relation) {
    Combination combination;
    SetChain chain{.variables = nested.variables};
    const auto add_input = [&](const sql::SetOperand& operand) {
      combination.inputs.push_back({{for_nested().build(*operand.pipeline)}});
      definitions_.collect(*operand.pipeline, relation.reads);
      chain.inputs.push_back({operand.operation, operand.all});
      for (const sql::Output& output : operand.pipeline->outputs)
        chain.inputs.back().values.push_back(output.value);
    };
    add_input({sql::SetOperator::unite, true, nested.pipeline});
    for (const sql::SetOperand& operand : nested.operands) add_input(operand);
    for (const sql::VariableId variable : nested.variables) {
      ties_.push_back(read(variable));
      relation.reads.erase(Reference::variable(variable));
    }
    combination.how = std::move(chain);
    relation.source = std::move(combination);
  }

  void add_tie(sql::AliasId alias, bool may_miss) {
    const TableInfo& table = catalog_.tables[symbols_.aliases[alias].table];
    if (table.id_column) {
      const Type type = table.columns[*table.id_column].type.with_null(may_miss);
      ties_.push_back({sql::ColumnRead{alias, *table.id_column}, type});
    } else if (table.kind == TableKind::event) {
      ties_.push_back({sql::ColumnRead{alias, kRowPosition}, {TypeKind::int64, may_miss}});
    }
  }

  sql::Expr read(sql::VariableId variable) const {
    return {sql::VariableRead{variable}, symbols_.variables[variable].type};
  }

  const Catalog& catalog_;
  const sql::Symbols& symbols_;
  const Rules& rules_;
  Purpose purpose_;
  Definitions& definitions_;
  FaultFinder faults_{definitions_};
  LogicalPlan plan_;
  Names provides_;
  std::vector<sql::Expr> ties_;
  bool sorted_ = false;
  /// Whether the stages so far can.
  bool can_fault_ = false;
  std::ptrdiff_t joins_left_ = 0;
};

// Where the outputs are all among the last sort's keys, rows that tie look alike. Floats may not: 0 ties with
// -0.
void drop_unseen_ties(LogicalPlan& plan, const std::vector<sql::Output>& outputs,
                      const Definitions& definitions) {
  const auto last = std::find_if(plan.steps.rbegin(), plan.steps.rend(), [](const LogicalStep& step) {
    return !std::holds_alternative<sql::Slice>(step);
  });
  auto* sort = last != plan.steps.rend() ? std::get_if<SortStep>(&*last) : nullptr;
  const auto is_key = [&](const sql::Output& output) {
    return !output.value.type.is_float() &&
           std::ranges::any_of(sort->order.keys, [&](const sql::SortKey& key) {
             return is_same_expr(definitions.resolve(key.value), definitions.resolve(output.value));
           });
  };
  if (sort != nullptr && !outputs.empty() && std::ranges::all_of(outputs, is_key)) sort->order.ties.clear();
}

}  // namespace

LogicalPlan build_logical_plan(const sql::Pipeline& pipeline, const Catalog& catalog,
                               const sql::Symbols& symbols, const Rules& rules, Purpose purpose,
                               Definitions& definitions) {
  LogicalPlan plan = LogicalBuilder(catalog, symbols, rules, purpose, definitions).build(pipeline);
  if (purpose == Purpose::query) drop_unseen_ties(plan, pipeline.outputs, definitions);
  return plan;
}

}  // namespace tidepool::planner
