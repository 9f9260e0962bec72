// Dynamic programming over the connected subgraphs of a join, from the smallest up. Each is made by adding
// one member to a smaller one, or by hashing one smaller one and probing it with another.
#include "planner/physical/join_order.h"

#include <algorithm>
#include <bit>
#include <map>

namespace tidepool::planner {
namespace {

// Up to this many members it also tries cross products, and keeps the best plan for each driver.
constexpr std::size_t kMostExhaustive = 7;
// How many joins the search of a large graph may cost out, and how many pairs of subgraphs it may look at.
// They are counts and not times, so that a plan is the same on every machine.
constexpr std::size_t kStepBudget = 100'000;
constexpr std::size_t kPairBudget = 4'000'000;
// A join's prechecks together cost at most this share of it, and each expects fewer than this many rows.
constexpr double kPrecheckShare = 0.25;
constexpr double kPrecheckRows = 8;
constexpr std::size_t kMostPrechecks = 4;

// Tests are seldom independent, so the tail is heavier than it would be if rows passed at random.
double chance_of_none(double rows) { return 1 / ((1 + rows) * (1 + rows)); }

class Search {
 public:
  explicit Search(const JoinGraph& graph)
      : graph_(graph),
        is_small_(graph.size() <= kMostExhaustive),
        found_(graph.size() + 1),
        kept_(graph.size() + 1) {}

