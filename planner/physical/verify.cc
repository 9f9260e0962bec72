// What each physical operator requires.
#include "planner/physical/verify.h"

#include "planner/logical/read_check.h"

namespace tidepool::planner {
namespace {

// Each check takes the names in sight ahead of its operator, and returns those that its rows give.
class PhysicalVerifier {
 public:
  PhysicalVerifier(const Context& context, ReadCheck& check) : context_(context), check_(check) {}

  Names check(const Plan& plan, const Names& around) {
    check_.require(plan.rows >= 0 && plan.cost >= 0, "an estimate is negative or no number");
    for (const Plan& part : plan.prechecks) check(part, around);
    Names seen = std::visit([&](const auto& node) { return this->check(node, plan, around); }, plan.node);
    check_.tests(plan.filters, seen);
    return seen;
  }

 private:
  bool has_children(const Plan& plan, std::size_t count) {
    return check_.require(plan.children.size() == count, "an operator has the wrong number of children");
  }
  Names input(const Plan& plan, const Names& around) {
    return has_children(plan, 1) ? check(plan.children[0], around) : around;
  }

  // For an access path, whose keys are computed before its row is there.
  Names access(sql::AliasId alias, const Plan& plan, Names seen) {
    has_children(plan, 0);
    for_each_own_expr({.node = plan.node}, [&](const sql::Expr& expr) { check_.reads(expr, seen); });
    if (check_.has_alias(alias)) check_.require(seen.aliases.insert(alias).second, "an alias is read twice");
    return seen;
  }

  Names check(const SingleRow& /*node*/, const Plan& plan, const Names& around) {
    has_children(plan, 0);
    return around;
  }
  Names check(const DirectLookup& node, const Plan& plan, const Names& around) {
    return access(node.alias, plan, around);
  }
  Names check(const ListedLookup& node, const Plan& plan, const Names& around) {
    check_.require(!node.ids.empty(), "a list of ids is empty");
    return access(node.alias, plan, around);
  }
  Names check(const IdRange& node, const Plan& plan, const Names& around) {
    return access(node.alias, plan, around);
  }
  Names check(const ProbeUnion& node, const Plan& plan, Names seen) {
    for (const Plan& arm : plan.children)
      check_.require(probes(arm) && check(arm, seen).aliases.contains(node.alias),
                     "a union is not of probes");
    seen.aliases.insert(node.alias);
    return seen;
  }
  Names check(const CheckFaults& /*node*/, const Plan& plan, const Names& around) {
    if (!has_children(plan, 2)) return around;
    check(plan.children[1], around);
    return check(plan.children[0], around);
  }
  Names check(const Scan& node, const Plan& plan, const Names& around) {
    if (check_.has_alias(node.alias)) {
      const TableInfo& table = context_.table_of(node.alias);
      check_.require(table.residency == Residency::disk || node.pushed.empty(),
                     "a table in memory is scanned as if it were on disk");
      check_.require(table.kind == TableKind::persistent || !node.descending,
                     "a frame table is scanned backwards");
    }
    return access(node.alias, plan, around);
  }
  Names check(const IndexAccess& node, const Plan& plan, const Names& around) {
    if (!check_.has_alias(node.alias)) return around;
    const std::vector<IndexInfo>& indexes = context_.table_of(node.alias).indexes;
    const bool has_bounds = node.lower || node.upper;
    const std::size_t columns = node.equal.size() + (has_bounds ? 1 : 0) + (node.any_of.empty() ? 0 : 1);
    check_.require(node.index < indexes.size() && columns <= indexes[node.index].columns.size(),
                   "a key does not fit its index");
    return access(node.alias, plan, around);
  }
  Names check(const BoxAccess& node, const Plan& plan, const Names& around) {
    if (!check_.has_alias(node.alias)) return around;
    const std::vector<GridInfo>& grids = context_.table_of(node.alias).grids;
    const bool fits = node.grid < grids.size() && node.low.size() == grids[node.grid].axes.size() &&
                      node.high.size() == node.low.size();
    return check_.require(fits, "a box does not fit its grid") ? access(node.alias, plan, around) : around;
  }
  Names check(const NearbyAccess& node, const Plan& plan, const Names& around) {
    const std::vector<std::optional<sql::Expr>> sides(node.centre.size());
    return check(BoxAccess{node.alias, node.grid, sides, sides}, plan, around);
  }
  Names check(const RowCount& node, const Plan& plan, Names seen) {
    has_children(plan, 0);
    check_.has_alias(node.alias);
    seen.variables.insert(node.variables.begin(), node.variables.end());
    return seen;
  }
  Names check(const sql::GenerateSource& node, const Plan& plan, Names seen) {
    has_children(plan, 0);
    check_.reads(node.count, seen);
    seen.variables.insert(node.variable);
    if (node.element) seen.variables.insert(*node.element);
    return seen;
  }

