// Describes physical plans, and the clauses of systems and commands.
#include "planner/explain/explain.h"

#include <algorithm>

#include <span>

#include "planner/cost/costs.h"
#include "planner/cost/estimates.h"
#include "sql/bound_text.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

using detail::concat;

void append(std::string& text, std::string_view separator, const std::string& more) {
  if (!more.empty()) text += concat(text.empty() ? "" : separator, more);
}

template <class Items, class Describe>
std::string listed(const Items& items, Describe describe, std::string_view separator = ", ") {
  std::string text;
  for (const auto& item : items) append(text, separator, describe(item));
  return text;
}

std::string store_of(const TableInfo& table) {
  switch (table.kind) {
    case TableKind::persistent:
      if (table.backing == Backing::view) return "view";
      return table.residency == Residency::disk ? "persistent, on disk" : "persistent, in memory";
    case TableKind::event: return "events";
    case TableKind::singleton: return "singleton";
    case TableKind::ephemeral: break;
  }
  return table.layout == Layout::aligned  ? "ephemeral"
         : table.layout == Layout::packed ? "ephemeral, packed"
                                          : "external";
}

class Explainer {
 public:
  Explainer(const Catalog& catalog, const sql::Routine& routine, const RoutinePlan& plans)
      : catalog_(catalog), routine_(routine), plans_(plans) {}

  std::string text(const sql::Expr& expr) const { return sql::expr_text(catalog_, routine_, expr); }

  Explanation explain(const Plan& plan) const {
    Explanation node = std::visit([&](const auto& op) { return describe(op, plan); }, plan.node);
    if (!plan.filters.empty()) append(node.detail, " ", "where " + conjunction(plan.filters));
    if (plan.is_shared) append(node.detail, " ", "(shared by workers)");
    node.rows = plan.rows;
    node.cost = plan.cost;
    node.rejected = plan.rejected;
    node.meter = plan.meter;
    for (const Plan& child : plan.children) node.children.push_back(explain(child));
    if (std::holds_alternative<CheckFaults>(plan.node)) {
      node.children.back() = {.op = "Recheck",
                              .detail = "only after a `try` has faulted",
                              .children = {node.children.back()},
                              .role = Explanation::Role::alternative};
    }
    if (std::holds_alternative<SortStep>(plan.node) && plan.children.size() > 1) {
      node.children.back() = {.op = "Alternative",
                              .detail = "taken if the search meets too many rows",
                              .children = {node.children.back()},
                              .role = Explanation::Role::alternative};
    }
    for_each_own_expr(plan, [&](const sql::Expr& expr) { add_subqueries(expr, node); });
    for (const Plan& part : plan.prechecks) {
      node.children.push_back({.op = "Precheck",
                               .detail = "ends the join at once if this has no row",
                               .children = {explain(part)},
                               .role = Explanation::Role::alternative});
    }
    return node;
  }

  Explanation explain(const sql::Apply& apply) const {
    Explanation step{.op = "Apply", .detail = effects(apply.effects)};
    if (apply.rows) step.children.push_back(explain(plans_.pipelines.at(&*apply.rows)));
    for_each_expr(apply.effects, [&](const sql::Expr& expr) { add_subqueries(expr, step); });
    for_each_clause(apply.effects, [&](const sql::Clause& clause) {
      if (const auto* inner = std::get_if<sql::InnerCommand>(&clause.node))
        step.children.push_back(explain(inner->name, *inner->body));
    });
    return step;
  }

  Explanation explain(const std::string& title, const sql::CommandBody& command) const {
    Explanation root{.op = "Command", .detail = title};
    for (const auto& statement : command.statements) {
      Explanation& step = root.children.emplace_back();
      if (const auto* require = std::get_if<sql::Require>(&statement)) {
        step = {.op = "Require", .detail = concat(text(require->condition), " else ", require->failure)};
        add_subqueries(require->condition, step);
        continue;
      }
      step = explain(std::get<sql::Apply>(statement));
    }
    if (command.result) {
      root.children.push_back({.op = "Return", .detail = text(*command.result)});
      add_subqueries(*command.result, root.children.back());
    }
    return root;
  }

