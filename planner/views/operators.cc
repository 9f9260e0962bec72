// Orders a view's joins, finds their keys, and puts each filter on the first operator that can test it.
#include "planner/views/operators.h"

#include <algorithm>

#include "planner/logical/faults.h"
#include "planner/logical/predicates.h"
#include "planner/logical/verify.h"
#include "sql/compile_limits.h"
#include "src/base/verified.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

using Conjuncts = std::vector<sql::Expr>;
using OperatorKind = ViewOperator::Kind;
using Built = std::optional<ViewOperator>;

constexpr const char* kUseQuery = "make it a `query`, perhaps over a simpler view";
constexpr const char* kNeedsKey =
    "compare a scalar of each side, such as a column or a struct's field, with `==`";

bool provides_all(const Names& names, const References& reads) {
  return std::all_of(reads.begin(), reads.end(), [&](const Reference& read) { return names.provide(read); });
}

// Moves the conjuncts that pass `test` to the end of `to`, in order.
template <class Test>
void move_conjuncts(Conjuncts& from, Conjuncts& to, Test test) {
  const auto moved = std::stable_partition(from.begin(), from.end(), std::not_fn(test));
  to.insert(to.end(), std::make_move_iterator(moved), std::make_move_iterator(from.end()));
  from.erase(moved, from.end());
}

// The `exists` or `in` that a conjunct is, perhaps under a `!`.
const sql::Expr* membership_in(const sql::Expr& conjunct) {
  const sql::Expr& test =
      is_operation(conjunct, sql::Operation::logical_not) ? conjunct.operands[0] : conjunct;
  const auto* subquery = std::get_if<sql::Subquery>(&test.node);
  const bool is_membership = subquery != nullptr && (subquery->kind == sql::Subquery::Kind::exists ||
                                                     subquery->kind == sql::Subquery::Kind::contains);
  return is_membership ? &test : nullptr;
}

// Whether the step gives a row exactly when it gets one, as SQL's `LIMIT 1` does.
bool keeps_a_row(const LogicalStep& step) {
  const auto takes_some = [](const sql::Slice& slice) {
    return !slice.skip && slice.take && constant_count(*slice.take).value_or(0) > 0;
  };
  return match(
      step, [&](const sql::Slice& slice) { return takes_some(slice); },
      [&](const SortStep& sort) { return !sort.slice || takes_some(*sort.slice); },
      [](const sql::Aggregate& aggregate) { return !aggregate.keys.empty(); },
      [](const auto&) { return false; });
}

// Such as a total. Joining it to every row adds none.
bool is_one_row(const ViewOperator& input) {
  return std::ranges::any_of(input.unique, &References::empty) ||
         (input.kind == OperatorKind::top && input.take <= 1);
}

// The runtime compares ids as longs.
bool can_be_id(const Type& type) { return type.is_integer() && type.kind != TypeKind::uint64; }

class OperatorBuilder {
 public:
  OperatorBuilder(ViewScope& scope, const Environment& environment)
      : scope_(scope), environment_(environment) {}

  Built build() {
    Built root = build(logical(scope_.view.pipeline), nullptr);
    if (root) sql::for_each_expr(scope_.view.pipeline, [&](const sql::Expr& expr) { check_values(expr); });
    if (is_refused_ || !root) return std::nullopt;
    if (!root->sorted_by || root->ids_are_sorted) return root;
    ViewOperator ranking = top(*root, *root->sorted_by, 0, INT64_MAX);
    ranking.inputs.push_back(*std::move(root));
    return ranking;
  }

 private:
  std::nullopt_t refuse(sql::Span span, const std::string& what, std::string help) {
    if (!std::exchange(is_refused_, true)) scope_.refuse(span, what, std::move(help));
    return std::nullopt;
  }

  // The tree is walked by recursion.
  bool count_step() {
    is_refused_ = is_refused_ || !scope_.diagnostics.check_limit(sql::kViewSteps, ++steps_, scope_.view.span);
    return !is_refused_;
  }