  Names check(const AlignedJoin& /*node*/, const Plan& plan, Names seen) {
    check_.require(plan.children.size() > 1, "an operator has the wrong number of children");
    std::set<DomainIndex> domains;
    for (const Plan& child : plan.children) {
      const auto* scan = std::get_if<Scan>(&child.node);
      const bool has_chunks = scan != nullptr && check_.has_alias(scan->alias) &&
                              context_.table_of(scan->alias).kind == TableKind::ephemeral;
      if (has_chunks) domains.insert(context_.table_of(scan->alias).domain);
      check_.require(has_chunks && domains.size() == 1, "an aligned join is not of scans of one domain");
      seen = check(child, seen);
    }
    return seen;
  }
  Names check(const LoopJoin& /*node*/, const Plan& plan, const Names& around) {
    return has_children(plan, 2) ? check(plan.children[1], check(plan.children[0], around)) : around;
  }
  void check_keys(const std::vector<sql::Expr>& probe, const Names& probing,
                  const std::vector<sql::Expr>& build, const Names& built) {
    check_.require(probe.size() == build.size(), "the sides of a hash table's key differ in width");
    check_.reads(probe, probing);
    check_.reads(build, built);
  }
  Names check(const HashJoin& node, const Plan& plan, const Names& around) {
    if (!has_children(plan, 2)) return around;
    Names seen = check(plan.children[0], around);
    const Names built = check(plan.children[1], around);
    check_keys(node.probe_keys, seen, node.build_keys, built);
    seen.add(built);
    check_.tests(node.conditions, seen);
    return seen;
  }
  Names check(const OuterJoin& node, const Plan& plan, const Names& around) {
    return check(node.join, plan, around);
  }
  Names check(const BitmapJoin& node, const Plan& plan, const Names& around) {
    if (!has_children(plan, 2)) return around;
    Names seen = check(plan.children[0], around);
    check_.reads(node.key, seen);
    check_.require(check(plan.children[1], around).aliases.contains(node.alias),
                   "a bitmap is not of its alias");
    seen.aliases.insert(node.alias);
    return seen;
  }
  Names check(const HashedLookup& node, const Plan& plan, const Names& around) {
    Names built = input(plan, {});
    check_keys(node.probe_keys, around, node.build_keys, built);
    built.add(around);
    return built;
  }
  Names check(const SetChain& node, const Plan& plan, const Names& around) {
    if (!has_children(plan, node.inputs.size())) return around;
    Names seen = around;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      check_.reads(node.inputs[i].values, check(plan.children[i], node.loops() ? seen : around));
      seen.variables.insert(node.variables.begin(), node.variables.end());
    }
    check_.require(!node.uses_bitmaps || node.variables.size() == 1, "a bitmap holds more than one column");
    return seen;
  }

  // A system's join of a pipeline has an empty one in place of that pipeline's plan.
  Names check(const Project& node, const Plan& plan, const Names& around) {
    Names seen = node.outputs.empty() && plan.children.empty() ? around : input(plan, around);
    check_.define(node.outputs, seen);
    return seen;
  }
  Names check(const DenseAggregate& node, const Plan& plan, const Names& around) {
    check_.require(!node.finders.empty(), "nothing finds the groups of a dense aggregate");
    return check(node.aggregate, plan, around);
  }
  Names check(const IndexGroupSlice& node, const Plan& plan, const Names& around) {
    check_.require(has_children(plan, 1) && std::holds_alternative<IndexAccess>(plan.children[0].node),
                   "groups are skipped other than in an index");
    return check(GroupSliceStep{node.keys, {}, node.slice}, plan, around);
  }
  Names check(const sql::Pick& node, const Plan& plan, const Names& around) {
    return check(PickStep{node}, plan, around);
  }
  Names check(const SortStep& node, const Plan& plan, const Names& around) {
    if (!node.reach_power) return check(LogicalStep(node), plan, around);
    if (!has_children(plan, 2)) return around;
    check_.step(node, check(plan.children[1], around), around);
    return check_.step(node, check(plan.children[0], around), around);
  }
  Names check(const LogicalStep& step, const Plan& plan, const Names& around) {
    return check_.step(step, input(plan, around), around);
  }

  const Context& context_;
  ReadCheck& check_;
};

}  // namespace

Status verify(const Context& context, const sql::Pipeline& pipeline, const Plan& plan) {
  ReadCheck check(context, pipeline);
  const Names seen = PhysicalVerifier(context, check).check(plan, {});
  for (const sql::Output& output : pipeline.outputs) check.reads(output.value, seen);
  return check.verdict("physical plan");
}

Status verify_clause(const Context& context, const Plan& plan) {
  const Names own = names_provided_by(plan);
  Names others;
  for (sql::AliasId alias = 0; alias < context.symbols.aliases.size(); ++alias) {
    if (!own.aliases.contains(alias)) others.aliases.insert(alias);
  }
  for (sql::VariableId variable = 0; variable < context.symbols.variables.size(); ++variable) {
    if (!own.variables.contains(variable)) others.variables.insert(variable);
  }
  ReadCheck check(context, std::move(others));
  PhysicalVerifier(context, check).check(plan, {});
  return check.verdict("physical plan");
}

}  // namespace tidepool::planner
