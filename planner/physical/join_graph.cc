// Enumerates and costs the join methods: probe, nested loop, hash and aligned.
#include "planner/physical/join_graph.h"

#include <algorithm>
#include <bit>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "tidepool/detail/concat.h"

namespace tidepool::planner {
namespace {

RelationSet bit(std::size_t relation) { return RelationSet{1} << relation; }

bool within(RelationSet part, RelationSet whole) { return (part & ~whole) == 0; }

bool has_key(const AccessPath& path) {
  return path.kind == AccessPath::Kind::box || !path.keys.empty() || path.lower != nullptr ||
         path.upper != nullptr;
}

void append_exprs(const std::vector<const Condition*>& conditions, std::vector<sql::Expr>& exprs) {
  for (const Condition* condition : conditions) exprs.push_back(*condition->expr);
}

}  // namespace

JoinGraph::JoinGraph(const Context& context, const LogicalPlan& logical, const std::vector<Plan>& inputs,
                     const References& read_later)
    : context_(context), logical_(logical), inputs_(inputs) {
  for (std::size_t i = 0; i < size(); ++i) {
    const Relation& relation = logical.relations[i];
    RelationSet before = relations_in(relation.reads);
    for (const sql::Expr& conjunct : relation.on) {
      add_edge(conjunct, i);
      before |= edges_.back().relations;
    }
    if (logical.keeps_order) before |= bit(0);
    if (!context.rules.allow(Rule::reorder_joins)) before |= bit(i) - 1;
    prerequisites_.push_back(before & ~bit(i));
  }
  for (const sql::Expr& conjunct : logical.conditions) add_edge(conjunct, std::nullopt);
  if (const std::optional<sql::AliasId> driver = context.rules.forced_driver()) force_driver(*driver);

  References fetched = read_later;
  for (const Edge& edge : edges_) {
    if (!std::has_single_bit(edge.relations))
      fetched.insert(edge.condition.reads.begin(), edge.condition.reads.end());
  }
  std::erase_if(fetched, [&](const Reference& read) {
    return read.kind != Reference::Kind::column || read.column == context.table_of(read.owner).id_column;
  });
  fetched_ = relations_in(fetched);
}

void JoinGraph::force_driver(sql::AliasId alias) {
  for (std::size_t driver = 0; driver < size(); ++driver) {
    const sql::TableSource* table = table_at(driver);
    if (table == nullptr || table->alias != alias || prerequisites_[driver] != 0 ||
        logical_.relations[driver].left)
      continue;
    for (std::size_t other = 0; other < size(); ++other)
      prerequisites_[other] |= other != driver ? bit(driver) : 0;
  }
}

RelationSet JoinGraph::relations_in(const References& references) const {
  RelationSet set = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    if (logical_.relations[i].provides.provide_any(references)) set |= bit(i);
  }
  return set;
}

void JoinGraph::add_edge(const sql::Expr& conjunct, std::optional<std::size_t> on) {
  Edge edge{.condition = analyse(context_, conjunct), .on = on};
  edge.relations = relations_in(edge.condition.reads);
  if (is_operation(conjunct, sql::Operation::equal) && conjunct.operands[0].type.is_scalar()) {
    for (const std::size_t side : {0, 1}) {
      edge.sides[side] = relations_in(context_.definitions.reads(conjunct.operands[side]));
    }
  }
  for (const Edge& earlier : edges_) {
    if (earlier.on == on && earlier.relations == edge.relations)
      pair_bounds(context_, earlier.condition, edge.condition);
  }
  edges_.push_back(std::move(edge));
}

const sql::TableSource* JoinGraph::table_at(std::size_t relation) const {
  return std::get_if<sql::TableSource>(&logical_.relations[relation].source);
}

std::vector<AccessPath> JoinGraph::paths(std::size_t relation, const Edges& edges) const {
  std::vector<const Condition*> conditions;
  for (const Edge* edge : edges) conditions.push_back(&edge->condition);
  if (const sql::TableSource* table = table_at(relation)) {
    std::vector<AccessPath> found = access_paths(context_, table->alias, conditions);
    if (std::optional<AccessPath> listed = id_list_path(context_, table->alias, conditions))
      found.push_back(std::move(*listed));
    std::erase_if(found, [&](const AccessPath& path) { return !is_allowed(path, context_.rules); });
    return found;
  }
  const Plan& input = inputs_[relation];
  AccessPath path{.residual = conditions, .rows = input.rows, .cost = input.cost};
  path.cost += test_cost(input.rows, conditions);
  for (const Condition* condition : conditions) path.rows *= condition->selectivity;
  return {path};
}