  void check_values(const sql::Expr& expr) {
    sql::for_each_node_within(expr, [&](const sql::Expr& node) {
      const auto* subquery = std::get_if<sql::Subquery>(&node.node);
      if (subquery != nullptr && !joined_.contains(subquery->pipeline.get()))
        refuse(node.span, "this subquery",
               "`exists`, `!exists` and `in` work as whole terms of a filter, and may read only the row just "
               "around them; a value may be a total, or of a row found by its id; for any other, join a "
               "grouped pipeline");
      if (is_operation(node, sql::Operation::host_function))
        refuse(node.span, "an `extern fn`", "call it in the query or system that reads the view");
      if (std::holds_alternative<sql::SingletonRead>(node.node))
        refuse(node.span, "a singleton", "use it in the query or system that reads the view");
    });
  }

  LogicalPlan logical(const sql::Pipeline& pipeline) {
    const Rules every_rule;
    LogicalPlan plan = build_logical_plan(pipeline, scope_.catalog, scope_.view.symbols, every_rule,
                                          Purpose::view, scope_.derived);
    const Context context{environment_.schema, scope_.view.symbols, environment_.statistics, every_rule,
                          scope_.derived};
    // Folding would turn a filter that never holds into a `take`.
    rewrite(plan, scope_.derived, every_rule, Purpose::view, {}, [&](std::string_view rule) {
      if (environment_.rules.verifies()) detail::require_verified(verify(context, pipeline, plan), rule);
    });
    if (environment_.watch_logical) environment_.watch_logical(scope_.view, pipeline, plan, scope_.derived);
    return plan;
  }

  // Takes out the tests that can fault, for after the joins, and leaves forms of them that pass what would.
  // A join needs its key, so that is computed for every row of its side.
  Conjuncts hold_back_faults(Conjuncts& conjuncts, bool has_joins) const {
    const Definitions definitions = scope_.all_definitions();
    FaultFinder faults(definitions);
    Conjuncts held;
    move_conjuncts(conjuncts, held, [&](const sql::Expr& test) {
      const bool may_be_key = has_joins && is_operation(test, sql::Operation::equal) &&
                              !scope_.reads(test.operands[0]).empty() &&
                              !scope_.reads(test.operands[1]).empty();
      return !may_be_key && membership_in(test) == nullptr && faults.in(test);
    });
    for (sql::Expr& test : held) {
      if (has_joins || held.size() > 1) conjuncts.push_back(faults.lenient(test));
      test = faults.strict(test);
    }
    return held;
  }

  // Conjuncts that read the rows around the plan go to `correlated`, if they can be tested after it.
  Built build(LogicalPlan plan, Conjuncts* correlated) {
    if (plan.relations.empty()) return refuse(scope_.view.span, "a pipeline that has no table", kUseQuery);
    Conjuncts pending = std::move(plan.conditions);
    pending.insert(pending.end(), plan.filters.begin(), plan.filters.end());
    std::vector<std::pair<ViewOperator, Relation*>> parts;
    for (Relation& relation : plan.relations) {
      Built part = build(relation, relation.left ? relation.on : pending);
      if (!part) return part;
      parts.emplace_back(*std::move(part), &relation);
    }
    Conjuncts held = hold_back_faults(pending, parts.size() > 1);
    for (auto& [part, relation] : parts) {
      const Conjuncts held_on = hold_back_faults(relation->on, true);
      if (!attach(part, relation->left ? relation->on : pending)) return std::nullopt;
      relation->on.insert(relation->on.end(), held_on.begin(), held_on.end());
    }
    Built result = join_all(parts, pending);
    if (!result || !attach(*result, held)) return std::nullopt;
    pending.insert(pending.end(), held.begin(), held.end());
    if (!pending.empty() && (correlated == nullptr || !plan.steps.empty()))
      return refuse(pending[0].span, "a pipeline that reads an outer row before it groups or takes",
                    "group it by the value that it compares, and join on that key");
    if (correlated != nullptr) correlated->insert(correlated->end(), pending.begin(), pending.end());
    for (std::size_t i = 0; result && i < plan.steps.size(); ++i)
      result = add_step(*std::move(result), plan.steps[i]);
    return result;
  }