  std::optional<Plan> run() {
    grow(kNone, true);
    for (std::size_t members = 1; members <= graph_.size(); ++members) {
      if (graph_.joins_joins()) pair_up(members);
      keep_the_promising(members);
      for (const std::size_t entry : members < graph_.size() ? kept_[members] : std::vector<std::size_t>()) {
        if (!grow(entry, is_small_ || entries_[entry].state.rows <= 1)) grow(entry, true);
      }
    }
    std::vector<std::size_t>& whole = kept_.back();
    if (whole.empty()) return std::nullopt;
    std::ranges::stable_sort(whole, {}, [&](std::size_t entry) { return entries_[entry].state.cost; });
    Plan plan = plan_of(whole[0]);
    if (graph_.may_precheck()) plan.prechecks = prechecks_of(whole[0]);
    for (const std::size_t other : std::span(whole).subspan(1)) {
      plan.rejected.push_back(
          {"JoinOrder", "driven by " + graph_.name_of(entries_[other].driver), entries_[other].state.cost});
    }
    return plan;
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  // The cheapest way so far to join some members: an earlier entry, and either a step or an entry to hash.
  struct Entry {
    JoinState state;
    std::size_t driver = 0;
    std::size_t outer = kNone;
    const JoinStep* step = nullptr;
    std::size_t inner = kNone;
  };

  JoinState state_of(std::size_t entry) const { return entry == kNone ? JoinState() : entries_[entry].state; }

  // The cost so far, and a charge for each row that later joins must carry.
  double promise(const JoinState& state) const {
    return state.cost + (std::cmp_less(std::popcount(state.joined), graph_.size()) ? 4 * state.rows : 0);
  }

  void offer(const Entry& entry) {
    auto& level = found_[std::popcount(entry.state.joined)];
    const auto [place, is_new] =
        level.try_emplace({entry.state.joined, is_small_ ? entry.driver : 0}, entries_.size());
    if (is_new) return entries_.push_back(entry);
    if (entry.state.cost < entries_[place->second].state.cost) entries_[place->second] = entry;
  }

  // Returns whether there was any such way to go on.
  bool grow(std::size_t outer, bool may_cross) {
    const JoinState state = state_of(outer);
    bool has_grown = false;
    for (std::size_t member = 0; member < graph_.size(); ++member) {
      if ((state.joined & bit_of(member)) != 0 || (!may_cross && !graph_.is_linked(state.joined, member)))
        continue;
      for (const JoinStep& step : graph_.steps(state.joined, member)) {
        const std::optional<JoinState> next = graph_.after(state, step);
        if (next) offer({*next, outer == kNone ? member : entries_[outer].driver, outer, &step});
        has_grown |= next.has_value();
      }
    }
    return has_grown;
  }

  // Hashing the side with more rows seldom pays, and is not tried.
  void pair_up(std::size_t members) {
    for (std::size_t hashed = 2; hashed < members; ++hashed) {
      for (const std::size_t inner : kept_[hashed]) {
        const JoinState build = entries_[inner].state;
        pairs_ += kept_[members - hashed].size();
        if (pairs_ > kPairBudget || bushy_steps_ > kStepBudget / 8) return;
        for (const std::size_t outer : kept_[members - hashed]) {
          const JoinState probe = entries_[outer].state;
          if ((probe.joined & build.joined) != 0 || probe.rows < build.rows ||
              !is_worth_trying(probe, build, entries_[outer].driver))
            continue;
          ++bushy_steps_;
          if (const std::optional<JoinStep> step = graph_.step_to(probe.joined, build))
            offer({*graph_.after(probe, *step), entries_[outer].driver, outer, nullptr, inner});
        }
      }
    }
  }

  // It must be a set that adding members has reached, and at a cost that the two sides alone do not pass.
  bool is_worth_trying(const JoinState& probe, const JoinState& build, std::size_t driver) const {
    const RelationSet both = probe.joined | build.joined;
    const auto& level = found_[std::popcount(both)];
    const auto known = level.find({both, is_small_ ? driver : 0});
    return known != level.end() && probe.cost + build.cost < entries_[known->second].state.cost;
  }

  void keep_the_promising(std::size_t members) {
    std::vector<std::size_t>& kept = kept_[members];
    for (const auto& [key, entry] : found_[members]) kept.push_back(entry);
    const std::size_t width = std::max<std::size_t>(kStepBudget / (graph_.size() * graph_.size()), 1);
    if (kept.size() <= width) return;
    std::ranges::stable_sort(kept, {}, [&](std::size_t entry) { return promise(entries_[entry].state); });
    kept.resize(width);
  }

  // What `whole` has spent by the time that it has joined all of `members`.
  double cost_to_reach(std::size_t whole, RelationSet members) const {
    const std::size_t outer = entries_[whole].outer;
    return within(members, state_of(outer).joined) ? cost_to_reach(outer, members) : state_of(whole).cost;
  }

  std::vector<Plan> prechecks_of(std::size_t whole) const {
    double budget = kPrecheckShare * entries_[whole].state.cost;
    std::vector<std::size_t> parts;
    for (std::size_t part = 0; part < entries_.size(); ++part) {
      const JoinState& state = entries_[part].state;
      if (state.cost < budget && state.rows < kPrecheckRows && state.has_narrowed) parts.push_back(part);
    }
    std::ranges::stable_sort(parts, {}, [&](std::size_t part) { return entries_[part].state.cost; });
    std::vector<JoinState> taken;
    std::vector<Plan> plans;
    for (const std::size_t part : parts) {
      const JoinState& state = entries_[part].state;
      if (state.cost > budget || plans.size() == kMostPrechecks) break;
      const auto says_as_much = [&](const JoinState& other) {
        return within(other.joined, state.joined) && 2 * state.rows > other.rows;
      };
      const double saved = cost_to_reach(whole, state.joined) - state.cost;
      if (chance_of_none(state.rows) * saved <= state.cost / std::max(1.0, state.rows) ||
          std::ranges::any_of(taken, says_as_much))
        continue;
      budget -= state.cost;
      taken.push_back(state);
      plans.push_back(plan_of(part));
    }
    return plans;
  }

  Plan plan_of(std::size_t position) const {
    if (position == kNone) return {};
    const Entry& entry = entries_[position];
    const JoinState before = state_of(entry.outer);
    if (entry.step == nullptr) {
      return graph_.apply(plan_of(entry.outer), before,
                          *graph_.step_to(before.joined, entries_[entry.inner].state), plan_of(entry.inner));
    }
    Plan plan = graph_.apply(plan_of(entry.outer), before, *entry.step);
    for (const JoinStep& step : graph_.steps(before.joined, entry.step->relation)) {
      const std::optional<JoinState> other = graph_.after(before, step);
      if (other && &step != entry.step && step.adds == entry.step->adds &&
          (step.method != JoinStep::Method::test || step.output_conditions != entry.step->output_conditions))
        plan.rejected.push_back(graph_.as_rejected(step, other->cost));
    }
    return plan;
  }

  const JoinGraph& graph_;
  bool is_small_;
  std::vector<Entry> entries_;
  /// By the number of members: the entry for each set and driver, and those that are built on.
  std::vector<std::map<std::pair<RelationSet, std::size_t>, std::size_t>> found_;
  std::vector<std::vector<std::size_t>> kept_;
  std::size_t pairs_ = 0;
  std::size_t bushy_steps_ = 0;
};

}  // namespace

std::optional<Plan> order_joins(const JoinGraph& graph) { return Search(graph).run(); }

}  // namespace tidepool::planner