  Explanation explain(const sql::SystemJoin& join) const {
    const auto* nested = std::get_if<sql::NestedSource>(&join.source);
    return explain(nested != nullptr ? plans_.pipelines.at(nested->pipeline.get()) : plans_.joins.at(&join));
  }

  // Adds the subqueries of a clause that is no join, and the joins in its arms.
  void add_inner_plans(const sql::Clause& clause, Explanation& parent) const {
    if (const auto* choice = std::get_if<sql::Match>(&clause.node)) {
      for (const sql::Match::Arm& arm : choice->arms) {
        if (arm.guard) add_subqueries(*arm.guard, parent);
        for (const sql::Clause& inner : arm.body) add_inner_plans(inner, parent);
      }
    } else if (const auto* join = std::get_if<sql::SystemJoin>(&clause.node)) {
      parent.children.push_back(explain(*join));
    } else {
      for_each_expr(std::vector{clause}, [&](const sql::Expr& expr) { add_subqueries(expr, parent); });
    }
  }

  // A derived column's subqueries are shown where the column is read.
  void add_subqueries(const sql::Expr& expr, Explanation& parent) const {
    for_each_node(expr, [&](const sql::Expr& node) {
      const auto* variable = std::get_if<sql::VariableRead>(&node.node);
      const sql::Expr* derived = variable != nullptr ? plans_.definitions.find(variable->variable) : nullptr;
      if (derived != nullptr && shown_.insert(derived).second) add_subqueries(*derived, parent);
      const auto* subquery = std::get_if<sql::Subquery>(&node.node);
      if (subquery != nullptr) {
        Explanation inner = explain(plans_.pipelines.at(subquery->pipeline.get()));
        parent.children.push_back({.op = "Subquery",
                                   .rows = inner.rows,
                                   .cost = inner.cost,
                                   .children = {inner},
                                   .role = Explanation::Role::subquery});
      }
    });
  }

  std::string effect(const sql::Clause& clause) const {
    const auto table = [&](TableIndex index) { return catalog_.tables[index].name; };
    return match(
        clause.node, [&](const sql::Filter& node) { return "filter " + text(node.predicate); },
        [&](const sql::Derive& node) { return "let " + names(node.definitions); },
        [&](const sql::SystemJoin& node) { return "join " + source_name(node.source); },
        [&](const sql::Draw& node) { return "draw " + name(node.variable); },
        [&](const sql::Match& node) {
          return concat(node.arms.size() == 1 && !node.arms[0].guard ? "{ " : "match { ",
                        listed(
                            node.arms, [&](const sql::Match::Arm& arm) { return effects(arm.body); }, " | "),
                        " }");
        },
        [&](const sql::Set& node) {
          return "set " +
                 listed(node.assignments, [&](const sql::Assignment& item) { return text(item.place); });
        },
        [&](const sql::SendEvent& node) { return "event " + table(node.table); },
        [&](const sql::Insert& node) { return "insert " + table(node.table); },
        [&](const sql::Upsert& node) { return "upsert " + table(node.table); },
        [&](const sql::ChangeEntity& node) {
          constexpr std::array kVerbs = {"delete ",         "delete entity of ", "enable ",
                                         "disable ",        "enable entity of ", "disable entity of ",
                                         "clone entity of "};
          return kVerbs[static_cast<std::size_t>(node.kind)] + table(node.table);
        },
        [](const sql::CallCommand& node) { return "call " + node.name; },
        [](const sql::InnerCommand& node) { return "command " + node.name; },
        [](const sql::Print&) { return std::string("print"); },
        [&](const sql::Return& node) { return "return " + text(node.value); },
        [&](const sql::EraseRow& node) { return "delete " + table_of(node.alias).name; });
  }