  Built build(Relation& relation, Conjuncts& correlated) {
    Built part = match(
        relation.source, [&](const sql::TableSource& table) { return source(table.alias); },
        [&](const sql::GenerateSource& generate) -> Built {
          return refuse(generate.count.span, generate.element ? "`items`" : "`generate`", kUseQuery);
        },
        [&](Combination& combination) -> Built {
          const auto* chain = std::get_if<SetChain>(&combination.how);
          if (chain != nullptr && chain->only_appends()) return append(*chain, combination.inputs);
          if (chain != nullptr && chain->loops()) return refuse(scope_.view.span, "a recursion", kUseQuery);
          return refuse(scope_.view.span, "a set operation other than `union all`, or a right or full join",
                        "use `union all` and then `distinct`, `left join`, `exists` or `!exists`, or make it "
                        "a `query`");
        },
        [&](Subplan& nested) {
          Built inner = build(std::move(nested.plan[0]), &correlated);
          scope_.name(nested.outputs, relation.left);
          for (std::size_t i = 0; inner && relation.left && i < nested.outputs.size(); ++i) {
            inner->exports.insert(nested.outputs[i].variable);
            inner->provides.variables.insert(nested.outputs[i].variable);
          }
          return inner;
        });
    if (part && relation.left) scope_.note_may_miss(part->provides);
    return part;
  }

  Built append(const SetChain& chain, std::vector<Subplan>& inputs) {
    Built left = build(std::move(inputs[0].plan[0]), nullptr);
    std::vector<sql::Expr> values = chain.inputs[0].values;
    for (std::size_t i = 1; left && i < inputs.size(); ++i) {
      Built right = count_step() ? build(std::move(inputs[i].plan[0]), nullptr) : std::nullopt;
      if (!right) return std::nullopt;
      ViewOperator both{.kind = OperatorKind::append,
                        .provides = {.variables = {chain.variables.begin(), chain.variables.end()}},
                        .variables = chain.variables,
                        .values = {values, chain.inputs[i].values}};
      both.inputs.push_back(*std::move(left));
      both.inputs.push_back(*std::move(right));
      left = std::move(both);
      for (std::size_t column = 0; column < values.size(); ++column)
        values[column] = {sql::VariableRead{chain.variables[column]}, values[column].type};
    }
    return left;
  }

  Built source(sql::AliasId alias) {
    if (!count_step()) return std::nullopt;
    const TableInfo& table = scope_.catalog.tables[scope_.view.symbols.aliases[alias].table];
    const std::string name = detail::concat("`", table.name, "`");
    if (!table.id_column)
      return refuse(scope_.view.span, name + ", whose rows have no ids",
                    "only persistent tables, ephemeral tables and views can be its sources");
    if (table.kind == TableKind::ephemeral && !table.removals)
      return refuse(scope_.view.span, name + ", which does not track its changes",
                    "give the table the option `track: changes`");
    const Reference id{Reference::Kind::column, alias, *table.id_column};
    ViewOperator result{.provides = {.aliases = {alias}},
                        .ids = {id},
                        .unique = {{id}, {{Reference::Kind::handle, alias}}},
                        .alias = alias};
    for (const IndexInfo& index : table.indexes) {
      if (index.kind != IndexKind::unique || !index.filter.empty()) continue;
      References& key = result.unique.emplace_back();
      for (const ColumnIndex column : index.columns) key.insert({Reference::Kind::column, alias, column});
    }
    return result;
  }

  // Takes the conjuncts that `target` can test.
  bool attach(ViewOperator& target, Conjuncts& conjuncts) {
    Conjuncts own;
    move_conjuncts(conjuncts, own, [&](const sql::Expr& conjunct) {
      return provides_all(target.provides, scope_.reads(conjunct));
    });
    for (sql::Expr& conjunct : own) {
      if (membership_in(conjunct) == nullptr) {
        target.filters.push_back(std::move(conjunct));
      } else if (!add_membership(target, conjunct)) {
        return false;
      }
    }
    return true;
  }

