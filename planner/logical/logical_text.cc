// The words for each part of a logical plan.
#include "planner/logical/logical_text.h"

#include "sql/bound_text.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::planner {
namespace {

using detail::concat;

class LogicalText {
 public:
  LogicalText(const Catalog& catalog, const sql::Routine& routine) : parts_{catalog, routine} {}

  std::string text(const sql::Pipeline& pipeline, const LogicalPlan& plan,
                   const Definitions& definitions) && {
    print(plan, 2);
    if (!pipeline.outputs.empty()) line(2, "output " + parts_.list(pipeline.outputs));
    std::set<sql::VariableId> derived;
    for_each_expr(pipeline, [&](const sql::Expr& expr) {
      for_each_node(expr, [&](const sql::Expr& node) {
        const auto* read = std::get_if<sql::VariableRead>(&node.node);
        if (read != nullptr && definitions.find(read->variable) != nullptr) derived.insert(read->variable);
      });
    });
    for (const sql::VariableId variable : derived)
      line(2, "with " + parts_.text(sql::Definition{variable, *definitions.find(variable)}));
    return std::move(text_);
  }

 private:
  void line(std::size_t indent, const std::string& words) {
    text_ += concat(std::string(indent, ' '), words, "\n");
  }

  std::string tests(const std::vector<sql::Expr>& conjuncts) const {
    return conjuncts.empty() ? "" : " on " + parts_.list(conjuncts);
  }

  void print(const LogicalPlan& plan, std::size_t indent) {
    if (plan.relations.empty()) line(indent, "from one row");
    for (const Relation& relation : plan.relations) {
      const bool is_first = &relation == plan.relations.data();
      const char* verb = is_first        ? (plan.keeps_order ? "from, in order, " : "from ")
                         : relation.left ? "left join "
                                         : "join ";
      print(relation, verb, indent);
    }
    for (const sql::Expr& condition : plan.conditions) line(indent, "where " + parts_.text(condition));
    for (const sql::Expr& filter : plan.filters)
      line(indent, "after the joins, filter " + parts_.text(filter));
    for (const LogicalStep& step : plan.steps) line(indent, words(step));
    if (!plan.fault_check) return;
    line(indent, "if a `try` has faulted");
    print(plan.fault_check->plan[0], indent + 2);
    line(indent + 2, "test " + parts_.list(plan.fault_check->tests));
  }

  void print(const Relation& relation, const char* verb, std::size_t indent) {
    const auto head = [&](const std::string& source) {
      line(indent, concat(verb, source, tests(relation.on)));
    };
    match(
        relation.source,
        [&](const Subplan& subplan) {
          head("a subplan");
          print(subplan, indent + 2);
        },
        [&](const Combination& combination) {
          const auto* chain = std::get_if<SetChain>(&combination.how);
          const auto* pairing = std::get_if<OuterPairing>(&combination.how);
          head(chain != nullptr ? concat("set operations giving {", parts_.list(chain->variables), "}")
                                : concat(pairing->full ? "a full join" : "a right join", tests(pairing->on)));
          for (std::size_t i = 0; i < combination.inputs.size(); ++i) {
            line(indent + 2, chain == nullptr ? "input"
                                              : concat(sql::set_operator_text(chain->inputs[i].operation,
                                                                              chain->inputs[i].all),
                                                       " {", parts_.list(chain->inputs[i].values), "}"));
            print(combination.inputs[i], indent + 4);
          }
        },
        [&](const auto& source) { head(parts_.text(sql::Source(source))); });
  }

  void print(const Subplan& subplan, std::size_t indent) {
    print(subplan.plan[0], indent);
    if (!subplan.outputs.empty()) line(indent, "output " + parts_.list(subplan.outputs));
  }

  std::string ties(const std::vector<sql::Expr>& exprs) const {
    const auto spell = [&](const sql::Expr& tie) {
      const auto* read = std::get_if<sql::ColumnRead>(&tie.node);
      const bool is_position = read != nullptr && read->column == kRowPosition;
      return is_position ? concat("position(", parts_.routine.symbols.aliases[read->alias].name, ")")
                         : parts_.text(tie);
    };
    return exprs.empty() ? "" : concat(", ties by {", join_text(exprs, ", ", spell), "}");
  }

  std::string words(const LogicalStep& step) const {
    const auto stage = [&](const sql::Stage& node) { return parts_.text(node); };
    return match(
        step,
        [&](const SortStep& node) {
          return concat(stage(sql::Sort{node.order.keys}), node.slice ? " and " + stage(*node.slice) : "",
                        ties(node.order.ties));
        },
        [&](const GroupSliceStep& node) {
          return stage(sql::SlicePerGroup{node.keys, node.order.keys, node.slice}) + ties(node.order.ties);
        },
        [&](const WindowStep& node) { return stage(node.window) + ties(node.ties); },
        [&](const PickStep& node) { return stage(node.pick) + (node.order ? ties(node.order->ties) : ""); },
        [&](const auto& node) { return stage(node); });
  }

  sql::PartText parts_;
  std::string text_;
};

}  // namespace

std::string to_text(const Catalog& catalog, const sql::Routine& routine, const sql::Pipeline& pipeline,
                    const LogicalPlan& plan, const Definitions& definitions) {
  return LogicalText(catalog, routine).text(pipeline, plan, definitions);
}

}  // namespace tidepool::planner