  std::string effects(const std::vector<sql::Clause>& clauses) const {
    return listed(
        clauses, [&](const sql::Clause& clause) { return effect(clause); }, "; ");
  }

 private:
  const TableInfo& table_of(sql::AliasId alias) const {
    return catalog_.tables[routine_.symbols.aliases[alias].table];
  }
  std::string name(sql::VariableId variable) const { return routine_.symbols.variables[variable].name; }
  std::string source_name(const sql::Source& source) const {
    const auto* table = std::get_if<sql::TableSource>(&source);
    if (table != nullptr) return table_of(table->alias).name;
    const auto* numbers = std::get_if<sql::GenerateSource>(&source);
    return numbers == nullptr ? "a pipeline" : numbers->element ? "items" : "generate";
  }
  std::string texts(const std::vector<sql::Expr>& exprs) const {
    return listed(exprs, [&](const sql::Expr& expr) { return text(expr); });
  }
  std::string conjunction(const std::vector<sql::Expr>& tests, bool follows_others = false) const {
    const auto term = [&](const sql::Expr& test) {
      const auto* operation = std::get_if<sql::Operation>(&test.node);
      const bool is_loose =
          operation != nullptr && sql::info_of(*operation).precedence < sql::Precedence::logical_and;
      return is_loose && (tests.size() > 1 || follows_others) ? concat("(", text(test), ")") : text(test);
    };
    return listed(tests, term, " && ");
  }
  std::string names(const std::vector<sql::Definition>& definitions) const {
    return listed(definitions, [&](const sql::Definition& item) { return name(item.variable); });
  }
  std::string values(const std::vector<sql::Definition>& definitions) const {
    return listed(definitions, [&](const sql::Definition& item) { return text(item.value); });
  }
  std::string keys(const Ordering& order) const {
    return listed(order.keys, [&](const sql::SortKey& key) {
      return concat(key.descending ? "-" : "", text(plans_.definitions.resolve(key.value)));
    });
  }
  std::string window(const sql::Slice& slice) const {
    std::string words = slice.take ? text(*slice.take) : "all";
    return slice.skip ? concat(words, " after ", text(*slice.skip)) : words;
  }

  Explanation access(std::string op, sql::AliasId alias, const std::string& how = "") const {
    const TableInfo& table = table_of(alias);
    std::string detail = routine_.symbols.aliases[alias].name;
    if (detail == table.name) detail.clear();
    append(detail, " ", how);
    return {.op = std::move(op), .table = table.name, .detail = detail, .store = store_of(table)};
  }
  std::string pushed(sql::AliasId alias, const std::vector<PushedTest>& tests) const {
    const std::string columns =
        listed(tests, [&](const PushedTest& test) { return table_of(alias).columns[test.column].name; });
    return tests.empty() ? "" : concat("(pushes down ", columns, ")");
  }
  bool on_disk(sql::AliasId alias) const { return table_of(alias).residency == Residency::disk; }

  static Explanation describe(const SingleRow& /*op*/, const Plan& /*plan*/) { return {.op = "SingleRow"}; }
  static Explanation describe(const AlignedJoin& /*op*/, const Plan& /*plan*/) {
    return {.op = "AlignedJoin"};
  }

  Explanation describe(const Scan& op, const Plan& /*plan*/) const {
    std::string how = op.descending ? "descending" : "";
    append(how, " ", pushed(op.alias, op.pushed));
    const bool chunked = table_of(op.alias).kind == TableKind::ephemeral;
    return access(chunked ? "ChunkScan" : on_disk(op.alias) ? "SqliteScan" : "TableScan", op.alias, how);
  }

  Explanation describe(const DirectLookup& op, const Plan& /*plan*/) const {
    return access(on_disk(op.alias) ? "SqliteProbe" : "DirectLookup", op.alias,
                  concat(op.key.type.kind == TypeKind::handle ? "by handle " : "by id ", text(op.key)));
  }

