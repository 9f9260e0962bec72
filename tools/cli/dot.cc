// Plans and schedules as Graphviz graphs.
#include "tidepool/detail/concat.h"
#include "tools/cli/output.h"

namespace tidepool::cli {
namespace {

using detail::concat;

// Graphviz reads backslash escapes and HTML entities inside a label.
std::string label_line(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    out += letter == '&' ? std::string("&amp;") : concat(letter == '"' || letter == '\\' ? "\\" : "", letter);
  }
  return text.empty() ? out : out + "\\n";
}

std::size_t add_node(const planner::Explanation& plan, bool why, std::size_t& count, std::string& text) {
  const std::size_t id = count++;
  std::string label =
      label_line(concat(plan.op, plan.table.empty() ? "" : " ", plan.table)) + label_line(plan.detail);
  if (plan.rows && plan.cost)
    label +=
        label_line(concat("rows ", planner::rounded(*plan.rows), ", cost ", planner::rounded(*plan.cost)));
  if (plan.actual)
    label += label_line(planner::to_text(*plan.actual)) + label_line(planner::misjudgement(plan));
  for (const std::string& note : plan.notes) label += label_line(note);
  for (const planner::Advice& advice : plan.advice) label += label_line(planner::to_text(advice));
  for (std::size_t i = 0; why && i < plan.rejected.size(); ++i)
    label += label_line(planner::to_text(plan.rejected[i]));
  text += concat("  n", id, " [label=\"", label, "\"];\n");
  for (const planner::Explanation& child : plan.children) {
    const std::size_t below = add_node(child, why, count, text);
    text += concat("  n", id, " -> n", below, ";\n");
  }
  return id;
}

// A box for each phase, with an arrow to each system from those that it must follow. A system's name is a
// word.
std::string schedule_as_dot(const planner::Explanation& schedule) {
  std::string text = "digraph schedule {\n  node [shape=box];\n";
  std::size_t count = 0;
  for (const planner::Explanation& phase : schedule.children) {
    text += concat("  subgraph cluster_", count++, " {\n    label=\"", phase.detail, "\";\n");
    for (const planner::Explanation& system : phase.children) {
      std::string label = label_line(system.system);
      for (const std::string& note : system.notes) label += label_line(note);
      text += concat("    \"", system.system, "\" [label=\"", label, "\"];\n");
      for (const planner::Predecessor& earlier : system.after) {
        text += concat("    \"", earlier.system, "\" -> \"", system.system, "\" [label=\"",
                       label_line(earlier.constraint), label_line(earlier.conflict), "\"];\n");
      }
    }
    text += "  }\n";
  }
  return text + "}\n";
}

}  // namespace

std::string plan_as_dot(const planner::Explanation& plan, bool why) {
  if (plan.role == planner::Explanation::Role::schedule) return schedule_as_dot(plan);
  std::string text = "digraph plan {\n  node [shape=box];\n  edge [dir=back];\n";
  std::size_t count = 0;
  add_node(plan, why, count, text);
  return text + "}\n";
}

}  // namespace tidepool::cli
