// Builds a phase's constraint graph, sorts it, and checks every conflicting pair for a path.
#include "src/runtime/scheduler/order.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "src/base/hierarchy.h"
#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

using Kind = OrderProblem::Kind;

struct Constraint {
  std::string_view keyword;
  std::vector<std::string> SystemInfo::*names;
  bool owner_goes_first;
  bool optional;
};

constexpr Constraint kBefore{"before", &SystemInfo::before, true, false};
constexpr Constraint kAfter{"after", &SystemInfo::after, false, false};
constexpr Constraint kPreferBefore{"prefer_before", &SystemInfo::prefer_before, true, true};

// A column, or with no column a table of `frame` events.
using Resource = std::pair<TableIndex, std::optional<ColumnIndex>>;

// For each resource, the systems that use it and how.
struct Use {
  bool reads = false;
  bool writes = false;
};
using Uses = std::map<Resource, std::map<SystemIndex, Use>>;
// Why each pair of systems needs an order. The lower position is first.
using Causes = std::map<std::pair<SystemIndex, SystemIndex>, std::string>;

void note_access(const TableInfo& table, const Access& access, SystemIndex system, Uses& uses) {
  if (table.kind == TableKind::event) {
    if (table.lifetime != EventLifetime::frame) return;
    Use& use = uses[{access.table, std::nullopt}][system];
    (access.mode == AccessMode::append ? use.writes : use.reads) = true;
    return;
  }
  if (!access.column || access.mode == AccessMode::record) return;
  const auto note = [&](ColumnIndex column) {
    Use& use = uses[{access.table, column}][system];
    use.reads = true;
    use.writes |= access.mode == AccessMode::write;
  };
  note(*access.column);
  const std::optional<ColumnIndex> derived = column_stored_with(table, *access.column);
  if (access.mode == AccessMode::write && derived) note(*derived);
}

// A set of systems, a bit for each.
class SystemSet {
 public:
  explicit SystemSet(std::size_t systems = 0) : words_((systems + kBits - 1) / kBits) {}

  void add(SystemIndex system) { words_[system / kBits] |= std::uint64_t{1} << system % kBits; }
  void add(const SystemSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }
  std::vector<SystemIndex> without(const SystemSet& other) const {
    std::vector<SystemIndex> rest;
    for (SystemIndex i = 0; i < words_.size(); ++i) {
      for (const SystemIndex system : SetBits(words_[i] & ~other.words_[i], i * kBits))
        rest.push_back(system);
    }
    return rest;
  }

 private:
  static constexpr SystemIndex kBits = 64;
  std::vector<std::uint64_t> words_;
};

// Unordered systems have a conflict for each pair, which would soon be too many to read.
constexpr std::size_t kMostConflicts = 100;

class Orderer {
 public:
  Orderer(const Catalog& catalog, std::span<const SystemInfo> systems, Phase phase)
      : catalog_(catalog), systems_(systems), phase_(phase), successors_(systems.size()) {
    for (SystemIndex i = 0; i < systems.size(); ++i) {
      if (systems[i].phase == phase) members_.push_back(i);
      called_[systems[i].name].push_back(i);
      const std::string_view group = systems[i].group;
      for (std::size_t end = 1; end <= group.size(); ++end) {
        const std::string_view outer = group.substr(0, end);
        if (outer != systems[i].name && is_in_group(systems[i], outer)) called_[outer].push_back(i);
      }
    }
  }

  PhaseOrder run() && {
    add_edges(kBefore);
    add_edges(kAfter);
    add_edges(kPreferBefore);
    sort();
    if (result_.order.size() == members_.size()) {
      find_conflicts();
    } else {
      report_cycle();
    }
    return std::move(result_);
  }

 private:
  const std::string& name(SystemIndex system) const { return systems_[system].name; }

  void add_edges(const Constraint& constraint) {
    for (const SystemIndex owner : members_) {
      for (const std::string& target : systems_[owner].*constraint.names) {
        const std::string bare = target.ends_with('?') ? target.substr(0, target.size() - 1) : target;
        if (bare == target || called_.contains(bare)) add_edges(constraint, owner, bare);
      }
    }
  }