bool JoinGraph::is_linked(RelationSet joined, std::size_t relation) const {
  return (prerequisites_[relation] & joined) != 0 || std::ranges::any_of(edges_, [&](const Edge& edge) {
           return (edge.relations & ~joined) == bit(relation) && (edge.relations & joined) != 0;
         });
}

std::vector<JoinStep> JoinGraph::steps(const JoinState& state, std::size_t relation) const {
  const bool left = logical_.relations[relation].left;
  const bool first = state.joined == 0;
  if (!within(prerequisites_[relation], state.joined) || (first && left && relation != 0)) return {};

  JoinStep base{.relation = relation, .result = {.joined = state.joined | bit(relation)}};
  Edges matching;
  double kept = 1;
  for (const Edge& edge : edges_) {
    const bool ready =
        within(edge.relations, base.result.joined) && (first || !within(edge.relations, state.joined));
    if (edge.on ? edge.on != relation : !ready) continue;
    if (left && !edge.on) {
      base.output_conditions.push_back(&edge.condition);
      kept *= edge.condition.selectivity;
    } else {
      matching.push_back(&edge);
    }
  }

  std::vector<JoinStep> out;
  std::vector<AccessPath> found = paths(relation, matching);
  if (!context_.rules.allow(Rule::prefer_scan) && std::any_of(found.begin(), found.end(), has_key))
    std::erase_if(found, std::not_fn(has_key));
  for (AccessPath& path : found) {
    base.result.rows = state.rows * std::max(path.rows, left ? 1.0 : 0.0) * kept;
    JoinStep step = base;
    step.method = first && !left ? JoinStep::Method::drive : JoinStep::Method::loop;
    // Fewer than one outer row is a guess too weak to justify a whole scan for each.
    step.result.cost = state.cost + std::max(state.rows, first ? 1.0 : 2.0) * path.cost;
    const sql::TableSource* table = table_at(relation);
    if (step.method == JoinStep::Method::drive && path.kind == AccessPath::Kind::scan && table != nullptr &&
        context_.table_of(table->alias).kind == TableKind::ephemeral) {
      step.result.walked_rows = table_rows(context_, table->alias);
    }
    step.path = std::move(path);
    out.push_back(std::move(step));
  }
  if (!first) {
    add_hash_join(state, base, matching, out);
    add_aligned_join(state, base, matching, out);
  }
  return out;
}

void JoinGraph::add_hash_join(const JoinState& state, JoinStep step, const Edges& edges,
                              std::vector<JoinStep>& out) const {
  const RelationSet own = bit(step.relation);
  const bool is_lateral = (relations_in(logical_.relations[step.relation].reads) & ~own) != 0;
  if (is_lateral) return;
  Edges local;
  double key_share = 1;
  for (const Edge* edge : edges) {
    const std::size_t build = edge->sides[0] == own ? 0 : 1;
    const RelationSet other = edge->sides[1 - build];
    if (within(edge->relations, own)) {
      local.push_back(edge);
    } else if (edge->sides[build] == own && other != 0 && within(other, state.joined)) {
      const std::vector<sql::Expr>& operands = edge->condition.expr->operands;
      step.keys.push_back({&operands[1 - build], &operands[build]});
      key_share *= edge->condition.selectivity;
    } else {
      step.pair_conditions.push_back(&edge->condition);
    }
  }
  if (step.keys.empty()) return;
  const std::vector<AccessPath> found = paths(step.relation, local);
  step.path = *std::min_element(found.begin(), found.end(),
                                [](const AccessPath& a, const AccessPath& b) { return a.cost < b.cost; });
  const double built = step.path.rows;
  const double matches = built * key_share;
  step.method = JoinStep::Method::hash;
  step.result.cost = state.cost + step.path.cost + built * cost::kHashInsert +
                     state.rows * (cost::hash_probe(built) + matches * cost::kRow) +
                     test_cost(state.rows * matches, step.pair_conditions);
  // Where each row has one match or none, that is one branch. Otherwise it is the end of a loop.
  step.result.cost += state.rows * cost::branch(matches <= 1 ? matches : 0.5);
  add_bitmap_join(step, state, out);
  if (context_.rules.allow(Rule::hash_join)) out.push_back(std::move(step));
}