  Explanation describe(const ListedLookup& op, const Plan& /*plan*/) const {
    return access(on_disk(op.alias) ? "SqliteProbe" : "DirectLookup", op.alias,
                  concat("by id in (", texts(op.ids), ")"));
  }

  Explanation describe(const IdRange& op, const Plan& /*plan*/) const {
    return access("DirectLookup", op.alias, concat("by id from ", text(op.low), " to ", text(op.high)));
  }

  Explanation describe(const ProbeUnion& op, const Plan& /*plan*/) const {
    return access("ProbeUnion", op.alias);
  }

  static Explanation describe(const CheckFaults& /*op*/, const Plan& /*plan*/) {
    return {.op = "CheckFaults"};
  }

  Explanation describe(const RowCount& op, const Plan& /*plan*/) const {
    return access("RowCount", op.alias);
  }

  Explanation describe(const BitmapJoin& op, const Plan& /*plan*/) const {
    return {
        .op = "BitmapJoin",
        .detail = concat("on ", text(op.key), " among the ids of ", routine_.symbols.aliases[op.alias].name)};
  }

  Explanation describe(const DenseAggregate& op, const Plan& plan) const {
    std::string detail = describe(op.aggregate, plan).detail;
    if (op.regroups())
      detail += ", first by " +
                listed(op.finders, [&](const DenseAggregate::Finder& finder) { return text(finder.value); });
    return {.op = "DenseAggregate", .detail = detail};
  }

  Explanation describe(const IndexAccess& op, const Plan& /*plan*/) const {
    const TableInfo& table = table_of(op.alias);
    const IndexInfo& index = table.indexes[op.index];
    const auto column = [&](std::size_t position) { return table.columns[index.columns[position]].name; };
    std::string key;
    for (std::size_t i = 0; i < op.equal.size(); ++i)
      append(key, ", ", concat(column(i), " == ", text(op.equal[i])));
    const std::size_t next = op.equal.size();
    if (!op.any_of.empty()) append(key, ", ", concat(column(next), " in (", texts(op.any_of), ")"));
    if (op.lower)
      append(key, ", ", concat(column(next), op.lower->inclusive ? " >= " : " > ", text(op.lower->value)));
    if (op.upper)
      append(key, ", ", concat(column(next), op.upper->inclusive ? " <= " : " < ", text(op.upper->value)));
    if (op.descending) append(key, ", ", "descending");
    if (op.as_scanned) append(key, ", ", "in id order");
    Explanation node =
        access(on_disk(op.alias)    ? "SqliteProbe"
               : op.is_probe(table) ? "IndexProbe"
                                    : "IndexRange",
               op.alias, concat("using ", index.name, key.empty() ? "" : concat(" (", key, ")")));
    append(node.detail, " ", pushed(op.alias, op.pushed));
    node.index = index.name;
    return node;
  }

  Explanation describe(const BoxAccess& op, const Plan& /*plan*/) const {
    const GridInfo& grid = table_of(op.alias).grids[op.grid];
    Explanation node =
        access("IndexRange", op.alias,
               concat("using ", grid.name, " (a box of the grid", op.in_id_order ? ", in id order)" : ")"));
    node.index = grid.name;
    return node;
  }

  Explanation describe(const NearbyAccess& op, const Plan& /*plan*/) const {
    const GridInfo& grid = table_of(op.alias).grids[op.grid];
    Explanation node = access("IndexRange", op.alias, concat("using ", grid.name, " (the grid, outward)"));
    node.index = grid.name;
    return node;
  }

  Explanation describe(const sql::Pick& op, const Plan& /*plan*/) const {
    return {.op = "Pick", .detail = concat("by ", text(op.weight), " using ", text(op.random))};
  }