  void add_edges(const Constraint& constraint, SystemIndex owner, const std::string& target) {
    const std::string reason = concat(name(owner), " has ", constraint.keyword, ": [", target, "]");
    const auto found = called_.find(target);
    const std::span<const SystemIndex> targets =
        found != called_.end() ? found->second : std::span<const SystemIndex>();
    for (const SystemIndex other : targets) {
      const bool named = name(other) == target;
      if (systems_[other].phase != phase_) {
        if (named && !constraint.optional) check_phases(constraint, owner, other, reason);
      } else if (named || other != owner) {
        const auto [first, second] =
            constraint.owner_goes_first ? std::pair(owner, other) : std::pair(other, owner);
        if (constraint.optional && reachable_from(second)[first]) continue;
        successors_[first].push_back(second);
        result_.edges.push_back({first, second, reason});
      }
    }
    if (!targets.empty()) return;
    result_.problems.push_back({Kind::unknown_name,
                                {owner},
                                target,
                                concat("system ", reason, ", but no system or group is called `", target,
                                       "`; correct the name or remove the constraint")});
  }

  void check_phases(const Constraint& constraint, SystemIndex owner, SystemIndex other,
                    const std::string& reason) {
    const std::optional<Phase> theirs = systems_[other].phase;
    if (theirs && (phase_ < *theirs) == constraint.owner_goes_first) return;
    const std::string when = theirs ? concat("in ", to_string(*theirs)) : "on call";
    result_.problems.push_back(
        {Kind::other_phase,
         {owner, other},
         name(other),
         concat("system ", reason, ", but it runs in ", to_string(phase_), " and `", name(other), "` runs ",
                when, "; put them in one phase or remove the constraint")});
  }

  // Includes `start`.
  std::vector<bool> reachable_from(SystemIndex start) const {
    std::vector<bool> reached(systems_.size());
    reached[start] = true;
    for (std::vector<SystemIndex> stack{start}; !stack.empty();) {
      const SystemIndex system = stack.back();
      stack.pop_back();
      for (const SystemIndex next : successors_[system]) {
        if (!reached[next]) stack.push_back(next);
        reached[next] = true;
      }
    }
    return reached;
  }

  void sort() {
    std::vector<std::uint32_t> waiting_for(systems_.size());
    for (const OrderEdge& edge : result_.edges) ++waiting_for[edge.second];
    std::set<SystemIndex> ready;
    for (const SystemIndex system : members_) {
      if (waiting_for[system] == 0) ready.insert(system);
    }
    while (!ready.empty()) {
      const SystemIndex system = ready.extract(ready.begin()).value();
      result_.order.push_back(system);
      for (const SystemIndex next : successors_[system]) {
        if (--waiting_for[next] == 0) ready.insert(next);
      }
    }
  }

  // Every system that the sort left over waits for another such, so walking backwards must come round.
  std::vector<const OrderEdge*> find_cycle() const {
    const std::set<SystemIndex> sorted(result_.order.begin(), result_.order.end());
    std::map<SystemIndex, const OrderEdge*> blocker;
    for (const OrderEdge& edge : result_.edges) {
      if (!sorted.contains(edge.first)) blocker.emplace(edge.second, &edge);
    }
    SystemIndex system = blocker.begin()->first;
    for (std::size_t i = 0; i < blocker.size(); ++i) system = blocker[system]->first;
    std::vector<const OrderEdge*> cycle{blocker[system]};
    while (cycle.back()->first != system) cycle.push_back(blocker[cycle.back()->first]);
    std::reverse(cycle.begin(), cycle.end());
    const auto earlier = [](const OrderEdge* a, const OrderEdge* b) { return a->first < b->first; };
    std::rotate(cycle.begin(), std::min_element(cycle.begin(), cycle.end(), earlier), cycle.end());
    return cycle;
  }

  void report_cycle() {
    OrderProblem problem{.kind = Kind::cycle};
    std::string path;
    std::vector<std::string> reasons;
    for (const OrderEdge* edge : find_cycle()) {
      problem.systems.push_back(edge->first);
      path += concat(name(edge->first), " -> ");
      reasons.push_back(edge->reason);
    }
    problem.message =
        concat("the order of ", to_string(phase_), " has a cycle: ", path, name(problem.systems.front()),
               " (", join_text(reasons, "; "), "); remove one of these constraints");
    result_.problems.push_back(std::move(problem));
    result_.order.clear();
  }

