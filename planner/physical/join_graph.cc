// Finds what links the relations and what must come first, and turns a chosen step into operators.
#include "planner/physical/join_graph.h"

#include <algorithm>
#include <bit>

#include "planner/logical/faults.h"
#include "tidepool/detail/concat.h"

namespace tidepool::planner {
namespace {

// With fewer rows than this so far there may well be none, and it is not worth keeping their loop simple.
constexpr double kFewRows = 64;

// Whether work that costs `once` should wait for a first row that needs it.
bool may_be_empty(const JoinState& state, double once) {
  return (state.rows < kFewRows && 4 * once > state.cost) || state.least_rows < 3;
}

void append_exprs(const std::vector<const Condition*>& conditions, std::vector<sql::Expr>& exprs) {
  for (const Condition* condition : conditions) exprs.push_back(*condition->expr);
}

}  // namespace

JoinGraph::JoinGraph(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
                     const References& read_later)
    : context_(context),
      logical_(logical),
      inputs_(inputs),
      can_fault_(std::ranges::any_of(logical.relations, &Relation::can_fault)),
      joins_joins_(!can_fault_ && context.rules.allow(Rule::bushy_joins)) {
  for (std::size_t i = 0; i < relations(); ++i) {
    for (const sql::Expr& conjunct : logical.relations[i].on) add_edge(edge_of(conjunct, i));
  }
  for (const sql::Expr& conjunct : logical.conditions) {
    Edge edge = edge_of(conjunct, std::nullopt);
    if (!add_test(edge)) add_edge(std::move(edge));
  }
  add_prerequisites();
  discount_listed_edges();

  const auto fetched_in = [&](References reads) {
    std::erase_if(reads, [&](const Reference& read) {
      return read.kind != Reference::Kind::column || read.column == context.table_of(read.owner).id_column;
    });
    return relations_in(reads);
  };
  read_later_ = relations_in(read_later);
  fetched_later_ = fetched_in(read_later);
  neighbours_.resize(size());
  const auto note = [&](const Edge& edge, RelationSet members) {
    fetches_.emplace_back(members, fetched_in(edge.condition.reads));
    for (std::size_t i = 0; i < size(); ++i)
      neighbours_[i] |= (members & bit_of(i)) != 0 ? members & ~bit_of(i) : 0;
  };
  for (const Edge& edge : edges_) note(edge, edge.relations | (edge.on ? bit_of(*edge.on) : 0));
  for (std::size_t i = 0; i < tests_.size(); ++i)
    note(tests_[i][0], tests_[i][0].relations | bit_of(relations() + i));
  steps_.resize(size());
}

void JoinGraph::add_prerequisites() {
  RelationSet pinned = logical_.keeps_order ? bit_of(0) : 0;
  for (std::size_t i = 0; i < relations(); ++i) {
    const Relation& relation = logical_.relations[i];
    RelationSet before = pinned | relations_in(relation.reads);
    for (const Edge& edge : edges_) before |= edge.on == i ? edge.relations : 0;
    const bool is_pinned = relation.can_fault && is_lateral(i);
    if (is_pinned || !context_.rules.allow(Rule::reorder_joins)) before |= bit_of(i) - 1;
    if (is_pinned) pinned |= bit_of(i);
    prerequisites_.push_back(before & ~bit_of(i));
  }
  for (const Test& test : tests_) prerequisites_.push_back(test[0].relations);
  for (std::size_t i = 0; i < relations(); ++i) {
    const sql::TableSource* table = table_at(i);
    if (table != nullptr && table->alias == context_.rules.forced_driver() && prerequisites_[i] == 0 &&
        !logical_.relations[i].left)
      lead_with(i, 0);
  }
}

// Where `a.x` and `b.y` are each in a list, `a.x == b.y` rejects fewer rows.
void JoinGraph::discount_listed_edges() {
  std::map<Reference, std::size_t> lengths;
  for (const Edge& edge : edges_) {
    const std::vector<Condition::Reading>& readings = edge.condition.readings;
    if (edge.on || readings.size() != 1 || relations_in(readings[0].reads) != 0) continue;
    const Comparison& test = readings[0].comparison;
    if (test.operation == sql::Operation::equal) lengths[test.subject] = 1;
    if (test.operation == sql::Operation::in_list && !test.values.empty() && !test.values[0]->type.is_list())
      lengths.emplace(test.subject, test.values.size());
  }
  for (Edge& edge : edges_) {
    const std::vector<Condition::Reading>& readings = edge.condition.readings;
    const auto is_listed = [&](const Condition::Reading& reading) {
      return reading.comparison.operation == sql::Operation::equal &&
             lengths.contains(reading.comparison.subject);
    };
    if (readings.size() != 2 || !std::ranges::all_of(readings, is_listed)) continue;
    edge.condition.selectivity = 1.0 / static_cast<double>(std::max(lengths[readings[0].comparison.subject],
                                                                    lengths[readings[1].comparison.subject]));
  }
}

void JoinGraph::number_terms(Edge& edge) {
  const sql::Expr& test = *edge.condition.expr;
  if (edge.on || !is_operation(test, sql::Operation::equal) || edge.condition.readings.empty() ||
      !context_.rules.allow(Rule::transitive_equalities))
    return;
  std::array<std::size_t, 2> terms{};
  for (const std::size_t side : {0, 1}) {
    const sql::Expr& term = without_widening(test.operands[side]);
    if (!term.operands.empty()) return;
    const std::optional<Reference> column = subject_of(term, context_.definitions);
    const auto known = std::ranges::find_if(terms_, [&](const sql::Expr* other) {
      return column ? column == subject_of(*other, context_.definitions) : is_same_expr(term, *other);
    });
    terms[side] = static_cast<std::size_t>(known - terms_.begin());
    if (known == terms_.end()) terms_.push_back(&term);
  }
  if (terms[0] != terms[1]) edge.terms = terms;
}

void JoinGraph::lead_with(std::size_t leader, RelationSet before) {
  for (std::size_t other = 0; other < relations(); ++other) {
    if (other != leader && (before & bit_of(other)) == 0) prerequisites_[other] |= bit_of(leader);
  }
  prerequisites_[leader] |= before;
}

RelationSet JoinGraph::single_rows() const {
  RelationSet singles = 0;
  for (RelationSet before = ~RelationSet{0}; std::exchange(before, singles) != singles;) {
    for (std::size_t i = 0; i < relations(); ++i) {
      if ((singles & bit_of(i)) != 0 || logical_.relations[i].left) continue;
      const auto is_single = [](const JoinStep& step) { return step.path.is_unique; };
      if (std::ranges::any_of(steps(singles, i), is_single)) singles |= bit_of(i);
    }
  }
  return singles;
}

void JoinGraph::stop_early(EarlyStop stop) {
  if (stop.walked) lead_with(*stop.walked, single_rows() & ~bit_of(*stop.walked));
  stop_ = std::move(stop);
  joins_joins_ = false;
  steps_.assign(size(), {});
}

RelationSet JoinGraph::relations_in(const References& references) const {
  RelationSet set = 0;
  for (std::size_t i = 0; i < relations(); ++i) {
    if (logical_.relations[i].provides.provide_any(references)) set |= bit_of(i);
  }
  return set;
}

JoinGraph::Edge JoinGraph::edge_of(const sql::Expr& conjunct, std::optional<std::size_t> on) const {
  Edge edge{.condition = analyse(context_, conjunct), .on = on};
  edge.relations = relations_in(edge.condition.reads);
  if (is_operation(conjunct, sql::Operation::equal) && conjunct.operands[0].type.is_scalar()) {
    for (const std::size_t side : {0, 1})
      edge.sides[side] = relations_in(context_.definitions.reads(conjunct.operands[side]));
  }
  return edge;
}

// Each table of an `||` has already passed the filter that the arms imply for it.
void JoinGraph::discount_disjunction(Edge& edge) const {
  Condition& either = edge.condition;
  if (either.arms.empty() || std::has_single_bit(edge.relations) || edge.on ||
      !context_.rules.allow(Rule::split_disjunctions))
    return;
  for (std::size_t i = 0; i < relations(); ++i) {
    double rejected = (edge.relations & bit_of(i)) != 0 && table_at(i) != nullptr ? 1 : 0;
    for (const std::vector<Condition>& arm : either.arms) {
      double passed = 1;
      for (const Condition& test : arm)
        passed *= relations_in(test.reads) == bit_of(i) && !can_fault(*test.expr) ? test.selectivity : 1;
      rejected *= 1 - passed;
    }
    either.selectivity = std::min(1.0, either.selectivity / std::max(1 - rejected, 1e-9));
  }
}

void JoinGraph::add_edge(Edge edge) {
  discount_disjunction(edge);
  number_terms(edge);
  for (const Edge& earlier : edges_) {
    if (earlier.on == edge.on && earlier.relations == edge.relations)
      pair_bounds(context_, earlier.condition, edge.condition);
  }
  edges_.push_back(std::move(edge));
}

// An equality that links two relations stays an edge, since a join may need it as its key.
bool JoinGraph::add_test(const Edge& edge) {
  const sql::Expr* inner = nullptr;
  for_each_node(*edge.condition.expr, [&](const sql::Expr& node) {
    if (inner == nullptr && context_.estimate_of(node) != nullptr) inner = &node;
  });
  const bool links = edge.sides[0] != 0 && edge.sides[1] != 0 && (edge.sides[0] & edge.sides[1]) == 0 &&
                     edge.condition.readings.empty();
  if (inner == nullptr || edge.relations == 0 || links || can_fault_ || size() == 64 ||
      !context_.rules.allow(Rule::semi_join))
    return false;
  Test& forms = tests_.emplace_back(Test{edge});
  const auto& others = context_.subqueries->other_forms;
  const auto other = others.find(std::get<sql::Subquery>(inner->node).pipeline.get());
  const sql::Expr& whole = *edge.condition.expr;
  const bool is_whole =
      inner == &whole || (is_operation(whole, sql::Operation::logical_not) && inner == &whole.operands[0]);
  if (other == others.end() || !is_whole ||
      is_operation(other->second, sql::Operation::logical_not) != (inner != &whole))
    return true;
  forms.push_back(edge_of(other->second, std::nullopt));
  forms[1].condition.selectivity = forms[0].condition.selectivity;
  return true;
}

const sql::TableSource* JoinGraph::table_at(std::size_t relation) const {
  return std::get_if<sql::TableSource>(&logical_.relations[relation].source);
}

bool JoinGraph::is_lateral(std::size_t relation) const {
  return (relations_in(logical_.relations[relation].reads) & ~bit_of(relation)) != 0;
}

bool JoinGraph::is_linked(RelationSet joined, std::size_t member) const {
  if ((prerequisites_[member] & joined) != 0) return true;
  return (neighbours_[member] & joined) != 0 && std::ranges::any_of(edges_, [&](const Edge& edge) {
           return (edge.relations & ~joined) == bit_of(member) && (edge.relations & joined) != 0;
         });
}

Plan JoinGraph::plan_relation(const JoinStep& step) const {
  const sql::TableSource* table = table_at(step.relation);
  if (table == nullptr) {
    Plan nested = inputs_[step.relation];
    append_exprs(step.path.residual, nested.filters);
    nested.rows = step.path.rows;
    nested.cost = step.path.cost;
    return nested;
  }
  Plan access = plan_access(table->alias, step.path);
  if (stop_ && stop_->walked == step.relation) {
    auto* scan = std::get_if<Scan>(&access.node);
    if (scan != nullptr) scan->gives_order = true;
    (scan != nullptr ? scan->descending : std::get<IndexAccess>(access.node).descending) = stop_->descending;
  }
  return access;
}

Plan JoinGraph::apply(Plan outer, const JoinState& state, const JoinStep& step,
                      std::optional<Plan> inner) const {
  using Method = JoinStep::Method;
  if (!inner && step.method != Method::test) inner = plan_relation(step);
  if (step.method == Method::drive) return *std::move(inner);

  const bool left =
      step.method != Method::test && std::has_single_bit(step.adds) && logical_.relations[step.relation].left;
  // What may well be empty is built first, since the join then ends at once.
  const bool may_end = std::min(step.path.rows, step.least_rows) < 3 && !left && step.once < state.cost;
  const Building building = can_fault_                                   ? Building::at_once
                            : may_be_empty(state, step.once) && !may_end ? Building::on_demand
                                                                         : Building::ahead;
  Plan plan{.node = LoopJoin{left}};
  if (step.method == Method::aligned) plan.node = AlignedJoin{};
  if (step.method == Method::bitmap)
    plan.node = BitmapJoin{table_at(step.relation)->alias, *step.keys[0].probe, building};
  if (step.method == Method::hash) {
    HashJoin join{.left = left, .building = building};
    for (const JoinStep::Key& key : step.keys) {
      join.probe_keys.push_back(*key.probe);
      join.build_keys.push_back(*key.build);
    }
    append_exprs(step.pair_conditions, join.conditions);
    plan.node = std::move(join);
  }
  if (step.method == Method::test ||
      (step.method == Method::aligned && std::holds_alternative<AlignedJoin>(outer.node))) {
    plan = std::move(outer);
  } else {
    plan.children.push_back(std::move(outer));
  }
  if (step.method == Method::aligned) inner->cost = after(state, step)->cost - state.cost;
  if (inner) plan.children.push_back(*std::move(inner));
  append_exprs(step.output_conditions, plan.filters);
  if (step.method == Method::test && state.rows >= kFewRows && !may_be_empty(state, 0)) {
    for_each_node(plan.filters.back(), [&](const sql::Expr& node) {
      const SubqueryEstimate* rows = context_.estimate_of(node);
      if (rows != nullptr && !rows->is_correlated &&
          !FaultFinder(context_.definitions).in(*std::get<sql::Subquery>(node.node).pipeline))
        plan.ahead.push_back(node);
    });
  }
  const JoinState result = *after(state, step);
  plan.rows = result.rows;
  plan.cost = result.cost;
  return plan;
}

Rejected JoinGraph::as_rejected(const JoinStep& step, double cost) const {
  if (step.method == JoinStep::Method::test) return {"Subquery", "in another form", cost};
  if (step.method == JoinStep::Method::aligned) return {"AlignedJoin", "", cost};
  if (step.method == JoinStep::Method::hash) return {"HashJoin", "", cost};
  if (step.method == JoinStep::Method::bitmap) return {"BitmapJoin", "", cost};
  const bool joins = step.method == JoinStep::Method::loop;
  const sql::TableSource* source = table_at(step.relation);
  if (source == nullptr || (joins && step.path.kind == AccessPath::Kind::scan))
    return {"NestedLoopJoin", "", cost};
  const TableInfo& table = context_.table_of(source->alias);
  const std::string access(operator_name(table, step.path));
  const std::string index =
      step.path.kind == AccessPath::Kind::index ? "using " + table.indexes[step.path.index].name : "";
  if (!joins) return {access, index, cost};
  return {"ProbeJoin", index.empty() ? "with " + access : index, cost};
}

std::string JoinGraph::name_of(std::size_t relation) const {
  if (const sql::TableSource* table = table_at(relation)) {
    return detail::concat(context_.table_of(table->alias).name, " ",
                          context_.symbols.aliases[table->alias].name);
  }
  return std::holds_alternative<sql::GenerateSource>(logical_.relations[relation].source)
             ? "generate"
             : "a nested pipeline";
}

}  // namespace tidepool::planner