  bool add_membership(ViewOperator& target, const sql::Expr& conjunct) {
    const sql::Expr& test = *membership_in(conjunct);
    const auto& subquery = std::get<sql::Subquery>(test.node);
    const bool is_negated = &test != &conjunct;
    Conjuncts on;
    LogicalPlan plan = logical(*subquery.pipeline);
    while (subquery.kind == sql::Subquery::Kind::exists && !plan.steps.empty() &&
           keeps_a_row(plan.steps.back()))
      plan.steps.pop_back();
    Built right = build(std::move(plan), &on);
    if (right && subquery.kind == sql::Subquery::Kind::contains) {
      if (is_negated && test.type.nullable)
        right = refuse(test.span, "a negated `in` whose values may be null", "write it with `!exists`");
      on.push_back({sql::Operation::equal,
                    test.type,
                    {test.operands[0], subquery.pipeline->outputs[0].value},
                    test.span});
    }
    if (right && !has_key(target, *right, on))
      right = refuse(test.span, "a subquery that shares no key with the row", kNeedsKey);
    if (!right) return false;
    joined_.insert(subquery.pipeline.get());
    target = join(is_negated ? OperatorKind::anti_join : OperatorKind::semi_join, std::move(target),
                  *std::move(right), on);
    target.tests = std::move(on);
    return true;
  }

  // Joins go in the order written, except that one with no key yet waits.
  Built join_all(std::vector<std::pair<ViewOperator, Relation*>>& parts, Conjuncts& pending) {
    ViewOperator result = std::move(parts[0].first);
    parts.erase(parts.begin());
    while (!parts.empty()) {
      const auto next = std::find_if(parts.begin(), parts.end(), [&](const auto& part) {
        const Conjuncts& on = part.second->on;
        Names both = result.provides;
        both.add(part.first.provides);
        return (has_key(result, part.first, part.second->left ? on : pending) || is_one_row(part.first) ||
                (is_one_row(result) && !part.second->left)) &&
               std::all_of(on.begin(), on.end(),
                           [&](const sql::Expr& test) { return provides_all(both, scope_.reads(test)); });
      });
      if (next == parts.end()) {
        const Conjuncts& tests = parts[0].second->left ? parts[0].second->on : pending;
        return refuse(tests.empty() ? scope_.view.span : tests[0].span, "a join that has no key", kNeedsKey);
      }
      Relation& relation = *next->second;
      result = join(relation.left ? OperatorKind::left_join : OperatorKind::inner_join, std::move(result),
                    std::move(next->first), relation.left ? relation.on : pending);
      result.tests = std::move(relation.on);
      parts.erase(next);
      if (!attach(result, pending)) return std::nullopt;
    }
    return result;
  }

  // Which operand of an equality is of `left`, if the other is of `right`.
  std::optional<std::size_t> left_operand(const ViewOperator& left, const ViewOperator& right,
                                          const sql::Expr& conjunct) const {
    if (!is_operation(conjunct, sql::Operation::equal) || !conjunct.operands[0].type.is_scalar())
      return std::nullopt;
    const std::array reads = {scope_.reads(conjunct.operands[0]), scope_.reads(conjunct.operands[1])};
    for (const std::size_t side : {0, 1}) {
      if (!reads[0].empty() && !reads[1].empty() && provides_all(left.provides, reads[side]) &&
          provides_all(right.provides, reads[1 - side]))
        return side;
    }
    return std::nullopt;
  }

  bool has_key(const ViewOperator& left, const ViewOperator& right, const Conjuncts& conjuncts) const {
    return std::any_of(conjuncts.begin(), conjuncts.end(),
                       [&](const sql::Expr& conjunct) { return left_operand(left, right, conjunct); });
  }

  bool is_id(const ViewOperator& input, const sql::Expr& key) const {
    const std::optional<Reference> subject = scope_.subject(key);
    return subject && can_be_id(key.type) && input.ids.contains(*subject);
  }