  // For each system, itself and those that a path leads to or from.
  std::vector<SystemSet> ordered_systems() const {
    std::vector<SystemSet> earlier(systems_.size());
    for (const SystemIndex system : members_) (earlier[system] = SystemSet(systems_.size())).add(system);
    std::vector<SystemSet> later = earlier;
    for (const SystemIndex system : result_.order) {
      for (const SystemIndex next : successors_[system]) earlier[next].add(earlier[system]);
    }
    std::for_each(result_.order.rbegin(), result_.order.rend(), [&](SystemIndex system) {
      for (const SystemIndex next : successors_[system]) later[system].add(later[next]);
    });
    for (const SystemIndex system : members_) later[system].add(earlier[system]);
    return later;
  }

  void explain_edges(const Uses& uses) {
    std::vector<std::vector<SystemIndex>> neighbours = successors_;
    for (const OrderEdge& edge : result_.edges) neighbours[edge.second].push_back(edge.first);
    Causes settled;
    for (const auto& [resource, users] : uses) {
      for (const auto& [writer, use] : users) {
        if (!use.writes) continue;
        for (const SystemIndex other : neighbours[writer]) {
          const auto found = users.find(other);
          if (found != users.end() && found->second.reads)
            note_cause(settled, resource, writer, other, found->second);
        }
      }
    }
    for (OrderEdge& edge : result_.edges) edge.conflict = settled[std::minmax(edge.first, edge.second)];
  }

  Causes unordered_pairs(const Uses& uses) const {
    const std::vector<SystemSet> ordered = ordered_systems();
    Causes conflicts;
    for (const auto& [resource, users] : uses) {
      SystemSet readers(systems_.size());
      for (const auto& [system, use] : users) {
        if (use.reads) readers.add(system);
      }
      for (const auto& [writer, use] : users) {
        if (!use.writes) continue;
        for (const SystemIndex other : readers.without(ordered[writer])) {
          note_cause(conflicts, resource, writer, other, users.at(other));
          if (conflicts.size() == kMostConflicts) return conflicts;
        }
      }
    }
    return conflicts;
  }

  void note_cause(Causes& causes, const Resource& resource, SystemIndex writer, SystemIndex other,
                  Use other_use) const {
    std::string& cause = causes[std::minmax(writer, other)];
    if (cause.empty()) cause = describe(resource, writer, other, other_use);
  }

  void find_conflicts() {
    Uses uses;
    for (const SystemIndex system : members_) {
      for (const Access& access : systems_[system].access)
        note_access(catalog_.tables[access.table], access, system, uses);
    }
    explain_edges(uses);
    for (const auto& [pair, cause] : unordered_pairs(uses)) {
      result_.problems.push_back({Kind::conflict,
                                  {pair.first, pair.second},
                                  "",
                                  concat(cause, ", and nothing orders them in ", to_string(phase_),
                                         "; add `after: [", name(pair.first), "]` or `before: [",
                                         name(pair.first), "]` to `", name(pair.second), "`")});
    }
  }

  std::string describe(const Resource& resource, SystemIndex writer, SystemIndex other, Use other_use) const {
    const TableInfo& table = catalog_.tables[resource.first];
    if (!resource.second) {
      return concat("system `", name(writer), "` sends ", table.name, " events, which `", name(other),
                    "` reads");
    }
    return concat("system `", name(writer), "` writes ", table.name, ".",
                  table.columns[*resource.second].name, ", which `", name(other),
                  other_use.writes ? "` also writes" : "` reads");
  }

  const Catalog& catalog_;
  std::span<const SystemInfo> systems_;
  Phase phase_;
  std::vector<SystemIndex> members_;
  /// The systems that each name stands for: that of a system, or of a group.
  std::map<std::string_view, std::vector<SystemIndex>> called_;
  std::vector<std::vector<SystemIndex>> successors_;
  PhaseOrder result_;
};

}  // namespace

bool is_in_group(const SystemInfo& system, std::string_view group) {
  return !group.empty() && system.group.starts_with(group) &&
         (system.group.size() == group.size() || system.group[group.size()] == '.');
}

PhaseOrder order_phase(const Catalog& catalog, std::span<const SystemInfo> systems, Phase phase) {
  return Orderer(catalog, systems, phase).run();
}

}  // namespace tidepool::detail