  Explanation describe(const sql::GenerateSource& op, const Plan& /*plan*/) const {
    if (op.element) return {.op = "Items", .detail = text(op.count)};
    return {.op = "Generate", .detail = concat(name(op.variable), " below ", text(op.count))};
  }

  static Explanation describe(const LoopJoin& op, const Plan& plan) {
    return {.op = probes(plan.children[1]) ? "ProbeJoin" : "NestedLoopJoin", .detail = op.left ? "left" : ""};
  }

  std::string predicate(const HashJoin& op) const {
    std::string on;
    for (std::size_t i = 0; i < op.probe_keys.size(); ++i) {
      append(on, " && ", concat(text(op.probe_keys[i]), " == ", text(op.build_keys[i])));
    }
    append(on, " && ", conjunction(op.conditions, !on.empty()));
    return on.empty() ? "on true" : "on " + on;
  }

  Explanation describe(const HashJoin& op, const Plan& /*plan*/) const {
    if (op.probe_keys.empty())
      return {.op = "NestedLoopJoin",
              .detail = concat(op.left ? "left " : "", "over kept rows",
                               op.conditions.empty() ? "" : " " + predicate(op))};
    return {.op = "HashJoin", .detail = concat(op.left ? "left " : "", predicate(op))};
  }

  Explanation describe(const OuterJoin& op, const Plan& /*plan*/) const {
    return {.op = op.join.probe_keys.empty() ? "NestedLoopJoin" : "HashJoin",
            .detail = concat(op.join.left ? "full " : "right ", predicate(op.join))};
  }

  Explanation describe(const HashedLookup& op, const Plan& /*plan*/) const {
    return {.op = "HashedLookup",
            .detail = predicate({.probe_keys = op.probe_keys, .build_keys = op.build_keys})};
  }

  static Explanation describe(const SetChain& op, const Plan& /*plan*/) {
    if (op.loops()) return {.op = "Loop", .detail = op.inputs.back().all ? "keeping repeats" : ""};
    return {.op = op.only_appends() ? "Append"
                  : op.uses_bitmaps ? "BitmapSetOperation"
                                    : "HashSetOperation",
            .detail = listed(std::span(op.inputs).subspan(1), [&](const SetChain::Input& input) {
              return sql::set_operator_text(input.operation, input.all);
            })};
  }

  Explanation describe(const WindowStep& op, const Plan& /*plan*/) const {
    std::string detail =
        listed(op.window.calls, [&](const sql::WindowCall& call) { return name(call.call.variable); });
    if (!op.window.order.empty()) append(detail, " ", "by " + keys({op.window.order}));
    if (!op.window.keys.empty()) append(detail, " ", "for each " + texts(op.window.keys));
    return {.op = "Window", .detail = detail};
  }

  Explanation describe(const Project& op, const Plan& /*plan*/) const {
    return {.op = "Project", .detail = names(op.outputs)};
  }

  Explanation describe(const sql::Aggregate& op, const Plan& /*plan*/) const {
    std::string detail = listed(op.calls, [&](const sql::AggregateCall& call) {
      return concat(sql::spelling_of(call.function), call.distinct ? "(distinct " : "(",
                    call.argument ? text(*call.argument) : "", ")");
    });
    if (!op.keys.empty()) append(detail, " ", "by " + values(op.keys));
    return {.op = op.keys.empty() ? "Aggregate" : "HashAggregate", .detail = detail};
  }

  Explanation describe(const SortStep& op, const Plan& /*plan*/) const {
    if (!op.slice) return {.op = "Sort", .detail = "by " + keys(op.order)};
    return {.op = "TopN",
            .detail =
                concat(window(*op.slice), " by ", keys(op.order), op.is_presorted ? ", stopping early" : "")};
  }

  Explanation describe(const sql::Slice& op, const Plan& /*plan*/) const {
    return {.op = "Limit", .detail = window(op)};
  }