  bool is_unique(const ViewOperator& input, const std::vector<sql::Expr>& keys) const {
    References subjects;
    for (const sql::Expr& key : keys) {
      if (const std::optional<Reference> subject = scope_.subject(key)) subjects.insert(*subject);
    }
    return std::any_of(input.unique.begin(), input.unique.end(), [&](const References& set) {
      return std::includes(subjects.begin(), subjects.end(), set.begin(), set.end());
    });
  }

  // Takes the keys out of `conjuncts`. An id needs no index, so it is the only key where there is one.
  void choose_keys(ViewOperator& join, Conjuncts& conjuncts) const {
    const auto left_of = [&](const sql::Expr& conjunct) {
      return left_operand(join.inputs[0], join.inputs[1], conjunct);
    };
    const auto compares_id = [&](const sql::Expr& conjunct) {
      const std::optional<std::size_t> left = left_of(conjunct);
      return left && (is_id(join.inputs[0], conjunct.operands[*left]) ||
                      is_id(join.inputs[1], conjunct.operands[1 - *left]));
    };
    Conjuncts equalities;
    if (const auto by_id = std::find_if(conjuncts.begin(), conjuncts.end(), compares_id);
        by_id != conjuncts.end()) {
      equalities.push_back(*by_id);
      conjuncts.erase(by_id);
    } else {
      move_conjuncts(conjuncts, equalities,
                     [&](const sql::Expr& conjunct) { return left_of(conjunct).has_value(); });
    }
    for (const sql::Expr& equality : equalities) {
      const std::size_t left = *left_of(equality);
      join.keys[0].push_back(equality.operands[left]);
      join.keys[1].push_back(equality.operands[1 - left]);
      // An index finds NaN for NaN, which `==` does not.
      if (equality.operands[0].type.is_float()) conjuncts.push_back(equality);
    }
    for (std::size_t side = 0; equalities.empty() && side < 2; ++side)
      join.keys[side].push_back({sql::Literal{true}, {TypeKind::boolean}});
  }

  ViewOperator join(OperatorKind kind, ViewOperator left, ViewOperator right, Conjuncts& conjuncts) const {
    ViewOperator result{.kind = kind, .sorted_by = left.sorted_by, .ids_are_sorted = left.ids_are_sorted};
    result.inputs.push_back(std::move(left));
    result.inputs.push_back(std::move(right));
    choose_keys(result, conjuncts);
    const auto has_unique = [&](std::size_t side) {
      return is_unique(result.inputs[side], result.keys[side]);
    };
    if (kind == OperatorKind::inner_join && !has_unique(1) && has_unique(0)) {
      std::swap(result.inputs[0], result.inputs[1]);
      std::swap(result.keys[0], result.keys[1]);
      result.ids_are_sorted = false;
    }
    for (const std::size_t side : {0, 1})
      result.key_is_id[side] = is_id(result.inputs[side], result.keys[side][0]);
    const bool shows_right = kind == OperatorKind::inner_join || kind == OperatorKind::left_join;
    result.provides = result.inputs[0].provides;
    if (shows_right) result.provides.add(result.inputs[1].provides);
    result.multiplies = shows_right && !has_unique(1);
    result.ids_are_sorted &= !result.multiplies;
    if (result.multiplies) return result;
    result.ids = result.inputs[0].ids;
    result.unique = result.inputs[0].unique;
    if (kind == OperatorKind::inner_join && has_unique(0)) {
      const ViewOperator& other = result.inputs[1];
      result.unique.insert(result.unique.end(), other.unique.begin(), other.unique.end());
      if (result.key_is_id[0] && result.key_is_id[1]) result.ids.insert(other.ids.begin(), other.ids.end());
    }
    return result;
  }

  Built add_step(ViewOperator input, const LogicalStep& step) {
    if (!count_step()) return std::nullopt;
    Built result = match(
        step, [&](const sql::Aggregate& aggregate) { return group(aggregate); },
        [&](const SortStep& sort) { return top(input, sort); },
        [&](const GroupSliceStep& slice) { return top_of_groups(input, slice); },
        [&](const sql::Slice& slice) -> Built {
          return refuse((slice.take ? slice.take : slice.skip)->span,
                        "a `take` or `skip` that has no order of its own",
                        "write `sort`, at most one `skip`, and one `take`, with nothing between them");
        },
        [&](const auto&) -> Built { return refuse(scope_.view.span, "a window or a `pick`", kUseQuery); });
    if (result) result->inputs.push_back(std::move(input));
    return result;
  }

