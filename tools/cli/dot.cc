// Plans as Graphviz graphs.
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
  for (std::size_t i = 0; why && i < plan.rejected.size(); ++i)
    label += label_line(planner::to_text(plan.rejected[i]));
  text += concat("  n", id, " [label=\"", label, "\"];\n");
  for (const planner::Explanation& child : plan.children) {
    const std::size_t below = add_node(child, why, count, text);
    text += concat("  n", id, " -> n", below, ";\n");
  }
  return id;
}

}  // namespace

std::string plan_as_dot(const planner::Explanation& plan, bool why) {
  std::string text = "digraph plan {\n  node [shape=box];\n  edge [dir=back];\n";
  std::size_t count = 0;
  add_node(plan, why, count, text);
  return text + "}\n";
}

}  // namespace tidepool::cli