  Explanation describe(const GroupSliceStep& op, const Plan& /*plan*/) const {
    return {.op = "GroupSort",
            .detail = concat(window(op.slice), " by ", keys(op.order), " for each ", values(op.keys))};
  }

  Explanation describe(const IndexGroupSlice& op, const Plan& /*plan*/) const {
    return {.op = "GroupLimit", .detail = concat(window(op.slice), " for each ", values(op.keys))};
  }

  const Catalog& catalog_;
  const sql::Routine& routine_;
  const RoutinePlan& plans_;
  mutable std::set<const sql::Expr*> shown_;
};

}  // namespace

Explanation explain_query(const Catalog& catalog, const sql::Query& query, const RoutinePlan& plans) {
  const Explainer explainer(catalog, query, plans);
  Explanation root = explainer.explain(plans.pipelines.at(&query.pipeline));
  if (const std::optional<Alternative>& other = plans.alternative) {
    const auto name = [&](sql::AliasId alias) {
      return catalog.tables[query.symbols.aliases[alias].table].name;
    };
    const std::string bound = other->ratio < 1 ? concat("1/", rounded(1 / other->ratio), " of")
                                               : concat(rounded(other->ratio), " times");
    root.children.push_back({.op = "Alternative",
                             .detail = concat("taken at the call if ", name(other->small), " has under ",
                                              bound, " the rows of ", name(other->large)),
                             .children = {explainer.explain(other->plan)},
                             .role = Explanation::Role::alternative});
  }
  for (const sql::Output& output : query.pipeline.outputs) explainer.add_subqueries(output.value, root);
  return root;
}

Explanation explain_command(const Catalog& catalog, const sql::Command& command, const RoutinePlan& plans) {
  const Explainer explainer(catalog, command, plans);
  return explainer.explain(command.name, command);
}

Explanation explain_system(const Context& context, const sql::System& system, const RoutinePlan& plans) {
  const Explainer explainer(context.schema.catalog, system, plans);
  if (system.statement) return explainer.explain(*system.statement);
  Explanation current = explainer.explain(plans.driver);
  // Effects that follow each other share one step.
  bool is_applying = false;
  const auto wrap = [&](std::string op, double rows_each, double cost_each) {
    is_applying = false;
    const double rows = *current.rows * rows_each;
    const double cost = *current.cost + *current.rows * cost_each;
    current = {.op = std::move(op), .rows = rows, .cost = cost, .children = {std::move(current)}};
  };
  for (const sql::Clause& clause : system.clauses) {
    const auto* join = std::get_if<sql::SystemJoin>(&clause.node);
    if (const auto* filter = std::get_if<sql::Filter>(&clause.node)) {
      wrap("Filter", selectivity(context, filter->predicate), cost::kCompute);
      current.detail = explainer.text(filter->predicate);
      explainer.add_inner_plans(clause, current);
    } else if (join == nullptr) {
      if (!is_applying) wrap("Apply", 1, cost::kCompute);
      is_applying = true;
      append(current.detail, "; ", explainer.effect(clause));
      explainer.add_inner_plans(clause, current);
    } else if (const Plan& plan = plans.joins.at(join); !std::holds_alternative<SingleRow>(plan.node)) {
      wrap(probes(plan) ? "ProbeJoin" : "NestedLoopJoin", std::max(plan.rows, join->keeps_misses ? 1.0 : 0.0),
           plan.cost);
      current.detail = join->keeps_misses ? "left" : "";
      current.children.push_back(explainer.explain(*join));
    } else if (join->predicate) {
      wrap("Filter", plan.rows, plan.cost);
      current.detail = explainer.text(*join->predicate);
    } else {
      continue;
    }
    current.is_clause = plans.clause_meters.contains(&clause);
    if (current.is_clause) current.meter = plans.clause_meters.at(&clause);
  }
  wrap("System", 1, 0);
  current.role = Explanation::Role::system;
  return current;
}

}  // namespace tidepool::planner