  Built group(const sql::Aggregate& aggregate) {
    ViewOperator result{.kind = OperatorKind::group, .unique = {{}}, .aggregate = aggregate};
    for (const sql::Definition& key : aggregate.keys) {
      result.provides.variables.insert(key.variable);
      result.unique[0].insert(Reference::variable(key.variable));
    }
    if (aggregate.keys.size() == 1 && can_be_id(aggregate.keys[0].value.type) &&
        !aggregate.keys[0].value.type.nullable) {
      result.ids = result.unique[0];
      result.key_is_id[0] = true;
    }
    for (const sql::AggregateCall& call : aggregate.calls) {
      if (call.distinct || call.function == sql::AggregateFunction::count_distinct)
        return refuse(call.argument->span, "an aggregate of distinct values",
                      "put `select` and `distinct` before the grouping");
      if (shows_order(call.function))
        return refuse(call.argument->span,
                      call.function == sql::AggregateFunction::list ? "`list`" : "`group_concat`", kUseQuery);
      result.provides.variables.insert(call.variable);
    }
    return result;
  }

  std::optional<std::uint64_t> count_of(const sql::Expr& count) {
    bool is_constant = true;
    for_each_node(count, [&](const sql::Expr& node) {
      is_constant &= !reference_of(node) && !std::holds_alternative<sql::Subquery>(node.node);
    });
    const std::optional<sql::Literal> value = is_constant ? environment_.evaluate(count) : std::nullopt;
    const auto* number = value ? std::get_if<std::int64_t>(&value->value) : nullptr;
    if (number == nullptr) return refuse(count.span, "a count that is not a constant", "write a number");
    return static_cast<std::uint64_t>(std::max<std::int64_t>(*number, 0));
  }

  Built top(const ViewOperator& input, const SortStep& sort) {
    if (!sort.slice)
      return refuse(sort.order.keys[0].value.span, "a `sort` that has no `take` just after it",
                    "put the `take` next, with any filter before the sort, or sort where the view is read");
    const std::optional<std::uint64_t> skip = sort.slice->skip ? count_of(*sort.slice->skip) : 0;
    const std::optional<std::uint64_t> take = count_of(*sort.slice->take);
    if (!skip || !take) return std::nullopt;
    return top(input, sort.order, *skip, *take);
  }

  Built top_of_groups(const ViewOperator& input, const GroupSliceStep& step) {
    if (step.order.keys.empty() || !step.slice.take)
      return refuse(scope_.view.span, "a group's `sort` or `take` without the other",
                    "write `group keys (sort ... | take n)`");
    const std::optional<std::uint64_t> skip = step.slice.skip ? count_of(*step.slice.skip) : 0;
    const std::optional<std::uint64_t> take = count_of(*step.slice.take);
    if (!skip || !take) return std::nullopt;
    return ViewOperator{.kind = OperatorKind::top_of_groups,
                        .provides = input.provides,
                        .ids = input.ids,
                        .unique = input.unique,
                        .groups = step.keys,
                        .order = step.order,
                        .skip = *skip,
                        .take = *take};
  }

  static ViewOperator top(const ViewOperator& input, const Ordering& order, std::uint64_t skip,
                          std::uint64_t take) {
    return {.kind = OperatorKind::top,
            .provides = input.provides,
            .unique = input.unique,
            .sorted_by = order,
            .ids_are_sorted = true,
            .order = order,
            .skip = skip,
            .take = take};
  }

  ViewScope& scope_;
  const Environment& environment_;
  /// The subqueries that have become joins.
  std::set<const sql::Pipeline*> joined_;
  std::size_t steps_ = 0;
  bool is_refused_ = false;
};

}  // namespace

std::optional<ViewOperator> build_view_operators(ViewScope& scope, const Environment& environment) {
  return OperatorBuilder(scope, environment).build();
}

}  // namespace tidepool::planner
