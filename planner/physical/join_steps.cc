// Enumerates and costs the join methods: probe, nested loop, hash, bitmap and aligned.
#include <algorithm>
#include <bit>
#include <numeric>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "planner/physical/join_graph.h"

namespace tidepool::planner {

using Method = JoinStep::Method;

// Removes the equalities between `joined` and `adds` that follow from those on either side and from the rest.
// Of several that say the same, the one that keeps most rows has the right share.
void JoinGraph::drop_implied(RelationSet joined, RelationSet adds, Edges& edges) const {
  Edges links;
  std::ranges::copy_if(edges, std::back_inserter(links),
                       [&](const Edge* edge) { return edge->terms && !within(edge->relations, adds); });
  if (links.empty()) return;
  std::vector<std::size_t> leaders(terms_.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto unite = [&](const Edge& edge) {
    std::array<std::size_t, 2> terms = *edge.terms;
    for (std::size_t& term : terms) {
      while (leaders[term] != term) term = leaders[term];
    }
    leaders[terms[1]] = terms[0];
    return terms[0] != terms[1];
  };
  for (const Edge& edge : edges_) {
    if (edge.terms && (within(edge.relations, joined) || within(edge.relations, adds))) unite(edge);
  }
  std::ranges::stable_sort(links, std::greater(),
                           [](const Edge* edge) { return edge->condition.selectivity; });
  for (const Edge* link : links) {
    if (!unite(*link)) std::erase(edges, link);
  }
}

std::vector<AccessPath> JoinGraph::paths(std::size_t relation, const Edges& edges) const {
  std::vector<const Condition*> conditions;
  for (const Edge* edge : edges) conditions.push_back(&edge->condition);
  if (const sql::TableSource* table = table_at(relation))
    return query_paths(context_, table->alias, conditions);
  const Plan& input = inputs_[relation];
  AccessPath path{.residual = conditions, .rows = input.rows, .cost = input.cost};
  path.cost += test_cost(input.rows, conditions);
  for (const Condition* condition : conditions) path.rows *= condition->selectivity;
  return {path};
}

const std::vector<JoinStep>& JoinGraph::steps(RelationSet joined, std::size_t member) const {
  static const std::vector<JoinStep> kNone;
  const bool must_follow =
      joined == 0 && member != 0 && member < relations() && logical_.relations[member].left;
  if (!within(prerequisites_[member], joined) || must_follow) return kNone;
  const auto [entry, is_new] =
      steps_[member].try_emplace(joined == 0 ? bit_of(member) : joined & neighbours_[member]);
  std::vector<JoinStep>& out = entry->second;
  if (!is_new) return out;
  if (member >= relations()) return add_test_steps(member, out), out;
  add_steps(joined, member, nullptr, bit_of(member), out);
  // A test may also give the table its keys.
  for (std::size_t i = 0; i < tests_.size() && !logical_.relations[member].left; ++i) {
    for (const Edge& form : tests_[i]) {
      if ((form.relations & ~joined) == bit_of(member) && table_at(member) != nullptr)
        add_steps(joined, member, &form, bit_of(member) | bit_of(relations() + i), out);
    }
  }
  return out;
}

void JoinGraph::add_test_steps(std::size_t member, std::vector<JoinStep>& out) const {
  for (const Edge& form : tests_[member - relations()]) {
    const Condition& test = form.condition;
    const JoinStep base{.relation = member,
                        .adds = bit_of(member),
                        .method = Method::test,
                        .output_conditions = {&test},
                        .fan_out = test.selectivity,
                        .each = test.cost + cost::branch(test.selectivity)};
    JoinStep plain = base;
    JoinStep hashed = base;
    for_each_node(*test.expr, [&](const sql::Expr& node) {
      const SubqueryEstimate* inner = context_.estimate_of(node);
      if (inner == nullptr) return;
      plain.once += inner->costs.once;
      hashed.once += inner->hashed.once;
      hashed.each += inner->hashed.each - inner->costs.each;
    });
    if (hashed.each < plain.each) out.push_back(std::move(hashed));
    out.push_back(std::move(plain));
  }
}

void JoinGraph::add_steps(RelationSet joined, std::size_t relation, const Edge* key_test, RelationSet adds,
                          std::vector<JoinStep>& out) const {
  const Relation& source = logical_.relations[relation];
  const bool is_first = joined == 0;
  JoinStep base{
      .relation = relation, .adds = adds, .is_cross_product = !is_first && !is_linked(joined, relation)};
  Edges matching;
  double kept = 1;
  for (const Edge& edge : edges_) {
    const bool ready = within(edge.relations, joined | adds) && (is_first || (edge.relations & adds) != 0);
    if (edge.on ? edge.on != relation : !ready) continue;
    if (source.left && !edge.on) {
      base.output_conditions.push_back(&edge.condition);
      kept *= edge.condition.selectivity;
    } else {
      matching.push_back(&edge);
    }
  }
  drop_implied(joined & neighbours_[relation], bit_of(relation), matching);
  if (key_test != nullptr) matching.push_back(key_test);

  std::vector<AccessPath> found = paths(relation, matching);
  base.fan_out =
      std::max(std::ranges::min(found, {}, &AccessPath::rows).rows, source.left ? 1.0 : 0.0) * kept;
  if (key_test != nullptr)
    std::erase_if(found, [&](const AccessPath& path) { return !is_keyed_by(path, key_test->condition); });
  const bool is_walked = stop_ && stop_->walked == relation;
  if (!context_.rules.allow(Rule::prefer_scan) && !is_walked && std::ranges::any_of(found, has_key))
    std::erase_if(found, std::not_fn(has_key));
  // What can fault must run whether or not a row asks for it.
  if (source.can_fault && !is_first && !is_lateral(relation)) found.clear();
  for (AccessPath& path : found) {
    JoinStep step = base;
    step.method = is_first && !source.left ? Method::drive : Method::loop;
    step.path = std::move(path);
    step.fan_out = std::max(step.path.rows, source.left ? 1.0 : 0.0) * kept;
    if (!cut_short(is_first, step)) continue;
    step.each = step.path.cost;
    out.push_back(std::move(step));
  }
  if (is_first || is_walked || key_test != nullptr) return;
  add_hash_join(joined, base, matching, out);
  add_aligned_join(base, matching, out);
}

// Returns false for a path that does not give the order that is needed.
bool JoinGraph::cut_short(bool is_first, JoinStep& step) const {
  const sql::TableSource* table = table_at(step.relation);
  if (!stop_ || table == nullptr || (stop_->walked ? stop_->walked != step.relation : !is_first)) return true;
  AccessPath& path = step.path;
  if (stop_->walked) {
    const TableInfo& info = context_.table_of(table->alias);
    if (stop_->is_exact ? !gives_order(context_, table->alias, path, stop_->keys)
                        : !leads_with(context_, table->alias, path, *stop_->keys[0]))
      return false;
    if (path.kind == AccessPath::Kind::scan && stop_->descending) {
      // Chunks are only scanned upwards.
      if (info.kind != TableKind::persistent) return false;
      if (info.residency != Residency::disk) path.cost = row_by_row_cost(context_, table->alias, path);
    }
  }
  if (stop_->share >= 1 ||
      (!stop_->walked && path.kind != AccessPath::Kind::scan && path.kind != AccessPath::Kind::index))
    return true;
  const bool searches = stop_->walked || path.kind == AccessPath::Kind::index;
  // So few rows as one are too likely to be the wrong ones.
  constexpr double kFewestRead = 8;
  const double share = relations() == 1
                           ? stop_->share
                           : std::min(1.0, std::max(stop_->share, kFewestRead / std::max(path.rows, 1.0)));
  path.cost = path.cost * share + (searches ? cost::tree_search(table_rows(context_, table->alias)) : 0);
  path.rows *= share;
  step.fan_out *= share;
  step.reached = std::max(stop_->share / share, 1 / kFewestRead);
  return true;
}

double JoinGraph::add_keys(RelationSet joined, const Edges& edges, JoinStep& step) {
  double share = 1;
  for (const Edge* edge : edges) {
    const std::size_t build = edge->sides[0] != 0 && within(edge->sides[0], step.adds) ? 0 : 1;
    const RelationSet other = edge->sides[1 - build];
    if (edge->sides[build] != 0 && within(edge->sides[build], step.adds) && other != 0 &&
        within(other, joined)) {
      const std::vector<sql::Expr>& operands = edge->condition.expr->operands;
      step.keys.push_back({&operands[1 - build], &operands[build]});
      share *= edge->condition.selectivity;
    } else {
      step.pair_conditions.push_back(&edge->condition);
    }
  }
  return share;
}

void JoinGraph::cost_hash_join(JoinStep& step, double key_share) {
  const double built = step.path.rows;
  const double matches = built * key_share;
  step.method = Method::hash;
  step.once = step.path.cost + built * cost::kHashInsert;
  // Where each row has one match or none, that is one branch. Otherwise it is the end of a loop.
  step.each = cost::hash_probe(built) + matches * cost::kRow + test_cost(matches, step.pair_conditions) +
              cost::branch(matches <= 1 ? matches : 0.5);
}

void JoinGraph::add_hash_join(RelationSet joined, JoinStep step, const Edges& edges,
                              std::vector<JoinStep>& out) const {
  if (is_lateral(step.relation)) return;
  Edges local;
  Edges links;
  for (const Edge* edge : edges) (within(edge->relations, step.adds) ? local : links).push_back(edge);
  const bool must_run = logical_.relations[step.relation].can_fault;
  const double key_share = add_keys(joined, links, step);
  // With no key it keeps the rows, so that they are found only once.
  if (step.keys.empty() && !must_run && (table_at(step.relation) != nullptr && local.empty())) return;
  step.path = std::ranges::min(paths(step.relation, local), {}, &AccessPath::cost);
  cost_hash_join(step, key_share);
  if (std::optional<JoinStep> bitmap = as_bitmap_join(step)) out.push_back(*std::move(bitmap));
  if (must_run || context_.rules.allow(Rule::hash_join)) out.push_back(std::move(step));
}

// A hash join whose one key is its table's id needs only a bit for each row.
std::optional<JoinStep> JoinGraph::as_bitmap_join(JoinStep hashed) const {
  const sql::TableSource* table = table_at(hashed.relation);
  if (!context_.rules.allow(Rule::bitmap_join) || table == nullptr ||
      logical_.relations[hashed.relation].left || hashed.keys.size() != 1)
    return std::nullopt;
  const std::optional<ColumnIndex> id = context_.table_of(table->alias).id_column;
  if (!id || subject_of(*hashed.keys[0].build, context_.definitions) !=
                 Reference{Reference::Kind::column, table->alias, *id})
    return std::nullopt;
  RelationSet read = read_later_;
  RelationSet fetched = fetched_later_;
  for (const auto& [members, fetches] : fetches_) {
    if (within(members, hashed.adds)) continue;
    read |= members & (bit_of(relations() - 1) * 2 - 1);
    fetched |= fetches;
  }
  for (const Relation& relation : logical_.relations) {
    if (!relation.reads.empty())
      read |= relations_in(relation.reads), fetched |= relations_in(relation.reads);
  }
  if ((read & hashed.adds & ~bit_of(hashed.relation)) != 0) return std::nullopt;
  const double share = std::min(1.0, hashed.path.rows / table_rows(context_, table->alias));
  const double fetch = (fetched & bit_of(hashed.relation)) != 0 ? lookup_cost(context_, table->alias) : 0;
  hashed.method = Method::bitmap;
  hashed.output_conditions = std::exchange(hashed.pair_conditions, {});
  hashed.once = hashed.path.cost + cost::kHashInsert + hashed.path.rows * cost::kBitmap;
  hashed.each =
      cost::kBitmap + cost::branch(share) + share * fetch + test_cost(share, hashed.output_conditions);
  return hashed;
}

std::optional<JoinStep> JoinGraph::step_to(RelationSet joined, const JoinState& inner) const {
  Edges links;
  JoinStep step{.relation = inner.keyed_by.value_or(0),
                .adds = inner.joined,
                .fan_out = inner.rows,
                .least_rows = inner.least_rows};
  for (const Edge& edge : edges_) {
    if (edge.on || (edge.relations & joined) == 0 || (edge.relations & inner.joined) == 0 ||
        !within(edge.relations, joined | inner.joined))
      continue;
    links.push_back(&edge);
  }
  drop_implied(joined, inner.joined, links);
  for (const Edge* link : links) step.fan_out *= link->condition.selectivity;
  const double key_share = add_keys(joined, links, step);
  if (step.keys.empty()) return std::nullopt;
  step.path.rows = inner.rows;
  step.path.cost = inner.cost;
  cost_hash_join(step, key_share);
  if (std::optional<JoinStep> bitmap = inner.keyed_by ? as_bitmap_join(step) : std::nullopt) return bitmap;
  return context_.rules.allow(Rule::hash_join) ? std::optional(std::move(step)) : std::nullopt;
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

void JoinGraph::add_aligned_join(JoinStep step, const Edges& edges, std::vector<JoinStep>& out) const {
  const sql::TableSource* table = table_at(step.relation);
  if (!context_.rules.allow(Rule::aligned_join) || table == nullptr || logical_.relations[step.relation].left)
    return;
  const auto link = std::find_if(edges.begin(), edges.end(),
                                 [&](const Edge* edge) { return joins_by_entity(*edge, table->alias); });
  if (link == edges.end()) return;
  Edges local;
  for (const Edge* edge : edges) {
    if (within(edge->relations, step.adds)) {
      local.push_back(edge);
    } else if (edge != *link) {
      step.output_conditions.push_back(&edge->condition);
    }
  }
  step.method = Method::aligned;
  step.path = paths(step.relation, local).front();
  step.each_walked = cost::kAlignedRow;
  for (const Edge* edge : local) {
    const Condition* test = &edge->condition;
    (test->is_simple ? step.each_walked : step.each) +=
        test->is_simple ? cost::kVectorTest : test_cost(1, {&test, 1});
  }
  out.push_back(std::move(step));
}

std::optional<JoinState> JoinGraph::after(const JoinState& state, const JoinStep& step) const {
  if (step.method == Method::aligned && !state.walked_rows) return std::nullopt;
  // Fewer than one row so far is a guess too weak to justify a whole scan for each, or a cross product.
  const double runs = state.is_single               ? state.rows
                      : step.method == Method::loop ? std::max(state.rows, 2.0)
                      : step.method == Method::test ? std::max(state.rows, 1.0)
                                                    : state.rows;
  JoinState next{
      .joined = state.joined | step.adds,
      .rows =
          (step.is_cross_product && step.fan_out > 1 ? std::max(state.rows, 1.0) : state.rows) * step.fan_out,
      .cost = state.cost + step.once + runs * state.reached * step.each +
              state.walked_rows.value_or(0) * step.each_walked};
  const sql::TableSource* table = step.method != Method::test ? table_at(step.relation) : nullptr;
  const bool adds_no_rows = step.method == Method::test || step.method == Method::aligned ||
                            step.method == Method::bitmap ||
                            (step.method == Method::loop && step.path.is_unique);
  next.is_single = state.is_single && (adds_no_rows || step.path.is_unique);
  next.least_rows =
      next.is_single && next.rows >= 1 ? state.least_rows : std::min(state.least_rows, next.rows);
  if (step.method == Method::hash || step.method == Method::bitmap)
    next.least_rows = std::min({next.least_rows, step.path.rows, step.least_rows});
  next.reached = state.reached * step.reached;
  next.has_narrowed =
      state.joined == 0 ? has_key(step.path) || !step.path.residual.empty() : step.fan_out < 0.5;
  if (adds_no_rows) next.keyed_by = state.keyed_by;
  if (step.method == Method::test) next.walked_rows = state.walked_rows;
  if (step.method == Method::aligned)
    next.walked_rows = std::min(*state.walked_rows, table_rows(context_, table->alias));
  if (step.method == Method::drive && table != nullptr) {
    next.keyed_by = step.relation;
    if (step.path.kind == AccessPath::Kind::scan &&
        context_.table_of(table->alias).kind == TableKind::ephemeral)
      next.walked_rows = table_rows(context_, table->alias) * (stop_ ? std::min(1.0, stop_->share) : 1);
  }
  return next;
}

}  // namespace tidepool::planner