// A hash join whose one key is its table's id needs only a bit for each row.
void JoinGraph::add_bitmap_join(JoinStep hashed, const JoinState& state, std::vector<JoinStep>& out) const {
  const sql::TableSource* table = table_at(hashed.relation);
  if (!context_.rules.allow(Rule::bitmap_join) || table == nullptr ||
      logical_.relations[hashed.relation].left || hashed.keys.size() != 1) {
    return;
  }
  const std::optional<Reference> key = subject_of(*hashed.keys[0].build, context_.definitions);
  if (!key || key->kind != Reference::Kind::column ||
      key->column != context_.table_of(table->alias).id_column)
    return;
  const double share = std::min(1.0, hashed.path.rows / table_rows(context_, table->alias));
  const double fetch = (fetched_ & bit(hashed.relation)) != 0 ? lookup_cost(context_, table->alias) : 0;
  hashed.method = JoinStep::Method::bitmap;
  hashed.output_conditions = std::exchange(hashed.pair_conditions, {});
  hashed.result.cost = state.cost + hashed.path.cost + cost::kHashInsert + hashed.path.rows * cost::kBitmap +
                       state.rows * (cost::kBitmap + cost::branch(share) + share * fetch) +
                       test_cost(state.rows * share, hashed.output_conditions);
  out.push_back(std::move(hashed));
}

// Whether `edge` says that `alias` and another table of its domain are rows of one entity.
bool JoinGraph::joins_by_entity(const Edge& edge, sql::AliasId alias) const {
  const std::vector<Condition::Reading>& readings = edge.condition.readings;
  if (readings.size() != 2 || edge.sides[0] == 0 || edge.sides[1] == 0 || edge.sides[0] == edge.sides[1]) {
    return false;
  }
  return std::all_of(readings.begin(), readings.end(), [&](const Condition::Reading& reading) {
    const Reference& subject = reading.comparison.subject;
    const TableInfo& table = context_.table_of(subject.owner);
    return table.kind == TableKind::ephemeral && table.domain == context_.table_of(alias).domain &&
           (subject.kind == Reference::Kind::handle || subject.column == table.id_column);
  });
}

void JoinGraph::add_aligned_join(const JoinState& state, JoinStep step, const Edges& edges,
                                 std::vector<JoinStep>& out) const {
  const sql::TableSource* table = table_at(step.relation);
  if (!context_.rules.allow(Rule::aligned_join) || !state.walked_rows || table == nullptr ||
      logical_.relations[step.relation].left) {
    return;
  }
  const auto link = std::find_if(edges.begin(), edges.end(),
                                 [&](const Edge* edge) { return joins_by_entity(*edge, table->alias); });
  if (link == edges.end()) return;
  Edges local;
  for (const Edge* edge : edges) {
    if (within(edge->relations, bit(step.relation))) {
      local.push_back(edge);
    } else if (edge != *link) {
      step.output_conditions.push_back(&edge->condition);
    }
  }
  step.method = JoinStep::Method::aligned;
  step.path = paths(step.relation, local).front();
  step.path.cost = *state.walked_rows * cost::kAlignedRow;
  for (const Edge* edge : local) {
    const Condition* test = &edge->condition;
    step.path.cost +=
        test->is_simple ? *state.walked_rows * cost::kVectorTest : test_cost(state.rows, {&test, 1});
  }
  step.result.cost = state.cost + step.path.cost;
  step.result.walked_rows = std::min(*state.walked_rows, table_rows(context_, table->alias));
  out.push_back(std::move(step));
}

Plan JoinGraph::apply(Plan outer, const JoinStep& step) const {
  Plan inner;
  if (const sql::TableSource* table = table_at(step.relation)) {
    inner = plan_access(table->alias, step.path);
  } else {
    inner = inputs_[step.relation];
    append_exprs(step.path.residual, inner.filters);
    inner.rows = step.path.rows;
    inner.cost = step.path.cost;
  }
  if (step.method == JoinStep::Method::drive) return inner;

  const bool left = logical_.relations[step.relation].left;
  Plan plan{.node = LoopJoin{left}};
  if (step.method == JoinStep::Method::aligned) plan.node = AlignedJoin{};
  if (step.method == JoinStep::Method::bitmap)
    plan.node = BitmapJoin{table_at(step.relation)->alias, *step.keys[0].probe};
  if (step.method == JoinStep::Method::hash) {
    HashJoin join{.left = left};
    for (const JoinStep::Key& key : step.keys) {
      join.probe_keys.push_back(*key.probe);
      join.build_keys.push_back(*key.build);
    }
    append_exprs(step.pair_conditions, join.conditions);
    plan.node = std::move(join);
  }
  if (step.method == JoinStep::Method::aligned && std::holds_alternative<AlignedJoin>(outer.node)) {
    plan = std::move(outer);
  } else {
    plan.children.push_back(std::move(outer));
  }
  plan.children.push_back(std::move(inner));
  append_exprs(step.output_conditions, plan.filters);
  plan.rows = step.result.rows;
  plan.cost = step.result.cost;
  return plan;
}

Rejected JoinGraph::as_rejected(const JoinStep& step) const {
  const double cost = step.result.cost;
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
